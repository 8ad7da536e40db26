"""What the Planner can look at, and what the Coder and the critics are shown."""

from pathlib import Path

import duckdb
import pytest

from dbstar import Agent
from tests.scripted_model import code, step

RIGHT = "SELECT SUM(amount) AS total FROM orders"


def look(*terms):
    return {"action": "look", "look_for": list(terms)}


def looked_at(model):
    return model.prompts("planner")[-1].split('source="what you looked at">')[1]


def database(*statements):
    with duckdb.connect("data.duckdb") as connection:
        connection.execute("; ".join(statements))
    return "data.duckdb"


def test_a_look_shows_rows_and_values_with_no_coder_and_no_trace(model, ask):
    model.script(planner=[look("customers", "orders.coupon", "orders.status: CANC", "refunds"), step()])
    model.script(coder=[code(RIGHT)])
    answer = ask()
    seen = looked_at(model)
    assert '"Shop T"' in seen and "buyer3@example.com" not in seen
    assert '["VIP", 49]' in seen and '["cancelled", 25]' in seen and '"paid"' not in seen
    assert (model.roles[:3], len(answer.steps), "customers" in answer.sql) == (
        ["planner", "planner", "coder"],
        1,
        False,
    )


@pytest.mark.parametrize("level", ["schema", "statistics"])
def test_a_look_keeps_to_the_sharing_level(model, ask, level):
    model.script(
        planner=[look("customers", "orders.coupon", "orders.coupon: V"), step()], coder=[code(RIGHT)]
    )
    ask(settings={"share_with_model": level})
    assert looked_at(model).count("withheld") == 3
    assert not any("VIP" in prompt or "Shop A" in prompt for prompt in model.prompts())


def test_a_look_keeps_to_the_access_rules_and_takes_text_as_text(model, ask):
    Path("dbstar.toml").write_text('version = 1\n[access]\nexclude_columns = ["orders.coupon"]\n')
    terms = ("orders", "orders.coupon", "customers.email", "orders.status: ') OR 1=1 --")
    model.script(planner=[look(*terms), step()], coder=[code(RIGHT)])
    assert ask().status == "verified"
    assert "VIP" not in looked_at(model) and "example.com" not in looked_at(model)
    assert looked_at(model).split("1=1 --\n")[1].startswith('["status", "row_count"]\nThat is all.')


def test_looking_at_the_same_thing_again_is_no_progress(model, ask):
    model.script(planner=[look("orders")] * 5)
    assert ask().status == "unverified" and model.roles == ["planner"] * 4


def test_what_is_named_or_was_found_never_drops_out(model):
    gauges = ", ".join(f"1 AS gauge_{letter}" for letter in "abcdefghijklmnopqrst")
    names = [f"sales_{a}{b}" for a in "bcdfg" for b in "aeiouy"]
    path = database(*(f"CREATE TABLE {name} AS SELECT {gauges}, 1 AS own_{name}" for name in names))
    model.script(planner=[look("sales_fu"), look("sales_co"), step("Read sales_gy")])
    model.script(coder=[code("SELECT gauge_t FROM sales_gy")])
    Agent(data=path).ask("What is gauge t in sales_gy?")
    first, _, last = model.prompts("planner")
    tables = [{line for line in prompt.splitlines() if line.startswith("Table ")} for prompt in (first, last)]
    assert tables[0] <= tables[1] and len(tables[1] - tables[0]) <= 2
    assert "own_sales_fu" in last and "own_sales_co" in last
    assert "gauge_t" in first.split("Table sales_gy")[1].split("Table ")[0]
    assert model.prompts("coder")[0].count("\nTable ") == 1


def test_a_number_in_the_question_is_not_matched_to_unrelated_codes(model):
    path = database(
        "CREATE TABLE sales AS SELECT (2010 + i % 5)::TEXT || '' AS bin, 'x' || i AS item FROM range(50) t(i)"
    )
    agent = Agent(data=path)
    assert "matches" not in agent.first_prompt("How many sales in 2012?")[1]["content"]


def test_a_small_result_is_shown_whole(model, ask):
    model.script(planner=[step(last=False), {"action": "finish"}])
    model.script(coder=[code("SELECT order_id FROM orders WHERE order_id < 1022 ORDER BY 1")])
    ask("List the first orders")
    for prompt in (model.prompts("planner")[1], *model.prompts("critic_question")):
        assert "21: [1021]" in prompt


def test_critics_get_every_column_read_the_reading_the_dialect_and_the_checks(model):
    names = [f"long_measure_name_{a}{b}" for a in "abcdefgh" for b in "abcdefgh"]
    path = database(
        f"CREATE TABLE wide AS SELECT {', '.join(f'i AS {name}' for name in names)} FROM range(9) t(i)"
    )
    model.script(planner=[step(reading="Every measure, added.")])
    model.script(coder=[code(f"SELECT SUM({' + '.join(names)}) AS total FROM wide")])
    answer = Agent(data=path).ask("Add it all up")
    for axis in ("question", "scope"):
        [prompt] = model.prompts(f"critic_{axis}")
        evidence = prompt.split("Question:")[0]
        assert all(name in evidence for name in names)
        assert (
            "Every measure, added." in prompt and "dialect is DuckDB" in prompt and "passed: guard" in prompt
        )
    assert "critic_definitions" not in model.roles and "2 critics" in answer.basis


def test_a_bare_list_has_no_scope_to_judge(model, ask):
    model.answers_with("SELECT name FROM customers ORDER BY name")
    assert ask("List the customers").status == "verified"
    assert [role for role in model.roles if "critic" in role] == ["critic_question"]


def test_rejected_sql_comes_back_whole(model, ask):
    long = "SELECT " + " + ".join(["SUM(amount)"] * 150) + " AS total, nonesuch FROM orders"
    model.answers_with(long, RIGHT)
    ask(settings={"limits": {"repairs": 0}})
    assert long in model.prompts("planner")[1]
