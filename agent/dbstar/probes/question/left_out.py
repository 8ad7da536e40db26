"""Something that the question plainly asks for, and the query never touches.

A word that merely matches a column or a value proves little, so each rule needs the word in a telling place.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import Asked
from dbstar.probes.probe import Context, Probe
from dbstar.probes.question.touched import FLAG_WORDS, VAGUE, Touched, row_marks, touched
from dbstar.probes.reading.rows import Rows
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar_profiling.naming import CALENDAR_WORDS, read_name
from dbstar_profiling.naming.quantities import AVERAGES
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.rows.conventions import is_bookkeeping, is_flag
from dbstar_profiling.words import split_name, stem, stems

_MEASURING = stems(
    "largest highest lowest smallest greatest biggest maximum minimum average mean most least total"
)
_HOLDS = ", which holds that value"
_SCALES = (1, 100, 0.01, 1e3, 1e6, 1e9, 1e-3, 60, 3600)


def subjects(context: Context) -> list[Asked]:
    return [context.asked] if context.asked and context.query.tables else []


def examine(context: Context, asked: Asked) -> Iterator[Finding]:
    read = touched(context)
    omissions = [*_aggregates(context, asked, read), *_bounds(asked, read), *_years(context, asked, read)]
    for table in context.query.tables:
        profile = context.described(table)
        for column in (column for column in profile.columns if column.name not in row_marks(profile)):
            stored = table.column(column.name)
            if stored and column.name.lower() not in read.columns:
                omissions += _about_column(context, asked, read, BaseColumn(table, stored), column)
    for said, lack in omissions[:2]:
        start = f'The question says "{said}", but the query '
        # That a column holds a value is a fact about the data.
        plain = lack.removesuffix(_HOLDS)
        yield context.finding("warning", None, f"{start}{lack}.", schema_message=f"{start}{plain}.")


def _aggregates(context: Context, asked: Asked, read: Touched) -> Iterator[tuple[str, str]]:
    computes = context.query.tree.find(exp.Avg, exp.Div, exp.SafeDivide, exp.Median, exp.Anonymous)
    phrase = asked.says(r"\b(the|an|whose|their|its) (average|mean) \w+")
    if phrase and not computes and not any(map(read.covers, AVERAGES)):
        yield phrase, "averages nothing"
    ranks = context.query.tree.find(exp.Order, exp.Window, exp.All, exp.Exists, exp.Greatest, exp.Least)
    for word, extreme in (("maximum", exp.Max), ("minimum", exp.Min)):
        is_taken = ranks or context.query.tree.find(extreme) or read.covers(word[:3])
        if not is_taken and (phrase := asked.says(rf"\b(the|and) {word} \w+")):
            yield phrase, f"takes no {word}"


def _bounds(asked: Asked, read: Touched) -> Iterator[tuple[str, str]]:
    for bound in asked.bounds:
        # Small numbers become EXISTS, and lengths of time become dates.
        is_length = asked.says(re.escape(bound.phrase) + rf" ({'|'.join(CALENDAR_WORDS)}|[ap]\.?m|[a-z]+ \d)")
        forms = [bound.number * scale + step for scale in _SCALES for step in (-1, 0, 1)]
        if (
            bound.number > 31
            and not is_length
            and not any(abs(a - b) < 1e-9 for a in forms for b in read.numbers)
        ):
            yield bound.phrase, "has no such bound"


def _years(context: Context, asked: Asked, read: Touched) -> Iterator[tuple[str, str]]:
    """Only where the rows span other years, and the query reads none of their dates."""
    phrase = asked.says(r"\b(in|during|since|before|after) (19|20)\d\d\b")
    if not phrase or any(abs(number - int(phrase[-4:])) <= 1 for number in read.numbers):
        return
    clocks = [
        column
        for table in context.query.tables
        for column in context.described(table).columns
        if column.kind in ("date", "timestamp") or split_name(column.name)[-1:] == ["year"]
    ]
    if not any(column.name.lower() in read.columns for column in clocks):
        spans = [(str(c.min)[:4], str(c.max)[:4]) for c in clocks if c.min and not is_bookkeeping(c)]
        if any(first != last and first <= phrase[-4:] <= last for first, last in spans):
            yield phrase, "tests no date"


def _about_column(
    context: Context, asked: Asked, read: Touched, base: BaseColumn, column: ColumnProfile
) -> Iterator[tuple[str, str]]:
    """The question names a column that the query doesn't read, or one of its values."""
    words = [word for word in split_name(column.name) if stem(word) not in FLAG_WORDS]
    name = " ".join(words)
    start = asked.place_of(name) if not read.covers(name) and not stems(name) <= VAGUE else None
    if start is not None:
        is_measured = column.role == "measure" and start > 0 and stem(asked.words[start - 1]) in _MEASURING
        is_wanted = start in asked.wanted and not read_name(name).marker
        is_condition = column.distinct_count == 2 and is_flag(column) and _varies(context, base)
        is_head = asked.words[start + len(words) :][:1] != ["of"]
        if (is_measured and is_head) or is_condition or (is_wanted and (is_head or column.role == "measure")):
            yield " ".join(asked.words[start : start + len(words)]), f"never reads {base}"
    for value, _ in column.common_values if column.role == "category" else []:
        said = asked.proper_name(value) if isinstance(value, str) else None
        if said and not read.covers(value) and _varies(context, base, value):
            yield said, f"never reads {base}{_HOLDS}"


def _varies(context: Context, base: BaseColumn, wanted: str | None = None) -> bool:
    """Whether a test of the column would matter: the rows read differ in it, or all lack the wanted value."""
    for block in context.blocks:
        for source in block.sources:
            if source.table is base.table:
                values = Rows(block).read({"held": source.column(base.column.name)})
                low, high = context.row(f"SELECT MIN(held), MAX(held) FROM ({values}) AS read_rows")
                return bool(low != high) or (wanted is not None and low != wanted)
    return False


PROBE = Probe("left_out", "The query takes account of what the question names.", subjects, examine)
