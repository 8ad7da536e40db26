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

const ALIASES = { "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@monthly": "0 0 1 * *" };

function common(cron) {
  const [, minute, hour, days] = /^(\d+) (\d+) (.*)$/.exec(ALIASES[cron] ?? cron) ?? [];
  return Object.hasOwn(REPEATS, days) && { days, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
}

export function describeSchedule(cron) {
  const known = common(cron);
  return known ? `${REPEATS[known.days]} at ${known.time}` : `Cron ${cron}`;
}

// `current` is a saved question, whose settings the fields open with.
export function scheduleFields(serverZone, current = {}) {
  const ownZone = current.schedule ? serverZone : Intl.DateTimeFormat().resolvedOptions().timeZone;
  const known = current.schedule && common(current.schedule);
  const choices = Object.entries({ "": "Only when asked", ...REPEATS, cron: "A cron expression" });
  const repeat = h("select", { onchange: showWhatApplies }, choices.map(([value, label]) => h("option", { value }, label)));
  const time = h("input", { type: "time", value: known?.time ?? "07:00", required: true });
  const cron = h("input", { placeholder: "0 7 * * 1", required: true, value: current.schedule });
  const zone = h("input", { required: true, value: current.timezone ?? ownZone ?? serverZone });
  const [timeField, cronField] = [field("At", time), field("Cron expression", cron)];
  const zoneField = field("Time zone", zone, "It needs “dbstar schedule” running on the server.");
  repeat.value = known?.days ?? (current.schedule ? "cron" : "");

  function showWhatApplies() {
    timeField.hidden = time.disabled = !(repeat.value in REPEATS);
    cronField.hidden = cron.disabled = repeat.value !== "cron";
    zoneField.hidden = zone.disabled = !repeat.value;
  }

  function read() {
    if (!repeat.value) return { schedule: "" };
    const [hour, minute] = time.value.split(":").map(Number);
    return { timezone: zone.value.trim(), schedule: repeat.value === "cron" ? cron.value : `${minute} ${hour} ${repeat.value}` };
  }

  showWhatApplies();
  return { fields: [field("Run", repeat), h("div", { class: "options" }, timeField, cronField, zoneField)], read };
}
