// Messages are written once, for the terminal too. Here their commands and flags become what the page has.

const WORDINGS = [
  [/`dbstar ask --waive [^`]*`/g, "“This is intended”"],
  [/`dbstar saved accept [^`]*`/g, "“Accept” on the Saved page"],
  [/`dbstar run \S+ --repair` proposes a change to/g, "Whoever runs dbstar can repair"],
  [/`dbstar (?:run|saved show) [^`]+`/g, "the Saved page"],
  [/`dbstar run`/g, "the Saved page"],
  [/`dbstar history`/g, "the History page"],
  [/`dbstar report --list`/g, "the Reports page"],
  [/`dbstar dbt audit`/g, "An audit of the dbt project"],
  [/replace it with --force/g, "choose to replace it"],
  [/word it whole with --question/g, "give the whole question"],
  [/leave --question out/g, "leave it blank"],
  [/pass --keep-dates/g, "choose to keep fixed dates"],
  [/--quick accepts it/g, "asking for it “Once, quickly” accepts it"],
  [/--thorough needs/g, "Comparing needs"],
  [/ without --refresh/g, ""],
  [/failed: data_drift(?=;|$)/g, "the data isn't as usual"],
  [/set DBSTAR_WEBHOOK_URL, or give the alert a webhook/g, "whoever runs dbstar can set one"],
  [/set (?:one with )?--model or DBSTAR_MODEL/g, "whoever runs dbstar can set one"],
  // These are chosen when the server starts, and each is a setting of the same name.
  [
    /(?:pass )?--(model|data|project-dir|profiles-dir|connection|target|manifest|language)\b/g,
    (match, name) => `${match.startsWith("pass") ? "give " : ""}the setting ${name.replace("-", "_")}`,
  ],
];

export function forThePage(message) {
  return WORDINGS.reduce((text, [command, wording]) => text.replace(command, wording), message);
}
