// The list of reports, and one report in its frame.

import { download, get } from "../api.js";
import { questionBox, questionList, startRun } from "../asking.js";
import { h } from "../dom.js";
import { setTitle } from "../navigation.js";
import { badge, button, emptyState, pageHead } from "../parts.js";
import { saveButton } from "../saving.js";
import { capitalised } from "../words.js";
import { runList } from "./history.js";

export async function reportsPage({ signal }) {
  setTitle("Reports");
  const reports = await get("/reports", {}, signal);
  const asRun = ({ report_id, topic, created_at, status, basis }) => ({ run_id: report_id, question: topic, started_at: created_at, status, basis });
  return [
    pageHead("Reports", "A report asks several questions about one topic, and cites every figure."),
    questionBox({
      label: "Topic",
      placeholder: "A figure and a period to report on",
      action: "Write",
      submit: ({ question }) => startRun("/reports", { topic: question }),
    }),
    reports.length ? runList(reports.map(asRun)) : emptyState("report", "No reports yet", "Name a topic above, and it will be kept here."),
  ];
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
