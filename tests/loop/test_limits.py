"""A run keeps to its tokens and time, and to the data as it is now, whatever is going on around it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

from dbstar import Agent, DbstarError
from tests.scripted_model import PASS, Raw, code, step

TOTAL = "SELECT SUM(amount) AS total FROM orders"
WORDS = "revenue margin region segment channel product discount refund customer shipping policy net".split()


def prose(length, seed):
    return " ".join(WORDS[(seed + n * n) % len(WORDS)] for n in range(length))


def test_wide_tables_documents_and_a_glossary_stay_within_the_token_budget(model):
    Path("data").mkdir()
    names = [f"{WORDS[n % 12]}_{WORDS[n // 12]}_attribute" for n in range(100)]
    columns = ", ".join(f"'a long category value ' || range % 5 AS {name}" for name in names)
    with duckdb.connect("data/wide.duckdb") as database:
        for table in ("sales", "customers"):
            database.execute(f"CREATE TABLE {table} AS SELECT range AS id, {columns} FROM range(20)")
            for seed, name in enumerate(names):
                database.execute(f"COMMENT ON COLUMN {table}.{name} IS '{prose(40, seed)}'")
    for seed in range(30):
        Path(f"data/{seed}.md").write_text("\n\n".join(prose(150, seed + n) for n in range(4)))
    sql = "SELECT s.*, c.net_revenue_attribute AS net FROM sales s JOIN customers c USING (id) ORDER BY id"
    model.script(planner=[step(prose(70, 0))], coder=[code(sql)], finalizer=[{"template": "{0.id}"}])
    with Agent(data="data") as agent:
        for seed in range(12):
            agent.define(f"{WORDS[seed]} rule", prose(40, seed))
        answer = agent.ask("Show the sales with each customer's net revenue, following the refund policy")
    assert (answer.status, answer.usage.model_calls) == ("verified", 6)
    assert answer.usage.input_tokens < 15_000


def test_the_time_limit_ends_a_wait_for_the_model(model, ask):
    done = threading.Event()
    model.script(planner=[lambda _: done.wait(60) and step()])
    answer = ask(settings={"limits": {"seconds": 2}})
    done.set()
    assert answer.status == "unverified" and "limits.seconds" in answer.findings[-1].message


@pytest.mark.parametrize(
    "body",
    [
        {"choices": [None]},
        {"choices": [{"message": "hello"}], "usage": []},
        {"choices": [{"message": {"content": ["a", {"type": "text"}]}}], "usage": {"prompt_tokens": "12"}},
    ],
)
def test_a_misshapen_response_is_asked_for_again(model, ask, body):
    model.script(planner=[Raw(200, body), step()], coder=[code(TOTAL)])
    assert ask().status == "verified"


def test_half_a_character_in_a_reply_or_a_flag_is_replaced(model, ask):
    model.script(planner=[step("Sum \ud83d it")], coder=[code(TOTAL)])
    assert ask(guidelines="Brief \udcff").steps[0].description == "Sum ? it"


def test_a_verdict_is_not_taken_from_before_a_malformed_correction(model, ask):
    model.answers_with(TOTAL)
    model.script(critic_scope=[json.dumps(PASS) + ' No: {"verdict": "wrong", "reason": "a "b""}'] * 3)
    assert "not checked: critic_scope" in ask().basis


@pytest.mark.parametrize("url", ["http://127.0.0.1:port/v1", "http://[::1/v1", "127.0.0.1:8080"])
def test_a_malformed_address_is_named(model, ask, monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(DbstarError, match="OPENAI_BASE_URL must be"):
        ask()


def test_a_run_sees_a_file_that_changed_while_another_was_waiting(model):
    Path("orders.csv").write_text("amount\n10\n20\n")
    with Agent(data="orders.csv") as agent, ThreadPoolExecutor(1) as pool:
        seen = []

        def meanwhile(_):
            Path("orders.csv").write_text("amount\n10\n20\n300\n")
            seen.append(pool.submit(agent.check, TOTAL, rows=1).result().rows)
            seen.append(agent.prune(older_than_days=0))
            return step()

        model.script(planner=[meanwhile], coder=[code(TOTAL)])
        assert agent.ask("What is the total amount?").status == "verified"
    assert seen == [[[330]], 0]


def test_one_agent_serves_many_threads_and_then_lets_go(shop_path):
    Path("shop.duckdb").write_bytes(shop_path.read_bytes())
    questions = {"How many orders?": 245, "How many customers?": 20, "How many refunds?": 60}
    with Agent(data="shop.duckdb") as agent, ThreadPoolExecutor(6) as pool:
        for answer in pool.map(agent.ask, [*questions] * 4):
            assert (answer.status, answer.rows) == ("verified", [[questions[answer.question]]])
        assert len(agent.history()) == 12
        duckdb.connect("shop.duckdb").close()
