// Saved questions, each with its schedule, latest answer and trend.

import { get } from "../api.js";
import { startRun } from "../asking.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { setTitle } from "../navigation.js";
import { badge, button, disclosure, emptyState, later, pageHead, problem } from "../parts.js";
import { trendLine } from "../plots.js";
import { describeSchedule } from "../schedule.js";
import { count, spaced, when } from "../words.js";

const OVERDUE_MS = 15 * 60_000;

export async function savedPage({ signal }) {
  setTitle("Saved questions");
  const saved = await get("/saved", {}, signal);
  const head = pageHead("Saved questions", "Each runs the same steps on fresh data, and is checked again every time.");
  if (saved.length) return [head, h("div", { class: "columns level" }, saved.map((question) => savedCard(question, signal)))];
  const link = h("a", { class: "button primary", href: "/" }, "Ask a question");
  return [head, emptyState("save", "Nothing is saved yet", "Save a verified answer to run it again, or on a schedule.", link)];
}

function savedCard(saved, signal) {
  const path = `/saved/${encodeURIComponent(saved.name)}`;
  const isOverdue = saved.next_run && Date.now() - new Date(saved.next_run) > OVERDUE_MS;
  const next = saved.next_run && !isOverdue ? ` · next ${when(saved.next_run)}` : "";
  const schedule = saved.schedule ? `${describeSchedule(saved.schedule)}, ${saved.timezone}${next}` : "Not scheduled";
  return h(
    "section",
    { class: "card saved" },
    h(
      "header",
      null,
      h("div", { class: "grow" }, h("p", { class: "label" }, saved.name), h("h2", null, saved.question || saved.name)),
      !saved.problem && button("Run now", () => startRun(`${path}/run`), { iconName: "redo", kind: "small" }),
    ),
    saved.problem && problem(saved.problem),
    isOverdue && problem(`It was due on ${when(saved.next_run)}. Ask whoever runs this server to start “dbstar schedule”.`),
    later("Loading its runs", get(`${path}/trend`, {}, signal).then(runs)),
    h("footer", null, icon("clock"), schedule),
  );
}

function runs(points) {
  if (!points.length) return h("p", { class: "muted" }, "It hasn't run since it was saved.");
  const [{ run, figure, column, as_of }] = points;
  const line = ({ run, figure, as_of }) =>
    h("li", null, h("a", { href: `/runs/${run.run_id}`, title: run.text }, as_of), h("span", { class: "grow" }, figure), badge(run.status));
  return [
    h("p", null, badge(run.status), " ", h("small", null, `As of ${as_of} · ${run.basis}`)),
    figure && h("div", { class: "trend", "data-status": run.status }, h("div", null, h("p", { class: "figure" }, figure), h("small", null, spaced(column))), trendLine(points.toReversed())),
    h("p", null, h("a", { class: "latest", href: `/runs/${run.run_id}` }, run.text)),
    disclosure(`The latest ${count(points.length, "run")}`, h("ul", { class: "runs" }, points.map(line))),
  ];
}
