"""`dbt fix` with no model, through real dbt. Each run costs seconds, so each carries several faults."""

import datetime as dt
import json
import tempfile

import duckdb
import pytest

from dbstar import Agent
from dbstar.core.errors import DbstarError
from tests.dbt_fix.projects import RENTALS, digests, find, flags, git_apply, replace

UNIT_TEST = """
unit_tests:
- name: pence_are_pounds
  model: base_charges
  given: [{input: "ref('raw_charges')", rows: [{id: 1, pence: 250}]}]
  expect: {rows: [{charge_id: 1, amount: 2.5}]}
"""


def sql_files(directory):
    return {name: digest for name, digest in digests(directory).items() if name.endswith(".sql")}


def test_the_patch_restores_the_project_and_nothing_of_the_users_is_touched(
    rentals, cli, tmp_path, monkeypatch
):
    replace(rentals, "rider_summary.sql", "}}_minutes\n    {%- endfor", "}}_minuts\n    {%- endfor")
    replace(rentals, "city_months.sql", "riders.state", "state")
    replace(rentals, "city_months.sql", "BY 1, 2", "BY 1")
    before = digests(rentals)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))

    run = cli("dbt", "fix", "--project-dir", rentals, "--json")

    result = json.loads(run.stdout)
    assert (run.exit_code, result["status"], result["applied"]) == (0, "fixed", False)
    assert {(d["node"], d["kind"], d["mended_by"]) for d in result["diagnoses"]} == {
        ("rider_summary", "misspelt_column", "rule"),
        ("city_months", "ambiguous_column", "rule"),
        ("city_months", "group_by", "rule"),
    }
    assert {d["model"]: (d["identical"], d["rows_after"]) for d in result["diffs"]} == {
        "rider_summary": (True, 5),
        "city_months": (True, 5),
    }
    assert {check["outcome"] for check in result["checks"]} == {"passed"}
    assert digests(rentals) == before
    assert not list((tmp_path / "temporary").iterdir())
    git_apply(rentals, result["patch"])
    assert sql_files(rentals) == sql_files(RENTALS)


def test_apply_mends_a_project_that_was_never_built(rentals, cli):
    (rentals / "rentals.duckdb").unlink()
    (rentals / "models/unit.yml").write_text(UNIT_TEST)
    replace(rentals, "base_charges.sql", "'pence'", "'pennce'")
    replace(rentals, "base_riders.sql", "'raw_riders'", "'base_riders'")

    run = cli("dbt", "fix", "--project-dir", rentals, "--apply")

    assert (run.exit_code, "The patch is written." in run.stdout) == (0, True), run.output
    assert sql_files(rentals) == sql_files(RENTALS)
    assert not (rentals / "rentals.duckdb").exists()


def test_apply_refuses_when_a_file_has_changed_meanwhile(rentals):
    replace(rentals, "city_months.sql", "riders.city", "riders.citty")

    def edit_meanwhile(event):
        if event.kind == "repairing":
            replace(rentals, "base_riders.sql", "full_name", "full_name AS name")

    with Agent(**flags(rentals)) as agent, pytest.raises(DbstarError, match=r"base_riders\.sql has changed"):
        agent.dbt_fix("city_months", apply=True, on_event=edit_meanwhile)
    assert "citty" in find(rentals, "city_months.sql").read_text()


def test_bad_rows_are_shown_at_their_source_and_nothing_is_patched(rentals, cli):
    replace(rentals, "raw_riders.csv", "5,Eli", "4,Eli")
    replace(rentals, "raw_charges.csv", "1,101,150", "1,101,-150")
    replace(rentals, "raw_trips.csv", "103,2", "103,9")
    (rentals / "tests").mkdir()
    (rentals / "tests/no_refunds.sql").write_text("SELECT * FROM {{ ref('base_charges') }} WHERE amount < 0")
    before = digests(rentals)

    run = cli("dbt", "fix", "--project-dir", rentals, "--apply", "--json")

    result = json.loads(run.stdout)
    assert (run.exit_code, result["status"], result["patch"]) == (1, "data_problem", "")
    assert {d["source"]: [row[:2] for row in d["rows"]] for d in result["diagnoses"]} == {
        "raw_riders": [[4, "Di Novak"], [4, "Eli Wong"]],
        "raw_charges": [[1, 101]],
        "raw_trips": [[103, 9]],
    }
    assert digests(rentals) == before


def test_a_fan_out_is_blamed_on_its_join_and_a_toss_up_is_left_alone(rentals):
    (rentals / "rentals.duckdb").unlink()
    replace(rentals, "trip_log.sql", "'trip_charges'", "'base_charges'")
    replace(rentals, "city_months.sql", "riders.state", "state")

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_fix()

    assert (result.status, result.patch, result.unverified_patch) == ("not_fixed", "", "")
    toss_up, fan_out = result.diagnoses
    assert (toss_up.node, toss_up.kind) == ("city_months", "ambiguous_column")
    assert "trips.state or riders.state" in toss_up.cause
    assert (fan_out.node, fan_out.kind, fan_out.blame) == ("trip_log", "fan_out", "code")
    assert "charges.trip_id = trips.trip_id" in fan_out.cause


def test_a_rename_that_drops_a_conversion_is_never_mended(rentals):
    replace(rentals, "base_charges.sql", "{{ pounds('pence') }} AS amount", "pence AS charge_amount")

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_fix()

    (diagnosis,) = result.diagnoses
    assert (result.status, result.patch, result.unverified_patch) == ("not_fixed", "", "")
    assert (diagnosis.node, diagnosis.column, diagnosis.line) == ("base_charges", "charge_amount", 4)
    assert "from 26.70 to 2,670 (100 times)" in diagnosis.cause


def test_a_rename_promised_through_a_star_is_undone_and_bad_rows_do_not_hold_that_back(rentals):
    (rentals / "models/people.sql").write_text("SELECT * FROM {{ ref('base_riders') }}")
    (rentals / "models/names.sql").write_text("SELECT full_name FROM {{ ref('people') }}")
    (rentals / "models/people.yml").write_text("models: [{name: people, columns: [{name: full_name}]}]")
    replace(rentals, "base_riders.sql", "full_name", "full_name AS rider")
    replace(rentals, "raw_trips.csv", "member,finished,2024-04-07", "member,lost,2024-04-07")

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_fix(apply=True)

    undone, bad_rows = result.diagnoses
    assert (result.status, result.applied, undone.patch) == ("data_problem", True, result.patch)
    assert (bad_rows.node, bad_rows.column, bad_rows.patch) == ("raw_trips", "state", "")
    assert find(rentals, "base_riders.sql").read_text() == find(RENTALS, "base_riders.sql").read_text()


def test_each_diagnosis_has_a_place_and_evidence_that_can_be_read(rentals):
    files = {
        "seeds/raw_fines.csv": "id,fine\n1,unpaid\n2,15\n3,20\n",
        "models/fines.sql": "SELECT id, fine * 2 AS doubled FROM {{ ref('raw_fines') }}",
        "models/commas.sql": "SELECT\n    rider_id,,\n    city\nFROM {{ ref('base_riders') }}",
        "models/short.sql": "SELECT trip_id, minutes < 10 AS is_short FROM {{ ref('base_trips') }}",
        "models/long.sql": "SELECT trip_id, minutes, minutes AS planned FROM {{ ref('base_trips') }}",
        "macros/differ.sql": "{% test differ(model) %} SELECT 1 FROM {{ model }} WHERE minutes = planned "
        "{% endtest %}",
        "models/more.yml": "models: [{name: long, data_tests: [differ]}]\n"
        "unit_tests: [{name: ten_is_short, model: short, expect: {rows: [{trip_id: 1, is_short: true}]},\n"
        """  given: [{input: "ref('base_trips')", rows: [{trip_id: 1, minutes: 10}]}]}]""",
    }
    for name, text in files.items():
        (rentals / name).write_text(text, encoding="utf-8")
    replace(rentals, "money.sql", "/ 100", "/ 10")

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_fix()

    found = {diagnosis.node: diagnosis for diagnosis in result.diagnoses}
    assert (found["raw_fines"].column, found["raw_fines"].rows) == ("fine", [["unpaid"]])
    assert (found["commas"].line, found["commas"].code) == (2, "rider_id,,")
    assert (found["short"].column, found["short"].rows[0][-1]) == ("is_short", "False (expected True)")
    assert (found["long"].columns, found["long"].rows[0]) == (["minutes", "planned"], [12, 12])
    moved = found["base_charges"]
    assert (moved.kind, moved.column, moved.blame) == ("numbers_moved", "amount", "code")
    assert result.first_moved == ["base_charges"]


def test_a_slip_in_a_microbatch_model_is_found_in_its_batch(rentals):
    begin = dt.datetime.now(dt.UTC).date()
    config = (
        "materialized='incremental', incremental_strategy='microbatch', event_time='started_on', "
        f"batch_size='year', begin='{begin}'"
    )
    (rentals / "models/batched.sql").write_text(
        f"{{{{ config({config}) }}}} SELECT started_on, minuets FROM {{{{ ref('base_trips') }}}}"
    )

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_fix("batched")

    assert result.status == "fixed" and "SELECT started_on, minutes FROM" in result.patch


def test_a_join_that_a_filter_makes_safe_is_not_blamed(rentals):
    (rentals / "models/priced.sql").write_text(
        "WITH prices AS (FROM (VALUES ('member', 1, false), ('member', 2, true)) "
        "AS p (plan, price, is_current)) "
        "SELECT trips.trip_id, prices.price, charges.amount FROM {{ ref('base_trips') }} AS trips "
        "JOIN {{ ref('base_charges') }} AS charges ON charges.trip_id = trips.trip_id "
        "JOIN prices ON prices.plan = trips.plan WHERE prices.is_current"
    )
    (rentals / "models/priced.yml").write_text(
        "models: [{name: priced, columns: [{name: trip_id, data_tests: [unique]}]}]"
    )

    with Agent(**flags(rentals)) as agent:
        (diagnosis,) = agent.dbt_fix("priced").diagnoses

    assert diagnosis.cause.startswith("Its join to charges on charges.trip_id = trips.trip_id fans out")


def test_a_source_in_a_file_has_a_lineage_and_evidence_that_the_user_can_run(rentals, monkeypatch):
    (rentals.parent / "docks.csv").write_text("id,name\n7,Quay\n8,Park\n9,Mill\n6,Lock\n7,Pier\n")
    (rentals / "models/docks.sql").write_text("SELECT id AS dock_id FROM {{ source('files', 'docks') }}")
    (rentals / "models/docks.yml").write_text(
        "sources: [{name: files, meta: {external_location: '../{name}.csv'}, tables: [{name: docks}]}]\n"
        "models: [{name: docks, columns: [{name: dock_id, data_tests: [unique]}]}]"
    )

    with Agent(**flags(rentals)) as agent:
        (diagnosis,) = agent.dbt_fix("docks").diagnoses

    assert (diagnosis.source, diagnosis.rows) == ("files.docks", [[7, "Quay"], [7, "Pier"]])
    monkeypatch.chdir(rentals)
    with duckdb.connect() as connection:
        assert connection.execute(diagnosis.evidence_sql).fetchall() == [(7, "Quay"), (7, "Pier")]


def test_a_sound_project_is_clean_and_its_hooks_do_not_run(rentals):
    hook = "DROP TABLE landing.raw_riders"
    replace(rentals, "dbt_project.yml", "vars:", f"on-run-start: {hook}\nvars:")
    replace(rentals, "base_riders.sql", "WITH", f"{{{{ config(pre_hook='{hook}') }}}} WITH")

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_fix("base_riders")

    assert (result.status, result.diagnoses, result.dbt_runs) == ("clean", [], 1)


def test_a_macro_cannot_write_to_the_users_database(rentals):
    database = rentals / "rentals.duckdb"
    statements = f"ATTACH '{database}' AS own; DELETE FROM own.landing.raw_riders"
    replace(rentals, "base_riders.sql", "WITH", f'{{% do run_query("{statements}") %}} WITH')

    with Agent(**flags(rentals)) as agent, pytest.raises(DbstarError, match="reaches outside the copy"):
        agent.dbt_fix("base_riders")
    with duckdb.connect(database) as connection:
        assert connection.execute("SELECT count(*) FROM landing.raw_riders").fetchall() == [(5,)]
