"""What the rest of a project expects a model's columns to be called."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dbstar.dbt_tools.scratch.build import Build
from dbstar_profiling.words import split_name


def documented(build: Build, key: str) -> set[str]:
    tested = (arguments.get("column_name") for _, arguments in build.tests_of(key))
    return {str(name).strip('"').lower() for name in (*build.nodes[key].get("columns", {}), *tested) if name}


def last_built(build: Build, key: str) -> list[str]:
    before = build.before(key)
    return list(before.by_name) if before else []


def named_downstream(build: Build, key: str) -> set[str]:
    later = (other for other in build.downstream([key])[1:] if build.kind(other) == "model")
    return {name for other in later for name in re.findall(r"\w+", build.nodes[other]["raw_code"].lower())}


def vocabulary(build: Build, apart_from: Iterable[str]) -> set[str]:
    """The words used anywhere else in the project or its sources. A misspelling is seldom among them."""
    left_out = {build.file(key) for key in apart_from}
    texts = [text for name, text in build.copy.documents().items() if name not in left_out]
    tables = (build.table(key) for key in build.nodes if build.is_data(key))
    texts += [column.name for table in tables if table for column in table.columns]
    return set(split_name(" ".join(texts)))


def is_well_spelt(name: str, words: set[str]) -> bool:
    return set(split_name(name)) <= words
