"""A doubt about a file blocks exactly the answers that it could change."""

import pytest

from dbstar import Agent
from tests.scripted_model import code, step

FILES = {
    "people.csv": "place,millions\nAsia,40\nAfrica,15\nEurope,7\nAmerica,10\nWorld,72\n",
    "visits.csv": "day,shop,sales\n03/04/2024,A,1\n05/06/2024,B,2\n07/07/2024,C,4\n",
    "marks.csv": "pupil,class,mark\nAl,A,9\nBo,A,10\nCy,B,7\nDi,B,absent\nEd,C,<5\nFi,C,8\nGu,C,6\n",
    "stock.csv": "item;weight;units\nnut;1.250;3\nbolt;7;4\n",
    "notes.csv": "who,town,age\nAl,Oslo,3\nBo,Paris,Texas,4\nCy,Rome,5\n",
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubts")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    with Agent(data=folder, home=folder / ".state") as agent:
        yield agent


@pytest.mark.parametrize(
    ("sql", "is_touched"),
    [
        ("SELECT SUM(millions) FROM people", True),
        ("SELECT COUNT(*) FROM people", True),
        ("SELECT millions FROM people WHERE place = 'Asia'", False),
        ("SELECT MIN(millions) FROM people", False),
        ("SELECT SUM(millions) FROM people WHERE place <> 'World'", False),
        ("SELECT millions FROM people WHERE place = 'World'", False),
        ("SELECT SUM(sales) FROM visits WHERE MONTH(day) = 3", True),
        ("SELECT SUM(sales) FROM visits WHERE YEAR(day) = 2024", False),
        ("WITH t AS (SELECT * FROM visits) SELECT SUM(sales) FROM t", False),
        ("SELECT day FROM visits WHERE shop = 'C'", False),
        ("SELECT MAX(mark) FROM marks WHERE class = 'A'", True),
        ("SELECT AVG(TRY_CAST(mark AS DOUBLE)) FROM marks", True),
        ("SELECT AVG(TRY_CAST(mark AS DOUBLE)) FROM marks WHERE class <> 'C'", False),
        ("SELECT AVG(TRY_CAST(CASE mark WHEN '<5' THEN '4' ELSE mark END AS DOUBLE)) FROM marks", False),
        ("SELECT SUM(weight) FROM stock", True),
        ("SELECT weight FROM stock WHERE item = 'bolt'", False),
        ("SELECT SUM(units) FROM stock", False),
        ("SELECT town FROM notes WHERE who = 'Bo'", True),
        ("SELECT town FROM notes WHERE who = 'Al'", False),
        ("SELECT COUNT(*) FROM notes", False),
        ("SELECT SUM(millions) + SUM(weight) FROM people, stock", True),
    ],
)
def test_only_a_result_that_depends_on_a_doubt_gets_its_one_warning(agent, sql, is_touched):
    result = agent.check(sql)
    assert result.allowed, result.findings
    assert sum(f.check == "file_reading" and f.blocks for f in result.findings) == is_touched


def test_a_doubt_about_one_member_touches_only_its_rows(tmp_path):
    (tmp_path / "visits_2023.csv").write_text("day,sales\n25/04/2023,1\n")
    (tmp_path / "visits_2024.csv").write_text("day,sales\n03/04/2024,2\n")
    agent = Agent(data=tmp_path)
    assert not agent.check("SELECT MAX(day) FROM visits").clean
    assert agent.check("SELECT MIN(day) FROM visits").clean


def test_a_person_can_waive_it(agent):
    assert agent.ask("total millions").status == "unverified"
    assert agent.ask("total millions", waive={"file_reading": "World is a town."}).status == "verified"


def test_the_loop_mends_it(tmp_path, model):
    (tmp_path / "people.csv").write_text(FILES["people.csv"])
    everyone = "SELECT SUM(millions) AS total FROM people"
    model.script(
        planner=[step("Add up"), step("Add up the continents")],
        coder=[code(everyone), code(f"{everyone} WHERE place <> 'World'")],
    )
    answer = Agent(data=tmp_path / "people.csv").ask("How many million people are there?")
    assert (answer.status, answer.rows) == ("verified", [[72]])
