// Everything behind an answer: checks, steps, SQL, and what the run did on the way.

import { h } from "../dom.js";
import { card, codeBlock, disclosure } from "../parts.js";
import { count } from "../words.js";
import { activity } from "./activity.js";
import { checkList, tally } from "./checks.js";

const PLANNERS = { saved: "A saved question", model: "Planned by a model", "built-in": "Planned without a model" };
const LANGUAGES = { sql: "SQL", snowpark: "Snowpark", metric: "Governed metric query" };

export function evidence(answer, events, tableOf) {
  const replaced = events.filter((event) => event.kind === "replaced").length;
  const log = activity(events).element;
  const step = ({ number, description, language, code }) =>
    h(
      "li",
      null,
      h("p", null, description),
      disclosure(LANGUAGES[language], codeBlock(code, `Code of step ${number}`)),
      number < answer.steps.length && tableOf(number) && disclosure("First rows", tableOf(number)),
    );
  return h(
    "div",
    { class: "columns" },
    answer.checks.length && card(["What was checked", h("small", null, tally(answer.checks))], checkList(answer.checks)),
    card(
      "How it was worked out",
      answer.steps.length && h("ol", { class: "steps" }, answer.steps.map(step)),
      answer.sql && disclosure("The whole query", codeBlock(answer.sql, "The whole query")),
      log.childElementCount && disclosure(`Everything it did${replaced ? `, with ${count(replaced, "replaced step")}` : ""}`, log),
      h("p", { class: "usage" }, usage(answer)),
    ),
  );
}

function byteSize(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), 4);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

function usage({ usage, answered_by, run_id }) {
  return [
    PLANNERS[answered_by],
    count(usage.warehouse_queries, "query", "queries"),
    usage.bytes_scanned && `about ${byteSize(usage.bytes_scanned)} scanned`,
    usage.model_calls && count(usage.model_calls, "model call"),
    `${usage.seconds.toFixed(1)} s`,
    `run ${run_id}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
