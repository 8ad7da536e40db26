"""A follow-up changes only what it names, and a reply answers the question that was asked."""

import pytest

from dbstar import Agent
from dbstar.answer import Plan
from dbstar.grammar.follow_up import Editor
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.planner import Planner
from dbstar.grammar.sources import schema_for
from dbstar.spec import from_json
from tests.grammar.shop import SHOP, TODAY, open_workspace

FIRST = "total amount for South customers in Q1 2024"


@pytest.fixture(scope="module")
def parts(shop):
    with shop.active():
        schema = schema_for("", shop)
    return schema, Lexicon(schema), TODAY


def following(parts, first, *turns):
    plan = Planner(*parts).plan(first)
    for turn in turns:
        plan = Editor(from_json(plan.spec), *parts, None).plan(turn, depth=0)
    return plan


@pytest.mark.parametrize(
    ("turns", "whole"),
    [
        (["What about North?"], "total amount for North customers in Q1 2024"),
        (["North too"], "total amount for South or North customers in Q1 2024"),
        (["And across all regions?"], "total amount in Q1 2024"),
        (["and last month?"], "total amount for South customers last month"),
        (["And the quarter before that?"], "total amount for South customers in Q4 2023"),
        (["what about Q2?"], "total amount for South customers in Q2 2024"),
        (["the same quarter last year"], "total amount for South customers in Q1 2023"),
        (["and for all time?"], "total amount for South customers"),
        (["And how many orders was that?"], "number of orders for South customers in Q1 2024"),
        (["the average instead"], "average amount for South customers in Q1 2024"),
        (
            ["split that by status", "by month instead"],
            "total amount by month for South customers in Q1 2024",
        ),
        (
            ["by status", "break it down by month"],
            "total amount by status and month for South customers in Q1 2024",
        ),
        (["leave out cancelled orders", "include cancelled"], FIRST),
        (["How does that compare to a year earlier?"], f"{FIRST} vs a year earlier"),
        (["by customer", "just the top 2"], "top 2 customers by total amount in Q1 2024 with region South"),
    ],
)
def test_a_follow_up_keeps_the_rest(parts, turns, whole):
    plans = following(parts, FIRST, *turns), following(parts, whole)
    assert all(isinstance(plan, Plan) for plan in plans), plans
    assert plans[0].reading == plans[1].reading


def test_a_new_period_replaces_an_open_one(parts):
    plan = following(parts, "total amount since January 2024", "what about last month?")
    assert plan.reading == following(parts, "total amount last month").reading


@pytest.mark.parametrize(
    "turn", ["what about Atlantis?", "and the number of products?", "for all statuses", "and?"]
)
def test_what_cant_be_applied_is_refused(parts, turn):
    assert not isinstance(following(parts, FIRST, turn), Plan)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thread")
    open_workspace(folder, SHOP + "ALTER TABLE tickets ADD COLUMN credit_amount INTEGER DEFAULT 3").close()
    return {"data": folder / "data.duckdb", "home": folder / "home"}


@pytest.fixture
def talk(data):
    with Agent(**data) as agent:

        def talk(first, *turns, **options):
            answer = agent.ask(first, as_of=TODAY)
            for turn in turns:
                answer = agent.ask(turn, follow=answer.run_id, **options)
            return answer

        yield talk


def test_the_answer_shows_the_whole_question_and_what_changed(talk):
    answer = talk(FIRST, "and in 2023?")
    assert (answer.status, answer.rows) == ("verified", [[300]])
    assert answer.question == "Total order amount in 2023, where region is 'South'"
    assert answer.edits == ["Changed the period from Q1 2024 to 2023."]


def test_a_whole_question_starts_afresh(talk):
    assert talk(FIRST, "How many orders are there?").rows == [[8]]


def test_a_thread_goes_on_past_a_refusal_only_knowingly(talk):
    asked = talk(FIRST, "what about Atlantis?", "what about 2023?")
    assert (asked.status, asked.text) == (
        "needs_input",
        '"what about Atlantis?" wasn\'t applied. Go on without it?',
    )
    assert talk(FIRST, "what about Atlantis?", "what about 2023?", "yes").rows == [[300]]


def test_a_second_try_takes_the_place_of_a_refused_turn(talk):
    assert talk(FIRST, "only in the year 2023 proper", "in 2023").rows == [[300]]


def test_a_follow_up_that_names_things_is_not_a_new_question(talk):
    assert talk(FIRST, "Leave out cancelled orders").rows == [[25]]


@pytest.mark.parametrize("reply", ["1", "this year", "I meant 2024", "the first one"])
def test_a_reply_answers_the_question_that_was_asked(talk, reply):
    assert talk("total amount for South in Q1", reply).rows == [[85]]


def test_a_follow_up_after_a_choice(talk):
    assert talk("total amount in Q1", "this year", "what about Q2?").rows == [[80]]


def test_a_reply_that_fits_no_choice_is_never_answered_alone(talk):
    answer = talk("total amount in Q1", "quantity")
    assert answer.status == "needs_input" and len(answer.choices) == 2


def test_a_choice_is_kept_as_a_synonym(talk):
    kept = talk("total amount by regoin", "1", keep=True)
    assert kept.edits == ['Kept in the glossary: "regoin" means "region".']
    assert talk("number of orders by regoin").status == "verified"
