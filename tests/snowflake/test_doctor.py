import json
import re

import duckdb
import pytest
from typer.testing import CliRunner

from dbstar.cli import build_app
from dbstar.warehouse.snowflake.grants import write_access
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
    [grant] = write_access(session, "scratch", user="me").account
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
    assert {"Proposal", "Code", "Review"} <= sent
    refusal = scripted_model.failure(400, "output_config.format.schema: too complex")
    model.refuse = lambda request: (
        refusal if "json_schema" in request["response_format"] else completion("{}")
    )
    checked = doctor(*local)[1]["model"]
    assert (checked["outcome"], "too complex" in checked["detail"]) == ("warning", True)
    model.refuse = lambda _: scripted_model.failure(401, "Wrong key")
    status, checks, _ = doctor(*local)
    assert (status, checks["model"]["outcome"], checks["tables"]["outcome"]) == (2, "failed", "passed")
