// The glossary: what the team's words mean, and the corrections that people have made.

import { get, post } from "../api.js";
import { h } from "../dom.js";
import { field, openDialog } from "../forms.js";
import { redraw, setTitle } from "../navigation.js";
import { button, card, pageHead } from "../parts.js";

export async function glossaryPage({ signal }) {
  setTitle("Glossary");
  const { terms, corrections } = await get("/glossary", {}, signal);
  const entries = (items, none) => (items.length ? h("ul", { class: "entries" }, items) : h("p", { class: "muted" }, none));
  return [
    pageHead("Glossary", "Every question is read with these, on this page, in the terminal and on a schedule.", button("Add a term", () => define(terms), { kind: "primary" })),
    card("Terms", entries(terms.map((term) => termItem(term, terms)), "No term is defined yet. For example, “takings” could mean “total amount of paid orders”.")),
    card("Corrections", entries(corrections.map(correctionItem), "No answer has been marked wrong.")),
  ];
}

function item(title, text, ...actions) {
  return h("li", null, h("div", { class: "grow" }, h("strong", null, title), h("p", null, text)), h("div", { class: "buttons" }, actions));
}

function termItem(term, terms) {
  return item(term.name, term.meaning, button("Edit", () => define(terms, term), { kind: "small" }), removeButton(`“${term.name}”`, { term: term.name }));
}

function correctionItem({ text, question }) {
  return item(question || "Any related question", text, removeButton("this correction", { correction: text, question }));
}

function removeButton(what, entry) {
  const remove = () =>
    openDialog({
      title: `Remove ${what}?`,
      lead: "Later questions will be read without it.",
      confirm: "Remove",
      submit: () => post("/glossary/removals", entry).then(redraw),
    });
  return button("Remove", remove, { kind: "small" });
}

function define(terms, old) {
  const same = (one, other) => one?.trim().toLowerCase() === other.trim().toLowerCase();
  openDialog({
    title: old ? "Edit this term" : "Add a term",
    lead: "A saved question that uses it is checked against the new meaning at its next run.",
    fields: [
      field("Term", h("input", { name: "term", required: true, value: old?.name })),
      field("Meaning", h("textarea", { name: "meaning", rows: 3, required: true }, old?.meaning), "In the words that you would ask with."),
    ],
    confirm: "Save",
    submit: async ({ term, meaning }) => {
      if (!same(old?.name, term) && terms.some(({ name }) => same(name, term))) throw new Error(`“${term}” is already defined; edit that entry instead.`);
      await post("/glossary/terms", { term, meaning });
      if (old && !same(old.name, term)) await post("/glossary/removals", { term: old.name });
      redraw();
    },
  });
}
