"""A query or chart that wants too much costs only itself."""

from pathlib import Path

import pytest

import dbstar
from dbstar.core.errors import LimitExceeded
from dbstar.core.settings import Limits
from dbstar.present.charts import chart_svg, renderer
from dbstar.warehouse.duckdb_memory import MemoryWatch

SMALL = {"memory": 60_000_000, "spill": 5_000_000, "result_bytes": 100_000}


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        ("SELECT len(range(0, 2000000000))", "limits.memory"),
        ("SELECT len(range((SELECT 2 * 1000000000)))", "limits.memory"),
        (
            "SELECT len(generate_series(DATE '2000-01-01', DATE '2090-01-01', INTERVAL 1 SECOND))",
            "limits.memory",
        ),
        ("SELECT len(repeat(repeat('x', 100000), 100000))", "limits.memory"),
        ("SELECT len(lpad('x', 2000000000, 'y'))", "limits.memory"),
        ("SELECT len(list(a.range)) FROM range(100000) a, range(100000) b", "limits.memory"),
        ("SELECT md5(range::TEXT) AS m FROM range(5000000) ORDER BY 1", "limits.spill"),
        ("SELECT repeat('x', 10000) AS wide FROM range(100)", "limits.result_bytes"),
        ("SELECT [{'a': repeat('x', 10000)}] AS nested FROM range(100)", "limits.result_bytes"),
    ],
)
def test_passing_a_limit_is_a_finding_and_the_agent_goes_on(shop_path, sql, limit):
    with dbstar.Agent(shop_path, limits=SMALL) as agent:
        (finding,) = agent.check(sql).findings
        assert (finding.check, limit in finding.message) == ("limit", True), finding.message
        assert agent.check("SELECT COUNT(*) FROM range(20000000) WHERE len(range(3)) = 3").clean


def test_growth_that_duckdb_does_not_count_is_noticed(monkeypatch):
    monkeypatch.setattr("dbstar.warehouse.duckdb_memory._SLACK_BYTES", 0)
    watch = MemoryWatch(Limits(memory=10**7))
    watch.check()
    held = b"x" * 80_000_000
    with pytest.raises(LimitExceeded, match=r"limits\.memory"):
        watch.check()
    del held


def test_asking_for_more_rows_makes_room_for_them():
    assert Limits(rows=1_000_000).most_result_bytes == 100 * Limits(rows=5).most_result_bytes


def test_a_chart_that_aborts_costs_only_the_chart(shop_path, cli, monkeypatch):
    question = "Total amount by status"
    with monkeypatch.context() as broken:
        broken.setattr(renderer, "_WORKER", "import os; os._exit(134)")
        renderer.render.__self__._stop()
        done = cli("ask", question, "--data", shop_path, "--chart", "c.svg")
        assert (done.exit_code, "can't be drawn" in done.stderr, Path("c.svg").exists()) == (0, True, False)
    with dbstar.Agent(shop_path) as agent:
        assert chart_svg(agent.ask(question)).startswith("<svg")
