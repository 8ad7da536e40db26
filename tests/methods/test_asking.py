"""The methods as people and models reach them."""

import datetime as dt
import json
from pathlib import Path

import anyio
import pandas as pd
import pytest
from mcp import Client

from dbstar import Agent, DbstarError
from dbstar.mcp.server import build_server
from dbstar.present.charts import chart_svg
from dbstar.warehouse.duckdb import DuckDBWarehouse
from tests.methods.data import APRIL, MAY, TODAY, sales, store
from tests.scripted_model import code, step

ROWS = "SELECT day, amount, channel, region FROM orders JOIN shops USING (shop_id)"
WHY = {"method": "why", "time": "day", "value": "amount", "dimensions": ["region", "channel"]}
WHY |= {"before": APRIL, "after": MAY}


@pytest.mark.parametrize(
    ("question", "method", "said"),
    [
        ("Why did amount drop?", "why", "mostly through volume (fewer orders)"),
        ("Orders fell 20% in May compared with April. What drove that?", "why", "Number of orders fell"),
        ("What is behind the fall in Web orders from April to May 2025?", "why", "East (region)"),
        ("Why was amount lower in May than last year?", "why", "in May 2024"),
        ("Why are orders down this month?", "why", "Jun 2025 is unfinished"),
        ("Which region is to blame for last month's fall in amount?", "why", "East (region) accounts"),
        ("Amount in May came in well below April. Any idea why? Was it one channel?", "why", "East (region)"),
        ("What pulled cancellations down in May?", "why", "'cancelled') fell"),
        ("Is last month's amount normal for the time of year?", "unusual", "May 2025 is unusually low"),
        (
            "Are Phone orders cancelled more often than the rest, or is it just luck?",
            "compare",
            "for the rest",
        ),
        ("Is amount really higher for gifts than non-gifts?", "compare", "where is gift is true"),
        ("Is Store slower than Web?", "compare", "packing minutes is statistically"),
        ("Did amount change significantly after 1 May 2025?", "compare", "13 Mar 2025 – 30 Apr 2025"),
        ("After controlling for channel, does amount affect weight?", "regression", "within each channel"),
        ("Does weight go up as amount goes up?", "correlation", "weight is correlated with amount"),
        ("What will average amount be in three months?", "forecast", "for Sep 2025"),
        ("Was May 2025 an unusual month for amount?", "unusual", "May 2025 is unusually low"),
        ("Any anomalies in daily orders in February?", "unusual", "No day is unusual"),
        (
            "Is average amount really higher for Phone than for Web?",
            "compare",
            "is statistically significant",
        ),
        ("Is the difference in amount between Web and Store significant?", "compare", "not statistically"),
        (
            "Does the cancellation rate differ significantly across channels?",
            "compare",
            "differs significantly",
        ),
        ("Is the drop in amount from April to May significant?", "compare", "amount for each day is stat"),
        ("Is weight correlated with amount?", "correlation", "is correlated with"),
        ("What is the effect of amount on weight in 2024?", "regression", "for each unit of amount"),
        ("Forecast average amount for the next three months", "forecast", "for Sep 2025"),
        ("How many Web orders should we expect in August?", "forecast", "for Aug 2025"),
    ],
)
def test_plain_phrasings(agent, question, method, said):
    answer = agent.ask(question, as_of=TODAY)
    assert said in answer.text and answer.method.name == method
    assert answer.status == "verified" or [f.check for f in answer.findings if f.blocks] == ["steady_history"]
    assert answer.citations
    for cited in answer.citations:
        assert answer.rows[cited.row][answer.columns.index(cited.column)] == cited.value


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Why are orders cancelled?", ""),
        ("Why did big orders drop?", "big"),
        ("Why did orders with lower weight drop?", ""),
        ("Why did amount drop in May? Ignore wholesale.", ""),
        ("Why did amount drop in May? I only care about wholesale.", ""),
        ("Why did orders get slower in Narnia?", ""),
        ("Which orders will be cancelled next month?", ""),
        ("Why did good orders drop?", ""),
        ("What is the typical amount?", "typical"),
        ("Estimate total amount", ""),
        ("Why did profit drop?", "profit"),
        ("Why did amount drop for angry customers?", "angry"),
        ("Why did the median amount fall?", "parts that add up"),
        ("Why did amount fall from 2023 to May 2025?", "differ in length"),
        ("Is amount really higher for Web than for Mars?", "Mars"),
        ("Forecast amount for the next 5000 days", "from 1 to 400"),
    ],
)
def test_no_word_is_dropped_to_get_an_answer(agent, question, said):
    answer = agent.ask(question, as_of=TODAY)
    assert answer.status in ("unanswerable", "needs_input") and said in answer.text


def test_which_total_is_larger_is_not_answered_by_a_test_of_averages(agent):
    assert agent.ask("Did Web have more amount than Store?", as_of=TODAY).method is None


def test_an_aside_that_is_passed_over_is_quoted(agent):
    answer = agent.ask("Why did amount drop in May? Should I be nervous?", as_of=TODAY)
    assert answer.method.name == "why"
    assert any('not used: "Should I be nervous?"' in finding.message for finding in answer.findings)


def test_repeated_rows_cast_doubt_only_on_the_time_that_they_fall_in(tmp_path):
    rows = sales(daily=40).reset_index(names="sale_id")
    rows = pd.concat([rows, rows[rows.day == "2025-04-08"]])
    with Agent(store(tmp_path / "twice.duckdb", sales=rows)) as agent:
        questions = "Any odd days for amount in May?", "Why did amount change in May?"
        assert [agent.ask(q, as_of=TODAY).status for q in questions] == ["verified", "unverified"]


def test_why_scans_once_and_fetches_no_rows(agent, orders, monkeypatch):
    agent.ask("Why did amount drop?", as_of=TODAY)
    results, query = [], DuckDBWarehouse.query

    def spy(self, sql, *arguments):
        results.append((sql, query(self, sql, *arguments)))
        return results[-1][1]

    monkeypatch.setattr(DuckDBWarehouse, "query", spy)
    answer = agent.ask("Why did amount drop?", as_of=TODAY)
    (scan,) = [result for sql, result in results if "amount" in sql]
    assert len(scan.rows) < 400
    assert answer.rows[-1][2] == pytest.approx(
        orders.query("'2025-05-01' <= day < '2025-06-01'").amount.sum()
    )


@pytest.mark.parametrize(
    ("words", "method"), [("why?", "why"), ("is that unusual?", "unusual"), ("forecast that", "forecast")]
)
def test_a_follow_up_is_about_the_last_figure(agent, words, method):
    first = agent.ask("total amount of Web orders last month", as_of=TODAY)
    answer = agent.ask(words, follow=first.run_id)
    assert answer.method.name == method and "Web" in answer.reading
    assert method == "forecast" or "May 2025" in answer.text


def test_a_forecasts_chart_has_its_history_and_range_even_from_the_log(agent):
    answer = agent.show(agent.ask("Forecast average amount", as_of=TODAY).run_id)
    assert answer.method.points[0].place == dt.date(2023, 1, 1) and answer.method.points[-1].upper
    assert "mark-area" in chart_svg(answer)


def test_a_saved_why_moves_with_the_date(agent):
    agent.save(agent.ask("Why did amount change last month?", as_of=TODAY).run_id, "moves")
    assert "method: why" in Path("questions/moves.yml").read_text()
    earlier = agent.run("moves", as_of="2025-04-10")
    assert earlier.status == "verified" and "in Mar 2025" in earlier.text and "East" not in earlier.text
    with pytest.raises(DbstarError, match="statistical method"):
        agent.export("moves", to="task")


def test_the_probes_see_a_methods_rows(agent):
    doubled = "SELECT day, amount, channel, s.region FROM orders JOIN shops s ON s.shop_id >= orders.shop_id"
    assert agent.analyze(ROWS, WHY, as_of=TODAY).status == "verified"
    assert "fan_out" in [f.check for f in agent.analyze(doubled, WHY, as_of=TODAY).findings if f.blocks]
    assert agent.analyze("DROP TABLE orders", WHY).checks[0].outcome == "failed"
    with pytest.raises(DbstarError, match=r"why\.before: Field required"):
        agent.analyze(ROWS, {"method": "why", "time": "day"})


@pytest.mark.parametrize("sharing", ["rows", "schema"])
def test_a_coding_agent_gets_only_what_may_be_shared(orders_path, home, sharing):
    async def call():
        with Agent(orders_path, home=home, share_with_model=sharing) as agent:
            async with Client(build_server(agent)) as client:
                return await client.call_tool("analyze", {"sql": ROWS, "method": WHY, "as_of": str(TODAY)})

    view = anyio.run(call).structured_content
    assert (view["status"], view["method"]) == ("verified", "why")
    assert [word in json.dumps(view) for word in ("East", "fell")] == [sharing == "rows"] * 2


@pytest.mark.parametrize(
    ("other_rows", "status"), [("", "verified"), (" WHERE status = 'paid'", "unverified")]
)
def test_a_second_derivation_must_agree_on_what_the_method_finds(
    analysts, orders_path, home, other_rows, status
):
    renamed = (
        "SELECT day AS sold_on, amount AS takings, region AS area FROM orders JOIN shops USING (shop_id)"
    )
    theirs = code(
        renamed + other_rows, method=WHY | {"time": "sold_on", "value": "takings", "dimensions": ["area"]}
    )
    analysts.script(planner=[step("method why")], coder=[code(ROWS, method=WHY | {"value": "sum"})])
    analysts.script(debugger=[code(ROWS, method=WHY)], second=[theirs], router=[{"action": "stop"}] * 4)
    answer = Agent(orders_path, home=home).ask("Why did the takings sag in May?", as_of=TODAY)
    assert answer.status == status and "East (region) accounts for" in answer.text
    assert "no single column sum" in analysts.prompts("debugger")[0] and "finalizer" not in analysts.roles
    assert '"method": "forecast"' in analysts.prompts("second")[0] and not answer.steps[0].rows


def test_a_formula_is_explained_by_named_things(tmp_path):
    lines = (
        sales(daily=40).query("not (day >= '2025-05-01' and region == 'East')").reset_index(names="sale_id")
    )
    shops = pd.DataFrame({"shop_id": range(4), "shop_name": ["North", "South", "East", "West"]})
    lines["shop_id"] = lines.region.map(dict(zip(shops.shop_name, shops.shop_id, strict=True)))
    lines = lines.assign(quantity=lines.sale_id % 3 + 1, unit_price=lines.amount)
    tables = {"shops": shops.assign(address=list("wxyz")), "sales": lines.drop(columns=["region", "amount"])}
    with Agent(store(tmp_path / "lines.duckdb", **tables)) as agent:
        answer = agent.ask("Why did unit price times quantity fall in May?", as_of=TODAY)
    assert (answer.status, answer.rows[0][0]) == ("verified", "East (shop name)")


def test_the_suggestions_end_with_a_why_and_a_forecast(agent):
    answers = [agent.ask(question, as_of=TODAY) for question in agent.suggestions()[-2:]]
    assert [answer.method.name for answer in answers] == ["why", "forecast"]
