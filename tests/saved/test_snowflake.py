import sqlglot

from dbstar import Agent
from tests.saved.helpers import blockers
from tests.snowflake.server import shared_server


def test_save_drift_repair_and_export(tmp_path, monkeypatch):
    server = shared_server()
    server.execute(
        "CREATE DATABASE kept",
        "CREATE SCHEMA IF NOT EXISTS kept.public",
        "CREATE TABLE kept.public.orders (order_id INT, amount NUMBER(10, 2), order_date DATE)",
        "INSERT INTO kept.public.orders VALUES "
        + ", ".join(f"({n}, 0.5, CURRENT_DATE - {n})" for n in range(1, 14)),
    )
    server.write_connections(tmp_path, monkeypatch, database="KEPT")
    with Agent(connection="fake") as agent:
        agent.save(agent.ask("total amount").run_id, "sales", schedule="* * * * *")
        assert [(answer.status, answer.rows) for answer in agent.run(due=True)] == [("verified", [[6.5]])]
        assert {"data_drift", "stale_source"} <= {check.name for check in agent.show("last").checks}
        (ddl,) = agent.export("sales", to="task").files.values()
        insert = sqlglot.parse_one(ddl[ddl.index("INSERT INTO") :].split(";")[0], "snowflake")
        assert "KEPT.PUBLIC.ORDERS" in insert.sql("snowflake")
    server.execute("ALTER TABLE kept.public.orders RENAME COLUMN amount TO gross")
    with Agent(connection="fake") as agent:
        repair = agent.repair("sales")
    assert "AMOUNT is gone" in blockers(repair.answer)["schema_drift"]
    assert repair.proposed.rows == [[6.5]]
