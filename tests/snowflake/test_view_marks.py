from pathlib import Path

import pytest

from dbstar import Agent
from tests.snowflake.server import rows

SHOWN = "create or replace view BIG_ORDERS(ID) COMMENT='x' as (select {} from \"STORE\".public.orders);"


@pytest.mark.parametrize(
    ("text", "marked", "is_masked"),
    [
        (SHOWN.format("payload:id::int"), "orders.payload", True),
        (SHOWN.format("id"), "orders.payload", False),
        ("", "orders.payload", True),
        ("", None, False),
    ],
)
def test_a_view_is_traced_from_its_listing_and_a_secure_one_is_masked(
    server, tmp_path, monkeypatch, text, marked, is_masked
):
    server.write_connections(tmp_path, monkeypatch, database="STORE", role="READER")
    server.reply("^SHOW VIEWS", rows(["name", "schema_name", "text"], ["BIG_ORDERS", "PUBLIC", text]))
    server.reply("^EXPLAIN", rows(["content"], ['{"GlobalStats": {"bytesAssigned": 1}}']))
    Path("dbstar.toml").write_text(f'[access]\npersonal = ["{marked}"]' if marked else "")
    with Agent(connection="fake", share_with_model="rows") as agent:
        shared = agent.for_model(agent.check("SELECT id FROM big_orders", rows=1), max_rows=1)
    assert shared["rows"] == [["[masked]" if is_masked else 3]]
