"""The review tools as a coding agent calls them."""

import anyio
from mcp import Client

from dbstar import Agent
from dbstar.mcp.server import build_server
from tests.dbt_fix.projects import digests, flags, replace


def test_an_agent_gets_the_impact_the_diff_and_a_patch_and_no_file_is_written(rentals):
    replace(rentals, "rider_summary.sql", "SUM(amount)", "SUM(amount) * 2")
    before = digests(rentals)
    calls = {
        "dbt_impact": {"target": "trip_log.amount"},
        "dbt_diff": {},
        "dbt_write": {"request": "total trip log minutes by trip log plan, called plan_minutes"},
    }

    async def converse(server):
        async with Client(server) as client:
            return [(await client.call_tool(*call)).structured_content for call in calls.items()]

    with Agent(**flags(rentals)) as agent:
        impact, diff, written = anyio.run(converse, build_server(agent))

    assert impact["columns"] == [{"model": "rider_summary", "column": "total_spend"}]
    assert (diff["status"], diff["first_moved"]) == ("changed", ["rider_summary"])
    # A rider's email is upstream, in a model that isn't rebuilt, and must not mask the other columns.
    sample = diff["diffs"][0]["samples"][0]
    assert sample["key"] == {"rider_id": 1}
    assert float(sample["after"]["total_spend"]) == 2 * float(sample["before"]["total_spend"])
    assert written["status"] == "written" and "+++ b/models/reporting/plan_minutes.sql" in written["patch"]
    assert digests(rentals) == before
