import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar import DbstarError
from dbstar.dbt.edits import Edit, patch_of, write_edits
from dbstar.dbt_tools.proposals.outline import Outline
from dbstar.dbt_tools.proposals.spelling import value_arguments
from dbstar.dbt_tools.proposals.style import Style, learn_style, required_style
from dbstar.dbt_tools.proposals.writing import Entry, NewTest, add_tests

HEAD = "models:\n  - name: m\n"


def added(text, *tests, path=("models", "m"), exists=True):
    entry = Entry(list(path), ["a", "b", "c"], list(tests) or [NewTest("unique", column="b")], exists)
    after, refused = add_tests(text, [entry], learn_style([Outline(text)], Style()))
    remaining = iter(after.splitlines())
    assert all(line in remaining for line in text.splitlines())
    return after, refused


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (HEAD, HEAD + "    columns:\n      - name: b\n        data_tests:\n          - unique\n"),
        (
            "models:\n- name: m\n  columns:\n  - name: a\n  # about c\n  - name: c\n    tests:\n    - x",
            "models:\n- name: m\n  columns:\n  - name: a\n  - name: b\n    tests:\n    - unique\n"
            "  # about c\n  - name: c\n    tests:\n    - x",
        ),
        (
            HEAD + "    columns:\n      - name: B\n        tests:  # none yet\n        description: d\n",
            HEAD + "    columns:\n      - name: B\n        tests:  # none yet\n          - unique\n"
            "        description: d\n",
        ),
        (
            HEAD + "    columns:\n      - name: b\n        description: >\n          text\n\n  - name: n",
            HEAD + "    columns:\n      - name: b\n        description: >\n          text\n"
            "        data_tests:\n          - unique\n\n  - name: n",
        ),
        (
            "\ufeffmodels:\r\n  - name: m\r\n    columns:\r\n      - name: b",
            "\ufeffmodels:\r\n  - name: m\r\n    columns:\r\n      - name: b\r\n"
            "        data_tests:\r\n          - unique\r\n",
        ),
    ],
)
def test_lines_go_where_they_belong(before, after):
    assert added(before) == (after, [])


@pytest.mark.parametrize(
    "columns",
    [
        "\n      - {name: b}\n",
        " []\n",
        "\n      - name: b\n        data_tests: [not_null]\n",
        "\n      - &shared\n        name: b\n  - name: n\n    columns: [*shared]\n",
        " &shared\n      - name: a\n  - name: n\n    columns: *shared\n",
        "\n      - &key\n        name: a\n        data_tests: [x]\n      - <<: *key\n        name: b\n",
    ],
)
def test_a_column_that_lines_cannot_extend_is_tested_from_its_model(columns):
    text = f"{HEAD}    columns:{columns}"
    models = yaml.safe_load(added(text)[0])["models"]
    assert models[0].pop("data_tests") == [{"unique": {"arguments": {"column_name": "b"}}}]
    assert models == yaml.safe_load(text)["models"]


@pytest.mark.parametrize(
    "text", ["models:\n  - {name: m}\n", "models:\n  - &m\n    name: m\n  - <<: *m\n    name: n\n"]
)
def test_an_entry_that_lines_cannot_extend_is_left_alone(text):
    after, refused = added(text)
    assert (after, len(refused)) == (text, 1)


def test_a_source_table_is_found_under_its_source():
    text = "sources:\n" + "".join(f"  - name: {name}\n    tables:\n      - name: t\n" for name in "xy")
    first, second = yaml.safe_load(added(text, path=("sources", "y", "tables", "t"))[0])["sources"]
    assert first["tables"] == [{"name": "t"}]
    assert second["tables"][0]["columns"] == [{"name": "b", "data_tests": ["unique"]}]


@pytest.mark.parametrize("text", ["version: 2\n", "models:\n", "seeds:\n  - name: s\n...\n"])
def test_a_new_entry_gets_its_section(text):
    assert yaml.safe_load(added(text, exists=False)[0])["models"][0]["name"] == "m"


@pytest.mark.parametrize(
    ("version", "flag", "required"),
    [
        ("1.7.4", None, {"tests_key": "tests", "nests_arguments": False}),
        ("1.10.4", True, {"nests_arguments": False}),
        ("1.10.6", None, {"nests_arguments": False}),
        ("1.10.6", True, {}),
        ("1.11.2", None, {}),
        ("1.11.2", False, {"nests_arguments": False}),
        ("2.0.0-preview.9", None, {"nests_arguments": True}),
    ],
)
def test_the_dbt_version_overrules_habit(version, flag, required):
    flags = {} if flag is None else {"require_generic_test_arguments_property": flag}
    assert required_style(version, flags) == required


def test_values_reach_sql_as_text():
    assert value_arguments(["a b"], "duckdb") == {"values": ["a b"]}
    assert value_arguments([1, 2], "duckdb") == {"values": [1, 2], "quote": False}
    escaped = value_arguments(["it's\\", "{{{% x"], "snowflake")
    assert escaped == {"values": ["'it''s\\\\'", "'{' || '{' || '{' || '% x'"], "quote": False}


VALUES = st.sampled_from(["no", "null", "1e3", "2024-13-45", "~", "- a", "a: b", "<<"]) | st.text(
    st.characters(codec="utf-8").filter(str.isprintable), max_size=6
)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    documented=st.dictionaries(st.sampled_from("abc"), st.sampled_from([None, "tests", "data_tests"])),
    tested=st.sets(st.sampled_from("abc"), min_size=1),
    values=st.lists(VALUES, min_size=1, max_size=3),
    indent=st.sampled_from([2, 4]),
    flow=st.sampled_from([False, None]),
    quote=st.sampled_from([None, "'", '"']),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_any_layout_gains_exactly_the_new_tests(documented, tested, values, indent, flow, quote, newline):
    columns = [{"name": name} | ({key: ["old"]} if key else {}) for name, key in documented.items()]
    model = {"name": "m", "description": "two\n\nlines\n\n", "columns": columns}
    layout = {"indent": indent, "default_flow_style": flow, "default_style": quote, "line_break": newline}
    text = yaml.safe_dump({"models": [model, {"name": "n"}]}, sort_keys=False, **layout)
    tests = [NewTest("accepted_values", {"values": values}, name) for name in sorted(tested)]
    after, refused = added(text, *tests, NewTest("whole"))
    first, second = yaml.safe_load(after)["models"]
    found = [
        {"column_name": owner["name"], **test["accepted_values"]["arguments"]}
        for owner in (first, *first["columns"])
        for test in owner.get("tests", []) + owner.get("data_tests", [])
        if isinstance(test, dict)
    ]
    assert sorted(found, key=str) == [{"column_name": name, "values": values} for name in sorted(tested)]
    assert (refused, second, first["description"]) == ([], {"name": "n"}, model["description"])


def test_a_patch_applies_whatever_the_name_and_line_endings(tmp_path):
    edits = [Edit("my é.yml", "a\r\nb\x0c\u2028", "a\r\nb\x0c\u2028\r\nc\r\n"), Edit("new.yml", None, "x\n")]
    (tmp_path / edits[0].path).write_bytes(edits[0].before.encode())
    subprocess.run(["git", "apply"], input=patch_of(edits).encode(), cwd=tmp_path, check=True)
    assert [(tmp_path / edit.path).read_bytes().decode() for edit in edits] == [edit.after for edit in edits]


def test_nothing_is_written_once_any_file_has_changed(tmp_path):
    (tmp_path / "b.yml").write_text("edited\n")
    with pytest.raises(DbstarError, match=r"b\.yml has changed"):
        write_edits(tmp_path, [Edit("a.yml", None, "x\n"), Edit("b.yml", "old\n", "new\n")])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b.yml": "edited\n"}
