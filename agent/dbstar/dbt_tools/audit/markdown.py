"""An audit as a comment for a pull request."""

from __future__ import annotations

import re

from dbstar.dbt_tools.survey.findings import SEVERITIES, ModelCheck, ModelFinding

# An underscore inside a word is no markup. `@` and `#` would notify people and link issues.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$!]|(?<![^\W_])_|_(?![^\W_])")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def markdown(status: str, summary: str, found: list[ModelFinding], not_checked: list[ModelCheck]) -> str:
    lines = [f"## dbt audit: {status}", "", summary]
    for severity in SEVERITIES:
        if findings := [finding for finding in found if finding.severity == severity]:
            lines += ["", f"### {severity.capitalize()}s", ""]
            lines += [line for finding in findings for line in _item(finding)]
    if not_checked:
        lines += ["", "### Not checked", ""]
        lines += [f"- **{_text(c.model)}** (`{c.name}`): {_text(c.detail)}" for c in not_checked]
    return "\n".join(lines) + "\n"


def _item(finding: ModelFinding) -> list[str]:
    lines = [
        f"- **{_text(finding.model)}** (`{finding.check}`, {_text(finding.place)}): {_text(finding.message)}"
    ]
    if finding.evidence_sql and finding.blocks:
        fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", finding.evidence_sql)), default=0))
        code = [f"{fence}sql", *_CONTROL.sub(" ", finding.evidence_sql).split("\n"), fence]
        block = ["<details><summary>Evidence</summary>", "", *code, "", "</details>", ""]
        lines += [f"  {line}" if line else "" for line in block]
    return lines


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(_CONTROL.sub(" ", text).split()))
    return re.sub(r"[@#]", "\\g<0>&#8203;", escaped)
