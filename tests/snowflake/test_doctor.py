import json
import re

import duckdb
import pytest
from typer.testing import CliRunner

from dbstar.cli import build_app
from dbstar.core.errors import DbstarError
from dbstar.warehouse.snowflake.grants import write_access
from dbstar.warehouse.snowflake.isolation import Isolation
from tests import scripted_model
from tests.scripted_model import completion
from tests.snowflake.server import LOGIN, failure, rows


def script_grants(server, held, future=None):
    server.reply("^SHOW GRANTS", rows(["privilege", "granted_on", "name"]))
    server.reply("^SHOW FUTURE GRANTS", rows(["privilege", "grant_on", "name"]))
    for holder, grants in held.items():
        server.reply(f"^SHOW GRANTS TO {holder}$", rows(["privilege", "granted_on", "name"], *grants))
    for holder, grants in (future or {}).items():
        server.reply(f"^SHOW FUTURE GRANTS TO {holder}$", rows(["privilege", "grant_on", "name"], *grants))


def doctor(*arguments):
    result = CliRunner().invoke(build_app(), ["doctor", "--json", *arguments], catch_exceptions=False)
    report = json.loads(result.stdout)
    return result.exit_code, {item["name"]: item for item in report["checks"]}, report["grants"]


@pytest.fixture
def named(server, tmp_path, monkeypatch):
    server.write_connections(tmp_path, monkeypatch, database="STORE", role="READER", warehouse="xs")
    return ("--connection", "fake")


@pytest.fixture
def local(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("CREATE TABLE orders AS SELECT 1 AS id")
    return ("--data", "shop.duckdb")


def test_write_access_follows_every_kind_of_inheritance(server, connect):
    held = {
        'ROLE "READER"': [
            ["SELECT", "TABLE", "STORE.PUBLIC.ORDERS"],
            ["USAGE", "DATABASE", "STORE"],
            ["OPERATE", "WAREHOUSE", "XS"],
            ["USAGE", "ROLE", '"Loader"'],
            ["USAGE", "DATABASE_ROLE", "LEDGER.EDITOR"],
        ],
        'ROLE "Loader"': [["INSERT", "TABLE", '"my.db".S.T'], ["USAGE", "ROLE", "READER"]],
        'DATABASE ROLE "LEDGER"."EDITOR"': [["CREATE TABLE", "SCHEMA", "LEDGER.PUBLIC"]],
        'ROLE "PUBLIC"': [
            ["USAGE", "PROCEDURE", 'OPS.S."PURGE(DAYS NUMBER):VARCHAR"'],
            ["USAGE", "DATABASE_ROLE", "SNOWFLAKE.CORTEX_USER"],
            ["VIEW LINEAGE", "ACCOUNT", "AB12345"],
        ],
    }
    script_grants(server, held, {'ROLE "Loader"': [["OWNERSHIP", "TABLE", "LATER.<TABLE>"]]})
    access = write_access(connect().session)
    assert set(access.databases) == {"my.db", "LEDGER", "OPS", "LATER"}
    assert (
        str(access.databases["LEDGER"][0]) == "CREATE TABLE on schema LEDGER.PUBLIC (through LEDGER.EDITOR)"
    )
    assert (access.account, access.unread) == ([], [])


def test_a_users_other_roles_count_when_secondary_roles_are_on(server, connect):
    script_grants(server, {'ROLE "ADMIN"': [["MANAGE GRANTS", "ACCOUNT", "AB12345"]]})
    server.reply('^SHOW GRANTS TO USER "ME"', rows(["role", "granted_to"], ["ADMIN", "USER"]))
    session = connect().session
    assert not write_access(session, "scratch").account
    [grant] = write_access(session, "scratch", user="ME").account
    assert grant.privilege == "MANAGE GRANTS"


def test_grants_that_cannot_be_read_in_full_prove_nothing(server, connect):
    script_grants(server, {'ROLE "READER"': [["SELECT", "TABLE", "A.B.C"]] * 10_000})
    server.reply('^SHOW GRANTS TO ROLE "PUBLIC"', failure(3001, "Insufficient privileges"))
    assert re.search("stopped at 10,000.*Insufficient", " ".join(write_access(connect().session).unread))


def test_doctor_says_what_an_emulator_lacks_and_changes_nothing(server, named):
    status, checks, grants = doctor(*named)
    assert status == 0
    outcomes = [checks[name]["outcome"] for name in ("connection", "tables", "role", "EXPLAIN", "model")]
    assert outcomes == ["passed", "passed", "not_run", "warning", "not_run"]
    assert "schema by default" in checks["sharing"]["detail"]
    assert {sql.split()[0] for sql in server.statements} <= {"SELECT", "SHOW", "EXPLAIN"}
    assert "GRANT USAGE ON WAREHOUSE XS TO ROLE DBSTAR_READER;" in grants
    assert "GRANT SELECT ON FUTURE VIEWS IN DATABASE STORE TO ROLE DBSTAR_READER;" in grants
    assert "GRANT USAGE, CREATE SCHEMA ON DATABASE DBSTAR_SCRATCH TO ROLE DBSTAR_SCRATCH;" in grants


def test_doctor_passes_an_account_that_replies_as_documented(server, named, tmp_path):
    (tmp_path / "dbstar.toml").write_text(
        '[access]\ninclude = ["orders", "web*"]\n'
        '[dbt]\nscratch_role = "fixer"\nscratch_database = "sandbox"\n'
    )
    script_grants(server, {'ROLE "FIXER"': [["CREATE SCHEMA", "DATABASE", "SANDBOX"]]})
    server.reply("^EXPLAIN", rows(["content"], ['{"GlobalStats": {"bytesAssigned": 1024}}']))
    server.reply("^SELECT CURRENT_SECONDARY", rows(["roles"], ['{"roles":"","value":""}']))
    server.reply("^SHOW PARAMETERS LIKE 'STATEMENT", rows(["key", "value"], ["STATEMENT_TIMEOUT", "300"]))
    status, checks, grants = doctor(*named)
    assert status == 0
    assert {name for name, item in checks.items() if item["outcome"] != "passed"} == {"model", "dbt"}
    assert 'GRANT SELECT ON TABLE STORE.RAW."Web Events" TO ROLE DBSTAR_READER;' in grants
    assert "ALL TABLES" not in grants
    assert "CREATE TRANSIENT DATABASE IF NOT EXISTS SANDBOX;" in grants


def test_doctor_warns_of_roles_that_can_write_and_fails_a_missing_feature(server, named, tmp_path):
    (tmp_path / "dbstar.toml").write_text('[dbt]\nscratch_role = "reader"\nscratch_database = "sandbox"\n')
    script_grants(server, {'ROLE "READER"': [["DELETE", "TABLE", "STORE.PUBLIC.ORDERS"]]})
    server.reply("^SELECT CURRENT_SECONDARY", rows(["roles"], ['{"roles":"SYSADMIN","value":"ALL"}']))
    server.reply("^SELECT EDITDISTANCE", failure(2140, "Unknown function EDITDISTANCE"))
    status, checks, _ = doctor(*named)
    assert (status, checks["EDITDISTANCE"]["outcome"]) == (1, "failed")
    assert {checks[name]["outcome"] for name in ("role", "scratch role", "secondary roles")} == {"warning"}
    assert "in STORE, by DELETE on table STORE.PUBLIC.ORDERS" in checks["role"]["detail"]


def test_a_failed_login_is_tried_once_and_the_other_parts_are_still_checked(server, named):
    server.reply("", failure(390100, "Incorrect username or password was specified."), LOGIN)
    status, checks, _ = doctor(*named)
    assert (status, list(checks), len(server.sent(LOGIN))) == (2, ["connection", "model", "dbt"], 1)
    assert "Incorrect username" in checks["connection"]["detail"]


def test_a_role_that_sees_nothing_still_gets_its_grants(server, named):
    server.reply("^SHOW DATABASES", rows(["name", "kind"]))
    status, checks, grants = doctor(*named)
    assert (status, checks["tables"]["outcome"]) == (2, "failed")
    assert "GRANT USAGE ON DATABASE STORE TO" in grants


def test_doctor_on_duckdb(local):
    status, checks, grants = doctor(*local)
    assert (status, grants, list(checks)) == (0, None, ["connection", "tables", "sharing", "model", "dbt"])
    shown = CliRunner().invoke(build_app(), ["doctor", *local]).stdout
    assert re.search(r"passed +tables +Tables: 1\.", shown)


def test_doctor_sends_the_model_the_real_schemas(local, model):
    model.refuse = lambda _: completion("{}")
    assert doctor(*local)[1]["model"]["outcome"] == "passed"
    sent = {request["response_format"]["json_schema"]["name"] for request in model.requests}
    assert {"Proposal", "Code", "Solution", "Review"} <= sent
    refusal = scripted_model.failure(400, "output_config.format.schema: too complex")
    model.refuse = lambda request: (
        refusal if "json_schema" in request["response_format"] else completion("{}")
    )
    checked = doctor(*local)[1]["model"]
    assert (checked["outcome"], "too complex" in checked["detail"]) == ("warning", True)
    model.refuse = lambda _: scripted_model.failure(401, "Wrong key")
    status, checks, _ = doctor(*local)
    assert (status, checks["model"]["outcome"], checks["tables"]["outcome"]) == (2, "failed", "passed")


STOCK = {
    'ROLE "PUBLIC"': [
        ["USAGE", "ROLE", "SNOWFLAKE_LEARNING_ROLE"],
        ["USAGE", "DATABASE_ROLE", "ALERT_VIEWER"],
        ["USAGE", "DATABASE_ROLE", "NEW_FEATURE_USER"],
        ["USAGE", "PROCEDURE", 'SNOWFLAKE.LOCAL."SET_UP():VARCHAR"'],
        ["MANAGE ARTIFACT PUBLICATION", "ACCOUNT", "AB12345"],
    ],
    'ROLE "SNOWFLAKE_LEARNING_ROLE"': [["CREATE SCHEMA", "DATABASE", "SNOWFLAKE_LEARNING_DB"]],
    'ROLE "FIXER"': [["CREATE SCHEMA", "DATABASE", "SANDBOX"]],
}


@pytest.fixture
def stock(server, tmp_path):
    (tmp_path / "dbstar.toml").write_text('[dbt]\nscratch_role = "fixer"\nscratch_database = "sandbox"\n')
    script_grants(server, STOCK)
    server.reply("^SHOW GRANTS TO (DATABASE ROLE|USER)", failure(2003, "It does not exist."))
    server.reply('^SHOW GRANTS TO USER "Ann Lee"', rows(["role"], ["FIXER"]))
    server.reply("^SHOW DATABASE ROLES", rows(["name"], ["NEW_FEATURE_USER"]))
    server.reply(r"^SELECT CURRENT_USER", rows(["name"], ["Ann Lee"]))


def test_a_stock_account_is_isolated_unless_the_data_is_in_its_playground(stock, connect):
    isolation = Isolation(connect().session, "fixer", "SANDBOX")
    assert isolation.doubt({"STORE"}) is None
    with pytest.raises(DbstarError, match="CREATE SCHEMA on database SNOWFLAKE_LEARNING_DB"):
        isolation.doubt({"SNOWFLAKE_LEARNING_DB"})


def test_doctor_foresees_what_dbt_fix_would_refuse(stock, server, named):
    _, checks, grants = doctor(*named)
    assert [checks[name]["outcome"] for name in ("role", "scratch role")] == ["passed", "passed"]
    assert 'TO USER "Ann Lee";' in grants
    server.reply('^SHOW GRANTS TO USER "Ann Lee"', rows(["role"], ["FIXER"], ["LOADER"]))
    server.reply('ROLE "LOADER"', rows(["privilege", "granted_on", "name"], ["INSERT", "TABLE", "STORE.S.T"]))
    assert "will refuse to run. The user Ann Lee can write" in doctor(*named)[1]["scratch role"]["detail"]


def test_grants_allow_for_shares_and_for_schemas_with_future_grants(server, named, tmp_path):
    (tmp_path / "dbstar.toml").write_text('[access]\ndatabases = ["store", "ledger"]\n')
    script_grants(server, {})
    listed = [["STORE", "STANDARD"], ["LEDGER", "IMPORTED DATABASE"]]
    server.reply("^SHOW DATABASES", rows(["name", "kind"], *listed))
    server.reply('^SHOW FUTURE GRANTS IN SCHEMA "STORE"."RAW"', rows(["grant_on"], ["DYNAMIC_TABLE"]))
    lines = doctor(*named)[2].splitlines()
    assert [line for line in lines if "LEDGER" in line or "IN SCHEMA" in line] == [
        "GRANT IMPORTED PRIVILEGES ON DATABASE LEDGER TO ROLE DBSTAR_READER;",
        "GRANT SELECT ON FUTURE DYNAMIC TABLES IN SCHEMA STORE.RAW TO ROLE DBSTAR_READER;",
    ]


def test_the_live_contract_only_reads_and_names_nothing_of_the_account(server, named):
    server.reply("^SELECT EDITDISTANCE", failure(2140, "No EDITDISTANCE for STORE.PUBLIC.ORDERS"))
    for lacking in ("SYSTEM.WAIT", "QUERY_HISTORY", "SEQ4"):
        server.reply(lacking, failure(2003, "Not in account fakesnow"))
    status, checks, grants = doctor("--live", *named)
    assert (status, grants, checks["EDITDISTANCE"]["detail"]) == (
        1,
        None,
        "A statement failed with error 2140.",
    )
    shared = ["values", "row cap", "failure", "threads", "catalog", "profile", "guard and probes", "question"]
    assert {checks[name]["outcome"] for name in shared} == {"passed"}
    assert not re.search(r"STORE|ORDERS|READER|fake|127\.0", json.dumps(checks))
    assert {sql.split()[0] for sql in server.statements} <= {"SELECT", "WITH", "SHOW", "EXPLAIN"}


def test_the_live_contract_holds_on_duckdb_and_hides_a_failed_login(local, server, named):
    status, checks, _ = doctor("--live", *local)
    assert (status, {item["outcome"] for item in checks.values()}) == (0, {"passed"})
    server.reply("", failure(390100, "No user fake."), LOGIN)
    status, checks, _ = doctor("--live", *named)
    assert status == 2 and "fake" not in json.dumps(checks)
