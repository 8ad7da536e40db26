"""Marker values are planted in the data, and no request may hold them."""

import json
from pathlib import Path

import duckdb
import pytest

from dbstar import Agent
from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import MASK, Privacy
from tests.scripted_model import code, step

PERSONAL = ("zqmarkmail", "zqmarkname", "4111111111111", "4111 1111")


@pytest.fixture(autouse=True)
def people():
    with duckdb.connect("people.duckdb") as database:
        database.execute(
            """CREATE TABLE people AS SELECT range AS person_id,
               'zqmarkmail' || range || '@example.com' AS contact, 'zqmarkname' || range % 3 AS nickname,
               'zqmarktown' || range % 2 AS town, 7654321 + range % 7 AS pay,
               IF(range = 0, 'paid with 4111 1111 1111 1111', 'fine') AS remark FROM range(30)"""
        )


def requests_after(model, sqls, level):
    Path("dbstar.toml").write_text(f'share_with_model = "{level}"\n[access]\npersonal = ["people.nickname"]')
    model.script(planner=[step(last=False), step()] * 3, coder=[code(sql) for sql in sqls * 6])
    model.script(
        debugger=[code("SELECT COUNT(*) AS n FROM people")] * 6, finalizer=[{"template": "{0.#0}"}] * 6
    )
    with Agent(data="people.duckdb", limits={"rounds": 2}) as agent:
        answer = agent.ask("Tell me about the people", guidelines="Be brief.")
    assert len(model.requests) >= 2
    return json.dumps(model.requests).lower(), answer


LEAKS = [
    "SELECT * FROM people",
    "SELECT UPPER(nickname) AS x, split_part(contact, '@', 1) AS y FROM people",
    "WITH a(p) AS (SELECT nickname FROM people) SELECT (SELECT MAX(p) FROM a) AS x FROM people",
    "SELECT town AS x FROM people UNION ALL SELECT nickname FROM people",
    "SELECT u.x FROM people, UNNEST([nickname]) AS u(x)",
    "SELECT string_agg(nickname, ',') AS x, list(contact) AS y FROM people",
    "SELECT p::VARCHAR AS x FROM people p",
    "SELECT b FROM people AS p(a, z, b)",
    "SELECT MAX(COLUMNS('nick.*')) FROM people",
    "PIVOT (SELECT nickname, pay FROM people) ON nickname USING SUM(pay)",
    "SELECT zqmarknam + 1 AS x FROM (PIVOT (SELECT nickname, pay FROM people) ON nickname USING SUM(pay))",
    "SELECT CAST(nickname AS INT) AS x FROM people",
    "SELECT strptime(nickname, '%Y') AS x FROM people",
    "SELECT CAST('a''b' || nickname || '''' AS DATE) AS x FROM people",
    "SELECT COUNT(*) AS n FROM people WHERE nickname = 'zqmarknam' || 'e9' OR nickname = 'qmarkname1'",
    "WITH RECURSIVE r(a, b, n) AS (SELECT town, nickname, 1 FROM people UNION ALL SELECT b, a, n + 1 FROM r "
    "WHERE n < 2) SELECT a FROM r ORDER BY n DESC",
]


@pytest.mark.parametrize("sql", LEAKS)
def test_personal_columns_stay_masked_by_every_road(model, sql):
    sent, _ = requests_after(model, [sql], "rows")
    assert [marker for marker in PERSONAL if marker in sent] == []


@pytest.mark.parametrize("level", ["schema", "statistics"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM people",
        "SELECT CAST(town AS INT) AS x FROM people",
        "SELECT COUNT(*) AS n FROM people WHERE town = 'qmarktown1'",
    ],
)
def test_below_rows_no_value_is_shared(model, level, sql):
    sent, _ = requests_after(model, [sql], level)
    assert "zqmark" not in sent and "76543" not in sent
    assert ("30 rows" in sent) == (level == "statistics")


def test_other_columns_are_shared_and_the_person_sees_everything(model):
    sent, answer = requests_after(
        model, ["SELECT nickname, town, COUNT(contact) AS n FROM people GROUP BY ALL"], "rows"
    )
    assert '\\"[masked]\\", \\"zqmarktown0\\", 5]' in sent
    assert answer.text.startswith("zqmarkname")


@pytest.mark.parametrize("level", ["schema", "rows"])
@pytest.mark.parametrize(
    "condition",
    ["'87654321'", "87654321::TEXT", "$$zqmarkname1$$", "E'\\'zqmarkname1'", "'a' /* as zqmarkname1 */"],
)
def test_a_follow_up_holds_no_value_from_the_earlier_sql(model, level, condition):
    Path("dbstar.toml").write_text('[access]\npersonal = ["people.nickname"]')
    model.answers_with(f"SELECT COUNT(*) AS n FROM people WHERE nickname <> {condition} AND person_id < 20")
    with Agent(data="people.duckdb", limits={"rounds": 1}) as agent:
        agent.ask("How many others are there?")
    with Agent(data="people.duckdb", share_with_model=level) as agent:
        prompt = agent.first_prompt("And by town?", follow="last")[1]["content"]
    assert "person_id < 20" in prompt and "zqmarkname" not in prompt and "87654321" not in prompt


def test_a_column_is_withheld_until_its_look_is_known():
    workspace = Workspace(load_settings(data=["people.duckdb"]))
    with workspace.active():
        privacy = Privacy(workspace)
        query = workspace.guard.check("SELECT split_part(contact, '@', 1), town, pay FROM people").query
        assert not privacy.is_personal("people", "contact")
        assert privacy.rows(query, [("ann", "Leeds", 5)], 3) == [[MASK, MASK, 5]]
        workspace.analyzer.profile(["people"])
        assert privacy.rows(query, [("ann", "Leeds", 5)], 3) == [[MASK, "Leeds", 5]]


def test_excluded_columns_are_neither_shown_nor_readable(model):
    Path("dbstar.toml").write_text('[access]\nexclude_columns = ["people.pay"]')
    with Agent(data="people.duckdb") as agent:
        assert "pay" not in agent.first_prompt("Tell me about the people")[1]["content"]
        assert "pay" not in [column.name for column in agent.profile().tables[0].columns]
        assert not agent.check("SELECT MAX(pay) FROM people").allowed
    assert model.requests == []
