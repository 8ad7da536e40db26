// What can be done with an answer: download it, save and schedule it, mark it wrong, accept a warning.

import { download, post } from "../api.js";
import { ask } from "../asking.js";
import { h } from "../dom.js";
import { field, openDialog, tick } from "../forms.js";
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
  const isByModel = answer.answered_by === "model";
  const fields = [
    field("Name", name),
    // A follow-up such as "and last year?" would mean nothing in the list.
    isByModel && answer.follows && field("The whole question", h("input", { name: "question", required: true })),
    schedule.fields,
    field("Alert when (optional)", h("input", { name: "alert" }), "For example: changed, unverified, or total > 1000."),
    isByModel && tick("Keep dates that are fixed in the SQL", "keep_dates"),
    tick("Replace a saved question of this name", "replace"),
  ];
  openDialog({
    title: "Save this question",
    lead: "It will run the same steps on fresh data, and be checked again each time.",
    fields,
    confirm: "Save",
    submit: async ({ alert, ...given }) => {
      const alerts = alert.trim() ? [alert] : [];
      const saved = await post("/saved", { run_id: answer.run_id, alerts, ...given, ...schedule.read() });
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
    lead: "It will show as unverified. Your correction goes into the shared glossary, and related answers are checked against it.",
    fields: field("Correction", text, "Say what should have been done, as in: revenue leaves out cancelled orders."),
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
