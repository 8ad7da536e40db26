"""Naming the model and column at which numbers first differ from the last build's."""

from __future__ import annotations

from dbstar.dbt_tools.compare.comparison import Comparison
from dbstar.dbt_tools.fix.confirm import is_same_text
from dbstar.dbt_tools.fix.repair import Problem, problem_at
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.git import committed_text
from dbstar.dbt_tools.scratch.lineage import origins
from dbstar.probes.wording import listed

_MOST_SOURCES = 4


def moved_at(comparison: Comparison, key: str) -> Problem:
    """For a node whose rows differ, though those of nothing upstream do."""
    build, diff = comparison.build, comparison.diff(key)
    changed = sorted(diff.columns_changed, key=lambda change: -change.rows)
    columns = [change.column for change in changed]
    edited = edited_files(build, key)
    is_code = not build.is_data(key) and (bool(edited) or _had_same_inputs(comparison, key))
    cause = f"It is the first to differ from the last build: {diff.movement()}."
    if edited:
        cause += f" {listed(edited)} {'has' if len(edited) == 1 else 'have'} changed since the last commit."
    elif is_code:
        cause += " Its inputs are the same, so its code, a macro or a variable has changed."
    elif not build.is_data(key):
        cause += f" Either its code has changed, or the rows of {_sources(build, key, columns)} have."
    problem = problem_at(build, key, key, "numbers_moved", cause, "code" if is_code else "unknown")
    diagnosis = problem.diagnoses[0]
    diagnosis.failures, problem.failed = [], []
    diagnosis.column = None if diff.has_other_rows or not columns else columns[0]
    problem.hint = (
        f"{build.name(key)} is the first model to differ from the last build, "
        f"in {listed(columns) if columns else 'its rows'}."
    )
    if edited:
        diagnosis.file = edited[0]
        diagnosis.line = first_edited_line(build, edited[0])
    return problem


def _had_same_inputs(comparison: Comparison, key: str) -> bool:
    """A view reads today's sources, so it shows nothing of what a table was once built from."""
    build = comparison.build

    def is_view(node: str) -> bool:
        before = build.before(node) if node in comparison.keys else None
        return bool(before and before.is_view)

    def is_as_it_was(node: str) -> bool:
        if is_view(node) or build.materialized(node) == "ephemeral":
            return all(map(is_as_it_was, build.parents(node)))
        return node in comparison.keys and bool(comparison.diff(node).identical)

    is_whole = build.materialized(key) != "incremental"
    return is_view(key) or (is_whole and all(map(is_as_it_was, build.parents(key))))


def edited_files(build: Build, key: str) -> list[str]:
    """The files behind a model's SQL that differ from the last commit's."""
    directory, copy = build.copy.project.directory, build.copy
    files = dict.fromkeys(build.source_files(key)) if build.kind(key) == "model" else {}
    committed = {file: committed_text(directory, file) for file in files}
    return [file for file, old in committed.items() if old and not is_same_text(old, copy.texts[file])]


def first_edited_line(build: Build, file: str) -> int | None:
    committed = committed_text(build.copy.project.directory, file)
    return first_differing_line(committed, build.copy.originals[file]) if committed else None


def first_differing_line(first: str, second: str) -> int | None:
    pairs = enumerate(zip([*first.split("\n"), ""], second.split("\n"), strict=False), 1)
    return next((number for number, (a, b) in pairs if a.split() != b.split()), None)


def _sources(build: Build, key: str, columns: list[str]) -> str:
    places = sorted({place for column in columns[:1] for place in origins(build, key, column)})
    named = [f"{build.name(node)}.{name}" for node, name in places if build.kind(node) == "source"]
    named = named or [build.name(node) for node in build.ancestors(key) if build.kind(node) == "source"]
    return listed(named, "or") if 0 < len(named) <= _MOST_SOURCES else "its sources"
