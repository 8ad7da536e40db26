from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar_profiling.find.passages import PASSAGE_TOKENS, Library, split_document
from dbstar_profiling.metadata import Document

FILLER = "".join(f"## Topic {n}\n{'Nothing here bears on anything. ' * 8}\n" for n in range(20))


def texts(markdown):
    return [passage.text for passage in split_document(Document("rules.md", markdown))]


def test_sections_keep_their_headings_and_code():
    markdown = "# Guide\nHello.\n\nFees\n----\nRule.\n```\n# a comment\n\nx\n```\n### Exceptions\nNone.\n"
    assert texts(markdown) == [
        "Guide\nHello.",
        "Fees\nRule.\n```\n# a comment\n\nx\n```",
        "Fees > Exceptions\nNone.",
    ]


def test_a_heading_with_nothing_under_it_is_kept():
    assert texts("# Years start in April\n# Sales exclude tax") == [
        "Years start in April",
        "Sales exclude tax",
    ]


def test_a_huge_table_is_cut_between_rows_and_repeats_its_header():
    rows = [f"| {number} | meaning number {number} |" for number in range(400)]
    parts = texts("\n".join(["# Codes", "| code | meaning |", "|---|---|", *rows]))
    assert len(parts) > 1
    assert all(part.startswith("Codes\n| code | meaning |\n|---|---|\n") for part in parts)
    assert [line for part in parts for line in part.splitlines()[3:]] == rows


def test_small_documents_are_given_whole_even_if_no_word_matches():
    assert len(Library([Document("a.md", "Exclude test accounts.")]).choose("revenue", 100)) == 1


def test_passages_are_chosen_by_wording_and_by_the_columns_they_define():
    rules = "## Refunds\nA refund counts when settled.\n## Fields\n- `net_amt`: after tax.\n"
    library = Library([Document("a.md", FILLER + rules)])
    assert [p.text for p in library.choose("refunds", 200)] == ["Refunds\nA refund counts when settled."]
    assert [p.text[:6] for p in library.choose("refunds", 200, ["NET_AMT"])] == ["Refund", "Fields"]
    assert library.choose("refunds", 5) == []


def test_the_end_of_a_long_section_follows_its_start():
    section = f"## Rules\n{'A levy applies. ' * (PASSAGE_TOKENS // 4)}\n\nAn empty field means every case.\n"
    chosen = Library([Document("a.md", FILLER + section)]).choose("levy", 600)
    assert chosen[-1].text == "Rules\nAn empty field means every case."


@settings(derandomize=True, max_examples=150)
@given(st.lists(st.sampled_from(["# ", "## ", "### ", "", "- ", "```\n", "\n", "---\n", "| "]), max_size=12))
def test_no_line_of_a_document_is_lost(marks):
    kept = "\n".join(texts("\n".join(f"{mark}word{number}." for number, mark in enumerate(marks))))
    assert all(f"word{number}." in kept for number in range(len(marks)))
