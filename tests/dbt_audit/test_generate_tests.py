import json
import subprocess

import pytest

from dbstar import Agent
from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject
from tests.dbt_audit.shop import STAGING_YAML, flags


@pytest.fixture(scope="module")
def generated(shop):
    with Agent(**flags(shop)) as agent:
        return agent.dbt_generate_tests(everything=True)


def proposed(generated, kind):
    return {(test.model, *test.columns): test.arguments for test in generated.tests if test.test == kind}


def yaml_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.yml")}


def test_keys_of_seeds_views_and_ephemeral_models_but_no_amount(generated):
    assert set(proposed(generated, "unique")) == {
        *((seed, "id") for seed in ("raw_customers", "raw_orders", "raw_payments")),
        ("stg_payments", "payment_id"),
        ("int_order_payments", "order_id"),
        ("orders", "order_id"),
        ("customers", "customer_id"),
        ("customer_revenue", "customer_id"),
    }
    assert set(proposed(generated, "unique_combination")) == {("daily_sales", "order_date", "status")}


def test_a_reference_stays_in_its_layer(generated):
    parents = {key: arguments["to"] for key, arguments in proposed(generated, "relationships").items()}
    assert parents["raw_payments", "order_id"] == "ref('raw_orders')"
    assert parents["stg_orders", "customer_id"] == "ref('stg_customers')"
    assert parents["orders", "customer_id"] == "ref('customers')"
    assert ("orders", "order_id") not in parents


def test_no_values_of_names_or_personal_columns_however_renamed(generated):
    columns = {column for _, column in proposed(generated, "accepted_values")}
    assert columns == {"status", "payment_method", "Group"}


def test_what_nearly_holds_is_a_data_problem(generated):
    problems = {(finding.model, finding.check) for finding in generated.data_problems}
    assert problems == {("order_report", "grain"), ("recent_orders", "orphans"), ("recent_orders", "values")}
    assert ("recent_orders", "customer_id") not in proposed(generated, "relationships")


def test_a_disabled_test_stays_off_and_an_unbuilt_model_is_named(generated, shop):
    assert ("recent_orders", "order_date") not in proposed(generated, "not_null")
    assert [check.model for check in generated.not_checked] == ["unbuilt"]
    assert (generated.status, generated.applied) == ("incomplete", False)
    assert (shop / "models/staging/schema.yml").read_bytes() == STAGING_YAML.encode()


def test_the_printed_diff_applies_every_test_passes_and_a_second_run_adds_nothing(shop, shop_copy, cli):
    subprocess.run(["git", "init", "-q"], cwd=shop_copy.parent, check=True)
    for path in (shop_copy / "models/faulty").iterdir():
        path.unlink()
    before = yaml_files(shop_copy)
    printed = cli("dbt", "generate-tests", "--all", "--project-dir", shop_copy)
    assert printed.exit_code == 0
    assert not [line for line in printed.stdout.splitlines() if line[:1] == "-" and line[:4] != "--- "]
    assert yaml_files(shop_copy) == before
    subprocess.run(["git", "apply"], input=printed.stdout_bytes, cwd=shop_copy, check=True)
    staging = (shop_copy / "models/staging/schema.yml").read_bytes()
    assert staging.count(b"\n") == staging.count(b"\r\n") > STAGING_YAML.count("\n")

    run = DbtProject(load_settings(**flags(shop_copy))).run(["test"])
    assert {result.status for result in run.results} == {"pass"}, run.error
    assert len(run.results) > 50

    # With one test taken out again, it is all that a further run adds.
    patched = yaml_files(shop_copy)
    seeds = shop_copy / "seeds/schema.yml"
    seeds.write_text(seeds.read_text().rpartition("tests:")[0].rstrip(" "))
    again = json.loads(
        cli("dbt", "generate-tests", "--project-dir", shop_copy, "--all", "--apply", "--json").stdout
    )
    assert [(test["test"], test["columns"]) for test in again["tests"]] == [("not_null", ["amount"])]
    assert again["applied"]
    assert yaml_files(shop_copy) == patched
