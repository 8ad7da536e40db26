// Saved questions, each with its latest figure, doubts, trend, alerts and schedule.

import { forThePage } from "../advice.js";
import { describeAlert } from "../alerts.js";
import { get, patch, post, remove } from "../api.js";
import { startRun } from "../asking.js";
import { h, replace } from "../dom.js";
import { openDialog } from "../forms.js";
import { icon } from "../icons.js";
import { redraw, setTitle } from "../navigation.js";
import { badge, button, disclosure, emptyState, pageHead, problem, toast, waiting } from "../parts.js";
import { trendLine } from "../plots.js";
import { acceptButton, editDialog, savedPath } from "../saving.js";
import { describeSchedule } from "../schedule.js";
import { count, when } from "../words.js";

const OVERDUE_MS = 15 * 60_000;
// These are drawn with the page, and the rest as they are scrolled to.
const FIRST_CARDS = 12;
const SHOWN_DOUBTS = 3;

export async function savedPage({ about, signal }) {
  setTitle("Saved questions");
  const saved = await get("/saved", {}, signal);
  const head = pageHead("Saved questions", "Each runs the same steps on fresh data, and is checked against what is normal for it.");
  if (!saved.length) {
    const link = h("a", { class: "button primary", href: "/" }, "Ask a question");
    return [head, emptyState("save", "Nothing is saved yet", "Save a verified answer to run it again, or on a schedule.", link)];
  }
  const cards = saved.map((summary) => savedCard(summary, about, signal));
  const watcher = new IntersectionObserver((seen) => {
    for (const { target } of seen.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      target.load();
    }
  });
  signal.addEventListener("abort", () => watcher.disconnect());
  for (const card of cards.slice(FIRST_CARDS)) watcher.observe(card);
  await Promise.all(cards.slice(0, FIRST_CARDS).map((card) => card.load()));
  return [head, h("div", { class: "columns level" }, cards)];
}

function savedCard(summary, about, signal) {
  const card = h("section", { class: "card saved" }, header(summary), waiting("Loading its runs"));
  const show = (saved) => replace(card, header(saved), saved.problem ? problem(saved.problem) : body(saved), footer(saved, about, show));
  card.load = () => get(savedPath(summary.name), {}, signal).then(show, (error) => show({ ...summary, problem: error.message }));
  return card;
}

function header(saved) {
  return h(
    "header",
    null,
    h("div", { class: "grow" }, h("p", { class: "label" }, saved.name, saved.kind === "report" && h("span", { class: "tag" }, "Report")), h("h2", null, saved.question || saved.name)),
    !saved.problem && button("Run now", () => startRun(`${savedPath(saved.name)}/run`), { iconName: "redo", kind: "small" }),
  );
}

const isOverdue = (saved) => saved.next_run && Date.now() - new Date(saved.next_run) > OVERDUE_MS;

function body(saved) {
  return [
    isOverdue(saved) && problem(`It was due on ${when(saved.next_run)}. Ask whoever runs this server to start “dbstar schedule”.`),
    saved.trend.length ? latest(saved) : h("p", { class: "muted" }, "It hasn't run here yet."),
    saved.alerts.length && h("ul", { class: "deliveries" }, saved.alerts.map((alert) => delivery(saved, alert))),
  ];
}

function latest({ name, trend, change, doubts, can_accept }) {
  const [{ run, figure, label, as_of }] = trend;
  const line = ({ run, figure, as_of }) =>
    h("li", null, h("a", { href: `/runs/${run.run_id}`, title: run.text }, as_of), h("span", { class: "grow" }, figure), badge(run.status));
  const unshown = doubts.length - SHOWN_DOUBTS;
  return [
    h("p", null, badge(run.status), " ", h("small", null, `As of ${as_of}`, !doubts.length && ` · ${run.basis}`)),
    doubts.length &&
      h(
        "div",
        { class: "doubts" },
        doubts.slice(0, SHOWN_DOUBTS).map((doubt) => h("p", null, forThePage(doubt))),
        unshown > 0 && h("p", null, `And ${count(unshown, "more doubt")}, shown with the answer.`),
        can_accept && acceptButton(name, doubts.slice(0, SHOWN_DOUBTS)),
      ),
    figure &&
      h(
        "div",
        { class: "trend", "data-status": run.status },
        h("div", null, h("small", null, label), h("p", { class: "figure" }, figure), h("small", null, change)),
        trendLine(trend.toReversed()),
      ),
    h("p", null, h("a", { class: "latest", href: `/runs/${run.run_id}` }, run.text)),
    trend.length > 1 && disclosure(`The latest ${count(trend.length, "run")}`, h("ul", { class: "runs" }, trend.map(line))),
  ];
}

function delivery(saved, alert) {
  const sent = alert.last_sent ? `last sent ${when(alert.last_sent)}` : "nothing sent yet";
  const held = alert.unsent ? `${count(alert.unsent, "alert")} waiting to be sent. ` : "";
  const test = async () => {
    const outcome = await post(`${savedPath(saved.name)}/alerts/${alert.number}/test`);
    toast(outcome.problem ? `The test wasn't delivered. ${forThePage(outcome.problem)}` : `A test was delivered to ${outcome.destination}.`);
  };
  return h(
    "li",
    null,
    h(
      "div",
      { class: "grow" },
      h("strong", null, describeAlert(alert.when)),
      h("small", null, `${alert.destination === "no webhook" ? "Nowhere to go" : `To ${alert.destination}`} · ${sent}`),
      (held || alert.problem) && h("small", { class: "bad" }, held, forThePage(alert.problem ?? "")),
    ),
    alert.number && button("Test", test, { kind: "small" }),
  );
}

function footer(saved, about, show) {
  const next = saved.next_run && !isOverdue(saved) ? ` · next ${when(saved.next_run)}` : "";
  const schedule = saved.schedule ? `${saved.paused ? "Paused · " : ""}${describeSchedule(saved.schedule)}, ${saved.timezone ?? about.timezone}${next}` : "Not scheduled";
  const small = (label, action) => button(label, action, { kind: "small" });
  const confirmRemoval = () =>
    openDialog({
      title: `Remove ${saved.name}?`,
      lead: "Its file, schedule and alerts are deleted. Its answers stay in the history.",
      confirm: "Remove",
      submit: () => remove(savedPath(saved.name)).then(redraw),
    });
  return h(
    "footer",
    null,
    icon("clock"),
    h("span", { class: "grow" }, saved.problem ? "Not running" : schedule),
    h(
      "div",
      { class: "buttons" },
      !saved.problem && small("Edit", () => editDialog(saved, about, show)),
      !saved.problem && saved.schedule && small(saved.paused ? "Resume" : "Pause", () => patch(savedPath(saved.name), { paused: !saved.paused }).then(show)),
      small("Remove", confirmRemoval),
    ),
  );
}
