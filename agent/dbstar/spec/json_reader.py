"""JSON from anyone, a model included, as a spec. Nothing in it is ever SQL."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any, TypeVar, get_args

from dbstar.core.calendar import UNITS
from dbstar.spec.errors import Misfit
from dbstar.spec.json_writer import OPERATIONS, VERSION
from dbstar.spec.periods import Bound, Moment, Period
from dbstar.spec.question import Comparison, Returning, Spec, Window, walk
from dbstar.spec.terms import (
    Combined,
    Compare,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Formula,
    Function,
    Governed,
    Grain,
    Is,
    Item,
    Label,
    Like,
    Link,
    Measure,
    Missing,
    Operand,
    Quantity,
    Ratio,
    Related,
    Share,
)

T = TypeVar("T")
LONGEST_SPEC = 50_000
_DEEPEST = 16
_FUNCTIONS = get_args(Function)
_OPERATORS = ("=", "<>", "<", "<=", ">", ">=")
_PLACES = ("contains", "starts_with", "ends_with")
_SIGNS: dict[str, Any] = {word: sign for sign, word in OPERATIONS.items()}
_QUANTITIES = (*_FUNCTIONS, "metric", "ratio", "share", "plus", "minus")
_SPEC_KEYS = (
    "version measures groups filters period as_of comparison window returning having order limit ties within "
    "overall list columns distinct empty_groups through"
)


def from_json(value: object) -> Spec:
    """Takes the object or its text. Raises Misfit, which says what is wrong with it."""
    try:
        text = value if isinstance(value, str) else json.dumps(value, allow_nan=False)
        if len(text) > LONGEST_SPEC:
            raise Misfit(f"The spec is over {LONGEST_SPEC:,} characters.")
        value = json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise Misfit(f"The spec isn't valid JSON: {error}.") from None
    if _is_deeper(value, _DEEPEST):
        raise Misfit(f"The spec is nested more than {_DEEPEST} deep.")
    if isinstance(value, dict) and value.get("version", VERSION) != VERSION:
        raise Misfit(f"This dbstar reads specs of version {VERSION}, not {value['version']!r}; upgrade it.")
    given = _Object(value, "A spec", _SPEC_KEYS)
    return Spec(
        measures=given.each("measures", _quantity),
        groups=given.each("groups", _label),
        filters=given.each("filters", _condition),
        period=given.maybe("period", _during),
        as_of=given.maybe("as_of", _bound),
        comparison=given.maybe("comparison", _comparison),
        window=given.maybe("window", _window),
        returning=given.maybe("returning", _returning),
        having=given.each("having", _test),
        order=given.each("order", _order),
        limit=given.whole("limit", 1, 10**9),
        ties=given.flag("ties"),
        within=given.each("within", _label),
        overall=given.choice("overall", ("count", "avg", "median", "min", "max")),
        listed=given.maybe("list", _text),
        columns=given.each("columns", _label) if given.has("columns") else None,
        distinct=given.flag("distinct"),
        empty_groups=given.flag("empty_groups"),
        through=frozenset(given.each("through", _text)),
    )


def _is_deeper(value: object, depth: int) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth < 0 or any(_is_deeper(child, depth - 1) for child in children)


def _wrong(value: object, wanted: str) -> Misfit:
    return Misfit(f"In the spec, {json.dumps(value)[:80]} should be {wanted}.")


class _Object:
    def __init__(self, value: object, what: str, keys: str) -> None:
        if not isinstance(value, dict):
            raise _wrong(value, f"an object with any of: {keys.replace(' ', ', ')}")
        self.values: dict[str, Any] = {key: part for key, part in value.items() if part is not None}
        if unknown := sorted(self.values.keys() - set(keys.split())):
            raise Misfit(f"{what} has no {unknown[0][:40]!r}; it takes {keys.replace(' ', ', ')}.")

    def has(self, key: str) -> bool:
        return key in self.values

    def one(self, key: str, read: Callable[[Any], T]) -> T:
        if key not in self.values:
            raise _wrong(self.values, f"given {key!r} too")
        return read(self.values[key])

    def maybe(self, key: str, read: Callable[[Any], T]) -> T | None:
        return self.one(key, read) if key in self.values else None

    def each(self, key: str, read: Callable[[Any], T], count: range = range(1000)) -> tuple[T, ...]:
        items = self.values.get(key, [])
        if not isinstance(items, list) or len(items) not in count:
            raise _wrong({key: items}, f"a list of {count[0]}{f' to {count[-1]}' * (len(count) > 1)} items")
        return tuple(map(read, items))

    def flag(self, key: str) -> bool:
        if not isinstance(value := self.values.get(key, False), bool):
            raise _wrong({key: value}, "true or false")
        return value

    def whole(self, key: str, least: int, most: int) -> int | None:
        value = self.values.get(key)
        if value is not None and (type(value) is not int or not least <= value <= most):
            raise _wrong({key: value}, f"a whole number from {least:,} to {most:,}")
        return value

    def choice(self, key: str, choices: Collection[str], usual: str | None = None) -> Any:
        if (value := self.values.get(key, usual)) is not None and value not in tuple(choices):
            raise _wrong({key: value}, f"one of {', '.join(choices)}")
        return value


def _kind(value: object, kinds: Collection[str], what: str) -> Any:
    found = [kind for kind in kinds if isinstance(value, dict) and value.get(kind) is not None]
    if len(found) != 1:
        raise _wrong(value, f"{what}: an object with exactly one of {', '.join(kinds)}")
    return found[0]


def _text(value: object) -> str:
    if (
        not isinstance(value, str)
        or not value
        or "\0" in value
        or value != value.encode(errors="replace").decode()
    ):
        raise _wrong(value, "text")
    return value


def _number(value: object) -> Decimal:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        raise _wrong(value, "a number") from None
    if not number.is_finite() or abs(number.adjusted()) > 27:
        raise _wrong(value, "a number of at most 28 digits")
    return number


def _value(value: object) -> object:
    if isinstance(value, str):
        return value and _text(value)
    return value if isinstance(value, int) else _number(value)


def _link(value: object) -> Link:
    given = _Object(value, "A via", "table columns ref_table ref_columns")
    columns, ref_columns = (given.each(key, _text, range(1, 9)) for key in ("columns", "ref_columns"))
    return Link(given.one("table", _text), columns, given.one("ref_table", _text), ref_columns)


def _field(value: object) -> Field:
    if isinstance(value, str):
        table, _, column = _text(value).rpartition(".")
        if not table:
            raise _wrong(value, 'a column with its table, as "table.column"')
        return Field(table, column)
    given = _Object(value, "A column", "table column via")
    return Field(given.one("table", _text), given.one("column", _text), given.maybe("via", _link))


def _entity(value: object) -> Entity:
    if isinstance(value, str):
        return Entity(_text(value))
    given = _Object(value, "A table", "table via")
    return Entity(given.one("table", _text), given.maybe("via", _link))


def _label(value: object) -> Label:
    if isinstance(value, dict) and value.get("grain") is not None:
        given = _Object(value, "A grain", "grain column year_starts")
        year_starts = given.whole("year_starts", 1, 12) or 1
        return Grain(given.choice("grain", UNITS), given.maybe("column", _field), year_starts)
    return _entity(value) if isinstance(value, dict) and "column" not in value else _field(value)


def _bound(value: object) -> Bound:
    if isinstance(value, dict):
        given = _Object(value, "A relative date", "this months days year_starts")
        months, days = given.whole("months", -12_000, 12_000), given.whole("days", -100_000, 100_000)
        anchor = given.choice("this", UNITS, "day")
        return Moment(anchor, months or 0, days or 0, given.whole("year_starts", 1, 12) or 1)
    try:
        day = date.fromisoformat(_text(value))
    except ValueError:
        raise _wrong(value, 'a date as "YYYY-MM-DD", or such as {"this": "month", "months": -1}') from None
    return day


def _period(value: object, keys: str = "start end") -> Period:
    given = _Object(value, "A period", keys)
    start, end = given.maybe("start", _bound), given.maybe("end", _bound)
    if not (start or end) or (isinstance(start, date) and isinstance(end, date) and start >= end):
        raise _wrong(value, "a period with a start, an end (the day after its last) or both, in that order")
    return Period(start, end)


def _during(value: object) -> During:
    keys = "start end column"
    return During((_period(value, keys),), _Object(value, "A period", keys).maybe("column", _field))


def _operand(value: object) -> Operand:
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, str) or (isinstance(value, dict) and "column" in value):
        return _field(value)
    word = _kind(value, _SIGNS, "a formula")
    return Formula(_SIGNS[word], *_Object(value, "A formula", word).each(word, _operand, range(2, 3)))


def _quantity(value: object) -> Quantity:
    kind = _kind(value, _QUANTITIES, "a measure")
    other = "percent" if kind == "ratio" else "where" if kind in (*_FUNCTIONS, "share") else ""
    given = _Object(value, "That measure", f"{kind} {other}".strip())
    if kind == "metric":
        return Governed(given.one(kind, _text))
    if kind in ("ratio", "plus", "minus"):
        left, right = given.each(kind, _quantity, range(2, 3))
        if isinstance(left, Share) or isinstance(right, Share):
            raise _wrong(value, "made of measures that aren't shares")
        return (
            Ratio(left, right, given.flag("percent"))
            if kind == "ratio"
            else Combined(_SIGNS[kind], left, right)
        )
    only = given.each("where", _condition)
    if kind == "share":
        if not isinstance(whole := given.one(kind, _quantity), Measure | Governed):
            raise _wrong(value, "the share of a count, a total or a metric")
        return Share(whole, only)
    if kind == "count":
        return Measure(kind, given.one(kind, _entity), only)
    of = given.one(kind, _operand)
    if not (columns := [node for node in walk(of) if isinstance(node, Field)]):
        raise _wrong(value, "a measure of a column")
    return Measure(kind, columns[0], only, of if isinstance(of, Formula) else None)


def _condition(value: object) -> Condition:
    kind = _kind(
        value, ("in", "not_in", *_OPERATORS, *_PLACES, "missing", "during", "any", "has"), "a filter"
    )
    if kind in _OPERATORS:
        given = _Object(value, "That filter", f"column measure {kind}")
        operand = given.one("measure", _quantity) if given.has("measure") else given.one("column", _field)
        return Compare(operand, kind, None if given.values[kind] == "average" else given.one(kind, _number))
    if kind == "any":
        return Either(_Object(value, "That filter", kind).each(kind, _condition, range(2, 50)))
    if kind == "has":
        given = _Object(value, "That filter", "each has where having not through")
        ends = given.one("each", _entity), given.one("has", _entity)
        where, tests = given.each("where", _condition), given.each("having", _test)
        return Related(*ends, where, given.flag("not"), tests, given.maybe("through", _text) or "")
    given = _Object(value, "That filter", f"column {kind}" + " not" * (kind in _PLACES))
    if kind == "during":
        return During(given.each(kind, _period, range(1, 50)), given.maybe("column", _field))
    field = given.one("column", _field)
    if kind in _PLACES:
        return Like(field, kind.replace("_", " "), given.one(kind, _text), given.flag("not"))
    if kind == "missing":
        return Missing(field, not given.flag(kind))
    return Is(field, given.each(kind, _value, range(1, 1001)), kind == "not_in")


def _test(value: object) -> Compare:
    test = _condition(value)
    if not isinstance(test, Compare) or isinstance(test.operand, Field) or test.number is None:
        raise _wrong(value, 'a test of a measure, such as {"measure": {"count": "orders"}, ">": 5}')
    return test


def _item(value: object) -> Item:
    is_quantity = isinstance(value, dict) and not value.keys().isdisjoint(_QUANTITIES)
    return _quantity(value) if is_quantity else _label(value)


def _order(value: object) -> tuple[Item, bool]:
    given = _Object(value, "An order", "by descending")
    return given.one("by", _item), given.flag("descending")


def _comparison(value: object) -> Comparison:
    given = _Object(value, "A comparison", "against by rank")
    is_named = isinstance(given.values.get("against"), dict)
    against = given.one("against", _period) if is_named else given.choice("against", ("previous", *UNITS))
    by = given.choice("by", ("change", "growth", "decrease"), "change")
    return Comparison(None if against == "previous" else against, by, given.flag("rank"))


def _window(value: object) -> Window:
    given = _Object(value, "A window", "function size")
    return Window(given.choice("function", ("sum", "avg"), "sum"), given.whole("size", 2, 1000))


def _returning(value: object) -> Returning:
    given = _Object(value, "Returning", "who times again cohorts lost first")
    times, again = given.whole("times", 2, 10**6) or 2, given.maybe("again", _period)
    return Returning(
        given.one("who", _field),
        times,
        again,
        given.choice("cohorts", UNITS),
        given.flag("lost"),
        given.flag("first"),
    )
