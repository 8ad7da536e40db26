// Where a number comes from: its cell, the checks on it and the SQL behind it.

import { h, replace } from "../dom.js";
import { icon } from "../icons.js";
import { badge, codeBlock } from "../parts.js";
import { caveats, checkList, tally } from "./checks.js";
import { resultTable } from "./table.js";

export function inspector(answer, grids, signal) {
  const element = h("aside", { class: "inspector", tabindex: -1, "aria-label": "Where this comes from", hidden: true });
  const tables = new Map(
    grids.map((grid) => [
      grid.step,
      resultTable(grid, grid.step === answer.steps.length ? "Result" : `Step ${grid.step}`, (row, column) =>
        show({ step: grid.step, row, column }),
      ),
    ]),
  );
  let opener;

  function show({ step, row, column }) {
    if (!element.contains(document.activeElement)) opener = document.activeElement;
    for (const table of tables.values()) table.mark(null);
    const cell = tables.get(step).mark({ row, column });
    const source = grids.find((grid) => grid.step === step).columns[column];
    replace(element, details(answer, step, row, source, close));
    element.hidden = false;
    element.focus({ preventScroll: true });
    cell.closest("details")?.setAttribute("open", "");
    cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function close() {
    element.hidden = true;
    for (const table of tables.values()) table.mark(null);
    opener?.focus({ preventScroll: true });
  }

  const closeOnEscape = (event) => {
    if (event.key === "Escape" && !element.hidden && !document.querySelector("dialog")) close();
  };
  addEventListener("keydown", closeOnEscape, { signal });
  return { element, show, tableOf: (step) => tables.get(step)?.element };
}

function details(answer, number, row, column, close) {
  const step = answer.steps.find((step) => step.number === number);
  const fact = (term, value) => value && [h("dt", null, term), h("dd", null, value)];
  return [
    h("button", { type: "button", class: "icon-button", "aria-label": "Close", onclick: close }, icon("close")),
    h(
      "section",
      null,
      h("h2", { class: "label" }, "Where this comes from"),
      h("p", { class: "figure" }, column.shown[row]),
      h(
        "dl",
        null,
        fact("Exact value", column.exact[row] ?? "NULL (no value)"),
        fact("Cell", `Row ${row + 1} of ${column.name}`),
        fact(`Step ${number}`, step?.description),
        fact("Query", step?.query_id),
        fact("Answer", [badge(answer.status), " ", answer.basis]),
      ),
    ),
    h(
      "section",
      { tabindex: 0, "aria-label": "Checks" },
      h("h2", { class: "label" }, `Checks: ${tally(answer.checks)}`),
      caveats(answer.findings),
      checkList(answer.checks),
    ),
    h("section", { class: "sql" }, h("h2", { class: "label" }, "SQL"), codeBlock(step?.sql ?? answer.sql, "SQL")),
  ];
}
