"""What the panel promises whichever probes apply."""

import dataclasses
import shutil

import duckdb
import pytest

from dbstar.core.errors import Cancelled
from dbstar.core.meter import Meter
from dbstar.core.settings import Access, Limits, load_settings
from dbstar.warehouse.base import Result
from dbstar.workspace import Workspace
from dbstar_profiling.metadata import Metadata, TableMetadata
from tests.probes.cases import CAUGHT, ORDER_ITEMS, QUIET
from tests.probes.probing import assert_caught, assert_quiet, outcomes, probe

FANNED_OUT = f"SELECT SUM(o.total) FROM {ORDER_ITEMS}"


@pytest.fixture
def own_copy(traps_path, tmp_path):
    path = shutil.copy(traps_path, tmp_path / "traps.duckdb")
    workspace = Workspace(load_settings(data=[path], home=tmp_path / "home"))
    yield workspace
    workspace.close()


def test_only_probes_that_apply_are_listed(profiled):
    assert outcomes(probe(profiled, "SELECT name FROM customers")) == {
        "runs": "passed",
        "empty_result": "passed",
    }


def test_finding_names_the_step_with_the_join(profiled):
    sql = """WITH step_1 AS (SELECT * FROM orders),
        step_2 AS (SELECT o.total FROM step_1 o JOIN items USING (order_id)),
        step_3 AS (SELECT SUM(total) AS total FROM step_2) SELECT total FROM step_3"""
    assert [(finding.check, finding.step) for finding in probe(profiled, sql).findings] == [("fan_out", 2)]
    assert probe(profiled, FANNED_OUT).findings[0].step is None


def test_probe_out_of_queries_is_not_run(profiled):
    report = probe(profiled, FANNED_OUT, result=Result(["total"], [(1450,)]), meter=Meter(Limits(queries=0)))
    [check] = [check for check in report.checks if check.name == "fan_out"]
    assert check.outcome == "not_run"
    assert "limits.queries" in check.detail


def test_cancellation_propagates(profiled):
    meter = Meter()
    meter.cancellation.cancel()
    with pytest.raises(Cancelled):
        probe(profiled, FANNED_OUT, meter=meter)


def test_failing_query_is_an_error(profiled):
    report = probe(profiled, "SELECT CAST(name AS INT) FROM customers")
    assert [(finding.check, finding.severity) for finding in report.findings] == [("runs", "error")]
    assert "Ada" not in report.findings[0].schema_message
    assert outcomes(report)["empty_result"] == "not_run"


def test_current_keys_settle_a_sound_join_without_a_query(profiled):
    sql = "SELECT SUM(i.quantity * p.price) FROM items i JOIN products p USING (product_id)"
    probe(profiled, sql)
    meter = Meter()
    report = probe(profiled, sql, result=Result(["total"], [(385,)]), meter=meter)
    assert (outcomes(report)["fan_out"], meter.queries) == ("passed", 0)


def test_outdated_profile_proves_nothing(own_copy, tmp_path):
    sql = "SELECT SUM(o.total) FROM orders o JOIN customers c USING (customer_id) WHERE c.region = 'South'"
    assert_quiet(own_copy, sql)
    with duckdb.connect(tmp_path / "traps.duckdb") as connection:
        connection.execute("INSERT INTO customers SELECT * FROM customers WHERE customer_id = 3")
    assert outcomes(probe(own_copy, sql))["fan_out"] == "failed"


def test_views_are_probed_live(traps_path, tmp_path):
    path = shutil.copy(traps_path, tmp_path / "views.duckdb")
    with duckdb.connect(path) as connection:
        for (name,) in connection.execute("SHOW TABLES").fetchall():
            connection.execute(f"ALTER TABLE {name} RENAME TO zz{name[::-1]}")
            connection.execute(f"CREATE VIEW {name} AS FROM zz{name[::-1]}")
    workspace = Workspace(load_settings(data=[path], home=tmp_path / "home"))
    with workspace.active():
        for case in CAUGHT[::3]:
            assert_caught(workspace, case)
        for sql in QUIET[:20]:
            assert_quiet(workspace, sql)
    workspace.close()


def test_values_from_the_data_are_declared_and_kept_out_of_the_schema_message(profiled):
    [finding, *_] = probe(profiled, "SELECT region FROM customers WHERE name = 'ADA'").findings
    assert "'Ada'" in finding.message
    assert "'Ada'" not in finding.schema_message
    assert finding.quotes == [("customers", "name")]


def test_excluded_column_is_not_searched(traps_path, tmp_path):
    settings = load_settings(data=[traps_path], home=tmp_path / "home")
    workspace = Workspace(dataclasses.replace(settings, access=Access(exclude_columns=["customers.name"])))
    [finding] = probe(workspace, "SELECT COUNT(*) FROM customers WHERE region = 'Ada'").findings[:1]
    workspace.close()
    assert (finding.check, finding.severity) == ("absent_value", "warning")
    assert "name" not in finding.message


@pytest.mark.parametrize("truncated", [False, True])
def test_duplicates_at_the_stated_grain(profiled, truncated):
    sql = "SELECT customer_id, status FROM orders"
    result = Result(["customer_id", "status"], [(1, "shipped")], truncated=True) if truncated else None
    [finding] = probe(profiled, sql, grain=["customer_id"], result=result).findings
    assert (finding.severity, finding.effect) == ("error", pytest.approx(2 / 6))
    assert (
        outcomes(probe(profiled, "SELECT order_id FROM orders", grain=["ORDER_ID"]))["duplicate_rows"]
        == "passed"
    )


@pytest.mark.parametrize(
    ("condition", "severities"),
    [("TRUE", ["note"]), ("sale_date >= '2025-05-01'", ["warning"]), ("sale_date < '2025-04-01'", [])],
)
def test_stale_parent_matters_when_the_period_reaches_the_present(profiled, condition, severities):
    metadata = Metadata(
        tables={
            "sales": TableMetadata(parents=["visits"]),
            "visits": TableMetadata(time_column="visit_date", stale_after_hours=48),
        }
    )
    report = probe(profiled, f"SELECT SUM(revenue) FROM sales WHERE {condition}", metadata=metadata)
    assert [finding.severity for finding in report.findings if finding.check == "stale_source"] == severities


def test_text_in_a_literal_stays_text(profiled):
    report = probe(profiled, r"SELECT COUNT(*) FROM customers WHERE name = 'O''Neil \ {x} \" --'")
    assert outcomes(report)["absent_value"] == "failed"
    assert "not_run" not in outcomes(report).values()
