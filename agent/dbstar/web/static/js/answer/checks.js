// What was checked, and what the checks found.

import { forThePage } from "../advice.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { codeBlock, disclosure } from "../parts.js";
import { spaced } from "../words.js";

// In the order in which they are listed: what needs attention comes first.
const OUTCOMES = {
  failed: ["Failed", "close"],
  not_run: ["Not checked", "minus"],
  waived: ["Waived", "flag"],
  passed: ["Passed", "check"],
};

export function tally(checks) {
  return Object.entries(OUTCOMES)
    .map(([outcome, [label]]) => [checks.filter((check) => check.outcome === outcome).length, label.toLowerCase()])
    .filter(([number]) => number)
    .map((pair) => pair.join(" "))
    .join(", ");
}

export function checkList(checks) {
  const ordered = Object.keys(OUTCOMES).flatMap((outcome) => checks.filter((check) => check.outcome === outcome));
  return h("ul", { class: "checks" }, ordered.map(checkItem));
}

function checkItem({ name, outcome, detail }) {
  const [label, iconName] = OUTCOMES[outcome];
  // A check's detail says what holds when it passes, which would read as a claim beside a failure.
  const text = detail && ["failed", "waived"].includes(outcome) ? `Expected: ${detail}` : detail;
  const verdict = h("b", { class: outcome === "passed" && "unseen" }, `${label}. `);
  return h(
    "li",
    { "data-outcome": outcome },
    icon(iconName),
    h("p", null, verdict, text || spaced(name)),
    h("small", null, name),
  );
}

export function blocks(finding) {
  return finding.severity === "error" || (finding.severity === "warning" && !finding.waived);
}

// `actionFor` may give a finding a button.
export function caveats(findings, actionFor = () => null) {
  return findings.length && h("ul", { class: "caveats" }, findings.map((finding) => caveat(finding, actionFor(finding))));
}

function caveat(finding, action) {
  const label = finding.waived ? "Accepted" : { error: "Wrong", warning: "Probably wrong", note: "Note" }[finding.severity];
  return h(
    "li",
    { "data-severity": finding.waived ? "note" : finding.severity },
    icon(blocks(finding) ? "warning" : "info"),
    h(
      "div",
      null,
      h("p", null, h("strong", null, `${label}: `), forThePage(finding.message), finding.waived && ` Reason given: ${finding.waived}`),
      blocks(finding) && finding.evidence_sql && disclosure("SQL that shows it", codeBlock(finding.evidence_sql, "Evidence")),
      action,
    ),
  );
}
