import json
from pathlib import Path

import pytest

from dbstar import Agent, DbstarError
from tests.saved.helpers import blockers

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture
def agent(sales):
    with Agent(sales()) as agent:
        agent.report("monthly amount", as_of="2024-02-10")
        agent.save("last", "amounts", schedule="0 7 1 * *")
        yield agent


def test_the_periods_and_the_wording_move(agent):
    assert "rose" in agent.show("last").text
    assert "2024" not in Path("questions/amounts.yml").read_text().partition("baseline:")[0]
    answer = agent.run("amounts", as_of="2024-03-10")
    assert (answer.status, answer.answered_by, answer.saved_name) == ("verified", "saved", "amounts")
    assert "fell to 1,190 in Feb 2024" in answer.text
    assert "rose" not in agent.open_report(answer.run_id).text


@pytest.mark.parametrize("column", ["region", "amount", "order_date"])
def test_a_lost_column_loses_the_verification(agent, sales, column):
    sales(f"ALTER TABLE orders DROP COLUMN {column}")
    answer = agent.run("amounts", as_of="2024-03-10")
    assert answer.status == "unverified" and any(finding.blocks for finding in answer.findings)


def test_rows_loaded_twice_lose_the_verification(agent, sales):
    sales("INSERT INTO orders FROM orders WHERE order_date = '2024-02-05'")
    answer = agent.run("amounts", as_of="2024-03-10")
    assert answer.status == "unverified" and "2 too many" in blockers(answer)["data_drift"]


def test_a_measure_that_reads_differently_is_not_verified(agent, sales):
    sales("ALTER TABLE orders RENAME TO returns")
    answer = agent.run("amounts", as_of="2024-03-10")
    assert answer.status == "unverified" and "The measure has changed" in answer.text


def test_a_malformed_file_is_named(agent):
    path = Path("questions/amounts.yml")
    path.write_text(path.read_text().replace("unit: month", "unit: fortnight"))
    with pytest.raises(DbstarError, match="unit must be one of"):
        agent.run("amounts")


def test_only_a_verified_report_is_saved(cli, shop_path):
    made = json.loads(cli("report", "amount by colour", "--data", shop_path, "--json").stdout)
    refused = cli("save", made["report_id"], "colours", "--data", shop_path)
    assert refused.exit_code == 2 and "only a verified" in refused.stderr
