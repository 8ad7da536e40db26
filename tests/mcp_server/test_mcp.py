"""The SDK's own client drives the real server over stdio."""

import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from dbstar import Agent
from dbstar.mcp.size import MOST_CHARACTERS, bounded
from dbstar.schedule.runner import Runner
from tests.shop import ORDERS

FANNED = "SELECT SUM(o.amount) AS total FROM orders o JOIN refunds r ON r.order_id = o.order_id"


def session(flags, conversation):
    async def connect():
        arguments = ["-m", "dbstar", "mcp", *map(str, flags)]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            messages = []

            async def progress(_done, _total, message):
                messages.append(message)

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments, progress_callback=progress)
                return result.content[0].text if result.is_error else result.structured_content

            await conversation(client, call, messages)

    anyio.run(connect)


def test_an_agent_can_ask_or_plan_for_itself(shop_path):
    with Agent(data=shop_path) as agent:
        agent.save(agent.ask("How many customers are there?").run_id, "customers", alerts=["row_count > 0"])
    Path("private.sql").write_text("SELECT 'the file was read' AS x")

    async def conversation(client, call, progress):
        tools = (await client.list_tools()).tools
        assert {"ask", "check", "find", "profile", "query", "run_saved"} <= {tool.name for tool in tools}
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)

        answer = await call("ask", question="How many orders are there?")
        assert (answer["status"], answer["rows"]) == ("verified", [[len(ORDERS)]])
        assert "confirm the reading" in answer["basis"] and "Step 1: executed" in progress

        assert (await call("find", question="refunds"))["tables"][0]["name"] == "refunds"
        profile = await call("profile")
        assert len(profile["joins"]) == 2 and "buyer" not in json.dumps(profile)

        fanned = await call("query", sql=FANNED)
        assert fanned["rows"] and not fanned["clean"] and fanned["findings"][0]["severity"] == "error"
        listed = await call("query", sql="SELECT email, name FROM customers ORDER BY name", max_rows=1)
        assert (listed["rows"], listed["row_count"], listed["truncated"]) == (
            [["[masked]", "Shop A"]],
            20,
            True,
        )
        assert "buyer" not in json.dumps(await call("query", sql="SELECT email::INT FROM customers"))
        assert "buyer" not in json.dumps(await call("ask", question="List the emails of customers"))
        for unsafe in ("DROP TABLE orders", "SELECT * FROM read_text('private.sql')", "private.sql"):
            assert (await call("query", sql=unsafe))["allowed"] is False
        assert (await call("check", sql=FANNED, static=True))["clean"]

        assert (await call("saved_questions"))["questions"][0]["name"] == "customers"
        assert (await call("run_saved", name="customers"))["answered_by"] == "saved"
        assert "YYYY-MM-DD" in await call("ask", question="Orders?", as_of="soon")

    session(["--data", shop_path], conversation)
    with Agent(data=shop_path) as agent:
        assert not Runner(agent._workspace).has_unsent_alerts


def test_share_with_model_covers_the_caller(shop_path):
    Path("dbstar.toml").write_text('share_with_model = "schema"')

    async def conversation(client, call, progress):
        results = [
            await call("ask", question="What is the total amount by region?"),
            await call("query", sql="SELECT region FROM customers WHERE region <> 'Nort'"),
            await call("profile"),
        ]
        assert results[0]["status"] == "verified" and "withheld" in results[1]
        assert "North" not in json.dumps([results, progress])

    session(["--data", shop_path], conversation)


def test_a_large_result_is_cut_and_says_so_but_a_patch_is_never_halved():
    view = bounded({"status": "fixed", "rows": [["x" * 400] * 10] * 500, "patch": "+line\n" * 20_000})
    assert len(json.dumps(view)) < MOST_CHARACTERS + 100
    assert (view["status"], view["patch"], view["cut"]) == ("fixed", None, ["rows", "patch"])
    assert view["rows"][0] == ["x" * 400] * 10


def test_the_dbt_tools_return_patches_and_write_nothing():
    files = {
        "dbt_project.yml": "name: tiny\nprofile: tiny\n",
        "profiles.yml": "tiny:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: tiny.duckdb}\n",
        "models/pets.sql": "{{ config(materialized='table') }}\nselect range as pet_id from range(50)\n",
        "models/tally.sql": "select count(pet_id) as pets from {{ ref('pets') }}\n",
    }
    Path("models").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    subprocess.run([Path(sys.executable).with_name("dbt"), "build"], check=True, capture_output=True)
    broken = files["models/tally.sql"].replace("pet_id", "pet_idd")

    async def conversation(client, call, progress):
        assert [model["name"] for model in (await call("dbt_audit", select="pets"))["models"]] == ["pets"]
        assert "unique" in (await call("dbt_generate_tests", select="pets"))["patch"]
        Path("models/tally.sql").write_text(broken)
        fixed = await call("dbt_fix")
        assert fixed["status"] == "fixed" and "+select count(pet_id)" in fixed["patch"]

    session(["--project-dir", "."], conversation)
    assert Path("models/tally.sql").read_text() == broken
    assert sorted(path.name for path in Path("models").iterdir()) == ["pets.sql", "tally.sql"]
