// The other turns of a conversation, each in a line or two.

import { forThePage } from "./advice.js";
import { h } from "./dom.js";
import { badge, disclosure } from "./parts.js";
import { count } from "./words.js";

// More would push the present turn off a phone's screen.
const MOST_IN_VIEW = 2;

// What the person typed or, where they used the controls, what those came to.
export function said({ asked, question, status }) {
  if (asked.spec && !asked.question) return ["verified", "unverified"].includes(status) ? question : "The question as chosen";
  return asked.question || asked.topic || question;
}

export function turns(title, list) {
  if (!list.length) return null;
  const items = (some) => h("ol", null, some.map(turn));
  const folded = list.slice(0, -MOST_IN_VIEW);
  return h(
    "section",
    { class: "thread", "aria-label": title },
    h("h2", { class: "label" }, title),
    folded.length && disclosure(count(folded.length, "more turn"), items(folded)),
    items(list.slice(-MOST_IN_VIEW)),
  );
}

function turn(run) {
  const text = run.status === "failed" ? forThePage(run.text) : run.text;
  return h("li", null, h("a", { href: `/runs/${run.run_id}` }, h("strong", null, said(run)), badge(run.status), h("span", { class: "reply" }, text)));
}
