"""With no model, a follow-up changes only what it names."""

import pytest

from dbstar import Agent
from dbstar.answer import Answer
from dbstar.asking.follow_up import whole_question


@pytest.mark.parametrize(
    ("earlier", "whole"),
    [
        ("Total amount in March 2024?", "Total amount last year?"),
        ("How many orders with amount over 2000?", "How many orders with amount over 2000 last year?"),
        ("Total amount for customer 2001 in 2024?", "Total amount for customer 2001 last year?"),
        ("Total amount for marketing 2024?", "Total amount for marketing 2024 last year?"),
    ],
)
def test_a_new_period_replaces_only_a_period(earlier, whole):
    answer = Answer("1", earlier, "verified", "built-in", "")
    assert whole_question("what about last year?", answer, None) == whole


def test_history_lists_the_whole_question(shop_path):
    with Agent(data=shop_path) as agent:
        agent.ask("How many orders?")
        agent.ask("by status", follow="last")
        assert agent.history()[0].question == "How many orders by status?"
