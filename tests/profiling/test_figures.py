"""Numbers, months and names are written one way, wherever they are shown."""

import datetime as dt
import re

import duckdb
import pytest

from dbstar.core.calendar import period_name, shifted
from dbstar.core.numbers import format_cell
from dbstar.probes.wording import shown
from dbstar.sql.render import spelt
from dbstar_profiling.catalog import name_parts, quote
from dbstar_profiling.describe import show
from dbstar_profiling.figures import percent
from dbstar_profiling.months import MONTH_NUMBERS, MONTH_PATTERN


@pytest.mark.parametrize("write", [format_cell, shown, show])
def test_halves_round_away_from_zero(write):
    assert [write(value) for value in (2.675, -1.005, 1234.125, 3.0)] == ["2.68", "-1.01", "1,234.13", "3"]


def test_a_share_never_rounds_to_none_or_all():
    shares = (0, 0.0004, 0.042, 0.125, 0.997, 0.9996, 1, 12.5)
    assert " ".join(map(percent, shares)) == "0% <0.1% 4.2% 13% 99.7% >99.9% 100% 1,250%"


def test_a_shift_ends_on_a_day_that_the_month_has():
    assert shifted(dt.datetime(2024, 2, 29, 8), "year", -1) == dt.datetime(2023, 2, 28, 8)
    assert period_name(shifted(dt.datetime(2024, 11, 30), "quarter", 1), "day") == "28 Feb 2025"


def test_a_month_is_matched_by_its_whole_name():
    found = re.findall(MONTH_PATTERN, "september sept sep june")
    assert [(len(name), MONTH_NUMBERS[name]) for name in found] == [(9, 9), (4, 9), (3, 9), (4, 6)]


def test_every_word_of_the_engine_can_name_a_column():
    connection = duckdb.connect()
    words = [
        word for (word,) in connection.sql("SELECT DISTINCT keyword_name FROM duckdb_keywords()").fetchall()
    ]
    source = ", ".join(f"{at} AS {quote(word)}" for at, word in enumerate(words))
    names = ", ".join(spelt(word, "duckdb") for word in words)
    assert connection.sql(f"SELECT {names} FROM (SELECT {source})").fetchall() == [tuple(range(len(words)))]


def test_a_dotted_name_splits_outside_its_quotes():
    assert name_parts('db."a.""b"."T"') == ["db", 'a."b', "T"]
