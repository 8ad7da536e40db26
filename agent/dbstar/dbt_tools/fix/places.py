"""The line of a source file that a diagnosis is about."""

from __future__ import annotations

import re

from rapidfuzz import fuzz

from dbstar.dbt_tools.fix.result import Diagnosis
from dbstar.dbt_tools.scratch.build import Build

_COMMENT = re.compile(r"\{#.*?#\}|/\*.*?\*/|--[^\n]*", re.DOTALL)
_QUOTED_LINE = re.compile(r"LINE \d+: (.*)")
_LINE_NUMBER = re.compile(r"error line (\d+) at position")
_LONGEST_LINE = 160


def line_with(text: str, *patterns: str) -> int | None:
    """The first line that matches the first pattern that any does, outside comments."""
    code = _COMMENT.sub(lambda match: "\n" * match[0].count("\n"), text)
    for pattern in patterns:
        if match := re.search(pattern, code, re.IGNORECASE):
            return code.count("\n", 0, match.end()) + 1
    return None


def line_of_column(text: str, name: str) -> int | None:
    word = rf'"?{re.escape(name)}\b'
    return line_with(text, rf"\bas\s+{word}", rf"(?<!\w){word}")


def place_error(build: Build, key: str, diagnosis: Diagnosis) -> None:
    """From the line of compiled SQL that the engine quotes or numbers."""
    message, quoted = build.results[key].message, ""
    if match := _QUOTED_LINE.search(message):
        quoted = match[1].strip(". ")
    elif match := _LINE_NUMBER.search(message):
        quoted = "".join(build.statement_run(key).split("\n")[int(match[1]) - 1 :][:1])
    wanted = "".join(quoted.split())
    if len(wanted) < 2:
        return
    scores = {
        (file, number): fuzz.ratio(wanted, "".join(line.split()))
        for file in build.source_files(key)
        for number, line in enumerate(build.copy.texts[file].split("\n"), 1)
    }
    best = [place for place, score in scores.items() if score == max(scores.values()) and score > 60]
    if best:
        # Lines repeat, as `from orders` does, so count which of its like the engine meant.
        run = ["".join(line.split()) for line in build.statement_run(key).split("\n")]
        number = re.search(r"(?i)\bline (\d+)", message)
        earlier = run[: max(int(number[1]) - 2, 0)].count(wanted) if number else 0
        diagnosis.file, diagnosis.line = best[min(earlier, len(best) - 1)]


def complete(build: Build, diagnosis: Diagnosis) -> None:
    """Give it the line of its column, and the text of its line."""
    text = build.copy.originals.get(diagnosis.file or "")
    if text is None:
        return
    if diagnosis.line is None and diagnosis.column:
        diagnosis.line = line_of_column(text, diagnosis.column)
    if diagnosis.line and (lines := text.split("\n")[diagnosis.line - 1 :]):
        diagnosis.code = lines[0].strip().encode(errors="replace").decode()[:_LONGEST_LINE]
