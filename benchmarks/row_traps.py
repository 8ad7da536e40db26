"""On client-like warehouses: the wrong queries that `check` catches, and the answers to trap questions.

    python benchmarks/row_traps.py PATH/TO/exam

Each folder holds a `schema.sql` and a `cases.jsonl`. Queries are checked without their question.
"""

from __future__ import annotations

import argparse
import datetime as dt
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb

import dbstar

TODAY = dt.date(2025, 6, 19)


def cells(row: Sequence[Any]) -> set[str]:
    def text(value: Any) -> str:
        try:
            return f"{float(value):.6g}"
        except (TypeError, ValueError):
            return str(value)

    return set(map(text, row))


def matches(rows: Sequence[Sequence[Any]], reference: Sequence[Sequence[Any]]) -> bool:
    """An answer may have more columns than its reference."""
    return len(rows) == len(reference) and all(any(cells(r) <= cells(row) for row in rows) for r in reference)


def outcome(agent: dbstar.Agent, case: dict[str, Any], reference: Sequence[Sequence[Any]]) -> str:
    if case["kind"] == "check":
        is_doubted = any(finding.blocks for finding in agent.check(case["sql"], as_of=TODAY).findings)
        return (("missed", "caught") if case["wrong"] else ("quiet", "alarmed"))[is_doubted]
    answer = agent.ask(case["question"], as_of=TODAY)
    if answer.status != "verified":
        return "not verified"
    return "right" if matches(answer.rows, reference) else "wrong but verified"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("exam", type=Path)
    counts = Counter[str]()
    for schema in sorted(parser.parse_args().exam.glob("*/schema.sql")):
        lines = schema.with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()
        cases = [c for c in map(json.loads, lines) if c["kind"] == "check" or c.get("family") == "trap"]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{schema.parent.name}.duckdb")
            with duckdb.connect(path, config={"threads": 1}) as connection:
                connection.execute(schema.read_text(encoding="utf-8"))
                references = [connection.execute(case["sql"]).fetchall() for case in cases]
            with dbstar.Agent(data=path, home=Path(folder, "home")) as agent:
                for case, reference in zip(cases, references, strict=True):
                    counts[found := outcome(agent, case, reference)] += 1
                    if found not in ("caught", "quiet", "right"):
                        print(f"{found}: {case.get('question') or case['sql']}")
    wrong, right = counts["caught"] + counts["missed"], counts["quiet"] + counts["alarmed"]
    traps = ", ".join(f"{counts[name]} {name}" for name in ("right", "not verified", "wrong but verified"))
    for line, holds in (
        (f"Caught {counts['caught']} of {wrong}, target 11 in 12", 12 * counts["missed"] <= wrong),
        (f"Alarmed {counts['alarmed']} of {right}, target at most 1 in 12", 12 * counts["alarmed"] <= right),
        (f"Traps: {traps}, target none wrong", not counts["wrong but verified"]),
    ):
        print(f"{line}: {'held' if holds else 'MISSED'}")


if __name__ == "__main__":
    main()
