"""Made-up rows with known stories, and a quick way to run a method on them."""

import datetime as dt

import duckdb
import numpy as np
import pandas as pd

from dbstar.methods.base import Source
from dbstar.methods.registry import read_method
from dbstar.present.wording.guidelines import Style
from dbstar.present.wording.template import Cells, fill

TODAY = dt.date(2025, 6, 19)
APRIL, MAY = {"start": "2025-04-01", "end": "2025-05-01"}, {"start": "2025-05-01", "end": "2025-06-01"}
_DATABASE = duckdb.connect(config={"threads": 1})


def sales(seed=0, start="2025-03-01", daily=80):
    random, days = np.random.default_rng(seed), pd.date_range(start, "2025-06-18")
    rows = pd.DataFrame({"day": days.repeat(random.poisson(daily, len(days)))})
    rows["region"] = random.choice(["North", "South", "East", "West"], len(rows))
    rows["channel"] = random.choice(["Web", "Store", "Phone"], len(rows))
    rows["amount"] = random.gamma(6, 10, len(rows)).round(2)
    rows["luck"] = random.random(len(rows))
    return rows


def monthly(values, end="2025-05-01"):
    return pd.DataFrame({"day": pd.date_range(end=end, periods=len(values), freq="MS"), "amount": values})


def seasonal(count, seed=3):
    times = np.arange(count)
    return (
        1000 + 6 * times + 200 * np.sin(times * np.pi / 6) + np.random.default_rng(seed).normal(0, 15, count)
    )


def store(path, **tables):
    with duckdb.connect(str(path)) as database:
        for name, frame in tables.items():
            database.register("frame", frame)
            dated = " REPLACE (CAST(day AS DATE) AS day)" * ("day" in frame)
            database.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT *{dated} FROM frame")
    return path


def run(rows, method, today=TODAY, **arguments):
    """The outcome, with its `text`, its rows by column as `table`, and its blocking checks as `faults`."""
    method, now = read_method({"method": method, **arguments}), dt.datetime.combine(today, dt.time(12))
    _DATABASE.register("step_1", rows)
    cursor = _DATABASE.execute(method.aggregate(Source("step_1", list(rows.columns), "duckdb"), now))
    names = [column[0] for column in cursor.description]
    outcome = method.outcome([dict(zip(names, row, strict=True)) for row in cursor.fetchall()], now)
    cells = Cells(2, outcome.columns, outcome.rows, percentages=outcome.percentages)
    outcome.text = fill(outcome.template, cells, Style())[0]
    outcome.table = {name: [row[at] for row in outcome.rows] for at, name in enumerate(outcome.columns)}
    outcome.faults = {finding.check: finding.message for finding in outcome.blockers}
    outcome.notes = " ".join(finding.message for finding in outcome.findings if not finding.blocks)
    return outcome
