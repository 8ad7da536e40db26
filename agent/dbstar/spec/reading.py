"""A spec in plain words. It says whose every column is, so that a wrong binding shows."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal

from dbstar.spec.errors import SpecError
from dbstar.spec.names import same_name
from dbstar.spec.naming import (
    FUNCTION_WORDS,
    OPERATION_WORDS,
    field_words,
    in_cents,
    listing,
    people_words,
    thing_words,
)
from dbstar.spec.periods import Period, end_words, period_words
from dbstar.spec.question import Comparison, Returning, Spec
from dbstar.spec.schema import Schema
from dbstar.spec.schema.tables import SERIAL_WORDS
from dbstar.spec.terms import (
    Combined,
    Compare,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Formula,
    Governed,
    Grain,
    Is,
    Item,
    Label,
    Like,
    Measure,
    Missing,
    Ratio,
    Related,
    Share,
    measures_in,
)
from dbstar_profiling.months import MONTH_NAMES
from dbstar_profiling.naming.quantities import MINOR_UNITS
from dbstar_profiling.words import plural, split_name

_OPERATORS = {">": "over", "<": "under", ">=": "at least", "<=": "at most", "=": "exactly", "<>": "not"}


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _bare(figure: str) -> str:
    """`Orders` for `number of orders`, after words that already say that it is a figure."""
    return re.sub(r"^(?:total |number of (?!different))", "", figure)


class Reader:
    def __init__(self, spec: Spec, schema: Schema) -> None:
        self._spec, self._schema = spec, schema
        self._measures = [m for each in spec.quantities for m in measures_in(each) if isinstance(m, Measure)]

    def sentence(self) -> str:
        """The question, then the date and the tables that it goes by."""
        text = self.question()
        asides = [f"going by {dates}"] if (dates := self._dates()) else []
        asides += [f"related through {listing(links)}"] if (links := self._links()) else []
        return text + f" ({'; '.join(asides)})" * bool(asides) + "."

    def question(self) -> str:
        """It stands alone, so it can take the place of a follow-up's few words."""
        spec = self._spec
        text = self._subject()
        text += f" {period_words(spec.span)}" if spec.span and not spec.returning else ""
        text += f" as of {end_words(spec.as_of)}" if spec.as_of else ""
        text += f", where {self._all(spec.filters)}" if spec.filters else ""
        text += f", {self.comparison(spec.comparison)}" if spec.comparison else ""
        text += f", keeping those where {self._all(spec.having)}" if spec.having else ""
        text += ", counting those with none as 0" * spec.empty_groups
        return capitalized(text + self._order())

    def _subject(self) -> str:
        spec = self._spec
        if spec.listed:
            return "the different values of " * spec.distinct + listing(list(map(self.item, spec.labels)))
        names = [f for group in spec.groups if isinstance(group, Entity) for f in self._schema.label(group)]
        groups = [group for group in spec.groups if group not in names]
        text = listing(list(map(self.item, spec.measures or spec.quantities)))
        if spec.overall == "count":
            text = f"number of {' '.join(plural(self.group(groups.pop()).split()))}"
        elif spec.overall:
            text = f"{FUNCTION_WORDS[spec.overall]} per {self.group(groups.pop())} of the {text}"
        elif spec.returning:
            text = self._returning(spec.returning)
        elif spec.window and spec.grain:
            size = f"{spec.window.size}-{spec.grain.unit} rolling" if spec.window.size else "running"
            text = f"{size} {FUNCTION_WORDS[spec.window.function]} of {_bare(text)}"
        inner = [self.group(group) for group in groups if group not in spec.within]
        return text + f" by {listing(inner)}" * bool(inner) + self._within()

    def _within(self) -> str:
        outer = list(map(self.group, self._spec.within))
        return f" within each {listing(outer)}" if outer else ""

    def _returning(self, returning: Returning) -> str:
        people, span = " ".join(people_words(returning.who, self._schema)), self._spec.span
        rows = self.item(Entity(self._measures[0].of.table))
        when = f" {period_words(span)}" if span else ""
        if returning.cohorts:
            unit = returning.cohorts
            first = f"{people} by the {unit} of their first {rows}{when and f', for first {unit}s{when}'}"
            return f"{first}, and the share of each cohort with {rows} in each later {unit}"
        if returning.again:
            test = f"{'none' if returning.lost else 'any'} {period_words(returning.again)}"
        else:
            test = f"{'fewer than' if returning.lost else 'at least'} {returning.times}" + " then" * bool(
                span and not returning.first
            )
        if returning.first:
            return f"of the {people} whose first {rows} were{when}, the share with {test}"
        return f"of the {people} with any {rows}{when}, the share with {test}"

    def comparison(self, comparison: Comparison) -> str:
        against, grain = comparison.against, self._spec.grain
        if isinstance(against, Period):
            return "compared with " + period_words(against).removeprefix("in ").removeprefix("on ")
        before = f"the {grain.unit if grain else 'period'} before"
        return f"compared with {f'a {against} earlier' if against else before}"

    def _links(self) -> list[str]:
        """The tables that relate the things in the answer, and that it would not otherwise name."""
        spec = self._spec
        labels = [item for item in (*spec.labels, *spec.groups) if isinstance(item, Field | Entity)]
        groups = [group for group in spec.groups if not isinstance(group, Grain)]
        measured = [measure.of for measure in self._measures]
        roots = {self._schema.bridge([each, *groups], spec.through) for each in measured}
        roots |= {spec.listed} if spec.listed else set()
        return [self.item(Entity(table)) for table in sorted(roots - {e.table for e in (*labels, *measured)})]

    def _order(self) -> str:
        spec = self._spec
        if not spec.order:
            return ""
        item, descending = spec.order[0]
        key = "that figure" if spec.quantities == [item] else self.item(item)
        if spec.comparison and spec.comparison.ranks:
            key = {"growth": "percentage growth"}.get(
                spec.comparison.by, f"the size of the {spec.comparison.by}"
            )
        end = "highest" if descending else "lowest"
        if not spec.limit:
            return f"; sorted by {key}, {end} first"
        kept = f"only the {end}" if spec.limit == 1 else f"the {spec.limit} {end}"
        ties = "with any that tie" if spec.ties or spec.within else "with ties broken by the other columns"
        return f"; {kept} by {key}{self._within() if spec.listed else ' in each' * bool(spec.within)}, {ties}"

    def group(self, group: Label) -> str:
        return " ".join(thing_words(group, self._schema)) if isinstance(group, Entity) else self.item(group)

    def _dates(self) -> str:
        spec, schema = self._spec, self._schema
        timed = [each for each in (*spec.groups, spec.period) if isinstance(each, Grain | During)]
        fields = [each.field for each in timed if each.field]
        is_bare = len(fields) < len(timed) or any(isinstance(c, During) and not c.field for c in spec.filters)
        if is_bare or (spec.returning and spec.returning.cohorts and not fields):
            dimensions = (d for name in spec.metrics for d in schema.metrics[name].dimensions)
            fields += [Field(d.table, d.column) for d in dimensions if d.name == "metric_time" and d.column]
            targets = [group for group in spec.groups if not isinstance(group, Grain)]
            for table in [m.of.table for m in self._measures] or filter(None, [spec.listed]):
                dated = (
                    table
                    if schema.is_dated(table)
                    else schema.bridge([Entity(table), *targets], spec.through)
                )
                try:
                    fields += [] if schema.stands_at_a_date(table, spec.tables) else [schema.time_of(dated)]
                except SpecError:
                    continue
        return listing(list(dict.fromkeys(map(self._date_words, fields))))

    def _date_words(self, field: Field) -> str:
        *words, last = field_words(field, self._schema)
        if last in ("at", "on", "day") and self._schema.dates_own_table(field):
            words, last = thing_words(field, self._schema), "date"
        if last in ("at", "on") and words:
            return f"the date {' '.join(self._schema.own_words(field)[:-1]) or words[-1]}"
        thing = thing_words(field, self._schema)
        is_lent = any(self._schema.is_line_of(m.of.table, field.table) for m in self._measures)
        if is_lent and not any(same_name([word], thing[-1:]) for word in (*words, last)):
            return f"the {' '.join(thing)}'s {' '.join([*words, last])}"
        return f"the {' '.join([*words, last])}"

    def item(self, item: Item | Formula | Decimal) -> str:
        match item:
            case Field():
                return " ".join(field_words(item, self._schema))
            case Formula() if (field := in_cents(item)) and (
                unit := self._schema.unit_of(field)
            ) in MINOR_UNITS:
                return f"{self.item(field).removesuffix(f' {unit}')} (converted from {unit})"
            case Entity():
                return " ".join(plural(thing_words(item, self._schema)))
            case Grain(unit, _, 1):
                return unit
            case Grain(unit, _, year_starts):
                named = ", and named for the year in which it ends" * (unit == "year")
                return f"fiscal {unit} (with years starting in {MONTH_NAMES[year_starts - 1]}{named})"
            case Measure(function, target, only, formula):
                of = self.item(formula or target)
                if function == "distinct" and isinstance(target, Field):
                    is_key = not SERIAL_WORDS.isdisjoint(self._schema.words(target)[-1:])
                    of = " ".join(people_words(target, self._schema) if is_key else plural(of.split()))
                of = of.removeprefix("total ") if function == "sum" else of
                return f"{FUNCTION_WORDS[function]} {of}" + (f" (where {self._all(only)})" if only else "")
            case Governed(name):
                return f"the metric {self._schema.metrics[name].label or ' '.join(split_name(name))}"
            case Ratio(numerator, denominator):
                return f"{self._operand(numerator)} divided by {self._operand(denominator)}"
            case Formula(operator, left, right) | Combined(operator, left, right):
                return f"{self._operand(left)} {OPERATION_WORDS[operator]} {self._operand(right)}"
            case Share(whole, part):
                return f"share of {_bare(self.item(whole))}" + (
                    f" for which {self._all(part)}" if part else ""
                )
        return f"{item:f}"

    def _operand(self, item: Item | Formula | Decimal) -> str:
        return f"({self.item(item)})" if isinstance(item, Formula | Combined | Ratio) else self.item(item)

    def _all(self, conditions: Iterable[Condition]) -> str:
        return " and ".join(map(self.condition, conditions))

    def condition(self, condition: Condition) -> str:
        match condition:
            case Is(field, (bool() as value,), False) if split_name(field.column)[0] in ("is", "has"):
                verb, *state = split_name(field.column)
                denial = "" if value else "not " if verb == "is" else "no "
                return f"the {self.group(Entity(field.table, field.via))} {verb} {denial}{' '.join(state)}"
            case Is(field, values, negated):
                texts = [f"'{value}'" if isinstance(value, str) else str(value).lower() for value in values]
                denial = f"is missing or anything but {listing(texts, 'or')}"
                return f"{self.item(field)} {denial if negated else 'is ' + listing(texts, 'or')}"
            case Compare(operand, operator, number):
                bound = "its average over all rows" if number is None else f"{number:f}"
                return f"{self.item(operand)} is {_OPERATORS[operator]} {bound}"
            case Like(field, place, text, negated):
                return f"{'it is not so that ' * negated}{self.item(field)} {place} '{text}' in any case"
            case Missing(field, negated):
                return f"{self.item(field)} is {'present' if negated else 'missing'}"
            case During(periods, field):
                date = self._date_words(field) if field else "the date"
                return f"{date} is {listing(list(map(period_words, periods)), 'or')}"
            case Either(options):
                return "either " + " or ".join(map(self.condition, options))
            case Related(owner, entity, conditions, negated, tests, table):
                where = f" (where {self._all(conditions)})" if conditions else ""
                if table not in (owner.table, entity.table):
                    where = f" through {self.item(Entity(table))}{where}"
                if tests:
                    return f"the {self.group(owner)}'s {self._all(tests)}{where}"
                return f"the {self.group(owner)} has {'no' if negated else 'any'} {self.item(entity)}{where}"
