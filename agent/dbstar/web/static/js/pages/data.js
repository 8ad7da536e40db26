// The tables, and one table's columns and joins.

import { get } from "../api.js";
import { h, replace } from "../dom.js";
import { setTitle } from "../navigation.js";
import { button, card, disclosure, emptyState, later, pageHead, problem } from "../parts.js";
import { histogram, joinDiagram, valueBars } from "../plots.js";
import { capitalised, count } from "../words.js";

const TYPING_PAUSE_MS = 200;
const SOURCES = { declared: "Declared key", dbt: "dbt test", semantic: "Semantic model", inferred: "Inferred from the data" };

function tableAddress(name) {
  return `/data/${encodeURIComponent(name)}`;
}

export async function dataPage({ signal }) {
  setTitle("Data");
  const results = h("div");
  let timer;
  const search = h("input", {
    type: "search",
    maxlength: 200,
    placeholder: "Search tables and columns",
    "aria-label": "Search tables and columns",
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(() => list().catch((error) => replace(results, problem(error.message))), TYPING_PAUSE_MS);
    },
  });

  async function list() {
    const words = search.value;
    const found = await get("/tables", { search: words }, signal);
    if (words === search.value) replace(results, tableList(found, (offset) => get("/tables", { search: words, offset }, signal)));
    return found;
  }

  const { total, problems } = await list();
  const unread = problems.length && card("Not read", problems.map(problem));
  return [pageHead("Data", `${count(total, "table")}. Open one to see its columns, distributions and joins.`, search), results, unread];
}

function tableList({ tables, total }, fetchFrom) {
  if (!total) return emptyState("table", "No table found", "Tables are matched on their names, descriptions and columns.");
  const list = h("ul", { class: "card list" }, tables.map(tableItem));
  const more = button("Show more", async () => {
    const next = await fetchFrom(list.childElementCount);
    list.append(...next.tables.map(tableItem));
    more.hidden = list.childElementCount >= next.total;
  });
  more.hidden = tables.length >= total;
  return [list, more];
}

function tableItem({ name, description, layer, is_view, row_count, column_count }) {
  const size = [row_count === null ? is_view && "view" : count(row_count, "row"), count(column_count, "column")];
  return h(
    "li",
    null,
    h(
      "a",
      { href: tableAddress(name) },
      h(
        "div",
        { class: "grow" },
        h("strong", null, name),
        layer && h("span", { class: "tag" }, layer),
        h("p", { class: "one-line" }, description),
      ),
      h("small", null, size.filter(Boolean).join(" · ")),
    ),
  );
}

export function tablePage({ item: name, signal }) {
  setTitle(name);
  const joins = () => later("Looking for joins", get("/joins", { table: name }, signal).then((found) => joinsView(name, found)));
  const profile = get("/table", { name }, signal).then((table) => [
    table.description && h("p", { class: "lead" }, table.description),
    h("ul", { class: "facts" }, table.facts.map((fact) => h("li", null, fact))),
    table.notes.map((note) => h("p", { class: "lead" }, note)),
    card("Columns", columnsTable(table.columns)),
    card("Joins", joins()),
  ]);
  const head = h("header", { class: "question" }, h("a", { class: "label", href: "/data" }, "All tables"), h("h1", null, name));
  return [head, later("Profiling this table", profile)];
}

function plainTable(headings, rows) {
  const cell = (content, at) => h("td", { "data-heading": headings[at] }, content);
  return h(
    "table",
    { class: "plain" },
    h("thead", null, h("tr", null, headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", null, rows.map((row) => h("tr", null, row.map(cell)))),
  );
}

function columnsTable(columns) {
  const row = (column) => [
    [h("strong", null, column.name), [column.description, ...column.remarks.map(capitalised)].map((text) => h("small", null, text))],
    [column.type.toLowerCase(), h("small", null, column.role)],
    column.nulls,
    column.distinct,
    distribution(column),
  ];
  return plainTable(["Column", "Type", "Empty", "Distinct", "Values"], columns.map(row));
}

function distribution(column) {
  if (column.is_personal) return h("small", null, "Personal data; values are not shown");
  const caution = column.is_estimated && h("small", null, "Estimated");
  if (column.histogram.length) return [histogram(column.histogram), h("small", null, column.range), caution];
  const repeats = column.common_values.some(([, rows]) => rows > 1);
  return repeats ? [valueBars(column.common_values), caution] : h("small", null, column.range);
}

function joinsView(name, { joins, diagram, compared, problems }) {
  const side = (table, columns) => [table === name ? table : h("a", { href: tableAddress(table) }, table), h("small", null, columns.join(", "))];
  const row = (join) => [side(join.table, join.columns), side(join.ref_table, join.ref_columns), join.cardinality, SOURCES[join.source], join.orphans];
  return [
    problems.map(problem),
    joins.length
      ? [joinDiagram(diagram, name), plainTable(["From", "To", "Kind", "Known from", "Unmatched rows"], joins.map(row))]
      : h("p", { class: "muted" }, "No join was found."),
    compared.length && disclosure(`Compared with ${count(compared.length, "table")}`, h("p", { class: "muted" }, compared.join(", "))),
  ];
}
