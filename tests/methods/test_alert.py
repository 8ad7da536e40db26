import datetime as dt

import pytest

from dbstar import Agent
from dbstar.saved.rules import parse_rule
from dbstar.schedule.alerts import evaluate
from tests.methods.data import monthly, seasonal, store


def details(when, answers):
    """What each run in turn reports."""
    memories, told = {}, []
    for answer in answers:
        outcome = evaluate("watched", [parse_rule(when)], answer, memories, None)
        memories |= outcome.memories
        told.append([detail for alert in outcome.alerts for detail in alert.payload["details"]])
    return told


@pytest.fixture
def agent(tmp_path):
    values = seasonal(40)
    values[-1] *= 0.6
    with Agent(store(tmp_path / "sales.duckdb", sales=monthly(values))) as agent:
        yield agent


@pytest.mark.parametrize(
    "question", ["Was amount unusual last month?", "total amount by month in the last 36 months"]
)
def test_an_unusual_period_is_told_once(agent, question):
    days = ["2025-05-02", "2025-06-02", "2025-06-03"]
    quiet, (news,), repeat = details("unusual", [agent.ask(question, as_of=day) for day in days])
    assert quiet == repeat == [] and "is unusual in May 2025" in news


def test_a_single_figure_is_judged_by_its_earlier_runs(agent):
    answer = agent.ask("total amount")
    figures = [100, 103, 98, 101, 99, 102, 100, 97, 101, 102, 55]
    runs = [
        type(answer)(**vars(answer) | {"rows": [[figure]], "as_of": str(dt.date(2025, 6, day))})
        for day, figure in enumerate(figures, 1)
    ]
    *quiet, (news,) = details("amount is unusual", runs)
    assert not any(quiet) and "11 Jun 2025: 55, where" in news


def test_an_answer_that_cannot_be_judged_says_so_once(agent):
    short = agent.ask("total amount by month in the last 3 months", as_of="2025-06-02")
    (news,), repeat = details("unusual", [short, short])
    assert "can't judge" in news and not repeat
