// A run's events as a timeline: steps, checks, repairs and replaced steps.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { codeBlock, disclosure } from "../parts.js";
import { checkList } from "./checks.js";

const ICONS = { progress: "info", planned: "step", executed: "table", repairing: "redo", replaced: "redo", checked: "check" };

export function activity(events) {
  const element = h("ol", { class: "activity" });

  function add(event) {
    if (!(event.kind in ICONS)) return;
    if (event.kind === "replaced") {
      // Replacing a step drops those after it too. In a report, each part has its own steps.
      for (const item of element.querySelectorAll(`[data-part="${event.data.part ?? 0}"]`)) {
        if (Number(item.dataset.step) >= event.step) item.classList.add("dropped");
      }
    }
    // Profiling reports each table in turn; only the latest is of interest.
    if (event.kind === "progress" && element.lastChild?.dataset.kind === "progress") element.lastChild.remove();
    element.append(entry(event));
  }

  events.forEach(add);
  return { element, add };
}

function entry({ kind, message, step, data }) {
  const hasDoubt = data.checks?.some((check) => ["failed", "not_run"].includes(check.outcome));
  const code = data.sql ?? data.code;
  return h(
    "li",
    { "data-kind": kind, "data-step": step, "data-part": data.part ?? 0, class: hasDoubt && "doubt" },
    icon(hasDoubt ? "warning" : ICONS[kind]),
    h(
      "div",
      null,
      h("p", null, message),
      code && disclosure("Code", codeBlock(code, `Code of step ${step}`)),
      data.checks && disclosure("Checks", checkList(data.checks)),
    ),
  );
}
