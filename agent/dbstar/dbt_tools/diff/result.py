"""What `dbt diff` returns, and that as a comment for a pull request."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from dbstar.answer import Usage
from dbstar.core.findings import Check
from dbstar.core.jsonable import to_jsonable
from dbstar.dbt_tools.compare.result import DataDiff, Total
from dbstar.dbt_tools.markdown import finding_item, folded, table, text
from dbstar.dbt_tools.survey.findings import ModelFinding

# GitHub refuses a comment of more than 65,536 characters.
_LONGEST = 60_000
_SHOWN_COLUMNS = 15
_SHOWN_MODELS = 60

DiffStatus = Literal["identical", "changed", "broken"]


@dataclass
class Effect:
    """On a metric or a saved question."""

    name: str
    identical: bool | None = None
    """None if it couldn't be computed for both versions."""
    before: Any = None
    after: Any = None
    """Where the result is one figure."""
    note: str = ""

    @property
    def outcome(self) -> str:
        has_moved = self.identical is False and self.before != self.after
        figures = f"{Total(self.name, self.before, self.after)}." if has_moved else ""
        return f"{figures} {self.note}".strip() or "the same."


@dataclass
class DiffResult:
    status: DiffStatus
    text: str
    base: str
    """The commit that the working tree is compared with."""
    files: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """The models and seeds whose own SQL, rows or settings differ, through macros and variables too."""
    first_moved: list[str] = field(default_factory=list)
    """Those whose rows differ, though those of nothing upstream do."""
    diffs: list[DataDiff] = field(default_factory=list)
    """Upstream first."""
    metrics: list[Effect] = field(default_factory=list)
    saved_questions: list[Effect] = field(default_factory=list)
    exposures: list[str] = field(default_factory=list)
    findings: list[ModelFinding] = field(default_factory=list)
    """Failed models and tests, and what the probes find in the changed SQL and not in the base's."""
    checks: list[Check] = field(default_factory=list)
    dbt_runs: int = 0
    usage: Usage = field(default_factory=Usage)

    @property
    def identical(self) -> bool:
        return self.status == "identical"

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))

    def to_markdown(self) -> str:
        return _markdown(self)


def _markdown(result: DiffResult) -> str:
    lines = [f"## dbt diff: {result.status}", "", text(result.text), ""]
    if result.findings:
        lines += [
            "### Findings",
            "",
            *(line for found in result.findings for line in finding_item(found)),
            "",
        ]
    different = [diff for diff in result.diffs if not diff.identical or diff.note]
    if different:
        rows = ([diff.model, _role(result, diff), diff.headline()] for diff in different[:_SHOWN_MODELS])
        lines += [*table(["model", "", "difference"], rows, 3), ""]
    for title, effects in (("Metrics", result.metrics), ("Saved questions", result.saved_questions)):
        if moved := [effect for effect in effects if not effect.identical]:
            lines += [f"### {title}", "", *(f"- **{text(e.name)}**: {text(e.outcome)}" for e in moved), ""]
    if result.exposures:
        lines += [f"Exposures that read changed data: {text(', '.join(result.exposures))}.", ""]
    for diff in different:
        lines += _details(diff, is_open=diff.model in result.first_moved)
    if same := [diff.model for diff in result.diffs if diff not in different]:
        lines += folded(f"{len(same)} identical", [text(", ".join(same))])
    gaps = [check for check in result.checks if check.outcome in ("not_run", "waived")]
    lines += [f"- Not checked (`{check.name}`): {text(check.detail)}" for check in gaps]
    whole = "\n".join(lines).rstrip() + "\n"
    if len(whole) <= _LONGEST:
        return whole
    cut = whole[
        : max(whole.rfind("\n#", 0, _LONGEST), whole.rfind("\n<details>", 0, _LONGEST), 0) or _LONGEST
    ]
    return f"{cut}\nThe rest is too long for a comment; `--json` has it all.\n"


def _role(result: DiffResult, diff: DataDiff) -> str:
    return "first to move" if diff.model in result.first_moved else "edited" * (diff.model in result.edited)


def _details(diff: DataDiff, is_open: bool) -> list[str]:
    rows = diff.column_rows()
    lines = [*table(diff.COLUMN_HEADINGS, rows[:_SHOWN_COLUMNS], 1), ""] if rows else []
    lines += [f"And {len(rows) - _SHOWN_COLUMNS} more columns.", ""] if len(rows) > _SHOWN_COLUMNS else []
    lines += [f"- {text(str(sample))}" for sample in diff.samples]
    if not lines:
        return []
    return [f"### {text(diff.model)}", "", *lines, ""] if is_open else folded(text(diff.model), lines)
