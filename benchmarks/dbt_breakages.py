"""Breaks real dbt projects, and counts what `dbt fix` and `dbt diff` make of each breakage, with no model.

    python benchmarks/dbt_breakages.py NAME=PATH... [--breakages FILE] [--only TEXT]... [--keep DIR]

Each PATH is a built DuckDB project in a git repository, with its profiles.yml and its database inside it.
docs/benchmarks.md says how the three that dbt_breakages.json names are set up.

fixed    The status is `fixed`, and with the patch every model has the unbroken project's columns and rows,
         apart from the name of a column that the breakage renames.
wrong    The status is `fixed`, and they differ.
traced   It isn't fixed, and a diagnosis is at the model at fault and names the column at fault.
seen     For a change to the code that moves numbers, `dbt diff` shows moved rows or values.

`--timed` also sets one `dbt diff` of one changed model against a plain `dbt build`, in processor seconds.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import duckdb

MOST_TIMES_A_BUILD = 3
LEAST_TRACED = 0.9
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "DBSTAR_MODEL"} | {
    "DO_NOT_TRACK": "1"
}


def timed(command, directory):
    """Its output, and the processor seconds that it and its children took."""
    before = os.times()
    done = subprocess.run(command, cwd=directory, env=ENVIRONMENT, capture_output=True, text=True)
    after = os.times()
    return done, sum(after[2:4]) - sum(before[2:4])


def dbstar(directory, *args):
    done, seconds = timed([sys.executable, "-m", "dbstar", "dbt", *args, "--json"], directory)
    directory.with_suffix(f".{args[0]}.json").write_text(done.stdout or done.stderr)
    failure = {"status": "error", "text": done.stderr[-300:], "diagnoses": [], "diffs": []}
    return json.loads(done.stdout) if done.stdout else failure, seconds


def dbt_build(directory):
    return timed([Path(sys.executable).with_name("dbt"), "build", "--log-level-file=none"], directory)


def broken_copy(project, directory, breakage):
    shutil.rmtree(directory, ignore_errors=True)
    unbuilt = [] if breakage.get("built", True) else ["*.duckdb"]
    shutil.copytree(project, directory, symlinks=True, ignore=shutil.ignore_patterns("target", *unbuilt))
    for edit in breakage["edits"]:
        text = (directory / edit["file"]).read_text()
        assert text.count(edit["old"]) == 1, f"{breakage['name']}: {edit['old']!r} must occur once"
        (directory / edit["file"]).write_text(text.replace(edit["old"], edit["new"]))
    if breakage.get("sql"):
        with duckdb.connect(next(directory.glob("*.duckdb"))) as connection:
            connection.execute(breakage["sql"])


def model_rows(directory):
    manifest = json.loads((directory / "target/manifest.json").read_text())
    models = [node for node in manifest["nodes"].values() if node["resource_type"] == "model"]
    with duckdb.connect(next(directory.glob("*.duckdb")), read_only=True) as connection:
        return {
            node["name"]: Counter(
                tuple(f"{cell:.9g}" if isinstance(cell, float) else repr(cell) for cell in row)
                for row in connection.execute(f"FROM {node['relation_name']}").fetchall()
            )
            for node in models
            if node["relation_name"]
        }


def is_restored(project, directory, breakage, patch):
    subprocess.run(["git", "apply"], cwd=directory, input=patch.encode(), check=True)
    is_as_committed = subprocess.run(["git", "diff", "--quiet", "-w"], cwd=directory).returncode == 0
    if is_as_committed and not breakage.get("sql"):
        return True
    return dbt_build(directory)[0].returncode == 0 and model_rows(directory) == model_rows(project)


def is_traced(breakage, diagnosis):
    said = " ".join(diagnosis[field] or "" for field in ("column", "cause", "code"))
    column = breakage.get("column")
    return diagnosis["node"] == breakage["model"] and bool(
        not column or re.search(rf"(?i)\b{column}\b", said)
    )


def try_fix(project, directory, breakage, has_git):
    if not has_git:
        (directory / ".git").rename(directory.with_suffix(".git"))
    result, _ = dbstar(directory, "fix")
    if not has_git:
        directory.with_suffix(".git").rename(directory / ".git")
    said = " | ".join(f"{d['node']}.{d['column']}:{d['line']} {d['cause']}" for d in result["diagnoses"])
    said = f"{result['status']}: {said or result['text']}"
    if result["status"] == "fixed":
        return "fixed" if is_restored(project, directory, breakage, result["patch"]) else "wrong", said
    return "traced" if any(is_traced(breakage, d) for d in result["diagnoses"]) else "missed", said


def measure(projects, breakages, root, arguments):
    outcomes, seen, ratios = Counter(), Counter(), {}
    for number, breakage in breakages:
        name = breakage["project"]
        project, directory = projects[name], root / f"{name}-{number}"
        broken_copy(project, directory, breakage)
        shown = ""
        if breakage["moves_numbers"] and breakage["edits"]:
            result, seconds = dbstar(directory, "diff")
            is_seen = result["status"] != "identical" and bool(result.get("first_moved"))
            seen[is_seen] += 1
            shown = f" (diff: {result['status']}, first in {result.get('first_moved')})"
            is_one_model = [edit["file"][:7] for edit in breakage["edits"]] == ["models/"]
            if arguments.timed and is_one_model and name not in ratios:
                plain = shutil.copytree(project, root / f"{name}-plain", symlinks=True, dirs_exist_ok=True)
                dbt_build(plain)
                ratios[name] = seconds / dbt_build(plain)[1]
        outcome, said = try_fix(project, directory, breakage, not arguments.no_git)
        outcomes[outcome] += 1
        print(f"{outcome:>7}  {name}: {breakage['name']}{shown}\n{'':9}{said[:600]}", flush=True)

    def verdict(holds):
        return "held" if holds else "missed"

    share = (outcomes["fixed"] + outcomes["traced"]) / outcomes.total()
    print(f"\n{outcomes.total()} breakages: " + ", ".join(f"{n} {kind}" for kind, n in outcomes.items()))
    print(f"wrongly fixed: {outcomes['wrong']}, target 0: {verdict(not outcomes['wrong'])}")
    print(f"fixed or traced: {share:.0%}, target {LEAST_TRACED:.0%}: {verdict(share >= LEAST_TRACED)}")
    print(f"moved numbers seen by diff: {seen[True]} of {seen.total()}: {verdict(not seen[False])}")
    for name, ratio in ratios.items():
        holds = verdict(ratio <= MOST_TIMES_A_BUILD)
        print(f"diff of one model in {name}: {ratio:.1f}x a build, target {MOST_TIMES_A_BUILD}x: {holds}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("projects", nargs="+", metavar="NAME=PATH")
    parser.add_argument("--breakages", type=Path, default=Path(__file__).with_suffix(".json"))
    parser.add_argument("--only", action="append", default=[], help="Breakages whose name holds this.")
    parser.add_argument("--timed", action="store_true")
    parser.add_argument("--no-git", action="store_true", help="Hide the repository from `dbt fix`.")
    parser.add_argument("--keep", type=Path, help="Keep the broken copies and each run's output here.")
    arguments = parser.parse_args()
    projects = {name: Path(path) for name, path in (pair.split("=", 1) for pair in arguments.projects)}
    breakages = [
        (number, breakage)
        for number, breakage in enumerate(json.loads(arguments.breakages.read_text())["breakages"])
        if breakage["project"] in projects
        if not arguments.only or any(text in breakage["name"] for text in arguments.only)
    ]
    with tempfile.TemporaryDirectory() as temporary:
        root = (arguments.keep or Path(temporary)).resolve()
        root.mkdir(parents=True, exist_ok=True)
        measure(projects, breakages, root, arguments)


if __name__ == "__main__":
    main()
