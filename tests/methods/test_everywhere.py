"""Every method, by every way in and out."""

import datetime as dt
import json

import anyio
import pytest
from mcp import Client

from dbstar import Agent
from dbstar.mcp.server import build_server
from dbstar.present.charts import has_chart
from tests.methods.data import TODAY, sales, store
from tests.saved.helpers import later, run_due
from tests.scripted_model import code, step

ROWS = "SELECT day, amount, region, luck AS weight FROM sales"
LAST_WEEK = {"start": {"anchor": "week", "days": -7}, "end": {"anchor": "week"}}
WEEK_BEFORE = {"start": {"anchor": "week", "days": -14}, "end": LAST_WEEK["start"]}
TIMED = {"time": "day", "value": "amount"}
METHODS = {
    "why": TIMED | {"dimensions": ["region"], "before": WEEK_BEFORE, "after": LAST_WEEK},
    "unusual": TIMED | {"unit": "day"},
    "forecast": TIMED | {"unit": "week", "periods": 1},
    "compare": {"value": "amount", "group": "region"},
    "correlation": {"value": "amount", "predictors": ["weight"]},
    "regression": {"value": "amount", "predictors": ["weight"]},
}


@pytest.fixture
def path(tmp_path):
    rows = sales(daily=40)
    rows["day"] += dt.date.today() - TODAY
    return store(tmp_path / "sales.duckdb", sales=rows)


def test_each_is_called_charted_saved_scheduled_and_reported(path):
    async def call(agent, arguments):
        async with Client(build_server(agent)) as client:
            return (await client.call_tool("analyze", {"sql": ROWS, "method": arguments})).structured_content

    with Agent(path) as agent:
        answers = {}
        for name, arguments in METHODS.items():
            view = anyio.run(call, agent, {"method": name, **arguments})
            answers[name] = answer = agent.show(view["run_id"])
            assert (answer.status, answer.method.name, has_chart(answer)) == ("verified", name, True)
            agent.save(answer.run_id, name, schedule="0 6 * * *")
        assert {each.method.name for each in run_due(agent, later()) if each.rows} == set(METHODS)
        report = json.dumps(agent.report("Methods", saved=list(METHODS)).to_dict(), default=str)
        assert [name for name, answer in answers.items() if answer.text[-60:] not in report] == []


@pytest.mark.parametrize("name", list(METHODS))
def test_the_planner_can_end_with_one(analysts, path, name):
    reply = code(ROWS, method={"method": name, **METHODS[name]})
    analysts.script(planner=[step(f"method {name}")], coder=[reply])
    answer = Agent(path).ask("Forecast the takings, or say if they really differ", quick=True)
    assert (answer.status, answer.method.name) == ("verified", name)
