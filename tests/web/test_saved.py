"""Saving, trends, corrections and reports through the API."""

from pathlib import Path

import duckdb


def test_a_saved_question_runs_again_and_shows_its_trend(serve, database):
    path = database("CREATE TABLE sales AS SELECT 1000.5::DECIMAL(9, 2) AS amount")
    client = serve(path)
    saving = {"run_id": client.ask()["run_id"], "name": "takings", "schedule": "0 7 * * 1"}
    assert client.post("/api/saved", json=saving).status_code == 201
    assert client.post("/api/saved", json=saving).status_code == 409
    assert client.post("/api/saved", json=saving | {"replace": True}).status_code == 201
    [saved] = client.get("/api/saved").json()
    assert (saved["name"], saved["schedule"], saved["next_run"][11:16]) == ("takings", "0 7 * * 1", "07:00")
    for _ in range(2):
        with duckdb.connect(str(path)) as connection:
            connection.execute("UPDATE sales SET amount = amount + 10")
        run = client.wait(client.post("/api/saved/takings/run").json()["run_id"])
        assert (run["status"], run["answer"]["answered_by"]) == ("verified", "saved")
    points = client.get("/api/saved/takings/trend").json()[:2]
    assert [(point["figure"], point["height"]) for point in points] == [
        ("1,020.50", 1020.5),
        ("1,010.50", 1010.5),
    ]
    client.post(f"/api/runs/{run['run_id']}/correction", json={"correction": "Leave out refunds."})
    assert client.get("/api/saved/takings/trend").json()[0]["height"] is None


def test_bad_names_and_schedules_save_nothing(serve):
    client = serve()
    run_id = client.ask()["run_id"]
    for bad in ({"name": "../outside"}, {"name": ""}, {"name": "fine", "schedule": "often"}):
        assert client.post("/api/saved", json={"run_id": run_id} | bad).status_code == 400
    assert client.post("/api/saved/absent/run").status_code == 404
    assert client.get("/api/saved").json() == list(Path().rglob("*.yml")) == []


def test_an_answer_marked_wrong_is_unverified_everywhere(serve):
    client = serve()
    run_id = client.ask()["run_id"]
    correction = {"correction": "Cancelled orders don't count."}
    assert client.post(f"/api/runs/{run_id}/correction", json=correction).status_code == 200
    assert (
        client.wait(run_id)["answer"]["status"] == client.get("/api/runs").json()[0]["status"] == "unverified"
    )
    assert "UNVERIFIED" in client.get(f"/api/runs/{run_id}/result.csv").headers["content-disposition"]
    assert "Cancelled orders don't count." in Path("glossary.yml").read_text()
    assert client.post("/api/saved", json={"run_id": run_id, "name": "wrong"}).status_code == 400


def test_a_report_is_a_run_and_is_served_in_a_sandbox(serve):
    client = serve()
    run_id = client.post("/api/reports", json={"topic": "total amount", "as_of": "2025-05-15"}).json()[
        "run_id"
    ]
    assert client.wait(run_id)["answer"]["text"]
    assert [report["report_id"] for report in client.get("/api/reports").json()] == [run_id]
    page = client.get(f"/api/reports/{run_id}/report.html")
    assert "<svg" in page.text and page.headers["content-security-policy"].startswith("sandbox;")
    assert client.get(f"/api/reports/{run_id}/report.md").text.startswith("# ")
    assert client.get(f"/api/reports/{client.ask()['run_id']}/report.html").status_code == 404
