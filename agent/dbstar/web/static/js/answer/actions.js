// What can be done with an answer: download it, save and schedule it, mark it wrong, accept a warning.

import { download, post } from "../api.js";
import { askAgain } from "../asking.js";
import { h } from "../dom.js";
import { field, openDialog } from "../forms.js";
import { redraw } from "../navigation.js";
import { button, toast } from "../parts.js";
import { acceptButton, saveButton } from "../saving.js";

const FORMATS = { xlsx: "Excel", csv: "CSV", parquet: "Parquet" };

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
export function waiverButton(answer, finding, turn) {
  const isOfCheck = answer.checks.some((check) => check.name === finding.check);
  if (finding.severity !== "warning" || finding.waived || !isOfCheck) return null;
  // A waiver is for one run. A saved question's data has to be accepted for good.
  if (answer.saved_name && finding.check === "data_drift") return acceptButton(answer.saved_name, [finding.message]);
  const earlier = Object.fromEntries(answer.findings.filter((other) => other.waived).map((other) => [other.check, other.waived]));
  const accept = () =>
    openDialog({
      title: "Accept this warning",
      lead: finding.message,
      fields: field("Why is this intended?", h("textarea", { name: "reason", rows: 3, required: true }), "It is shown with the answer."),
      confirm: "Ask again",
      submit: ({ reason }) => askAgain(turn, { as_of: answer.as_of, waive: { ...earlier, [finding.check]: reason } }),
    });
  return button("This is intended", accept, { kind: "small" });
}
