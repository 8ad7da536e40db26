import yaml

from dbstar import Agent
from tests.dbt_audit.shop import flags
from tests.snowflake.server import shared_server

SOURCES = """\
version: 2
sources:
  - name: raw
    tables:
      - name: customers
      - name: orders
"""


def test_names_are_written_as_snowflake_reads_them_and_the_new_tests_hold(tmp_path):
    server = shared_server()
    server.execute(
        "CREATE DATABASE audited",
        "CREATE SCHEMA audited.raw",
        "CREATE SCHEMA audited.marts",
        "CREATE TABLE audited.raw.customers AS SELECT column1 AS id FROM VALUES (1), (2), (3)",
        "CREATE TABLE audited.raw.orders AS SELECT column1 AS id, column2 AS customer_id, "
        "column3 AS \"Status\" FROM VALUES (1, 1, 'open'), (2, 1, 'paid'), (3, 2, 'paid'), (4, 3, 'open')",
        "CREATE VIEW audited.marts.totals AS SELECT customer_id, COUNT(*) AS order_count "
        "FROM audited.raw.orders GROUP BY 1",
    )
    target = server.dbt_target(database="AUDITED") | {"schema": "MARTS"}
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\n",
        "profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": target}}}),
        "models/sources.yml": SOURCES,
        "models/totals.sql": (
            "select customer_id, count(*) as order_count from {{ source('raw', 'orders') }} group by 1"
        ),
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    with Agent(**flags(tmp_path)) as agent:
        generated = agent.dbt_generate_tests(apply=True, everything=True)
        report = agent.dbt_audit("+totals")

    assert generated.not_checked == []
    orders = yaml.safe_load((tmp_path / "models/sources.yml").read_text())["sources"][0]["tables"][1]
    reference = {"relationships": {"arguments": {"to": "source('raw', 'customers')", "field": "id"}}}
    values = {"accepted_values": {"arguments": {"values": ["open", "paid"]}}}
    assert orders["columns"] == [
        {"name": "id", "data_tests": ["unique", "not_null"]},
        {"name": "customer_id", "data_tests": ["not_null", reference]},
        {"name": "Status", "quote": True, "data_tests": ["not_null", values]},
    ]
    assert (report.findings, report.not_checked) == ([], [])
    assert [(model.name, model.tested_keys) for model in report.models] == [
        ("raw.orders", [["ID"]]),
        ("totals", [["CUSTOMER_ID"]]),
    ]
