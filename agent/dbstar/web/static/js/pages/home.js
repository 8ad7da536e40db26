import { get } from "../api.js";
import { ask, questionBox, suggestions } from "../asking.js";
import { h } from "../dom.js";
import { field } from "../forms.js";
import { disclosure } from "../parts.js";
import { runList } from "./history.js";

const EFFORTS = [["", "As usual"], ["quick", "Once, quickly"], ["thorough", "Three times, and compare"]];

export async function homePage({ about, signal }) {
  const recent = await get("/runs", { limit: 4 }, signal);
  const box = questionBox({
    label: "Your question",
    placeholder: "Ask in plain English",
    extras: options(about),
    submit: ({ question, as_of, guidelines, effort }) =>
      ask(question, { as_of: as_of || null, guidelines: guidelines || null, ...(effort && { [effort]: true }) }),
  });
  // On a phone the keyboard would cover the suggestions.
  box.elements.question.toggleAttribute("data-first", matchMedia("(pointer: fine)").matches);
  const planner = about.model
    ? `Questions are planned by ${about.model}.`
    : "No model is set, so ask for totals, rates, rankings and trends in the data's own words.";
  return h(
    "div",
    { class: "home" },
    h("h1", null, "What would you like to know?"),
    h("p", { class: "lead" }, `Each answer shows where its numbers come from and what was checked. ${planner}`),
    box,
    suggestions(),
    recent.length && [h("h2", { class: "label" }, "Recent"), runList(recent)],
  );
}

function options(about) {
  const efforts = EFFORTS.map(([value, label]) => h("option", { value }, label));
  return disclosure(
    "Options",
    h(
      "div",
      { class: "options" },
      field("Take today as", h("input", { type: "date", name: "as_of" })),
      field("Format", h("input", { name: "guidelines", placeholder: "Round to 1 decimal place" })),
      about.model && field("Work it out", h("select", { name: "effort" }, efforts)),
    ),
  );
}
