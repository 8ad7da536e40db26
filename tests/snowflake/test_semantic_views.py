"""Semantic views stored in Snowflake. fakesnow has none, so their listing and results are scripted."""

import re
from pathlib import Path

import pytest

from dbstar import Agent
from tests.snowflake.server import failure, rows, shared_server

YAML = """
name: SALES
tables:
  - name: ORDERS
    base_table: {database: GOVERNED, schema: PUBLIC, table: ORDERS}
    dimensions:
      - {name: STATE, expr: LOWER(STATUS), data_type: VARCHAR}
    time_dimensions:
      - {name: ORDER_DAY, expr: ORDERED_ON, data_type: DATE}
    facts:
      - {name: NET, expr: AMOUNT - COST}
      - {name: SECRET, expr: COST, access_modifier: private_access}
    metrics:
      - {name: REVENUE, expr: SUM(AMOUNT)}
      - {name: MARGIN, expr: SUM(ORDERS.NET)}
      - {name: CLOSING, expr: SUM(AMOUNT), non_additive_dimensions: [{table: ORDERS, dimension: ORDER_DAY}]}
  - name: BUYERS
    base_table: {database: GOVERNED, schema: CRM, table: BUYERS}
    dimensions:
      - {name: REGION, expr: REGION, data_type: VARCHAR}
      - {name: HANDLE, expr: UPPER(NICKNAME), data_type: VARCHAR}
relationships:
  - name: TO_BUYERS
    left_table: ORDERS
    right_table: BUYERS
    relationship_columns: [{left_column: BUYER_ID, right_column: BUYER_ID}]
metrics:
  - {name: MARGIN_RATE, expr: ORDERS.MARGIN / ORDERS.REVENUE}
"""
CALL = "SELECT * FROM SEMANTIC_VIEW({})"


@pytest.fixture(scope="module")
def governed():
    shared_server().execute(
        "CREATE DATABASE governed",
        "CREATE SCHEMA governed.public",
        "CREATE SCHEMA governed.crm",
        "CREATE TABLE governed.crm.buyers (buyer_id INT, region VARCHAR, nickname VARCHAR)",
        "INSERT INTO governed.crm.buyers VALUES (1, 'North', 'zqmark1'), (2, 'South', 'zqmark2')",
        "CREATE TABLE governed.public.orders (order_id INT, buyer_id INT, status VARCHAR, amount INT, "
        "cost INT, ordered_on DATE)",
        "INSERT INTO governed.public.orders VALUES (1, 1, 'Paid', 10, 4, '2025-03-01'), "
        "(2, 2, 'Paid', 20, 5, '2025-03-31'), (3, 1, 'Open', 40, 6, '2025-04-02')",
    )


@pytest.fixture
def connected(governed, server, tmp_path, monkeypatch):
    server.write_connections(tmp_path, monkeypatch, database="GOVERNED", role="READER")
    server.reply("^SHOW SEMANTIC VIEWS", rows(["name", "schema_name"], ["SALES", "PUBLIC"]))
    server.reply("^SHOW VIEWS", rows(["name", "schema_name", "text"]))
    server.reply("^EXPLAIN", rows(["content"], ['{"GlobalStats": {"bytesAssigned": 1024}}']))
    server.reply(r"""READ_YAML_FROM_SEMANTIC_VIEW\('"GOVERNED"."PUBLIC"."SALES"'""", rows(["yaml"], [YAML]))

    def open_agent(access="", **settings):
        Path("dbstar.toml").write_text(f"[access]\n{access}\n")
        return Agent(connection="fake", **settings)

    return open_agent


def computed(server, columns, *values):
    server.reply(r"^(?!EXPLAIN).*FROM SEMANTIC_VIEW\(", rows(columns, *values))


def flat(sql):
    return " ".join(sql.split())


def test_snowflake_computes_a_stored_metric_even_one_that_dbstar_could_not(connected, server):
    computed(server, ["buyers__region", "closing:fixed"], ["North", 7], ["South", 8])
    with connected() as agent:
        answer = agent.ask("What was the closing by region in March 2025?", as_of="2025-06-01")
    assert (answer.status, answer.rows) == ("verified", [["North", 7], ["South", 8]])
    call = re.search(r"SEMANTIC_VIEW\( (.*?) WHERE (ORDERS.ORDER_DAY >= .*ORDER_DAY <)", flat(answer.sql))
    assert call[1] == (
        "GOVERNED.PUBLIC.SALES DIMENSIONS BUYERS.REGION AS dimension_1 METRICS ORDERS.CLOSING AS metric_1"
    )
    assert sum("READ_YAML" in sql for sql in server.statements) == 1


def test_a_role_that_can_read_only_the_view_still_gets_its_metrics(connected, server, model):
    computed(server, ["margin_rate:fixed"], [3])
    with connected('include = ["sales"]') as agent:
        assert "margin_rate" in agent.first_prompt("What is the margin rate?")[1]["content"]
    with connected('include = ["sales"]', model="") as agent:
        assert agent.ask(spec={"measures": [{"metric": "margin_rate"}]}).rows == [[3]]
        checked = agent.check(CALL.format("sales METRICS margin_rate WHERE state = 'paid'"))
    assert [check.name for check in checked.checks if check.outcome == "not_run"] == ["semantic_view"]


def test_the_guard_keeps_the_order_of_clauses_and_knows_the_columns(connected):
    with connected() as agent:
        sql = "SELECT r, state FROM SEMANTIC_VIEW(sales DIMENSIONS orders.* METRICS revenue r) v ORDER BY v.r"
        checked = agent.check(sql, static=True)
        assert not agent.check(sql.replace("SELECT r,", "SELECT revenue,"), static=True).allowed
    assert 'GOVERNED.PUBLIC.SALES DIMENSIONS orders."STATE", orders."ORDER_DAY" METRICS revenue AS r' in flat(
        checked.sql
    )


REFUSED = [
    ("", "sails METRICS revenue", "no permitted semantic view SAILS; did you mean SALES"),
    ("", "sales METRICS orders.revenu", "did you mean orders.revenue"),
    ("", "sales FACTS orders.secret", "has no"),
    ("", "sales METRICS revenue WHERE orders.cost > 1", "has no"),
    ("", "sales METRICS revenue WHERE state IN (SELECT nickname FROM crm.buyers)", "no subquery"),
    ("", "sales METRICS revenue WHERE SYSTEM$WAIT(9) = state", "isn't allowed"),
    ("", "sales METRICS revenue METRICS margin", "once each"),
    ("", "sales", "needs DIMENSIONS"),
    ('exclude = ["sales"]', "sales METRICS revenue", "no semantic view"),
    ('exclude = ["crm.*"]', "sales METRICS revenue WHERE region = 'North'", "behind buyers"),
    ('exclude_columns = ["cost"]', "sales METRICS margin_rate", "orders.cost"),
    ('exclude_columns = ["nickname"]', "sales DIMENSIONS buyers.*", "buyers.nickname"),
    ('exclude_columns = ["orders.buyer_id"]', "sales METRICS revenue DIMENSIONS region", "orders.buyer_id"),
]


@pytest.mark.parametrize(("access", "call", "message"), REFUSED)
def test_the_guard_refuses(connected, access, call, message):
    with connected(access) as agent:
        checked = agent.check(CALL.format(call), static=True)
        assert not checked.allowed and message in checked.findings[0].message
        if "sales" not in access:
            assert agent.check(CALL.format("sales METRICS revenue DIMENSIONS state"), static=True).allowed


def test_the_probes_look_behind_the_view_and_marks_pass_through_it(connected, server):
    computed(server, ["HANDLE", "REVENUE:fixed"], ["ZQMARK1", 10])
    with connected('personal = ["nickname"]', share_with_model="rows") as agent:
        right = agent.check(
            CALL.format("sales DIMENSIONS handle METRICS revenue WHERE region = 'North'"), rows=5
        )
        wrong = agent.check(CALL.format("sales DIMENSIONS handle METRICS revenue WHERE region = 'north'"))
        assert right.clean and "ZQMARK" in str(right.rows) and "ZQMARK" not in str(agent.for_model(right))
    assert [(f.check, "'North'" in f.message) for f in wrong.findings if f.blocks] == [("absent_value", True)]


def test_a_view_that_cannot_be_read_is_named_and_costs_nothing_else(connected, server):
    server.reply("READ_YAML", failure(2003, "Not authorized."))
    with connected() as agent:
        answer = agent.ask("How many orders are there?")
    assert answer.rows == [[3]]
    assert any("GOVERNED.PUBLIC.SALES can't be read" in finding.message for finding in answer.findings)
