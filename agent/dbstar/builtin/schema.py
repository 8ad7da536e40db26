"""The profiled tables as the planner sees them: their names in words, labels, dates and joins."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from dbstar.builtin.meaning import Entity, Field, Link
from dbstar.builtin.refusal import Misfit, Unclear
from dbstar.builtin.tokens import same_name
from dbstar_profiling.catalog import Catalog
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.profile import ColumnProfile, Profile
from dbstar_profiling.words import split_name, stem

Path = tuple[Link, ...]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEY_WORDS = word_set("id key code fk pk sk uuid")
CURRENCIES = word_set("usd eur gbp dollars")
SCALES = word_set("cents thousands millions billions")
TIME_SUFFIXES = word_set("at on date time timestamp ts datetime dt utc")
_TABLE_PREFIXES = word_set("dim fct fact stg int rpt ref tbl raw mart")
# Quantities that English adds up without being told to: "sales by month" means their total.
_FLOWS = word_set(
    "amount revenue sales sold quantity qty amt total subtotal profit spend volume units turnover"
)
_NOT_FLOWS = word_set("avg average mean per rate ratio pct percent percentage share margin min max running")
# Dates that say something about a row without being when it happened.
_SIDE_DATES = word_set("birth dob born updated modified update end expiry due deleted loaded left closed")
_CALENDARS = word_set("date dates calendar day days")
_MAX_HOPS = 5


class Schema:
    def __init__(
        self, profile: Profile, catalog: Catalog, metadata: Metadata, sharded: Iterable[str] = ()
    ) -> None:
        self.sharded = set(sharded)
        self.catalog = catalog
        self.metadata = metadata
        self.metrics = {metric.name: metric for metric in metadata.metrics}
        self.tables = {t.name: t for t in profile.tables if t.name in catalog and not t.error}
        self._columns = {
            Field(table.name, column.name): column
            for table in self.tables.values()
            for column in table.columns
            if catalog[table.name].column(column.name)
        }
        self._labels: dict[str, list[str]] = {}
        orphan_rates = dict(self._to_one_links(profile))
        self.links = list(orphan_rates)
        self._whole_links = {link for link, rate in orphan_rates.items() if rate == 0}
        self._paths: dict[str, dict[str, list[Path]]] = {}

    def _to_one_links(self, profile: Profile) -> Iterator[tuple[Link, float | None]]:
        for join in profile.joins:
            if join.table not in self.tables or join.ref_table not in self.tables:
                continue
            is_to_one = join.cardinality in ("many-to-one", "one-to-one")
            if is_to_one or (join.cardinality == "unknown" and join.source != "inferred"):
                link = Link(join.table, tuple(join.columns), join.ref_table, tuple(join.ref_columns))
                yield link, join.orphan_rate

    def about(self, table: str) -> TableMetadata:
        return self.metadata.tables.get(table) or TableMetadata()

    def fields(self, table: str) -> list[Field]:
        fields = (Field(table, column.name) for column in self.tables[table].columns)
        return [field for field in fields if field in self._columns]

    def column(self, field: Field) -> ColumnProfile:
        """A metric's dimension that is an expression has no profile, and counts as text."""
        return self._columns.get(Field(field.table, field.column)) or ColumnProfile(field.column, "VARCHAR")

    def table_words(self, table: str) -> list[str]:
        words = split_name(self.catalog[table].parts[-1]) or [table.lower()]
        return words[1:] if len(words) > 1 and words[0] in _TABLE_PREFIXES else words

    def own_words(self, field: Field) -> list[str]:
        """A column's name, less its table's: `name` for a `thing_name` in `things`."""
        words, table = split_name(field.column), self.table_words(field.table)
        for size in range(len(words) - 1, 0, -1):
            if same_name(words[:size], table) or same_name(words[:size], table[-1:]):
                return words[size:]
        return words[1:] if self._shared_prefix[field.table] and len(words) > 1 else words

    @cached_property
    def _shared_prefix(self) -> dict[str, bool]:
        """Whether every column of a table starts with the same abbreviation."""
        firsts = {
            table: ["".join(split_name(f.column)[:1]) for f in self.fields(table)] for table in self.tables
        }
        return {
            table: len(words) > 2 and len(set(words)) == 1 and len(words[0]) < 3
            for table, words in firsts.items()
        }

    def is_backstage(self, table: str) -> bool:
        """Whether a dbt project keeps the table only to build its marts from."""
        return self.about(table).layer not in (None, "mart")

    def is_number(self, field: Field) -> bool:
        column = self.column(field)
        is_numeric = column.kind in ("integer", "decimal", "float") or column.stored_as == "number_text"
        return is_numeric and not self.is_time(field)

    def is_quantity(self, field: Field) -> bool:
        """Whether adding or averaging the column can mean anything."""
        is_key = self.reference(field) is not None or not KEY_WORDS.isdisjoint(split_name(field.column)[-1:])
        return self.is_number(field) and not is_key

    def is_flow(self, field: Field) -> bool:
        words = [word for word in split_name(field.column) if word not in CURRENCIES | SCALES]
        is_named_so = bool(words) and (words[-1] in _FLOWS or words[0] == "total")
        return self.is_quantity(field) and is_named_so and _NOT_FLOWS.isdisjoint(words)

    def is_time(self, field: Field) -> bool:
        column = self.column(field)
        return column.kind in ("date", "timestamp") or column.stored_as not in (None, "number_text")

    def is_year(self, field: Field) -> bool:
        lowest = str(self.column(field).min)
        return "year" in split_name(field.column) and self.is_number(field) and len(lowest.split(".")[0]) > 3

    def is_unique(self, field: Field) -> bool:
        table, column = self.tables[field.table], self.column(field)
        counted = column.distinct_count == table.row_count and "distinct_count" not in column.estimated
        return [field.column] in table.keys or (counted and bool(table.row_count))

    def reference(self, field: Field) -> Link | None:
        return next((k for k in self.links if (k.table, k.columns) == (field.table, (field.column,))), None)

    def key(self, entity: Entity) -> list[Field]:
        """The columns that tell one row from another; none if nothing does."""
        keys = [link.ref_columns for link in self.links if link.ref_table == entity.table]
        keys += map(tuple, [*self.about(entity.table).tested_keys, *self.tables[entity.table].keys])
        return [Field(entity.table, column, entity.via) for column in keys[0]] if keys else []

    def label(self, entity: Entity) -> list[Field]:
        """The columns by which people know a row; none if it has no name."""
        if entity.table not in self._labels:
            self._labels[entity.table] = self._label_columns(entity.table)
        return [Field(entity.table, column, entity.via) for column in self._labels[entity.table]]

    def _label_columns(self, table: str) -> list[str]:
        fields, words = self.fields(table), self.table_words(table)
        texts = {
            "".join(self.own_words(field)): field.column
            for field in fields
            if self.column(field).kind == "text" and not self.reference(field)
        }
        options = [["name"], ["firstname", "lastname"]]
        options += [[name] for name in texts if same_name([name], words) or same_name([name], words[-1:])]
        options += [["fullname"], ["title"], *([["description"], ["label"]] if len(fields) < 4 else [])]
        # Any other name counts only in the place where a table's own name goes, straight after its key.
        leading = [field.column for field in fields[:2]]
        options += [[name] for name, column in texts.items() if name.endswith("name") and column in leading]
        return next(([texts[name] for name in names] for names in options if texts.keys() >= set(names)), [])

    def is_label(self, field: Field) -> bool:
        return field in self.label(Entity(field.table, field.via))

    def dates(self, table: str) -> list[Field]:
        fields = self.fields(table)
        return [field for field in fields if self.is_time(field)] or list(filter(self.is_year, fields))

    def event_dates(self, table: str) -> list[Field]:
        """The columns that could say when a row happened; one if that is plain."""
        if stated := self.about(table).time_column:
            return [Field(table, stated)]
        dates = [field for field in self.dates(table) if _SIDE_DATES.isdisjoint(split_name(field.column))]
        created = [field for field in dates if self._event(field) == [stem("created")]]
        return [field for field in dates if self._dates_own_table(field)] or created or dates

    def _event(self, field: Field) -> list[str]:
        return [stem(word) for word in self.own_words(field) if word not in TIME_SUFFIXES | {"year", "of"}]

    def _dates_own_table(self, field: Field) -> bool:
        return self._event(field) in ([], [stem(self.table_words(field.table)[-1])])

    def is_dated(self, table: str) -> bool:
        return bool(self._times(table) or self.dates(table))

    def _times(self, table: str) -> list[Field]:
        """With no date of its own, a row takes that of the document it is a line of, or of a calendar."""
        return self.event_dates(table) or [
            field
            for link in self.links
            if link.table == table and self._lends_its_date(link)
            for field in self.event_dates(link.ref_table)
        ]

    def _lends_its_date(self, link: Link) -> bool:
        words = self.table_words(link.ref_table)
        return words[0] in _CALENDARS or same_name(self.table_words(link.table)[:1], words)

    def time_of(self, table: str) -> Field:
        found = self._times(table)
        if len(found) == 1:
            return found[0]
        name = " ".join(self.table_words(table))
        dates = [" ".join(split_name(field.column)) for field in found or self.dates(table)]
        if not dates:
            raise Misfit(f"No column of {table} holds a date, so a period can't be applied to it.")
        raise Unclear(f"It isn't clear which date of the {name} is meant.", "time", tuple(dates))

    def _paths_from(self, table: str) -> dict[str, list[Path]]:
        if table not in self._paths:
            found: dict[str, list[Path]] = {table: [()]}
            frontier: list[Path] = [()]
            for _ in range(_MAX_HOPS):
                frontier = [
                    (*path, link)
                    for path in frontier[:200]
                    for link in self.links
                    if link.table == (path[-1].ref_table if path else table)
                    and link.ref_table not in (table, *(step.ref_table for step in path))
                ]
                for path in frontier:
                    found.setdefault(path[-1].ref_table, []).append(path)
            self._paths[table] = found
        return self._paths[table]

    def determines(self, table: str, target: Field | Entity) -> bool:
        """Whether each row of the table has at most one `target`."""
        return (target.via.table if target.via else target.table) in self._paths_from(table)

    def path(self, table: str, target: Field | Entity) -> Path:
        """The one chain of references to `target`. A table's own reference outranks a chain."""
        if target.via:
            return (*self.path(table, Entity(target.via.table)), target.via)
        paths = self._paths_from(table).get(target.table, [])
        paths = [path for path in paths if len(path) <= 1] or paths
        if not paths:
            raise Misfit(f"No known join leads from {table} to {target.table}.")
        if len(paths) > 1:
            routes = " or ".join(" then ".join(f"{k.table}.{k.columns[0]}" for k in p) for p in paths[:3])
            roles = tuple(dict.fromkeys(" ".join(role_words(path[-1])) for path in paths))
            suffix = " {}" if isinstance(target, Field) else ""
            message = f"{table} joins to {target.table} in more than one way: by {routes}."
            raise Unclear(message, target, tuple(role + suffix for role in roles))
        return paths[0]

    def can_be_null(self, table: str, field: Field) -> bool:
        """Whether a row of the table may have no value for the field, here or on the way to it."""
        path = self.path(table, field)
        columns = [field, *(Field(link.table, column) for link in path for column in link.columns)]
        return any(self.column(c).null_count != 0 for c in columns) or not self._whole_links.issuperset(path)

    def bridge(self, targets: Iterable[Field | Entity], mentioned: Iterable[str] = ()) -> str:
        """The one coarsest table each of whose rows has at most one of every target."""
        targets = list(targets)
        names = list(dict.fromkeys(target.table for target in targets))
        found = [t for t in self.tables if all(self.determines(t, target) for target in targets)]
        if own := [table for table in names if table in found]:
            return own[0]
        found = [table for table in found if table in set(mentioned)] or found
        found = [table for table in found if not self.is_backstage(table)] or found
        found = [
            t for t in found if not any(o != t and self.determines(t, Entity(o)) for o in found)
        ] or found
        if not found:
            raise Misfit(f"No known join connects {' and '.join(names)}.")
        if len(found) > 1:
            raise Unclear(
                f"{' and '.join(names)} are connected in more than one way: through {' or '.join(found)}."
            )
        return found[0]


def role_words(link: Link) -> list[str]:
    """What a reference calls the thing it refers to: `origin` for `origin_id`."""
    words = split_name(link.columns[0])
    return words[:-1] if len(words) > 1 and words[-1] in KEY_WORDS else words
