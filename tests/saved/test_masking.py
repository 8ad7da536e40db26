import json
from pathlib import Path

import duckdb
import pytest

from dbstar import Agent


def write(sql):
    with duckdb.connect("club.duckdb") as database:
        database.execute(sql)


@pytest.mark.parametrize("when", ["total_fee > 5", "changed", "total_fee falls by 10%", "always"])
def test_no_alert_holds_a_value_inherited_from_a_personal_column(webhook, when):
    write(
        """CREATE TABLE people AS SELECT range AS person_id, 10 AS fee,
           'zqmark' || range % 3 || repeat(' of zqmark', 20 * (range % 3 // 2)) AS nickname FROM range(30);
           CREATE VIEW members AS SELECT person_id, upper(nickname) AS handle, fee FROM people"""
    )
    Path("dbstar.toml").write_text('data = ["club.duckdb"]\n[access]\npersonal = ["people.nickname"]')
    with Agent() as agent:
        answer = agent.ask("total fee of members by handle")
        agent.save(answer.run_id, "fees", alerts=[when])
        agent.run("fees")
        write("DELETE FROM people WHERE nickname = 'zqmark0'")
        agent.run("fees")
    sent = json.dumps(webhook.accepted)
    assert "ZQMARK0" in answer.text and webhook.accepted
    assert "zqmark" not in sent.lower()
    assert "[masked]" in sent or when == "changed"
