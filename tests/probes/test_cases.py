import pytest

from dbstar.probes.panel import PROBES
from tests.probes import row_cases
from tests.probes.cases import CAUGHT, DUCKDB_CAUGHT, DUCKDB_QUIET, QUIET
from tests.probes.probing import assert_caught, assert_quiet


@pytest.mark.parametrize("case", CAUGHT + DUCKDB_CAUGHT, ids=lambda case: case.check)
def test_fault_is_caught(profiled, case):
    assert_caught(profiled, case)


@pytest.mark.parametrize("sql", QUIET + DUCKDB_QUIET, ids=lambda sql: "sql")
def test_correct_query_is_left_alone(profiled, sql):
    assert_quiet(profiled, sql)


def test_every_probe_has_a_case():
    covered = {case.check for case in (*CAUGHT, *row_cases.CAUGHT)}
    # These need a failing query, an audit, a family, dbt or Snowflake, and have tests of their own.
    assert {probe.name for probe in PROBES} - covered == {
        "runs",
        "family_members",
        "fanned_out_model",
        "mixed_zones",
        "skipped_metric",
    }
