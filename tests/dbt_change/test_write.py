"""`dbt write`, with the built-in planner and with scripted replies."""

import json
import re
from functools import reduce

import pytest
import yaml

from dbstar import Agent
from dbstar.core.errors import StepError
from dbstar.dbt_tools.write.draft import Move
from dbstar.dbt_tools.write.licence import is_mentioned
from dbstar.dbt_tools.write.redescribing import redescribed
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
    schema = rentals / "models/schema.yml"
    schema.write_text(schema.read_text() + "  - name: first_trip_on\n    description: The day itself.\n")
    sound = find(rentals, "rider_summary.sql").read_text()
    edits = [
        {"old": "AS total_spend\n", "new": "AS total_spend\n        , COUNT(*) AS trip_count\n"},
        {"old": "per_rider.total_spend\n", "new": "per_rider.total_spend\n    , per_rider.trip_count\n"},
        {"old": "MIN(started_on)", "new": "LAST_DAY(MIN(started_on))"},
    ]
    right = reduce(lambda text, edit: text.replace(edit["old"], edit["new"]), edits, sound)
    hooked = {"code": "{{ config(post_hook='DELETE FROM landing.raw_trips') }}" + right}
    unplaced = {"edits": [{"old": "total_spend", "new": "spend"}]}
    disturbing = {"code": right.replace("SUM(amount)", "MAX(amount)")}
    columns = {"trip_count": "Trips {{ paid }}.", "first_trip_on": "Its month's end.", "rider_id": "Unasked."}
    described = {"key": ["rider_id"], "columns": [{"name": n, "description": d} for n, d in columns.items()]}
    step = {"model": "rider_summary", "task": "Count each rider's trips."}
    moves = [{"model": "rider_summary", "column": name} for name in ("total_spend", "first_trip_on")]
    model.script(
        planner=[{"steps": [step], "moves": moves}],
        coder=[code | described for code in (unplaced, hooked, disturbing, {"edits": edits})],
        router=[{"action": "rewrite", "model": "rider_summary"}],
        verifier=[{"verdict": "pass"}],
    )
    before = digests(rentals)

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_write("Add the number of trips to rider_summary; put first_trip_on at month end")

    assert result.status == "written", result.text
    assert model.roles == ["planner", "coder", "coder", "coder", "router", "coder", "verifier"]
    planned, last, judged = (model.prompts(role)[-1] for role in ("planner", "coder", "verifier"))
    assert "The day itself." in planned and '"cancelled"' in planned
    assert "The day itself." in last and "and is 2 times" in last
    assert "post_hook" in last and "It changes total_spend in rider_summary" in last
    assert re.search(r"changed rider_id \S+: first_trip_on \S+ -> \S+-(28|29|3[01])", judged)
    assert '["rider_id", "trip_count"' in judged and "first_trip_on: Its month's end." in judged
    assert "trip_count: 2 NULL; 2 to 3, adding up to 7" in judged and "unique(rider_id)" in last
    assert '"[masked]", "2024-03-31"' in judged
    assert "example.org" not in "".join(model.prompts())
    (diff,) = result.diffs
    assert (diff.columns_added, [c.column for c in diff.columns_changed]) == (
        ["trip_count"],
        ["first_trip_on"],
    )
    assert digests(rentals) == before
    git_apply(rentals, result.patch)
    assert find(rentals, "rider_summary.sql").read_text() == right
    assert [c.get("description") for c in yaml.safe_load(schema.read_text())["models"][-1]["columns"]] == [
        None,
        "Its month's end.",
        "Trips { { paid }}.",
    ]


ENTRY = "models:\n  - name: orders\n    columns:\n      - name: Total  # gross\n{}\n      - name: tax\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("        description: Gross. # ours\n", "        description: Net of tax. # ours\n"),
        ("        description: >\n          All\n          of it.\n", '        description: "Net of tax."\n'),
        ("        description:\n", "        description: Net of tax.\n"),
        ("        tests: [not_null]\n", '        description: "Net of tax."\n        tests: [not_null]\n'),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_redefined_column_gets_its_new_description_and_nothing_else_changes(before, after, ending):
    before, after = (ENTRY.format(part).replace("\n", ending) for part in (before, after))

    assert redescribed(before, "orders", "total", "Net of tax.") == after


@pytest.mark.parametrize(
    "written", ["description: \"{{ doc('total') }}\"", "description: &gross Gross\n        meta: {a: *gross}"]
)
def test_a_description_that_others_share_is_left(written):
    with pytest.raises(StepError):
        redescribed(ENTRY.format(f"        {written}"), "orders", "total", "Net of tax.")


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
