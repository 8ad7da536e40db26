// The forms that save an answer, and that change what is saved. Each opens with the current settings.

import { alertFields } from "./alerts.js";
import { get, patch, post } from "./api.js";
import { startRun } from "./asking.js";
import { h } from "./dom.js";
import { field, openDialog, tick } from "./forms.js";
import { button, toast } from "./parts.js";
import { scheduleFields } from "./schedule.js";

const NAME_LENGTH = 40;

export const savedPath = (name) => `/saved/${encodeURIComponent(name)}`;

export function saveButton(answer, about) {
  return answer.status === "verified" && button("Save or schedule", () => open(answer, about), { iconName: "save", kind: "small" });
}

async function open(answer, about) {
  const saved = answer.saved_name && (await get(savedPath(answer.saved_name)).catch(() => null));
  // The name may since have gone to another question.
  if (saved?.trend.some((point) => point.run.run_id === answer.run_id)) return editDialog(saved, about, confirmSaved);
  saveDialog(answer, about, await get(`/runs/${answer.run_id}/alert-choices`));
}

function confirmSaved(saved) {
  toast([`Saved as ${saved.name}. `, h("a", { href: "/saved" }, "See saved questions")]);
}

function saveDialog(answer, about, choices) {
  const [schedule, alerts] = [scheduleFields(about.timezone), alertFields(choices)];
  const isByModel = answer.answered_by === "model";
  openDialog({
    title: "Save this question",
    lead: "It will run the same steps on fresh data, and be checked again each time.",
    fields: [
      field("Name", h("input", { name: "name", required: true, value: suggestName(answer.question) })),
      // A follow-up such as "and last year?" would mean nothing in the list.
      isByModel && answer.follows && field("The whole question", h("input", { name: "question", required: true })),
      schedule.fields,
      alerts.element,
      isByModel && tick("Keep dates that are fixed in the SQL", "keep_dates"),
      tick("Replace a saved question of this name", "replace"),
    ],
    confirm: "Save",
    submit: async (given) => {
      const rules = alerts.read().map((alert) => alert.when);
      confirmSaved(await post("/saved", { run_id: answer.run_id, alerts: rules, ...given, ...schedule.read() }));
    },
  });
}

function suggestName(question) {
  const words = question.toLowerCase().normalize("NFKD").match(/[a-z0-9]+/g) ?? [];
  const telling = words.filter((word) => !/^(what|which|who|how|is|are|was|were|has|have|the|a|an|show|me|of)$/.test(word));
  return telling.filter((_, at) => telling.slice(0, at + 1).join("_").length <= NAME_LENGTH).join("_");
}

export function editDialog(saved, about, done) {
  const [schedule, alerts] = [scheduleFields(about.timezone, saved), alertFields(saved.choices, saved.alerts)];
  openDialog({
    title: `Edit ${saved.name}`,
    lead: saved.question,
    fields: [field("Name", h("input", { name: "name", required: true, value: saved.name })), schedule.fields, alerts.element],
    confirm: "Save",
    submit: async ({ name }) => done(await patch(savedPath(saved.name), { name, alerts: alerts.read(), ...schedule.read() })),
  });
}

export function acceptButton(name, doubts) {
  const reason = h("textarea", { name: "reason", rows: 3, required: true, maxlength: 500 });
  const accept = () =>
    openDialog({
      title: "Accept this as a real change",
      lead: doubts.join(" "),
      fields: field("Why is it real?", reason, "The data as it is now becomes the baseline, and the question runs again. If a load went wrong, mend that instead."),
      confirm: "Accept",
      submit: (given) => startRun(`${savedPath(name)}/accept`, given),
    });
  return button("Accept as a real change", accept, { kind: "small" });
}
