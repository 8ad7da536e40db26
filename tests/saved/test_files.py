from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar import DbstarError
from dbstar.core.yaml_file import Malformed, dump, parse
from dbstar.saved.recipe import RECIPE_KEYS, read_recipe
from dbstar.saved.rules import parse_rule

quick = settings(derandomize=True, max_examples=120, deadline=None, database=None)
texts = (
    st.text() | st.text(" \n\t\r#:-'\"{}|a1") | st.sampled_from(["no", "1e3", "2025-01-01", "null", "010"])
)
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["sql", "check", "reason", "effect", "tables", "at", "reads"]), inner
        )
    ),
    max_leaves=5,
)
STEPS = "steps:\n  - sql: SELECT 1\n"


@quick
@given(texts)
def test_any_text_survives_writing(text):
    document = {"question": text, "steps": [{"sql": text}], "others": [text], "reads": {text: "INT"}}
    assert parse(dump(document)) == document
    assert parse(dump(document, "# mine\nquestion: old\n")) == document


@quick
@given(st.dictionaries(st.sampled_from(RECIPE_KEYS), values, max_size=2))
def test_any_document_is_read_or_refused(fields):
    try:
        recipe = read_recipe({"question": "q", "steps": [{"sql": "SELECT 1"}]} | fields)
    except Malformed:
        return
    assert read_recipe(recipe.to_document()) == recipe


@quick
@given(st.lists(st.sampled_from(["a", ">", "=", "1", ".", "%", "-", " ", "e", ",", " changes", " by "])))
def test_any_condition_is_read_or_refused(parts):
    try:
        rule = parse_rule("".join(parts))
    except DbstarError:
        return
    assert rule.column


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "question is missing"),
        (b"- a\n", "must be a mapping"),
        (b"\xff\xfe", "isn't UTF-8"),
        (b"question: [\n", "isn't YAML"),
        (b"question: 2025-13-45\n", "isn't YAML"),
        (b"question: !!python/object/apply:os.getcwd []\n", "isn't YAML"),
        (b"version: 99\nnovel: 1\n", "needs a newer dbstar"),
        (b"question: q\n", "no steps"),
        (f"question: q\nshedule: x\n{STEPS}".encode(), "did you mean schedule"),
        (f"question: q\nschedule: 0 0 30 2 *\n{STEPS}".encode(), "ever comes round"),
        (f"question: q\ntimezone: Mars/Base\n{STEPS}".encode(), "time zone"),
        (b"webhook: http://127.0.0.1/s3cret\nwebhook: http://127.0.0.1/s3cret\n", "duplicate key"),
        (f"question: q\nalerts: [{{when: changed, webhook: s3cret}}]\n{STEPS}".encode(), "http or https"),
    ],
)
def test_a_malformed_file_is_named(agent, content, problem):
    Path("questions").mkdir()
    Path("questions/bad.yml").write_bytes(content)
    (summary,) = agent.saved()
    assert "bad.yml" in summary.problem
    assert problem in summary.problem
    assert "s3cret" not in summary.problem
    with pytest.raises(DbstarError, match=r"bad\.yml"):
        agent.run("bad")
