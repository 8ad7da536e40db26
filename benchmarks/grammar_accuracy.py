"""How many labelled questions the built-in planner answers, and how many of those it gets right.

    python benchmarks/grammar_accuracy.py PATH/TO/sql_qa [--show wrong|refused|all]

An answer is right if it has the reference's rows, in the reference's order where that is sorted. Columns may
come in any order, and the answer may have more of them, as when it shows the figure that it ranks by.
"""

from __future__ import annotations

import argparse
import datetime as dt
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby, product
from pathlib import Path
from typing import Any

import sqlglot
from datasets import Database, databases, questions

from dbstar.answer import Plan
from dbstar.core.errors import StepError
from dbstar.core.settings import load_settings
from dbstar.grammar import plan_question
from dbstar.saved.capture import compile_steps
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import quote
from dbstar_profiling.words import split_name

TARGETS = {"spider1_dev": (0.15, 0.95)}
TODAY = dt.date(2024, 6, 14)
Rows = Sequence[Sequence[Any]]


def comparable(value: Any) -> str:
    if isinstance(value, dt.date):
        return value.isoformat().removesuffix("T00:00:00")
    try:
        return f"{float(Decimal(str(value))):.6g}"
    except (ArithmeticError, ValueError):
        return str(value)


def same_rows(found: Rows, wanted: Rows, in_order: bool) -> bool:
    if len(found) != len(wanted) or not wanted:
        return len(found) == len(wanted)
    ours, theirs = (
        [[comparable(v) for v in column] for column in zip(*rows, strict=True)] for rows in (found, wanted)
    )
    arrange = list if in_order else sorted
    candidates = [[column for column in ours if sorted(column) == sorted(other)] for other in theirs]
    expected = arrange(zip(*theirs, strict=True))
    return any(arrange(zip(*choice, strict=True)) == expected for choice in product(*candidates))


def is_right(plan: Plan, question: dict[str, Any], workspace: Workspace) -> bool:
    def run(sql: str) -> Rows:
        return workspace.warehouse.fetch(sql.replace("CURRENT_DATE", f"DATE '{TODAY}'"))

    try:
        found = run(compile_steps(workspace, plan.steps, TODAY)[-1].query.sql)
    except StepError:
        return False
    # Some sets list other acceptable queries, such as one that shows a name in place of a key.
    others = [
        sqlglot.transpile(sql, question["dialect"], "duckdb")[0] for sql in question.get("alt_sql") or ()
    ]
    return any(agrees(found, reference, run) for reference in (question["duckdb_sql"], *others))


def agrees(found: Rows, reference: str, run: Callable[[str], Rows]) -> bool:
    wanted = run(reference)
    if "ORDER BY" not in reference.upper():
        return same_rows(found, wanted, in_order=False)
    # Rows that tie may come in any order, so the reference is also tried with its ties broken as ours are.
    ties_broken = reference + "".join(f", {at + 1}" for at in range(len(wanted[0]) if wanted else 0))
    return same_rows(found, wanted, in_order=True) or (
        "LIMIT" not in reference.upper() and same_rows(found, run(ties_broken), in_order=True)
    )


def questions_from_keys(sql_qa: Path) -> Iterator[tuple[Database, dict[str, Any]]]:
    """For databases with no questions: templates over declared references, which the planner never sees."""
    for database in databases(sql_qa, ["keys_only"]):
        for key in database.declared_keys()["foreign_keys"]:
            table, parent = quote(key["table"]), quote(key["ref_table"])
            things, parents = (" ".join(split_name(key[side])) for side in ("table", "ref_table"))
            pairs = zip(key["columns"], key["ref_columns"], strict=True)
            on = " AND ".join(f"t.{quote(own)} = p.{quote(ref)}" for own, ref in pairs)
            counts = f"SELECT (SELECT COUNT(*) FROM {table} t WHERE {on}) AS n FROM {parent} p"
            for text, sql in (
                (f"How many {parents} have no {things}?", f"SELECT COUNT(*) FROM ({counts}) WHERE n = 0"),
                (
                    f"How many {parents} have more than 1 {things}?",
                    f"SELECT COUNT(*) FROM ({counts}) WHERE n > 1",
                ),
                (f"What is the average number of {things} per {parents}?", f"SELECT AVG(n) FROM ({counts})"),
            ):
                yield database, {"question": text, "duckdb_sql": sql}


def open_workspace(database: Database, home: Path) -> Workspace:
    return Workspace(load_settings(data=database.files, home=home / database.collection / database.name))


def score(sql_qa: Path, collection: str, home: Path, show: str) -> bool:
    counts: Counter[str] = Counter()
    seconds = []
    asked = questions_from_keys(sql_qa) if collection == "keys_only" else questions(sql_qa, [collection])
    labelled = sorted(asked, key=lambda pair: pair[0].name)
    for database, pairs in groupby(labelled, key=lambda pair: pair[0]):
        workspace = open_workspace(database, home)
        with workspace.active():
            plan_question("how many", workspace, TODAY)
        for _, question in pairs:
            with workspace.active():
                started = time.perf_counter()
                plan = plan_question(question["question"], workspace, TODAY)
                seconds.append(time.perf_counter() - started)
                if isinstance(plan, Plan):
                    outcome = "right" if is_right(plan, question, workspace) else "wrong"
                    detail = (
                        f"{' '.join(plan.steps[-1].code.split())}\n    reference: {question['duckdb_sql']}"
                    )
                else:
                    outcome, detail = (
                        "refused",
                        plan.message.split(" The nearest")[0].split(" For free-form")[0],
                    )
            counts[outcome] += 1
            if show in (outcome, "all"):
                print(f"[{outcome}] {database.name}: {question['question']}\n    {detail}")
        workspace.close()
    answered = counts["right"] + counts["wrong"]
    share, precision = answered / len(labelled), counts["right"] / max(answered, 1)
    line = f"{collection}: answered {answered} of {len(labelled)} ({share:.1%})"
    line += f", right {counts['right']} ({precision:.1%})"
    line += f", median {statistics.median(seconds) * 1000:.0f} ms a question"
    least_share, least_precision = TARGETS.get(collection, (0, 0))
    held = share >= least_share and precision >= least_precision
    if collection in TARGETS:
        line += f"; target {least_share:.0%} and {least_precision:.0%}: {'held' if held else 'missed'}"
    print(line)
    return held


def refuses_unanswerable(sql_qa: Path, home: Path) -> bool:
    lines = (sql_qa / "defog" / "unanswerable.jsonl").read_text(encoding="utf-8").splitlines()
    asked = [json.loads(line) for line in lines]
    refused = 0
    for database in databases(sql_qa, ["defog"]):
        workspace = open_workspace(database, home)
        for question in (each["question"] for each in asked if each["db"] == database.name):
            with workspace.active():
                refused += not isinstance(plan_question(question, workspace, TODAY), Plan)
        workspace.close()
    held = refused == len(asked)
    print(
        f"defog unanswerable: refused {refused} of {len(asked)}; target all: {'held' if held else 'missed'}"
    )
    return held


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sql_qa", type=Path)
    parser.add_argument("--sets", nargs="+", default=["spider1_dev", "defog", "bird", "keys_only"])
    parser.add_argument("--show", choices=["none", "wrong", "refused", "all"], default="none")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        held = [score(arguments.sql_qa, name, Path(folder), arguments.show) for name in arguments.sets]
        if "defog" in arguments.sets:
            held.append(refuses_unanswerable(arguments.sql_qa, Path(folder)))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
