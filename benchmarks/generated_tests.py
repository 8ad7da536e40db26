"""Strip the example project's tests, generate them again, then corrupt its data and count what they catch.

python benchmarks/generated_tests.py [--transactions N] [--default]
"""

import argparse
import datetime as dt
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import duckdb
import yaml

from dbstar import Agent
from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject
from dbstar.dbt_tools.survey.claims import folded, read_claims
from dbstar.demo import DATABASE, build_example, copy_example, demo_flags

AS_OF = dt.date(2026, 5, 20)
TARGET = 0.9
# Common kinds of bad load, chosen without regard to whether the five kinds of test can see them.
CORRUPTIONS = {
    "a transaction loaded twice": "insert into raw.transactions select * from raw.transactions limit 1",
    "a recovery with no id": "update raw.recoveries set id = null where rowid = 3",
    "a lost account": "delete from raw.accounts where id = (select min(account_id) from raw.transactions)",
    "a recovery for an unknown case": "update raw.recoveries set case_id = -1 where rowid = 3",
    "a new payment channel": "update raw.transactions set channel = 'crypto' where rowid < 5",
    "a region in another case": "update raw.institutions set region = lower(region) where rowid = 0",
    "an unknown status code": "update raw.fraud_cases set status_code = 'ESCALATED' where rowid = 3",
    "missing amounts": "update raw.transactions set amount = null where rowid < 5",
    "a missing date": "update raw.accounts set opened = null where rowid = 3",
    "amounts in cents": "update raw.transactions set amount = amount * 100 where rowid < 500",
}


def without_tests(value):
    if isinstance(value, dict):
        return {key: without_tests(item) for key, item in value.items() if key not in ("tests", "data_tests")}
    return list(map(without_tests, value)) if isinstance(value, list) else value


def strip_tests(directory):
    for path in (directory / "models").rglob("*.yml"):
        path.write_text(yaml.safe_dump(without_tests(yaml.safe_load(path.read_text())), sort_keys=False))
    for path in (directory / "tests").glob("*.sql"):
        path.unlink()


def signatures(manifest):
    """A test has come back only with the same columns, the same parent and the same values."""
    return {
        (
            node.split(".", 2)[2],
            claim.kind,
            tuple(sorted(folded(claim.columns))),
            claim.arguments.get("to"),
            claim.arguments.get("field"),
            tuple(sorted(claim.arguments.get("values", []))),
        )
        for node, claims in read_claims(manifest).items()
        for claim in claims
    }


def failing_tests(project, database, corruption):
    sound = shutil.copyfile(database, database.with_suffix(".sound"))
    with duckdb.connect(database) as connection:
        if not connection.execute(corruption).fetchone()[0]:
            sys.exit(f"This changed no row: {corruption}")
    run = project.run(["build"])
    sound.replace(database)
    if not run.results or any(result.status == "error" for result in run.results):
        sys.exit(f"The build broke: {run.error}")
    return [result.node["name"] for result in run.failures]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transactions", type=int, default=100_000)
    parser.add_argument("--default", action="store_true", help="Only the tests proposed without --all.")
    transactions, by_default = parser.parse_args().transactions, parser.parse_args().default
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch).resolve() / "example"
        flags = {**demo_flags(directory), "home": directory / ".dbstar"}
        copy_example(directory)
        project = DbtProject(load_settings(**flags))
        build_example(project, AS_OF, transactions)
        original = signatures(project.manifest())
        total = sum(node["resource_type"] == "test" for node in project.manifest()["nodes"].values())
        strip_tests(directory)
        with Agent(**flags) as agent:
            generated = agent.dbt_generate_tests(apply=True, everything=not by_default)
            again = agent.dbt_generate_tests(everything=not by_default)
        regenerated = signatures(project.manifest())
        back = len(original & regenerated)
        passed = sum(result.status == "pass" for result in project.run(["test"]).results)
        outcomes = [
            (f"{back} of {total} tests came back ({back / total:.1%})", "90%", back / total >= TARGET),
            (
                f"{passed} of {len(generated.tests)} generated tests pass",
                "all",
                passed == len(generated.tests),
            ),
            (f"A second run adds {len(again.tests)}", "0", not again.tests),
        ]
        for figure, target, held in outcomes:
            print(f"{figure}; target {target}: {'held' if held else 'missed'}")
        for model, kind, columns, *_ in sorted(original - regenerated, key=str):
            print(f"  not back: {kind} on {model} ({', '.join(columns)})")
        print(f"  not back: {total - len(original)} written in SQL")
        print(f"  new: {dict(Counter(signature[1] for signature in regenerated - original))}")
        print(
            f"  data problems: {[f'{found.model}: {found.check}' for found in generated.findings]}",
            flush=True,
        )
        caught = 0
        for name, corruption in CORRUPTIONS.items():
            failures = failing_tests(project, directory / DATABASE, corruption)
            caught += bool(failures)
            print(f"  {name}: {f'caught by {failures[0][:70]}' if failures else 'not caught'}", flush=True)
        print(f"{caught} of {len(CORRUPTIONS)} corruptions caught")
    sys.exit(0 if all(held for *_, held in outcomes) else 1)


if __name__ == "__main__":
    main()
