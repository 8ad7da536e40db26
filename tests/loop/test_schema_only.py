"""Answering with a model that sees no value."""

import json

import duckdb
import pytest

from dbstar import Agent
from tests.scripted_model import PASS, code, step
from tests.snowflake.server import shared_server

COUNT = "SELECT COUNT(*) AS n FROM parcels WHERE {}"
SECRETS = ("In_Transit", "Acme Freight", "United Kingdom", "Delivered", "QX", "ZV")


@pytest.fixture
def agent(analysts):
    with duckdb.connect("post.duckdb") as database:
        database.execute(
            """CREATE TABLE parcels AS SELECT i AS parcel_id,
                ['In_Transit', 'Delivered', 'Delivered'][i % 3 + 1] AS stage,
                ['Acme Freight', 'Zenith East', 'Zenith West', 'United Kingdom'][i % 4 + 1] AS carrier,
                ['QX', 'QX', 'QX', 'ZV', 'WY'][i % 5 + 1] AS service,
                [3, 7][i % 2 + 1] AS type_code,
                STRFTIME(DATE '2024-01-01' + i::INT, '%d/%m/%Y') AS posted
            FROM range(60) t(i)"""
        )
    with Agent(data="post.duckdb", share_with_model="schema") as agent:
        yield agent


def both(model, condition):
    model.answers_with(COUNT.format(condition))
    model.script(second=[code(COUNT.format(condition))])


def leaks(text):
    return [secret for secret in SECRETS if secret in text]


def test_prompts_say_what_is_hidden_and_mark_codes_and_date_patterns(agent):
    prompt = agent.first_prompt("Tally the parcels")[1]["content"]
    assert "hidden from you" in prompt and "written %d/%m/%Y" in prompt and not leaks(prompt)
    coded = [line.split()[0] for line in prompt.splitlines() if "undocumented codes]" in line]
    assert coded == ["service", "type_code"]


@pytest.mark.parametrize(
    ("condition", "stored", "count"),
    [
        ("stage = 'in transit'", "In_Transit", 20),
        ("stage <> 'deliverd'", "Delivered", 20),
        ("LOWER(stage) IN ('in transit')", "in_transit", 20),
        ("carrier = 'Acme'", "Acme Freight", 15),
        ("carrier = 'UK'", "United Kingdom", 15),
    ],
)
def test_one_near_match_is_resolved_here_and_never_reaches_the_model(
    agent, analysts, condition, stored, count
):
    both(analysts, condition)
    answer = agent.ask("Tally those parcels")
    assert (answer.status, answer.rows) == ("verified", [[count]])
    assert f"'{stored}'" in answer.sql
    assert any(f"taken to mean '{stored}'" in finding.message for finding in answer.findings)
    assert stored not in "".join(analysts.prompts())
    assert stored not in json.dumps(agent.for_model(answer))
    agent.save(answer.run_id, "tally")
    assert agent.run("tally").rows == [[count]]


def test_a_resolved_value_stays_out_of_the_routers_prompt_and_a_follow_up(agent, analysts):
    analysts.answers_with(COUNT.format("stage = 'delivered'"))
    analysts.script(second=[code(COUNT.format("carrier = 'acme'"))], router=[{"action": "escalate"}])
    assert agent.ask("Tally the delivered parcels").status == "unverified"
    assert not leaks("".join(analysts.prompts()))
    assert not leaks(agent.first_prompt("And by carrier?", follow="last")[1]["content"])


def test_two_near_matches_are_the_persons_to_choose(agent, analysts):
    both(analysts, "carrier = 'Zenith'")
    answer = agent.ask("Tally the Zenith parcels")
    assert answer.status == "needs_input" and len(answer.choices) == 4


@pytest.mark.parametrize("condition", ["service = 'express'", "service <> 'express'"])
def test_an_undocumented_code_is_put_to_the_person_and_the_reply_is_kept(agent, analysts, condition):
    both(analysts, condition)
    asked = agent.ask("Tally the express parcels")
    assert asked.status == "needs_input" and "QX (36)" in asked.findings[0].message
    assert not leaks("".join(analysts.prompts()) + json.dumps(agent.for_model(asked)))
    both(analysts, "service = 'ZV'")
    answer = agent.ask(next(choice for choice in asked.choices if "ZV" in choice))
    assert (answer.status, answer.rows, answer.question) == ("verified", [[12]], "Tally the express parcels")
    assert [str(term) for term in agent.glossary().terms] == ["express: parcels.service = 'ZV'"]
    assert leaks("".join(analysts.prompts())) == ["ZV"]


def test_the_planner_can_ask_for_a_code_and_the_reply_can_name_several(agent, analysts):
    analysts.script(planner=[{"action": "ask", "column": "parcels.service", "term": "express"}])
    analysts.script(second=[{"action": "decline"}])
    asked = agent.ask("Tally the express parcels")
    both(analysts, "service IN ('ZV', 'WY')")
    assert agent.ask("zv and WY", follow=asked.run_id).rows == [[24]]
    assert agent.glossary().terms[0].meaning == "parcels.service = 'ZV' or parcels.service = 'WY'"


def test_a_guess_that_happens_to_be_a_code_is_not_verified(agent, analysts):
    both(analysts, "type_code = 3")
    analysts.script(planner=[{"action": "ask", "column": "parcels.type_code", "term": "fragile"}])
    answer = agent.ask("Tally the fragile parcels")
    assert (answer.status, len(answer.choices)) == ("needs_input", 2)
    assert "nothing documents" in analysts.prompts("planner")[1]


def test_a_code_that_the_question_gives_needs_no_asking(agent, analysts):
    both(analysts, "type_code = 3")
    analysts.script(critic_scope=[PASS])
    assert agent.ask("Tally the parcels whose type is 3").status == "verified"


def test_a_nine_table_schema_is_shown_whole(model):
    with duckdb.connect("nine.duckdb") as database:
        for table in "abcdefghi":
            columns = ", ".join(
                f"'value number ' || (i % 12) AS {table}{other}_kind" for other in "abcdefghijklmn"
            )
            database.execute(f"CREATE TABLE t{table}x AS SELECT {columns} FROM range(40) t(i)")
    model.script(planner=[step()])
    prompt = Agent(data="nine.duckdb", share_with_model="schema").first_prompt("Which kind?")[1]["content"]
    assert "eft out" not in prompt and prompt.count("_kind") == 9 * 14


def test_it_is_the_default_on_snowflake(analysts, tmp_path, monkeypatch):
    server = shared_server()
    rows = ", ".join(f"({n}, '{('In_Transit', 'Delivered')[n % 2]}')" for n in range(30))
    server.execute(
        "CREATE DATABASE blind",
        "CREATE SCHEMA blind.public",
        "CREATE TABLE blind.public.parcels (parcel_id INT, stage TEXT)",
        f"INSERT INTO blind.public.parcels VALUES {rows}",
    )
    server.write_connections(tmp_path, monkeypatch, database="BLIND")
    moving = "SELECT parcel_id FROM parcels WHERE stage = 'in transit' ORDER BY 1"
    analysts.answers_with(moving)
    analysts.script(second=[{"action": "look", "look_for": ["parcels.stage"]}, code(moving)])
    with Agent(connection="fake", limits={"rows": 10}) as agent:
        answer = agent.ask("Reel off the parcels in transit")
    assert (answer.status, answer.row_count) == ("verified", 15)
    assert not leaks("".join(analysts.prompts()))


def test_two_readings_keep_their_figures_from_a_calling_model(agent, analysts):
    readings = [{"question": "Those in transit?"}, {"question": "Those delivered?"}]
    analysts.answers_with(COUNT.format("stage = 'in transit'"))
    analysts.script(second=[code(COUNT.format("stage = 'delivered'"))])
    analysts.script(router=[{"action": "two_readings", "readings": readings}])
    asked = agent.ask("Tally the live parcels")
    view = agent.for_model(asked)
    assert "40" in asked.text and "40" not in view["text"] and view["choices"] == asked.choices
    assert not leaks(json.dumps([view, agent.for_model(agent.ask("2", follow=asked.run_id))]))
