import shutil
from collections import Counter
from pathlib import Path

import pytest

from dbstar.core.settings import load_settings
from dbstar.dbt.metric_query import MetricFilter, MetricQuery
from dbstar.metrics import sql as metric_sql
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
