import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar.report.periods import Coverage

DAY = dt.timedelta(days=1)
at = dt.datetime.fromisoformat


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 800), st.integers(0, 3000), st.integers(-50, 50), st.sampled_from(["", "week", "year"]))
def test_only_covered_days_that_have_ended_are_compared(offset, length, delay, unit):
    first = at("2020-01-01") + offset * DAY
    last = first + length * DAY
    coverage = Coverage(first, last, length + 1, last + delay * DAY)
    comparison, limit = coverage.comparison(unit), min(last + DAY, coverage.unfinished_day)
    assert comparison or limit - first < 2 * DAY
    if comparison:
        assert first <= (comparison.year_earlier or comparison.previous) and comparison.end <= limit
    if trend := coverage.trend(comparison, unit):
        assert first <= trend.start < trend.end <= limit


@pytest.mark.parametrize(
    ("first", "last", "days", "today", "latest"),
    [
        ("2024-01-01", "2024-12-01", 12, "2025-03-01", "2024-12-01"),
        ("2024-01-01", "2024-12-01", 12, "2024-12-15", "2024-11-01"),
        ("2024-01-31", "2025-01-31", 13, "2025-06-01", "2025-01-01"),
        ("2024-01-01", "2024-06-29", 181, "2025-01-01", "2024-05-01"),
        ("2015-01-01", "2024-01-01", 10, "2025-06-01", "2024-01-01"),
    ],
)
def test_the_spacing_of_the_data_says_when_a_period_is_whole(first, last, days, today, latest):
    assert Coverage(at(first), at(last), days, at(today)).comparison().latest == at(latest)
