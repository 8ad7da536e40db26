"""Figures that don't add over time, and their units, from names and descriptions."""

from __future__ import annotations

import re

from dbstar_profiling.naming import read_name
from dbstar_profiling.naming.quantities import FLOWS, MEASURING_UNITS, MINOR_UNITS, RATES, SCALES
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.row_facts import FigureKind, NonAdditive
from dbstar_profiling.rows.conventions import is_bookkeeping
from dbstar_profiling.words import split_name, word_forms, word_set

_RUNNING = word_set("running cumulative cum ytd mtd qtd closing ending opening eod eom")
_LEVELS = word_set(
    "balance bal inventory stock hand headcount outstanding mrr arr aum subscriber backlog "
    "follower odometer occupied waiting"
)
_CHANGES = word_set(
    "change delta diff movement new added sold received transfer fee cost in out churned churn lost gained "
    "expansion contraction first"
)
_PICTURES = word_set("snapshot inventory stock census headcount backlog occupancy balance position")
_ENTRIES = word_set("adjustment receipt entry move log purchase sale trade")
_LEDGERS = word_set("ledger transaction entry movement")
_STOCKS = word_set("quantity qty units amount amt total")
_STATES = word_set("reserved allocated committed enrolled employed owed")
_DOINGS = word_set(
    "admission discharge hire exit leaver joiner arrival departure deposit withdrawal credit debit interest "
    "receipt return purchase sale price hour minute"
)
_SERIES = word_set("snapshot daily weekly monthly history ledger balance statement transaction level")
_READINGS = word_set(
    "date day dt week month quarter year period snapshot as of asof balance report reporting statement "
    "business end start at ts time timestamp key activity metric calendar"
)
_PERIODS = word_set("date day week month quarter year period")
_DISTINCT = word_set("distinct unique uniq")
_AUDIENCES = word_set("dau wau mau uniques reach")
_ACTIVE_THINGS = _AUDIENCES | word_set(
    "user visitor viewer listener customer account member subscription device seat employee driver player "
    "seller buyer client count"
)
# Each of these happens on one day, so its distinct count adds over days.
_EVENTS = word_set("order transaction session invoice payment event click visit view shipment ticket signup")
_PLAIN = word_set("n num number of count cnt total daily weekly monthly")
_DESCRIBED: tuple[tuple[FigureKind, re.Pattern[str]], ...] = (
    ("lifetime", re.compile(r"\b(lifetime|all[- ]time)\b", re.IGNORECASE)),
    ("distinct", re.compile(r"\b(distinct|unique) (count|users|visitors|customers|people)\b", re.IGNORECASE)),
    (
        "balance",
        re.compile(r"\b(running total|cumulative|at (the )?(end|close|start) of)\b", re.IGNORECASE),
    ),
)
_IN_UNITS = re.compile(rf"^(?!.*\bconverted\b).*?\bin ({'|'.join(SCALES)})\b", re.IGNORECASE)


def note_figures(table: TableProfile) -> None:
    clocks: dict[bool, str | None] = {}
    for column in table.columns:
        if column.role != "measure":
            continue
        column.unit = unit_of(column.name, column.description)
        kind, evidence = _kind_by_name(column.name, table), "by its name"
        if not kind:
            found = (kind for kind, pattern in _DESCRIBED if pattern.search(column.description))
            kind, evidence = next(found, None), "by its description"
        if kind:
            series = is_series(table.name, column.name)
            if series not in clocks:
                clocks[series] = reading_time(table, series)
            column.non_additive = figure = non_additive(kind, clocks[series], evidence)
            if figure and figure.kind == "balance":
                figure.ledger_of = _ledger_owner(table, figure.over or "")


def _ledger_owner(table: TableProfile, clock: str) -> str | None:
    dates, rows = getattr(table.column(clock), "distinct_count", None), table.row_count or 0
    is_ledger = not _LEDGERS.isdisjoint(word_forms(table.name.rpartition(".")[2]))
    if not is_ledger and not (dates and rows < 1.5 * dates):
        return None
    repeated = (c for c in table.columns if 1 < (c.distinct_count or 0) <= rows / 2 and c.name != clock)
    return next((column.name for column in repeated if read_name(column.name).is_id), None)


def non_additive(kind: FigureKind, over: str | None, evidence: str) -> NonAdditive | None:
    """A level that is read only once adds up like any other figure."""
    if kind == "lifetime":
        return NonAdditive("balance", over, evidence) if over else NonAdditive(kind, None, evidence)
    return NonAdditive(kind, over, evidence) if over else None


def unit_of(name: str, description: str = "") -> str | None:
    words = split_name(name)
    if named := [word for word in words[1:] if word in SCALES] or [w for w in words if w in MINOR_UNITS]:
        return None if "per" in words[: words.index(named[0])][-1:] else named[0]
    return found[1].lower() if (found := _IN_UNITS.search(description)) else None


def _kind_by_name(name: str, table: TableProfile) -> FigureKind | None:
    said, text = word_forms(name), " ".join(split_name(name))
    if said & RATES or "per" in said:
        return None
    if said & {"lifetime", "ltv", "clv", "cltv", "alltime"} or re.search(r"\b(all time|to date)\b", text):
        return "lifetime"
    if said & _CHANGES and "in stock" not in text:
        return None
    if said & (_RUNNING | _LEVELS):
        return "balance"
    is_audience = all(word_forms(word) & _AUDIENCES for word in set(split_name(name)) - _PLAIN)
    is_active = "active" in said and said & _ACTIVE_THINGS
    if (said & _DISTINCT and not counts_events(name)) or is_active or (said & _AUDIENCES and is_audience):
        return "distinct"
    # Things in some state are a level, but time spent in it adds up.
    things = re.match(r"(?:open|pending|unresolved|available|active) (\w+s)$", text)
    is_backlog = things and things[1] not in MEASURING_UNITS
    return "balance" if is_backlog or (_is_snapshot(table) and _is_state(said)) else None


def _is_snapshot(table: TableProfile) -> bool:
    """Whether the table is a picture taken again and again."""
    words = split_name(table.name.rpartition(".")[2])
    said = word_forms(" ".join(words))
    if (said & _PICTURES or words[-1:] == ["end"]) and said.isdisjoint(_CHANGES | _EVENTS | _ENTRIES):
        return not table.history
    names = (" ".join(split_name(column.name)) for column in table.columns if column.role == "time")
    return any(re.match(r"(snapshot|as ?of)\b", name) for name in names)


def _is_state(said: set[str]) -> bool:
    """In such a table a quantity is a stock, but sales and things done are still the period's."""
    is_done = any(len(word) > 4 and word.endswith("ed") for word in said - _STATES)
    return said.isdisjoint((FLOWS - _STOCKS) | _EVENTS | _DOINGS) and not is_done


def counts_events(name: str) -> bool:
    return not _EVENTS.isdisjoint(word_forms(name))


def dates_reading(name: str) -> bool:
    """True of `snapshot_date` and `date_day`, and not of `signup_date`."""
    return set(split_name(name)) <= _READINGS


def is_series(table: str, column: str) -> bool:
    return bool(word_forms(column) & (_RUNNING | {"after"}) or word_forms(table.rpartition(".")[2]) & _SERIES)


def _periodic_keys(table: TableProfile) -> list[list[str]]:
    """The grain, if it is a thing and a time that many things share."""
    shared = {c.name for c in table.columns if (c.distinct_count or 0) * 2 <= (table.row_count or 0)}
    return [key for key in table.keys[:1] if len(key) > 1 and shared.issuperset(key)]


def _is_of_things(table: TableProfile) -> bool:
    key = table.column(table.keys[0][0])
    is_thing = key is not None and key.role != "time" and not dates_reading(key.name)
    return is_thing and not any(re.match(r"snapshot|as_?of", column.name.lower()) for column in table.columns)


def reading_time(table: TableProfile, is_a_series: bool) -> str | None:
    """The column that says when a level was read, as against when its owner was created."""

    def is_period(column: ColumnProfile) -> bool:
        return column.kind in ("date", "timestamp") or not _PERIODS.isdisjoint(split_name(column.name)[-1:])

    versions = table.history.columns if table.history else []
    times = [c for c in table.columns if is_period(c) and c.name not in versions]
    times = [column for column in times if not (is_bookkeeping(column) or column.name.lower()[:4] == "dbt_")]
    times.sort(key=lambda column: column.kind not in ("date", "timestamp"))
    if keyed := [column.name for column in times if any(column.name in key for key in _periodic_keys(table))]:
        return keyed[0]
    # With one row for each account, the dates in it are the account's own.
    if not is_a_series and table.keys and len(table.keys[0]) == 1 and _is_of_things(table):
        return None
    readings = [column for column in times if dates_reading(column.name)]
    found = readings or (times if is_a_series and not versions else [])
    return found[0].name if found else None
