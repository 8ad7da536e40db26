"""What saves time on long and wide tables must leave exact figures exact, and mark the rest."""

import duckdb
import pytest

from dbstar.warehouse.duckdb import DuckDBWarehouse
from dbstar_profiling.analyzer import Analyzer, ProfileOptions
from dbstar_profiling.joins import overlap


def profile(tmp_path, script, **options):
    with duckdb.connect(tmp_path / "long.duckdb") as connection:
        connection.execute(script)
    warehouse = DuckDBWarehouse([tmp_path / "long.duckdb"], tmp_path)
    try:
        return Analyzer(warehouse, tmp_path, options=ProfileOptions(**options)).profile()
    finally:
        warehouse.close()


def test_text_of_a_long_table(tmp_path):
    [table] = profile(
        tmp_path,
        "CREATE TABLE t AS SELECT 'c' || range AS code, 'k' || range % 3 AS kind, "
        "'about ' || range % 4 AS description, 'note ' || range AS comment FROM range(5000)",
        exact_rows=1000,
        sample_rows=500,
    ).tables
    code, kind, description, comment = table.columns
    assert (code.min, code.max, kind.min, kind.max) == ("c0", "c999", "k0", "k2")
    assert not {"min", "max"} & {*code.estimated, *kind.estimated}
    assert (description.has_all_values, description.distinct_count, description.estimated) == (True, 4, [])
    assert comment.distinct_count == 5000 and {"distinct_count", "min", "max"} <= set(comment.estimated)


@pytest.mark.parametrize(("orphan", "rate"), [(2, 0), (3, 1 / 5000), (9999, 1 / 5000)])
def test_one_orphan_in_a_long_table_is_counted(tmp_path, orphan, rate):
    [join] = profile(
        tmp_path,
        "CREATE TABLE customers AS SELECT range * 2 AS customer_id FROM range(100);"
        f"CREATE TABLE sales AS SELECT IF(range = 7, {orphan}, range % 100 * 2) AS customer_id "
        "FROM range(5000)",
        exact_rows=1000,
    ).joins
    assert (join.cardinality, join.orphan_rate, join.estimated) == ("many-to-one", rate, [])


def test_a_join_measured_on_a_slice_is_an_estimate(tmp_path, monkeypatch):
    monkeypatch.setattr(overlap, "_ROWS_OF_A_SLICE", 1000)
    [join] = profile(
        tmp_path,
        "CREATE TABLE stock AS SELECT range % 20 AS part_id, range // 20 AS supplier_id FROM range(400);"
        "CREATE TABLE sales AS SELECT range AS id, part_id, supplier_id FROM stock, range(10)",
    ).joins
    assert (join.columns, join.orphan_rate) == (["part_id", "supplier_id"], 0)
    assert "orphan_rate" in join.estimated


def test_a_very_wide_table_keeps_its_codes_and_key_exact(tmp_path):
    others = ", ".join(f"range * {n} % 1999 AS score_{n}" for n in range(1, 299))
    script = f"CREATE TABLE t AS SELECT range AS id, 'k' || range % 3 AS kind, {others} FROM range(3000)"
    [table] = profile(tmp_path, script, exact_rows=4000).tables
    assert table.sampled and table.keys[0] == ["id"] and table.column("kind").has_all_values
    assert "quantiles" in table.column("score_1").estimated


def test_a_column_that_only_starts_with_few_values(tmp_path):
    script = (
        "CREATE TABLE t AS SELECT IF(range < 5000, 7, range) AS late, "
        "IF(range < 5000, NULL, 2) AS rare, NULL::INT AS never FROM range(9000)"
    )
    late, rare, never = profile(tmp_path, script, exact_rows=1000).tables[0].columns
    assert (late.min, late.max, late.has_all_values) == (7, 8999, False)
    assert (rare.null_count, rare.min, rare.common_values, rare.estimated) == (5000, 2, [(2, 4000)], [])
    assert (never.null_count, never.distinct_count, never.min) == (9000, 0, None)
