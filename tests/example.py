"""A small build of the example project, made once for a whole test run."""

import datetime as dt
import shutil

from filelock import FileLock

from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject
from dbstar.demo import DATABASE, build_example, copy_example, demo_flags

AS_OF = dt.date(2026, 5, 20)
TRANSACTIONS = 30_000

__all__ = ["AS_OF", "DATABASE", "TRANSACTIONS", "built_example", "example_copy", "example_flags"]


def example_flags(directory):
    """For `Agent(**flags)` or `load_settings(**flags)`. The state folder holds the parsed project."""
    return {**demo_flags(directory), "home": directory / ".dbstar"}


def built_example(tmp_path_factory, as_of=AS_OF, transactions=TRANSACTIONS):
    """The project's folder, shared by every test and every xdist worker, so only read it."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if root.name.startswith("popen-") else root
    directory = root / f"example-{as_of}-{transactions}"
    finished = directory.with_suffix(".built")
    with FileLock(directory.with_suffix(".lock")):
        if not finished.exists():
            copy_example(directory)
            build_example(DbtProject(load_settings(**example_flags(directory))), as_of, transactions)
            finished.touch()
    return directory


def example_copy(tmp_path_factory, destination):
    """A built copy that a test may change. Its first use costs a `dbt parse`."""
    return shutil.copytree(
        built_example(tmp_path_factory), destination, ignore=shutil.ignore_patterns(".dbstar")
    )
