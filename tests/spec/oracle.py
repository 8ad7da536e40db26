"""What a spec's JSON means, worked out in pandas. It shares no code with the compiler."""

import datetime as dt

import pandas as pd

from tests.spec.store import TODAY, frame

MONTHS = {"month": 1, "quarter": 3, "year": 12}
NOW = pd.Timestamp(TODAY)
NONE = "(none)"

_sales = frame("sales").query("not is_deleted").merge(frame("shoppers"), on="shopper_id", how="left")
ROWS = {
    "sales": _sales.assign(date=pd.to_datetime(_sales.sale_date)),
    "stock_snapshots": frame("stock_snapshots").assign(date=lambda rows: pd.to_datetime(rows.snapshot_date)),
    "plans": frame("plans"),
}
ROWS["sale_lines"] = frame("sale_lines").merge(ROWS["sales"], on="sale_id")


def step(unit, count=1):
    return (
        pd.DateOffset(months=count * MONTHS[unit]) if unit in MONTHS else pd.DateOffset(**{f"{unit}s": count})
    )


def floor(time, unit, year_starts=1):
    if unit not in MONTHS:
        return time - pd.Timedelta(days=time.weekday() if unit == "week" else 0)
    return time.replace(day=1) - pd.DateOffset(months=(time.month - year_starts) % MONTHS[unit])


def moment(bound):
    if isinstance(bound, str):
        return pd.Timestamp(bound)
    start = floor(NOW, bound["this"], bound.get("year_starts", 1))
    return start + pd.DateOffset(months=bound.get("months", 0)) + pd.Timedelta(days=bound.get("days", 0))


def bounds(period):
    period = period or {}
    return moment(period.get("start", "1900-01-01")), moment(period.get("end", "2200-01-01"))


def _name(column):
    return column.split(".")[1]


def _filtered(rows, filters):
    for test in filters:
        values = rows[_name(test["column"])]
        if "in" in test or "not_in" in test:
            rows = rows[values.isin(test["in"]) if "in" in test else ~values.isin(test["not_in"])]
        else:
            rows = rows[values > test[">"]]
    return rows


def _grouped(rows, groups):
    keys = [
        rows.date.map(lambda time, g=group: floor(time, g["grain"], g.get("year_starts", 1)))
        if isinstance(group, dict)
        else rows[_name(group)].fillna(NONE)
        for group in groups
    ]
    return dict(list(rows.groupby(keys))) if keys else {(): rows}


def figure(measure, spec, span):
    """The measure for each group that has rows."""
    ((function, of),) = measure.items()
    table = of if function == "count" else (of["times"][0] if isinstance(of, dict) else of).split(".")[0]
    rows = ROWS[table]
    if table == "plans":
        before = moment(spec.get("as_of", "2200-01-01")).date()
        has_ended = rows.dbt_valid_to.map(lambda end: isinstance(end, dt.date) and end < before)
        rows = rows[(rows.dbt_valid_from < before) & ~has_ended]
    else:
        rows = rows[(rows.date >= span[0]) & (rows.date < span[1])]
    if table == "stock_snapshots":
        periods = _grouped(rows, [group for group in spec["groups"] if isinstance(group, dict)])
        rows = rows[rows.date.isin([each.date.max() for each in periods.values()])]

    def value(part):
        if function == "count":
            return len(part)
        values = part.quantity * part.unit_price if isinstance(of, dict) else part[_name(of)].dropna()
        if function == "distinct":
            return values.nunique()
        return values.agg({"avg": "mean"}.get(function, function)) if len(values) else None

    return {
        key: value(part) for key, part in _grouped(_filtered(rows, spec["filters"]), spec["groups"]).items()
    }


def _is_additive(measure):
    return not measure.keys().isdisjoint(("sum", "count", "distinct"))


def _plain(spec):
    figures = [figure(measure, spec, bounds(spec.get("period"))) for measure in spec["measures"]]
    zeros = [0 if {"count", "distinct"} & measure.keys() else None for measure in spec["measures"]]
    keys = {key for each in figures for key in each}
    return {key: [each.get(key, zero) for each, zero in zip(figures, zeros, strict=True)] for key in keys}


def _ranked(spec):
    outer = len(spec.get("within", []))
    totals = {
        key: row[0] for key, row in _plain(spec).items() if NONE not in key[outer:] and row[0] is not None
    }

    def place(key):
        return 1 + sum(
            other[:outer] == key[:outer] and value > totals[key] for other, value in totals.items()
        )

    return {key: [value] for key, value in totals.items() if place(key) <= spec["limit"]}


def _shares(spec):
    outer, totals = (
        len(spec.get("within", [])),
        figure(spec["measures"][0]["share"], spec, bounds(spec.get("period"))),
    )

    def whole(key):
        return sum(value or 0 for other, value in totals.items() if other[:outer] == key[:outer])

    return {key: [value and value / whole(key)] for key, value in totals.items()}


def _compared(spec):
    measure, (start, end) = spec["measures"][0], bounds(spec.get("period"))
    back, is_series = step(spec["comparison"]["against"]), any(isinstance(g, dict) for g in spec["groups"])
    end = min(end, NOW)
    now, then = figure(measure, spec, (start, end)), figure(measure, spec, (start - back, end - back))
    first = None
    if is_series:
        then = {(key[0] + back, *key[1:]): value for key, value in then.items()}
        first = min((key[0] for key in then), default=pd.Timestamp.max)
        last = max((key[0] for key in now), default=pd.Timestamp.min)
        then = {key: value for key, value in then.items() if key[0] <= last}
    rows = {}
    for key in {*now, *then}:
        current, previous = now.get(key), then.get(key)
        if _is_additive(measure) and spec["groups"]:
            current, previous = current or 0, previous or (0 if not is_series or key[0] >= first else None)
        change = None if current is None or previous is None else current - previous
        rows[key] = [
            current,
            previous,
            change,
            change / abs(previous) if previous and change is not None else None,
        ]
    return rows


def _windowed(spec):
    (start, end), unit = bounds(spec.get("period")), spec["groups"][0]["grain"]
    size = spec["window"].get("size")
    totals = figure(spec["measures"][0], spec, (bounds(None)[0] if size else start, end))
    origin = floor(ROWS["sales"].date.min(), unit)
    rows = {}
    for key, own in totals.items():
        if key[0] >= floor(start, unit):
            first = key[0] - step(unit, size - 1) if size else pd.Timestamp.min
            values = [
                v for k, v in totals.items() if k[1:] == key[1:] and first <= k[0] <= key[0] and v is not None
            ]
            count = sum(key[0] - step(unit, back) >= origin for back in range(size or 0))
            total = sum(values) if values else None
            rows[key] = [total and total / count if spec["window"]["function"] == "avg" else total, own]
    return rows


def _returning(spec):
    asked, rows = spec["returning"], _filtered(ROWS["sales"], spec["filters"]).dropna(subset="shopper_id")

    def during(part, period):
        start, end = bounds(period)
        return part[(part.date >= start) & (part.date < end)].shopper_id

    if unit := asked.get("cohorts"):
        active = rows.assign(at=rows.date.map(lambda time: floor(time, unit))).drop_duplicates(
            ["shopper_id", "at"]
        )
        active = active.assign(cohort=active.groupby("shopper_id")["at"].transform("min"))
        counts = active.groupby(["cohort", "at"]).size()
        return {
            (cohort, ((at.year - cohort.year) * 12 + at.month - cohort.month) // MONTHS[unit]): [
                count / counts[cohort, cohort], count, counts[cohort, cohort],
            ]
            for (cohort, at), count in counts.items()
        }  # fmt: skip
    found = {}
    for key, part in _grouped(rows, spec["groups"]).items():
        times = during(part, spec.get("period")).value_counts()
        back = times.index.isin(during(part, asked["again"])) if "again" in asked else times >= asked["times"]
        if len(times) or not key:
            found[key] = [back.mean() if len(times) else None, back.sum(), len(times)]
    return found


def expected(spec):
    """Rows as the compiler gives them: the groups, then the figures."""
    kinds = {"comparison": _compared, "window": _windowed, "returning": _returning, "limit": _ranked}
    work = next((work for kind, work in kinds.items() if kind in spec), _plain)
    work = _shares if "share" in spec["measures"][0] else work

    def label(cell, group):
        if isinstance(group, dict) and group["grain"] == "year":
            return (cell + step("month", 11)).year
        return cell.date() if isinstance(cell, pd.Timestamp) else None if cell == NONE else cell

    groups = [*spec["groups"], None, None]
    return [[*map(label, key, groups), *figures] for key, figures in work(spec).items()]
