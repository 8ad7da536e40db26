import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal as D

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

quick = settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def column_of(*cells, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("id", "v"), *enumerate(cells, 1)])
    return text.getvalue()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0.10", "19.99", "-3"], [D("0.10"), D("19.99"), D(-3)]),
        (["12345678901234567.89", "1"], [D("12345678901234567.89"), 1]),
        (["$1,234", "$5 ", "($20.50)", "-$1", "$-2"], [1234, 5, D("-20.5"), -1, -2]),
        (["$275M", "$2,089M", "$1.25 billion", "$12k", "$7"], [275e6, 2089e6, 125e7, 12000, 7]),
        (["$1.2345678M", "$1.5K"], [D("1234567.8"), 1500]),
        (["12%", "-0.5%", "0"], [12, D("-0.5"), 0]),
        (["1.234,56 €", "7,5 €"], [D("1234.56"), D("7.5")]),
        (["1\u00a0234,5", "−2", "3-"], [D("1234.5"), -2, -3]),
        (["1'234.50", "12,34,567"], [D("1234.5"), 1234567]),
        (["12 kg", "0.5 kg"], [12, D("0.5")]),
        (["1.5K", "2M"], [1500, 2000000]),
        (["1.5e-3", "2E+05", "inf"], [0.0015, 200000, float("inf")]),
        (["0.1234567890123456", "2"], [0.1234567890123456, 2]),
        (["1.234", "0.125"], [D("1.234"), D("0.125")]),
        (["5", "n/a", "#DIV/0!", "-", ""], [5, None, None, None, None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["2024-03-04", "0000-00-00"], [date(2024, 3, 4), None]),
        (["25/03/2024", "3/4/24"], [date(2024, 3, 25), date(2024, 4, 3)]),
        (["03/25/2024", "03/04/2024"], [date(2024, 3, 25), date(2024, 3, 4)]),
        (["01/01/2024", "2024/1/2"], [date(2024, 1, 1), date(2024, 1, 2)]),
        (["March 4, 2024", "4th of March 2024", "04-MAR-24", "Mon, 4 Mar 2024"], [date(2024, 3, 4)] * 4),
        (["Sept. 1, 2024", "Sunday, September 1st, 2024", "01SEP2024"], [date(2024, 9, 1)] * 3),
        (
            ["3/25/2024 1:05 PM", "3/25/2024 00:05:01.25"],
            [datetime(2024, 3, 25, 13, 5), datetime(2024, 3, 25, 0, 5, 1, 250000)],
        ),
        (
            ["2024-03-04T15:30:00+05:30", "2024-03-04 10:00:00 UTC", "2024-03-04T10:00Z"],
            [datetime(2024, 3, 4, 10, tzinfo=UTC)] * 3,
        ),
    ],
)
def test_values_are_converted(read, cells, values):
    table = read(column_of(*cells))
    assert table.column("v") == values
    assert table.doubts == []


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "45678"],
        ["NA", "DE", "None"],
        ["NA", "NA"],
        ["12B", "14B"],
        ["5m", "10m"],
        ["12E3", "45E1"],
        ["+4915112345678", "+14155550100"],
        ["12345678901234567890123", "1"],
        ["1.2.10", "1.3.11"],
        ["10.0.0.1", "192.168.100.200"],
        ["536365", "536366", "C536379"],
        ["yes", "no"],
        ["10-20", "20-30"],
    ],
)
def test_codes_stay_as_written(read, cells):
    table = read(column_of(*cells))
    assert table.column("v") == cells
    assert table.doubts == []


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["$5", "€6"], "mixes $ and €"),
        (["5%", "0.06"], "mixes"),
        (["1.5", "2,5"], "decimal commas"),
        (["1", "2", "about 3"], "'about 3'"),
        (["2024-02-28", "2024-02-30"], "'2024-02-30'"),
        (["25/03/2024", "03/25/2024"], "order of day and month"),
    ],
)
def test_a_column_with_no_one_reading_stays_text_and_says_why(read, cells, cause):
    table = read(column_of(*cells))
    assert table.column("v") == cells
    (doubt,) = table.doubts
    assert '"v"' in doubt
    assert cause in doubt


def test_an_ambiguous_date_names_the_setting_that_settles_it(read):
    text = column_of("03/04/2024", "05/06/2024")
    (doubt,) = read(text).doubts
    assert '"v"' in doubt
    assert "files.date_order" in doubt
    for order, first in (("dmy", date(2024, 4, 3)), ("mdy", date(2024, 3, 4))):
        table = read(text, date_order=order)
        assert (table.column("v")[0], table.doubts) == (first, [])


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_an_ambiguous_number_names_the_setting_that_settles_it(read, delimiter):
    text = column_of("1.234", "56", delimiter=delimiter)
    (doubt,) = read(text).doubts
    assert "files.decimal_mark" in doubt
    for mark, first in ((",", 1234), (".", D("1.234"))):
        table = read(text, decimal_mark=mark)
        assert (table.column("v")[0], table.doubts) == (first, [])


def test_one_column_settles_another(read):
    table = read("a;b;c;d\n1.234;2,5;03/04/2024;25/04/2024\n")
    assert table.rows == [(1234, D("2.5"), date(2024, 4, 3), date(2024, 4, 25))]
    assert table.doubts == []


def test_conversions_are_stated(read):
    notes = read('k,share,loss,n,zip\na,12%,$275M,"1,200",01234\nb,n/a,$275M,5,99999\n').notes
    for fact in ("'12%' is 12", "'$275M' is 275000000", '"n"', "'n/a' is read as NULL", "leading zeros"):
        assert fact in notes


def test_settings_name_text_columns_and_nulls(read):
    table = read("a,b,c\n1,-999,none\n2,5,x\n", text_columns=["A"], null_values=["-999", "none"])
    assert table.rows == [("1", None, None), ("2", 5, "x")]


def test_a_clean_file_has_no_notes(read):
    assert read("id,name,day,amount\n1,Zoë,2024-03-04,2.50\n2,,,\n").notes == ""


STYLES = [
    lambda n: f"{n:,}",
    lambda n: f"({-n:,})" if n < 0 else f"${n:,}",
    lambda n: f"{n:,} €".translate(str.maketrans(",.", ".,")),
    lambda n: f"{n:,}%".replace(",", "\u202f").replace("-", "−"),
]


@quick
@given(st.lists(st.integers(-(10**20), 10**20), min_size=1, max_size=6), st.sampled_from(STYLES))
def test_amounts_keep_every_digit(read, cents, style):
    amounts = [D(number).scaleb(-2) for number in cents]
    assert read(column_of(*map(style, amounts))).column("v") == amounts


@quick
@given(
    st.lists(st.dates(date(1900, 1, 1), date(2099, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(["%d/%m/%Y", "%d.%m.%Y", "%B %d, %Y", "%d %b %Y", "%Y/%m/%d", "%A %d %B %Y"]),
)
def test_dates_survive_any_spelling(read, days, style):
    assert read(column_of(*(day.strftime(style) for day in days)), date_order="dmy").column("v") == days


@quick
@given(
    st.lists(st.text("ab,;|\t\"'\n é\\#", max_size=8).map(lambda text: f"x{text}x"), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
)
def test_text_survives_any_separator(read, cells, delimiter):
    assert read(column_of(*cells, delimiter=delimiter)).column("v") == cells


def test_versions_and_codes_quoted_for_excel_keep_their_digits(read):
    assert read('zip,app_version\n="00123",1.10\n="04567",1.1\n').rows == [
        ("00123", "1.10"),
        ("04567", "1.1"),
    ]


def test_a_marker_among_figures_is_null_and_a_size_is_not(read):
    table = read("town,rain,size,sex\nA,4.2,8,M\nB,M,10,M\nC,3.1,M,F\nD,0.5,12,M\n")
    assert table.column("rain") == [D("4.2"), None, D("3.1"), D("0.5")]
    assert (table.column("size")[2], table.column("sex")[0]) == ("M", "M")
    assert "In \"rain\", 'M' is read as NULL" in table.notes


def test_day_numbers_are_dates_only_under_the_name_of_a_date(read):
    table = read(
        "order_date,ShippedAt,sales_to_date,date_key\n45672,45672.5,45672,45672\n45673,,45700,45673\n"
    )
    assert table.rows[0] == (date(2025, 1, 15), datetime(2025, 1, 15, 12), 45672, 45672)
    assert "day numbers" in table.notes and not table.doubts


def test_digits_of_other_scripts_are_read_as_figures(read):
    table = read(
        "品名,金額,日付,n\nＡ１,１２，３４５,２０２４／０３／２５,٤٢\nＢ２,－６７,２０２４／０３／２６,7\n"
    )
    assert table.rows == [("Ａ１", 12345, date(2024, 3, 25), 42), ("Ｂ２", -67, date(2024, 3, 26), 7)]
