"""The project's tests of keys, NULLs, references and values, run as dbt compiles them."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator

from dbstar.core.errors import StepError
from dbstar.core.findings import Severity
from dbstar.dbt_tools.survey.claims import Claim, folded
from dbstar.dbt_tools.survey.expectation import CHECKS, named
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.survey import Survey
from dbstar_profiling.words import counted

_THRESHOLD = re.compile(r"\s*(!=|<>|>=|<=|>|<|=)\s*(\d+)\s*")
_COMPARISONS = {
    "!=": operator.ne,
    "<>": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
# What the test claims, what each failing row of it stands for, and what is wrong with those.
_WORDING = {
    "unique": ("tested as unique", "value", "more than once"),
    "not_null": ("tested as never NULL", "row", "with a NULL"),
    "relationships": ("tested as a reference to {parent}", "row", "with no match there"),
    "accepted_values": ("tested against a list of values", "value", "outside the list"),
}


def examine(survey: Survey, subject: Subject, claim: Claim) -> Iterator[ModelFinding]:
    if len(claim.columns) == 1 and claim.columns[0] in absent_columns(subject):
        return
    sql = survey.guarded(survey.compiled.sql(claim.test["unique_id"])).sql
    failures = int(subject.warehouse.fetch(f"SELECT COUNT(*) FROM (\n{sql}\n) AS failures")[0][0])
    if not failures:
        return
    claimed, unit, fault = _WORDING[claim.kind]
    others = [key for key in claim.test["depends_on"]["nodes"] if key != subject.node.unique_id]
    parent = next((node.label for node in survey.nodes if node.unique_id in others), subject.node.label)
    columns = subject.stored(claim.columns) or claim.columns
    start = f"{named(columns)} is {claimed.format(parent=parent)}, but has"
    yield subject.node.finding(
        CHECKS[claim.kind],
        _severity(claim, failures),
        f"{start} {counted(failures, unit)} {fault}, in {counted(subject.rows, 'row')}.",
        schema_message=f"{start} {unit}s {fault}.",
        evidence=" ".join(line.strip() for line in sql.splitlines()) if "'" not in sql else sql,
        effect=min(failures / max(subject.rows, 1), 1),
        columns=columns,
    )


def absent_columns(subject: Subject) -> list[str]:
    """Documented, and not in the table. A dotted name is a field inside a column."""
    written = (name.strip('"') for name in subject.node.fields.get("columns") or {})
    present = folded(subject.names) | subject.hidden
    return [name for name in written if present.isdisjoint(folded([name, re.split(r"[.:]", name)[0]]))]


def _severity(claim: Claim, failures: int) -> Severity:
    """As dbt would judge it. Failures that the test's thresholds allow are a note."""

    def reaches(setting: str) -> bool:
        condition = _THRESHOLD.fullmatch(str(claim.config.get(setting) or "!= 0"))
        if not condition:
            raise StepError(
                f"The test {claim.test['name']} has failing rows, and only dbt can read its {setting}."
            )
        return bool(_COMPARISONS[condition[1]](failures, int(condition[2])))

    if str(claim.config.get("severity", "error")).lower() == "error" and reaches("error_if"):
        return "error"
    return "warning" if reaches("warn_if") else "note"
