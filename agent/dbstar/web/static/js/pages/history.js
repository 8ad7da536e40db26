// Every run, with a search. The filters are in the address, so that Back and a link come to the same list.

import { forThePage } from "../advice.js";
import { address, get } from "../api.js";
import { h, replace } from "../dom.js";
import { field } from "../forms.js";
import { remember, setTitle } from "../navigation.js";
import { badge, button, emptyState, pageHead, problem } from "../parts.js";
import { when } from "../words.js";

const PAGE_SIZE = 50;
const MOST_AT_ONCE = 500;
const TYPING_MS = 250;

export async function historyPage({ signal }) {
  setTitle("History");
  const given = new URLSearchParams(location.search);
  const input = (name, type, more) => h("input", { name, type, value: given.get(name), ...more });
  const filters = h(
    "form",
    { class: "filters", role: "search", oninput: refilter, onsubmit: (event) => event.preventDefault() },
    field("Search", input("search", "search", { placeholder: "Words of a question, an answer or a status", maxlength: 500 })),
    field("From", input("since", "date", { max: "9999-12-31" })),
    field("To", input("until", "date", { max: "9999-12-31" })),
  );
  const results = h("div", { "aria-live": "polite" });
  const chosen = () => Object.fromEntries(new FormData(filters));
  let [typing, latest] = [];

  async function show(wanted) {
    const query = (latest = chosen());
    const content = await listing(query, wanted, signal).catch((error) => problem(error.message));
    if (query === latest) replace(results, content);
  }

  function refilter() {
    clearTimeout(typing);
    typing = setTimeout(() => {
      if (signal.aborted) return;
      remember({ listed: 0 }, address("/history", chosen()));
      show(PAGE_SIZE);
    }, TYPING_MS);
  }

  await show(history.state?.listed || PAGE_SIZE);
  return [pageHead("History", "Every question asked here, from the terminal or on a schedule."), filters, results];
}

async function listing(query, wanted, signal) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const [list, listed] = [runList([]), new Set()];
  let offset = 0;
  const more = button("Show older", () => load(PAGE_SIZE).then(() => remember({ listed: offset })));

  async function load(limit) {
    const runs = await get("/runs", { ...query, timezone, limit, offset }, signal);
    offset += runs.length;
    // New runs push listed ones onto the next page.
    for (const run of runs.filter((run) => !listed.has(run.run_id))) {
      listed.add(run.run_id);
      list.append(runItem(run));
    }
    more.hidden = runs.length < limit;
  }

  do await load(Math.min(Math.max(wanted - offset, PAGE_SIZE), MOST_AT_ONCE));
  while (offset < wanted && !more.hidden);
  if (offset) return [list, more];
  if (Object.values(query).some(Boolean)) return emptyState("clock", "No run matches", "Try fewer words, or wider dates.");
  const link = h("a", { class: "button primary", href: "/" }, "Ask a question");
  return emptyState("clock", "Nothing has been asked yet", "Answers are kept here, each with its own link.", link);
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
      h("div", { class: "grow" }, h("strong", null, run.question), run.saved_name && h("span", { class: "tag" }, run.saved_name), h("p", { class: "one-line" }, run.text)),
      h(
        "div",
        { class: "aside" },
        h("div", null, h("time", null, when(run.started_at)), badge(run.status)),
        h("small", null, forThePage(run.basis ?? "")),
      ),
    ),
  );
}
