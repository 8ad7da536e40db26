"""How many mistakes in published systems' own SQL `check` catches, and how often it doubts right queries.

    python benchmarks/real_mistakes.py PREDICTIONS.jsonl SQL_QA [--db NAME ...] [--no-question] [--show]

A query counts as doubted if it gets an error or a warning.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from datasets import Database

import dbstar

LEAST_CAUGHT, MOST_ALARMED = 0.70, 0.05


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("predictions", type=Path)
    parser.add_argument("sql_qa", type=Path)
    parser.add_argument("--db", nargs="+", help="only these databases")
    parser.add_argument("--no-question", action="store_true", help="check the SQL alone")
    parser.add_argument("--show", action="store_true", help="print each miss and each alarm")
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.predictions.read_text(encoding="utf-8").splitlines()]
    cases = [c for c in cases if c["label"] in ("real", "right") and c["db"] in (options.db or [c["db"]])]
    cases.sort(key=lambda case: (case["set"], case["db"]))
    totals, doubted, by_check = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for (collection, name), own in groupby(cases, key=lambda case: (case["set"], case["db"])):
        files = Database(collection, name, options.sql_qa / collection / name).files
        with tempfile.TemporaryDirectory() as home, dbstar.Agent(data=files, home=home) as agent:
            for case in own:
                question = None if options.no_question else case["question"]
                result = agent.check(case["sql"], question=question, rows=1)
                found = [finding for finding in result.findings if finding.blocks]
                groups = [case["label"]]
                if case["label"] == "real":
                    is_plausible = bool(result.rows) and any(result.rows[0])
                    groups += [f"real: {case['kind']}", *["real, with a plausible result"] * is_plausible]
                totals.update(groups)
                doubted.update(groups * bool(found))
                by_check.update({(finding.check, case["label"]) for finding in found})
                if options.show and bool(found) != (case["label"] == "real"):
                    print(f"{case['label']}: {case['question']}\n  {' '.join(case['sql'].split())}")
                    print("".join(f"  {finding.check}: {finding.message}\n" for finding in found))
    for group in sorted(totals):
        print(f"{group:36}{doubted[group]:4} of {totals[group]:3} doubted")
    for check in sorted({check for check, _ in by_check}):
        print(f"{check:36}{by_check[check, 'real']:4} real, {by_check[check, 'right']:3} right")
    caught, alarmed = (doubted[label] / max(totals[label], 1) for label in ("real", "right"))
    print(f"Caught {caught:.1%}, target {LEAST_CAUGHT:.0%}: {'held' if caught >= LEAST_CAUGHT else 'MISSED'}")
    print(
        f"Alarmed {alarmed:.1%}, target {MOST_ALARMED:.0%}: {'held' if alarmed <= MOST_ALARMED else 'MISSED'}"
    )


if __name__ == "__main__":
    main()
