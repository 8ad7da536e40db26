"""Seeded random specs give the rows that pandas does, on DuckDB and in Snowflake's dialect."""

import os
import random

import pytest

from dbstar.saved.capture import compile_steps
from dbstar.spec import compile_spec, from_json, to_json
from tests.spec.oracle import expected
from tests.spec.store import TODAY

# More can be asked for when the compiler changes.
SEEDS = int(os.environ.get("DBSTAR_TEST_SPECS", "48"))
ADDITIVE = [
    {"sum": "sales.amount"},
    {"count": "sales"},
    {"sum": "sale_lines.quantity"},
    {"sum": {"times": ["sale_lines.quantity", "sale_lines.unit_price"]}},
]
OTHERS = [*({name: "sales.amount"} for name in ("avg", "median", "max")), {"distinct": "sales.shopper_id"}]
CUTS = ["shoppers.region", "sales.channel"]
FILTERS = [
    {"column": "sales.channel", "in": ["web", "desk"]},
    {"column": "shoppers.region", "not_in": ["North"]},
    {"column": "sales.amount", ">": 300.5},
]
YEARS = [
    {"start": "2024-01-01", "end": "2025-01-01"},
    {"start": "2023-01-01", "end": "2024-01-01"},
    {"start": {"this": "year"}, "end": {"this": "year", "months": 12}},
    {"start": {"this": "year", "months": -12, "year_starts": 4}, "end": {"this": "year", "year_starts": 4}},
]
MONTHS = [
    {"start": "2024-09-01", "end": "2024-10-01"},
    {"start": "2025-03-01", "end": "2025-04-01"},
    {"start": {"this": "month", "months": -1}, "end": {"this": "month"}},
    {"start": {"this": "month"}, "end": {"this": "day", "days": 1}},
]


def some(pick, items, most):
    return pick.sample(items, pick.randint(0, most))


def plain(pick):
    grains = [{"grain": unit} for unit in ("week", "month", "quarter", "year")]
    grains += [{"grain": unit, "year_starts": pick.randint(2, 12)} for unit in ("quarter", "year")]
    measures = pick.sample(ADDITIVE + OTHERS, pick.randint(1, 3))
    return {"measures": measures, "groups": some(pick, grains, 1) + some(pick, CUTS, 2)}


def ranking(pick):
    measure, groups = pick.choice(ADDITIVE + OTHERS), pick.sample(CUTS, pick.randint(1, 2))
    order = {"order": [{"by": measure, "descending": True}], "limit": pick.randint(1, 2), "ties": True}
    return {"measures": [measure], "groups": groups, "within": groups[:-1], **order}


def share(pick):
    groups = pick.sample(CUTS, pick.randint(1, 2))
    return {
        "measures": [{"share": pick.choice(ADDITIVE)}],
        "groups": groups,
        "within": some(pick, groups[:-1], len(groups) - 1),
    }


def change(pick):
    spec = {"measures": [pick.choice(ADDITIVE + OTHERS)], "groups": some(pick, CUTS, 1)}
    return spec | {"period": pick.choice(MONTHS), "comparison": {"against": pick.choice(["month", "year"])}}


def series(pick):
    unit = pick.choice(["month", "quarter"])
    spec = {"measures": [pick.choice(ADDITIVE + OTHERS)], "groups": [{"grain": unit}, *some(pick, CUTS, 1)]}
    return spec | {
        "period": pick.choice([*YEARS, None]),
        "comparison": {"against": pick.choice([unit, "year"])},
    }


def window(pick):
    groups = [{"grain": pick.choice(["day", "week", "month", "quarter"])}, *some(pick, CUTS, 1)]
    kinds = [
        {"function": "sum"},
        *({"function": name, "size": pick.randint(2, 5)} for name in ("sum", "avg")),
    ]
    return {"measures": [pick.choice(ADDITIVE)], "groups": groups, "window": pick.choice(kinds)}


def returning(pick):
    spec = {"measures": [{"count": "sales"}], "groups": some(pick, CUTS[:1], 1), "period": pick.choice(YEARS)}
    kind = pick.choice(
        [{"times": pick.randint(2, 7)}, {"again": pick.choice(MONTHS)}, {"cohorts": "quarter"}]
    )
    spec |= {"groups": [], "period": None} if "cohorts" in kind else {}
    return spec | {"returning": {"who": "sales.shopper_id", **kind}}


def level(pick):
    if pick.random() < 0.5:
        groups = some(pick, [{"grain": "month"}, {"grain": "year"}], 1) + some(
            pick, ["stock_snapshots.depot"], 1
        )
        return {"measures": [{"sum": "stock_snapshots.stock_balance"}], "groups": groups, "filters": []}
    spec = {"measures": [{"sum": "plans.seats"}, {"count": "plans"}], "groups": some(pick, ["plans.tier"], 1)}
    return spec | {"filters": [], "period": None, "as_of": pick.choice([None, "2023-09-01", "2024-06-15"])}


KINDS = (plain, ranking, share, change, series, window, returning, level)


def random_spec(seed):
    pick = random.Random(seed)
    spec = {"filters": some(pick, FILTERS, 2), "period": pick.choice([*YEARS, *MONTHS, None])}
    return {key: value for key, value in (spec | KINDS[seed % len(KINDS)](pick)).items() if value is not None}


def comparable(rows):
    def cell(value):
        is_text = value is None or isinstance(value, str) or hasattr(value, "year")
        return str(value)[:10] if is_text else round(float(value), 5) + 0.0

    return sorted(([cell(value) for value in row] for row in rows), key=str)


def check(workspace, seed):
    given = random_spec(seed)
    spec = from_json(given)
    assert from_json(to_json(spec)) == spec
    with workspace.active():
        plan = compile_spec(spec, workspace, TODAY)
        rows = workspace.warehouse.fetch(compile_steps(workspace, plan.steps, TODAY)[-1].query.sql)
    assert comparable(rows) == comparable(expected(given)), given


@pytest.mark.parametrize("seed", range(SEEDS))
def test_on_duckdb(on_duckdb, seed):
    check(on_duckdb, seed)


@pytest.mark.parametrize("seed", range(SEEDS, SEEDS + SEEDS // 3))
def test_in_snowflakes_dialect(on_snowflake, seed):
    check(on_snowflake, seed)
