// The list of reports, and one report in its frame.

import { download, get } from "../api.js";
import { questionBox, questionList, startRun } from "../asking.js";
import { h } from "../dom.js";
import { field, openDialog } from "../forms.js";
import { setTitle } from "../navigation.js";
import { badge, button, emptyState, pageHead } from "../parts.js";
import { saveButton } from "../saving.js";
import { capitalised } from "../words.js";
import { runList } from "./history.js";

export async function reportsPage({ signal }) {
  setTitle("Reports");
  const [reports, saved] = await Promise.all([get("/reports", {}, signal), get("/saved", {}, signal)]);
  const asRun = ({ report_id, topic, created_at, status, basis }) => ({ run_id: report_id, question: topic, started_at: created_at, status, basis });
  return [
    pageHead("Reports", "A report asks several questions about one topic, and cites every figure.", button("Build a client pack", () => packDialog(saved))),
    questionBox({
      label: "Topic",
      placeholder: "A figure and a period to report on",
      action: "Write",
      submit: ({ question }) => startRun("/reports", { topic: question }),
    }),
    reports.length ? runList(reports.map(asRun)) : emptyState("report", "No reports yet", "Name a topic above, and it will be kept here."),
  ];
}

function packDialog(saved) {
  const questions = saved.filter((each) => each.kind === "question" && !each.problem);
  const boxes = questions.map(({ name }) => h("input", { type: "checkbox", value: name }));
  openDialog({
    title: "Build a client pack",
    lead: "One page of key figures, trends, what moved and what is in doubt. Once it is made, it can be scheduled.",
    fields: [
      field("Title", h("input", { name: "topic", placeholder: "Performance report" }), "A period at its end, such as “for last quarter”, holds for every measure."),
      field("Measures", h("textarea", { name: "measures", rows: 4, placeholder: "revenue\nnumber of orders by region" }), "One on each line."),
      questions.map(({ question }, at) => h("label", { class: "tick" }, boxes[at], question)),
      field("Currency (optional)", h("input", { name: "currency", placeholder: "EUR" }), "For money whose currency the data doesn't state."),
    ],
    confirm: "Write",
    submit: ({ measures, ...given }) => {
      const parts = { measures: measures.split("\n").filter((line) => line.trim()), saved: boxes.filter((box) => box.checked).map((box) => box.value) };
      if (!parts.measures.length && !parts.saved.length) throw new Error("Name at least one measure, or tick a saved question.");
      return startRun("/reports", { ...given, ...parts });
    },
  });
}

export function reportView(answer, about) {
  const path = `/reports/${answer.run_id}/report`;
  const file = (label, ending) => button(label, () => download(path + ending), { iconName: "download", kind: "small" });
  return h(
    "section",
    { class: "card verdict report", "data-status": answer.status },
    h(
      "header",
      null,
      badge(answer.status),
      h("span", { class: "basis" }, capitalised(answer.basis)),
      h(
        "div",
        { class: "buttons" },
        saveButton(answer, about),
        file("HTML", ".html?save=true"),
        file("Markdown", ".md"),
        h("a", { class: "button small", href: `/api${path}.html`, target: "_blank" }, "Open in a new tab"),
      ),
    ),
    answer.choices.length && questionList(answer.choices, (topic) => startRun("/reports", { topic, as_of: answer.as_of })),
    h("iframe", { src: `/api${path}.html`, sandbox: true, title: "The report" }),
  );
}
