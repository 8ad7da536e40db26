import re

from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar_profiling.catalog import quote, text_literal
from tests.guard.shop import read_cases

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
DIALECTS = ("duckdb", "snowflake")
UNSAFE = [
    (dialect, sql)
    for dialect in DIALECTS
    for heading, sql in read_cases(f"{dialect}.txt")
    if heading in ("guard", "excluded_column", "unknown_function")
]
ALLOWED = [sql for heading, sql in read_cases("duckdb.txt") if heading == "allowed"]
WRAPPERS = [
    "({})",
    "SELECT 1 FROM ({}) AS w",
    "WITH w AS ({}) SELECT 1",
    "WITH RECURSIVE w AS (SELECT 1 UNION ALL ({})) SELECT 1 FROM w",
    "SELECT ({})",
    "SELECT 1 WHERE EXISTS ({})",
    "SELECT 1 UNION ALL ({})",
    "SELECT 1 AS a UNION SELECT 2 ORDER BY ({})",
    "SELECT 1 FROM orders ORDER BY ({})",
    "SELECT 1 FROM orders LIMIT ({})",
    "SELECT 1 FROM orders AS w JOIN customers AS v ON w.id IN ({})",
    "SELECT 1 FROM orders AS w, LATERAL ({}) AS v",
    "SELECT SUM(1) OVER (PARTITION BY ({}))",
    "SELECT CASE WHEN false THEN COALESCE(({}), 1) END",
    "SELECT * FROM (VALUES (({}))) AS w",
    "SELECT * REPLACE (({}) AS id) FROM orders",
]
GAPS = [" ", "\n", "\t", " /* x */ ", " -- x\n", " /* sqlglot.anonymous */ "]
TEXT = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from("'\"\\\n\r -$;")
)


def test_the_wrappers_themselves_are_allowed(guards):
    for dialect in DIALECTS:
        for wrapper in WRAPPERS:
            assert guards[dialect].check(wrapper.replace("{}", "SELECT 1")).findings == [], wrapper


@seeded
@given(
    st.sampled_from(UNSAFE),
    st.lists(st.sampled_from(WRAPPERS), max_size=3),
    st.randoms(use_true_random=False),
)
def test_unsafe_sql_stays_refused_under_wrapping_casing_and_comments(guards, case, wrappers, random):
    dialect, sql = case
    for wrapper in wrappers:
        sql = wrapper.replace("{}", sql)
    recase = random.choice([str.upper, str.lower, str.title, str.swapcase])
    # The odd pieces are quoted, and stay as they are.
    pieces = re.split(r"""('[^']*'|"[^"]*")""", sql)
    pieces[::2] = [recase(piece).replace(" ", random.choice(GAPS)) for piece in pieces[::2]]
    assert guards[dialect].check("".join(pieces)).query is None


@seeded
@given(TEXT, TEXT.filter(bool))
def test_text_and_names_reach_the_engine_unchanged(guards, database, text, name):
    for dialect in DIALECTS:
        verdict = guards["duckdb"].check(f"SELECT {text_literal(text, dialect)} AS {quote(name)}", dialect)
        cursor = database[0].execute(verdict.query.sql)
        assert (cursor.description[0][0], cursor.fetchall()) == (name, [(text,)])


@seeded
@given(
    st.sampled_from(ALLOWED),
    st.sampled_from(ALLOWED),
    st.integers(0, 30),
    st.integers(0, 30),
    st.sampled_from(DIALECTS),
)
def test_spliced_statements_always_get_a_verdict(guards, first, second, head, tail, dialect):
    verdict = guards["duckdb"].check(" ".join(first.split()[:head] + second.split()[tail:]), dialect)
    assert (verdict.query is None) == bool(verdict.findings)
