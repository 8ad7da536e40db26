"""How saved questions and the run log scale.

    python benchmarks/saved_scale.py [--data FILE.duckdb --question "total amount by region"]

With no data it makes its own. Questions run through the real command line, in a child process. The cost of
starting it, measured with one question, is taken off, since it would flatter the larger batch.
"""

import argparse
import contextlib
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from dbstar import Agent

FEW, MANY = 20, 200
SHORT_LOG, LONG_LOG = 1_000, 100_000
ROUNDS = 3


def make_data(path):
    with duckdb.connect(str(path)) as database:
        database.execute(
            "CREATE TABLE customers AS SELECT i AS customer_id, 'Region ' || chr(65 + (i % 8)::INT) AS region"
            " FROM range(2000) t(i);"
            "CREATE TABLE orders AS SELECT i AS order_id, i * 7919 % 2000 AS customer_id,"
            " (i * 31 % 50000 / 100)::DECIMAL(12, 2) AS amount FROM range(100000) t(i)"
        )
    return path


def run_due(folder, data, question, count):
    """Wall seconds, processor seconds and peak megabytes of one `run --due` over `count` questions."""
    folder.mkdir()
    with contextlib.chdir(folder):
        with Agent(data) as agent:
            agent.save(agent.ask(question).run_id, "q0", schedule="* * * * *")
        text = Path("questions/q0.yml").read_text()
        for number in range(1, count):
            Path(f"questions/q{number}.yml").write_text(text)
        # A model is set, so that a call to it would be counted, or fail.
        command = [
            sys.executable,
            "-m",
            "dbstar",
            "run",
            "--due",
            "--json",
            "--data",
            data,
            "--model",
            "unused",
        ]
        with open("answers.json", "w") as output:
            start = time.perf_counter()
            child = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
            peak = watch_memory(child)
            usage = os.wait4(child.pid, 0)[2]
            wall = time.perf_counter() - start
        answers = json.loads(Path("answers.json").read_text())
    assert [answer["status"] for answer in answers] == ["verified"] * count
    return wall, usage.ru_utime + usage.ru_stime, peak, sum(a["usage"]["model_calls"] for a in answers)


def watch_memory(child):
    """From Linux's /proc, since the peak that wait4 reports starts from the parent's."""
    peak = 0
    while lines := [x for x in Path(f"/proc/{child.pid}/status").read_text().splitlines() if "VmHWM" in x]:
        peak = int(lines[0].split()[1]) / 1024
        time.sleep(0.02)
    return peak


def history_seconds(folder, data, question):
    """The median time of `history`, and of one question's, at each length of log; taken in turns."""
    agents = []
    for size in (SHORT_LOG, LONG_LOG):
        agents.append(agent := Agent(data, home=folder / str(size)))
        agent.ask(question)
        with contextlib.closing(sqlite3.connect(folder / str(size) / "runs.sqlite")) as log, log:
            log.execute(
                "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?)"
                " INSERT INTO runs (run_id, started_at, question, status, answered_by, saved_name, basis,"
                " text, answer) SELECT hex(randomblob(8)), started_at, question, status, 'saved',"
                " 'q' || (i % 20), basis, text, answer FROM n, (SELECT * FROM runs LIMIT 1)",
                (size,),
            )
    times = [[], []]
    for _ in range(200):
        for agent, taken in zip(agents, times, strict=True):
            start = time.perf_counter()
            assert len(agent.history()) == len(agent.history(saved_name="q7")) == 20
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def show(label, few, many, unit, target):
    ratio = many / few
    verdict = "held" if ratio <= target else "missed"
    print(f"{label}: {few:.1f} and {many:.1f} {unit}, {ratio:.2f}x (target {target}x): {verdict}")
    return ratio <= target


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--question", default="total amount by region")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("DBSTAR_", "OPENAI_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        data = options.data.resolve() if options.data else make_data(root / "shop.duckdb")
        runs = {count: [] for count in (1, FEW, MANY)}
        for round_number in range(options.rounds):
            for count, taken in runs.items():
                taken.append(run_due(root / f"{count}-{round_number}", data, options.question, count))
        one, few, many = ([*map(statistics.median, zip(*taken, strict=True))] for taken in runs.values())
        held = []
        for position, clock in enumerate(("wall", "processor")):
            each = [(x[position] - one[position]) * 1000 / (n - 1) for x, n in ((few, FEW), (many, MANY))]
            held.append(show(f"{clock} time a question, of {FEW} and {MANY}", *each, "ms", 1.2))
        held.append(show(f"peak memory, {FEW} and {MANY} questions", few[2], many[2], "MB", 1.2))
        calls = sum(run[3] for taken in runs.values() for run in taken)
        print(f"model calls: {calls} (target 0): {'missed' if calls else 'held'}")
        short, long = (seconds * 1000 for seconds in history_seconds(root, data, options.question))
        held.append(show(f"history, {SHORT_LOG:,} and {LONG_LOG:,} runs", short, long, "ms", 2))
    sys.exit(0 if all(held) and not calls else 1)


if __name__ == "__main__":
    main()
