"""Where the members of a family differ, and whether they hold each other's rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from dbstar_profiling.catalog import Family, QueryError, quote, text_literal
from dbstar_profiling.families.units import differing_units
from dbstar_profiling.naming import read_name
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.scan.source import Source, is_comparable
from dbstar_profiling.words import some

_MOST_CODES = 12
_MOST_COLUMNS = 20
_MOST_NOTED = 4
_LEAST_CONTAINED = 10


def note_members(source: Source, profile: TableProfile) -> None:
    family = source.table.family
    if family is None or profile.column(family.column) is None:
        return
    own = [column for column in profile.columns if column.name not in family.members[0].constants]
    notes = [
        _note("columns", list(_column_differences(family, own))),
        _note("units", list(_units(family, own))),
    ]
    # These only add to a profile that is already whole.
    with suppress(QueryError):
        notes.append(_note("spelling", list(_spelling_differences(source, family, own))))
        profile.copied_by = _copied_by(source, family, profile, own)
    if profile.copied_by:
        notes.append("Some rows are in more than one member, so a total over all of them counts those again.")
    profile.notes[:0] = filter(None, notes)


def _note(subject: str, differences: Sequence[str]) -> str:
    return f"Members differ in {subject}: {some(differences, _MOST_NOTED, '; ')}." if differences else ""


def _column_differences(family: Family, columns: Sequence[ColumnProfile]) -> Iterator[str]:
    lacking: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in columns:
        lacking[tuple(m.label for m in family.members if not m.has(column.name))].append(quote(column.name))
    for labels, names in lacking.items():
        if labels:
            yield f"{some(names, 5)} {'are' if names[1:] else 'is'} missing or empty in {some(labels)}"
    for column in columns:
        held = {m.label: m.columns[column.name] for m in family.members if column.name in m.columns}
        if renamed := [label for label, stored in held.items() if stored.name != column.name]:
            yield f"{quote(column.name)} is headed {quote(held[renamed[0]].name)} in {some(renamed)}"
        texts = [label for label, stored in held.items() if stored.kind == "text"]
        if 0 < len(texts) < len(held):
            yield f"{quote(column.name)} is text in {some(texts)}, and so is read as text in all"


def _units(family: Family, columns: Sequence[ColumnProfile]) -> Iterator[str]:
    for column in columns:
        if units := {unit: label for label, unit in differing_units(family, column.name).items()}:
            yield f"{quote(column.name)} has {some([f'{unit} in {label}' for unit, label in units.items()])}"


def _spelling_differences(source: Source, family: Family, columns: Sequence[ColumnProfile]) -> Iterator[str]:
    codes = [
        column
        for column in columns
        if column.kind == "text"
        and not column.looks_personal
        and (column.variants or (column.has_all_values and 1 < len(column.common_values) <= _MOST_CODES))
    ][:_MOST_COLUMNS]
    if not codes:
        return
    found = source.fetch(" UNION ALL ".join(_holders_sql(source, family, *item) for item in enumerate(codes)))
    holders: list[dict[str, set[str]]] = [defaultdict(set) for _ in codes]
    for place, label, value in found:
        holders[int(place)][value].add(label)
    for column, held in zip(codes, holders, strict=True):
        groups = [group for group in column.variants if len({frozenset(held[value]) for value in group}) > 1]
        if values := groups[0] if groups else _unshared_codes(held, family):
            where = (f"'{value}' in {some(sorted(held[value]), 2)}" for value in values[:_MOST_NOTED])
            yield f"{quote(column.name)} has {', '.join(where)}"


def _holders_sql(source: Source, family: Family, place: int, column: ColumnProfile) -> str:
    texts = [text for group in column.variants for text in group] or [
        text for text, _ in column.common_values
    ]
    value, listed = source.value(column), ", ".join(text_literal(text, source.dialect) for text in texts)
    member = quote(family.column)
    return f"SELECT DISTINCT {place}, {member}, {value} FROM {source.sql} WHERE {value} IN ({listed})"


def _unshared_codes(holders: dict[str, set[str]], family: Family) -> list[str]:
    """Two members' codes, if each has several and none of the other's: Y and N against yes and no."""
    used = [{value for value, labels in holders.items() if m.label in labels} for m in family.members]
    several = [values for values in used if len(values) > 1]
    other = next((values for values in several if values.isdisjoint(several[-1])), None)
    return [*sorted(other)[:2], *sorted(several[-1])[:2]] if other else []


def _copied_by(
    source: Source, family: Family, profile: TableProfile, columns: Sequence[ColumnProfile]
) -> list[str]:
    """The columns on which rows of different members are the same row, if that is more than chance.

    The same store has new figures in each year's file, and order numbers may start again. But if most
    rows that share an identifier share everything else too, they are copies.
    """
    comparable = [column for column in columns if is_comparable(column) and not column.error]
    names = [c for c in comparable if c.role == "key" or (c.kind == "text" and c.null_count == 0)]
    key = max(names[:1] if names and names[0].role == "key" else names, key=_variety, default=None)
    shared = [c for c in comparable if all(member.has(c.name) for member in family.members)]
    if any({c.name for c in shared}.issuperset(unique) for unique in profile.keys) or len(shared) < 2:
        return []
    if key is None or key not in shared:
        return _copied_without_key(source, family, profile, comparable, shared)
    # A thing's own figures change from one copy of its table to the next, but its name doesn't.
    is_own = key.role == "key" and read_name(key.name).words in ((), table_words(source.table.parts[-1]))
    steady = [column for column in shared if column.role != "measure"]
    same = steady if is_own and any(c.role in ("text", "time") for c in steady) else shared
    has_figures_apart = same is shared and steady == shared and any(c.role == "measure" for c in comparable)
    if key not in same or len(same) < 2 or has_figures_apart:
        return []

    def repeats(keys: Sequence[ColumnProfile]) -> str:
        listed = ", ".join(map(source.value, keys))
        members = f"SELECT COUNT(DISTINCT {quote(family.column)}) AS n FROM {source.sql} GROUP BY {listed}"
        return f"(SELECT SUM(n - 1) FROM ({members}) AS grouped)"

    rows, (of_key, of_row) = (
        profile.row_count or 0,
        source.fetch(f"SELECT {repeats([key])}, {repeats(same)}")[0],
    )
    # A code that many rows of each member share tells no row from another.
    if (_variety(key) + int(of_key or 0)) * 2 < rows:
        return _copied_without_key(source, family, profile, comparable, shared)
    return [column.name for column in same] if int(of_row or 0) * 2 > int(of_key or 0) else []


def _copied_without_key(
    source: Source,
    family: Family,
    profile: TableProfile,
    comparable: Sequence[ColumnProfile],
    shared: Sequence[ColumnProfile],
) -> list[str]:
    """With no identifier, rows are told apart by their time and labels, or by all that they hold."""
    steady = [column for column in shared if column.role != "measure"]
    if len(steady) == len(shared) and any(column.role == "measure" for column in comparable):
        return []
    member = quote(family.column)
    rows = f"SELECT DISTINCT {', '.join(map(source.value, shared))} FROM {source.sql}"
    held = rows.replace("DISTINCT", f"DISTINCT {member},", 1)
    if not source.fetch(
        f"SELECT (SELECT COUNT(*) FROM ({held}) AS a) - (SELECT COUNT(*) FROM ({rows}) AS b)"
    )[0][0]:
        return []
    times = [column for column in shared if column.name == profile.time_column]
    grains = [times, steady] if times and times != steady else [steady]
    is_copied = any(
        _groups_agree(source, member, grain, shared) for grain in grains if 0 < len(grain) < len(shared)
    ) or _has_contained_member(source, member, shared)
    return [column.name for column in shared] if is_copied else []


def _groups_agree(
    source: Source, member: str, grain: Sequence[ColumnProfile], columns: Sequence[ColumnProfile]
) -> bool:
    """Whether members that share a day, say, have the same rows for it far oftener than any two days do."""
    rest = [source.value(column) for column in columns if column not in grain][:_MOST_COLUMNS]
    figures = ["COUNT(*)", *(f"{end}({value})" for value in rest for end in ("MIN", "MAX"))]
    keys = [source.value(column) for column in grain]
    named = [f"{value} AS part_{place}" for place, value in enumerate([*keys, *figures])]
    parts = [f"part_{place}" for place in range(len(named))]
    groups = f"SELECT {', '.join(named)} FROM {source.sql} GROUP BY {member}, {', '.join(keys)}"

    def pairs(alike: Sequence[str]) -> str:
        sizes = f"SELECT COUNT(*) AS n FROM member_groups GROUP BY {', '.join(alike)}"
        return f"(SELECT SUM(n * (n - 1)) FROM ({sizes}) AS sizes)"

    counts = ", ".join(map(pairs, (parts[: len(keys)], parts, parts[len(keys) :])))
    found = source.fetch(f"WITH member_groups AS ({groups}) SELECT COUNT(*), {counts} FROM member_groups")[0]
    total, of_grain, of_both, of_figures = (int(count or 0) for count in found)
    return of_grain > 0 and of_both / of_grain > (1 + of_figures / (total * (total - 1))) / 2


def _has_contained_member(source: Source, member: str, columns: Sequence[ColumnProfile]) -> bool:
    """Whether one member has every row of another, though those hardly ever repeat among themselves."""
    listed = ", ".join(map(source.value, columns))
    spans = f"SELECT MIN({member}) AS one, MAX({member}) AS other FROM {source.sql} GROUP BY {listed}"
    pairs = f"SELECT one, other, COUNT(*) AS n FROM ({spans}) AS spans WHERE one <> other GROUP BY one, other"
    copies = f"SELECT {member} AS holder, COUNT(*) AS n FROM {source.sql} GROUP BY {member}, {listed}"
    sizes = (
        f"SELECT holder, COUNT(*) AS n FROM ({copies}) AS copies GROUP BY holder "
        f"HAVING COUNT(*) >= {_LEAST_CONTAINED} AND COUNT(*) >= 0.9 * SUM(copies.n)"
    )
    joined = f"({pairs}) AS pairs JOIN ({sizes}) AS sizes ON pairs.n = sizes.n"
    return bool(source.fetch(f"SELECT COUNT(*) FROM {joined} WHERE holder IN (one, other)")[0][0])


def _variety(column: ColumnProfile) -> int:
    return column.distinct_count or 0
