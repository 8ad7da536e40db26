"""The SQL features of Snowflake that profiling and the probes rely on, each tried on constants."""

from __future__ import annotations

from typing import NamedTuple

_NUMBERS = "(SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT 2) AS t"


class Feature(NamedTuple):
    name: str
    sql: str
    expected: str
    needed_for: str


FEATURES = (
    Feature("exact decimals", "SELECT 12345678901234567.89::NUMBER(38, 2)", "12345678901234567.89", "money"),
    Feature(
        "APPROX_COUNT_DISTINCT", f"SELECT APPROX_COUNT_DISTINCT(n) FROM {_NUMBERS}", "2", "column statistics"
    ),
    Feature("HASH", f"SELECT COUNT(DISTINCT HASH(n, 'a')) FROM {_NUMBERS}", "2", "finding keys and joins"),
    Feature("MEDIAN", f"SELECT MEDIAN(n)::INTEGER FROM {_NUMBERS}", "2", "checking denominators"),
    Feature(
        "QUALIFY",
        f"SELECT n FROM {_NUMBERS} QUALIFY ROW_NUMBER() OVER (ORDER BY n) = 1",
        "1",
        "frequent values and rankings",
    ),
    Feature(
        "PERCENTILE_CONT",
        f"SELECT (PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY n))::INTEGER FROM {_NUMBERS}",
        "2",
        "quartiles",
    ),
    Feature(
        "VARIANT", "SELECT TO_JSON(PARSE_JSON('[1]')::VARIANT)::VARCHAR", "[1]", "semi-structured columns"
    ),
    Feature(
        "TRY_TO_TIMESTAMP",
        "SELECT YEAR(TRY_TO_TIMESTAMP('31/01/2024', 'DD/MM/YYYY'))",
        "2024",
        "dates stored as text",
    ),
    Feature("EDITDISTANCE", "SELECT EDITDISTANCE('open', 'opens')", "1", "suggesting filter values"),
)
