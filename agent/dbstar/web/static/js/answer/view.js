// An answer: its status and sentence first, then the chart and table, then the evidence.

import { forThePage } from "../advice.js";
import { post } from "../api.js";
import { ask, carriedOn, questionBox, questionList, suggestions } from "../asking.js";
import { h } from "../dom.js";
import { tick } from "../forms.js";
import { redraw } from "../navigation.js";
import { badge, button, card, toast } from "../parts.js";
import { readingControls } from "../reading/controls.js";
import { capitalised, count } from "../words.js";
import { actions, downloads, waiverButton } from "./actions.js";
import { chart } from "./chart.js";
import { caveats } from "./checks.js";
import { evidence } from "./evidence.js";
import { inspector } from "./inspector.js";

const MOST_COLUMNS_BESIDE_A_CHART = 5;
const MOST_NARROW_COLUMNS = 3;

export function answerView({ run: { answer }, display, events }, turn, about, signal) {
  const cells = inspector(answer, [...display.steps, display.result].filter(Boolean), signal);
  return h(
    "div",
    { class: "answer", "data-answer": answer.status },
    verdict(answer, turn, display, about, cells.show),
    controls(answer, turn),
    display.result && result(answer, display, cells.tableOf(display.result.step), signal),
    followUp(answer, turn),
    answer.status === "unanswerable" && !answer.choices.length && suggestions(),
    (answer.steps.length || answer.checks.length) && evidence(answer, events, cells.tableOf),
    cells.element,
  );
}

function verdict(answer, turn, display, about, show) {
  const part = (part) => (part.step === null ? part.text : citation(part.text, () => show(part)));
  const isUnverified = answer.status === "unverified";
  const findings = caveats(answer.findings, (finding) => undoButton(answer, finding) || waiverButton(answer, finding, turn));
  return h(
    "section",
    { class: "card verdict", "data-status": answer.status, "aria-label": "Answer" },
    h(
      "header",
      null,
      badge(answer.status),
      isUnverified && h("strong", null, "Don't rely on this answer."),
      h("span", { class: "basis" }, capitalised(forThePage(answer.basis))),
      answer.sql && actions(answer, about),
    ),
    h("p", { class: "sentence" }, display.sentence.map(part)),
    answer.choices.length && choices(answer, turn),
    findings,
    answer.edits.length && fact("Changed", h("ul", null, answer.edits.map((edit) => h("li", null, edit)))),
    answer.changes.length && fact("Since the last run", h("ul", null, answer.changes.map((change) => h("li", null, change)))),
    (answer.reading || answer.periods.length) &&
      fact("Read as", h("p", null, answer.reading), h("p", null, answer.periods.join(" "))),
  );
}

function choices(answer, turn) {
  const remember = tick("Remember my choice, so that nobody is asked again", "keep");
  const choose = (choice) => ask(choice, { ...carriedOn(turn, answer.run_id), keep: remember.control.checked });
  return h("div", { class: "choosing" }, questionList(answer.choices, choose), answer.status === "needs_input" && remember);
}

function undoButton(answer, finding) {
  const undo = async () => {
    await post(`/runs/${answer.run_id}/correction/undo`);
    toast("The correction is undone, and is out of the glossary.");
    redraw();
  };
  return finding.check === "correction" && finding.severity === "error" && button("Undo", undo, { iconName: "redo", kind: "small" });
}

// A refusal opens them too, so that there is always a way on.
function controls(answer, turn) {
  const isRefusal = ["unanswerable", "needs_input"].includes(answer.status);
  const spec = answer.spec ?? (isRefusal && (answer.understood ?? {}));
  const submit = (changed) => ask("", { ...carriedOn(turn, answer.run_id), spec: changed });
  return spec && !answer.method && readingControls(spec, { isAnswered: !isRefusal, submit });
}

// Not a <button>, which can't wrap with the sentence and would be parted from its brackets.
function citation(text, show) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    show();
  };
  const title = "Show where this comes from";
  return h("span", { class: "cited", role: "button", tabindex: 0, title, onclick: show, onkeydown }, text);
}

function fact(title, ...children) {
  return h("div", { class: "reading" }, h("h2", { class: "label" }, title), h("div", null, children));
}

function result(answer, display, table, signal) {
  // A screenshot of the chart or the table alone must still say that it is unverified.
  const warning = () => answer.status !== "verified" && badge(answer.status);
  const columnCount = display.result.columns.length;
  const fetched = display.result.columns[0].shown.length;
  const size = `${answer.truncated ? `the first ${fetched.toLocaleString("en")} of ` : ""}${count(answer.row_count, "row")}`;
  const picture = display.has_chart && card(["Chart", warning()], chart(answer.run_id, signal, () => picture.remove()));
  const rows = h(
    "section",
    { class: `card result ${columnCount <= MOST_NARROW_COLUMNS ? "narrow" : ""}` },
    h("header", null, h("h2", null, "Result", h("small", null, size), warning()), downloads(answer)),
    table,
  );
  const fitsBeside = columnCount <= MOST_COLUMNS_BESIDE_A_CHART;
  return h("div", { class: fitsBeside ? "columns level" : "stack" }, picture, rows);
}

function followUp(answer, turn) {
  const labels = { needs_input: "Or say what you mean", unanswerable: "Ask it another way" };
  const follow = answer.status === "unanswerable" ? answer.follows : answer.run_id;
  return questionBox({
    label: labels[answer.status] ?? "Ask a follow-up",
    value: answer.status === "unanswerable" ? (turn.asked.question ?? "") : "",
    submit: ({ question }) => ask(question, carriedOn(turn, follow)),
  });
}
