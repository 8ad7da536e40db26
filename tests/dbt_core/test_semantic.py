import datetime as dt
import shutil
from pathlib import Path

import duckdb
import pytest

from dbstar.core.errors import DbstarError, StepError
from dbstar.core.settings import load_settings
from dbstar.dbt.metric_query import MetricFilter, MetricQuery
from dbstar.metrics.compiling import compile_metric_query
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import ForeignKey
from tests.snowflake.server import shared_server

MODEL = Path(__file__).with_name("shop_semantic.yml")
TABLES = (
    "CREATE OR REPLACE TABLE customers (id INT, ctry TEXT, credit INT)",
    "INSERT INTO customers VALUES (1, 'NZ', 10), (2, 'NZ', 20), (3, 'FR', 40), (4, NULL, 80)",
    "CREATE OR REPLACE TABLE orders (id INT, customer_id INT, placed TIMESTAMP, price INT, discount INT)",
    """INSERT INTO orders VALUES (1, 1, '2025-01-31 23:00:00', 100, 10), (2, 1, '2025-02-01 00:00:00', 50, 0),
       (3, 2, '2025-02-09 00:00:00', 30, 5), (4, 4, '2025-02-10 00:00:00', 7, 0)""",
)


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    with duckdb.connect(folder / "shop.duckdb") as connection:
        connection.execute(";".join(TABLES))
    shutil.copy(MODEL, folder)
    (folder / "unrelated.yml").write_text("tables: [1, 2]")
    return folder


@pytest.fixture
def shop(data):
    workspace = Workspace(load_settings(data=[data]))
    with workspace.active():
        yield workspace
    workspace.close()


def rows(workspace, *arguments):
    query = MetricQuery(*arguments)
    verdict = workspace.guard.check(compile_metric_query(query, workspace))
    assert verdict.query, verdict.findings
    result = workspace.warehouse.query(verdict.query.sql, 100)
    assert result.columns == [*query.group_by, *query.metrics]
    return set(result.rows)


def test_descriptions_synonyms_and_joins(shop):
    customers, orders = (shop.metadata.tables[name] for name in ("customers", "orders"))
    assert (customers.description, customers.synonyms) == (
        "People who have ordered.",
        ["buyers", "clients", "no"],
    )
    assert customers.columns["ctry"].synonyms == ["country", "nation"]
    assert (orders.time_column, orders.description) == ("placed", '"large" means price > 50.')
    assert shop.metadata.relationships == [
        (ForeignKey("orders", ("customer_id",), "customers", ("id",)), "semantic")
    ]


def test_which_metrics_and_dimensions_are_offered(shop):
    metrics = {metric.name: metric for metric in shop.metadata.metrics}
    assert {"buyers_total", "order_total", "discount", "orders_per_buyer"} <= set(metrics)
    assert not {"total", "order_count", "absent_count"} & set(metrics)
    columns = {item.name: item.column for item in metrics["revenue"].dimensions}
    assert (columns["metric_time"], columns["buyers__country"], columns["buyers__is_local"]) == (
        "placed",
        "ctry",
        None,
    )
    assert {item.table for item in metrics["buyer_count"].dimensions} == {"customers"}


def test_metrics_compile(shop):
    assert rows(shop, ["revenue", "basket", "discount"]) == {(172, 43, 15)}
    assert rows(shop, ["revenue"], ["buyers__is_local"]) == {("yes", 165), ("no", 7)}
    assert rows(shop, ["revenue"], ["metric_time__month"]) == {
        (dt.date(2025, 1, 1), 90),
        (dt.date(2025, 2, 1), 82),
    }
    assert rows(shop, ["revenue"], [], [MetricFilter("metric_time", "<=", "DATE '2025-01-31'")]) == {(90,)}


def test_metrics_of_two_tables_do_not_fan_out_or_lose_groups(shop):
    expected = {("NZ", 30, 180, 1.5), ("FR", 40, None, 0), (None, 80, 7, 1)}
    assert rows(shop, ["buyers_total", "order_total", "orders_per_buyer"], ["buyers__country"]) == expected
    with pytest.raises(StepError, match="no dimension"):
        rows(shop, ["buyers_total"], ["order__ordered_at"])


@pytest.mark.parametrize(
    ("name", "reason"), [("running", "window"), ("balance", "non-additive"), ("circular", "itself")]
)
def test_what_cannot_be_compiled_says_so(shop, name, reason):
    with pytest.raises(StepError, match=reason):
        rows(shop, [name])


def test_two_paths_to_a_table_offer_neither(data, shop):
    second = """  - left_table: order
    right_table: buyers
    relationship_columns: [{left_column: id, right_column: id}]
"""
    (data / MODEL.name).write_text(MODEL.read_text().replace("relationships:\n", "relationships:\n" + second))
    with pytest.raises(StepError, match="no dimension"):
        rows(shop, ["revenue"], ["buyers__country"])


def test_verified_queries_run_on_the_physical_tables(shop):
    answers = {query.question: shop.warehouse.fetch(query.sql) for query in shop.metadata.verified_queries}
    assert answers == {"How many buyers are local?": [(2,)], "How many orders are there?": [(4,)]}


def test_an_edit_is_noticed(data):
    workspace = Workspace(load_settings(data=[data]))
    for total, aggregate in ((187, "SUM"), (100, "MAX")):
        (data / MODEL.name).write_text(MODEL.read_text().replace("SUM(price)", f"{aggregate}(price)"))
        with workspace.active():
            assert rows(workspace, ["order_total"]) == {(total,)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "can't be read"),
        ("a: [", "not valid YAML"),
        ("- 1", "not a Snowflake semantic model"),
        ("tables: [{name: a, base_table: {table: nowhere}}]", "None of the tables"),
    ],
)
def test_a_named_model_must_be_usable(data, tmp_path, text, message):
    path = tmp_path / "named.yml"
    if text:
        path.write_text(text)
    workspace = Workspace(load_settings(data=[data / "shop.duckdb"], semantic_models=[path]))
    with workspace.active(), pytest.raises(DbstarError, match=message):
        _ = workspace.metadata


def test_on_snowflake(tmp_path, monkeypatch):
    server = shared_server()
    server.execute(*TABLES, database="SEMANTIC_SHOP", schema="SALES")
    server.write_connections(tmp_path, monkeypatch, database="SEMANTIC_SHOP", schema="SALES")
    (tmp_path / "model.yml").write_text(MODEL.read_text().replace("PROD", "semantic_shop"))
    workspace = Workspace(load_settings(connection="fake", semantic_models=[tmp_path / "model.yml"]))
    with workspace.active():
        expected = {("NZ", 165, 1.5), ("FR", None, 0), (None, 7, 1)}
        assert rows(workspace, ["revenue", "orders_per_buyer"], ["buyers__country"]) == expected
        assert workspace.warehouse.fetch(workspace.metadata.verified_queries[0].sql) == [(2,)]
    workspace.close()
