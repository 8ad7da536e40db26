"""Managers' questions and conversations on client-like warehouses, answered with no model.

    python benchmarks/exam.py PATH/TO/exam [--show]

Each folder holds a `schema.sql` and a `cases.jsonl`.
A question that the data can't answer is right if it is declined.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
from row_traps import TODAY, matches

import dbstar

LEAST_RIGHT, MOST_WRONG = 0.6, 1 / 72


def outcome(agent: dbstar.Agent, case: dict[str, Any], reference: Sequence[Sequence[Any]]) -> str:
    answer = None
    for question in case.get("turns") or [case["question"]]:
        answer = agent.ask(question, as_of=TODAY, follow=answer.run_id if answer else None)
    assert answer
    if answer.status != "verified":
        return "right" if case.get("family") == "refuse" else "not verified"
    if "segment" in case:
        return "right" if case["segment"].lower() in answer.text.lower() else "wrong"
    return "right" if "sql" in case and matches(answer.rows, reference) else "wrong"


def outcomes(warehouse: Path) -> Iterator[tuple[dict[str, Any], str]]:
    cases = [
        json.loads(line) for line in (warehouse / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    ]
    cases = [case for case in cases if case["kind"] != "check"]
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "exam.duckdb")
        with duckdb.connect(data) as database:
            database.execute((warehouse / "schema.sql").read_text(encoding="utf-8"))
            references = [database.execute(case["sql"]).fetchall() if "sql" in case else [] for case in cases]
        with dbstar.Agent(data=data, home=Path(folder, "home")) as agent:
            for case, reference in zip(cases, references, strict=True):
                yield case, outcome(agent, case, reference)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("exam", type=Path)
    parser.add_argument("--show", action="store_true", help="list the cases that aren't right")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    for schema in sorted(arguments.exam.glob("*/schema.sql")):
        for case, result in outcomes(schema.parent):
            counts[result] += 1
            if arguments.show and result != "right":
                print(f"[{result}] {case['id']}: {case.get('question') or case['turns']}")
    total = counts.total()
    held = counts["right"] >= LEAST_RIGHT * total > 0 and counts["wrong"] <= MOST_WRONG * total
    figures = f"{counts['right']} of {total} right and verified, {counts['wrong']} wrong but verified"
    print(f"{figures}; target 60% and 1 in 72: {'held' if held else 'missed'}")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
