import datetime as dt
import shutil
from collections import Counter
from pathlib import Path

import pytest

from dbstar.answer import Plan
from dbstar.core.settings import load_settings
from dbstar.dbt.metric_query import MetricFilter, MetricQuery
from dbstar.grammar import plan_question
from dbstar.metrics import sql as metric_sql
from dbstar.saved.capture import compile_steps
from dbstar.workspace import Workspace
from tests.example import example_copy, example_flags

SINCE = MetricFilter("metric_time", ">=", "DATE '2025-03-01'")
SMALL = MetricFilter("recovery__is_large", "=", "FALSE")


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    directory = example_copy(tmp_path_factory, tmp_path_factory.mktemp("kinds") / "project")
    shutil.copy(Path(__file__).with_name("more_metrics.yml"), directory / "models")
    workspace = Workspace(load_settings(**example_flags(directory)))
    yield workspace
    workspace.close()


@pytest.mark.parametrize(
    "query",
    [
        MetricQuery(["recovered", "cases_paid", "middle"], ["recovery__is_large"], [SINCE]),
        MetricQuery(["recovered"], ["recovery__everything"], [SMALL]),
        MetricQuery(["last_paid"], ["metric_time__month"]),
        MetricQuery(["payments"], ["metric_time__week"], [SINCE, SMALL]),
        MetricQuery(["recovered_to_date"], ["metric_time__month"], [SINCE]),
        MetricQuery(["recovered_growth"], ["metric_time__month", "institution__region"], [SINCE]),
        MetricQuery(["large_share", "fraud_losses"], ["fraud_case__fraud_type"]),
        MetricQuery(["at_busy_institutions"], ["institution__name"]),
        MetricQuery(["paid_in_time"], ["metric_time__year"]),
    ],
    ids=lambda query: "-".join([query.metrics[0], query.group_by[0]]),
)
def test_each_kind_passes_the_guard_with_metricflows_own_rows(extended, monkeypatch, query):
    with extended.active():
        verdict = extended.guard.check(metric_sql.write_metric_sql(query, extended))
        assert verdict.query, verdict.findings
        monkeypatch.setattr(metric_sql, "tidy", lambda select, catalog: select)
        expected = extended.warehouse.fetch(metric_sql.write_metric_sql(query, extended))
        assert expected
        assert Counter(extended.warehouse.fetch(verdict.query.sql)) == Counter(expected)


def test_a_filter_on_an_expression_applies_to_all_of_it(extended):
    small = """SELECT sum(recovery_amount - 1) FROM fct_recoveries
        WHERE recovery_amount <= 20 AND recovery_method <> 'insurance'"""
    with extended.active():
        sql = metric_sql.write_metric_sql(MetricQuery(["recovered"], [], [SMALL]), extended)
        assert extended.warehouse.fetch(sql) == extended.warehouse.fetch(small)


def test_each_kind_is_described(extended):
    with extended.active():
        metrics = {metric.name: metric for metric in extended.metadata.metrics}
    assert metrics["recovered_growth"].definition.startswith(
        "recovered - earlier, with earlier = (recovered 1 month earlier)"
    )
    assert metrics["recovered_to_date"].definition.endswith("accumulated over the year to date")
    assert (metrics["large_share"].numerator, metrics["large_share"].is_percentage) == (None, True)
    assert [
        name for name in ("recovered", "cases_paid", "middle", "last_paid") if metrics[name].is_additive
    ] == ["recovered"]


def figures(workspace, question):
    today = dt.date(2025, 11, 15)
    with workspace.active():
        plan = plan_question(question, workspace, today)
        assert isinstance(plan, Plan), plan
        assert "__" not in plan.reading and "SUM(" not in plan.reading
        return workspace.warehouse.fetch(compile_steps(workspace, plan.steps, today)[-1].query.sql)


def recovered(workspace, start, end, value="recovery_amount - 1"):
    sql = (
        f"SELECT sum({value}) FROM fct_recoveries WHERE recovery_date >= '{start}' AND recovery_date "
        f"< '{end}'"
    )
    with workspace.active():
        return workspace.warehouse.fetch(sql)[0][0]


def test_a_cumulative_metric_is_read_on_the_last_day_of_each_period(extended):
    to_march = recovered(extended, "2025-01-01", "2025-04-01")
    for when in ("in March 2025", "on 31 March 2025", "as of 31 March 2025"):
        assert figures(extended, f"recovered to date {when}") == [(to_march,)]
    assert figures(extended, "recovered to date by quarter in 2025")[0] == (dt.date(2025, 1, 1), to_march)
    assert figures(extended, "recovered to date this month") == [
        (recovered(extended, "2025-01-01", "2025-11-16"),)
    ]


def test_an_offset_metric_is_given_for_one_period_or_many(extended):
    growth = recovered(extended, "2025-03-01", "2025-04-01") - recovered(extended, "2025-02-01", "2025-03-01")
    assert figures(extended, "recovered growth in March 2025") == [(growth,)]
    assert figures(extended, "recovered growth by month in 2025")[2] == (dt.date(2025, 3, 1), growth)


def test_a_semi_additive_metric_is_read_on_the_last_date_of_the_period(extended):
    with extended.active():
        [(last,)] = extended.warehouse.fetch(
            "SELECT max(recovery_date) FROM fct_recoveries WHERE recovery_date < '2025-04-01'"
        )
    paid = recovered(extended, last, "2025-04-01", "recovery_amount")
    for when in ("in March 2025", "as of 31 March 2025"):
        assert figures(extended, f"last paid {when}") == [(paid,)]
    assert figures(extended, "last paid by month in 2025")[2] == (dt.date(2025, 3, 1), paid)


def test_a_metric_is_compared_accumulated_and_shared_like_any_figure(extended):
    first, second = (
        recovered(extended, "2025-01-01", "2025-04-01"),
        recovered(extended, "2025-04-01", "2025-07-01"),
    )
    assert figures(extended, "recovered in Q2 2025 vs Q1 2025")[0][:3] == (second, first, second - first)
    assert figures(extended, "running total of recovered by quarter in 2025")[1][1] == first + second
    assert sum(share for _, share, _ in figures(extended, "share of recovered by region")) == pytest.approx(1)
