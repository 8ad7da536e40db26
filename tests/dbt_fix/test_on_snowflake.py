import pytest
import yaml

from dbstar import Agent
from dbstar.core.errors import DbstarError
from tests.dbt_fix.projects import flags
from tests.snowflake.server import failure, rows, shared_server

GRANTS = ["privilege", "granted_on", "name"]
SETTINGS = '[dbt]\nscratch_role = "fixer"\nscratch_database = "fix_scratch"\n'
TOTALS = """\
{{ config(materialized='table', schema='sales', post_hook='delete from mended.raw.orders',
          grants={'select': ['reporter']}) }}
select customer_id, sum(amuont) as spent from {{ ref('stg_orders') }} group by 1
"""


@pytest.fixture
def server():
    server = shared_server()
    server.reset()
    server.reply("^SHOW (FUTURE )?GRANTS TO", rows(GRANTS))
    server.reply('^SHOW GRANTS TO ROLE "FIXER"', rows(GRANTS, ["CREATE SCHEMA", "DATABASE", "FIX_SCRATCH"]))
    server.execute("CREATE DATABASE IF NOT EXISTS mended", "CREATE DATABASE IF NOT EXISTS fix_scratch")
    yield server
    server.reset()


@pytest.fixture
def project(server, tmp_path):
    target = server.dbt_target(database="MENDED", role="BUILDER") | {"schema": "MARTS"}
    files = {
        "dbstar.toml": SETTINGS,
        "dbt_project.yml": "name: shop\nprofile: shop\n",
        "profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": target}}}),
        "models/schema.yml": "sources: [{name: raw, tables: [{name: orders}]}]\n"
        "models: [{name: totals, columns: [{name: customer_id, data_tests: [unique]}]}]",
        "models/stg_orders.sql": "select * from {{ source('raw', 'orders') }}",
        "models/totals.sql": TOTALS,
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def fix(project, *select):
    with Agent(**flags(project)) as agent:
        return agent.dbt_fix(select)


def test_it_builds_in_the_scratch_database_and_defers_to_what_is_built(server, project):
    server.execute(
        *(f"CREATE SCHEMA mended.{name}" for name in ("raw", "marts", "marts_sales")),
        "CREATE TABLE mended.raw.orders AS SELECT column1 AS customer_id, column2 AS amount "
        "FROM VALUES (1, 5), (1, 7), (2, 9)",
        "CREATE VIEW mended.marts.stg_orders AS SELECT * FROM mended.raw.orders",
        "CREATE TABLE mended.marts_sales.totals AS SELECT customer_id, SUM(amount) AS spent "
        "FROM mended.raw.orders GROUP BY 1",
    )
    server.requests.clear()

    result = fix(project, "totals")

    assert result.status == "fixed", result
    assert "+select customer_id, sum(amount) as spent" in result.patch
    assert [(diff.model, diff.identical, diff.rows_after) for diff in result.diffs] == [("totals", True, 2)]
    assert (result.checks[0].name, result.checks[0].outcome) == ("isolation", "passed")
    assert {login.arguments["roleName"].upper() for login in server.sent("/session/v1/login-request")} == {
        "FIXER"
    }
    openings = [" ".join(sql.lower().replace('"', "").split())[:90] for sql in server.statements]
    writes = [sql for sql in openings if sql.startswith(("create", "drop", "alter t", "delete", "grant"))]
    assert writes and all(" fix_scratch.dbstar_fix_" in sql for sql in writes)
    assert not any("stg_orders" in sql for sql in writes)
    schemas = server.execute("SHOW SCHEMAS IN DATABASE fix_scratch")
    assert not [schema for schema in schemas if schema[1].startswith("DBSTAR")]


UNPROVEN = [
    ('ROLE "PUBLIC"', failure(3001, "Insufficient privileges"), "can't all be read"),
    ("USER", rows(GRANTS, ["INSERT", "TABLE", "MENDED.RAW.ORDERS"]), "can write outside FIX_SCRATCH"),
]


@pytest.mark.parametrize(("holder", "reply", "reason"), UNPROVEN)
def test_it_refuses_unproven_isolation(server, project, holder, reply, reason):
    server.reply(f"^SHOW GRANTS TO {holder}", reply)
    server.requests.clear()
    with pytest.raises(DbstarError, match=f"{reason}.*accept_unproven_isolation"):
        fix(project)
    assert {sql.split()[0] for sql in server.statements} <= {"SELECT", "SHOW"}


def test_the_user_may_accept_unproven_isolation(server, project):
    (project / "dbstar.toml").write_text(SETTINGS + "accept_unproven_isolation = true\n")
    # It stops at the parse, which spares a build.
    (project / "models/totals.sql").write_text("{% if %}")
    server.reply("^SHOW GRANTS", failure(3001, "Insufficient privileges"))
    outcomes = {check.name: check.outcome for check in fix(project).checks}
    assert outcomes == {"isolation": "waived", "parse": "failed"}


def test_a_role_that_can_write_elsewhere_is_refused_even_then(server, project):
    (project / "dbstar.toml").write_text(SETTINGS + "accept_unproven_isolation = true\n")
    server.reply('^SHOW GRANTS TO ROLE "FIXER"', rows(GRANTS, ["OWNERSHIP", "SCHEMA", "MENDED.MARTS"]))
    with pytest.raises(DbstarError, match="The role fixer can write outside FIX_SCRATCH, by OWNERSHIP"):
        fix(project)


def test_it_needs_a_scratch_role_and_database(project):
    (project / "dbstar.toml").unlink()
    with pytest.raises(DbstarError, match="`dbstar doctor` prints the set-up"):
        fix(project)
