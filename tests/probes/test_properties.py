"""The probes' verdicts against answers computed separately, on generated data."""

import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar.core.calendar import UNITS, floor, following, ordinal
from dbstar.probes.filters.values import is_misspelling
from tests.probes.probing import outcomes, probe

keys = st.lists(st.integers(1, 4), min_size=1, max_size=5)


def values(rows):
    return ", ".join(f"({', '.join(map(str, row))})" for row in rows)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(left=keys, right=keys, side=st.sampled_from(["INNER", "LEFT", "RIGHT", "FULL"]))
def test_fan_out_fails_exactly_when_a_summed_row_matches_twice(profiled, left, right, side):
    sql = (
        f"SELECT SUM(a.v) FROM (VALUES {values((key, 10) for key in left)}) a(k, v) "
        f"{side} JOIN (VALUES {values((key,) for key in right)}) b(k) ON a.k = b.k"
    )
    is_repeated = any(right.count(key) > 1 for key in left)
    assert outcomes(probe(profiled, sql))["fan_out"] == ("failed" if is_repeated else "passed")


@settings(derandomize=True, max_examples=200)
@given(moment=st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1)), unit=st.sampled_from(UNITS))
def test_periods_tile_the_calendar(moment, unit):
    start, after = floor(moment, unit), following(moment, unit)
    assert start <= moment < after
    assert ordinal(start, unit) == ordinal(moment, unit) == ordinal(after, unit) - 1


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("in progress", "IN_PROGRESS", True),
        ("shiped", "shipped", True),
        ("recieved", "received", True),
        ("Iran", "Iraq", False),
        ("Gambia", "Zambia", False),
        ("Austria", "Australia", False),
        ("inactive", "active", False),
        ("Grade A", "Grade B", False),
        ("CUST-0098", "CUST-0099", False),
        ("1.5", "15", False),
    ],
)
def test_only_a_slip_proves_a_misspelling(text, value, expected):
    assert is_misspelling(text, value) is expected
