"""Tables, distributions and joins, and how little is scanned to show them."""

from pathlib import Path

from dbstar import Agent
from tests.shop import ORDERS


def test_a_table_shows_its_distributions_and_joins(serve):
    client = serve()
    orders = client.get("/api/table", params={"name": "orders"}).json()
    columns = {column["name"]: column for column in orders["columns"]}
    assert "one row per order_id" in orders["facts"]
    assert sum(columns["amount"]["histogram"]) == len(ORDERS)
    assert columns["status"]["common_values"][0] == ["paid", sum(o.status == "paid" for o in ORDERS)]
    joins = client.get("/api/joins", params={"table": "customers"}).json()["joins"]
    assert [(join["table"], join["ref_table"]) for join in joins] == [("orders", "customers")]


def test_what_the_settings_withhold_is_not_shown(serve):
    Path("dbstar.toml").write_text(
        '[access]\nexclude = ["refunds"]\nexclude_columns = ["region"]\npersonal = ["customers.name"]'
    )
    client = serve()
    assert [table["name"] for table in client.get("/api/tables").json()["tables"]] == ["customers", "orders"]
    assert client.get("/api/tables?search=region").json()["total"] == 0
    assert client.get("/api/table?name=refunds").status_code == 404
    shown = client.get("/api/table?name=customers").text
    assert '"email"' in shown
    assert not any(text in shown for text in ("example.com", "Shop A", "region"))


def test_browsing_many_tables_scans_only_the_one_opened_and_its_neighbours(serve, database):
    others = "".join(f"CREATE TABLE log_{n:03} AS SELECT {n} AS reading;" for n in range(120))
    path = database(
        f"{others} CREATE TABLE parts AS SELECT range + 100 AS part_id FROM range(20);"
        'CREATE TABLE "sales/*" AS SELECT range AS sale_id, range % 20 + 100 AS part_id FROM range(90)'
    )
    client = serve(path)

    def scanned():
        with Agent(data=path) as agent:
            unscanned = {table.name for table in agent.profile(dry_run=True).scan_plan}
            return {table.name for table in agent.profile(metadata_only=True).tables} - unscanned

    listing = client.get("/api/tables", params={"offset": 100}).json()
    # The logs are also one family.
    assert (listing["total"], len(listing["tables"])) == (123, 23)
    assert [t["name"] for t in client.get("/api/tables?search=PART").json()["tables"]] == ["parts", "sales/*"]
    assert scanned() == set()
    assert client.get("/api/table", params={"name": "sales/*"}).json()["name"] == "sales/*"
    assert scanned() == {"sales/*"}
    assert client.get("/api/joins", params={"table": "sales/*"}).json()["joins"][0]["ref_table"] == "parts"
    assert scanned() == {"sales/*", "parts"}


def test_every_suggestion_is_answered(serve):
    client = serve()
    suggestions = client.get("/api/suggestions").json()
    assert len(suggestions) >= 3
    assert all(client.ask(question, as_of="2025-05-15")["rows"] for question in suggestions)
