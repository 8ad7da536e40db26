"""A catalog of 10,000 tables and 500,000 columns: what a first question costs, and how `find` scales.

    python benchmarks/wide_catalog.py FOLDER

The generated databases are kept in FOLDER for later runs.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SMALL, LARGE = 1_000, 10_000
COLUMNS = 50
MAX_MEGABYTES = 1000
MAX_RATIO = 5.0
FIRST_QUESTION = "What is the total amount of shipments by carrier name?"
QUESTIONS = (
    FIRST_QUESTION,
    "Which customer segment had the highest average invoice balance in March 2024?",
    "How many open claims does each region have, by status and created date?",
)
_SUBJECTS = """account asset audit balance batch booking branch budget campaign case channel claim contact
    contract cost coupon credit customer device discount dispute employee event expense fee forecast invoice
    item lead ledger loan member order partner payment plan policy price product quota rate refund region
    review risk segment session status store supplier tax ticket user vendor visit"""
_ENDINGS = "id:INTEGER name:TEXT code:TEXT type:TEXT amount:DOUBLE count:INTEGER date:DATE flag:BOOLEAN"


def generate(folder: Path, tables: int) -> Path:
    """Filler tables, in which common words recur everywhere, around two tables that hold an answer."""
    import duckdb

    path = folder / f"wide_{tables}.duckdb"
    if path.exists():
        return path
    chance, subjects = random.Random(0), _SUBJECTS.split()
    endings = [ending.split(":") for ending in _ENDINGS.split()]
    # Made-up words give the vocabulary the long tail that real catalogs have.
    rare = ["".join(chance.choices("abcdefghiklmnoprstuvw", k=7)) for _ in range(3 * tables)]
    draft = path.with_suffix(".partial")
    draft.unlink(missing_ok=True)
    with duckdb.connect(draft) as connection:
        connection.execute("BEGIN")
        for words in chance.sample(list(itertools.permutations(subjects, 3)), tables - 2):
            columns: dict[str, str] = {}
            while len(columns) < COLUMNS:
                ending, kind = chance.choice(endings)
                first = chance.choice(rare if chance.random() < 0.3 else subjects)
                columns[f"{first}_{chance.choice(subjects)}_{ending}"] = kind
            listing = ", ".join(f"{name} {kind}" for name, kind in columns.items())
            connection.execute(f"CREATE TABLE {'_'.join(words)} ({listing})")
        padding = ", ".join(f"NULL::INTEGER AS spare_{number}" for number in range(COLUMNS - 3))
        connection.execute(
            "CREATE TABLE carriers AS SELECT range AS carrier_id, 'Carrier ' || range AS carrier_name,"
            f" 'road' AS mode, {padding} FROM range(5);"
            "CREATE TABLE shipments AS SELECT range AS shipment_id, range % 5 AS carrier_id,"
            f" range * 1.5 AS amount, {padding} FROM range(1000); COMMIT"
        )
    draft.rename(path)
    return path


def ask_first_question(database: Path, home: Path) -> None:
    """Runs in a process of its own, so that peak memory is the question's alone."""
    from unittest.mock import patch

    from dbstar import Agent
    from dbstar.warehouse.duckdb import DuckDBWarehouse

    with (
        patch.object(DuckDBWarehouse, "query", autospec=True, side_effect=DuckDBWarehouse.query) as query,
        Agent(data=database, home=home) as agent,
    ):
        workspace = agent._workspace
        with workspace.active():
            picked = list(workspace.finder.select(FIRST_QUESTION).columns)
        status = agent.ask(FIRST_QUESTION).status
        statements = [call.args[1] for call in query.call_args_list]
        with workspace.active():
            read = {word for word in re.findall(r"\w+", " ".join(statements)) if word in workspace.catalog}
    print(json.dumps({"picked": picked, "read": sorted(read), "queries": len(statements), "status": status}))


def first_question_holds(database: Path, home: Path) -> bool:
    started = time.perf_counter()
    command = [sys.executable, __file__, str(database), "--first-question-in", str(home)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    outcome = json.loads(output)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    seconds = time.perf_counter() - started
    print(f"First question: {seconds:.1f} s, {outcome['queries']} queries, {outcome['status']}")
    picked, read = set(outcome["picked"]), set(outcome["read"])
    return all(
        [
            report(f"Peak memory: {megabytes:.0f} MB; target {MAX_MEGABYTES} MB", megabytes < MAX_MEGABYTES),
            report(
                f"Tables picked: {len(picked)}; others scanned: {len(read - picked)}; target 0",
                read <= picked,
            ),
            report("The two tables that hold the answer are picked", {"shipments", "carriers"} <= picked),
        ]
    )


def warm_seconds(database: Path, home: Path) -> tuple[float, float]:
    """The median time of a warm `find`: in process, and as a command."""
    from dbstar import Agent

    with Agent(data=database, home=home) as agent:
        agent.find(FIRST_QUESTION)
        calls = []
        for question in QUESTIONS * 7:
            started = time.perf_counter()
            agent.find(question)
            calls.append(time.perf_counter() - started)
    commands = []
    for question in QUESTIONS:
        command = [Path(sys.executable).with_name("dbstar"), "find", question, "--data", database]
        started = time.perf_counter()
        subprocess.run(command, env={**os.environ, "DBSTAR_HOME": str(home)}, check=True, capture_output=True)
        commands.append(time.perf_counter() - started)
    return statistics.median(calls), statistics.median(commands)


def report(line: str, held: bool) -> bool:
    print(f"{line}: {'held' if held else 'missed'}")
    return held


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first-question-in", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.first_question_in:
        ask_first_question(arguments.folder, arguments.first_question_in)
        return 0
    arguments.folder.mkdir(parents=True, exist_ok=True)
    # A child's peak memory starts from its parent's, so this process must stay small until then.
    with ProcessPoolExecutor(1) as pool:
        small, large = pool.map(generate, [arguments.folder] * 2, (SMALL, LARGE))
    with tempfile.TemporaryDirectory() as home:
        verdicts = [first_question_holds(large, Path(home))]
        timings = zip(warm_seconds(small, Path(home)), warm_seconds(large, Path(home)), strict=True)
        for label, (few, many) in zip(("in process", "as a command"), timings, strict=True):
            figures = f"{few * 1000:.0f} ms at {SMALL:,} tables, {many * 1000:.0f} ms at {LARGE:,}"
            line = f"Warm find {label}: {figures}, {many / few:.2f}x; target {MAX_RATIO:g}x"
            verdicts.append(report(line, many <= MAX_RATIO * few))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    raise SystemExit(main())
