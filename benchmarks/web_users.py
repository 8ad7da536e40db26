"""Twenty users at once against a real `dbstar serve`, with dropped connections and a kill under load.

python -m benchmarks.web_users [--users 20] [--questions 5]

It builds its own sales table, in which every question has a different total, worked out in Python.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import duckdb
import httpx

from tests.web.served import Client, start_process

ROWS = 200_000


@dataclass
class Asked:
    run_id: str
    answer: dict | None
    seconds: float
    is_right: bool
    has_whole_stream: bool


def build(path):
    with duckdb.connect(str(path)) as database:
        database.execute(
            "CREATE TABLE sales AS SELECT range AS sale_id, range % 97 + 1 AS amount,"
            f" range % 5000 AS quantity FROM range({ROWS})"
        )


def ask(client, number):
    """Every other user-question drops its stream after the first event, and resumes it."""
    question = f"What is the total amount where quantity is over {number}?"
    started = time.perf_counter()
    run_id = client.begin(question)
    events = list(itertools.islice(client.events(run_id), 1)) if number % 2 else []
    events += client.events(run_id, after=len(events))
    answer = client.wait(run_id)["answer"]
    seconds = time.perf_counter() - started
    labels, data = zip(*events, strict=True)
    has_whole_stream = (
        labels == (*range(1, len(labels)), "end")
        and (data[0]["message"], data[0]["data"]["run_id"]) == (question, run_id)
        and data[-2]["message"] == (answer or {}).get("text")
    )
    is_right = bool(answer) and (answer["question"], answer["rows"]) == (question, [[TOTALS_OVER[number]]])
    return Asked(run_id, answer, seconds, is_right and answer["status"] == "verified", has_whole_stream)


def totals_over():
    by_quantity = [0] * 5000
    for row in range(ROWS):
        by_quantity[row % 5000] += row % 97 + 1
    return [sum(by_quantity) - up_to for up_to in itertools.accumulate(by_quantity)]


TOTALS_OVER = totals_over()


def crowd(link, users, questions, first_number, on_answer=lambda: None):
    """The answers that the users got, before they were done or the server went away."""
    together = threading.Barrier(users)

    def user(index):
        answered = []
        with Client(link) as client:
            together.wait()
            for turn in range(questions):
                try:
                    answered.append(ask(client, first_number + index * questions + turn))
                except httpx.TransportError:
                    break
                on_answer()
        return answered

    with ThreadPoolExecutor(users) as pool:
        return [asked for answered in pool.map(user, range(users)) for asked in answered]


def measure(folder, users, questions):
    build(folder / "sales.duckdb")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DBSTAR_")}
    environment["DBSTAR_HOME"] = str(folder / "home")
    arguments, total = ("--data", folder / "sales.duckdb", "--port", 0), users * questions
    process, link = start_process(*arguments, env=environment)
    try:
        started = time.perf_counter()
        asked = crowd(link, users, questions, 1)
        elapsed = time.perf_counter() - started
        alone = crowd(link, 1, 9, total + 1)
        answers = itertools.count(1)
        killed = crowd(link, users, questions, total + 10, lambda: next(answers) == users and process.kill())
        process.kill()
        process.wait()
        process, link = start_process(*arguments, env=environment)
        finished = [*asked, *alone, *killed]
        with Client(link) as client:
            kept = sum(
                each.is_right and client.wait(each.run_id)["answer"] == each.answer for each in finished
            )
    finally:
        process.kill()
    times = sorted(each.seconds for each in asked)
    print(
        f"{users} users, {total} questions in {elapsed:.1f} s from a cold start: median "
        f"{statistics.median(times):.2f} s, slowest {times[-1]:.2f} s; "
        f"one user alone, median {statistics.median(each.seconds for each in alone):.2f} s"
    )
    return [
        ("runs lost", total - len({each.run_id for each in asked if each.answer}), total),
        ("answers wrong or mixed up", sum(not each.is_right for each in asked), total),
        ("streams broken or mixed up (half are dropped)", sum(not a.has_whole_stream for a in asked), total),
        ("finished answers lost to a kill under load", len(finished) - kept, len(finished)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=20)
    parser.add_argument("--questions", type=int, default=5, help="for each user")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(Path(folder), arguments.users, arguments.questions)
    for name, faults, out_of in figures:
        print(f"{name}: {faults} of {out_of}, target 0: {'missed' if faults else 'held'}")
    sys.exit(any(faults for _, faults, _ in figures))


if __name__ == "__main__":
    main()
