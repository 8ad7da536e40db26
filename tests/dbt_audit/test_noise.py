"""One cause, one finding; the baseline; and the tests that a reviewer would merge."""

import pytest
import yaml

from dbstar import Agent, DbstarError
from dbstar.dbt_tools.audit.baseline import Baseline
from dbstar.dbt_tools.audit.rollup import rolled_up
from dbstar.dbt_tools.survey.findings import ModelFinding
from tests.dbt_fix.projects import dbt, flags, write

FILES = {
    "dbt_project.yml": "name: layers\nprofile: layers\n",
    "profiles.yml": "layers: {target: dev, outputs: {dev: {type: duckdb, path: layers.duckdb}}}",
    "dbt_packages/dbt_utils/dbt_project.yml": "name: dbt_utils\n",
    "dbt_packages/dbt_utils/macros/unique.sql": "{% test unique_combination_of_columns(model, "
    "combination_of_columns) %} select 1 where false {% endtest %}",
    "dbt_packages/dbt_utils/models/vendored.sql": "select 1 as id, null::int as total",
    "seeds/raw_orders.csv": "id,status,weight\n"
    + "".join(f"{n},{('open', 'paid')[n % 2]},\n" for n in range(40)),
    "seeds/raw_fees.csv": "order_id,fee\n" + "".join(f"{n},5\n" for n in range(30)),
    "seeds/raw_shops.csv": "id\n1\n",
    "models/stg_orders.sql": "select id as order_id, status, weight from {{ ref('raw_orders') }}",
    "models/orders_v1.sql": "select *, status = 'void' as is_void from {{ ref('stg_orders') }}",
    "models/orders_v2.sql": "select *, 2 as revision from {{ ref('stg_orders') }}",
    "models/daily.sql": "select status, order_id % 3 as shift, count(*) as n "
    "from {{ ref('orders') }} group by 1, 2",
    "models/schema.yml": """\
models:
  - name: stg_orders
    columns:
      - name: status
        description: Can be open, paid or refunded.
  - name: orders
    versions:
      - v: 1
      - v: 2
seeds:
  - name: raw_fees
    columns:
      - name: order_id
        description: The order that the fee applies to.
""",
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    directory = tmp_path_factory.mktemp("noise") / "layers"
    write(directory, FILES)
    assert dbt(directory, "build").succeeded
    with Agent(**flags(directory)) as agent:
        yield agent


def test_a_cause_is_reported_where_it_starts_and_a_package_only_when_selected(agent):
    report = agent.dbt_audit("stg_orders orders vendored")
    empty = [(f.model, f.column, f.also_in) for f in report.findings if f.check == "empty_column"]
    assert empty == [("stg_orders", "weight", ["orders.v1", "orders.v2"])]
    assert {f.file for f in report.findings if f.model == "vendored"} == {
        "dbt_packages/dbt_utils/models/vendored.sql"
    }


def test_with_a_baseline_only_new_findings_count(agent, tmp_path):
    path = tmp_path / "baseline.yml"
    with pytest.raises(DbstarError, match="--update-baseline"):
        agent.dbt_audit(baseline=path)
    first = agent.dbt_audit("stg_orders", baseline=path, update_baseline=True)
    assert (first.status, first.findings, first.known > 0) == ("clean", [], True)
    assert "40" not in path.read_text()

    whole = agent.dbt_audit(baseline=path)
    assert whole.status == "findings" and not {f.model for f in whole.findings} & {"stg_orders", "vendored"}


def test_a_known_finding_is_new_once_it_is_graver_or_much_larger(tmp_path):
    def orphans(severity, effect):
        return ModelFinding("orphans", severity, "", effect=effect, model="orders", column="customer_id")

    path = tmp_path / "baseline.yml"
    Baseline(path, may_be_missing=True).update([orphans("warning", 0.01)], ["orders"])
    known = Baseline(path, may_be_missing=False).knows
    cases = [("warning", 0.03), ("note", 0.01), ("error", 0.01), ("warning", 0.5)]
    assert [known(orphans(*case)) for case in cases] == [True, True, False, False]
    for text, reason in (("version: 2", "upgrade"), ("findings: 3", "isn't an audit baseline")):
        path.write_text(text)
        with pytest.raises(DbstarError, match=reason):
            Baseline(path, may_be_missing=True)


def test_a_long_list_is_rolled_up_and_keeps_each_error_and_fan_out():
    noise = [
        ModelFinding("empty_column", "warning", "", model=f"model_{n % 9}", column=f"c{n}") for n in range(90)
    ]
    grave = [ModelFinding("fan_out", "warning", "", model="m"), ModelFinding("nulls", "error", "", model="m")]
    *kept, rolled = rolled_up([*grave, *grave, *noise])
    assert (kept, rolled.count) == ([*grave, *grave], 90) and "in 9 models" in rolled.message


def test_the_default_tests_have_evidence_respect_the_project_and_are_not_repeated(agent):
    generated = agent.dbt_generate_tests()
    tests = {(test.model, test.test, *test.columns): test.arguments for test in generated.tests}
    assert tests == {
        ("raw_fees", "relationships", "order_id"): {"to": "ref('raw_orders')", "field": "id"},
        ("raw_fees", "not_null", "order_id"): {},
        ("stg_orders", "unique", "order_id"): {},
        ("stg_orders", "not_null", "order_id"): {},
        ("stg_orders", "accepted_values", "status"): {"values": ["open", "paid", "refunded", "void"]},
        ("daily", "unique_combination", "status", "shift"): {"combination_of_columns": ["status", "shift"]},
        ("daily", "not_null", "status"): {},
        ("daily", "not_null", "shift"): {},
    }
    assert "dbt_utils.unique_combination_of_columns" in generated.patch


def test_versions_share_the_tests_that_hold_for_all_of_them(agent):
    generated = agent.dbt_generate_tests("orders", everything=True, apply=True)
    entry = yaml.safe_load((agent.settings.project_dir / "models/schema.yml").read_text())["models"][1]
    assert generated.not_checked == []
    assert entry["columns"][0] == {"name": "order_id", "data_tests": ["unique", "not_null"]}
    assert {"not_null": {"arguments": {"column_name": "is_void"}}} in entry["versions"][0]["data_tests"]
