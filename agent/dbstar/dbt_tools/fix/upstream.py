"""A column that is missing downstream because the model that makes it has misnamed it."""

from __future__ import annotations

from dbstar.dbt_tools.fix.candidates import rename_definition, written_as
from dbstar.dbt_tools.fix.names import Evidence, name_evidence
from dbstar.dbt_tools.fix.repair import Problem, problem_at
from dbstar.dbt_tools.fix.source_map import to_source
from dbstar.dbt_tools.fix.splice import spliced
from dbstar.dbt_tools.fix.usage import documented, is_well_spelt, last_built, named_downstream, vocabulary
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.reading import NameFault, Reading
from dbstar_profiling.naming.similarity import is_slip


def mend_upstream(build: Build, failed: str, reading: Reading) -> Problem | None:
    """None if nothing says that the fault lies upstream."""
    for fault in reading.faults():
        for model in _makers(build, reading, fault) if fault.kind == "unknown_column" else ():
            if problem := _mend(build, model, failed, fault.name):
                return problem
    return None


def left_out_upstream(build: Build, failed: str, reading: Reading) -> Problem | None:
    """For a column that no repair accounts for: the model that reads it and doesn't pass it on."""
    for fault in reading.faults()[:1]:
        for model in _makers(build, reading, fault) if fault.kind == "unknown_column" else ():
            inputs = [(parent, build.table(parent)) for parent in build.parents(model)]
            holder = next((parent for parent, table in inputs if table and table.column(fault.name)), None)
            table = build.table(model)
            if holder and table and not table.column(fault.name):
                cause = f"It doesn't pass on {build.name(holder)}.{fault.name}, which is read downstream."
                problem = problem_at(build, model, failed, "missing_column", cause)
                problem.hint = cause
                return problem
    return None


def _makers(build: Build, reading: Reading, fault: NameFault) -> list[str]:
    """The models whose columns reach the place of the fault under their own names."""
    qualifier, found = fault.uses[0].table.lower(), []
    for relation in fault.scope.relations:
        for column in relation.fields if qualifier in ("", relation.name.lower()) else ():
            stored = reading.stored(column)
            found += [build.owner(table) for table, name in stored if name.lower() == column.name.lower()]
    return [key for key in dict.fromkeys(found) if key and build.kind(key) == "model"]


def _mend(build: Build, model: str, failed: str, written: str) -> Problem | None:
    reading, wanted = build.reading(model), written.lower()
    if reading is None or wanted in reading.names:
        return None
    described, earlier = documented(build, model), last_built(build, model)
    is_expected = wanted in described or wanted in earlier
    words = vocabulary(build, [model] if build.is_test(failed) else [model, failed])
    named = named_downstream(build, model)
    rated = {}
    for position, name in enumerate(reading.names):
        if name in described or (name in named and wanted not in named):
            continue
        if is_slip(wanted, name):
            # Either side may hold the slip, and the last build may already have it.
            is_odd = not is_well_spelt(name, words)
            is_used = wanted in named and (is_expected or is_well_spelt(wanted, words))
            if wanted in earlier or (is_odd and is_used) or (wanted in described and wanted in named):
                rated[name] = Evidence.STRONG
            elif is_odd and wanted in described and name not in earlier:
                rated[name] = Evidence.FAIR if _is_plain(build, model, failed, wanted) else Evidence.WEAK
        elif wanted in described and (wanted in earlier or wanted in named):
            steps = [step.name.lower() for step in reading.steps(reading.outputs[position])]
            evidence = name_evidence(wanted, name, [build.name(model)])
            if wanted in steps or evidence >= Evidence.FAIR:
                rated[name] = Evidence.FAIR
            elif earlier[position : position + 1] == [wanted] and name not in earlier:
                rated[name] = Evidence.WEAK
    best = [name for name, evidence in rated.items() if evidence == max(rated.values())]
    if len(best) != 1:
        if wanted not in described:
            return None
        cause = f"It has no column {written}, which the project's YAML describes or tests."
        return problem_at(build, model, failed, "missing_column", cause)
    reader = "its tests read" if build.is_test(failed) else f"{build.name(failed)} reads"
    cause = f"Its column {best[0]} is meant to be called {written}, the name that {reader}."
    problem = problem_at(build, model, failed, "misnamed_column", cause)
    column = reading.output(best[0])
    splices = rename_definition(reading, column, written_as(written, best[0], "duckdb")) if column else []
    sources = {file: build.copy.texts[file] for file in build.source_files(model)}
    if splices and build.guard.check(spliced(reading.sql, splices)).query:
        problem.files, problem.evidence = to_source(reading.sql, splices, sources) or {}, rated[best[0]]
    return problem


def _is_plain(build: Build, model: str, failed: str, name: str) -> bool:
    """Whether a name is spelt with words that the project uses outside the YAML that tests it."""
    return is_well_spelt(name, vocabulary(build, [model, failed]))
