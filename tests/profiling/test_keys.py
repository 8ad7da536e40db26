import pytest

from dbstar_profiling.metadata import Metadata, TableMetadata

SIZES = pytest.mark.parametrize(
    "options", [{}, {"exact_rows": 100, "sample_rows": 100}], ids=["small", "large"]
)


@SIZES
def test_a_composite_grain_is_preferred_to_an_amount_that_never_repeats(database, options):
    select = """SELECT i * 1.01 AS amount, i * 7 AS total_cents, i // 4 AS order_id,
        CASE WHEN i = 8 THEN 9 ELSE i END % 97 AS product_id, i % 4 + 1 AS line FROM range(4000) r(i)"""
    assert database.table(select, **options).keys == [["order_id", "line"]]


@SIZES
def test_one_repeat_or_null_among_many_rows_disproves_a_key(database, options):
    select = """SELECT CASE WHEN i = 4321 THEN 7 ELSE i END AS event_id, nullif(i, 9) AS other_id
        FROM range(5000) r(i)"""
    assert database.table(select, **options).keys == []


@SIZES
def test_a_grain_of_three_columns(database, options):
    select = """SELECT s AS store_id, DATE '2024-01-01' + d::INT AS day, p AS product_id, s * d % 9 AS units
        FROM range(5) a(s), range(30) b(d), range(8) c(p)"""
    assert database.table(select, **options).keys == [["store_id", "day", "product_id"]]


def test_the_identifier_comes_before_other_unique_columns(database):
    table = database.table("SELECT 'n' || i AS name, i AS id FROM range(9) r(i)")
    assert table.keys == [["id"], ["name"]]


def test_a_claimed_key_is_kept_only_if_it_holds(database):
    database.execute("CREATE TABLE t AS SELECT i % 2 AS a, i * 0.5 AS b FROM range(9) r(i)")
    metadata = Metadata({"t": TableMetadata(tested_keys=[["a"], ["b"]])})
    table = database.analyzer(metadata).profile().tables[0]
    assert table.keys == [["b"]]
    assert table.notes == ["The declared key (a) has repeated values or NULLs."]


@SIZES
@pytest.mark.parametrize("start", [-100, 2**40, 2**64])
@pytest.mark.parametrize("repeats", [0, 1])
def test_integer_keys_are_proved_whatever_their_range(database, options, start, repeats):
    select = f"""SELECT {start}::HUGEINT + i // 200 AS batch_id, (i % 200 - 100)::TINYINT AS slot_id
        FROM (FROM range(1000) r(i) UNION ALL FROM range({repeats}))"""
    assert database.table(select, **options).keys == ([] if repeats else [["batch_id", "slot_id"]])
