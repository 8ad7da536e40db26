"""Seeds faults into two dbt projects, and counts what `dbstar dbt fix` does with no model.

    python benchmarks/dbt_fix.py [--only TEXT]... [--untimed] [--keep DIR]

A fix counts only if, after `git apply`, every model has the columns and rows of the unbroken project.
A fault is diagnosed if it isn't patched, the status is right, and a diagnosis names the node at fault.
Each one-fault fix is timed against a `dbt build` of the unbroken project that reuses its last parse, in
processor seconds (children included) and on the clock. Only the first is steady on a busy machine.
"""

import argparse
import datetime as dt
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from dbstar.demo import copy_example
from tests.dbt_fix.projects import build_rentals, dbt, digests, git_apply, replace

MOST_TIMES_A_BUILD = 4
EXAMPLE_VARIABLES = {"as_of": dt.date(2026, 5, 20).isoformat(), "transactions": 30_000}


@dataclass
class Fault:
    name: str
    node: str
    edits: list[tuple[str, str, str]] = field(default_factory=list)
    sql: str = ""
    """Changes the sources, after the last build."""
    is_data: bool = False
    is_built: bool = True


def edit(name, model, old, new, **more):
    return Fault(name, model, [(f"{model}.sql", old, new)], **more)


def row(name, seed, old, new):
    return Fault(name, seed, [(f"{seed}.csv", old, new)], is_data=True)


FAULTS = {
    "example": [
        edit("misspelt column", "fct_transactions", "transactions.channel", "transactions.chanel"),
        edit("misspelt source column", "stg_recoveries", "received as", "recieved as"),
        edit("misspelt alias upstream", "stg_accounts", "as account_type", "as acount_type"),
        edit("misspelt ref", "fct_recoveries", "'stg_recoveries'", "'stg_recoverys'"),
        edit("misspelt source", "stg_institutions", "'institutions'", "'instituions'"),
        edit("ref to the wrong model", "dim_accounts", "stg_accounts", "stg_institutions"),
        edit("ambiguous join key", "fct_transactions", "transactions.account_id,", "account_id,"),
        edit("incomplete GROUP BY", "rpt_quarterly_returns", "group by 1, 2", "group by 1"),
        edit("lost GROUP BY", "int_case_recoveries", "group by fraud_case_id\n", ""),
        edit("lost aggregate", "int_case_recoveries", "sum(recovery_amount)", "recovery_amount"),
        Fault(
            "renamed source column",
            "stg_recoveries",
            sql="ALTER TABLE raw.recoveries RENAME received TO paid_on",
        ),
        Fault("dropped source column", "stg_transactions", sql="ALTER TABLE raw.transactions DROP channel"),
        Fault(
            "fan-out",
            "fct_fraud_cases",
            [
                ("fct_fraud_cases.sql", "int_case_recoveries", "stg_recoveries"),
                ("fct_fraud_cases.sql", "recovered_amount", "recovery_amount"),
            ],
        ),
        edit("lost CASE branch", "stg_transactions", "in ('REVERSED', 'REV')", "in ('REVERSED')"),
        Fault(
            "repeated source row",
            "raw.accounts",
            sql="INSERT INTO raw.accounts FROM raw.accounts LIMIT 1",
            is_data=True,
        ),
        Fault(
            "unknown source code",
            "raw.transactions",
            sql="UPDATE raw.transactions SET status_code = 'X' "
            "WHERE id IN (FROM raw.transactions SELECT id LIMIT 3)",
            is_data=True,
        ),
        Fault(
            "orphan source row",
            "raw.recoveries",
            sql="UPDATE raw.recoveries SET case_id = -1 WHERE id = (SELECT min(id) FROM raw.recoveries)",
            is_data=True,
        ),
    ],
    "rentals": [
        edit("misspelt column in a loop", "rider_summary", "THEN minutes", "THEN minuets"),
        edit(
            "misspelt name made by a loop",
            "rider_summary",
            "per_rider.{{ plan }}_minutes",
            "per_rider.{{ plan }}_minuts",
        ),
        edit("misspelt ref, incremental", "trip_log", "'base_riders'", "'base_rider'"),
        edit("ref to itself", "base_trips", "'raw_trips'", "'base_trips'"),
        edit("misspelt macro argument", "base_charges", "'pence'", "'pennce'"),
        Fault("misspelt column in a macro", "rider_summary", [("money.sql", "trips.state", "trips.sate")]),
        Fault(
            "misspelt column, ephemeral", "trip_charges", [("trip_charges.sql", "SUM(amount)", "SUM(amuont)")]
        ),
        edit("misspelt incremental filter", "trip_log", "MAX(started_on)", "MAX(startd_on)"),
        edit("misspelt CTE", "base_trips", "FROM renamed", "FROM renamd"),
        edit("name from before a rename", "city_months", "trips.rider_id", "trips.user_id", is_built=False),
        edit("ref without its prefix", "city_months", "'base_trips'", "'trips'"),
        edit("ref that skips a layer", "rider_summary", "'base_riders'", "'raw_riders'", is_built=False),
        edit(
            "ambiguous, the tests decide",
            "rider_summary",
            "  riders.rider_id\n",
            "  rider_id\n",
            is_built=False,
        ),
        edit("ambiguous, the last build decides", "city_months", "riders.state", "state"),
        edit("ambiguous, nothing decides", "city_months", "riders.state", "state", is_built=False),
        edit("column of a family", "base_trips", "dock_1", "dock_3", is_built=False),
        edit("incomplete GROUP BY, never built", "city_months", "BY 1, 2", "BY 1", is_built=False),
        edit("lost MIN", "rider_summary", "MIN(started_on)", "started_on", is_built=False),
        Fault(
            "renamed seed column",
            "base_charges",
            [("raw_charges.csv", "id,pence", "id,price")],
            is_built=False,
        ),
        Fault(
            "three faults, never built",
            "base_riders",
            [
                ("base_riders.sql", "full_name", "ful_name"),
                ("trip_log.sql", "'trip_charges'", "'trip_charge'"),
                ("rider_summary.sql", "GROUP BY rider_id", ""),
            ],
            is_built=False,
        ),
        edit("fan-out, incremental", "trip_log", "'trip_charges'", "'base_charges'", is_built=False),
        row("repeated seed row", "raw_riders", "5,Eli", "4,Eli"),
        row("orphan seed row", "raw_trips", "108,4", "108,9"),
        row("unknown seed value", "raw_trips", "member,finished,2024-04-07", "member,lost,2024-04-07"),
    ],
}


def build_example(directory):
    copy_example(directory)
    run = dbt(directory, "build", variables=EXAMPLE_VARIABLES)
    assert run.succeeded, run.output


def model_rows(directory):
    with duckdb.connect(next(directory.glob("*.duckdb")), read_only=True) as connection:
        listing = (
            "SELECT table_schema, table_name FROM information_schema.tables "
            "WHERE table_schema NOT IN ('raw', 'landing')"
        )
        found = {}
        for schema, name in connection.execute(listing).fetchall():
            cursor = connection.execute(f'FROM "{schema}"."{name}"')
            found[schema, name] = ([column[0] for column in cursor.description], Counter(cursor.fetchall()))
        return found


def is_restored(directory, unbroken, fault):
    def sources(folder):
        return {name: digest for name, digest in digests(folder).items() if name.endswith((".sql", ".csv"))}

    # The same files on the same sources give the same rows, which saves a build.
    if not fault.sql and sources(directory) == sources(unbroken):
        return True
    return dbt(directory, "build", "--full-refresh").succeeded and model_rows(directory) == model_rows(
        unbroken
    )


def attempt(unbroken, directory, fault):
    shutil.copytree(
        unbroken, directory, ignore=None if fault.is_built else shutil.ignore_patterns("*.duckdb")
    )
    for change in fault.edits:
        replace(directory, *change)
    if fault.sql:
        with duckdb.connect(next(directory.glob("*.duckdb"))) as connection:
            connection.execute(fault.sql)
    before, started = digests(directory), clocks()
    command = [sys.executable, "-m", "dbstar", "dbt", "fix", "--json"]
    environment = {name: value for name, value in os.environ.items() if name != "DBSTAR_MODEL"}
    done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    seconds = clocks(started)
    assert digests(directory) == before, f"{fault.name}: the project's files or database changed"
    directory.with_suffix(".log").write_text(done.stderr + done.stdout)
    if not done.stdout:
        return "missed", seconds, done.stderr.strip().splitlines()[-1]
    result = json.loads(done.stdout)
    said = f"{result['status']}, {result['dbt_runs']} dbt runs: " + " ".join(
        d["cause"] for d in result["diagnoses"]
    )
    if result["status"] == "fixed":
        git_apply(directory, result["patch"])
        is_right = not fault.is_data and is_restored(directory, unbroken, fault)
        return "fixed" if is_right else "wrongly fixed", seconds, said
    is_named = any(diagnosis["node"] == fault.node for diagnosis in result["diagnoses"])
    is_right = result["status"] == ("data_problem" if fault.is_data else "not_fixed")
    return "diagnosed" if is_named and is_right else "missed", seconds, said


def clocks(since=(0, 0)):
    used = os.times()
    return used.children_user + used.children_system - since[0], time.perf_counter() - since[1]


def plain_build_seconds(unbroken, directory):
    def build():
        # dbt's own command, as a user runs it, since dbstar starts dbt in a quicker way.
        command = [Path(sys.executable).with_name("dbt"), "build", "--log-level-file=none"]
        command += [f"--profiles-dir={directory}", f"--vars={json.dumps(EXAMPLE_VARIABLES)}"]
        environment = os.environ | {"DO_NOT_TRACK": "1"}
        subprocess.run(command, cwd=directory, env=environment, capture_output=True, check=True)

    if not directory.exists():
        shutil.copytree(unbroken, directory)
        build()
    started = clocks()
    build()
    return clocks(started)


def measure(root, only, is_timed):
    outcomes, ratios = Counter(), []
    for project, build in (("example", build_example), ("rentals", build_rentals)):
        faults = [
            f for f in FAULTS[project] if not only or any(text in f"{project}: {f.name}" for text in only)
        ]
        unbroken = root / project
        if faults and not unbroken.exists():
            build(unbroken)
        for fault in faults:
            directory = root / f"{project}-{FAULTS[project].index(fault)}"
            shutil.rmtree(directory, ignore_errors=True)
            outcome, seconds, said = attempt(unbroken, directory, fault)
            outcomes[outcome] += 1
            timing = ""
            if outcome == "fixed" and len(fault.edits) <= 1 and is_timed:
                # Timed beside each fix, so that both meet the same load.
                plain = plain_build_seconds(unbroken, root / f"{project}-plain")
                ratios.append([fix / build for fix, build in zip(seconds, plain, strict=True)])
                timing = f" ({ratios[-1][0]:.1f}x a build of {plain[0]:.1f} processor seconds)"
            print(f"{outcome:>13}  {project}: {fault.name}{timing}\n{'':15}{said}", flush=True)
    kinds = ("fixed", "diagnosed", "missed", "wrongly fixed")
    print(f"\n{outcomes.total()} faults: " + ", ".join(f"{outcomes[kind]} {kind}" for kind in kinds))
    wrong = outcomes["wrongly fixed"]
    print(f"wrongly fixed: {wrong}, target 0: {'missed' if wrong else 'held'}")
    for clock, times in zip(("processor time", "on the clock"), zip(*ratios, strict=True), strict=False):
        verdict = "held" if max(times) <= MOST_TIMES_A_BUILD else "missed"
        print(
            f"a one-fault fix against a plain build, {clock}: median {statistics.median(times):.1f}x, "
            f"worst {max(times):.1f}x, target {MOST_TIMES_A_BUILD}x: {verdict}"
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", action="append", default=[], help="Faults whose name holds this.")
    parser.add_argument("--untimed", action="store_true", help="Skip the plain builds that time each fix.")
    parser.add_argument("--keep", type=Path, help="Keep the projects and each run's output in this folder.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = (arguments.keep or Path(temporary)).resolve()
        root.mkdir(parents=True, exist_ok=True)
        measure(root, arguments.only, not arguments.untimed)


if __name__ == "__main__":
    main()
