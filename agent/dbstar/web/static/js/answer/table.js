// A sortable table. Cells arrive as text and sort by the server's ranks, so no digit is lost to a double.

import { h, replace } from "../dom.js";
import { button } from "../parts.js";
import { spaced } from "../words.js";

const BATCH = 200;
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export function resultTable({ columns }, label, onPick) {
  const rows = columns[0].shown.map((_, row) => row);
  let order = rows;
  let drawn = Math.min(BATCH, rows.length);
  let marked = null;

  const headers = columns.map((column, position) =>
    h(
      "th",
      { scope: "col", class: column.is_numeric && "number" },
      h("button", { type: "button", title: `Sort by ${column.name}`, onclick: () => sortBy(position) }, spaced(column.name)),
    ),
  );
  const body = h("tbody", { onclick: pick, onkeydown: onKey });
  const more = button("Show more rows", () => drawUpTo(drawn + BATCH), { kind: "small" });
  const table = h("table", { role: "grid", "aria-label": label }, h("thead", null, h("tr", null, headers)), body);

  function sortBy(position) {
    const direction = { ascending: "descending", descending: null }[headers[position].ariaSort ?? ""];
    const next = direction === undefined ? "ascending" : direction;
    headers.forEach((header, at) => (header.ariaSort = at === position ? next : null));
    const { ranks, exact } = columns[position];
    const sign = next === "ascending" ? 1 : -1;
    const emptyLast = (a, b) => (exact[a] === null) - (exact[b] === null);
    order = next ? rows.toSorted((a, b) => emptyLast(a, b) || sign * (ranks[a] - ranks[b])) : rows;
    drawUpTo(drawn);
  }

  function drawUpTo(number) {
    drawn = Math.min(number, rows.length);
    replace(body, order.slice(0, drawn).map(drawRow));
    more.hidden = drawn === rows.length;
    if (marked) cellAt(marked)?.setAttribute("aria-selected", "true");
    // One stop for the Tab key; the arrow keys move within.
    body.querySelector("td")?.setAttribute("tabindex", 0);
  }

  function drawRow(row) {
    const cell = ({ is_numeric, shown, exact }) =>
      h("td", { tabindex: -1, class: `${is_numeric ? "number" : ""} ${exact[row] === null ? "null" : ""}` }, shown[row]);
    return h("tr", null, columns.map(cell));
  }

  function cellAt({ row, column }) {
    return body.rows[order.indexOf(row)]?.cells[column];
  }

  function pick(event) {
    const cell = event.target.closest("td");
    if (cell && getSelection().isCollapsed) onPick(order[cell.parentNode.sectionRowIndex], cell.cellIndex);
  }

  function onKey(event) {
    const [down, across] = MOVES[event.key] ?? [];
    const cell = event.target;
    if (event.key === "Enter" || event.key === " ") onPick(order[cell.parentNode.sectionRowIndex], cell.cellIndex);
    else if (down !== undefined) body.rows[cell.parentNode.sectionRowIndex + down]?.cells[cell.cellIndex + across]?.focus();
    else return;
    event.preventDefault();
  }

  // Highlights one cell, or none, and returns it.
  function mark(place) {
    body.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    marked = place;
    if (!place) return null;
    if (!cellAt(place)) drawUpTo(order.indexOf(place.row) + BATCH);
    cellAt(place).setAttribute("aria-selected", "true");
    return cellAt(place);
  }

  drawUpTo(drawn);
  return { element: h("div", { class: "table-frame" }, table, more), mark };
}
