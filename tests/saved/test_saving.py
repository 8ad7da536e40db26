import datetime as dt
import json
import shutil
from pathlib import Path

import pytest

from dbstar import Agent, DbstarError
from dbstar.answer import PlannedStep
from dbstar.saved.timeless import frozen_dates, timeless
from dbstar.sql.step_text import used_steps
from tests.saved.helpers import BY_REGION, JOINED, TOTAL, blockers, change, edit, saved, text_of
from tests.scripted_model import code, step
from tests.shop import ORDERS, TODAY

NOT_VIP = "SELECT SUM(amount) AS total FROM orders WHERE coupon <> 'VIP'"


def test_a_relative_period_moves(agent):
    saved(agent, "sales", "total amount last month")
    answer = agent.run("sales", as_of="2025-03-10")
    assert (answer.status, answer.answered_by, answer.saved_name) == ("verified", "saved", "sales")
    assert answer.rows == [[sum(order.amount for order in ORDERS if order.ordered_at.month == 2)]]
    assert "2025-04" not in text_of("sales")


def test_a_backfill_is_not_the_last_run(agent):
    saved(agent, "sales")
    change("DELETE FROM orders WHERE order_id = 1000")
    agent.run("sales", as_of="2025-03-10")
    assert f"total_amount: {TOTAL:,} → {TOTAL - ORDERS[0].amount:,} (-0.5%)." in agent.run("sales").changes
    assert agent.run("sales").changes == []


def test_nothing_of_the_models_prose_survives(model, model_agent):
    reading = "Amounts summed by region (up to 13 May 2025). North leads. Cancelled orders count."
    model.script(
        planner=[step("Sum them; expect 43,512.", reading=reading)],
        coder=[code(JOINED)],
        finalizer=[{"template": "{0.region} is far ahead with {0.total}."}],
    )
    assert "far ahead" in saved(model_agent, "sales", BY_REGION).text
    calls = len(model.requests)
    change("UPDATE customers SET region = 'West'")
    answer = model_agent.ask("  Total amount by REGION? ")
    assert (answer.answered_by, len(model.requests)) == ("saved", calls)
    assert answer.text == f"Region: West; total: {TOTAL:,}."
    assert answer.reading == "Amounts summed by region. Cancelled orders count."
    assert not any(word in text_of("sales") for word in ("far ahead", "North", "43,512"))
    assert "Rows: 4 → 1." in answer.changes


def test_guidelines_and_percentages_are_kept(model, model_agent):
    share = "SELECT AVG(CASE WHEN status = 'paid' THEN 1 ELSE 0 END) AS share FROM orders"
    model.script(planner=[step()], coder=[code(share, fractions=["share"])])
    first = saved(model_agent, "paid", "What share is paid?", guidelines="One decimal place.")
    assert model_agent.run("paid").text == first.text == "Share: 89.8%."


def test_unused_steps_are_dropped(model, model_agent):
    model.script(
        planner=[step(last=False), step(last=False), step()],
        coder=[
            code("SELECT DISTINCT refunded FROM refunds"),
            code("SELECT amount AS step_2 FROM orders"),
            code("SELECT SUM(step_2.step_2) AS total FROM step_2"),
        ],
    )
    saved(model_agent, "total")
    change("DROP TABLE refunds")
    answer = model_agent.run("total")
    assert (answer.status, answer.rows, len(answer.steps)) == ("verified", [[TOTAL]], 2)
    assert answer.steps[1].code == "SELECT SUM(step_1.step_2) AS total FROM step_1"


def test_snowpark_steps_are_renumbered():
    steps = [PlannedStep("", "SELECT 1"), PlannedStep("", "SELECT 2")]
    steps.append(
        PlannedStep("", "result = session.table('step_2').filter(F.col('a') == 'step_2')", "snowpark")
    )
    assert [s.code for s in used_steps(steps, "duckdb")] == [
        "SELECT 2",
        "result = session.table('step_1').filter(F.col('a') == 'step_2')",
    ]


def test_hard_coded_dates_are_refused(model, model_agent):
    model.answers_with("SELECT SUM(amount) AS total FROM orders WHERE ordered_at >= '2025-04-01'")
    with pytest.raises(DbstarError, match=r"hard-coded period \(2025-04-01\)"):
        saved(model_agent, "sales", "Sales this quarter?")
    model_agent.save("last", "sales", keep_dates=True)
    assert any("don't move" in f.message for f in model_agent.run("sales", as_of=TODAY).findings)


@pytest.mark.parametrize(
    ("question", "sql", "frozen"),
    [
        ("sales last month", "d >= '2025-04-01' AND d < CURRENT_DATE", ["2025-04-01"]),
        ("sales this year", "YEAR(d) = 2025", ["2025"]),
        ("sales last month", "MONTH(d) = 4", ["MONTH(d) = 4"]),
        ("sales in the last 30 days", "day_key >= 20250415", ["20250415"]),
        ("sales last month", "SUM(x) AS april_sales WHERE d >= CURRENT_DATE - 30", ["april"]),
        ("this quarter against Q1 2025", "d >= '2025-04-01'", ["2025-04-01"]),
        ("how old are customers", "DATE '2025-05-15' - born", ["2025-05-15"]),
        ("sales last month", "d >= DATE_TRUNC('month', CURRENT_DATE) -- 2025-04-01", []),
        ("sales in April 2025", "d >= '2025-04-01'", []),
        ("sales in the last quarter of 2024", "d >= '2024-10-01'", []),
        ("orders over 2020 last week", "amount > 2020 AND d > CURRENT_DATE - 7", []),
        ("sales this year by those who joined in 2023", "j >= '2023-01-01' AND d > CURRENT_DATE - 9", []),
    ],
)
def test_frozen_dates(question, sql, frozen):
    assert frozen_dates(question, [PlannedStep("", sql)], dt.date(2025, 5, 15)) == frozen


def test_prose_keeps_what_the_question_or_code_says():
    prose = "The top 3 of paid orders. This quarter is Q2. Sales rose."
    assert timeless(prose, "top 3 ... status = 'paid'", {"paid"}) == "The top 3 of paid orders."


def test_a_follow_up_needs_whole_words(model, model_agent):
    model.answers_with("SELECT SUM(amount) AS total FROM orders", JOINED)
    model_agent.ask("total amount")
    model_agent.ask("and by region?", follow="last")
    with pytest.raises(DbstarError, match="follow-up"):
        model_agent.save("last", "sales")
    assert model_agent.save("last", "sales", question=BY_REGION).question == BY_REGION


def test_only_verified_runs_are_saved(agent):
    with pytest.raises(DbstarError, match="only a verified run"):
        agent.save(agent.ask("total amount last month", as_of="2030-01-01").run_id, "sales")
    assert agent.saved() == []


def test_a_waiver_holds_while_sql_and_effect_do(model, model_agent):
    change("UPDATE orders SET coupon = 'NONE' WHERE coupon IS NULL AND order_id > 1040")
    model.answers_with(NOT_VIP)
    saved(model_agent, "sales", waive={"dropped_nulls": "Those are test orders."})
    answer = model_agent.run("sales")
    assert answer.status == "verified"
    assert [f.waived for f in answer.findings if f.waived] == ["Those are test orders."]

    edit("sales", "SUM(amount)", "SUM(cost)")
    assert "as the SQL was edited" in blockers(model_agent.run("sales"))["dropped_nulls"]
    edit("sales", "SUM(cost)", "SUM(amount)")
    change("UPDATE orders SET coupon = NULL WHERE coupon = 'NONE'")
    assert "the effect has grown" in blockers(model_agent.run("sales"))["dropped_nulls"]


def test_an_edited_file_is_checked_and_says_so(agent):
    saved(agent, "sales")
    edit("sales", "amount) AS", "cost) AS")
    answer = agent.run("sales")
    assert answer.rows == [[sum(order.cost for order in ORDERS)]]
    assert "SQL was edited after it was verified" in answer.basis

    Path("questions/sales.yml").write_text("question: Tidy up\nsteps:\n  - sql: DELETE FROM orders\n")
    assert "Only a SELECT may run" in str(blockers(agent.run("sales")))
    edit(
        "sales", "DELETE FROM orders", "SELECT SUM(amount) AS total FROM orders JOIN refunds USING (order_id)"
    )
    assert "fan_out" in blockers(agent.run("sales"))


def test_a_persons_template_is_used_while_it_fits(agent):
    saved(agent, "sales")
    edit("sales", "Total amount: {0.total_amount}", "We took {0.total_amount|fixed:0}")
    assert agent.run("sales").text == f"We took {TOTAL:.0f}."
    edit("sales", "We took", "Up 12% to")
    answer = agent.run("sales")
    assert answer.text == f"Total amount: {TOTAL:,}."
    assert any(finding.check == "template" for finding in answer.findings)


def test_a_typed_leader_does_not_outlive_its_lead(agent):
    (leader, _), *_ = saved(agent, "top", "Which region has the highest total amount?").rows
    edit("top", "Region: {0.region};", f"{leader} leads;")
    change(f"UPDATE customers SET region = 'Abroad' WHERE region = '{leader}'")
    change("UPDATE orders SET amount = 2 * amount")
    answer = agent.run("top")
    assert "Abroad" in answer.text and leader not in answer.text
    assert answer.changes[-1].endswith(f"(+100.0%), first for {leader} and now for Abroad.")


@pytest.mark.parametrize("name", ["../out", "a/b", "/tmp/x", "", ".hidden", "a b", "a\\b", "x" * 65, "a\n"])
def test_names_stay_in_the_folder(agent, name):
    for call in (lambda: agent.save("last", name), lambda: agent.run(name), lambda: agent.export(name)):
        with pytest.raises(DbstarError, match="can't name a saved question"):
            call()


def test_replacing_needs_force_and_keeps_comments_and_schedule(agent):
    saved(agent, "sales", schedule="@daily", alerts=["changed"])
    edit("sales", "schedule:", "# Before the stand-up.\nschedule:")
    with pytest.raises(DbstarError, match="already exists"):
        saved(agent, "sales", "total cost")
    summary = agent.save("last", "sales", replace=True)
    assert (summary.question, summary.schedule) == ("total cost", "@daily")
    assert "# Before the stand-up." in text_of("sales")
    assert "when: changed" in text_of("sales")


def test_a_question_belongs_to_its_source(agent):
    saved(agent, "sales", schedule="* * * * *")
    Path("other.csv").write_text("item,amount\na,1\nb,2\n")
    with Agent("other.csv") as other:
        answer = other.ask("total amount")
        assert (answer.answered_by, answer.rows) == ("built-in", [[3]])
        assert other.run(due=True) == []
        with pytest.raises(DbstarError, match=r"another source, shop\.duckdb"):
            other.run("sales")
    shutil.copy("shop.duckdb", "twin.duckdb")
    with Agent("twin.duckdb") as twin:
        assert twin.ask("total amount").answered_by == "built-in"
        assert twin.run("sales").saved_name is None
    with Agent(["shop.duckdb", "other.csv"]) as wider:
        assert wider.ask("total amount").answered_by == "saved"
    assert len(agent.run(due=True)) == 1


def test_similar_questions_are_examples(agent, model, model_agent):
    saved(agent, "sales", BY_REGION)
    prompt = model_agent.first_prompt("total cost by region")[1]["content"]
    assert "SUM(orders.amount) AS total_amount" in prompt
    assert "AS total_amount" not in model_agent.first_prompt("How many refunds?")[1]["content"]


def test_the_command_line(shop, cli):
    assert cli("ask", "total amount").exit_code == 0
    assert cli("save", "last", "sales", "--schedule", "61 * * * *").exit_code == 2
    assert cli("save", "last", "sales", "--alert", "totl > 1").exit_code == 2
    assert cli("save", "last", "sales", "--schedule", "* * * * *").exit_code == 0
    assert json.loads(cli("run", "sales", "--json").stdout)["usage"]["model_calls"] == 0
    assert [a["saved_name"] for a in json.loads(cli("run", "--due", "--json").stdout)] == ["sales"]
    assert "did you mean sales" in cli("run", "sale").stderr
    assert cli("run", "sales", "--due").exit_code == 2
    assert "total amount" in cli("run").stdout


def test_a_report_is_saved_and_scheduled(agent):
    agent.report("total amount", as_of=TODAY)
    assert agent.save("last", "monthly", schedule="* * * * *").kind == "report"
    (answer,) = agent.run(due=True, as_of="2025-04-15")
    assert (answer.status, answer.saved_name) == ("verified", "monthly")
    assert "Mar 2025" in answer.text
