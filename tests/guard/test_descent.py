"""Wherever a planted value comes out of a chain of random SELECTs, the tracer must have said that it may."""

import random

import duckdb
import pytest

from dbstar.sql.descent import ANY, trace

NAMES = ("a", "b", "c")
VALUES = (
    "{0}",
    "upper({0})",
    "{0} || {1}",
    "coalesce({0}, {1})",
    "CASE WHEN {0} > '' THEN {1} END",
    "lag({0}, 0) OVER (ORDER BY {1})",
    "[{0}, {1}][1]",
    "(SELECT max(a) FROM secrets)",
    "'plain'",
)
SHAPES = (
    "SELECT {listed} FROM ({inner}) AS s",
    "WITH s AS ({inner}) SELECT {listed} FROM s",
    "SELECT * FROM ({inner}) AS s(c, a, b)",
    "SELECT * REPLACE ({value} AS b) FROM ({inner}) AS s",
    "SELECT * RENAME (a AS c, c AS a) FROM ({inner}) AS s",
    "SELECT b, c, a FROM secrets UNION ALL ({inner})",
    "SELECT s.a, o.a AS b, s.c FROM ({inner}) AS s CROSS JOIN secrets AS o",
)


def chain(chance):
    def value():
        return chance.choice(VALUES).format(*chance.sample(NAMES, 2))

    sql = "SELECT * FROM secrets"
    for _ in range(chance.randint(1, 3)):
        listed = ", ".join(f"{value()} AS {name}" for name in NAMES)
        sql = chance.choice(SHAPES).format(inner=sql, listed=listed, value=value())
    return sql


@pytest.mark.parametrize("known", [NAMES, None], ids=["seen", "hidden"])
def test_no_planted_value_escapes(known):
    chance, spared = random.Random(7), 0
    with duckdb.connect() as database:
        database.execute("CREATE TABLE secrets AS SELECT 'zqmark' AS a, 'x' AS b, 'y' AS c")
        for sql in (chain(chance) for _ in range(80)):
            result = database.execute(sql)
            names, rows = [column[0] for column in result.description], result.fetchall()
            traced = trace(sql, "duckdb", lambda parts: (tuple(parts), known))
            for name, cells in zip(names, zip(*rows, strict=True), strict=True):
                is_marked = any(item.column in ("a", ANY) for item in traced.inputs(name))
                assert is_marked or "zqmark" not in str(cells).lower(), (name, sql)
                spared += not is_marked
    assert spared > 20
