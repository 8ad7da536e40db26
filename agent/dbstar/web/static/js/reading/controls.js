// The reading as controls: measure, groups, filters, period and comparison. The server says what each may be.

import { post } from "../api.js";
import { h, replace } from "../dom.js";
import { icon } from "../icons.js";
import { button, problem, waiting } from "../parts.js";
import { chooseBound, chooseDays, chooseValues } from "./dialogs.js";
import { same, withItem, withPart, withPeriod, without } from "./edits.js";

// Parts with no control of their own are still shown, since they shape the answer, and can be dropped.
const OTHER_PARTS = {
  limit: (spec) => `Only the first ${spec.limit}${spec.within ? " of each group" : ""}`,
  having: () => "Only groups that pass a test",
  as_of: (_, chosen) => chosen.as_of[0].label,
  returning: () => "Those who come back",
  overall: () => "One figure over all the groups",
};

export function readingControls(first, { isAnswered, submit }) {
  const title = isAnswered ? "Change the question" : "Or put the question together";
  const body = h("div", null, waiting("Finding what can be chosen"));
  const failure = h("div");
  let shown;
  let latest;

  // A change that the server refuses leaves the controls as they were.
  async function change(spec, focused) {
    const request = (latest = post("/runs/options", { spec }));
    body.setAttribute("aria-busy", "true");
    let refusal;
    const options = await request.catch((error) => void (refusal = error));
    if (request !== latest) return;
    if (!options && !shown && refusal.status === 400 && !same(spec, {})) return change({});
    if (options) shown = { spec, options };
    replace(failure, refusal && problem(refusal.message));
    replace(body, shown ? draw(shown) : button("Try again", () => change(spec), { kind: "small" }));
    body.removeAttribute("aria-busy");
    if (focused) [...body.querySelectorAll(`[data-part="${focused}"] select`)].at(-1)?.focus();
  }

  function draw({ spec, options }) {
    const isReady = (spec.measures || spec.list || spec.returning) && !(isAnswered && same(spec, first));
    const actions = isReady && [
      button(isAnswered ? "Update the answer" : "Answer this", () => submit(spec), { kind: "primary" }),
      isAnswered && button("Reset", () => change(first)),
    ];
    return [h("div", { class: "parts" }, parts(spec, options, change)), actions && h("div", { class: "buttons" }, actions)];
  }

  change(first);
  return h("section", { class: "card controls", "aria-label": title }, h("h2", { class: "label" }, title), body, failure);
}

function parts(spec, options, change) {
  const { chosen } = options;
  const part = (name, label, ...children) =>
    h("div", { class: "part", role: "group", "aria-label": label, "data-part": name }, h("small", null, label), h("div", null, children));

  // One menu for each item, and one more to add another.
  function items(name, label, noun) {
    const set = (place) => (value) => change(withItem(spec, name, place, value), name);
    const free = options[name].filter((option) => !chosen[name].some((own) => same(own.value, option.value)));
    const isNeeded = name === "measures" && chosen[name].length === 1;
    const menus = chosen[name].map((own, place) =>
      menu(`${label} ${place + 1}`, own.label, [...(isNeeded ? [] : [{ label: `Remove this ${noun}` }]), ...free], set(place)),
    );
    const prompt = menus.length ? "Add…" : name === "groups" ? "No groups" : spec.list ? "The rows themselves" : "Choose…";
    return part(name, label, menus, menu(`Add a ${noun}`, prompt, free, set(menus.length), "empty"));
  }

  function single(name, label, none, current, offered, choose) {
    if (!current && !offered.length) return null;
    const others = offered.filter((option) => option.label !== current);
    return part(name, label, menu(label, current ?? none, [...(current ? [{ label: none }] : []), ...others], choose, current ? "" : "empty"));
  }

  const setPeriod = (value) => change(withPeriod(spec, value), "period");
  const days = options.periods.length ? [{ label: "Between two days…", open: () => chooseDays(setPeriod) }] : [];
  const running = spec.window && (options.windows.find((option) => same(option.value, spec.window))?.label ?? "Rolling figure");
  const windows = spec.groups?.some((group) => group.grain) ? options.windows : [];
  const others = Object.entries(OTHER_PARTS).filter(([name]) => spec[name]);
  const drop = (name) => change(without(spec, name, ...(name === "limit" ? ["ties", "within"] : [])), "filters");
  return [
    items("measures", "Measure", "measure"),
    items("groups", "By", "group"),
    part("filters", "Where", filters(spec, options, change)),
    single("period", "Period", "All time", chosen.period[0]?.label, [...options.periods, ...days], setPeriod),
    single("comparison", "Comparison", "None", chosen.comparison[0]?.label, options.comparisons, (value) =>
      change(withPart(spec, "comparison", value), "comparison"),
    ),
    single("window", "Over time", "Each period alone", running, windows, (value) => change(withPart(spec, "window", value), "window")),
    others.length && part("others", "Also", others.map(([name, words]) => chip(words(spec, chosen), () => drop(name)))),
  ];
}

function filters(spec, options, change) {
  const set = (place) => (value) => change(withItem(spec, "filters", place, value), "filters");
  const chips = options.chosen.filters.map(({ label, value }, place) => {
    const offered = (value.in || value.not_in) && options.filters.find((option) => same(option.column, value.column));
    return chip(label, () => set(place)(), offered && (() => chooseValues(offered, value, set(place))));
  });
  const add = set(chips.length);
  const columns = [
    ...options.filters.map((option) => ({ label: option.label, open: () => chooseValues(option, null, add) })),
    ...options.amounts.map((option) => ({ label: option.label, open: () => chooseBound(option, add) })),
  ];
  return [chips, menu("Add a filter", chips.length ? "Add…" : "All rows", columns, null, "empty")];
}

// Its first option shows the present state. An option either has a value, or opens a dialog.
function menu(label, current, options, choose, kind = "") {
  const onchange = ({ target }) => {
    const option = options[target.selectedIndex - 1];
    if (!option?.open) return option && choose(option.value);
    target.selectedIndex = 0;
    option.open();
  };
  const listed = [current, ...options.map((option) => option.label)].map((text) => h("option", null, text));
  return h("select", { class: kind, "aria-label": label, disabled: !options.length, onchange }, listed);
}

function chip(label, remove, edit) {
  return h(
    "span",
    { class: "chip" },
    edit ? h("button", { type: "button", title: "Change its values", onclick: edit }, label) : h("span", null, label),
    h("button", { type: "button", "aria-label": `Remove: ${label}`, onclick: remove }, icon("close")),
  );
}
