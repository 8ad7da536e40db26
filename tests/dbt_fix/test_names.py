"""Which repairs the names alone support, with no dbt and no rows."""

import duckdb
import pytest

from dbstar.dbt_tools.fix.names import Evidence
from dbstar.dbt_tools.fix.refs import names_another_thing
from dbstar.dbt_tools.fix.solutions import Search
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar.warehouse.duckdb import DuckDBWarehouse


@pytest.fixture(scope="module")
def repairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    with duckdb.connect(folder / "shop.duckdb") as connection:
        connection.execute(
            "CREATE TABLE payments (id INT, payee_id INT, customer_ref INT, amount_cents INT, method TEXT,"
            " address_1 TEXT, created_at DATE, fee_usd INT, fee_eur INT, tax_refunded INT)"
        )
    warehouse = DuckDBWarehouse([folder / "shop.duckdb"], folder / "cache")
    catalog = warehouse.catalog()
    warehouse.close()

    def solve(columns, rest=""):
        search = Search(catalog, lambda table, column: [], lambda sql: None)
        found = search.solve(Reading(f"select {columns} from payments {rest}", catalog))
        return [solution.reading.sql for solution in found if solution.evidence >= Evidence.FAIR]

    return solve


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("mehtod", "method"),
        ("payment_method", "method as payment_method"),
        ("created_date", "created_at as created_date"),
        ("user_id as customer_id", "customer_ref as customer_id"),
        ("amount / 100 as total", "amount_cents / 100 as total"),
    ],
)
def test_a_slip_or_a_restyled_name_is_mended(repairs, written, mended):
    assert repairs(written)[0] == f"select {mended} from payments "


@pytest.mark.parametrize("written", ["payer_id, payee_id", "address_2", "amount", "fee", "tax", "updated_at"])
def test_a_neighbour_is_not_taken_for_a_missing_column(repairs, written):
    assert repairs(written) == []


def test_a_slip_in_the_name_of_a_cte_is_mended_where_it_was_made(repairs):
    sql = "id from (with renamed as (select 1 as id) select id from renamed) union all select id"
    for slip in (sql.replace("renamed as", "renmaed as"), sql.replace("from renamed", "from renmaed")):
        assert repairs(slip) == [f"select {sql} from payments "]


def test_a_ref_with_another_subject_is_not_taken_for_its_relative():
    assert names_another_thing("stg_payment_refunds", "stg_payments")
    assert not names_another_thing("stg_payments_v2", "stg_payments")
    assert not names_another_thing("payments", "stg_payments")


def test_a_group_by_is_completed_but_a_lost_aggregate_is_not_grouped_by(repairs):
    assert repairs("id, method, count(*)", "group by 1") == [
        "select id, method, count(*) from payments group by 1, 2"
    ]
    assert repairs("id, fee_usd as total_fee, count(*)", "group by 1") == []
