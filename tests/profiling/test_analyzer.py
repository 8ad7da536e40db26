import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dbstar.core.errors import LimitExceeded
from dbstar.core.meter import Meter, metered
from dbstar.core.settings import Limits
from dbstar_profiling.metadata import ColumnMetadata, Metadata, Metric, TableMetadata
from dbstar_profiling.parallel import in_parallel


def test_a_repeat_runs_no_query_even_in_a_new_analyzer(shop):
    first = shop.analyzer().profile()
    shop.warehouse.statements.clear()
    assert shop.analyzer().profile() == first and len(first.joins) == 1
    assert shop.analyzer().profile(["orders"]).joins == []
    assert shop.warehouse.statements == [] and shop.analyzer().scan_plan() == []
    assert shop.analyzer().profile(refresh=True) == first and shop.warehouse.statements


def test_only_the_tables_asked_for_are_scanned(shop):
    analyzer = shop.analyzer()
    assert [table.name for table in analyzer.profile(["orders"]).tables] == ["orders"]
    assert not any("customers" in sql for sql in shop.warehouse.statements)
    assert [table.name for table in analyzer.scan_plan()] == ["customers"]


def test_a_change_ends_the_proof_but_not_the_guidance(shop):
    analyzer = shop.analyzer()
    assert analyzer.proven("orders") is analyzer.cached("orders") is None
    analyzer.profile()
    assert analyzer.proven("orders").keys == [["order_id"]]
    shop.execute("UPDATE orders SET order_id = 1, customer_id = 99 WHERE order_id < 3")
    assert analyzer.proven("orders") is None
    assert analyzer.cached("orders").keys == [["order_id"]]
    changed = analyzer.profile()
    assert ["order_id"] not in changed.table("orders").keys and changed.joins[0].orphan_rate == 0.01


def test_a_views_profile_expires_and_never_proves(shop):
    shop.execute("CREATE VIEW big AS FROM orders WHERE amount > 100")
    assert shop.analyzer().profile(["big"]).tables[0].row_count == 219
    assert shop.analyzer().proven("big") is None
    assert shop.analyzer().scan_plan(["big"]) == []
    assert len(shop.analyzer(view_hours=0).scan_plan(["big"])) == 1


def test_metadata_only_scans_nothing(shop):
    orders = shop.analyzer().profile(metadata_only=True).table("orders")
    assert shop.warehouse.statements == []
    assert (orders.scanned, orders.row_count, orders.estimated) == (False, 300, ["row_count"])
    assert [column.role for column in orders.columns] == ["key", "key", "measure", "time"]


def test_what_people_wrote_is_merged_without_a_new_scan(shop):
    shop.analyzer().profile()
    shop.warehouse.statements.clear()
    columns = {"amount": ColumnMetadata("In dollars.", tests=["not_null"])}
    written = TableMetadata("One order.", layer="mart", columns=columns, parents=["stg_orders"])
    metadata = Metadata({"orders": written}, metrics=[Metric("revenue", "dbt", tables=["orders"])])
    orders = shop.analyzer(metadata).profile().table("orders")
    assert (orders.description, orders.parents, orders.metrics) == ("One order.", ["stg_orders"], ["revenue"])
    assert (orders.column("amount").description, orders.column("amount").tests) == (
        "In dollars.",
        ["not_null"],
    )
    assert shop.warehouse.statements == []


def test_a_withdrawn_column_is_not_shown_from_the_cache(shop):
    shop.analyzer().profile()
    shop.execute("ALTER TABLE customers DROP email")
    assert "email" not in repr(shop.analyzer().cached("customers"))


def test_a_failing_column_or_table_is_named_and_the_rest_profiled(shop):
    shop.execute("""
        CREATE VIEW partly AS SELECT id, region::INT AS number, region FROM customers;
        CREATE TABLE gone (a INT, b INT); CREATE VIEW broken AS FROM gone; DROP TABLE gone;""")
    profile = shop.analyzer().profile()
    partly, broken = profile.table("partly"), profile.table("broken")
    assert "Conversion Error" in partly.column("number").error
    assert partly.column("region").distinct_count == 2 and partly.keys == [["id"]]
    assert "gone" in broken.error and not broken.scanned
    assert sum('"broken"' in sql for sql in shop.warehouse.statements) == 2
    assert profile.table("orders").row_count == 300


def test_any_other_failure_ends_the_work(shop):
    def lose_connection(sql):
        raise ConnectionError("lost")

    shop.warehouse.before = lose_connection
    with pytest.raises(ConnectionError):
        shop.analyzer().profile()


def test_workers_are_charged_to_the_callers_meter_and_work_done_is_kept(shop):
    with metered(Meter()) as meter:
        shop.analyzer().profile()
    assert meter.queries == len(shop.warehouse.statements) == 5
    shop.execute("DELETE FROM orders WHERE order_id = 0")
    analyzer = shop.analyzer(threads=1)
    with metered(Meter(Limits(queries=3))), pytest.raises(LimitExceeded):
        analyzer.profile()
    assert [(table.name, table.scanned) for table in analyzer.so_far().tables] == [
        ("customers", True),
        ("orders", False),
    ]


@pytest.fixture
def interruptible():
    """A shell starts a background job with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_does_not_wait_for_running_queries_or_start_more(interruptible):
    running, released, finished = threading.Barrier(2), threading.Event(), threading.Barrier(3)
    statements = []

    def fetch(sql):
        statements.append(sql)
        is_sender = running.wait(30) == 0
        # Python drops a KeyboardInterrupt that lands in a finalizer, so press again as a person would.
        for _ in range(3):
            if is_sender:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            if released.wait(10):
                return

    def work(item, fetch):
        try:
            fetch("first")
            fetch("second")
        finally:
            finished.wait(10)

    with pytest.raises(KeyboardInterrupt):
        in_parallel(work, range(9), fetch, 2)
    assert finished.n_waiting == 0
    released.set()
    finished.wait(10)
    assert statements == ["first", "first"]


def test_a_corrupt_cache_is_rebuilt(shop):
    first = shop.analyzer().profile()
    (file,) = shop.cache.glob("profiles-*.sqlite")
    file.write_bytes(b"not a database" * 100)
    assert shop.analyzer().profile() == first
    assert shop.analyzer().scan_plan() == []


def test_analyzers_sharing_a_cache_agree(shop):
    with ThreadPoolExecutor(4) as pool:
        profiles = list(pool.map(lambda _: shop.analyzer().profile(), range(4)))
    assert all(profile == profiles[0] for profile in profiles)
    assert shop.analyzer().scan_plan() == []
