"""The real grain against the tested one, and keys that no test protects."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.dbt_tools.survey.expectation import Expectation, named
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.grain import real_grain, tested_keys
from dbstar.dbt_tools.survey.nodes import INTERMEDIATE
from dbstar.dbt_tools.survey.subject import Subject
from dbstar_profiling.scan.source import is_comparable


def explain_grain(subject: Subject, intended: list[str], findings: list[ModelFinding]) -> list[str]:
    """Find what does identify a row, and add that to the finding that `intended` repeats."""
    real = real_grain(subject, intended)
    if real:
        explanation = f" The real grain is {named(real)}."
    elif _copies(subject):
        explanation = " Some rows are exact copies of others."
    else:
        return []
    for finding in findings:
        if finding.check == "grain" and all(column in finding.message for column in intended):
            finding.message += explanation
            finding.schema_message = f"{finding.schema_message}{explanation}"
    return real


def examine(subject: Subject, grain: Expectation | None) -> Iterator[ModelFinding]:
    node, tested = subject.node, tested_keys(subject)
    file, advice = node.yaml_file, "`dbstar dbt generate-tests` adds"
    if grain is None:
        yield from _examine_keyless(subject)
    elif not tested:
        is_output = node.kind == "model" and not node.is_ephemeral and node.stage != INTERMEDIATE
        yield node.finding(
            "untested_key",
            "warning" if is_output and not grain.problem else "note",
            f"No test checks that its key, {named(grain.columns)}, is unique"
            + ("." if grain.problem else f"; {advice} one."),
            file=file,
            columns=grain.columns,
        )
    elif not grain.problem and len(grain.columns) == 1:
        key = grain.columns
        if all(set(key) < set(other) for other in tested):
            message = f"It is tested as unique by {named(tested[0])}, but {key[0]} alone identifies a row"
            yield node.finding("grain", "note", f"{message}, and could repeat unnoticed.", file=file)
        elif key in tested and not any(claim.is_about("not_null", key) for claim in node.claims):
            message = f"Its key, {key[0]}, has no not_null test, and the unique test ignores NULLs"
            yield node.finding("untested_key", "note", f"{message}.", file=file)


def _examine_keyless(subject: Subject) -> Iterator[ModelFinding]:
    node, rows = subject.node, subject.rows
    if rows == 1 or tested_keys(subject):
        return
    if copies := _copies(subject):
        # Rows of a few categories and amounts may well coincide; those with an identifier shouldn't.
        has_identifier = any(name.is_id for name in subject.names.values())
        yield node.finding(
            "grain",
            "warning" if has_identifier and node.stage != INTERMEDIATE and not node.is_ephemeral else "note",
            f"It has no key: {copies:,} of its {rows:,} rows are exact copies of others.",
            schema_message="It has no key: some rows are exact copies of others.",
            evidence=subject.repeats_sql(list(subject.names)),
            effect=copies / rows,
        )
    else:
        message = "No test says what identifies a row, and no key is evident."
        yield node.finding("untested_key", "note", message, file=node.yaml_file)


def _copies(subject: Subject) -> int:
    columns = subject.profile.columns
    if subject.hidden or not all(map(is_comparable, columns)):
        return 0
    return subject.surplus(list(subject.names))
