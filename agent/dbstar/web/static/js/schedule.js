// Common schedules in words, to and from cron.

import { h } from "./dom.js";
import { field } from "./forms.js";

// By the last three cron fields.
const REPEATS = {
  "* * *": "Every day",
  "* * 1-5": "Every weekday",
  "* * 1": "Every Monday",
  "1 * *": "The 1st of each month",
};

export function describeSchedule(cron) {
  const [, minute, hour, days] = /^(\d+) (\d+) (.*)$/.exec(cron) ?? [];
  return days in REPEATS ? `${REPEATS[days]} at ${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` : `Cron ${cron}`;
}

export function scheduleFields(serverZone) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? serverZone;
  const choices = Object.entries({ "": "Only when asked", ...REPEATS, cron: "A cron expression" });
  const repeat = h("select", { onchange: showWhatApplies }, choices.map(([value, label]) => h("option", { value }, label)));
  const time = h("input", { type: "time", value: "07:00", required: true });
  const cron = h("input", { placeholder: "0 7 * * 1", required: true });
  const hint = `${timezone} time. It needs “dbstar schedule” running on the server.`;
  const [timeField, cronField] = [field("At", time, hint), field("Cron expression", cron, hint)];

  function showWhatApplies() {
    timeField.hidden = time.disabled = !(repeat.value in REPEATS);
    cronField.hidden = cron.disabled = repeat.value !== "cron";
  }

  function read() {
    if (!repeat.value) return {};
    const [hour, minute] = time.value.split(":").map(Number);
    return { timezone, schedule: repeat.value === "cron" ? cron.value : `${minute} ${hour} ${repeat.value}` };
  }

  showWhatApplies();
  return { fields: [field("Run", repeat), timeField, cronField], read };
}
