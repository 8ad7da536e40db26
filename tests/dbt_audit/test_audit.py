import json

import duckdb
import pytest

from dbstar import Agent, Cancellation, Cancelled, DbstarError
from dbstar.answer import Usage
from dbstar.dbt_tools.audit.report import Audit
from dbstar.dbt_tools.survey.findings import SEVERITIES, ModelFinding
from tests.dbt_audit.shop import flags
from tests.example import built_example, example_flags

QUERIES_FOR_EACH_MODEL = 45


@pytest.fixture(scope="module")
def report(shop):
    with Agent(**flags(shop), limits={"queries": QUERIES_FOR_EACH_MODEL}) as agent:
        return agent.dbt_audit()


def test_a_later_total_from_a_model_found_fanned_out_is_doubted(shop, report):
    with Agent(**flags(shop)) as agent:
        findings = agent.check("SELECT SUM(revenue) FROM customer_revenue").findings
    assert [finding.check for finding in findings if finding.blocks] == ["fanned_out_model"]


@pytest.mark.parametrize(
    ("model", "check", "severity", "words"),
    [
        ("order_report", "grain", "error", "The real grain is payment_id"),
        ("order_report", "fan_out", "error", "The join to stg_payments"),
        ("order_report", "missing_column", "error", "Is it now status?"),
        ("order_report", "missing_column", "warning", "legacy_code"),
        ("order_report", "undocumented_column", "note", "payment_id and status"),
        ("customer_revenue", "fan_out", "error", "33% too high"),
        ("recent_orders", "orphans", "warning", "1 of 100 rows"),
        ("recent_orders", "values", "warning", "4 values outside the list"),
        ("recent_orders", "values", "warning", "'onlin' beside 'online'"),
        ("recent_orders", "hard_coded_table", "warning", "use {{ ref('stg_orders') }}"),
        ("recent_orders", "empty_column", "note", "refund"),
        ("recent_orders", "constant_column", "note", "order_year"),
        ("daily_sales", "untested_key", "warning", "(order_date, status)"),
        ("int_order_payments", "untested_key", "note", "order_id"),
    ],
)
def test_each_seeded_fault_is_found(report, model, check, severity, words):
    found = [f for f in report.findings if (f.model, f.check, f.severity) == (model, check, severity)]
    assert any(words in finding.message for finding in found)


def test_sound_models_lack_only_tests_and_documentation(report):
    checks = {finding.check for finding in report.findings if "faulty" not in finding.file}
    assert checks == {"untested_key", "undocumented_column"}


def test_findings_are_ranked_and_placed(report, shop):
    severities = [SEVERITIES.index(finding.severity) for finding in report.findings]
    assert severities == sorted(severities)
    assert all((shop / finding.file).is_file() for finding in report.findings)
    places = [finding.place for finding in report.findings if finding.check == "hard_coded_table"]
    assert places == ["models/faulty/recent_orders.sql:5"]


def test_evidence_runs_and_shows_rows(report, shop):
    evidence = [finding.evidence_sql for finding in report.findings if finding.evidence_sql]
    with duckdb.connect(shop / "shop.duckdb", read_only=True) as connection:
        assert len(evidence) > 5
        assert all(connection.execute(sql).fetchall() for sql in evidence)


def test_values_and_figures_can_be_masked(report):
    assert not any(character.isdigit() for f in report.findings for character in f.schema_message)
    (misspelt,) = (finding for finding in report.findings if "'onlin'" in finding.message)
    assert misspelt.quotes == [("recent_orders", "channel")]
    assert "onlin" not in misspelt.schema_message


def test_what_could_not_be_checked_is_never_clean(report):
    assert {(c.model, c.name) for c in report.not_checked} == {("unbuilt", "rows"), ("settings", "probes")}
    statuses = {model.name: model.status for model in report.models}
    assert (statuses["unbuilt"], statuses["settings"]) == ("incomplete", "incomplete")
    assert statuses["stg_orders"] == "clean"


def test_limits_apply_to_each_model_and_the_project_is_untouched(report, shop):
    assert report.usage.warehouse_queries > 2 * QUERIES_FOR_EACH_MODEL
    assert not (shop / "target").exists()
    assert not (shop / "logs").exists()


def test_the_example_is_clean(tmp_path_factory):
    with Agent(**example_flags(built_example(tmp_path_factory))) as agent:
        report = agent.dbt_audit()
    assert [f.message for f in report.findings if f.blocks] == []
    assert report.not_checked == []
    assert report.clean


def test_edits_since_the_build_are_audited_and_a_model_that_does_not_compile_costs_no_other(shop_copy, cli):
    models = shop_copy / "models"
    (models / "staging/stg_orders.sql").write_text(
        "select o.id as order_id, user_id as customer_id, status, amount\n"
        "from {{ ref('raw_orders') }} as o join {{ ref('raw_payments') }} as p on p.order_id = o.id"
    )
    (models / "marts/daily_sales.sql").write_text("select {% if execute %}{{ no_such_macro() }}{% endif %} 1")
    result = cli("dbt", "audit", "stg_orders", "-s", "daily_sales", "--project-dir", shop_copy, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    found = {finding["check"] for finding in report["findings"] if finding["model"] == "stg_orders"}
    assert found >= {"stale_build", "duplicate_rows", "fan_out"}
    assert {check["model"] for check in report["not_checked"]} == {"daily_sales"}
    assert "no_such_macro" in report["not_checked"][0]["detail"]


def test_a_selector_that_matches_nothing_is_an_error_even_beside_one_that_does(shop):
    with Agent(**flags(shop)) as agent:
        with pytest.raises(DbstarError, match="'ordrs' matches no model"):
            agent.dbt_audit("orders ordrs")
        with pytest.raises(DbstarError, match="leaves nothing"):
            agent.dbt_generate_tests("orders", exclude="orders")
        with pytest.raises(DbstarError, match="selector is empty"):
            agent.dbt_audit("")


def test_it_needs_a_project(cli, shop_path):
    result = cli("dbt", "audit", "--data", shop_path)
    assert result.exit_code == 2
    assert "--project-dir" in result.stderr


def test_it_can_be_cancelled(shop):
    cancellation = Cancellation()
    with Agent(**flags(shop)) as agent, pytest.raises(Cancelled):
        agent.dbt_audit(on_event=lambda _: cancellation.cancel(), cancellation=cancellation)


def test_markdown_keeps_data_as_text():
    message = "holds '<b>[x](y)</b>\n# @team' in order_id"
    finding = ModelFinding(
        "values", "warning", message, evidence_sql="SELECT '\n```'", model="m", file="m.sql"
    )
    text = Audit("findings", [], [finding], [], Usage()).to_markdown()
    assert r"'\<b\>\[x\](y)\</b\> #&#8203; @&#8203;team' in order_id" in text
    assert "  ````sql\n  SELECT '\n  ```'\n  ````\n" in text
