"""The profiled tables as the planner sees them: their names in words, labels, dates and joins."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from dbstar.builtin.meaning import Entity, Field, Link
from dbstar.builtin.refusal import Misfit, Unclear
from dbstar.builtin.tokens import is_plural, same_name, undoubled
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
FLAG_WORDS = word_set("is has flag yn")
_TRUTHS = [("true", "false"), ("t", "f"), ("y", "n"), ("yes", "no"), ("1", "0")]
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
        self,
        profile: Profile,
        catalog: Catalog,
        metadata: Metadata,
        is_personal: Callable[[str, str], bool],
        sharded: Iterable[str] = (),
    ) -> None:
        self.is_personal = is_personal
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

    def flag_sides(self, field: Field) -> list[tuple[object, ...]]:
        """The values for yes and for no, if the column holds nothing else."""
        column = self.column(field)
        if column.kind == "boolean":
            return [(True,), (False,)]
        values = [value for value, _ in column.common_values] if column.has_all_values else []
        spellings = {str(value).lower() for value in values}
        truth = next((pair for pair in _TRUTHS if spellings and spellings <= set(pair)), ())
        if len(spellings) < 2 and FLAG_WORDS.isdisjoint(self.own_words(field)):
            return []
        return [tuple(value for value in values if str(value).lower() == side) for side in truth]

    def tallied(self, field: Field) -> list[str]:
        """What a column holds the number of: `room` for `room_count`. Empty for any other column."""
        words = split_name(field.column)
        if not words or not self.is_quantity(field) or not _NOT_FLOWS.isdisjoint(words):
            return []
        if words[-1] in ("count", "cnt"):
            return words[:-1]
        if words[0] in ("num", "number", "n", "no") and is_plural(words[-1]):
            return [word for word in words[1:] if word != "of"]
        return words if words == self.table_words(field.table) and not self.is_row_number(field) else []

    def is_row_number(self, field: Field) -> bool:
        return any(
            (link.ref_table, link.ref_columns) == (field.table, (field.column,)) for link in self.links
        )

    def spellings(self, field: Field) -> list[list[str]]:
        """Groups of spellings of one code: those the profile found, and British beside American."""
        column, groups = self.column(field), defaultdict[str, list[str]](list)
        values = [[value] for value, _ in column.common_values if isinstance(value, str)]
        for group in (*column.variants, *values):
            if not any(group[0] in known for known in groups.values()):
                plain = undoubled(group[0].strip().lower())
                groups[plain if plain.endswith("eled") else group[0]] += group
        return [group for group in groups.values() if len(group) > 1]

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

    def is_event(self, table: str) -> bool:
        """Whether rows happen on a date of their own."""
        return len(self.event_dates(table)) == 1 and not self.lasts(table)

    def lasts(self, table: str) -> bool:
        """Whether rows are things with a history in other tables, so that their date is only their start."""
        dates = self.event_dates(table)
        if not dates or self.about(table).time_column or self._dates_own_table(dates[0]):
            return False
        if self._event(dates[0]) == [stem("created")] and not self.label(Entity(table)):
            return False
        return any(k.ref_table == table != k.table and self.event_dates(k.table) for k in self.links)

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
        for link in paths[0]:
            if rival := self._rival(link):
                role = " ".join(role_words(link))
                message = f"{link.table} joins to {link.ref_table} as its {role}, and also through {rival}."
                raise Unclear(message, target, (role + " {}" * isinstance(target, Field),))
        return paths[0]

    def has_twin(self, link: Link) -> bool:
        return sum((k.table, k.ref_table) == (link.table, link.ref_table) for k in self.links) > 1

    def _is_role(self, link: Link) -> bool:
        """Whether a reference says what its target is to it, as `head` does, and doesn't just name it."""
        target = self.table_words(link.ref_table)
        names_it = any(same_name([word], [other]) for word in role_words(link) for other in target)
        return not names_it and link.columns != link.ref_columns

    def _rival(self, link: Link) -> str | None:
        """A table that relates the two ends of a role plainly: a team's members are not its captain."""
        if not self._is_role(link):
            return None
        plain = {(k.table, k.ref_table) for k in self.links if not self._is_role(k)}
        ends = {link.table, link.ref_table}
        return next(
            (t for t in self.tables if t != link.table and all((t, end) in plain for end in ends - {t})), None
        )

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
            # Where two tables refer to each other, the reference that is no role relates them.
            return min(
                own,
                key=lambda t: any(
                    k.table == t and k.ref_table in own and self._is_role(k) for k in self.links
                ),
            )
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
