"""`dbt diff` through real git and real dbt."""

import json
from decimal import Decimal

import pytest

from dbstar import Agent, DbstarError
from tests.dbt_change import semantic
from tests.dbt_fix.projects import commit, digests, flags, replace, write


def test_a_refactor_is_identical_though_it_stamps_the_time_and_was_never_built(rentals, cli):
    replace(rentals, "city_months.sql", "AS trip_count", "AS trip_count, now() AS built_at")
    commit(rentals.parent)
    (rentals / "rentals.duckdb").unlink()
    replace(rentals, "city_months.sql", "COUNT(*)", "COUNT(trips.trip_id)")
    before = digests(rentals)

    run = cli("dbt", "diff", "--project-dir", rentals, "--json")

    result = json.loads(run.stdout)
    assert (run.exit_code, result["status"], result["edited"]) == (0, "identical", ["city_months"])
    (diff,) = result["diffs"]
    assert (diff["identical"], diff["rows_after"]) == (True, 5) and "built_at" in diff["note"]
    assert digests(rentals) == before


def test_a_changed_macro_is_followed_to_metrics_and_saved_questions(rentals, monkeypatch):
    monkeypatch.chdir(rentals)
    write(rentals, semantic.FILES)
    commit(rentals.parent)
    with Agent(**flags(rentals)) as agent:
        agent.save(agent.ask("total spend in rider summary").run_id, "spend")
        replace(rentals, "money.sql", "/ 100", "/ 10")
        replace(rentals, "base_riders.sql", "email AS", "upper(email) AS")
        result = agent.dbt_diff()
        shared = agent.for_model(result)

    assert (result.status, result.first_moved) == ("changed", ["base_charges", "base_riders"])
    diffs = {diff.model: diff for diff in result.diffs}
    log = diffs["trip_log"]
    assert (log.key, log.rows_changed, log.rows_added) == (["trip_id"], 7, 0)
    assert [(change.column, change.share) for change in log.columns_changed] == [("amount", 7 / 8)]
    assert (log.total("amount").before, log.total("amount").after) == (Decimal("26.7"), 267)
    assert diffs["trip_charges"].rows_changed == 7 and diffs["city_months"].identical
    assert [(e.name, e.before, e.after) for e in result.metrics] == [("takings", Decimal("26.7"), 267)]
    assert [(e.name, e.identical, e.after) for e in result.saved_questions] == [("spend", False, 267)]
    assert result.exposures == ["board"]
    assert diffs["base_riders"].samples[0].after == {"contact": "[masked]"}
    markdown = result.to_markdown()
    assert "| amount | 9 | 100% | 26.70 | 267 | 10 times |" in markdown
    assert "example.org" not in (markdown + json.dumps(shared)).lower()


def test_a_fan_out_breaks_a_test_and_the_probes_name_its_join(rentals):
    replace(rentals, "trip_log.sql", "'trip_charges'", "'base_charges'")
    (rentals / "models/reporting/city_months.sql").unlink()
    commit(rentals.parent)

    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_diff("HEAD~1")

    assert (result.status, result.first_moved) == ("broken", ["trip_log"])
    diffs = {diff.model: diff for diff in result.diffs}
    assert (diffs["trip_log"].rows_added, diffs["city_months"].note) == (2, "It is removed.")
    assert {"test", "fan_out"} <= {finding.check for finding in result.findings if finding.blocks}


def test_with_no_change_or_no_such_commit_dbt_is_not_run(rentals, tmp_path):
    with Agent(**flags(rentals)) as agent:
        result = agent.dbt_diff()
        assert (result.status, result.dbt_runs) == ("identical", 0)
        for base in ("nowhere", "--output=written", ""):
            with pytest.raises(DbstarError, match="git knows no commit"):
                agent.dbt_diff(base)
    bare = rentals.rename(tmp_path / "bare")
    with Agent(**flags(bare)) as agent, pytest.raises(DbstarError, match="isn't in a git repository"):
        agent.dbt_diff()
