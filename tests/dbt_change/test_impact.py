"""`dbt impact` on a project that has never been built. One compile serves every case."""

import json
import shutil

import pytest

from dbstar import Agent, DbstarError
from tests.dbt_change import semantic
from tests.dbt_fix.projects import RENTALS, dbt, write

FILES = {
    "models/everyone_v1.sql": "SELECT * FROM {{ ref('rider_summary') }}",
    "models/everyone_v2.sql": "SELECT * EXCLUDE (total_spend) FROM {{ ref('rider_summary') }}",
    "models/both.sql": "SELECT rider_id, total_spend AS figure FROM {{ ref('everyone', v=1) }} "
    "UNION SELECT rider_id, member_minutes FROM {{ ref('everyone') }}",
    "models/scored.py": "def model(dbt, session):\n    return dbt.ref('everyone', v=1)",
    "models/fees.sql": "WITH raw AS (SELECT * FROM {{ source('till', 'fees') }}) "
    "SELECT id, pence / 100 AS fee FROM raw WHERE NOT is_void",
    "models/more.yml": "sources: [{name: till, tables: [{name: fees}]}]\n"
    "models: [{name: everyone, latest_version: 2, versions: [{v: 1}, {v: 2}]}]",
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("impact")
    project = shutil.copytree(RENTALS, folder / "rentals")
    write(project, semantic.FILES | FILES)
    run = dbt(project, "compile", "--full-refresh", target_path=folder / "target")
    assert run.succeeded, run.error
    with Agent(manifest=folder / "target/manifest.json", home=folder / "home") as agent:
        yield agent


def columns(entries):
    return {f"{entry.model}.{entry.column}" for entry in entries}


def test_a_value_is_followed_through_stars_unions_and_ephemeral_and_versioned_models(agent):
    impact = agent.dbt_impact("raw_charges.pence")

    assert columns(impact.columns) == {
        *(f"{model}.amount" for model in ("base_charges", "trip_charges", "trip_log")),
        *(f"{model}.total_spend" for model in ("rider_summary", "everyone.v1")),
        "both.figure",
    }
    assert (impact.metrics, impact.exposures, impact.tests) == (["takings"], ["board"], [])
    assert [(entry.model, entry.reason) for entry in impact.untraced] == [("scored", "It is a Python model.")]
    assert json.loads(json.dumps(agent.for_model(impact)))["columns"][0].keys() == {"model", "column"}


def test_a_column_that_decides_rows_reaches_all_that_reads_those(agent):
    impact = agent.dbt_impact("trip_charges.trip_id")

    assert (impact.columns, columns(impact.conditions)) == ([], {"trip_log.trip_id"})
    assert impact.metrics == ["ridden", "takings"] and "city_months" not in impact.models


def test_only_the_tests_that_name_an_affected_column_are_listed(agent):
    assert agent.dbt_impact("Base_Riders.CITY").tests == ["not_null_trip_log_city"]
    assert agent.dbt_impact("base_riders.joined_on").summary == "Nothing depends on base_riders.joined_on."


def test_a_source_whose_columns_nothing_lists_is_traced_by_its_readers(agent):
    assert columns(agent.dbt_impact("till.fees.pence").columns) == {"fees.fee"}
    assert columns(agent.dbt_impact("till.fees.is_void").conditions) == {"fees.is_void"}


def test_a_whole_model_and_names_that_mean_nothing(agent):
    assert agent.dbt_impact("everyone").models == ["both"]
    with pytest.raises(DbstarError, match="did you mean trip_log"):
        agent.dbt_impact("trip_lg")
    with pytest.raises(DbstarError, match="no column amont; did you mean amount"):
        agent.dbt_impact("trip_log.amont")
