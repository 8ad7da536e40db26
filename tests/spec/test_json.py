"""A spec from outside is checked, and nothing in it is ever SQL."""

import json
import re
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar import DbstarError
from dbstar.spec import SpecError, compile_with, from_json, resolve
from tests.spec.oracle import expected
from tests.spec.store import TODAY, frame
from tests.spec.test_random_specs import random_spec

TOTAL = {"measures": [{"sum": "sales.amount"}]}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("{", "isn't valid JSON"),
        ([], "should be an object"),
        ({"version": 2}, "version 1, not 2"),
        (TOTAL | {"where": []}, "has no 'where'; it takes version, measures"),
        ({"measures": [{"sum": "amount"}]}, "table.column"),
        (TOTAL | {"limit": "1; DROP TABLE sales"}, "a whole number"),
        (TOTAL | {"filters": [{"column": "sales.amount", ">": "1 OR 1=1"}]}, "a number"),
        (TOTAL | {"period": {"start": "2024-02-30"}}, "YYYY-MM-DD"),
        (TOTAL | {"period": {"start": "2025-01-01", "end": "2024-01-01"}}, "in that order"),
        ("[" * 40 + "]" * 40, "nested"),
        (" " * 60_000, "50,000 characters"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_spec_is_refused_with_the_cause(agent, spec, cause):
    with pytest.raises(DbstarError, match=cause):
        agent.ask(spec=spec)


LINES = {"table": "sales", "columns": ["sale_id"], "ref_table": "sale_lines", "ref_columns": ["sale_id"]}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({}, "asks for nothing"),
        ({"measures": [{"sum": "sales.amont"}]}, "Did you mean amount?"),
        ({"measures": [{"sum": "sale_lines.unit_price"}]}, "for one unit"),
        (TOTAL | {"groups": ["sale_lines.quantity"]}, "count more than once"),
        (TOTAL | {"groups": [{"table": "sale_lines", "via": LINES}]}, "No known join"),
        (TOTAL | {"window": {}}, "needs a period"),
        (
            {"measures": [{"distinct": "sales.shopper_id"}], "groups": [{"grain": "month"}], "window": {}},
            "add up",
        ),
        (
            {"measures": [{"ratio": [{"count": "sales"}, {"sum": "stock_snapshots.stock_balance"}]}]},
            "read on one",
        ),
        (TOTAL | {"as_of": "2024-01-01"}, "keeps no history"),
    ],
)
def test_a_spec_that_does_not_fit_the_data_is_unanswerable(agent, spec, cause):
    answer = agent.ask(spec=spec)
    assert answer.status == "unanswerable" and cause in answer.text


def test_a_value_stays_text(agent):
    value = "web' OR 1=1 --\\"
    answer = agent.ask(
        spec={"measures": [{"count": "SALES"}], "filters": [{"column": "sales.channel", "in": [value]}]}
    )
    assert answer.rows == [[0]] and answer.status == "unverified"


def test_an_answers_spec_can_be_stored_changed_and_asked(agent):
    first = agent.ask("total amount by channel in 2024", as_of=TODAY)
    assert agent.show(first.run_id).spec == first.spec
    options = agent.spec_options(first.spec)
    region = next(each["value"] for each in options["groups"] if each["label"] == "Region")
    second = agent.ask(spec=json.dumps(first.spec | {"groups": [region]}))
    assert (second.status, second.question) == ("verified", "Total sale amount by region in 2024")
    assert sum(row[1] for row in second.rows) == sum(row[1] for row in first.rows)
    assert {
        "label": "Channel",
        "column": "sales.channel",
        "values": sorted({*frame("sales").channel}),
    } in options["filters"]


@pytest.fixture(scope="module")
def schema(on_duckdb):
    with on_duckdb.active():
        return resolve(from_json(TOTAL), on_duckdb)[1]


@given(st.lists(st.integers(0, 500), min_size=2, max_size=3), st.randoms(use_true_random=False))
@settings(derandomize=True, max_examples=300, deadline=None)
def test_parts_of_several_specs_compile_or_are_refused(schema, seeds, pick):
    parts = [part for seed in seeds for part in random_spec(seed).items() if pick.random() < 0.8]
    try:
        plan = compile_with(from_json(dict(parts)), schema, TODAY)
    except SpecError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert plan.steps and plan.reading.endswith(".")


def test_a_history_is_read_at_the_end_of_each_period(agent):
    answer = agent.ask("total seats by quarter in 2024", as_of=TODAY)
    ends = ("2024-04-01", "2024-07-01", "2024-10-01", "2025-01-01")
    spec = {"measures": [{"sum": "plans.seats"}], "groups": [], "filters": []}
    assert answer.status == "verified", answer.findings or answer.text
    assert [row[1] for row in answer.rows] == [expected(spec | {"as_of": end})[0][0] for end in ends]


def test_the_leaders_shares_are_of_every_group(agent):
    share = {"share": TOTAL["measures"][0]}
    spec = {"measures": [share], "groups": ["shoppers.region"], "filters": []}
    top = agent.ask(spec=spec | {"order": [{"by": share, "descending": True}], "limit": 1})
    assert top.rows[0][1] == pytest.approx(max(part for region, part in expected(spec) if region))


def test_excel_keeps_number_formats(agent, tmp_path):
    agent.ask("month-over-month change in amount in 2024", as_of=TODAY).write(tmp_path / "a.xlsx")
    styles = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/styles.xml").decode()
    assert "mmm yyyy" in styles and re.search(r'"#,##0\.0+%"', styles)
