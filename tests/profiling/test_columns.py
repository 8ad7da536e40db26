import datetime as dt
import math
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar_profiling.naming import Name, read_names
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.scan.patterns import note_patterns


def test_a_small_table_is_exact(database):
    table = database.table("""
        SELECT i AS id, CASE WHEN i % 10 > 0 THEN (i * 0.5)::DECIMAL(9, 2) END AS amount,
            ['a', 'a', 'b', NULL][i % 4 + 1] AS status, i % 5 AS quantity FROM range(1000) r(i)""")
    amount, status = table.column("amount"), table.column("status")
    assert (table.row_count, table.sampled) == (1000, False)
    assert (amount.null_count, amount.distinct_count) == (100, 900)
    assert (amount.min, amount.max) == (Decimal("0.50"), Decimal("499.50"))
    assert amount.quantiles[1] == 250
    assert sum(amount.histogram) == 900 and not amount.has_all_values
    assert status.common_values == [("a", 500), ("b", 250)] and status.has_all_values
    assert table.column("quantity").quantiles == [1, 2, 3]
    assert [column.role for column in table.columns] == ["key", "measure", "category", "measure"]
    assert not any(column.estimated for column in table.columns)


@pytest.mark.parametrize("values", [7, 150, 900])
def test_quartiles_are_the_engines_however_many_values_there_are(database, values):
    column = database.table(f"SELECT (i * i) % {values} AS x FROM range(1002) r(i)").columns[0]
    (expected,) = database.warehouse.fetch("SELECT quantile_cont(x, [0.25, 0.5, 0.75]) FROM t")[0]
    assert column.quantiles == pytest.approx(expected)


def test_a_large_table_marks_its_estimates_and_still_sees_a_rare_code(database):
    select = """SELECT i AS id, i % 5000 AS price, CASE WHEN i = 777 THEN 'rare' ELSE 'usual' END AS kind
        FROM range(20000) r(i)"""
    table = database.table(select, exact_rows=1000, sample_rows=500)
    price, kind = table.column("price"), table.column("kind")
    assert table.sampled and table.keys == [["id"]]
    assert set(price.estimated) == {"distinct_count", "common_values", "quantiles", "histogram"}
    assert (price.min, price.max, price.null_count) == (0, 4999, 0)
    assert price.quantiles[1] == pytest.approx(2500, rel=0.15)
    assert (
        kind.common_values == [("usual", 19999), ("rare", 1)] and kind.has_all_values and not kind.estimated
    )
    assert table.column("id").distinct_count == 20000
    shuffled = database.table(select + " ORDER BY hash(i + 1)", exact_rows=1000, sample_rows=500)
    assert shuffled == table


def test_queries_grow_with_tables_and_not_columns(database):
    def queries(width):
        columns = ", ".join(f"i * {n + 2} % 701 AS m{n}" for n in range(width))
        database.warehouse.statements.clear()
        table = database.table(f"SELECT i AS id, {columns} FROM range(400) r(i)")
        assert all(column.quantiles for column in table.columns)
        return len(database.warehouse.statements)

    assert queries(2) == queries(60) == 2


def test_every_type_is_profiled_and_comes_back_from_the_cache_the_same(database):
    table = database.table("""
        SELECT i::UTINYINT AS tiny, (i::HUGEINT << 100) AS huge, i / 7 AS ratio, (i / 3)::FLOAT AS single,
            (i + 0.123456789012345678)::DECIMAL(38, 18) AS fine, i % 2 = 0 AS flag,
            DATE '2024-01-01' + i::INT AS day, TIMESTAMP '2024-01-01 10:00:00' + to_hours(i) AS moment,
            TIMESTAMPTZ '2024-01-01 10:00:00+02' + to_hours(i) AS zoned,
            (TIMESTAMP '2024-01-01' + to_hours(i))::TIMESTAMP_NS AS nano,
            TIME '01:00' + to_minutes(i) AS clock,
            '01:00:00+02'::TIMETZ AS zoned_clock, md5(i::TEXT)::UUID AS token, 'b'::ENUM('b', 'a') AS choice,
            to_days(i::INT) AS wait, [i] AS items, {'a': {'b': i}} AS nested, MAP {'k': i} AS pairs,
            encode(i::TEXT) AS raw, json_object('n', i) AS doc, NULL::INT AS nothing,
            'x' AS "odd ""name"" %s", 1 AS v, 2 AS n, 3 AS c0, 4 AS "select"
        FROM range(250) r(i)""")
    assert [column.name for column in table.columns if column.error] == []
    assert table.column("fine").min == Decimal("0.123456789012345678")
    assert table.column("zoned").min == dt.datetime(2024, 1, 1, 8, tzinfo=dt.UTC)
    assert table.column("flag").common_values == [(False, 125), (True, 125)]
    assert table.column("nested").json_paths == ["$.a.b"]
    assert (table.column("items").null_count, table.column("items").distinct_count) == (0, None)
    assert (table.column("nothing").null_count, table.column("nothing").distinct_count) == (250, 0)
    assert table.column("c0").common_values == [(3, 250)]
    cached = database.analyzer().cached("t")
    assert cached == table
    assert [type(column.max) for column in cached.columns] == [type(column.max) for column in table.columns]


def test_an_empty_table_has_no_keys(database):
    table = database.table("SELECT 1 AS id, 'a' AS name WHERE false")
    assert (table.row_count, table.keys, table.error) == (0, [], None)
    assert [(c.null_count, c.distinct_count, c.min) for c in table.columns] == [(0, 0, None)] * 2


@pytest.mark.parametrize("rows", [20, 600])
def test_infinities_and_nan_do_not_stop_a_profile(database, rows):
    table = database.table(f"""
        SELECT CASE i WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN '-inf'::DOUBLE ELSE i END AS x,
            CASE i WHEN 0 THEN 'infinity'::DATE WHEN 1 THEN DATE '12000-01-01'
            ELSE DATE '2024-01-01' + i::INT END AS day FROM range({rows}) r(i)""")
    x = table.column("x")
    assert [column.error for column in table.columns] == [None, None]
    assert x.min == -math.inf and math.isnan(x.max) and x.distinct_count == rows
    assert table.latest == dt.date(2024, 1, 1) + dt.timedelta(rows - 1)


def test_long_text_is_cut_and_marked(database):
    column = database.table("SELECT repeat('x', 50000) || i AS body FROM range(3) r(i)").columns[0]
    assert column.distinct_count == 3 and len(column.max) == 201 and not column.has_all_values
    assert set(column.estimated) == {"min", "max", "common_values"}


@pytest.mark.parametrize(
    ("expression", "stored_as", "date_format"),
    [
        ("day::TEXT", "date_text", None),
        ("CASE WHEN i = 5 THEN 'N/A' ELSE day::TEXT END", "date_text", None),
        ("strftime(day, '%d/%m/%Y')", "date_text", "%d/%m/%Y"),
        ("strftime(day, '%b %d, %Y')", "date_text", "%b %d, %Y"),
        ("epoch(day)::BIGINT", "epoch_seconds", None),
        ("CASE WHEN i = 5 THEN 0 ELSE epoch_ms(day::TIMESTAMP) END", "epoch_milliseconds", None),
        ("CASE WHEN i = 5 THEN DATE '9999-12-31' WHEN i = 6 THEN DATE '1900-01-01' ELSE day END", None, None),
    ],
)
def test_the_time_span_is_found_however_time_is_stored(database, expression, stored_as, date_format):
    table = database.table(f"""SELECT {expression} AS created_at
        FROM (SELECT i, DATE '2023-12-20' + i::INT AS day FROM range(40) r(i))""")
    column = table.columns[0]
    assert (column.role, column.stored_as, column.date_format) == ("time", stored_as, date_format)
    assert [str(end)[:10] for end in (table.earliest, table.latest)] == ["2023-12-20", "2024-01-28"]


def test_day_and_month_are_not_guessed(database):
    table = database.table("SELECT unnest(['03/04/2024', '05/06/2024']) AS day")
    assert (table.columns[0].stored_as, table.columns[0].date_format, table.latest) == (
        "date_text",
        None,
        None,
    )


def test_the_time_column_is_when_it_happened(database):
    table = database.table("""SELECT now() AS _loaded_at, DATE '1980-01-01' AS birth_date,
        DATE '2024-01-01' AS signup_date""")
    assert table.time_column == "signup_date"


def test_what_types_hide_is_noticed(database):
    table = database.table("""
        SELECT ['Paid', 'paid ', 'open', 'N/A'][i % 4 + 1] AS status,
            CASE WHEN i % 9 = 0 THEN -999 ELSE 20 + i % 50 END AS age, i - 1 - i % 7 * 9 AS delta,
            (i * 3)::TEXT AS size, lpad(i::TEXT, 5, '0') AS zip, 1500000000 + i AS revenue,
            '{"device": {"os": "ios"}, "tags": [' || i || ']}' AS payload,
            'user' || i || '@example.com' AS contact, '+1 (415) 555-' || (1000 + i) AS line,
            '4111 1111 1111 1111' AS paid_with, '10.0.0.' || i % 9 AS host
        FROM range(200) r(i)""")
    assert table.column("status").variants == [["Paid", "paid "]]
    assert {c.name: c.sentinels for c in table.columns if c.sentinels} == {"status": ["N/A"], "age": [-999]}
    assert {c.name: c.stored_as for c in table.columns if c.stored_as} == {"size": "number_text"}
    assert table.column("payload").json_paths == ["$.device.os", "$.tags[*]"]
    assert [c.name for c in table.columns if c.looks_personal] == ["contact", "line", "paid_with"]


def test_names_are_read_through_prefixes_and_glue():
    assert read_names(["o_custkey", "o_paid"]) == {
        "o_custkey": Name(("cust",), "key"),
        "o_paid": Name(("paid",)),
    }
    names = read_names(["CustomerID", "id_customer", "number_of_rooms", "room_number", "availqty"])
    assert names["CustomerID"] == names["id_customer"]
    assert [name for name, read in names.items() if read.is_measure] == ["number_of_rooms", "availqty"]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(max_size=12), st.lists(st.text() | st.text('-+0129/:. {}[]"@'), max_size=4))
def test_any_name_and_text_can_be_examined(name, values):
    column = ColumnProfile(name, "VARCHAR")
    note_patterns(column, read_names([name])[name], values)
    assert set(column.sentinels).union(*column.variants) <= set(values)


def test_lists_show_how_many_are_empty_and_what_they_hold(database):
    table = database.table("""
        SELECT [[], ['R'], ['S', 'R'], [], NULL][i % 5 + 1] AS kinds, ['u' || i || '@example.com'] AS copied
        FROM range(100) r(i)""")
    kinds, copied = table.columns
    assert (kinds.null_count, kinds.empty_count, kinds.elements, kinds.estimated) == (20, 40, ["R", "S"], [])
    assert copied.looks_personal and copied.estimated == ["elements"] and not kinds.looks_personal
