"""The columns that are meant to be filled, and those meant to hold one of a few values."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from typing import Any

from dbstar.dbt_tools.survey.expectation import Expectation, broken
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.vocabulary import is_closed_set, is_label, is_open_set, is_optional
from dbstar.probes.wording import listed, shown
from dbstar_profiling.naming.similarity import edit_distance
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.scan.roles import is_prose

_FEW_ROWS = 3
_NEARLY = 0.02
_MAX_VALUES = 20
_MAX_UNNAMED_VALUES = 10
_LONGEST_VALUE = 60
_PARTS = {"measure": "an amount", "time": "a time", "category": "a category", "key": "an identifier"}


def find_required(
    subject: Subject, keys: list[list[str]], references: Collection[str]
) -> Iterator[Expectation]:
    rows = subject.rows
    for column in subject.profile.columns:
        name, nulls = subject.names[column.name], subject.nulls[column.name]
        if [column.name] in keys[:1]:
            part, tolerance = "the key", 0.5
        elif any(column.name in key for key in keys[:1]):
            part, tolerance = "part of the key", _NEARLY
        elif is_optional(name) or rows < _FEW_ROWS:
            continue
        elif column.name in references:
            part, tolerance = "a reference", 0.05
        elif column.name in subject.personal or is_prose(column, name):
            continue
        elif is_label(name) or column.role in _PARTS:
            part, tolerance = "a name" if is_label(name) else _PARTS[column.role], _NEARLY
        else:
            continue
        if not nulls:
            reason = f"It is {part}, and is filled in all {rows:,} rows."
            yield Expectation("not_null", [column.name], reason, is_guess=not part.endswith("the key"))
        elif nulls <= tolerance * rows:
            yield broken(
                subject,
                "not_null",
                [column.name],
                severity="warning" if part == "the key" else "note",
                message=f"{column.name} is {part}, but is NULL in {nulls:,} of {rows:,} rows.",
                schema_message=f"{column.name} is {part}, but is NULL in a few rows.",
                evidence=subject.nulls_sql(column.name),
                rows=nulls,
            )


def find_value_sets(subject: Subject, left_out: Collection[str]) -> Iterator[Expectation]:
    for column in subject.profile.columns:
        if column.name not in left_out and _may_be_closed(subject, column):
            counts = subject.values(column.name, _MAX_VALUES)
            if counts and (found := _judge(subject, column.name, counts)):
                yield found


def _may_be_closed(subject: Subject, column: ColumnProfile) -> bool:
    name = subject.names[column.name]
    if name.is_id or is_open_set(name) or is_prose(column, name) or column.error:
        return False
    is_coded = column.kind == "integer" and is_closed_set(name) and not name.is_measure
    is_text = column.kind == "text" and column.role in ("category", "text")
    return (is_text or is_coded) and 1 < (column.distinct_count or 0) <= 1.5 * _MAX_VALUES


def _judge(subject: Subject, column: str, counts: list[tuple[Any, int]]) -> Expectation | None:
    values, rows = [value for value, _ in counts], sum(count for _, count in counts)
    if len(values) < 2 or not all(isinstance(value, int) or _is_code(value) for value in values):
        return None
    misspelt = _misspellings(counts)
    strays = [value for value, count in counts if count <= 3 and count <= rows / 500]
    usual = [count for value, count in counts if value not in (*misspelt, *strays)]
    # A value seen only once suggests others not yet seen, unless the name says that the set is closed.
    if is_closed_set(subject.names[column]):
        is_closed = rows >= 1.5 * len(usual)
    else:
        is_closed = (
            len(usual) <= _MAX_UNNAMED_VALUES and min(usual, default=0) > 1 and rows >= 10 * len(usual)
        )
    if not is_closed:
        return None
    if not misspelt and not strays:
        reason = f"It is a category, and all {rows:,} rows that have it hold one of {len(values)} values."
        return Expectation("accepted_values", [column], reason, values=sorted(values))
    odd = sum(count for value, count in counts if value in (misspelt or strays))
    if misspelt:
        held = listed(
            f"{shown(v)} beside {shown(right)}" if right else shown(v) for v, right in misspelt.items()
        )
    else:
        held = f"the rare {listed(map(shown, strays))}"
    return broken(
        subject,
        "accepted_values",
        [column],
        severity="warning" if misspelt else "note",
        message=f"{column} is a category, but {odd:,} of {rows:,} rows hold {held}.",
        schema_message=f"{column} is a category, but some rows hold a stray value or spelling.",
        evidence=subject.values_sql(column),
        rows=odd,
        values=list(misspelt or strays),
    )


def _is_code(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_VALUE and value.isprintable()


def _misspellings(counts: list[tuple[Any, int]]) -> dict[str, str | None]:
    """Each value that looks like a slip, with the commoner one that it stands for."""
    texts = [(value, count) for value, count in counts if isinstance(value, str)]
    found: dict[str, str | None] = {value: None for value, _ in texts if not value.strip()}
    for (common, many), (rare, few) in itertools.combinations(texts, 2):
        first, second = common.strip().casefold(), rare.strip().casefold()
        if first == second or (few <= many / 5 and _is_one_slip(first, second)):
            found.setdefault(rare, common)
    return found


def _is_one_slip(first: str, second: str) -> bool:
    """One letter added, dropped, changed or swapped inside a word. `planA` and `planB` are two codes."""
    if min(len(first), len(second)) < 4 or first[0] != second[0] or edit_distance(first, second) != 1:
        return False
    start = next(n for n, pair in enumerate(itertools.zip_longest(first, second)) if pair[0] != pair[1])
    changes_last = len(first) == len(second) == start + 1
    return not changes_last and (first[start - 1 : start + 1] + second[start : start + 1]).isalpha()
