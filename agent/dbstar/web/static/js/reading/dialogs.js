// The choices that need more than a list: a filter's values, and a period's days.

import { h } from "../dom.js";
import { field, openDialog } from "../forms.js";
import { periodOfDays } from "./edits.js";

const COMPARISONS = { ">": "more than", ">=": "at least", "<": "less than", "<=": "at most" };

export function chooseValues({ label, column, values }, current, apply) {
  const had = current?.in ?? current?.not_in ?? [];
  const all = [...new Set([...had, ...values])];
  const box = (value, place) =>
    h("label", { class: "tick" }, h("input", { type: "checkbox", name: `value_${place}`, checked: had.includes(value) }), String(value));
  const tests = [h("option", { value: "in" }, "is one of these"), h("option", { value: "not_in", selected: Boolean(current?.not_in) }, "is none of these")];
  openDialog({
    title: label,
    fields: [
      field("Keep the rows where it", h("select", { name: "test" }, tests)),
      h("div", { class: "values", role: "group", "aria-label": "Values" }, all.map(box)),
      typeof all[0] === "string" && field("Another value", h("input", { name: "other" }), "Exactly as the data spells it."),
    ],
    confirm: "Use this filter",
    submit: ({ test, other, ...ticked }) => {
      const chosen = [...all.filter((_, place) => ticked[`value_${place}`]), ...(other ? [other] : [])];
      if (!chosen.length) throw new Error("Tick at least one value.");
      return apply({ column, [test]: chosen });
    },
  });
}

export function chooseBound({ label, column }, apply) {
  const tests = Object.entries(COMPARISONS).map(([value, words]) => h("option", { value }, words));
  openDialog({
    title: label,
    fields: [
      field("Keep the rows where it is", h("select", { name: "test" }, tests)),
      field("Number", h("input", { type: "number", name: "number", step: "any", required: true })),
    ],
    confirm: "Use this filter",
    submit: ({ test, number }) => apply({ column, [test]: Number(number) }),
  });
}

export function chooseDays(apply) {
  const day = (label, name) => field(label, h("input", { type: "date", name, max: "9998-12-31" }));
  openDialog({
    title: "Period",
    lead: "Both days are included. Leave one empty for no limit on that side.",
    fields: [day("From", "first"), day("To", "last")],
    confirm: "Use these days",
    submit: ({ first, last }) => {
      if (!first && !last) throw new Error("Give at least one day.");
      if (first && last && first > last) throw new Error("The first day is after the last.");
      return apply(periodOfDays(first, last));
    },
  });
}
