// What can be done with an answer: download it, save and schedule it, mark it wrong, accept a warning.

import { download, post } from "../api.js";
import { ask } from "../asking.js";
import { h } from "../dom.js";
import { field, openDialog } from "../forms.js";
import { redraw } from "../navigation.js";
import { button, toast } from "../parts.js";
import { scheduleFields } from "../schedule.js";

const FORMATS = { xlsx: "Excel", csv: "CSV", parquet: "Parquet" };
const NAME_LENGTH = 40;

export function downloads(answer) {
  const one = ([extension, label]) =>
    button([h("span", { class: "unseen" }, "Download "), label], () => download(`/runs/${answer.run_id}/result.${extension}`), {
      iconName: "download",
      kind: "small",
    });
  return h("div", { class: "buttons" }, Object.entries(FORMATS).map(one));
}

export function actions(answer, about) {
  return h(
    "div",
    { class: "buttons" },
    saveButton(answer, about),
    button("Mark wrong", () => markWrong(answer), { iconName: "flag", kind: "small" }),
  );
}

export function saveButton(answer, about) {
  return answer.status === "verified" && button("Save or schedule", () => save(answer, about), { iconName: "save", kind: "small" });
}

function save(answer, about) {
  const schedule = scheduleFields(about.timezone);
  const name = h("input", { name: "name", required: true, value: answer.saved_name ?? suggestName(answer.question) });
  const replace = h("input", { type: "checkbox", name: "replace" });
  openDialog({
    title: "Save this question",
    lead: "It will run the same steps on fresh data, and be checked again each time.",
    fields: [field("Name", name), schedule.fields, h("label", { class: "tick" }, replace, "Replace a saved question of this name")],
    confirm: "Save",
    submit: async () => {
      const saved = await post("/saved", { run_id: answer.run_id, name: name.value, replace: replace.checked, ...schedule.read() });
      toast([`Saved as ${saved.name}. `, h("a", { href: "/saved" }, "See saved questions")]);
    },
  });
}

function suggestName(question) {
  const words = question.toLowerCase().normalize("NFKD").match(/[a-z0-9]+/g) ?? [];
  const telling = words.filter((word) => !/^(what|which|who|how|is|are|was|were|has|have|the|a|an|show|me|of)$/.test(word));
  return telling.filter((_, at) => telling.slice(0, at + 1).join("_").length <= NAME_LENGTH).join("_");
}

function markWrong(answer) {
  const text = h("textarea", { name: "correction", rows: 4, required: true });
  openDialog({
    title: "Mark this answer wrong",
    lead: "It will show as unverified, and your correction goes into the glossary for everyone's later questions.",
    fields: field("Correction", text, "Say what a term should mean, as in: revenue means total amount of paid orders."),
    confirm: "Mark wrong",
    submit: async ({ correction }) => {
      await post(`/runs/${answer.run_id}/correction`, { correction });
      toast("Marked wrong. The correction is in the glossary.");
      redraw();
    },
  });
}

// Only a warning can be accepted: an error is proven.
export function waiverButton(answer, finding) {
  const isOfCheck = answer.checks.some((check) => check.name === finding.check);
  if (finding.severity !== "warning" || finding.waived || !isOfCheck) return null;
  const earlier = Object.fromEntries(answer.findings.filter((other) => other.waived).map((other) => [other.check, other.waived]));
  const accept = () =>
    openDialog({
      title: "Accept this warning",
      lead: finding.message,
      fields: field("Why is this intended?", h("textarea", { name: "reason", rows: 3, required: true }), "It is shown with the answer."),
      confirm: "Ask again",
      submit: ({ reason }) => ask(answer.question, { ...contextOf(answer), waive: { ...earlier, [finding.check]: reason } }),
    });
  return button("This is intended", accept, { kind: "small" });
}

// What another question needs in order to be asked just as this one was.
export function contextOf({ as_of, guidelines, follows }) {
  return { as_of, guidelines, follow: follows };
}
