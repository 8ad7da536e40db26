"""A figure that a model wrote, scaled or misplaced is never shown as measured."""

import pytest

from tests.scripted_model import code, step
from tests.shop import ORDERS

ONE_ROUND = {"limits": {"rounds": 1}}
TOTAL = "SELECT SUM(amount) AS total FROM orders"
COST_SHARE = sum(order.cost for order in ORDERS) / sum(order.amount for order in ORDERS)


def from_data(answer):
    return next(check.outcome for check in answer.checks if check.name == "from_data")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 7 + 0 * COUNT(*) AS total FROM orders",
        "SELECT CASE WHEN COUNT(*) > 0 THEN -4242.5 END AS total FROM orders",
        "SELECT MAX(x) AS total FROM orders, (VALUES (4242)) v(x)",
        "SELECT 'a' AS k, 4242 AS total UNION ALL SELECT 'b', SUM(amount) FROM orders",
        "SELECT SUM(x) AS total FROM (SELECT 4242 AS x FROM orders ORDER BY order_id LIMIT 1)",
        "SELECT DISTINCT 'It is 4,242 in ' || region AS t FROM customers",
        "SELECT COALESCE(MAX(amount) FILTER (WHERE amount < 0), 4242) AS total FROM orders",
        "SELECT 4242 AS total FROM orders o(a) GROUP BY 1",
    ],
)
def test_a_typed_number_fails_however_it_reaches_a_cell(model, ask, sql):
    model.answers_with(sql)
    answer = ask(settings=ONE_ROUND)
    assert (answer.status, from_data(answer)) == ("unverified", "failed")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT CASE WHEN amount <= 100 THEN '0-100' ELSE '101 or more' END AS band,"
        " CASE WHEN amount <= 100 THEN 1 ELSE 2 END AS place, COUNT(*) AS n FROM orders GROUP BY ALL",
        "SELECT ROUND(COUNT(DISTINCT status), 2) AS n, COALESCE(SUM(amount), 0) AS total FROM orders",
        "SELECT 100.0 * COUNT(amount) / COUNT(*) AS filled_pct FROM orders",
        "SELECT SUM(CASE WHEN status = 'paid' THEN 1 ELSE 0 END) AS n FROM orders",
        "SELECT order_id, NTILE(20) OVER (ORDER BY order_id) AS tile FROM orders",
        "SELECT 'Q' || quarter(ordered_at) AS q, strftime(MIN(ordered_at), '%Y-%m') || '-01' AS m"
        " FROM orders GROUP BY 1",
    ],
)
def test_labels_flags_and_scales_are_not_typed_numbers(model, ask, sql):
    model.answers_with(sql)
    assert from_data(ask(settings=ONE_ROUND)) == "passed"


@pytest.mark.parametrize(
    ("sql", "text"),
    [
        ("SELECT SUM(cost) / SUM(amount) AS share FROM orders", f"Share: {COST_SHARE:.2%}."),
        (
            "WITH s AS (SELECT 100.0 * SUM(cost) / SUM(amount) AS x FROM orders) SELECT x AS share FROM s",
            f"Share: {COST_SHARE * 100:.2f}.",
        ),
        ("SELECT COUNT(*) AS share FROM orders", f"Share: {len(ORDERS)}."),
    ],
)
def test_only_a_true_fraction_is_multiplied_by_a_hundred(model, ask, sql, text):
    model.script(planner=[step()], coder=[code(sql, fractions=["share"])])
    assert ask().text == text


def test_the_reading_states_no_result(model, ask):
    model.script(
        planner=[step(reading="Orders over 250 in Q2 2025, which come to 9,999.")],
        coder=[code(TOTAL + " WHERE amount > 250")],
    )
    assert ask().reading == "Orders over 250 in Q2 2025, which come to …."


def test_age_counts_up_to_the_day_of_the_run(model, ask):
    model.answers_with("SELECT date_part('day', AGE(MAX(ordered_at))) AS days FROM orders")
    assert ask().rows == [[1]]


def test_a_person_can_waive_a_critic(model, ask):
    model.answers_with(TOTAL)
    model.script(critic_scope=[{"verdict": "wrong", "step": 1, "reason": "It counts cancelled orders."}])
    answer = ask(waive={"critic_scope": "They are wanted."})
    assert answer.status == "verified"
    assert "Waived: They are wanted." in answer._repr_html_()


def test_a_fault_beyond_the_previewed_rows_goes_back_to_the_planner(model, ask):
    late = "SELECT order_id, IF(order_id > 1100, INTERVAL 2000000000 DAY, NULL) AS x FROM orders"
    model.script(planner=[step(last=False), {"action": "finish"}, step()], coder=[code(late), code(TOTAL)])
    assert ask().status == "verified"
    assert "no Python form" in model.prompts("planner")[2]
