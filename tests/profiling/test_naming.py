"""Every part of the product reads a name the same way."""

import duckdb
import pytest

import dbstar
from dbstar.core.numbers import format_cell
from dbstar.saved.renames import _likeliest
from dbstar_profiling.catalog import Column
from dbstar_profiling.naming.quantities import is_rate
from dbstar_profiling.naming.similarity import closest, is_slip
from dbstar_profiling.words import plural, singular, singulars


@pytest.mark.parametrize(
    "name", ["order_num", "OrderNo", "custkey", "account_id_to", "last_year", "fiscal_year"]
)
def test_identifiers_and_years_have_no_separators(name):
    assert format_cell(1234599, name) == "1234599"


@pytest.mark.parametrize(
    "name", ["num", "num_orders", "total_number", "customer_id_count", "orders_per_year", "amount_paid"]
)
def test_figures_have_separators(name):
    assert format_cell(1234599, name) == "1,234,599"


def test_a_rate_or_a_share_may_be_an_amount():
    assert all(map(is_rate, ["market_share", "margin_pct", "churn_rates", "avg_amount"]))
    assert not any(map(is_rate, ["shares", "share_count", "room_rate", "rating"]))


@pytest.mark.parametrize(("one", "many"), [("country", "countries"), ("person", "people"), ("box", "boxes")])
def test_plurals_go_both_ways(one, many):
    assert (plural([one]), singular([many])) == ([many], [one])
    assert one in singulars(many)


def test_another_member_of_a_numbered_family_is_neither_a_slip_nor_a_rename():
    assert is_slip("adress_1", "address_1")
    assert not is_slip("address_1", "address_2")
    assert _likeliest("address_1", "VARCHAR", [Column("address_2", "VARCHAR")]) is None
    assert _likeliest("address_1", "VARCHAR", [Column("street_1", "VARCHAR")]).name == "street_1"


def test_hints_ignore_case_and_come_best_first():
    assert closest("ordrs", ["customers", "ORDER_ITEMS", "ORDERS"], most=2, least=0.5) == [
        "ORDERS",
        "ORDER_ITEMS",
    ]


@pytest.mark.parametrize("column", ["unit_price", "market_share"])
def test_check_objects_to_the_sums_that_the_planner_refuses(tmp_path, monkeypatch, column):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute(
            "CREATE TABLE lines AS SELECT * FROM (VALUES (1, 2.5, 4, 12.0), (2, 4.0, 1, 31.0))"
            " AS t(id, unit_price, quantity, market_share)"
        )
    with dbstar.Agent(data=["shop.duckdb"]) as agent:
        assert agent.ask(f"What is the total {column}?").status != "verified"
        assert [f.check for f in agent.check(f"SELECT SUM({column}) FROM lines").findings] == ["sum_of_rates"]
        assert not agent.check("SELECT SUM(unit_price * quantity) FROM lines").findings
