import json
import shutil
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from dbstar import Agent, Answer, DbstarError
from dbstar.answer import Citation
from dbstar.evaluation.cases import read_cases
from dbstar.evaluation.stated import gives_stated
from tests.example import AS_OF, built_example, example_flags
from tests.scripted_model import code, failure
from tests.shop import ORDERS

COUNT = "SELECT COUNT(*) AS n FROM orders"
SHIPPED = Path(__file__).parents[2] / "dbt_project" / "evaluation" / "questions.jsonl"


def question_set(*entries, name="questions.jsonl"):
    Path(name).write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return name


def test_it_reports_accuracy_refusals_and_verified_wrong_answers(cli, shop_path):
    file = question_set(
        {"question": "How many orders are there?", "sql": COUNT},
        {"question": "How many orders are there?", "answer": str(len(ORDERS))},
        {"question": "How many customers are there?", "sql": COUNT},
        {"question": "Who will win the cup?", "unanswerable": True},
        {"question": "How many orders are there?", "sql": "DROP TABLE orders"},
    )
    run = json.loads(cli("eval", file, "--data", shop_path, "--json").stdout)
    assert [result["correct"] for result in run["results"]] == [True, True, False, True, None]
    assert (run["accuracy"], run["verified"], run["verified_wrong"], run["refusals"]) == (0.75, 3, 1, 1)
    assert "1 of 3 (33.3%): 3" in cli("eval", run["results_file"]).stdout


def test_it_resumes_after_a_stop_and_compares_with_a_baseline(model, shop_path):
    file = question_set(*({"id": name, "question": "Orders?", "sql": COUNT} for name in "ab"))
    agent = Agent(data=shop_path)
    model.answers_with(COUNT)
    model.script(planner=[failure(401, "expired")])
    with pytest.raises(DbstarError):
        agent.eval(file)
    with next(Path(".dbstar/evaluations").iterdir()).open("a") as results:
        results.write('{"id": "b", "quest')
    model.answers_with(COUNT)
    resumed = agent.eval(file)
    assert (resumed.correct, model.roles.count("coder"), resumed.usage.model_calls) == (2, 2, 10)
    model.script(analyst=[code(COUNT), code("SELECT COUNT(*) FROM refunds")])
    baseline = agent.eval(file, baseline=True, compare=resumed.results_file)
    assert (baseline.correct, baseline.verified, baseline.usage.model_calls) == (1, 0, 2)
    assert resumed.to_dict()["by_status"]["verified"] == {"right": 2, "wrong": 0, "not_scored": 0}
    assert baseline.to_dict()["by_status"]["unverified"] == {"right": 1, "wrong": 1, "not_scored": 0}
    assert (baseline.comparison.lost, baseline.comparison.other_correct) == (["b"], 2)


def test_order_counts_where_the_reference_sorts(model, shop_path):
    sql = "SELECT status, COUNT(*) AS n FROM orders GROUP BY status ORDER BY n"
    model.answers_with(sql, sql + " DESC")
    file = question_set(*[{"question": "Statuses, rarest first", "sql": sql}] * 2)
    assert [result.correct for result in Agent(data=shop_path).eval(file).results] == [True, False]


def test_a_cases_own_database_is_its_parquet_files_alone():
    Path("zoo").mkdir()
    duckdb.execute("COPY (SELECT range AS animal_id FROM range(3)) TO 'zoo/animals.parquet'")
    Path("zoo/keys.json").write_text('[{"leak": 1}]')
    file = question_set(
        {"db": "zoo", "question": "How many animals?", "answer": {"row_count": 1, "rows": [[3]]}},
        {"db": "zoo", "question": "How many keys?", "unanswerable": True},
        {"db": "zoo", "question": "How many animals?", "duckdb_sql": "x", "duckdb_status": "error"},
    )
    assert [result.status for result in Agent().eval(file).results] == ["verified", "unanswerable", "skipped"]


@pytest.mark.parametrize(
    ("rows", "stated", "right"),
    [
        ([[Decimal("0.1201317")]], "0.120132", True),
        ([[0.1201]], "0.120132", False),
        ([[0.94]], "-0.94000000000005", False),
        ([[-0.94]], "-0.94000000000005", True),
        ([[1234567]], "$1,234,567", True),
        ([[3.4]], 3, False),
        ([[True]], "Yes", True),
        ([["U.S. Space Force"]], "u.s. space force", True),
        ([["DE"], ["NL"]], "NL", False),
        ([[2], [1], [10]], "1, 2, 10", True),
        ([[2], [1], [10], [11]], "1, 2, 10", False),
        ([["b"], ["a"]], ["A", "B"], True),
        ([[5]], "Not Applicable", False),
    ],
)
def test_stated_answers(rows, stated, right):
    cited = [Citation(str(row[0]), 1, number, "x", row[0]) for number, row in enumerate(rows)]
    answer = Answer("1", "?", "verified", "model", "It is so.", sql="SELECT", rows=rows, citations=cited)
    assert gives_stated(answer, stated) is right


@pytest.mark.parametrize(("text", "said"), [("", "no questions"), ('{"a": 1}', "entry 1"), ("\n{", "line 2")])
def test_a_bad_file_is_named(cli, text, said):
    Path("bad.jsonl").write_text(text)
    done = cli("eval", "bad.jsonl")
    assert done.exit_code == 2 and said in done.stderr


def test_every_shipped_reference_runs_on_the_example(tmp_path_factory):
    cases = read_cases(shutil.copy(SHIPPED, Path("questions.jsonl")))
    with Agent(**example_flags(built_example(tmp_path_factory))) as agent:
        checked = {
            case.id: agent.check(case.references[0][0], as_of=AS_OF) for case in cases if case.references
        }
    assert len(cases) == 30
    assert [name for name, result in checked.items() if not result.row_count] == []


@pytest.mark.parametrize(
    "field", [{"unanswerable": "false"}, {"alt_sql": COUNT}, {"instructions": ["a"]}, {"as_of": "1/2/2025"}]
)
def test_a_mistyped_field_is_refused_with_its_place(field):
    file = question_set({"question": "Orders?"}, {"question": "Refunds?", **field})
    with pytest.raises(DbstarError, match="entry 2"):
        read_cases(Path(file))


def test_a_json_document_may_hold_its_list_under_questions():
    Path("set.json").write_text(json.dumps({"name": "a", "questions": [{"question": "Orders?"}]}, indent=2))
    assert [case.question for case in read_cases(Path("set.json"))] == ["Orders?"]
