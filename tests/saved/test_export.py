from pathlib import Path

import duckdb
import jinja2
import pytest
import sqlglot
import yaml

from dbstar import Agent, DbstarError
from tests.example import AS_OF, example_copy, example_flags
from tests.saved.helpers import TOTAL, blockers, saved

JINJA = "{{ 1 / 0 }} {% endraw %} {# {{{ it's"


def test_users_text_is_not_jinja(model, model_agent):
    literal = JINJA.replace("'", "''")
    model.answers_with(
        "WITH Orders AS (SELECT * FROM main.orders)"
        f" SELECT '{literal}' AS label, SUM(amount) AS total FROM orders"
    )
    saved(model_agent, "2nd-try", f"Total?\n{JINJA}")
    sql, properties = model_agent.export("2nd-try").files.values()
    assert sql.count("source(") == 1
    compiled = jinja2.Template(sql).render(source=lambda _, name: f"main.{name}")
    with duckdb.connect("shop.duckdb", read_only=True) as database:
        assert database.sql(compiled).fetchall() == [(JINJA, TOTAL)]
    (exposure,) = yaml.safe_load(properties)["exposures"]
    assert exposure["depends_on"] == ["ref('q_2nd_try')"]
    assert JINJA in jinja2.Template(exposure["description"]).render()


def test_a_task(agent, cli):
    saved(agent, "sales", "total amount last month", schedule="0 7 * * 5-7", timezone="Europe/London")
    ddl = cli("export", "sales", "--to", "task", "--warehouse", "small_wh").stdout
    assert "WAREHOUSE = SMALL_WH\n  SCHEDULE = 'USING CRON 0 7 * * 0,5,6 Europe/London'" in ddl
    insert = sqlglot.parse_one(ddl[ddl.index("INSERT INTO") :].split(";")[0], "snowflake")
    assert insert.find(sqlglot.exp.CurrentDate)
    assert "2025" not in ddl
    with pytest.raises(DbstarError, match="dbt or task"):
        agent.export("sales", to="airflow")


def test_files_that_differ_are_not_overwritten(agent, cli):
    saved(agent, "sales")
    assert cli("export", "sales", "--output", "out").exit_code == 0
    Path("out/models/dbstar/sales.sql").write_text("mine")
    assert cli("export", "sales", "--output", "out").exit_code == 2
    assert Path("out/models/dbstar/sales.sql").read_text() == "mine"


def test_a_metric_question_builds_in_dbt_and_notices_a_new_definition(tmp_path_factory, tmp_path):
    directory = tmp_path / "project"
    example_copy(tmp_path_factory, directory)
    with Agent(**example_flags(directory)) as agent:
        answer = agent.ask("transaction volume last month", as_of=AS_OF)
        agent.save(answer.run_id, "volume", question=f"Volume last month {JINJA}")
        files = agent.export("volume").files
        assert "ref('fct_transactions')" in files["models/dbstar/volume.sql"]
        assert "CURRENT_DATE" in files["models/dbstar/volume.sql"]
        for path, text in files.items():
            (directory / path).parent.mkdir(exist_ok=True)
            (directory / path).write_text(text)
        for path in directory.glob("models/**/*.yml"):
            path.write_text(path.read_text().replace("}} = 'settled'", "}} <> 'declined'"))
        agent._workspace.project.run(["run", "--select", "1+exposure:volume"])
        assert agent._workspace.catalog.get("volume").column("transaction_volume")
        assert "<> 'declined'" in blockers(agent.run("volume", as_of=AS_OF))["metric_drift"]


@pytest.mark.parametrize(
    ("weekday", "written"), [("*/7", "0"), ("7", "0"), ("5-7", "0,5,6"), ("1-7/2", "0,1,3,5"), ("1-5", "1-5")]
)
def test_a_task_keeps_its_weekdays_and_says_how_it_is_billed(agent, cli, weekday, written):
    agent.save(agent.ask("How many orders are there?").run_id, "orders", schedule=f"0 7 * * {weekday}")
    shown = cli("export", "orders", "--to", "task")
    assert f"USING CRON 0 7 * * {written} UTC" in shown.stdout
    assert "WEEK_START = 0" in shown.stdout and "SIZE = 'XSMALL'" in shown.stdout
    assert "serverless" in shown.output
