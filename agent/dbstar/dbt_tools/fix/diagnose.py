"""Turns a build's failures into problems, each at the first node at fault."""

from __future__ import annotations

import re

from dbstar.dbt_tools.fix.bad_data import unconvertible
from dbstar.dbt_tools.fix.blame import blame
from dbstar.dbt_tools.fix.confirm import against_last_build
from dbstar.dbt_tools.fix.failing import engine_error
from dbstar.dbt_tools.fix.mechanical import mend
from dbstar.dbt_tools.fix.moved import moved_at
from dbstar.dbt_tools.fix.places import line_with
from dbstar.dbt_tools.fix.renames import find_rename, with_starred
from dbstar.dbt_tools.fix.repair import UNTRACED, Problem, problem_at
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.jinja import Macros
from dbstar_profiling.naming.similarity import closest

_FIXTURE_COLUMN = re.compile(r"Invalid column name: '(\w+)'")
_CONVERSION = re.compile(r"Conversion Error|is not recognized|Could not convert|invalid date", re.IGNORECASE)


def diagnose_errors(build: Build) -> list[Problem]:
    """For the nodes that didn't run, apart from those that only follow from another such."""
    erred = [key for key in build.failures() if build.has_erred(key)]
    return _merged(build, [_error(build, key) for key in erred if not set(build.ancestors(key)) & set(erred)])


def diagnose_tests(build: Build) -> list[Problem]:
    breached = [key for key in build.failures() if not build.has_erred(key)]
    sound = [key for key in breached if not any(map(build.has_erred, build.ancestors(key)))]
    problems = _merged(build, _at_first_move(build, [blame(build, key) for key in sound]))
    kept: list[Problem] = []
    # What can't be explained where it shows is put down to a known fault upstream, until that is mended.
    for problem in sorted(problems, key=lambda problem: len(build.ancestors(problem.key))):
        upstream = {problem.key, *build.ancestors(problem.key)}
        diagnosis = problem.diagnoses[0]
        causes = [
            p
            for p in problems
            if p is not problem and p.key in upstream and p.diagnoses[0].blame != "unknown"
        ]
        causes += [p for p in kept if p.key in upstream - {problem.key}]
        if diagnosis.kind == "fan_out":
            causes = [p for p in causes if p.diagnoses[0].kind == "fan_out" and p.key != problem.key]
        if causes and (diagnosis.blame == "unknown" or diagnosis.kind == "fan_out"):
            _absorb(build, causes[0], problem)
        else:
            kept.append(problem)
    return kept


def _at_first_move(build: Build, problems: list[Problem]) -> list[Problem]:
    """A test shows where a fault surfaces. The last build shows where the changed code is."""
    comparison = against_last_build(build)
    for problem in (problem for problem in problems if not problem.is_data):
        first = comparison.first_moved([problem.key, *build.ancestors(problem.key)])
        moved = [moved_at(comparison, key) for key in first]
        moved = [found for found in moved if found.diagnoses[0].blame == "code" or found.key == problem.key]
        if len(moved) != 1:
            continue
        diagnosis, origin = problem.diagnoses[0], moved[0].diagnoses[0]
        if origin.blame == "code":
            diagnosis.cause = diagnosis.cause.removesuffix(UNTRACED)
        if moved[0].key == problem.key:
            diagnosis.cause += f" {origin.cause}"
            diagnosis.column = origin.column or diagnosis.column
        else:
            diagnosis.cause = f"{origin.cause} That shows in {diagnosis.node}. {diagnosis.cause}"
            diagnosis.kind, diagnosis.column, diagnosis.line = "failed_test", origin.column, None
            problem.hint = ""
        if origin.line or not diagnosis.line:
            diagnosis.file, diagnosis.line = origin.file, origin.line
        diagnosis.node, diagnosis.blame = origin.node, "code" if origin.blame == "code" else diagnosis.blame
        problem.key, problem.hint = moved[0].key, f"{problem.hint} {moved[0].hint}".strip()
    return problems


def _error(build: Build, key: str) -> Problem:
    error = build.error(key)
    if build.kind(key) == "seed":
        problem = problem_at(build, key, key, "bad_source_data", f"The seed can't be loaded: {error}", "data")
        problem.diagnoses[0].source = build.name(key)
        return problem
    for parent in build.parents(key):
        if (
            build.kind(parent) == "source"
            and not build.table(parent)
            and build.nodes[parent]["identifier"].lower() in error.lower()
        ):
            cause = f"The source's table, {build.nodes[parent]['relation_name']}, can't be read: {error}"
            return problem_at(build, parent, key, "missing_source", cause, "unknown")
    found = unconvertible(build, key) if _CONVERSION.search(error) else None
    if found := found or mend(build, key):
        return found
    if not build.is_test(key):
        return engine_error(build, key) if key in build.compiled else _uncompiled(build, key, error)
    if fixture := _FIXTURE_COLUMN.search(error):
        models = [other for other in build.ancestors(key) if build.kind(other) == "model"]
        renamed = find_rename(build, with_starred(build, models), key, fixture[1])
        if isinstance(renamed, Problem):
            return renamed
    node = build.nodes[key].get("attached_node") or next(iter(build.parents(key)), key)
    return problem_at(
        build, node, key, "test_error", f"The test {build.name(key)} can't run: {error}", "unknown"
    )


def _uncompiled(build: Build, key: str, error: str) -> Problem:
    problem = problem_at(build, key, key, "jinja_error", f"dbt can't compile it: {error}")
    if named := re.search(r"'(\w+)'", error):
        diagnosis, text = problem.diagnoses[0], build.copy.texts.get(build.file(key), "")
        diagnosis.line = line_with(text, rf"\b{named[1]}\b")
        near = closest(named[1], Macros(build.copy.documents().values()).names, least=0.8)
        diagnosis.cause += f" It may mean {near[0]}." if near and near[0] != named[1] else ""
    return problem


def _merged(build: Build, problems: list[Problem]) -> list[Problem]:
    def identity(problem: Problem) -> tuple[str, ...]:
        first = problem.diagnoses[0]
        return problem.key, first.kind, first.cause if problem.is_data else "", *problem.files

    distinct: dict[tuple[str, ...], Problem] = {}
    for problem in problems:
        if distinct.setdefault(identity(problem), problem) is not problem:
            _absorb(build, distinct[identity(problem)], problem)
    return list(distinct.values())


def _absorb(build: Build, cause: Problem, effect: Problem) -> None:
    cause.failed += effect.failed
    cause.diagnoses[0].failures += map(build.name, effect.failed)
