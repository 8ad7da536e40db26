import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from dbstar.core.errors import Cancelled, DbstarError, LimitExceeded
from dbstar.core.meter import Meter, metered
from dbstar.core.settings import Limits, Settings
from dbstar.warehouse.snowflake import open_snowflake
from dbstar_profiling.catalog import QueryError
from tests.snowflake.server import ABORT, LOGIN, failure, rows

EXPIRED = failure(390114, "Authentication token has expired.  The user must authenticate again.", "08001")


def in_turn(*answers):
    remaining = list(answers)
    return lambda _: remaining.pop(0) if remaining else None


def run_until_aborted(server, on_start=lambda: None):
    """Make SELECT 42 run as a long query does: until an abort names its request."""
    aborted = threading.Event()

    def slow(_):
        on_start()
        aborted.wait(30)
        return failure(604, "SQL execution canceled", "57014")

    def abort(request):
        if request.body["requestId"] == server.sent()[-1].arguments["requestId"]:
            aborted.set()

    server.reply("^SELECT 42", slow)
    server.reply("", abort, ABORT)
    return aborted


def test_each_statement_has_the_run_id_a_timeout_and_a_query_id(server, connect):
    warehouse = connect()
    with metered(Meter(Limits(query_seconds=12), run_id="run-7")):
        result = warehouse.query("SELECT '100%' AS share", 10)
        warehouse.catalog()
    assert (result.columns, result.rows, len(result.query_id)) == (["SHARE"], [("100%",)], 36)
    expected = {"QUERY_TAG": "dbstar run-7", "STATEMENT_TIMEOUT_IN_SECONDS": 12, "MULTI_STATEMENT_COUNT": 1}
    assert all(request.body["parameters"] == expected for request in server.sent())


def test_a_failed_statement_has_a_short_message_and_its_query_id(server, connect):
    reply = failure(
        904, "SQL compilation error: error line 1 at position 7\ninvalid identifier 'X'" + " y" * 900
    )
    server.reply("^SELECT x", reply)
    with pytest.raises(QueryError, match=r"^SQL compilation error.*invalid identifier 'X'") as raised:
        connect().fetch("SELECT x")
    assert len(str(raised.value)) <= 500
    assert raised.value.query_id == reply["data"]["queryId"]


def test_a_statement_that_breaks_the_server_is_tried_only_twice(server, connect):
    server.reply("^SELECT 1", 500)
    with pytest.raises(QueryError, match="HTTP 500"):
        connect().fetch("SELECT 1")
    assert server.statements.count("SELECT 1") == 2


def test_a_passing_outage_is_retried_under_the_same_request_id(server, connect, monkeypatch):
    monkeypatch.setattr("dbstar.warehouse.snowflake.statement._PAUSES", (0, 0, 0))
    warehouse = connect()
    server.reply("^SELECT 1", in_turn(503, 429))
    assert warehouse.fetch("SELECT 1") == [(1,)]
    assert len({request.arguments["requestId"] for request in server.sent()[-3:]}) == 1
    server.reply("^SELECT 1", 503)
    with pytest.raises(DbstarError, match="can't be reached"):
        warehouse.fetch("SELECT 1")


@pytest.mark.parametrize("expiry", [EXPIRED, failure(390111, "Session no longer exists."), 401])
def test_an_expired_login_reconnects_once(server, connect, expiry):
    warehouse = connect()
    server.reply("^SELECT 1", in_turn(expiry))
    assert warehouse.fetch("SELECT 1") == [(1,)]
    assert len(server.sent(LOGIN)) == 2
    server.reply("^SELECT 1", expiry)
    with pytest.raises(DbstarError, match="session has ended"):
        warehouse.fetch("SELECT 1")
    assert len(server.sent(LOGIN)) == 3


def test_threads_share_one_reconnection(server, connect):
    warehouse = connect(features={"snowflake": {"concurrent_queries": 3}})
    together = threading.Barrier(3)

    def expire_first_session(_):
        if len(server.sent(LOGIN)) == 1:
            together.wait(30)
            return EXPIRED
        return rows(["N:fixed"], [1])

    server.reply("^EXPLAIN", failure(1003, "no plan"))
    server.reply("^SELECT 1", expire_first_session)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(warehouse.fetch, ["SELECT 1"] * 3)) == [[(1,)]] * 3
    assert len(server.sent(LOGIN)) == 2


def test_no_warehouse_ends_the_work_instead_of_going_to_the_debugger(server, connect):
    server.reply("^SELECT 1", failure(606, "No active warehouse selected in the current session.", "57P03"))
    with pytest.raises(DbstarError, match=r"snowflake\.warehouse"):
        connect().fetch("SELECT 1")


def test_cancelling_aborts_the_query_in_the_warehouse(server, connect):
    warehouse, meter = connect(), Meter()
    aborted = run_until_aborted(server, meter.cancellation.cancel)
    with metered(meter), pytest.raises(Cancelled):
        warehouse.fetch("SELECT 42")
    assert aborted.is_set()
    assert warehouse.fetch("SELECT 1") == [(1,)]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_aborts_the_query_in_the_warehouse(server, connect):
    warehouse, here = connect(), threading.get_ident()
    aborted = run_until_aborted(server, lambda: signal.pthread_kill(here, signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            warehouse.fetch("SELECT 42")
    finally:
        signal.signal(signal.SIGINT, before)
    assert aborted.is_set()


def test_a_query_past_its_time_is_aborted(server, connect):
    session, aborted = connect().session, run_until_aborted(server)
    with pytest.raises(LimitExceeded, match="query_seconds"):
        session.run("SELECT 42", 10, seconds=0.5)
    assert aborted.wait(30)


def test_snowflakes_own_timeout_is_a_limit_too(server, connect):
    message = "Statement reached its statement or warehouse timeout of 5 second(s) and was canceled."
    server.reply("^SELECT 1", failure(630, message, "57014"))
    with pytest.raises(LimitExceeded, match="timeout of 5"):
        connect().fetch("SELECT 1")


def test_chunks_past_the_row_cap_are_not_downloaded(server, connect):
    reply = rows(["N:fixed"], [1], [2])
    chunk = {"url": f"http://127.0.0.1:{server.port}/chunk", "uncompressedSize": 9, "compressedSize": 9}
    reply["data"] |= {"total": 2_000_002, "chunks": [chunk | {"rowCount": 1_000_000}] * 2}
    server.reply("^SELECT n", reply)
    result = connect().query("SELECT n", 2)
    assert (result.rows, result.truncated, result.total_rows) == ([(1,), (2,)], True, 2_000_002)
    assert not server.sent("/chunk")


@pytest.mark.parametrize("kind", ["connection", "snowpark"])
def test_a_callers_session_is_left_open_and_unchanged(server, kind):
    connection = source = server.connect(database="STORE", schema="PUBLIC", numpy=True)
    if kind == "snowpark":
        from snowflake.snowpark import Session

        source = Session.builder.configs({"connection": connection}).create()
    server.reset()
    warehouse = open_snowflake(Settings(timezone="Asia/Tokyo"), connection=source)
    [(amount,)] = warehouse.fetch(f"SELECT amount FROM {warehouse.catalog()['ORDERS'].sql} WHERE id = 1")
    warehouse.close()
    assert (type(amount), amount) == (Decimal, Decimal("0.10"))
    assert not connection.is_closed()
    assert not connection.arrow_number_to_decimal
    assert not server.sent(LOGIN)
    assert {sql.split()[0] for sql in server.statements} <= {"SELECT", "SHOW", "EXPLAIN"}
    pinned = {"TIMEZONE": "Asia/Tokyo", "WEEK_START": 0, "QUERY_TAG": "dbstar"}
    assert all(pinned.items() <= request.body["parameters"].items() for request in server.sent())
    server.reply("cancel_all_queries", rows(["status"], ["Done."]))
    # fakesnow issues none, and without one the connector doesn't close.
    connection.rest._master_token = "issued"
    source.close()
    with pytest.raises(DbstarError, match="open a new session"):
        warehouse.fetch("SELECT 1")


def test_a_callers_change_of_role_is_noticed(server):
    def switch_to(role):
        reply = rows(["status"], ["Statement executed successfully."])
        reply["data"]["finalRoleName"] = role
        server.reply("^USE ROLE", reply)
        connection.cursor().execute(f"USE ROLE {role}")

    with server.connect() as connection:
        switch_to("UNMASKED")
        warehouse = open_snowflake(Settings(), connection=connection)
        switch_to("MASKED")
        with pytest.raises(DbstarError, match="from UNMASKED to MASKED"):
            warehouse.fetch("SELECT 1")


def test_something_else_passed_as_a_connection_is_refused():
    with pytest.raises(DbstarError, match="not a dict"):
        open_snowflake(Settings(), connection={"account": "a"})
