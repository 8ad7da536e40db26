// Starting runs, and the box in which a question is typed.

import { get, post } from "./api.js";
import { h } from "./dom.js";
import { form } from "./forms.js";
import { icon } from "./icons.js";
import { go } from "./navigation.js";
import { button, later } from "./parts.js";

let suggested;

export async function startRun(path, body) {
  go(`/runs/${(await post(path, body)).run_id}`);
}

export function ask(question, options = {}) {
  return startRun("/runs", { question, ...options });
}

// Makes a run again just as it was asked, in the same place in its conversation.
export function askAgain({ asked, saved_name }, changes = {}) {
  if (saved_name && !Object.keys(changes).length) return startRun(`/saved/${encodeURIComponent(saved_name)}/run`);
  return startRun("topic" in asked ? "/reports" : "/runs", { ...asked, ...changes });
}

// The day, format and effort hold for a whole conversation.
export function carriedOn({ asked: { as_of, guidelines, quick, thorough } }, follow) {
  return { as_of, guidelines, quick, thorough, follow };
}

export function questionBox({ label, placeholder = label, action = "Ask", value = "", submit, extras }) {
  const sendOnEnter = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  const text = h("textarea", {
    name: "question",
    rows: 1,
    required: true,
    placeholder,
    enterkeyhint: "send",
    "aria-label": label,
    onkeydown: sendOnEnter,
  });
  text.value = value;
  const send = h("button", { class: "button primary" }, action, icon("arrow"));
  return form({ class: "composer" }, submit, h("div", { class: "box" }, text, send), extras);
}

export function questionList(questions, choose = ask) {
  const item = (question) =>
    h("li", null, button([h("span", null, question), icon("arrow")], () => choose(question), { kind: "choice" }));
  return h("ul", { class: "choices" }, questions.map(item));
}

export function suggestions() {
  const load = async () => {
    suggested ??= await get("/suggestions");
    const title = h("h2", { class: "label" }, "Try one of these");
    return suggested.length && h("section", { class: "suggestions" }, title, questionList(suggested));
  };
  return later("Finding questions that this data can answer", load());
}
