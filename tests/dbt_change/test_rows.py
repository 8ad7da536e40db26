"""The comparison of two tables, against the same worked out in Python. No dbt."""

import random
from collections import Counter
from types import SimpleNamespace

import duckdb
import pytest

from dbstar.dbt_tools.compare.model import row_key
from dbstar.dbt_tools.compare.rows import Pair
from dbstar.dbt_tools.scratch.sandbox import Rows
from dbstar_profiling.catalog import Column

COLUMNS = [Column("id", "INTEGER"), Column("label", "VARCHAR"), Column("amount", "DOUBLE")]


@pytest.fixture(scope="module")
def pair_of():
    connection = duckdb.connect()
    build = SimpleNamespace(ask=lambda sql: connection.execute(sql).fetchall())

    def pair(before, after):
        for name, rows in (("old", before), ("new", after)):
            connection.execute(f"CREATE OR REPLACE TABLE {name} (id INTEGER, label VARCHAR, amount DOUBLE)")
            connection.executemany(f"INSERT INTO {name} VALUES (?, ?, ?)", rows)
        return Pair(build, Rows("old", COLUMNS), Rows("new", COLUMNS))

    return pair


@pytest.mark.parametrize("seed", range(8))
def test_counts_match_a_comparison_in_python(pair_of, seed):
    pick = random.Random(seed)

    def rows():
        keys = pick.sample([None, *range(12)], 10)
        return [(key, pick.choice([None, "", "a"]), pick.choice([None, 0.0, 1e-7, 5e12])) for key in keys]

    before, after = rows(), rows()
    pair = pair_of(before, after)

    old, new = Counter(before), Counter(after)
    assert pair.unmatched(["id", "label", "amount"]) == ((old - new).total(), (new - old).total())
    matched = [(a, b) for a in before for b in after if a[0] == b[0]]
    differing, columns = pair.changed(["id"], ["label", "amount"])
    assert differing == sum(a != b for a, b in matched)
    each = {name: sum(a[n] != b[n] for a, b in matched) for n, name in ((1, "label"), (2, "amount"))}
    assert {change.column: change.rows for change in columns} == {k: n for k, n in each.items() if n}


@pytest.mark.parametrize(
    ("before", "after", "differs"),
    [
        (0.1 + 0.2, 0.3, False),
        (1e12 + 1e-4, 1e12, False),
        (float("nan"), float("nan"), False),
        (1e-7, 2e-7, True),
        (123456789.01, 123456789.02, True),
        (float("inf"), 1.0, True),
        (float("nan"), 1.0, True),
    ],
)
def test_only_the_noise_of_floats_is_ignored(pair_of, before, after, differs):
    pair = pair_of([(1, "a", before)], [(1, "a", after)])
    assert pair.changed(["id"], ["amount"])[0] == pair.unmatched(["amount"])[0] == differs


@pytest.mark.parametrize(("after", "key"), [([1, 2], ["id"]), ([1, 1], [])])
def test_rows_are_matched_by_an_identifier_that_has_stopped_repeating(pair_of, after, key):
    pair = pair_of([(1, "a", 1.0), (1, "a", 2.0), (2, "b", 3.0)], [(n, "a", 1.0) for n in after])
    assert row_key(pair, [], ["id", "label", "amount"]) == key
