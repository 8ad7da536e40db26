import asyncio
from pathlib import Path

from dbstar import Agent
from dbstar.mcp.server import build_server


def test_only_the_tools_that_build_are_not_read_only():
    Path("dbt_project.yml").write_text("name: shop\n")
    with Agent(project_dir=".") as agent:
        tools = asyncio.run(build_server(agent).list_tools())
    writing = {tool.name for tool in tools if not tool.annotations.read_only_hint}
    assert writing == {"dbt_fix", "dbt_diff", "dbt_write"}
    assert not any(tool.annotations.destructive_hint for tool in tools)
