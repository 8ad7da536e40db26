"""Replays pairs of published systems' SQL through the loop's own probes and comparison.

    python benchmarks/agreement.py PATH/TO/real_mistakes PATH/TO/sql_qa [--show]

Each system's query in turn is the first derivation, and every other system's is the second. The first is
accepted when its probes pass, the second has no proven error, and the results are the same. No Router or
critic takes part, so every difference counts as an answer lost.

The file holds every real mistake but only a sample of the right queries. So the last two columns weight
them to the share of mistakes given by --mistake-rate. A pair counts only if both queries are in the file.
"""

from __future__ import annotations

import argparse
import datetime as dt
import json
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datasets import databases

from dbstar.answer import PlannedStep
from dbstar.core.errors import LimitExceeded, StepError
from dbstar.core.settings import load_settings
from dbstar.loop.claims import Claim, claim_of, compare
from dbstar.loop.executor import compile_step, execute
from dbstar.loop.state import Attempt
from dbstar.loop.verifier import check_data
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run
from dbstar_profiling.catalog import QueryError

TODAY = dt.date(2024, 6, 14)


@dataclass
class Derivation:
    label: str
    sql: str
    systems: int
    """How many systems wrote this same query."""
    claim: Claim | None = None
    passes: bool = False
    has_error: bool = True


def derive(workspace: Workspace, entry: dict[str, Any]) -> Derivation:
    derivation = Derivation(entry["label"], entry["sql"], 1 + len(entry["also_from"]))
    run = Run(workspace, Request(f"{entry['question']} {entry['evidence']}".strip(), TODAY))
    with workspace.active(run.meter):
        try:
            step = compile_step(run, PlannedStep("", entry["sql"]), [], {})
            attempt = Attempt([step], {1: execute(workspace.warehouse, step.query, run.limits.rows)})
        except (StepError, QueryError, LimitExceeded):
            return derivation
        check_data(run, attempt)
        derivation.claim = claim_of(attempt, workspace.warehouse)
    derivation.passes, derivation.has_error = attempt.is_verified, attempt.has_error
    return derivation


def agrees(first: Derivation, second: Derivation) -> bool:
    if not (first.claim and second.claim) or second.has_error:
        return False
    return compare(first.claim, second.claim) == "same"


def tally(question: list[Derivation], counts: Counter[tuple[str, str]], show: bool) -> None:
    """Each system's answer counts once, shared out over its partners."""
    partners = sum(each.systems for each in question) - 1
    for first in question if partners else []:
        if first.label not in ("right", "real"):
            continue
        agreeing = sum((other.systems - (other is first)) * agrees(first, other) for other in question)
        share = agreeing / partners
        counts["none", first.label] += first.systems
        counts["probes", first.label] += first.systems * first.passes
        counts["agreement", first.label] += first.systems * share
        counts["both", first.label] += first.systems * share * first.passes
        if show and first.label == "real" and first.passes and share:
            print(f"accepted {share:.0%}: {' '.join(first.sql.split())}")
        for other in question if show and first.label == "right" else []:
            if other.label == "right" and first.passes and not agrees(first, other):
                print(f"lost: {' '.join(first.sql.split())}\n  to: {' '.join(other.sql.split())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("real_mistakes", type=Path)
    parser.add_argument("sql_qa", type=Path)
    parser.add_argument("--mistake-rate", type=float, default=0.065)
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    entries: dict[tuple[str, str], dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for line in (arguments.real_mistakes / "predictions.jsonl").read_text(encoding="utf-8").splitlines():
        entry = json.loads(line)
        entries[entry["set"], entry["db"]][entry["question_id"]].append(entry)
    counts: Counter[tuple[str, str]] = Counter()
    for database in databases(arguments.sql_qa):
        with tempfile.TemporaryDirectory() as home:
            workspace = Workspace(load_settings(data=database.files, home=home, limits={"query_seconds": 20}))
            for question in entries[database.collection, database.name].values():
                tally([derive(workspace, entry) for entry in question], counts, arguments.show)
            workspace.close()
    right, real, rate = counts["none", "right"], counts["none", "real"], arguments.mistake_rate
    print(f"{right} right answers and {real} real mistakes have a partner.")
    print("accepted by   right kept  mistakes kept  wrong among accepted  weighted  coverage")
    for rule in ("none", "probes", "agreement", "both"):
        kept, missed = counts[rule, "right"], counts[rule, "real"]
        coverage = (1 - rate) * kept / right + rate * missed / real
        shares = (
            kept / right,
            missed / real,
            missed / (kept + missed),
            rate * missed / real / coverage,
            coverage,
        )
        print(
            f"{rule:<12}" + "".join(f"{s:>{w}.1%}" for s, w in zip(shares, (12, 15, 22, 10, 10), strict=True))
        )


if __name__ == "__main__":
    main()
