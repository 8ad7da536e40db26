import threading

import pytest

from dbstar import Agent
from tests.report.checks import assert_every_number_is_cited
from tests.scripted_model import code, failure, step
from tests.shop import TODAY

pytestmark = pytest.mark.usefixtures("undrawn")

BY_STATUS, BY_MONTH, BY_EMAIL = "What is sold by status?", "What is sold by month?", "Who buys most?"
LAST_MONTH, DOUBLED = "What was sold last month?", "What do refunded orders come to?"
SQL = {
    BY_STATUS: "SELECT status, SUM(amount) AS sold FROM orders GROUP BY status ORDER BY sold DESC",
    BY_MONTH: "SELECT DATE_TRUNC('month', ordered_at) AS month, SUM(amount) AS sold FROM orders"
    " GROUP BY 1 ORDER BY 1",
    BY_EMAIL: "SELECT email, SUM(amount) AS sold FROM orders JOIN customers USING (customer_id)"
    " GROUP BY 1 ORDER BY 2",
    LAST_MONTH: "SELECT SUM(amount) AS sold FROM orders WHERE ordered_at < DATE_TRUNC('month', CURRENT_DATE)"
    " AND ordered_at >= DATE_TRUNC('month', CURRENT_DATE) - INTERVAL 1 MONTH",
    DOUBLED: "SELECT SUM(amount) AS sold FROM orders JOIN refunds USING (order_id)",
}
LEADER = (1, "Most sales are {0.status}, at {0.sold|grouped:0}.")


def questions(*texts):
    return [{"title": "Sales", "question": text} for text in texts]


def draft(*statements):
    return {"statements": [{"section": section, "template": text} for section, text in statements]}


def script(model, asked, planner=lambda _: step(), **replies):
    def coder(request):
        prompt = request["messages"][-1]["content"]
        return code(next(sql for question, sql in SQL.items() if f"Question: {question}" in prompt))

    model.script(
        outliner=[{"questions": questions(*asked)}], planner=[planner] * 40, coder=[coder] * 40, **replies
    )


def test_it_drafts_follows_up_and_revises(model, shop_path):
    together = threading.Barrier(2, timeout=20)

    def planner(request):
        if LAST_MONTH not in request["messages"][-1]["content"]:
            together.wait()
        return step()

    follow_ups = questions(LAST_MONTH, BY_STATUS, "Why did sales fall 42.6%?")
    script(
        model,
        [BY_STATUS, BY_MONTH],
        planner,
        writer=[draft(LEADER), draft((3, "Last month brought {0.sold}."), LEADER)],
        reviewer=[{"supported": [1], "questions": follow_ups}, {"supported": [1, 2]}],
    )
    report = Agent(shop_path).report("How are sales?", as_of=TODAY)
    assert report.status == "verified" and [s.is_follow_up for s in report.sections] == [False, False, True]
    assert report.text.startswith("Last month brought 6,864.06.") and "Most sales are paid" in report.text
    assert report.usage.model_calls == len(model.requests)
    assert report.usage.input_tokens > sum(s.answer.usage.input_tokens for s in report.sections) > 0
    assert_every_number_is_cited(report)


def test_the_audit_overrules_a_lenient_reviewer(model, shop_path):
    faulty = [
        (1, "Sales of {0.status} orders grew 12% to {0.sold}."),
        (1, "The {1.status} orders came to {0.sold}."),
        (1, "All is well."),
        (2, "Sales fell from {3.sold} in {3.month} to {4.sold} in {4.month}."),
        (9, "It is {0.sold}."),
    ]
    reviews = [{"supported": [1, 2, 3, 4, 5, 6]}] * 2
    script(model, [BY_STATUS, BY_MONTH], writer=[draft(*faulty, LEADER)] * 2, reviewer=reviews)
    report = Agent(shop_path).report("Sales", as_of=TODAY)
    assert [each.text[:19] for each in report.summary] == ["Most sales are paid"]
    assert model.prompts("writer")[1].count("Rejected because") == len(faulty)


def test_a_statement_that_the_reviewer_rejects_is_dropped(model, shop_path):
    wrong = (1, "The fewest sales are {0.status}, at {0.sold}.")
    script(model, [BY_STATUS], writer=[draft(wrong)] * 2, reviewer=[{"supported": []}] * 2)
    report = Agent(shop_path).report("Sales", as_of=TODAY)
    assert "fewest" not in report.html and report.text == report.sections[0].answer.text


def test_an_unverified_answer_never_feeds_the_summary(model, shop_path):
    writer = [draft((2, "Refunded orders come to {0.sold}."), LEADER)] * 2
    script(model, [BY_STATUS, DOUBLED], writer=writer, reviewer=[{"supported": [1, 2]}] * 2)
    report = Agent(shop_path, limits={"rounds": 1}).report("Sales", as_of=TODAY)
    doubted = report.sections[1]
    assert report.status == "unverified" and doubted.answer.rows and doubted.statement is None
    assert [each.section for each in report.summary] == [1] and report.not_established[0].question == DOUBLED
    assert str(int(doubted.answer.rows[0][0])) not in model.prompts("writer")[0]


def test_personal_cells_reach_the_reader_but_not_the_model(model, shop_path):
    writer = [draft((1, "The least came from {0.email}, at {0.sold}."))]
    script(model, [BY_EMAIL], writer=writer, reviewer=[{"supported": [1]}])
    report = Agent(shop_path).report("Buyers", as_of=TODAY)
    assert "The least came from buyer" in report.text and "@example.com" not in "".join(model.prompts())


def test_a_model_that_sees_only_the_schema_writes_no_summary(model, shop_path):
    script(model, [BY_STATUS], reviewer=[{"supported": []}])
    report = Agent(shop_path, share_with_model="schema").report("Sales", as_of=TODAY)
    assert "writer" not in model.roles and "cancelled" not in "".join(model.prompts())
    assert report.status == "verified" and report.text == report.sections[0].answer.text


def test_the_questions_share_one_limit_on_tokens(model, shop_path):
    script(model, [BY_STATUS, BY_MONTH])
    report = Agent(shop_path, limits={"tokens": 100}).report("Sales", as_of=TODAY)
    assert model.roles == ["outliner"] and report.status == "unverified" and not report.summary
    assert "limits.tokens" in report.not_established[0].reason


def test_answers_outlive_a_failed_review(model, shop_path):
    script(model, [BY_STATUS], writer=[draft(LEADER)], reviewer=[failure(418, "gone")])
    report = Agent(shop_path).report("Sales", as_of=TODAY)
    assert report.text == report.sections[0].answer.text and "review" in report.not_established[0].question


def test_a_topic_outside_the_data(model, shop_path):
    model.script(outliner=[{"questions": [], "message": "There is no weather data."}])
    report = Agent(shop_path).report("Weather")
    assert report.status == "unanswerable" and "no weather data" in report.text


def test_a_saved_report_reruns_with_no_model_and_no_old_wording(model, shop_path):
    follow_up = [{"title": "The April slump", "question": LAST_MONTH}]
    reviews = [{"supported": [1], "questions": follow_up}, {"supported": [1]}]
    script(model, [BY_STATUS], writer=[draft(LEADER)] * 2, reviewer=reviews)
    agent = Agent(shop_path)
    agent.save(agent.report("Sales", as_of=TODAY).report_id, "sales")
    calls = len(model.requests)
    report = agent.open_report(agent.run("sales", as_of="2025-04-15").run_id)
    assert report.status == "verified" and len(model.requests) == calls
    assert "11,963" in report.text and "slump" not in report.html and "Most sales" not in report.html
    assert_every_number_is_cited(report)
