"""What the planner knows of tables and columns: their names in words, their labels and what they hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from dbstar.spec.names import is_participle, name_keys, same_name, undoubled
from dbstar.spec.schema.table_names import MARKERS, everyday_names, spoken_words
from dbstar.spec.terms import Entity, Field, Link
from dbstar_profiling.catalog import Catalog
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.naming import KEY_WORDS
from dbstar_profiling.naming.quantities import (
    CURRENCIES,
    FLOWS,
    MINOR_UNITS,
    NOT_FLOWS,
    SCALES,
    is_per_unit,
    is_proportion,
)
from dbstar_profiling.naming.synonyms import spelt_out
from dbstar_profiling.naming.tables import TABLE_SUFFIXES
from dbstar_profiling.profile import ColumnProfile, Profile
from dbstar_profiling.words import is_plural, split_name, word_set

SERIAL_WORDS = KEY_WORDS | {"no"}
CLASSIFIERS = word_set("type kind category class level tier band group method")
FLAG_WORDS = word_set("is was has flag flg ind yn")
# Nouns whose plural can mean how much as well as how many.
SUMS_OF_MONEY = word_set(
    "sale payment purchase refund expense cost fee charge donation deposit withdrawal transfer earning "
    "revenue bill"
)
_TRUTHS = [("true", "false"), ("t", "f"), ("y", "n"), ("yes", "no"), ("1", "0")]
_KEEPINGS = word_set("history hist snapshot snapshots scd version versions daily weekly monthly end")
_DELIVERIES = word_set("raw feed import imports landing load stream export extract")
_MANY_THINGS = 20
_MOSTLY_DIFFERENT = 0.9


class Tables:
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
        self._fields: dict[str, list[Field]] = {table: [] for table in self.tables}
        for field in self._columns:
            self._fields[field.table].append(field)
        self._labels: dict[str, list[str]] = {}
        orphan_rates = dict(self._to_one_links(profile))
        self.versions = [
            Link(link.ref_table, link.ref_columns, link.table, link.columns)
            for link in orphan_rates
            if self.tables[link.table].history and self.default_key(link.table) == link.columns
        ]
        """From things to their history, in which each has one version at a time."""
        self.links = list(dict.fromkeys([*orphan_rates, *self.versions]))
        self._whole_links = {link for link, rate in orphan_rates.items() if rate == 0}

    def _to_one_links(self, profile: Profile) -> Iterator[tuple[Link, float | None]]:
        for join in profile.joins:
            if join.table not in self.tables or join.ref_table not in self.tables:
                continue
            is_to_one = join.cardinality in ("many-to-one", "one-to-one")
            is_to_one = is_to_one or self.default_key(join.ref_table) == tuple(join.ref_columns)
            if is_to_one or (join.cardinality == "unknown" and join.source != "inferred"):
                link = Link(join.table, tuple(join.columns), join.ref_table, tuple(join.ref_columns))
                yield link, join.orphan_rate

    def default_key(self, table: str) -> tuple[str, ...]:
        """What is unique once past versions and extra copies are left out."""
        facts = self.tables[table].history or self.tables[table].redelivery
        return tuple(facts.key) if facts else ()

    def is_bookkeeping(self, field: Field) -> bool:
        """Whether a column only says which rows count."""
        table = self.tables[field.table]
        marks = [table.deletion and table.deletion.column, table.redelivery and table.redelivery.loaded_at]
        return field.column in (*marks, *(table.history.columns if table.history else ()))

    def about(self, table: str) -> TableMetadata:
        return self.metadata.tables.get(table) or TableMetadata()

    def fields(self, table: str) -> list[Field]:
        return list(self._fields[table])

    def column(self, field: Field) -> ColumnProfile:
        """A metric's dimension that is an expression has no profile, and counts as text."""
        return self._columns.get(Field(field.table, field.column)) or ColumnProfile(field.column, "VARCHAR")

    def table_words(self, table: str) -> list[str]:
        return list(self._names.get(table) or spoken_words(self.catalog[table].parts[-1]))

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names = {table: self.catalog[table].parts[-1] for table in self.tables}
        keys = {
            link.ref_table: link.ref_columns[0]
            for link in self.links
            if len(link.ref_columns) == 1 and link not in self.versions
        }
        return everyday_names(names, {field.column for field in self._columns}, keys)

    def words(self, field: Field) -> list[str]:
        """A column's name, with its abbreviations spelt out."""
        words = split_name(field.column)
        return spelt_out(words, is_number=words[-1:] == ["nm"] and self.is_number(field))

    def namesakes(self, words: list[str], table: str) -> list[str]:
        """The other tables that go by these words."""
        return sorted({t for key in name_keys(words) for t in self._by_name.get(key, ())} - {table})

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for table in self.tables:
            for key in name_keys(self.table_words(table)):
                found[key].append(table)
        return found

    def names_other_table(self, words: list[str], table: str) -> bool:
        return not all(map(self.is_backstage, self.namesakes(words, table)))

    def own_name(self, table: str) -> list[str] | None:
        """Where another table goes by the same words, words for this one alone."""
        twins = self.namesakes(self.table_words(table), table)
        if all(map(self.is_backstage, twins)) and not self.is_backstage(table):
            return None
        parts = self.catalog[table].parts
        is_shared = any(
            same_name(split_name(self.catalog[t].parts[-1]), split_name(parts[-1])) for t in twins
        )
        return split_name(" ".join(parts[-1 - is_shared :]))

    def noun(self, table: str) -> list[str]:
        """A table's name, less a last word that says only that it is one."""
        words = self.table_words(table)
        endings = TABLE_SUFFIXES | self._endings(table)
        if words[2:] and words[-1] == "end" and "end" in endings:
            return words[:-2]
        return words[:-1] if len(words) > 1 and words[-1] in endings else words

    def _endings(self, table: str) -> frozenset[str]:
        """Words that say how a table is kept, where its rows show that it is kept so."""
        profile = self.tables[table]
        is_kept_so = profile.history or any(column.non_additive for column in profile.columns)
        is_taken = self.namesakes(self.table_words(table)[:-1], table)
        endings = _KEEPINGS if is_kept_so else _DELIVERIES if profile.redelivery else frozenset()
        return frozenset() if is_taken else endings

    def own_words(self, field: Field) -> list[str]:
        """A column's name, less its table's: `name` for a `thing_name` in `things`."""
        words, table = self.words(field), self.table_words(field.table)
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

    def is_shared_name(self, field: Field) -> bool:
        return len(self._holders.get("".join(self.own_words(field)), ())) > 1

    @cached_property
    def _holders(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for field in self._columns:
            found["".join(self.own_words(field))].add(field.table)
        return found

    def is_backstage(self, table: str) -> bool:
        """Whether a dbt project keeps the table only to build its marts from."""
        return self.about(table).layer not in (None, "mart")

    def is_number(self, field: Field) -> bool:
        column = self.column(field)
        is_numeric = column.kind in ("integer", "decimal", "float") or column.stored_as == "number_text"
        return is_numeric and not self.is_time(field)

    def is_quantity(self, field: Field) -> bool:
        """Whether adding or averaging the column can mean anything."""
        is_key = self.reference(field) is not None or not SERIAL_WORDS.isdisjoint(self.words(field)[-1:])
        return self.is_number(field) and not is_key

    def unit_of(self, field: Field) -> str | None:
        scales = SCALES.intersection(self.words(field))
        return self.column(field).unit or min(scales, default=None)

    def is_flow(self, field: Field) -> bool:
        words = [word for word in self.words(field) if word not in CURRENCIES | SCALES]
        is_named_so = bool(words) and (words[-1] in FLOWS or words[0] == "total")
        is_level = self.column(field).non_additive is not None or self.unit_of(field) in MINOR_UNITS
        is_price = "price" in words and not is_named_so
        return (
            self.is_quantity(field)
            and (is_named_so or is_level)
            and NOT_FLOWS.isdisjoint(words)
            and not is_price
        )

    def adds_up(self, field: Field) -> bool:
        """Also true of a column such as `hours`, whose total is meant by `how many` but not by itself."""
        words = self.words(field)
        nouns = [word for word in words if not is_participle(word)]
        is_plural_unit = any(map(is_plural, nouns[-1:])) and NOT_FLOWS.isdisjoint(words)
        # Named after another table, it may hold that table's keys, though no join was found.
        is_plural_unit = is_plural_unit and not self.names_other_table(words, field.table)
        return self.is_flow(field) or (self.is_quantity(field) and is_plural_unit)

    def is_proportion(self, field: Field) -> bool:
        most = self.column(field).max
        is_fraction = isinstance(most, float | Decimal) and 0 < most < 1 and not self.adds_up(field)
        return is_fraction or is_proportion(field.column)

    def is_per_unit(self, field: Field) -> bool:
        return is_per_unit(self.own_words(field), map(self.own_words, self.fields(field.table)))

    def is_yearly_reading(self, field: Field) -> bool:
        """Whether each thing has the figure anew for every year, as it would a population."""
        return bool(self.yearly_figures(field.table)) and not self.adds_up(field)

    def yearly_figures(self, table: str) -> list[Field]:
        """The figures of a table that has one row for each thing and year."""
        for key in self.tables[table].keys:
            if len(key) > 1 and any(self.is_year(Field(table, column)) for column in key):
                return [f for f in self.fields(table) if f.column not in key and self.is_quantity(f)]
        return []

    def repeated_identity(self, entity: Entity) -> Field | None:
        """The `thing_id` or `thing` of a table of `things` in which each has several rows."""
        if (
            entity.as_rows
            or self.default_key(entity.table)
            or any(link.ref_table == entity.table for link in self.links)
        ):
            return None
        noun, fields = self.noun(entity.table), self.fields(entity.table)

        def called(*names: list[str]) -> list[Field]:
            return [f for f in fields if any(same_name(self.words(f), name) for name in names)]

        if ids := called([*noun, "id"], [*noun, "number"], [*noun, "no"]):
            found = [field for field in ids[:1] if self._repeats(field, 1) and not self.reference(field)]
        else:
            names = [field for field in called(noun, [*noun, "name"]) if self.column(field).kind == "text"]
            found = [field for field in names if self._repeats(field, 0.5) and not self._has_id(entity.table)]
        return replace(found[0], plural=entity.plural) if found else None

    def _repeats(self, field: Field, share: float) -> bool:
        """Whether the column has fewer different values than this share of its values."""
        column, rows = self.column(field), self.tables[field.table].row_count or 0
        share = min(share, 0.8) if "distinct_count" in column.estimated else share
        return 0 < (column.distinct_count or 0) < share * (rows - (column.null_count or 0))

    def _has_id(self, table: str) -> bool:
        return any(self.column(field).role == "key" and self.is_unique(field) for field in self.fields(table))

    def stands_for_things(self, field: Field) -> bool:
        """Whether the column's values are individuals with no table of their own, and not kinds."""
        is_named_so = not (SERIAL_WORDS - {"code"} | {"name"}).isdisjoint(self.words(field)[-1:])
        return is_named_so or (self.column(field).distinct_count or 0) > _MANY_THINGS

    def spans_rows(self, field: Field) -> bool:
        """Whether one such individual can have several rows."""
        return self.stands_for_things(field) and not self.is_unique(field)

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
        words = self.words(field)
        if not words or not self.is_quantity(field) or not NOT_FLOWS.isdisjoint(words):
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
        return "year" in self.words(field) and self.is_number(field) and len(lowest.split(".")[0]) > 3

    def is_month(self, field: Field) -> bool:
        """Whether a date stands for the whole month that it starts."""
        column = self.column(field)
        return "month" in self.words(field) and str(column.min)[8:10] == str(column.max)[8:10] == "01"

    def is_unique(self, field: Field) -> bool:
        table, column = self.tables[field.table], self.column(field)
        counted = column.distinct_count == table.row_count and "distinct_count" not in column.estimated
        return [field.column] in table.keys or (counted and bool(table.row_count))

    def reference(self, field: Field) -> Link | None:
        links = (link for link in self.links if (link.table, link.columns) == (field.table, (field.column,)))
        return next((link for link in links if link not in self.versions), None)

    def key(self, entity: Entity) -> list[Field]:
        """The columns that tell one row from another; none if nothing does."""
        keys = [key] if (key := self.default_key(entity.table)) else []
        keys += [link.ref_columns for link in self.links if link.ref_table == entity.table]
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
        # Things with an id may share a name. With none, a name that repeats is that of something else.
        if not self._has_id(table):
            repeated = {name for name, column in texts.items() if self._repeats(Field(table, column), 0.5)}
            options = [names for names in options if len(names) > 1 or names[0] not in repeated]
        # Any other name counts only in the place where a table's own name goes, straight after its key.
        share = _MOSTLY_DIFFERENT if self._has_id(table) else 1
        leading = [field.column for field in fields[:2] if not self._repeats(field, share)]
        options += [[name] for name, column in texts.items() if name.endswith("name") and column in leading]
        # What a code stands for is its name: `product_dsc` after `product_cd`.
        is_coded = any(self.own_words(field) == ["code"] and self.is_unique(field) for field in fields[:1])
        options += [["description"]] if is_coded and texts.get("description") in leading else []
        return next(([texts[name] for name in names] for names in options if texts.keys() >= set(names)), [])

    def is_label(self, field: Field) -> bool:
        return field in self.label(Entity(field.table, field.via))


def role_words(link: Link) -> list[str]:
    """What a reference calls the thing it refers to: `origin` for `origin_id`."""
    words = split_name(link.columns[0])
    return words[:-1] if len(words) > 1 and words[-1] in MARKERS else words
