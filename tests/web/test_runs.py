"""Asking, streaming, cancelling and downloading through the API."""

import csv
import io
import json
import subprocess
import sys
from decimal import Decimal

from dbstar import Agent
from tests.scripted_model import code, failure, step
from tests.shop import ORDERS

TOTAL = sum(order.amount for order in ORDERS)
RIGHT = "SELECT SUM(amount) AS total FROM orders"


def test_an_answer_is_the_command_lines_json_and_matches_its_description(serve, shop_path):
    client = serve()
    answer = client.ask("Total amount last quarter", as_of="2025-05-15")
    assert answer["status"] == "verified"
    assert Decimal(str(answer["rows"][0][0])) == sum(o.amount for o in ORDERS if o.ordered_at.month <= 3)
    with Agent(data=shop_path) as agent:
        assert answer == agent.show(answer["run_id"]).to_dict()
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert set(schemas["Answer"]["properties"]) == set(answer)
    assert "quotes" not in schemas["Finding"]["properties"]
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_a_run_outlives_its_connection_and_the_stream_resumes(model, hold, serve):
    model.script(planner=[step()], coder=[hold(code(RIGHT))])
    client = serve()
    run_id, seen = client.begin(), []
    for number, event in client.events(run_id):
        seen.append((number, event))
        if event["kind"] == "planned":
            break
    assert client.get("/api/runs").json()[0]["status"] == "running"
    hold.set()
    *rest, end = client.events(run_id, after=seen[-1][0])
    assert end == ("end", {"run_id": run_id, "status": "verified"})
    kinds = [event["kind"] for _, event in rest]
    assert (kinds[0], kinds[-2:]) == ("executed", ["checked", "finished"])
    assert list(client.events(run_id)) == [*seen, *rest, end]
    assert "You are the" not in json.dumps([seen, rest]) + client.get(f"/api/runs/{run_id}/page").text


def test_runs_over_the_limit_are_refused_until_one_is_cancelled(model, hold, serve):
    model.script(planner=[step(), step()], coder=[hold(code(RIGHT)), hold(code(RIGHT))])
    client = serve(max_runs=1)
    run_id = client.begin()
    for refused in (client.post("/api/runs", json={"question": "q"}), client.get("/api/table?name=orders")):
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "2")
        assert "serve.max_runs" in refused.json()["detail"]
    assert client.post(f"/api/runs/{run_id}/cancel").status_code == 202
    assert client.wait(run_id)["status"] == "cancelled"
    assert client.post(f"/api/runs/{run_id}/cancel").status_code == 409
    hold.set()
    assert client.ask()["status"] == "verified"


def test_a_failed_run_keeps_its_reason(model, serve):
    model.refuse = lambda _: failure(401, "Bad key")
    client = serve()
    run = client.wait(client.begin())
    assert (run["status"], run["answer"]) == ("failed", None)
    assert "OPENAI_API_KEY" in run["error"] and "sk-secret" not in run["error"]


def test_bad_requests_are_told_why_and_hold_no_slot(serve):
    client = serve(max_runs=1)
    for body, status, cause in [
        ('{"question": " "}', 400, "question is empty"),
        ('{"question": "q", "as_of": "soon"}', 400, "isn't a date"),
        ('{"question": "q", "follow": "last"}', 404, "no run 'last'"),
        ('{"question": "q", "folow": "1"}', 422, "folow"),
        ('{"question": 3}', 422, "question"),
        ('{"question": "q", "\\ud800": 1}', 422, ""),
        ("{", 422, "JSON object"),
        ("[]", 422, "JSON object"),
    ]:
        response = client.post("/api/runs", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code == status, body
        assert cause in response.json()["detail"]
    run_id = client.ask()["run_id"]
    for missing in ("last", run_id[:6], "0" * 12, "%00"):
        for part in ("", "/page", "/events", "/result.csv", "/chart.svg"):
            assert client.get(f"/api/runs/{missing}{part}").status_code == 404


def test_a_follow_up_builds_on_its_run(serve):
    client = serve()
    answer = client.ask("by status", follow=client.ask()["run_id"])
    assert {row[0] for row in answer["rows"]} == {"paid", "cancelled"}


def test_downloads_hold_the_rows_and_charts_are_sandboxed(serve):
    client = serve()
    run = f"/api/runs/{client.ask('Total amount by region')['run_id']}"
    _, *rows = csv.reader(io.StringIO(client.get(f"{run}/result.csv").text))
    assert sum(Decimal(row[1]) for row in rows) == TOTAL
    assert client.get(f"{run}/result.xlsx").content.startswith(b"PK")
    assert client.get(f"{run}/result.parquet").content.startswith(b"PAR1")
    assert client.get(f"{run}/result.exe").status_code == 422
    light, dark = (client.get(f"{run}/chart.svg", params={"dark": dark}) for dark in (False, True))
    assert "North" in light.text and light.text != dark.text
    assert light.headers["content-security-policy"].startswith("sandbox; default-src 'none'")


def test_an_idle_server_lets_another_process_write(serve, database):
    path = database("CREATE TABLE sales AS SELECT 5.5 AS amount")
    client = serve(path)
    for address in ("/api/suggestions", "/api/tables", "/api/table?name=sales", "/api/joins?table=sales"):
        assert client.get(address).status_code == 200
    assert client.ask()["rows"] == [[5.5]]
    write = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('INSERT INTO sales VALUES (2)').close()"
    subprocess.run([sys.executable, "-c", write, path], check=True)
    assert client.ask()["rows"] == [[7.5]]
