"""`dbt write`, with the built-in planner and with scripted replies."""

import json

import pytest
import yaml

from dbstar import Agent
from dbstar.dbt_tools.write.draft import Move
from dbstar.dbt_tools.write.licence import is_mentioned
from tests.dbt_fix.projects import digests, find, flags, git_apply


def test_with_no_model_a_question_becomes_a_tested_model_in_the_projects_style(rentals, cli):
    request = "Create a model called plan_minutes of total trip log minutes by trip log plan"

    run = cli("dbt", "write", request, "--project-dir", rentals, "--apply", "--json")

    result = json.loads(run.stdout)
    assert (run.exit_code, result["status"], result["models"]) == (0, "written", ["plan_minutes"]), result
    assert [(diff["model"], diff["rows_after"]) for diff in result["diffs"]] == [("plan_minutes", 2)]
    sql = (rentals / "models/reporting/plan_minutes.sql").read_text()
    assert "FROM {{ ref('trip_log') }}" in sql and "\n    , SUM(" in sql and "ORDER BY" not in sql
    (entry,) = yaml.safe_load((rentals / "models/reporting/schema.yml").read_text())["models"]
    assert entry["columns"][0]["data_tests"] == ["unique", "not_null"]
    assert all(part["description"] for part in (entry, *entry["columns"]))

    refused = cli("dbt", "write", "Make the models nicer", "--project-dir", rentals)
    assert refused.exit_code == 1 and "Without --model" in refused.stdout


def test_a_hook_and_a_number_that_was_not_asked_for_are_rejected_before_the_right_patch(rentals, model):
    sound = find(rentals, "rider_summary.sql").read_text()
    right = sound.replace("AS total_spend\n", "AS total_spend\n        , COUNT(*) AS trip_count\n").replace(
        "per_rider.total_spend\n", "per_rider.total_spend\n    , per_rider.trip_count\n"
    )
    hooked = "{{ config(post_hook='DELETE FROM landing.raw_trips') }}" + right
    disturbing = right.replace("SUM(amount)", "MAX(amount)")
    described = {"key": ["rider_id"], "columns": [{"name": "trip_count", "description": "Trips {{ paid }}."}]}
    step = {"model": "rider_summary", "task": "Count each rider's trips."}
    model.script(
        planner=[{"steps": [step], "moves": [{"model": "rider_summary", "column": "total_spend"}]}],
        coder=[{"code": code, **described} for code in (hooked, disturbing, right)],
        router=[{"action": "rewrite", "model": "rider_summary"}],
        verifier=[{"verdict": "pass"}],
    )
    before = digests(rentals)

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_write("Add the number of trips to rider_summary")

    assert result.status == "written", result.text
    assert model.roles == ["planner", "coder", "coder", "router", "coder", "verifier"]
    last = model.prompts("coder")[-1]
    assert "post_hook" in last and "It changes total_spend in rider_summary" in last
    assert "example.org" not in "".join(model.prompts())
    assert [(d.model, d.columns_added, d.has_moved) for d in result.diffs] == [
        ("rider_summary", ["trip_count"], False)
    ]
    assert digests(rentals) == before
    git_apply(rentals, result.patch)
    assert find(rentals, "rider_summary.sql").read_text() == right
    assert "Trips { { paid }}." in (rentals / "models/schema.yml").read_text()


@pytest.mark.parametrize(
    ("move", "request_", "expected"),
    [
        (Move("customers", "customer_lifetime_value"), "Lifetime value should leave out returns", True),
        (Move("stg_payments", "amount"), "Convert payment amounts to euros", True),
        (Move("orders", "amount"), "Add the customer's name to orders", False),
        (Move("stg_orders"), "Exclude test orders everywhere", True),
        (Move("orders"), "Add the customer's name to orders", False),
        (Move("customers"), "Exclude test orders everywhere", False),
    ],
)
def test_a_plan_may_move_only_what_the_request_has_words_for(move, request_, expected):
    assert is_mentioned(move, request_) == expected
