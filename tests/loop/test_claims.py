"""Comparing two results by value, and finding where their queries part."""

import random

import pytest

from dbstar.answer import PlannedStep
from dbstar.core.settings import load_settings
from dbstar.loop.claims import Claim, Series, claim_of, compare
from dbstar.loop.executor import compile_step, execute
from dbstar.loop.parting import partings
from dbstar.loop.state import Attempt
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run

MARGIN = "SUM(cost) / SUM(amount)"
MONTH = "DATE_TRUNC('month', ordered_at)"
BY_STATUS = "SELECT status, {} FROM orders GROUP BY 1"


@pytest.fixture
def attempt(shop_path):
    workspace = Workspace(load_settings(data=shop_path))
    run = Run(workspace, Request(""))

    def attempt(sql):
        """`SQL | a b` names the columns that hold the answer."""
        sql, _, asked = sql.partition(" | ")
        step = compile_step(run, PlannedStep("", sql if " FROM " in sql else f"{sql} FROM orders"), [], {})
        return Attempt([step], {1: execute(workspace.warehouse, step.query, 1000)}, asked_for=asked.split())

    with workspace.active():
        attempt.warehouse = workspace.warehouse
        yield attempt


@pytest.mark.parametrize(
    ("ours", "theirs", "outcome"),
    [
        ("SELECT COUNT(*) a, SUM(cost) b", "SELECT SUM(cost::DOUBLE) x, COUNT(*) y", "same"),
        ("SELECT SUM(cost) a, COUNT(*) n | a", "SELECT MAX(cost) m, SUM(cost) x | x", "same"),
        (f"SELECT {MARGIN} a", f"SELECT ROUND({MARGIN}, 3) b", "same"),
        ("SELECT COUNT(*) * 0 + 78285.1 a", "SELECT ROUND(COUNT(*) * 0 + 78285.1, -3) b", "same"),
        ("SELECT COUNT(*) * 0 + 78685.1 a", "SELECT ROUND(COUNT(*) * 0 + 78285.1, -3) b", "different"),
        (f"SELECT {MARGIN} a", f"SELECT ROUND(100 * {MARGIN}, 1) b", "same"),
        (f"SELECT {MARGIN} a", f"SELECT ROUND({MARGIN} + 0.002, 3) b", "different"),
        ("SELECT SUM(cost) a", "SELECT SUM(cost) * 100 b", "different"),
        ("SELECT COUNT(*) / 4 a", "SELECT COUNT(*) // 4 b", "different"),
        ("SELECT COUNT(*) + 10000000 a", "SELECT COUNT(*) + 10000001 b", "different"),
        ("SELECT COUNT(*) > 9 a", "SELECT IF(COUNT(*) > 9, 'Yes', 'No') b", "same"),
        ("SELECT COUNT(*) > 9 a", "SELECT IF(COUNT(*) > 999, 'Yes', 'No') b", "different"),
        (f"SELECT DISTINCT {MONTH} m", "SELECT DISTINCT STRFTIME(ordered_at, '%Y-%m') m", "same"),
        (BY_STATUS.format("AVG(cost) a"), BY_STATUS.format("ROUND(AVG(cost)) b"), "same"),
        (BY_STATUS.format("COUNT(*) a"), BY_STATUS.format("245 - COUNT(*) b"), "different"),
        (
            BY_STATUS.format("COUNT(*) a") + " ORDER BY a",
            BY_STATUS.format("COUNT(*) b") + " ORDER BY b DESC",
            "different",
        ),
        # One's answer is only the other's supporting figure.
        (
            "SELECT COUNT(*) n, COUNT(DISTINCT customer_id) c | c",
            "SELECT COUNT(*) x, COUNT(DISTINCT customer_id) y | x",
            "different",
        ),
        ("SELECT MAX(status) s, COUNT(*) n | s", "SELECT MAX(status) s, COUNT(coupon) n | s", "different"),
        (BY_STATUS.format("COUNT(*) n") + " | status n", "SELECT DISTINCT status | status", "different"),
        (
            "SELECT cost FROM orders WHERE cost < 0",
            "SELECT SUM(cost) FROM orders WHERE cost < 0",
            "both_empty",
        ),
        ("SELECT cost FROM orders WHERE cost < 0", "SELECT SUM(cost)", "different"),
    ],
)
def test_results_are_compared_by_value(attempt, ours, theirs, outcome):
    assert compare(*(claim_of(attempt(sql), attempt.warehouse) for sql in (ours, theirs))) == outcome


@pytest.mark.parametrize("seed", range(40))
def test_order_never_matters_and_any_changed_cell_does(seed):
    chance = random.Random(seed)
    rows = [(f"k{n}", chance.randrange(5), chance.random() + 1) for n in range(chance.randrange(1, 30))]

    def claim(rows, prefix):
        columns = [
            Series(f"{prefix}{n}", list(cells), True) for n, cells in enumerate(zip(*rows, strict=True))
        ]
        return Claim(chance.sample(columns, 3), True)

    shuffled = chance.sample(rows, len(rows))
    assert compare(claim(rows, "a"), claim(shuffled, "b")) == "same"
    changed, place = list(shuffled[0]), chance.randrange(3)
    changed[place] += ("x", 1, 0.001)[place]
    assert compare(claim(rows, "a"), claim([changed, *shuffled[1:]], "b")) == "different"


JOINED = "SELECT COUNT(*) n FROM customers c {} orders o ON {}"


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (
            "SELECT SUM(cost)",
            "SELECT SUM(o.cost) FROM orders o WHERE o.status = 'paid'",
            ["population: only the second keeps rows where status = 'paid'"],
        ),
        (
            "SELECT COUNT(*)",
            "SELECT COUNT(DISTINCT customer_id)",
            ["grain: only the first takes COUNT(*); only the second takes COUNT(DISTINCT customer_id)"],
        ),
        (
            "SELECT MAX(cost / NULLIF(amount, 0))",
            "SELECT MAX(cost / order_id)",
            ["denominator: only the first divides by amount; only the second divides by order_id", "measure"],
        ),
        (
            JOINED.format("JOIN", "c.customer_id = o.customer_id"),
            JOINED.format("LEFT JOIN", "o.customer_id = c.customer_id"),
            ["join"],
        ),
        ("SELECT SUM(cost)", "WITH t AS (SELECT cost AS c FROM orders) SELECT SUM(c) FROM t", []),
    ],
)
def test_where_two_queries_part(attempt, first, second, said):
    found = partings(attempt(first).query, attempt(second).query)
    assert [str(parting)[: len(start)] for parting, start in zip(found, said, strict=True)] == said
