"""Which tables make a family, from their names, folders and columns alone."""

import random
from pathlib import Path

import duckdb
import pytest

from dbstar_profiling.catalog import Catalog, Column, SourceFile, Table, quote
from dbstar_profiling.families import FamilyOptions, union_sql, with_families

COLUMNS = [Column("product", "VARCHAR"), Column("amount", "BIGINT")]


def table(name, columns=COLUMNS):
    if "." not in name:
        return Table(("db", "main", name), columns)
    path = Path("/data", name)
    return Table(("memory", "main", name), columns, file=SourceFile(path, path.stem))


def families(names, **options):
    tables = [name if isinstance(name, Table) else table(name) for name in names]
    whole = with_families(tables, "duckdb", FamilyOptions(**options))
    return {found.parts[2]: found for found in whole if found.family}


@pytest.mark.parametrize(
    ("names", "expected", "added"),
    [
        ("orders_2023 orders_2024", "orders", "year"),
        ("2023_orders 2024_orders", "orders", "year"),
        ("Orders2023 Orders2024", "Orders", "year"),
        ("sales_2023_eu sales_2024_eu", "sales_eu", "year"),
        ("events_20240131 events_20240201", "events", "date"),
        ("trips_2023-12 trips_2024-01", "trips", "month"),
        ("sales_dec_2023 sales_jan_2024", "sales", "month"),
        ("sales_q4_2023 sales_q1_2024", "sales", "quarter"),
        ("budget_FY2023 budget_FY2024", "budget", "fiscal_year"),
        ("games_2010-11 games_2011-12", "games", ""),
        ("sales_jan sales_feb", "sales", ""),
        ("log_part2 log_part10", "log", ""),
        ("pm25_2023 pm25_2024 pm10_2023", "pm25", "year"),
        ("orders_2022 orders_2023 orders", "orders_parts", "year"),
        ("sales/2023.csv sales/2024.csv", "sales", "year"),
        ("2023/sales.csv 2024/sales.csv", "sales", "year"),
        ("sales/2023/12/data.csv sales/2024/01/data.csv", "sales", "month"),
        ("sales/part-00000-5f2b9c1d-77aa.parquet sales/part-00001-5f2b9c1d-77aa.parquet", "sales", ""),
        ("sales/year=2023/shop=A/data_0.parquet sales/year=2024/shop=B/data_0.parquet", "sales", "year shop"),
        ("wash/year=2023/readings.csv wash/year=2024/readings.csv", "readings", "year"),
        ("wash/year=2023/p.csv wash/year=2024/p.csv", "wash", "year"),
        ("wash/year=2023/export.csv wash/year=2024/export.csv", "wash", "year"),
        ("thefts/NewYork.csv thefts/Ohio.csv thefts/Texas.csv", "thefts", ""),
        ("sales_east.csv sales_north.csv sales_west.csv", "sales", ""),
    ],
)
def test_members_are_named_by_what_they_share(names, expected, added):
    found = families(reversed(names.split()))
    assert list(found) == [expected]
    assert [column.name for column in found[expected].columns[2:-1]] == added.split()
    members = [member.parts[2] for member in found[expected].stored]
    assert members == names.split()[: len(members)]


@pytest.mark.parametrize(
    "names",
    [
        "rates_v1 rates_v2",
        "orders_backup_20240101 orders_backup_20240201",
        "pm10 pm25",
        "report report_2 report_3",
        "orders_2023 returns_2024",
        "actual.csv budget.csv forecast.csv",
        "north.csv south.csv total.csv",
        "customers.csv suppliers.csv partners.csv",
        "north.csv south.csv",
    ],
)
def test_versions_and_different_things_stay_apart(names):
    assert families(names.split()) == {}


def test_a_table_of_another_shape_is_left_out_and_said_to_be():
    odd = table("orders_2022", [Column("note", "VARCHAR")])
    (orders,) = families(["orders_2020", "orders_2021", odd, "orders_2023"]).values()
    assert orders.family.left_out == ["orders_2022"]
    assert "No member is named for 2022." in orders.notes


def test_settings_make_and_prevent_families():
    names = ["north", "south", "orders_2023", "orders_2024"]
    assert list(families(names, tables={"sales": ["north", "SOU*"]}, exclude=["orders"])) == ["sales"]


def test_partitions_keep_their_columns_under_a_stated_name():
    names = [f"wash/year={year}/bay=A/readings.csv" for year in (2023, 2024)]
    ((name, wash),) = families(names, tables={"wash": ["*readings*"]}).items()
    assert (name, [column.name for column in wash.columns[2:-1]]) == ("wash", ["year", "bay"])


def test_any_members_give_all_their_rows_under_the_right_columns():
    chance, headings = random.Random(7), {"id": ["Order ID", "order_id"], "it's": ["it's"], "v": ["v", "V"]}
    with duckdb.connect() as connection:
        for round_ in range(25):
            tables, expected = [], []
            for year in range(2020, 2020 + chance.randint(2, 4)):
                kept = chance.sample(list(headings), 3) if year < 2022 else chance.sample(list(headings), 2)
                types = {name: chance.choice(["INTEGER", "DOUBLE", "DECIMAL(9,2)"]) for name in kept}
                columns = [Column(chance.choice(headings[name]), types[name]) for name in kept]
                row = {name: chance.randint(0, 99) for name in kept}
                tables.append(Table(("memory", "main", f"t'{round_}x_{year}"), columns))
                values = (
                    f"{row[n]}::{c.type} AS {quote(c.name)}" for n, c in zip(kept, columns, strict=True)
                )
                connection.execute(f"CREATE TABLE {tables[-1].sql} AS SELECT {', '.join(values)}")
                expected.append((*map(row.get, headings), year, tables[-1].parts[2]))
            (whole,) = Catalog(with_families(tables, "duckdb"), "duckdb", "memory", "main").families
            own = [next(filter(None, map(whole.column, spellings))).name for spellings in headings.values()]
            listed = ", ".join(map(quote, [*own, "year", "source_table"]))
            assert (
                connection.sql(f"SELECT {listed} FROM ({union_sql(whole)}) ORDER BY year").fetchall()
                == expected
            )
