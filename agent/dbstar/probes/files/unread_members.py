"""Some members of a family, read by their own names for a question that is about others too."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import Asked
from dbstar.probes.probe import Context
from dbstar.sql.lineage import columns_used
from dbstar_profiling.catalog import Family, Member, Table
from dbstar_profiling.families.marks import period_column
from dbstar_profiling.families.names import Period, periods_in
from dbstar_profiling.months import MONTH_PATTERN
from dbstar_profiling.words import some

_ALL = (
    r"\b(all|every|each|per|by|across|which)( of)?( the)? (year|quarter|month|file|table|shard|period)s?\b"
    r"|\ball[- ]time\b|\bever\b"
)
_RELATIVE = r"\b(last|latest|newest|recent\w*|current\w*|now|today|this|previous|first|earliest|oldest|ago)\b"
_PART_OF_YEAR = rf"\b([qh][1-4]|quarter|half|week|spring|summer|autumn|fall|winter|{MONTH_PATTERN})\b"
_YEAR = r"(?:fy ?)?\d{4}\b"
_RANGE = rf"\bbetween {_YEAR} and {_YEAR}|(?<!\d){_YEAR} ?(to|through|until|-|–) ?{_YEAR}"
_CHANGE = r"\b(chang|gr[eo]w|increas|decreas|differ|compar|rise|rose|fall|fell|drop)"
_OPEN_ENDED = rf"\b(after|before|prior to|since|until|up to|through) {_YEAR}"
# With these, a period that is named needn't be one that is wanted.
_INDIRECT = r"\b(after|before|prior|since|until|up to|as of|as at|end of|except|exclud\w*|other than|not)\b"


def read_in_part(context: Context) -> list[Table]:
    """The families of which the query reads members, and never the whole."""
    if not context.asked:
        return []
    catalog = context.warehouse.catalog()
    wholes = dict.fromkeys(catalog.family_of(table.name) for table in context.query.tables)
    names = {table.name for table in context.query.tables}
    return [whole for whole in wholes if whole and whole.name not in names]


def unread_members(context: Context, whole: Table) -> Iterator[Finding]:
    asked, family = context.asked, whole.family
    assert asked and family
    names = {table.name for table in context.query.tables}
    read = [member for member in family.members if member.table.name in names]
    if any(_is_named(member, asked) for member in read):
        return
    wanted = _wanted(context, asked, whole, family, read)
    if unread := [member.label for member in wanted if member not in read]:
        yield context.finding(
            "warning",
            None,
            f"The query reads {some([member.label for member in read])}, but the question is about the rows "
            f"of {some(unread)}{' too' * (len(unread) < len(wanted))}. Read {whole.name} instead.",
            effect=len(unread) / len(wanted),
        )


def _is_named(member: Member, asked: Asked) -> bool:
    """As a table is, since `catch 2023` may be the start of `catch 2023 to 2025`."""
    name = member.table.parts[-1].lower()
    return not name.isdigit() and bool(asked.says(rf"(?<!\w){re.escape(name)}(?!\w)"))


def _wanted(context: Context, asked: Asked, whole: Table, family: Family, read: list[Member]) -> list[Member]:
    """The members that the question is about, as far as its words show."""
    labels = [member.label for member in family.members]
    is_dated = period_column(labels) is not None
    if named := periods_in(asked.written):
        return _of_periods(context, asked, family, read, named) if is_dated else []
    if asked.says(_RELATIVE) or asked.says(_PART_OF_YEAR) or any(asked.mentions(m.label) for m in read):
        return []
    if not asked.says(_ALL):
        adds_up = any(block.find(exp.Sum, exp.Count, exp.Avg) for block in context.blocks)
        is_narrowed = asked.numbers or any("=" in label for label in labels)
        # Of copies of one table, any is the whole.
        if not (is_dated and adds_up) or is_narrowed or context.analyzer.table(whole.name).copied_by:
            return []
    used = columns_used(context.query)
    needed = {name for m in read for name, own in m.columns.items() if (m.table.name, own.name) in used}
    return [member for member in family.members if all(map(member.has, needed))]


def _of_periods(
    context: Context, asked: Asked, family: Family, read: list[Member], named: list[Period]
) -> list[Member]:
    own = {member: periods_in(member.label)[0] for member in family.members}
    first, last = min(named)[0], max(named)[0]
    if len(named) == 1 and (phrase := asked.says(_OPEN_ENDED)):
        word = phrase.split()[0]
        spans = {"after": (first + 1, 9999), "since": (first, 9999), "before": (0, first - 1)}
        first, last = spans.get("before" if word == "prior" else word, (0, first))
        wanted = [member for member in own if first <= own[member][0] <= last]
    elif asked.says(_INDIRECT):
        return []
    elif len(named) == 2 and asked.says(_RANGE) and not asked.says(_CHANGE):
        wanted = [member for member in own if first <= own[member][0] <= last]
    else:
        wanted = [m for m in own if any(own[m][: len(period)] == period[: len(own[m])] for period in named)]
    if _filters_on_other_dates(context, read, named):
        return []
    # Members of one period differ in something else, such as a quarter or a shop, which may be asked for.
    is_split = len({own[member] for member in wanted}) < len(wanted)
    is_narrower = asked.says(_PART_OF_YEAR) and any(len(period) == 1 for period in named)
    if is_split or is_narrower:
        return [member for member in wanted if own[member][0] not in {own[m][0] for m in read}]
    return wanted


def _filters_on_other_dates(context: Context, read: list[Member], named: list[Period]) -> bool:
    """Whether the period is sought within the members read: a later list has those who joined in 2020."""
    literals = " ".join(node.name for node in context.query.tree.find_all(exp.Literal))
    if not any(str(period[0]) in literals for period in named):
        return False
    used = columns_used(context.query)
    for member in read:
        profile, year = context.described(member.table), periods_in(member.label)[0][0]
        is_own_time = profile.earliest and profile.earliest.year == year
        if is_own_time and (member.table.name, profile.time_column) in used:
            return False
    return True
