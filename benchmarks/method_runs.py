"""Runs a method's own aggregate and statistics on a frame, without the planner and probes around them."""

import datetime as dt

import duckdb

from dbstar.methods.base import Source
from dbstar.methods.registry import read_method

_DATABASE = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def run_method(frame, today, **arguments):
    method, now = read_method(arguments), dt.datetime.combine(today, dt.time(12))
    _DATABASE.register("step_1", frame)
    cursor = _DATABASE.execute(method.aggregate(Source("step_1", list(frame.columns), "duckdb"), now))
    names = [column[0] for column in cursor.description]
    return method.outcome([dict(zip(names, row, strict=True)) for row in cursor.fetchall()], now)


def column(outcome, name):
    return [row[outcome.columns.index(name)] for row in outcome.rows]


def verdict(is_met):
    return "met" if is_met else "MISSED"
