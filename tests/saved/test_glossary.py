from pathlib import Path

import pytest

from dbstar import DbstarError
from tests.saved.helpers import BY_REGION, TOTAL, blockers, saved
from tests.shop import ORDERS

PAID = sum(order.amount for order in ORDERS if order.status == "paid")
NOT_CANCELLED = sum(order.amount for order in ORDERS if order.status != "cancelled")
ALL_SQL = "SELECT SUM(amount) AS total FROM orders"


def test_the_built_in_planner_spells_terms_out(agent):
    agent.define("takings", "total amount of good orders")
    agent.define("good order", "paid orders")
    answer = agent.ask("What are the takings?")
    assert (answer.status, answer.rows) == ("verified", [[PAID]])
    assert '"takings" means "total amount of good orders"' in answer.reading


def test_a_definition_that_cant_be_applied_is_a_doubt(agent):
    agent.define("amount", "whatever finance signed off, net of chargebacks")
    answer = agent.ask("total amount")
    assert "finance signed off" in blockers(answer)["glossary"]
    assert agent.ask("total cost").status == "verified"


def test_a_wrong_answer_doesnt_come_back_verified(agent):
    first = saved(agent, "sales")
    agent.correct(first.run_id, "Leave out cancelled orders.")
    assert agent.show(first.run_id).status == "unverified"
    assert "Leave out cancelled orders." in blockers(agent.run("sales"))["correction"]
    for answer in (agent.ask("total amount"), agent.ask("What is the sum of amount?")):
        assert (answer.status, answer.rows) == ("verified", [[NOT_CANCELLED]])
        assert 'By a correction, "Leave out cancelled orders."' in answer.reading
    assert sum(amount for _, amount in agent.ask(BY_REGION).rows) == NOT_CANCELLED
    assert agent.ask("How many customers are there?").status == "verified"
    with pytest.raises(DbstarError, match="marked wrong"):
        agent.export("sales")

    saved(agent, "paid", "total amount of paid orders")
    assert agent.run("paid").status == "verified"


def test_a_correction_keeps_to_its_figure_and_gives_way_to_the_question(agent):
    agent.correct(agent.ask("total amount").run_id, "leave out cancelled orders")
    for question in ("average amount", "total amount of cancelled orders"):
        answer = agent.ask(question)
        assert answer.status == "verified" and "correction" not in answer.reading
    assert answer.rows == [[TOTAL - NOT_CANCELLED]]


def test_a_correction_that_cant_be_applied_says_so_and_can_be_undone(agent):
    earlier, later = agent.ask("total amount"), agent.ask("total amount")
    marked = agent.correct(later.run_id, "Finance has another figure.")
    assert "can't be applied without a model" in marked.findings[-1].message
    assert agent.show(earlier.run_id).status == "unverified"
    again = agent.ask("total amount", waive={"correction": "No."})
    assert "Finance has another figure." in blockers(again)["correction"]
    assert "glossary" in blockers(agent.ask(BY_REGION))

    agent.undo_correction(later.run_id)
    for run in (earlier, later):
        assert (agent.show(run.run_id).status, agent.show(run.run_id).basis) == ("verified", run.basis)
    assert agent.ask("total amount").status == "verified"
    with pytest.raises(DbstarError, match="none to undo"):
        agent.undo_correction(later.run_id)


def test_the_model_reads_a_correction_and_cant_repeat_the_query(model, model_agent):
    model.answers_with(ALL_SQL)
    model_agent.correct(saved(model_agent, "sales").run_id, "Leave out cancelled orders.")
    model.requests.clear()
    model.answers_with(ALL_SQL.lower(), f"{ALL_SQL} WHERE status = 'paid'")
    answer = model_agent.ask("total amount")
    assert (answer.status, answer.answered_by, answer.rows) == ("verified", "model", [[PAID]])
    for role in ("planner", "coder", "critic_definitions"):
        assert "Leave out cancelled orders." in model.prompts(role)[0]
    assert "similar questions" not in model.prompts("planner")[0]

    model_agent.save(answer.run_id, "sales", replace=True)
    assert model_agent.run("sales").status == "verified"


def test_a_redefined_term_overtakes_a_saved_question(agent):
    agent.define("takings", "total amount")
    saved(agent, "takings", "takings")
    assert agent.run("takings").rows == [[TOTAL]]
    agent.define("Takings", "total amount of paid orders")
    assert "glossary" in blockers(agent.run("takings"))
    assert agent.ask("takings").rows == agent.repair("takings").proposed.rows == [[PAID]]


def test_a_term_defined_after_the_run_wasnt_applied(model, model_agent):
    model.answers_with(ALL_SQL)
    answer = model_agent.ask("takings")
    model_agent.define("takings", "total amount of paid orders")
    model_agent.save(answer.run_id, "takings")
    assert "glossary" in blockers(model_agent.run("takings"))


def test_a_malformed_glossary_verifies_nothing(agent):
    saved(agent, "sales")
    Path("glossary.yml").write_text("terms: [\n")
    assert agent.run("sales").status == "unverified"
    with pytest.raises(DbstarError, match=r"glossary\.yml"):
        agent.ask("total cost")
    with pytest.raises(DbstarError, match=r"glossary\.yml"):
        agent.define("a", "b")
    assert Path("glossary.yml").read_text() == "terms: [\n"


def test_the_command_keeps_comments(shop, cli):
    Path("glossary.yml").write_text("# Ours.\nterms:\n  takings: total amount  # agreed\n")
    cli("ask", "total cost")
    assert cli("glossary", "--wrong", "last", "Use [bold]list[/] prices.").exit_code == 0
    listed = cli("glossary", "client", "customer").stdout
    assert "client: customer" in listed
    assert "Use [bold]list[/] prices." in listed
    assert all(comment in Path("glossary.yml").read_text() for comment in ("# Ours.", "# agreed"))
    assert cli("glossary", "client").exit_code == 2
