import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar_profiling.words import split_name, stem


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("orderIDs_2024", "order ids 2024"),
        ("HTTPServer", "http server"),
        ("Größe (kg)", "größe kg"),
        ("GSOD2019", "gsod 2019"),
        ("__", ""),
    ],
)
def test_names_split_into_words(name, words):
    assert split_name(name) == words.split()


@pytest.mark.parametrize(
    "pair", ["countries Country", "people person", "statuses status", "shipped shipping"]
)
def test_inflections_share_a_stem(pair):
    assert len(set(map(stem, pair.split()))) == 1


@settings(derandomize=True, max_examples=100)
@given(st.text(st.characters(max_codepoint=127)))
def test_splitting_keeps_every_letter_and_digit(text):
    assert "".join(split_name(text)) == "".join(filter(str.isalnum, text.lower()))
