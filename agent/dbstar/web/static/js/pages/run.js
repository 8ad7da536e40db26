// One run: live while it works, then its answer or the reason that it has none.

import { forThePage } from "../advice.js";
import { activity } from "../answer/activity.js";
import { answerView } from "../answer/view.js";
import { get, post } from "../api.js";
import { askAgain, questionBox } from "../asking.js";
import { h } from "../dom.js";
import { redraw, setTitle } from "../navigation.js";
import { badge, button, card, problem, statusLabel, waiting } from "../parts.js";
import { said, turns } from "../thread.js";
import { when } from "../words.js";
import { reportView } from "./reports.js";

const ENDINGS = {
  cancelled: "This run was stopped before it had an answer.",
  unfinished: "This run has no answer yet. It is running somewhere else, or its process was ended.",
};

export async function runPage({ item, about, signal }) {
  const page = await get(`/runs/${encodeURIComponent(item)}/page`, {}, signal);
  const { run } = page;
  const place = page.conversation.findIndex((other) => other.run_id === run.run_id);
  const turn = page.conversation[place];
  setTitle(`${statusLabel(run.status)}: ${said(turn)}`);
  const head = h(
    "header",
    { class: "question" },
    h("p", { class: "label" }, when(run.started_at), otherDay(run), run.answer?.saved_name && ` · saved as ${run.answer.saved_name}`),
    h("h1", null, said(turn)),
    run.answer?.sql && said(turn) !== run.question && h("p", { class: "muted" }, run.question),
  );
  if (page.is_report) return [head, reportView(run.answer, about)];
  const body = () => (run.status === "running" ? live(run, signal) : withoutAnswer(run, turn, page.events));
  return [
    turns("Earlier in this conversation", page.conversation.slice(0, place)),
    head,
    run.answer ? answerView(page, turn, about, signal) : body(),
    turns("Later in this conversation", page.conversation.slice(place + 1)),
  ];
}

// "This quarter" in a backfill is not the quarter in which it ran.
function otherDay({ answer, started_at }) {
  return answer && answer.as_of !== started_at.slice(0, 10) && ` · as of ${answer.as_of}`;
}

function live(run, signal) {
  const log = activity([]);
  const lost = problem("The connection has dropped. The run goes on, and this page will catch up.");
  lost.hidden = true;
  // The browser reconnects by itself, and says which event it saw last.
  const stream = new EventSource(`/api/runs/${run.run_id}/events`);
  signal.addEventListener("abort", () => stream.close());
  stream.addEventListener("message", (message) => log.add(JSON.parse(message.data)));
  stream.addEventListener("end", redraw);
  stream.addEventListener("open", () => (lost.hidden = true));
  stream.addEventListener("error", () => {
    lost.hidden = false;
    if (stream.readyState === EventSource.CLOSED) setTimeout(() => signal.aborted || redraw(), 2000);
  });
  log.element.setAttribute("aria-live", "polite");
  const cancel = button("Cancel", () => post(`/runs/${run.run_id}/cancel`), { iconName: "close" });
  return h("section", { class: "card live" }, h("header", null, waiting("Working on it"), cancel), lost, log.element);
}

function withoutAnswer(run, turn, events) {
  const words = "topic" in turn.asked ? "topic" : "question";
  const reword = ({ question }) => askAgain(turn, question === turn.asked[words] ? {} : { [words]: question });
  const log = activity(events).element;
  return [
    h(
      "section",
      { class: "card verdict", "data-status": run.status },
      h("header", null, badge(run.status), h("div", { class: "buttons" }, button("Try again", () => askAgain(turn), { iconName: "redo", kind: "small" }))),
      h("p", { class: "sentence" }, run.error ? forThePage(run.error) : ENDINGS[run.status]),
    ),
    turn.asked[words] && questionBox({ label: "Ask it again", value: turn.asked[words], submit: reword }),
    log.childElementCount && card("What it had done", log),
  ];
}
