"""`dbstar serve` as its own process."""

import signal
import socket
from pathlib import Path

import pytest

from tests.scripted_model import code, step
from tests.web.served import Client, start_process

RIGHT = "SELECT SUM(amount) AS total FROM orders"


@pytest.fixture
def start(shop_path):
    processes = []

    def start():
        process, link = start_process("--data", shop_path, "--port", 0)
        processes.append(process)
        return process, Client(link)

    yield start
    for process in processes:
        process.kill()
        process.wait()


def begin_and_reach_the_coder(client):
    run_id = client.begin()
    next(event for _, event in client.events(run_id) if event["kind"] == "planned")
    return run_id


def test_answers_and_the_link_outlive_a_kill_and_a_stop_cancels_runs(model, hold, start):
    model.answers_with(RIGHT)
    model.script(planner=[step(), step()], coder=[hold(code(RIGHT)), hold(code(RIGHT))])
    process, first = start()
    assert first.url.startswith("http://127.0.0.1:")
    answer, interrupted = first.ask(), begin_and_reach_the_coder(first)
    process.kill()

    process, second = start()
    assert second.token == first.token
    assert second.get(f"/runs/{answer['run_id']}").status_code == 200
    assert second.wait(answer["run_id"])["answer"] == answer
    assert second.wait(interrupted)["status"] == "unfinished"
    events = second.events(second.begin())
    next(event for _, event in events if event["kind"] == "planned")
    process.send_signal(signal.SIGTERM)
    assert list(events)[-1][1]["status"] == "cancelled"
    assert process.wait(60) == 0


def test_what_keeps_it_from_starting_is_named(cli, shop_path):
    def refusal(*arguments):
        result = cli("serve", *arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    assert "No data source" in refusal()
    assert "absent.duckdb" in refusal("--data", "absent.duckdb")
    assert "0 to 65535" in refusal("--data", shop_path, "--port", 70_000)
    assert "host to serve on is empty" in refusal("--data", shop_path, "--host", "")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in refusal("--data", shop_path, "--port", taken.getsockname()[1])
    Path("dbstar.toml").write_text("[serve]\nmax_runs = 0")
    assert "serve.max_runs must be 1 or more" in refusal("--data", shop_path)
