"""Markdown for a pull request, in which names and values from a project stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from dbstar.dbt_tools.survey.findings import ModelFinding

# An underscore inside a word is no markup. `@` and `#` would notify people and link issues.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$!]|(?<![^\W_])_|_(?![^\W_])")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def text(plain: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(_CONTROL.sub(" ", plain).split()))
    return re.sub(r"[@#]", "\\g<0>&#8203;", escaped)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], figures_from: int) -> list[str]:
    rule = ["---" if place < figures_from else "---:" for place in range(len(headings))]
    lines = [list(map(text, headings)), rule, *(list(map(text, row)) for row in rows)]
    return [f"| {' | '.join(cells)} |" for cells in lines]


def folded(summary: str, lines: Sequence[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", "", *lines, "", "</details>", ""]


def finding_item(finding: ModelFinding) -> list[str]:
    said = text(f"{finding.message} {finding.spread}")
    lines = [f"- **{text(finding.model)}** (`{finding.check}`, {text(finding.place)}): {said}"]
    if finding.evidence_sql and finding.blocks:
        fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", finding.evidence_sql)), default=0))
        code = [f"{fence}sql", *_CONTROL.sub(" ", finding.evidence_sql).split("\n"), fence]
        lines += [f"  {line}" if line else "" for line in folded("Evidence", code)]
    return lines
