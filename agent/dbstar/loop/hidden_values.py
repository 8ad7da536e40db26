"""Settles, on this side of the prompt, the filter values that a model had to guess.

A model that may not see a column's values can't spell them. One near match is put in its place, and the
person is told. Anything less certain is the person's to decide.
"""

from __future__ import annotations

import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from dbstar.answer import PlannedStep
from dbstar.core.findings import Finding
from dbstar.loop.briefing import Briefing
from dbstar.loop.choices import AskPerson, about_code
from dbstar.loop.conclusion import RESOLVED
from dbstar.probes.filters.values import (
    Comparison,
    Domain,
    abbreviates,
    all_values,
    comparisons,
    is_misspelling,
    spellings,
    tidy,
)
from dbstar.probes.probe import CannotTell, Context
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar.sql.query import Query
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import QueryError, text_literal
from dbstar_profiling.words import split_name

_GUESSED = "undocumented_code"
_MOST_CHOICES = 25


@dataclass
class _Filter:
    comparison: Comparison
    column: BaseColumn
    written: str
    stored: str | None
    """The value that it means, in the form in which the query compares it."""


def resolve_values(
    run: Run, briefing: Briefing, planned: PlannedStep, query: Query
) -> tuple[PlannedStep, list[Finding]]:
    """The step with its values spelt as stored, and what the person must be told. May raise `AskPerson`."""
    privacy, findings = briefing.privacy, []
    if privacy.may_read(query):
        return planned, []
    context, filters = _context(run, query), []
    for comparison in comparisons(context):
        column = comparison.domain.base
        is_own = comparison.block.step is None and comparison.literal.name.split("'")[0] in planned.code
        if column and is_own and not comparison.is_pattern and not privacy.may_quote([column.key]):
            with suppress(QueryError, CannotTell):
                filters.append(
                    _Filter(comparison, column, comparison.literal.name, _stored(context, comparison))
                )
    code = planned.code
    for each in filters:
        if each.stored is None:
            _ask_if_coded(run, briefing, context, each, filters)
        elif each.stored == each.written:
            findings += _guessed_code(briefing, each)
        elif all(other.stored == each.stored for other in filters if other.written == each.written):
            written, stored = (text_literal(text, query.dialect) for text in (each.written, each.stored))
            run.withhold(stored, written)
            code = code.replace(written, stored)
            if planned.language == "snowpark":
                run.withhold(f'"{each.stored}"', f'"{each.written}"')
                code = code.replace(f'"{each.written}"', f'"{each.stored}"')
            taken = f"{written} was taken to mean"
            message = f"{taken} {stored}, the only value of {each.column} that is like it."
            hidden = f"{taken} the only value of {each.column} that is like it."
            findings.append(
                Finding(RESOLVED, "note", message, schema_message=hidden, quotes=[each.column.key])
            )
    return dataclasses.replace(planned, code=code), findings


def question_about(run: Run, briefing: Briefing, name: str, term: str) -> AskPerson | None:
    """The Planner's own request to be told a code of the column `table.column`."""
    if not term.strip() or (column := briefing.column_named(name)) is None:
        return None
    query = run.workspace.guard.check(f"SELECT 1 AS one FROM {column.table.sql}").query
    counts = query and _listable(briefing, _context(run, query), column)
    return about_code(term.strip(), column, counts) if counts else None


def _context(run: Run, query: Query) -> Context:
    workspace = run.workspace
    parts = workspace.warehouse, workspace.analyzer, workspace.metadata
    return Context(query, Statement(query), *parts, run.today, None, [])


def _stored(context: Context, comparison: Comparison) -> str | None:
    written, domain = comparison.literal.name, comparison.domain
    if comparison.text is None:
        return written
    counts = all_values(context, domain) or spellings(context, domain, written)
    values = list(dict.fromkeys(_as_compared(str(value), comparison) for value in counts))
    if written in values:
        return written
    near = (
        [value for value in values if tidy(value) == tidy(written)]
        or [value for value in values if is_misspelling(written, value) or abbreviates(written, value)]
        or [value for value in values if _opens_with(value, written)]
    )
    # Other spellings of the same value are for the probe `missed_variant` to raise.
    return near[0] if len(set(map(tidy, near))) == 1 else None


def _opens_with(value: str, written: str) -> bool:
    """`Acme` may be `Acme Ltd`, but `paid` isn't `not paid`, so only leading words count."""
    wanted, words = ([word.lower() for word in split_name(text)] for text in (written, value))
    return len(written) > 2 and bool(wanted) and words[: len(wanted)] == wanted


def _as_compared(value: str, comparison: Comparison) -> str:
    for kind, change in ((exp.Trim, str.strip), (exp.Lower, str.lower), (exp.Upper, str.upper)):
        value = change(value) if comparison.operand.find(kind) else value
    return value


def _ask_if_coded(
    run: Run, briefing: Briefing, context: Context, missing: _Filter, filters: list[_Filter]
) -> None:
    """Unless the model was only being cautious, or named the wrong column, which the probes will tell it."""
    column, written = missing.column, missing.written
    is_needed = briefing.mentions(written)
    if not is_needed and any(other.stored for other in filters if other.column == column):
        return
    if not written or (missing.comparison.excludes and not is_needed and not briefing.is_coded(column)):
        return
    held = run.workspace.finder.values(written, [table.name for table in context.query.tables])
    if any(tidy(match.value) == tidy(written) for match in held):
        return
    if counts := _listable(briefing, context, column):
        raise about_code(written, column, counts)


def _listable(briefing: Briefing, context: Context, column: BaseColumn) -> dict[Any, int] | None:
    # The reply would carry a personal value into the glossary, and so to the model.
    if briefing.privacy.is_personal(*column.key):
        return None
    with suppress(QueryError):
        counts = all_values(context, Domain.of(column))
        return counts if counts and len(counts) <= _MOST_CHOICES else None
    return None


def _guessed_code(briefing: Briefing, used: _Filter) -> list[Finding]:
    """A guess that happens to be a stored code passes every probe, and both derivations may make it."""
    if not briefing.is_coded(used.column) or briefing.mentions(used.written):
        return []
    message = (
        f"The query takes {used.written!r} for a code of {used.column}, but nothing documents that column's "
        "codes. Unless it is a standard code, the person must be asked."
    )
    return [Finding(_GUESSED, "warning", message, schema_message=message)]
