// Builds alert rules from an answer's own columns, and reads written ones back into the same controls.

import { forThePage } from "./advice.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { spaced } from "./words.js";

const WHOLE = {
  always: "Every time: send the answer",
  changed: "Anything in the answer changes",
  unusual: "The figure is unusual",
  unverified: "It is no longer verified",
};
const TESTS = {
  ">": "is above",
  "<": "is below",
  ">=": "is at least",
  "<=": "is at most",
  "=": "equals",
  "!=": "is not",
  "falls by": "falls by",
  "rises by": "rises by",
  "changes by": "changes by",
  falls: "falls at all",
  rises: "rises at all",
  changes: "changes at all",
  "is unusual": "is unusual",
};
const WRITTEN = /^"?(.+?)"? ?([<>!]=|[<>=]|\b(?:falls|rises|changes)(?: by)?|\bis unusual) ?([-+\d.,e]*) ?(%?)$/i;

function parts(when) {
  const [, column, test, amount, unit] = WRITTEN.exec(when) ?? [];
  return column && { column, test: test.toLowerCase(), amount: amount.replaceAll(",", ""), unit };
}

export function describeAlert(when) {
  const rule = parts(when);
  if (!rule) return WHOLE[when] ?? when;
  return `${spaced(rule.column)} ${TESTS[rule.test]} ${rule.amount && Number(rule.amount).toLocaleString("en", { maximumFractionDigits: 12 })}${rule.unit}`.trim();
}

const options = (labels) => Object.entries(labels).map(([value, label]) => h("option", { value }, label));

function alertRow(choices, alert) {
  const rule = alert && parts(alert.when);
  const columns = [...new Set([...choices.columns, ...(rule ? [rule.column] : [])])];
  // A rule that these controls can't show is kept as it is written.
  const whole = alert && !rule && !(alert.when in WHOLE) ? { ...WHOLE, [alert.when]: alert.when } : WHOLE;
  const subject = h(
    "select",
    { "aria-label": "Alert on", onchange: showWhatApplies },
    columns.map((column) => h("option", { value: `column:${column}` }, spaced(column))),
    options(whole),
  );
  const test = h("select", { "aria-label": "Condition", onchange: showWhatApplies }, options(TESTS));
  const amount = h("input", { "aria-label": "Amount", type: "number", step: "any", required: true, value: rule?.amount });
  const unit = h("select", { "aria-label": "Unit" }, options({ "%": "%", "": "units" }));
  const drop = h("button", { type: "button", class: "icon-button", "aria-label": "Remove this alert", onclick: () => element.remove() }, icon("close"));
  const { destination, problem } = alert ?? choices;
  const way = destination === "no webhook" ? `It has nowhere to go. ${problem}` : `Goes to ${destination}. ${problem ?? ""}`;
  const element = h("li", null, h("div", null, subject, test, amount, unit, drop), h("small", { class: problem && "bad" }, forThePage(way)));
  const column = () => /^column:(.*)$/s.exec(subject.value)?.[1];

  function showWhatApplies() {
    const isMove = test.value.endsWith(" by");
    test.hidden = !column();
    amount.hidden = amount.disabled = test.hidden || !(isMove || /[<>=]/.test(test.value));
    unit.hidden = amount.hidden || !(isMove || choices.percentages.includes(column()) || rule?.unit);
  }

  element.read = () => {
    const size = amount.hidden ? "" : ` ${amount.value}${unit.hidden ? "" : unit.value}`;
    return { when: column() ? `${column()} ${test.value}${size}` : subject.value, like: alert?.number };
  };
  if (alert) subject.value = rule ? `column:${rule.column}` : alert.when;
  if (rule) [test.value, unit.value] = [rule.test, rule.unit];
  showWhatApplies();
  return element;
}

export function alertFields(choices, alerts = []) {
  const rows = h("ul", null, alerts.filter((alert) => alert.number).map((alert) => alertRow(choices, alert)));
  const add = () => rows.appendChild(alertRow(choices)).querySelector("select").focus();
  return {
    element: h("fieldset", { class: "alert-rules" }, h("legend", null, "Alerts"), rows, h("button", { type: "button", class: "button small", onclick: add }, "Add an alert")),
    read: () => [...rows.children].map((row) => row.read()),
  };
}
