"""Every way in which derivations agree, differ and are settled."""

import json
import threading
from pathlib import Path

import pytest

from dbstar import Agent, DbstarError
from dbstar.loop.voices import Solution
from tests.scripted_model import PASS, code, failure, step
from tests.shop import ORDERS, TODAY

# The built-in planner can't read this, so it has no voice.
QUESTION = "What did the shop rake in?"
RIGHT = "SELECT SUM(amount) AS total FROM orders"
ALSO_RIGHT = (
    "SELECT SUM(spent) AS takings FROM (SELECT SUM(amount) AS spent FROM orders GROUP BY customer_id)"
)
PAID = RIGHT + " WHERE status = 'paid'"
COST = "SELECT SUM(cost) AS total FROM orders"
FANNED = "SELECT SUM(o.amount) AS total FROM orders o LEFT JOIN refunds r ON r.order_id = o.order_id"
TOTAL = sum(order.amount for order in ORDERS)
PAID_TOTAL = sum(order.amount for order in ORDERS if order.status == "paid")
READINGS = {
    "action": "two_readings",
    "term": "rake in",
    "readings": [
        {"question": "What do all orders come to?", "meaning": "the amount of all orders"},
        {"question": "What do paid orders come to?", "meaning": "the amount of paid orders"},
    ],
}


def outcome(answer):
    return next(check.outcome for check in answer.checks if check.name == "second_derivation")


def test_one_step_takes_seven_calls_in_four_waits(analysts, shop_path):
    first_wait, last_wait = threading.Barrier(2, timeout=20), threading.Barrier(3, timeout=20)

    def after(barrier, reply):
        return [lambda _: (barrier.wait(), reply)[1]]

    analysts.script(planner=after(first_wait, step()), second=after(first_wait, code(ALSO_RIGHT)))
    analysts.script(coder=[code(RIGHT)])
    analysts.script(
        **{f"critic_{axis}": after(last_wait, PASS) for axis in ("question", "definitions", "scope")}
    )
    Path("rules.md").write_text("The shop rakes in the amount of each order.")
    answer = Agent(data=[shop_path, "rules.md"]).ask(QUESTION, as_of=TODAY)
    assert (answer.status, answer.rows, answer.usage.model_calls) == ("verified", [[TOTAL]], 7)
    assert answer.basis == "data checks and 3 critics, and 2 derivations that agree"


def test_neither_derivation_sees_the_other_and_the_second_is_the_critics_model(analysts, ask):
    analysts.script(
        planner=[
            {"action": "look", "look_for": ["refunds.refunded"]},
            step("FIRST-STEP", reading="FIRST-READING"),
        ],
        coder=[code(RIGHT)],
        second=[{"action": "look", "look_for": ["customers"]}, code(ALSO_RIGHT, reading="SECOND-READING")],
    )
    assert ask(QUESTION, settings={"critic_model": "judge"}).status == "verified"
    seconds = "".join(analysts.prompts("second"))
    assert "FIRST-" not in seconds and "refunds.refunded" not in seconds
    rest = "".join(p for p, role in zip(analysts.prompts(), analysts.roles, strict=True) if role != "second")
    assert "SECOND-" not in rest and "takings" not in rest
    assert {
        r["model"] for r, role in zip(analysts.requests, analysts.roles, strict=True) if role == "second"
    } == {"judge"}


@pytest.mark.parametrize(
    ("broken", "told"), [("SELECT SUM(amuont) FROM orders", "amount"), (FANNED, "refunds")]
)
def test_the_second_passes_the_guard_and_probes_and_gets_the_debugger(analysts, ask, broken, told):
    analysts.answers_with(RIGHT)
    analysts.script(second=[code(broken)], second_debugger=[code(ALSO_RIGHT)])
    events = []
    assert ask(QUESTION, on_event=events.append).status == "verified"
    assert told in analysts.prompts("second_debugger")[0].split("Error: ")[1]
    assert [event.kind for event in events if event.step] == ["planned", "executed", "checked"]


def test_a_mended_first_needs_two_derivations_that_saw_nothing(analysts, ask):
    analysts.answers_with(COST, RIGHT)
    analysts.script(
        second=[code(ALSO_RIGHT), code(RIGHT)], router=[{"action": "replace_first", "reason": "ADVICE"}]
    )
    answer = ask(QUESTION)
    assert (answer.status, answer.rows) == ("verified", [[TOTAL]])
    assert "only the first takes SUM(cost)" in analysts.prompts("router")[0]
    assert "ADVICE" in analysts.prompts("planner")[1]
    second, third = analysts.prompts("second")
    assert "ADVICE" not in third and second != third


def test_the_routers_word_alone_verifies_nothing(analysts, ask):
    analysts.answers_with(RIGHT, COST)
    analysts.script(
        second=[code(COST), code(RIGHT)], router=[{"action": "replace_first"}, {"action": "escalate"}]
    )
    assert ask(QUESTION).status == "unverified"


def test_a_faulty_second_is_replaced_by_a_new_one(analysts, ask):
    analysts.answers_with(RIGHT)
    analysts.script(second=[code(COST), code(ALSO_RIGHT)], router=[{"action": "replace_second"}])
    answer = ask(QUESTION)
    assert (answer.status, answer.rows, analysts.roles.count("planner")) == ("verified", [[TOTAL]], 1)


def test_both_can_be_replaced(analysts, ask):
    analysts.answers_with(COST, RIGHT)
    analysts.script(second=[code(PAID), code(RIGHT), code(ALSO_RIGHT)], router=[{"action": "replace_both"}])
    answer = ask(QUESTION)
    assert (answer.status, answer.rows, analysts.roles.count("second")) == ("verified", [[TOTAL]], 3)


def test_derivations_are_not_asked_for_until_one_agrees(analysts, ask):
    analysts.answers_with(COST)
    analysts.script(second=[code(RIGHT), code(RIGHT), code(COST)], router=[{"action": "replace_second"}] * 2)
    answer = ask(QUESTION)
    assert (answer.status, outcome(answer), analysts.roles.count("second")) == ("unverified", "failed", 2)


@pytest.mark.parametrize("ruling", [{"action": "escalate"}, {"action": "same_answer"}, "No idea."])
def test_an_unsettled_difference_shows_both(analysts, ask, ruling):
    analysts.answers_with(RIGHT)
    analysts.script(second=[code(PAID, reading="Paid orders only.")], router=[ruling] * 3)
    answer = ask(QUESTION)
    assert (answer.status, answer.rows, outcome(answer)) == ("unverified", [[TOTAL]], "failed")
    [doubt] = [finding for finding in answer.findings if finding.blocks]
    assert f"{PAID_TOTAL:,}" in doubt.message and "Paid orders only" in doubt.message
    assert "differ in population" in doubt.message and "'paid'" in doubt.evidence_sql
    assert "critic_question" not in analysts.roles


def test_a_person_can_waive_a_difference(analysts, ask):
    analysts.answers_with(RIGHT)
    analysts.script(second=[code(PAID)], router=[{"action": "escalate"}])
    answer = ask(QUESTION, waive={"second_derivation": "All orders are meant."})
    assert (answer.status, outcome(answer)) == ("verified", "waived")
    assert "agree" not in answer.basis


def test_the_same_figures_in_another_layout_agree_on_the_routers_word(analysts, ask):
    analysts.answers_with("SELECT status, COUNT(*) AS n FROM orders GROUP BY 1 ORDER BY 1")
    wide = "SELECT COUNT_IF(status = 'paid') AS paid, COUNT_IF(status = 'cancelled') AS lost FROM orders"
    analysts.script(second=[code(wide)], router=[{"action": "same_answer"}])
    assert ask("How did orders pan out?").status == "verified"


@pytest.fixture
def two_readings(analysts, ask):
    analysts.answers_with(RIGHT)
    analysts.script(second=[code(PAID)], router=[READINGS])
    return ask(QUESTION)


def test_two_readings_are_put_to_the_person_with_their_figures(two_readings):
    assert (two_readings.status, two_readings.sql) == ("needs_input", None)
    assert two_readings.choices == [reading["question"] for reading in READINGS["readings"]]
    assert f"{TOTAL:,}" in two_readings.text and f"{PAID_TOTAL:,}" in two_readings.text


@pytest.mark.parametrize("by_number", [True, False])
def test_a_choice_is_answered_with_no_call(two_readings, ask, by_number):
    answer = ask("2", follow=two_readings.run_id) if by_number else ask(two_readings.choices[1])
    assert (answer.status, answer.rows, answer.usage.model_calls) == ("verified", [[PAID_TOTAL]], 0)
    assert (answer.question, answer.basis) == (
        two_readings.choices[1],
        "data checks, on the reading that you chose",
    )
    assert "dbstar glossary 'rake in' 'the amount of paid orders'" in answer.findings[-1].message
    assert not Path("glossary.yml").exists()


def test_a_choice_can_be_kept_and_saved(two_readings, analysts, shop_path):
    agent = Agent(data=shop_path)
    answer = agent.ask("2", follow=two_readings.run_id, keep=True)
    assert "rake in: the amount of paid orders" in agent.first_prompt(QUESTION)[1]["content"]
    agent.save(answer.run_id, "takings")
    rerun = agent.run("takings")
    assert (rerun.status, rerun.rows, rerun.usage.model_calls) == ("verified", [[PAID_TOTAL]], 0)


@pytest.mark.parametrize(
    ("ruling", "status"), [(READINGS, "needs_input"), ({"action": "replace_second"}, "verified")]
)
def test_agreeing_derivations_do_not_hide_another_fair_reading(analysts, ask, ruling, status):
    analysts.answers_with(RIGHT)
    analysts.script(second=[code(ALSO_RIGHT, other_reading="Paid only.", other_code=PAID)], router=[ruling])
    assert ask(QUESTION).status == status


def test_two_empty_results_prove_nothing(analysts, ask):
    none = "SELECT order_id FROM orders WHERE amount < cost ORDER BY 1"
    analysts.answers_with(none)
    analysts.script(second=[code(none)])
    answer = ask("Which orders lost us money?", waive={"empty_result": "There may be none."})
    assert (answer.status, outcome(answer)) == ("unverified", "not_run")


@pytest.mark.parametrize(
    ("theirs", "status"), [("ORDER BY 1 DESC", "verified"), ("WHERE order_id <> 1200", "unverified")]
)
def test_results_too_long_to_fetch_are_compared_in_the_warehouse(analysts, ask, theirs, status):
    analysts.answers_with("SELECT order_id FROM orders ORDER BY order_id + 0")
    analysts.script(
        second=[code(f"SELECT order_id AS id FROM orders {theirs}")], router=[{"action": "escalate"}]
    )
    assert ask("Reel off the orders", settings={"limits": {"rows": 10}}).status == status


@pytest.mark.parametrize("reply", [failure(404, "no such model"), {"action": "decline"}, "Hm."])
def test_with_no_second_result_nothing_is_verified(analysts, ask, reply):
    analysts.answers_with(RIGHT)
    analysts.script(second=[reply] * 6)
    answer = ask(QUESTION)
    assert (answer.status, answer.rows, outcome(answer)) == ("unverified", [[TOTAL]], "not_run")


def test_the_built_in_planner_is_a_third_voice(analysts, ask):
    analysts.answers_with(RIGHT)
    analysts.script(second=[code(ALSO_RIGHT)])
    answer = ask("What is the total amount?")
    assert "3 derivations that agree" in answer.basis and analysts.roles.count("second") == 1


def test_the_built_in_planner_can_stop_two_derivations_that_share_a_mistake(analysts, ask):
    analysts.answers_with(COST)
    analysts.script(second=[code(COST)], router=[{"action": "escalate"}])
    assert ask("What is the total amount?").status == "unverified"


def test_quick_derives_once_and_says_so(analysts, ask):
    analysts.answers_with(RIGHT)
    answer = ask(QUESTION, quick=True)
    assert (answer.status, "second" in analysts.roles) == ("verified", False)
    assert "derived only once" in answer.basis
    with pytest.raises(DbstarError, match="choose one"):
        ask(QUESTION, quick=True, thorough=True)


def test_thorough_takes_three(analysts, ask):
    analysts.answers_with(RIGHT)
    analysts.script(second=[code(ALSO_RIGHT), code(RIGHT)])
    assert "3 derivations that agree" in ask(QUESTION, thorough=True).basis
    assert len(set(analysts.prompts("second"))) == 2


def test_a_refusal_waits_for_the_second_call_and_runs_no_query_of_it(analysts, shop_path):
    analysts.script(planner=[{"action": "decline", "message": "Not recorded."}], second=[code(RIGHT)])
    agent = Agent(data=shop_path)
    answer = agent.ask("What is the weather?")
    assert (answer.status, answer.usage.model_calls) == ("unanswerable", 2)
    assert "Second analyst" in json.dumps([event.message for event in agent.events("last")])


@pytest.mark.parametrize(("stored", "status"), [(40.2, "verified"), (40.3, "unverified"), (40, "unverified")])
def test_a_figure_stored_rounded_agrees_with_its_recomputation(analysts, stored, status):
    Path("kinds.csv").write_text(
        f"kind,reports,total,percent\nfraud,2600678,6471708,{stored}\nother,5,9,55.6\n"
    )
    rows = "FROM kinds WHERE kind = 'fraud'"
    analysts.answers_with(f"SELECT percent {rows}")
    computed = code(f"SELECT reports / total AS part {rows}", fractions=["part"])
    analysts.script(second=[computed], router=[{"action": "same_answer"}])
    with Agent(data="kinds.csv") as agent:
        assert agent.ask("How big a slice is fraud?").status == status


def test_a_readings_figure_comes_without_its_workings(analysts, ask):
    analysts.answers_with(RIGHT)
    paid = code(PAID.replace("SELECT", "SELECT COUNT(*) AS orders,"), answer=["total"])
    analysts.script(second=[paid], router=[READINGS])
    assert f"paid orders come to? Total: {PAID_TOTAL:,}. Which" in ask(QUESTION).text


def test_the_second_analyst_must_read_the_question_before_it_writes():
    assert list(Solution.strict_schema()["properties"])[:5] == [
        "reading",
        "action",
        "look_for",
        "language",
        "code",
    ]
