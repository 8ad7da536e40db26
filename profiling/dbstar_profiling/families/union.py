"""A family as one table: its columns, its notes, and the SQL that reads it."""

from __future__ import annotations

import datetime as dt
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from dbstar_profiling.catalog import Column, Dialect, Family, Member, Table, quote, text_literal
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.families.grouping import Group, column_key
from dbstar_profiling.families.marks import Added, Mark, missing_periods, partition_columns, period_column
from dbstar_profiling.words import counted, some

_NUMBERS = {"integer", "decimal", "float"}
_SCALE = re.compile(r", ?(\d+)\)")
_ODD_SIZE = 5
_SHARED_NOTES = 4


def family_table(group: Group, dialect: Dialect) -> Table:
    tables, marks = group.members, [group.marks[table] for table in group.members]
    labels = marks if group.is_labelled_by_mark else [table.parts[2] for table in tables]
    members = [Member(table, label) for table, label in zip(tables, labels, strict=True)]
    columns = _shared_columns(members)
    taken = {column_key(column.name) for column in columns}
    period = period_column(marks)
    added = [column for column in partition_columns(marks) if column_key(column.name) not in taken]
    is_dated = "year" in taken or any(column.kind in ("date", "timestamp") for column in columns)
    if period and not added and not is_dated and period.name not in taken:
        added.append(period)
    label = "source_file" if tables[0].file else "source_table"
    while column_key(label) in taken:
        label += "_name"
    added.append(Added(label, "VARCHAR", labels))
    for name, type_name, values in added:
        columns.append(Column(name.upper() if ENGINES[dialect].upper_cases_names else name, type_name))
        for member, value in zip(members, values, strict=True):
            member.constants[columns[-1].name] = _literal(value, type_name, dialect)
    family = Family(members, columns[-1].name, [table.parts[2] for table in group.left_out])
    return Table(
        (*tables[0].parts[:2], group.name),
        columns,
        is_view=any(table.is_view for table in tables),
        row_count=_total([table.row_count for table in tables]),
        bytes=_total([table.bytes for table in tables]),
        comment=tables[-1].comment,
        notes=[family.summary, *_irregularities(family, period), *_members_notes(members)],
        family=family,
    )


def union_sql(table: Table, source: Callable[[Table], str] = lambda member: member.sql) -> str:
    """Every member's rows, under the family's columns. `source` says what to put after each FROM."""
    assert table.family is not None
    return "\nUNION ALL ".join(
        f"SELECT {', '.join(_values(table, member))} FROM {source(member.table)}"
        for member in table.family.members
    )


def _values(table: Table, member: Member) -> list[str]:
    constants = [f"{value} AS {quote(name)}" for name, value in member.constants.items()]
    own = [column for column in table.columns if column.name not in member.constants]
    if [column[:2] for column in own] == [column[:2] for column in member.table.columns]:
        return ["*", *constants]
    values = []
    for column in own:
        stored = member.columns.get(column.name)
        value = quote(stored.name) if stored else "NULL"
        if stored is None or stored.type != column.type:
            value = f"CAST({value} AS {column.type})"
        values.append(value if value == quote(column.name) else f"{value} AS {quote(column.name)}")
    return [*values, *constants]


def _shared_columns(members: Sequence[Member]) -> list[Column]:
    """Match columns by name, and tell each member which of its own they are. The newest spelling is used."""
    found: dict[str, dict[Member, Column]] = defaultdict(dict)
    for member in reversed(members):
        keys = Counter(column_key(column.name) for column in member.table.columns)
        for column in member.table.columns:
            key = column_key(column.name)
            found[key if keys[key] == 1 else "=" + column.name][member] = column
    columns: dict[str, Column] = {}
    for held in found.values():
        # A column with no value in a file was typed as text for want of evidence.
        filled = {
            m: c for m, c in held.items() if not (m.table.file and c.name in m.table.file.empty_columns)
        }
        newest = next(iter(held.values()))
        name = newest.name
        while name.casefold() in columns:
            name += "_2"
        columns[name.casefold()] = Column(name, _common_type([*(filled or held).values()]), newest.comment)
        for member, column in (filled or held).items():
            member.columns[name] = column
    return list(columns.values())


def _common_type(columns: Sequence[Column]) -> str:
    types = {column.type: column for column in columns}
    kinds = {column.kind for column in types.values()}
    if len(types) == 1:
        return columns[0].type
    if kinds <= _NUMBERS:
        scales = [int(found[1]) for found in map(_SCALE.search, types) if found]
        return "DOUBLE" if "float" in kinds else f"DECIMAL(38,{max(scales)})" if scales else "BIGINT"
    if kinds <= {"date", "timestamp"}:
        return max(types, key=len)
    return "VARCHAR"


def _literal(value: Mark, type_name: str, dialect: Dialect) -> str:
    if value is None:
        return f"CAST(NULL AS {type_name})"
    if isinstance(value, dt.date):
        return f"DATE '{value}'"
    return f"CAST({value} AS BIGINT)" if isinstance(value, int) else text_literal(value, dialect)


def _total(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def _irregularities(family: Family, period: Added | None) -> Iterator[str]:
    if family.left_out:
        yield f"Left out, as unreadable or of another shape: {some(family.left_out)}."
    if period and (gaps := missing_periods(period)):
        yield f"No member is named for {some(gaps, 5)}."
    sizes = {m.label: m.table.row_count for m in family.members if m.table.row_count is not None}
    # Regions differ in size by nature, but periods are expected to be alike.
    if period and len(sizes) > 1:
        usual = statistics.median_high(sizes.values())
        odd = [
            f"{label} has {counted(size, 'row')}"
            for label, size in sizes.items()
            if size * _ODD_SIZE < usual or size > usual * _ODD_SIZE
        ]
        if odd:
            yield f"Members differ in size: {some(odd)}, where {usual:,} is usual."
    elif sizes and max(sizes.values()) > _ODD_SIZE * min(sizes.values()):
        least, most = min(sizes, key=sizes.__getitem__), max(sizes, key=sizes.__getitem__)
        smallest = counted(sizes[least], "row")
        yield f"Members differ in size, from {smallest} ({least}) to {sizes[most]:,} ({most})."


def _members_notes(members: Sequence[Member]) -> list[str]:
    """What most members' files say, such as a title with the units, and where to find the rest."""
    counts = Counter(note for member in members for note in member.table.notes)
    shared = [note for note, count in counts.most_common(_SHARED_NOTES) if count * 2 > len(members)]
    others = [member.label for member in members if set(member.table.notes) - set(shared)]
    return shared + [f"Members with notes of their own: {some(others)}."] * bool(others)
