"""Which tables are parts of one whole, and what that whole is called."""

from __future__ import annotations

import fnmatch
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from dbstar_profiling.catalog import Table
from dbstar_profiling.families.names import natural_order, read_member_name
from dbstar_profiling.months import MONTH_PATTERN
from dbstar_profiling.naming.tables import LAYER_WORDS
from dbstar_profiling.words import is_plural, split_name, word_set

MOST_MEMBERS = 2000
# Dated parts gain and lose columns over the years; a bare number is weaker evidence.
_DATED_OVERLAP = 0.5
_NUMBERED_OVERLAP = 0.8
_FOLDER_SHARE = 0.8
_MAY_VARY = re.compile(rf"\d|{MONTH_PATTERN}", re.IGNORECASE)
_MACHINE_MADE = re.compile(r"(?i)(?:part|data|file|chunk)?(?:[-_.]?\d.*)?|.*[0-9a-f]{8}-?[0-9a-f]{4}.*")
# A file called one of these, or by one letter, says less than the folder above its partitions.
_NAMELESS = re.compile(r"(?i)[a-z]|out(put)?|export|extract|dump|table|rows|records|partition|batch|shard")
# Files whose names end in these words are views of the same rows, or sums of the others.
_NOT_PARTS = word_set(
    "old new copy final draft clean cleaned before after train test actual actuals budget forecast plan "
    "target all total totals summary combined"
).union(*LAYER_WORDS.values())


@dataclass(frozen=True)
class FamilyOptions:
    """The `[families]` settings. Patterns are globs on a table's own name, in any case."""

    tables: dict[str, list[str]] = field(default_factory=dict)
    """Families that names alone don't show, each with the patterns of its members."""
    exclude: list[str] = field(default_factory=list)
    """Families not to make, and tables to keep out of any."""


@dataclass
class Group:
    name: str
    members: list[Table]
    marks: dict[Table, str]
    """For each member, what sets it apart: a period, a number, or its path below the folder."""
    left_out: list[Table] = field(default_factory=list)
    """Named like members, but unreadable or of another shape."""
    is_labelled_by_mark: bool = False
    """Whether the members' own names say nothing, or too much, as `part-0` does."""
    folder: str = ""


def find_groups(tables: Sequence[Table], unread: Sequence[Table], options: FamilyOptions) -> list[Group]:
    free = [table for table in (*tables, *unread) if not _matches(table.parts[2], options.exclude)]
    groups = list(_stated(free, options))
    for rule in (_partitioned, _numbered, _same_folder):
        grouped = {member for group in groups for member in group.members}
        free = [table for table in free if table not in grouped]
        groups += [group for group in rule(free) if group]
    wanted = [g for g in groups if len(g.members) <= MOST_MEMBERS and not _matches(g.name, options.exclude)]
    return _with_free_names(wanted, tables)


@lru_cache(maxsize=1 << 12)
def column_key(name: str) -> str:
    """What the spellings of one heading share: `Order ID` and `order_id`."""
    return name.casefold().replace(" ", "").replace("_", "")


def _shape(table: Table) -> frozenset[str]:
    return frozenset(column_key(column.name) for column in table.columns)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def _stated(tables: Sequence[Table], options: FamilyOptions) -> Iterator[Group]:
    for name, patterns in options.tables.items():
        by_schema: dict[tuple[str, ...], dict[Table, str]] = defaultdict(dict)
        for table in tables:
            if _matches(table.parts[2], patterns):
                by_schema[table.parts[:2]][table] = table.parts[2]
        for marks in by_schema.values():
            # Partitions keep their columns under a name of the user's choosing.
            whole = next((g for g in _partitioned(list(marks)) if g and len(g.members) == len(marks)), None)
            if group := replace(whole, name=name, folder="") if whole else _group(name, marks, 0):
                yield group


def _partitioned(tables: Sequence[Table]) -> Iterator[Group | None]:
    """Files below folders such as `year=2024` or `2024/03`, and files that only their folder names."""
    found: dict[tuple[Path, str], dict[Table, str]] = defaultdict(dict)
    for table in tables:
        if table.file is None:
            continue
        root, title = table.file.path.parent, table.file.title
        while root.name and _is_partition(root.name):
            root = root.parent
        stem = "" if _MACHINE_MADE.fullmatch(title) else (read_member_name(title) or (title,))[0]
        if root != table.file.path.parent or not stem:
            found[root, stem][table] = (table.file.path.parent.relative_to(root) / title).as_posix()
    kinds = Counter(root for root, _ in found)
    for (root, stem), marks in found.items():
        is_nameless = not stem or (kinds[root] == 1 and _NAMELESS.fullmatch(stem))
        if group := _group(root.name if is_nameless else stem, marks, _DATED_OVERLAP):
            group.is_labelled_by_mark, group.folder = True, root.name
            yield group


def _is_partition(folder: str) -> bool:
    name = read_member_name(folder)
    return "=" in folder[1:] or (name is not None and not name.stem)


def _numbered(tables: Sequence[Table]) -> Iterator[Group | None]:
    """Tables of one schema whose names differ only in a period or a trailing number."""
    found: dict[tuple[str, ...], dict[Table, str]] = defaultdict(dict)
    stems: dict[tuple[str, ...], tuple[str, float]] = {}
    for table in tables:
        if _MAY_VARY.search(table.parts[2]) and (name := read_member_name(table.parts[2])):
            key = (*table.parts[:2], column_key(name.stem), str(name.is_dated))
            found[key][table] = name.mark
            stems[key] = name.stem or table.parts[1], _DATED_OVERLAP if name.is_dated else _NUMBERED_OVERLAP
    names = {(*table.parts[:2], column_key(table.parts[2])) for table in tables}
    for place, marks in found.items():
        stem, overlap = stems[place]
        # Beside `report`, the tables `report_2` and `report_3` are others or copies, not its parts.
        if len(marks) <= MOST_MEMBERS and (overlap == _DATED_OVERLAP or place[:3] not in names):
            yield _group(stem, marks, overlap)


def _same_folder(tables: Sequence[Table]) -> Iterator[Group | None]:
    """A folder that holds one kind of table, such as a file for each region."""
    folders: dict[Path, dict[Table, str]] = defaultdict(dict)
    for table in tables:
        if table.file:
            folders[table.file.path.parent][table] = table.file.title
    for folder, titles in folders.items():
        shape, count = Counter(map(_shape, titles)).most_common(1)[0]
        # Code lists look alike whatever they list.
        is_code_list = len(shape) <= 3 and not shape.isdisjoint(("id", "code"))
        if count < max(3, _FOLDER_SHARE * len(titles)) or len(shape) < 2 or is_code_list:
            continue
        alike = {table: title for table, title in titles.items() if _shape(table) == shape}
        # `customers`, `suppliers` and `partners` are kinds of thing, not parts of one.
        if sum(any(map(is_plural, split_name(title)[-1:])) for title in alike.values()) * 2 > len(alike):
            continue
        shared = re.sub(r"[^\W_]*$", "", _common_start(min(alike.values()), max(alike.values())))
        if any(not _NOT_PARTS.isdisjoint(split_name(title[len(shared) :])[-1:]) for title in alike.values()):
            continue
        near = {t: title for t, title in titles.items() if not t.columns or _overlap(_shape(t), shape) > 0.5}
        if group := _group(shared.rstrip(" _-.") or folder.name, near, 0):
            group.is_labelled_by_mark, group.folder = True, folder.parent.name
            yield group


def _common_start(first: str, second: str) -> str:
    shared = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return "".join(letter for letter, _ in shared)


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / max(len(first), len(second), 1)


def _group(name: str, marks: dict[Table, str], overlap: float) -> Group | None:
    """The tables that share enough columns with the commonest shape, or with a neighbour that does."""
    if len(marks) < 2 or not name:
        return None
    ordered = sorted(marks, key=lambda table: natural_order(marks[table]))
    shapes = {table: _shape(table) for table in ordered if table.columns}
    if not shapes:
        return None
    usual = Counter(reversed(shapes.values())).most_common(1)[0][0]
    fitting = set()
    for direction in (list(shapes), list(reversed(shapes))):
        previous = usual
        for table in direction:
            if max(_overlap(shapes[table], usual), _overlap(shapes[table], previous)) >= overlap:
                fitting.add(table)
                previous = shapes[table]
    if len(fitting) < 2 or len(fitting) * 2 <= len(shapes):
        return None
    members = [table for table in ordered if table in fitting]
    return Group(name, members, marks, [table for table in ordered if table not in fitting])


def _with_free_names(groups: list[Group], tables: Sequence[Table]) -> list[Group]:
    """No family takes a stored table's name, in any schema, since SQL that names it must keep its meaning."""
    stored = {table.parts[2].casefold() for table in tables} if groups else set()
    wanted = Counter((*group.members[0].parts[:2], group.name.casefold()) for group in groups)
    taken, named = set(), []
    for group in groups:
        schema = group.members[0].parts[:2]
        if wanted[*schema, group.name.casefold()] > 1 and group.folder:
            group.name = f"{group.folder}_{group.name}"
        if group.name.casefold() in stored:
            group.name += "_PARTS" if group.name.isupper() else "_parts"
        if group.name.casefold() not in stored and (*schema, group.name.casefold()) not in taken:
            taken.add((*schema, group.name.casefold()))
            named.append(group)
    return named
