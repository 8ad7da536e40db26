"""Whether a mend can be trusted: it can't change a value, or it gives the rows of the last build."""

from __future__ import annotations

from dbstar.dbt_tools.compare.comparison import Comparison
from dbstar.dbt_tools.fix.repair import Problem, Risk
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.git import committed_text
from dbstar.dbt_tools.scratch.lineage import origins


def against_last_build(build: Build) -> Comparison:
    """Of every model and seed that was built whole."""
    partial = set(build.downstream(key for key in build.sandbox.partial if key in build.nodes))
    return Comparison(build, [key for key in build.built() if key not in partial])


def doubt(comparison: Comparison, problem: Problem) -> str | None:
    """Why a mend can't be trusted, although its model builds with it."""
    build = comparison.build
    if problem.risk == Risk.NONE or _restores_commit(build, problem):
        return None
    affected = build.downstream([*build.users_of(problem.files), problem.key] if problem.key else [])
    compared = [key for key in comparison.keys if key in affected and comparison.diff(key).rows_before]
    for key in compared:
        diff = comparison.diff(key)
        # The author has added a column to group by, so the last build is of another grain.
        if problem.risk == Risk.LOW and problem.diagnoses[0].kind == "group_by" and diff.columns_added:
            return None
        if diff.has_moved:
            return f"With the patch, {diff.model} differs from its last build: {diff.movement()}."
        if diff.rows_added is None:
            return f"With the patch, the rows of {diff.model} can't be compared with its last build's."
    if problem.risk == Risk.LOW or any(_bears_on(comparison, key, problem) for key in compared):
        return None
    return "It builds with the patch, but that could change values, and no earlier build confirms them."


def is_same_text(first: str | None, second: str) -> bool:
    return first is not None and first.split() == second.split()


def _restores_commit(build: Build, problem: Problem) -> bool:
    """Then the patch only takes back an edit."""
    directory, texts = build.copy.project.directory, build.copy.texts
    return bool(problem.files) and all(
        is_same_text(committed_text(directory, file), texts[file]) for file in problem.files
    )


def _bears_on(comparison: Comparison, key: str, problem: Problem) -> bool:
    """Whether the columns that were compared depend on the mend."""
    build, diff = comparison.build, comparison.diff(key)
    left_out = {*diff.columns_added, *comparison.unsteady.get(key, ())}
    if key == problem.key and not left_out and not diff.columns_removed:
        return True
    table = build.table(key)
    names = [
        column.name for column in (table.columns if table else []) if column.name.lower() not in left_out
    ]
    if not problem.reads:
        # An ephemeral model has no rows of its own, so those of the model that reads it stand in.
        is_inlined = problem.key in build.parents(key) and build.materialized(problem.key) == "ephemeral"
        return is_inlined and not left_out and not diff.columns_removed
    inputs = {place for name in names for place in origins(build, key, name)}
    return all((node, column.lower()) in inputs for node, column in problem.reads)
