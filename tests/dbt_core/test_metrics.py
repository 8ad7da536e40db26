import datetime as dt
import itertools
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dbstar.core.errors import StepError
from dbstar.dbt.metric_query import MetricFilter, MetricQuery
from dbstar.metrics import sql as metric_sql
from dbstar.metrics.compiling import compile_metric_query
from dbstar_profiling.catalog import text_literal


def run(workspace, query):
    verdict = workspace.guard.check(compile_metric_query(query, workspace))
    assert verdict.query, verdict.findings
    return workspace.warehouse.query(verdict.query.sql, 10**6)


def test_columns_are_named_and_ordered_as_asked(workspace):
    query = MetricQuery(["transaction_volume", "fraud_losses"], ["metric_time__year", "institution__region"])
    result = run(workspace, query)
    assert result.columns == [*query.group_by, *query.metrics]
    assert {row[0] for row in result.rows} == {dt.date(year, 1, 1) for year in (2024, 2025, 2026)}
    assert run(workspace, MetricQuery(["fraud_losses"], ["metric_time"])).columns[0] == "metric_time"


def test_a_filter_may_be_two_joins_away(workspace):
    dimension = "transaction__account__account_type"
    by_type = dict(run(workspace, MetricQuery(["fraud_losses"], [dimension])).rows)
    only = MetricFilter(dimension, "=", "'business'")
    assert run(workspace, MetricQuery(["fraud_losses"], filters=[only])).rows[0][0] == by_type["business"]


def test_every_listed_dimension_can_be_grouped_by(workspace):
    for metric in workspace.metadata.metrics:
        names = [dimension.name for dimension in metric.dimensions]
        assert run(workspace, MetricQuery([metric.name], names)).rows


@pytest.mark.parametrize(
    ("operator", "value", "condition"),
    [
        ("=", "'wire'", "channel = 'wire'"),
        ("<>", "'wire' -- a remark", "channel <> 'wire'"),
        ("in", "('atm', 'card')", "channel IN ('atm', 'card')"),
        ("in", "('atm')", "channel = 'atm'"),
        ("not_in", "'atm'", "channel <> 'atm'"),
        ("<", "'c' || 'b'", "channel < 'cb'"),
        ("<>", "NULL", "channel IS NOT NULL"),
    ],
)
def test_filters(workspace, operator, value, condition):
    query = MetricQuery(["transaction_volume"], [], [MetricFilter("transaction__channel", operator, value)])
    expected = (
        f"SELECT sum(amount) FROM fct_transactions WHERE transaction_status = 'settled' AND {condition}"
    )
    assert run(workspace, query).rows == workspace.warehouse.fetch(expected)


@settings(
    derandomize=True, max_examples=15, deadline=None, suppress_health_check=list(HealthCheck), database=None
)
@given(
    st.lists(
        st.sampled_from(["{{ 7 * 7 }}", "{% if", "{#", "}}", "'", "\\", "\n  ", "--", "é", ";", "%s"]),
        min_size=1,
    )
)
def test_a_filter_value_stays_text(workspace, pieces):
    literal = text_literal("".join(pieces), "duckdb")
    query = MetricQuery(["confirmed_case_count"], [], [MetricFilter("fraud_case__fraud_type", "<>", literal)])
    assert literal in compile_metric_query(query, workspace)
    assert run(workspace, query).rows == run(workspace, MetricQuery(["confirmed_case_count"])).rows


@pytest.mark.parametrize(
    "value",
    [
        "wire",
        "{{ 7 * 7 }}",
        "'a'; SELECT 1",
        "(SELECT 1)",
        "'a' OR amount > 0",
        "'a') OR (1",
        "",
        "('a', 'b')",
    ],
)
def test_a_value_that_is_no_constant_is_refused(workspace, value):
    query = MetricQuery(["fraud_losses"], [], [MetricFilter("transaction__channel", "=", value)])
    with pytest.raises(StepError, match="transaction__channel"):
        compile_metric_query(query, workspace)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (MetricQuery([]), "at least one"),
        (MetricQuery(["fraud_los"]), "Use one of: fraud_losses"),
        (MetricQuery(["fraud_losses", "fraud_losses"]), "once"),
        (MetricQuery(["fraud_loss_rate"], ["fraud_case__fraud_type"]), "no dimension of these metrics"),
        (MetricQuery(["fraud_losses"], ["metric_time__decade"]), "no time grain"),
        (MetricQuery(["fraud_losses"], ["metric_time__hour"]), "MetricFlow can't compile"),
        (MetricQuery(["fraud_losses"], ["metric_time", "metric_time__day"]), "same grain"),
        (MetricQuery(["fraud_losses"], [], [MetricFilter("x') }}{{ 7 * 7 }}", "=", "1")]), "no dimension"),
        (MetricQuery(["fraud_losses"], [], [MetricFilter("institution", "like", "1")]), "no filter operator"),
    ],
)
def test_a_wrong_query_says_what_to_change(workspace, query, message):
    with pytest.raises(StepError, match=message):
        compile_metric_query(query, workspace)


def test_json_round_trip():
    query = MetricQuery(["a"], ["b__month"], [MetricFilter("c", "in", "('é', 'x')")])
    assert MetricQuery.from_json(query.to_json()) == query
    number = '{"metrics": ["a"], "filters": [{"dimension": "c", "operator": ">", "value": 5}]}'
    assert MetricQuery.from_json(number).filters[0].value == "5"


@pytest.mark.parametrize(
    "text",
    ["SELECT 1", "[]", '{"metrics": "a"}', '{"metrics": ["a"], "limit": 3}', '{"filters": [{"value": "1"}]}'],
)
def test_malformed_json_is_a_step_error(text):
    with pytest.raises(StepError, match="Write"):
        MetricQuery.from_json(text)


def test_tidying_never_changes_the_rows(workspace, monkeypatch):
    queries = [
        MetricQuery(metrics, groups, filters)
        for metrics, groups, filters in itertools.product(
            [
                ["fraud_losses"],
                ["fraud_loss_rate", "fraud_losses", "transaction_volume"],
                ["recovery_rate", "transaction_volume", "confirmed_case_count"],
            ],
            [[], ["institution__name"], ["metric_time__month", "transaction__channel", "institution__type"]],
            [[], [MetricFilter("metric_time", ">", "'2025-06-30'"), MetricFilter("institution", "<", "7")]],
        )
    ]
    tidied = [metric_sql.write_metric_sql(query, workspace) for query in queries]
    monkeypatch.setattr(metric_sql, "tidy", lambda select, catalog: select)
    for query, sql in zip(queries, tidied, strict=True):
        original = metric_sql.write_metric_sql(query, workspace)
        assert len(sql) < len(original)
        assert "subq_" not in sql
        assert Counter(workspace.warehouse.fetch(sql)) == Counter(workspace.warehouse.fetch(original))


def test_a_warm_call_needs_no_dbt_metricflow_or_child_process(workspace, example):
    sql = compile_metric_query(MetricQuery(["fraud_loss_rate"]), workspace)
    script = """
import sys
sys.addaudithook(lambda event, _: event != "subprocess.Popen" or sys.exit("started a process"))
from dbstar.dbt.metric_query import MetricQuery
from dbstar.metrics.compiling import compile_metric_query
from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
workspace = Workspace(load_settings(project_dir=sys.argv[1], target="duckdb", home=sys.argv[2]))
print(compile_metric_query(MetricQuery(["fraud_loss_rate"]), workspace))
assert not {"dbt", "metricflow", "jinja2", "pydantic"} & set(sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script, example, workspace.home], capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.stderr) == (sql, "")
