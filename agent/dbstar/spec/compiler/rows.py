"""The FROM and WHERE of one SELECT. It joins only to-one, so no row of its table is ever repeated."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from dbstar.spec.compiler.defaults import relation
from dbstar.spec.compiler.steps import Steps, indented
from dbstar.spec.compiler.times import Time
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.periods import Bound
from dbstar.spec.schema.joins import Path
from dbstar.spec.schema.tables import role_words
from dbstar.spec.terms import (
    Compare,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Formula,
    Grain,
    Is,
    Like,
    Measure,
    Missing,
    Operand,
    Related,
    is_additive,
    passes_at_zero,
    subject_of,
)
from dbstar.sql.render import spelt
from dbstar_profiling.catalog import Dialect, text_literal
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.profile import ColumnProfile

_FUNCTIONS = {"sum": "SUM", "avg": "AVG", "median": "MEDIAN", "min": "MIN", "max": "MAX"}
_CURRENCY_SIGNS = "$€£"


def literal(value: object, dialect: Dialect) -> str:
    return text_literal(value, dialect) if isinstance(value, str) else str(value).upper()


class Rows:
    def __init__(
        self,
        steps: Steps,
        table: str,
        dated: str | None = None,
        outer: Rows | None = None,
        as_of: Bound | None = None,
    ) -> None:
        """`dated` is the table whose date a bare period goes by, and `as_of` is when histories are read."""
        self.steps, self.table = steps, table
        self.schema = schema = steps.schema
        self._as_of: Bound | None = outer._as_of if outer else as_of
        self._dated = dated or table
        self._dialect = schema.catalog.dialect
        self._taken: set[str] = outer._taken if outer else set()
        self._aliases: dict[Path, str] = {}
        self._read: dict[Path, list[str]] = defaultdict(list)
        self._required: set[Path] = set()
        self._join(())
        for link in schema.links:
            # The lines of a deleted document go with it.
            if link.table == table and schema.tables[link.ref_table].deletion and self._is_document((link,)):
                self._join((link,))
                self._required.add((link,))

    def _is_document(self, path: Path) -> bool:
        return len(path) == 1 and self.schema.is_line_of(self.table, path[0].ref_table)

    def _join(self, path: Path) -> str:
        if path not in self._aliases:
            if path:
                self._join(path[:-1])
            table = self.schema.catalog[path[-1].ref_table if path else self.table]
            if table.name in self.schema.sharded:
                raise Unclear(
                    f"{table.name} is one of a family of tables, and reading them all needs a model."
                )
            name = table.parts[-1]
            if name.lower() in self._taken:
                base = "_".join(
                    role_words(path[-1]) if path else ["other", *self.schema.table_words(table.name)]
                )
                name = next(n for at in range(1, 99) if (n := base + f"_{at}" * (at > 1)) not in self._taken)
            self._taken.add(name.lower())
            self._aliases[path] = self._name(name)
            if self._as_of and self.schema.is_history(table.name):
                # What had no version then didn't yet exist.
                self._required |= _steps(path)
        return self._aliases[path]

    def _column(self, path: Path, name: str) -> str:
        self._read[path].append(name)
        return f"{self._join(path)}.{self._name(name)}"

    def _from(self) -> str:
        """A row with nothing to join to is kept, unless a condition would drop it anyway."""
        matches = {
            path: " AND ".join(
                f"{self._column(path, ref)} = {self._column(path[:-1], own)}"
                for own, ref in zip(path[-1].columns, path[-1].ref_columns, strict=True)
            )
            for path in list(self._aliases)[1:]
        }
        lines = []
        for path, alias in self._aliases.items():
            table, is_looked_up = (
                path[-1].ref_table if path else self.table,
                bool(path) and not self._is_document(path),
            )
            source = relation(table, self._read[path], self.steps, self._as_of, is_looked_up)
            source += "" if source == alias else f" AS {alias}"
            join = "JOIN" if path in self._required else "LEFT JOIN"
            lines.append(f"{join} {source} ON {matches[path]}" if path else f"FROM {source}")
        return "\n".join(lines)

    def _name(self, name: str) -> str:
        return spelt(name, self._dialect)

    def stored(self, field: Field) -> str:
        if not self.schema.catalog[field.table].column(field.column):
            raise Misfit(f"{field.column} is known only to the project's metrics.")
        return self._column(self.schema.path(self.table, field), field.column)

    def reference_to(self, entity: Entity) -> tuple[list[str], list[Field]]:
        """The columns here that point at an entity, without joining it, and its columns that they match."""
        path = self.schema.path(self.table, entity)
        if not path:
            key = self.schema.key(entity)
            return [self.stored(field) for field in key], key
        link = path[-1]
        key = [Field(entity.table, column, entity.via) for column in link.ref_columns]
        return [self._column(path[:-1], column) for column in link.columns], key

    def typed(self, field: Field) -> str:
        """The column as the number or time that it holds, however it is stored."""
        sql, column = self.stored(field), self.schema.column(field)
        engine = ENGINES[self._dialect]
        if column.stored_as == "number_text":
            return _number_in(sql, column)
        if column.stored_as == "date_text":
            if column.date_format and not engine.time_directives:
                return engine.try_parse_time.format(sql, literal(column.date_format, self._dialect))
            samples = [value for value, _ in column.common_values[:3]] or [column.min]
            if column.date_format or not any(re.match(r"\d{4}-\d\d-\d\d", str(v)) for v in samples):
                raise Unclear(f"The dates in {field.table}.{field.column} are text of an uncertain format.")
            return f"TRY_CAST({sql} AS TIMESTAMP)"
        if column.stored_as == "epoch_seconds":
            return f"TO_TIMESTAMP({sql})"
        if column.stored_as == "epoch_milliseconds":
            return engine.from_epoch_milliseconds.format(sql)
        # Snowflake would cut each row's time in its own zone, though it compares them in the session's.
        return f"CAST({sql} AS TIMESTAMP_LTZ)" if column.type.upper().startswith("TIMESTAMP_TZ") else sql

    def merged(self, field: Field) -> str:
        """The column with every spelling of a code turned into its commonest."""
        sql, column = self.stored(field), self.schema.column(field)
        cases = []
        for spellings in self.schema.spellings(field):
            counts = dict(column.common_values)
            usual = max(spellings, key=lambda spelling: counts.get(spelling, 0))
            cases.append(f"WHEN {self._among(sql, spellings)} THEN {literal(usual, self._dialect)}")
        return f"CASE {' '.join(cases)} ELSE {sql} END" if cases else sql

    def time(self) -> Field:
        return self.schema.time_of(self._dated)

    def _time(self, field: Field | None) -> Time:
        field, start = field or self.time(), None
        if part := self.schema.part_of_year(field):
            days = " ".join(
                f"WHEN {literal(value, self._dialect)} THEN '-{month:02}-01'"
                for value, month in part.months.items()
            )
            rest = f"CASE {self.stored(part.field)} {days} END"
            start = f"CAST(CAST({self.typed(field)} AS VARCHAR) || {rest} AS DATE)"
        return Time(field, self.typed(field), self.schema, start)

    def period(self, grain: Grain) -> str:
        return self._time(grain.field).label(grain)

    def start_of(self, grain: Grain) -> str:
        return self._time(grain.field).start_of(grain)

    def _computed(self, operand: Operand) -> str:
        if not isinstance(operand, Formula):
            return self.typed(operand) if isinstance(operand, Field) else f"{operand:f}"
        left, right = self._computed(operand.left), self._computed(operand.right)
        return f"({left} {operand.operator} {f'NULLIF({right}, 0)' if operand.operator == '/' else right})"

    def aggregate(self, measure: Measure, also: Sequence[Condition] = ()) -> str:
        target, function = measure.of, measure.function
        if target.table != self.table and function in ("sum", "avg", "median"):
            raise Unclear(
                f"One row of {target.table} falls in several groups, so it would count more than once."
            )
        if isinstance(target, Field):
            value = (
                self.merged(target) if function == "distinct" else self._computed(measure.formula or target)
            )
        elif target.table == self.table and not target.via:
            value = "*"
        else:
            key, _ = self.reference_to(target)
            if len(key) != 1:
                raise Unclear(f"The rows of {target.table} have no single key to count them by.")
            value, function = key[0], "distinct"
        if only := [*measure.only, *also]:
            value = f"CASE WHEN {' AND '.join(map(self.test, only))} THEN {1 if value == '*' else value} END"
        return (
            f"COUNT(DISTINCT {value})"
            if function == "distinct"
            else f"{_FUNCTIONS.get(function, 'COUNT')}({value})"
        )

    def source(self, conditions: Iterable[Condition], also: Sequence[str] = ()) -> str:
        """Call this last, since every expression may add a join."""
        tests = list(also)
        for condition in conditions:
            tests.append(self.test(condition))
            self._required |= self._needed_by(condition)
        return self._from() + ("\nWHERE " + "\n  AND ".join(tests) if tests else "")

    def _needed_by(self, condition: Condition) -> set[Path]:
        """The joins without whose match the condition can't hold."""
        if isinstance(condition, Either):
            return set.intersection(*map(self._needed_by, condition.options))
        if isinstance(condition, Related):
            return set() if condition.negated else _steps(self.schema.path(self.table, condition.owner))
        if getattr(condition, "negated", False) != isinstance(condition, Missing):
            return set()
        return _steps(self.schema.path(self.table, subject_of(condition) or self.time()))

    def test(self, condition: Condition) -> str:
        match condition:
            case Is():
                return self._is(condition)
            case Compare(Field() as field, operator, None):
                inner = Rows(self.steps, field.table, outer=self)
                average = f"SELECT AVG({inner.typed(Field(field.table, field.column))}) {inner.source(())}"
                return f"{self.typed(field)} {operator} ({average})"
            case Compare(Field() as field, operator, number):
                return f"{self.typed(field)} {operator} {number:f}"
            case Like(field, place, text, negated):
                pattern = re.sub("([%_!])", r"!\1", text)
                escape = " ESCAPE '!'" if pattern != text else ""
                pattern = "%" * (place != "starts with") + pattern + "%" * (place != "ends with")
                sql = (
                    f"{self.stored(field)} {'NOT ' * negated}ILIKE {literal(pattern, self._dialect)}{escape}"
                )
                return self._or_missing(sql, field) if negated else sql
            case Missing(field, negated):
                values = [value for value, _ in self.schema.column(field).common_values]
                has_blanks = any(isinstance(value, str) and not value.strip() for value in values)
                sql = f"NULLIF(TRIM({self.stored(field)}), '')" if has_blanks else self.stored(field)
                return f"{sql} IS {'NOT ' * negated}NULL"
            case During(periods, field):
                return _any_of(list(map(self._time(field).within, periods)))
            case Either(options):
                return _any_of([self.test(option) for option in options])
            case Related():
                return self._related(condition)
        raise Misfit("That comparison needs groups to compare.")

    def _among(self, sql: str, values: Sequence[object], negated: bool = False) -> str:
        texts = list(dict.fromkeys(literal(value, self._dialect) for value in values))
        if len(texts) == 1:
            return f"{sql} {'<>' if negated else '='} {texts[0]}"
        return f"{sql} {'NOT ' * negated}IN ({', '.join(texts)})"

    def _is(self, condition: Is) -> str:
        sql = self._among(self.stored(condition.field), condition.values, condition.negated)
        return self._or_missing(sql, condition.field) if condition.negated else sql

    def _or_missing(self, sql: str, field: Field) -> str:
        """What has no value is not the value denied, though SQL would drop it."""
        never_null = field.table == self.table and self.schema.column(field).null_count == 0
        return sql if never_null else f"({sql} OR {self.stored(field)} IS NULL)"

    def _related(self, related: Related) -> str:
        """A semi-join, so that having several matches doesn't repeat a row."""
        owner, is_to_one = related.owner, related.table == related.owner.table
        inner = Rows(self.steps, related.entity.table if is_to_one else related.table, outer=self)
        if is_to_one:
            outside, key = self.reference_to(related.entity) if self.table == related.table else ([], [])
            inside = [inner.stored(Field(field.table, field.column)) for field in key]
        else:
            inside, key = inner.reference_to(Entity(owner.table))
            inner._required |= _steps(self.schema.path(inner.table, Entity(owner.table))[:-1])
            outside = [self.stored(Field(field.table, field.column, owner.via)) for field in key]
        if not key or (related.tests and len(key) > 1):
            raise Unclear(f"Relating {owner.table} to {related.entity.table} here needs a model.")
        if related.tests:
            return f"{outside[0]} {inner._passing(inside[0], related)}"
        matches = [f"{one} = {other}" for one, other in zip(inside, outside, strict=True)]
        conditions = list(related.conditions)
        if inner.table != related.entity.table:
            link = self.schema.path(inner.table, related.entity)[-1]
            reference = Field(link.table, link.columns[0])
            if self.schema.column(reference).null_count != 0 or link.table != inner.table:
                conditions.append(Missing(reference, negated=True))
        subquery = "SELECT 1\n" + inner.source(conditions, matches)
        return f"{'NOT ' * related.negated}EXISTS {indented(subquery)}"

    def _passing(self, key: str, related: Related) -> str:
        """`IN` the keys whose rows pass the tests."""
        measures = [(test.operand, test) for test in related.tests if isinstance(test.operand, Measure)]
        having = " AND ".join(f"{self.aggregate(m)} {test.operator} {test.number:f}" for m, test in measures)
        # A key with no rows is in no group, so if it passes, the ones that fail are listed and left out.
        inverted = all(passes_at_zero(test) and is_additive(m) for m, test in measures)
        having = f"NOT ({having})" if inverted else having
        source = self.source(related.conditions, [f"{key} IS NOT NULL"])
        return (
            "NOT " * inverted + "IN " + indented(f"SELECT {key}\n{source}\nGROUP BY {key}\nHAVING {having}")
        )


def _steps(path: Path) -> set[Path]:
    return {path[:size] for size in range(1, len(path) + 1)}


def _number_in(sql: str, column: ColumnProfile) -> str:
    seen = "".join(str(value) for value in (column.min, column.max, *dict(column.common_values)))
    if "%" in seen or sum(sign in seen for sign in _CURRENCY_SIGNS) > 1:
        raise Unclear(f"The numbers in {column.name} are text with percent signs or mixed currencies.")
    if not column.has_all_values or any(sign in seen for sign in _CURRENCY_SIGNS + ","):
        sql = f"TRANSLATE({sql}, '{_CURRENCY_SIGNS},', '')"
    return f"TRY_CAST({sql} AS {'BIGINT' if column.has_all_values and '.' not in seen else 'DOUBLE'})"


def _any_of(tests: list[str]) -> str:
    options = " OR ".join(f"({test})" if " AND " in test else test for test in tests)
    return tests[0] if len(tests) == 1 else f"({options})"
