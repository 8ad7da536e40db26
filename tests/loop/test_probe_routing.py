"""For each family of probes, a plausible wrong step is replaced and the right number is reached."""

from collections import Counter

import pytest

from tests.shop import CUSTOMERS, ORDERS, REFUNDS

REFUNDED = {refund.order_id for refund in REFUNDS}
REGION_OF = {customer.customer_id: customer.region for customer in CUSTOMERS}
BUSIEST_REGION = Counter(REGION_OF[order.customer_id] for order in ORDERS).most_common(1)[0]
BY_REGION = "SELECT region, COUNT(*) AS n FROM orders JOIN customers USING (customer_id) GROUP BY region"

CASES = {
    "joins": (
        "SELECT SUM(o.amount) AS x FROM orders o JOIN refunds r ON r.order_id = o.order_id",
        "SELECT SUM(amount) AS x FROM orders WHERE order_id IN (SELECT order_id FROM refunds)",
        [sum(order.amount for order in ORDERS if order.order_id in REFUNDED)],
    ),
    "filters": (
        "SELECT COUNT(*) AS x FROM orders WHERE status = 'Canceled'",
        "SELECT COUNT(*) AS x FROM orders WHERE status = 'cancelled'",
        [sum(order.status == "cancelled" for order in ORDERS)],
    ),
    "nulls": (
        "SELECT COUNT(*) AS x FROM orders WHERE order_id NOT IN (SELECT order_id FROM refunds)",
        "SELECT COUNT(*) AS x FROM orders o"
        " WHERE NOT EXISTS (SELECT 1 FROM refunds r WHERE r.order_id = o.order_id)",
        [sum(order.order_id not in REFUNDED for order in ORDERS)],
    ),
    "arithmetic": (
        "SELECT AVG(cost / amount) AS x FROM orders",
        "SELECT SUM(cost) / NULLIF(SUM(amount), 0) AS x FROM orders",
        [pytest.approx(float(sum(order.cost for order in ORDERS) / sum(order.amount for order in ORDERS)))],
    ),
    "time": (
        "SELECT COUNT(*) AS x FROM orders WHERE ordered_at BETWEEN '2025-03-01' AND '2025-03-31'",
        "SELECT COUNT(*) AS x FROM orders WHERE ordered_at >= '2025-03-01' AND ordered_at < '2025-04-01'",
        [sum(order.ordered_at.month == 3 for order in ORDERS)],
    ),
    "result": (f"{BY_REGION} LIMIT 1", f"{BY_REGION} ORDER BY n DESC LIMIT 1", list(BUSIEST_REGION)),
}


@pytest.mark.parametrize("family", CASES)
def test_the_finding_reaches_the_planner_and_the_step_is_replaced(model, ask, family):
    wrong, right, expected = CASES[family]
    model.answers_with(wrong, right)
    events = []
    answer = ask("What is it, for the orders?", on_event=events.append)
    assert (answer.status, answer.rows) == ("verified", [expected])
    finding = next(event for event in events if event.kind == "checked").data["findings"][0]
    assert finding.step == 1 and finding.message in model.prompts("planner")[1]
    assert "router" not in model.roles
