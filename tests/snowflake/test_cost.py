import json

import pytest

from dbstar.core.errors import LimitExceeded
from dbstar.core.meter import Meter, metered
from dbstar.core.settings import Limits
from tests.snowflake.server import failure, rows

ORDERS = "SELECT COUNT(*) FROM store.public.orders"
VIEW = "SELECT COUNT(*) FROM store.public.big_orders"


def plan(size):
    stats = {"partitionsTotal": 9, "partitionsAssigned": 2, "bytesAssigned": size}
    return rows(["content"], [json.dumps({"GlobalStats": stats, "Operations": [[]]})])


def test_the_estimate_is_charged_and_a_query_over_the_limit_is_never_sent(server, connect):
    warehouse = connect()
    server.reply("^EXPLAIN USING JSON", plan(600))
    with metered(Meter(Limits(bytes=1000))) as meter:
        assert warehouse.fetch(ORDERS) == [(3,)]
        with pytest.raises(LimitExceeded, match=r"600 bytes.*400 bytes left"):
            warehouse.query(VIEW, 10)
    assert server.statements == [f"EXPLAIN USING JSON {ORDERS}", ORDERS, f"EXPLAIN USING JSON {VIEW}"]
    assert (meter.queries, meter.bytes) == (1, 600)


def test_without_explain_each_mention_of_a_table_costs_its_whole_size(server, connect):
    warehouse = connect()
    warehouse.catalog()["ORDERS"].bytes = 500
    with metered(Meter()) as meter:
        warehouse.fetch("WITH orders AS (SELECT id FROM store.public.orders) SELECT * FROM orders")
        warehouse.fetch("SELECT 1 FROM store.public.orders a JOIN store.public.orders b USING (id)")
    assert meter.bytes == 1500
    assert warehouse.problems() == []
    assert len([sql for sql in server.statements if sql.startswith("EXPLAIN")]) == 2


def test_a_table_with_rows_but_no_reported_size_is_not_free(server, connect):
    with metered(Meter(Limits(bytes=71))), pytest.raises(LimitExceeded, match="72 bytes"):
        connect().fetch(ORDERS)
    assert ORDERS not in server.statements


def test_a_view_that_cannot_be_estimated_is_reported_or_refused(server, connect):
    with pytest.raises(LimitExceeded, match="BIG_ORDERS can't be estimated"):
        connect(features={"snowflake": {"require_estimate": True}}).fetch(VIEW)
    assert VIEW not in server.statements
    warehouse = connect()
    assert warehouse.fetch(VIEW) == [(1,)]
    assert "no estimate for BIG_ORDERS" in warehouse.problems()[0]


@pytest.mark.parametrize("unusable", [failure(2003, "SQL compilation error"), rows(["content"], ["{}"])])
def test_one_statement_without_a_plan_does_not_turn_estimates_off(server, connect, unusable):
    warehouse = connect()
    server.reply("^EXPLAIN", plan(70))
    server.reply("^EXPLAIN.*big_orders", unusable)
    with metered(Meter()) as meter:
        warehouse.fetch(VIEW)
        warehouse.fetch(ORDERS)
    assert meter.bytes == 70


def test_metadata_takes_time_but_no_queries(connect):
    warehouse = connect()
    with metered(Meter(Limits(queries=0))):
        tables = warehouse.catalog().tables
        assert warehouse.versions(tables)["ORDERS"]
        with pytest.raises(LimitExceeded, match=r"limits\.queries"):
            warehouse.fetch(ORDERS)
    with metered(Meter(Limits(seconds=0))), pytest.raises(LimitExceeded, match=r"limits\.seconds"):
        warehouse.versions_now(tables)


@pytest.mark.parametrize(
    ("expressions", "by_column", "charged"),
    [
        (["ID"], True, 80),
        (["ID", "GET(ORDERS.PAYLOAD, 'a')"], True, 1080),
        (["SOMETHING_NEW"], True, 1160),
        (["ID"], False, 1160),
    ],
)
def test_a_scan_is_charged_for_the_columns_that_its_plan_names(
    server, connect, expressions, by_column, charged
):
    scan = {"operation": "TableScan", "objects": ["STORE.PUBLIC.ORDERS"], "bytesAssigned": 1160}
    shown = {"GlobalStats": {"bytesAssigned": 1160}, "Operations": [[scan | {"expressions": expressions}]]}
    server.reply("^EXPLAIN", rows(["content"], [json.dumps(shown)]))
    warehouse = connect(features={"snowflake": {"estimate_by_column": by_column}})
    assert warehouse.cost(ORDERS) == pytest.approx(charged, abs=1)
