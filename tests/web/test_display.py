import datetime as dt
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar.answer import Answer, Citation
from dbstar.web.display import Part, grid, sentence_parts


def column(*values):
    return grid(1, ["value"], [[value] for value in values]).columns[0]


def answer(text, columns, row, *citations):
    return Answer("id", "q", "verified", "model", text, columns=columns, rows=[row], citations=[*citations])


def test_numbers_that_a_double_confuses_keep_their_digits_and_order():
    shown = column(2**53 + 1, 2**53, Decimal("0.10000000000000000001"), Decimal("1E-1"), None)
    assert shown.exact == ["9007199254740993", "9007199254740992", "0.10000000000000000001", "0.1", None]
    assert shown.ranks == [3, 2, 1, 0, 4]


def test_any_cells_can_be_ranked():
    assert column(float("nan"), float("inf"), -1, 10, 9).ranks == [4, 3, 0, 2, 1]
    assert column("b", "A", "a").ranks == [1, 0, 0]
    assert column(dt.datetime(2025, 1, 2, 9), dt.datetime(2025, 1, 2), dt.date(2024, 12, 31)).ranks == [
        2,
        1,
        0,
    ]
    assert column([1], {"a": 1}, b"\0", True).is_numeric is False
    assert column().shown == []


@settings(derandomize=True, max_examples=60, database=None)
@given(st.text(), st.text(min_size=1), st.text())
def test_the_parts_are_the_whole_sentence_with_the_citation_in_its_place(before, cited, after):
    citation = Citation(cited, 1, 0, "n", cited, len(before))
    parts = sentence_parts(answer(before + cited + after, ["n"], [cited], citation))
    assert parts == [part for part in (Part(before), Part(cited, 1, 0, 0), Part(after)) if part.text]


def test_columns_of_one_name_are_told_apart_by_value():
    assert sentence_parts(answer("7", ["n", "n"], [3, 7], Citation("7", 1, 0, "n", 7))) == [
        Part("7", 1, 0, 1)
    ]


def test_a_citation_that_is_not_where_it_claims_is_left_as_text():
    assert sentence_parts(answer("It is 7", ["n"], [7], Citation("7", 1, 0, "n", 7))) == [Part("It is 7")]
