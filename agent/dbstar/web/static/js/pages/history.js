import { get } from "../api.js";
import { h } from "../dom.js";
import { setTitle } from "../navigation.js";
import { badge, button, emptyState, pageHead } from "../parts.js";
import { when } from "../words.js";

const PAGE_SIZE = 50;

export async function historyPage({ signal }) {
  setTitle("History");
  const head = pageHead("History", "Every question asked here, from the terminal or on a schedule.");
  const runs = await get("/runs", { limit: PAGE_SIZE }, signal);
  if (!runs.length) {
    const link = h("a", { class: "button primary", href: "/" }, "Ask a question");
    return [head, emptyState("clock", "Nothing has been asked yet", "Answers are kept here, each with its own link.", link)];
  }
  const list = runList(runs);
  const listed = new Set(runs.map((run) => run.run_id));
  let offset = runs.length;
  const more = button("Show older", async () => {
    const older = await get("/runs", { limit: PAGE_SIZE, offset }, signal);
    offset += older.length;
    // New runs push listed ones onto the next page.
    for (const run of older.filter((run) => !listed.has(run.run_id))) {
      listed.add(run.run_id);
      list.append(runItem(run));
    }
    more.hidden = older.length < PAGE_SIZE;
  });
  more.hidden = runs.length < PAGE_SIZE;
  return [head, list, more];
}

export function runList(runs) {
  return h("ul", { class: "card list" }, runs.map(runItem));
}

function runItem(run) {
  return h(
    "li",
    null,
    h(
      "a",
      { href: `/runs/${run.run_id}` },
      h("div", { class: "grow" }, h("strong", null, run.question), h("p", { class: "one-line" }, run.text)),
      h(
        "div",
        { class: "aside" },
        h("div", null, h("time", null, when(run.started_at)), badge(run.status)),
        h("small", null, run.basis),
      ),
    ),
  );
}
