"""A column that is missing downstream because the model that makes it now calls it something else.

The rule: a rename is carried into the models that read the column, and each keeps its own column names.
It is undone instead if the project's YAML or tests still promise the old name, for the model itself or
for one that passes the column on with a star. A slip is corrected where it was made.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from dbstar.dbt_tools.compare.comparison import Comparison
from dbstar.dbt_tools.compare.result import DataDiff, Total
from dbstar.dbt_tools.fix.candidates import rename_definition, written_as
from dbstar.dbt_tools.fix.confirm import is_same_text
from dbstar.dbt_tools.fix.names import Evidence, name_evidence
from dbstar.dbt_tools.fix.repair import Problem, Rename, Risk, problem_at
from dbstar.dbt_tools.fix.source_map import to_source
from dbstar.dbt_tools.fix.splice import spliced
from dbstar.dbt_tools.fix.usage import documented, is_well_spelt, last_built, named_downstream, vocabulary
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.git import committed_text
from dbstar.dbt_tools.scratch.reading import NameFault, Reading
from dbstar.probes.wording import listed
from dbstar.sql.scope import Field
from dbstar_profiling.catalog import quote
from dbstar_profiling.naming import names_identifier
from dbstar_profiling.naming.quantities import MEASURING_UNITS, PERCENTS, SCALES
from dbstar_profiling.naming.similarity import is_restyled, is_slip
from dbstar_profiling.words import split_name, stems

_UNITS = SCALES | MEASURING_UNITS | PERCENTS


def makers(build: Build, reading: Reading, fault: NameFault) -> list[str]:
    """The models whose columns reach the place of the fault under their own names."""
    qualifier = fault.uses[0].table.lower()
    relations = (r for r in fault.scope.relations if qualifier in ("", r.name.lower()))
    columns = [column for relation in relations for column in relation.fields]
    inlined = [
        parent
        for column in columns
        for step in reading.steps(column)
        if isinstance(step, Field) and step.relation and step.relation.node
        if (parent := build.inlined_as(step.relation.node.name))
    ]
    return with_starred(build, [*inlined, *_owners(build, reading, columns)])


def with_starred(build: Build, models: Iterable[str]) -> list[str]:
    """The models, and those whose columns they pass on with a star."""
    found = list(dict.fromkeys(models))
    for model in found:
        found += [other for other in _starred_parents(build, model) if other not in found]
    return found


def find_rename(build: Build, models: Iterable[str], failed: str, written: str) -> Rename | Problem | None:
    """A rename for the readers to follow, or else a problem at the model that made it."""
    old = written.lower()
    for model in sorted(models, key=lambda key: len(build.ancestors(key))):
        reading = build.reading(model)
        if reading is None or reading.findings or old in reading.names:
            continue
        found = _Successor(build, model, reading, failed, old).find()
        if isinstance(found, Rename) and (is_slip(old, found.new) or _is_promised(build, found)):
            return _undone(build, found, failed, reading)
        if found:
            return found
    return None


def left_out_upstream(build: Build, failed: str, reading: Reading) -> Problem | None:
    """For a column that no repair accounts for: the model that reads it and doesn't pass it on."""
    for fault in reading.faults()[:1]:
        for model in reversed(makers(build, reading, fault)) if fault.kind == "unknown_column" else ():
            inputs = [(parent, build.table(parent)) for parent in build.parents(model)]
            holder = next((parent for parent, table in inputs if table and table.column(fault.name)), None)
            table = build.table(model)
            if holder and table and not table.column(fault.name):
                cause = f"It doesn't pass on {build.name(holder)}.{fault.name}, which is read downstream."
                return _unmended(build, model, failed, "missing_column", cause, fault.name)
    return None


def unproven(build: Build, rename: Rename, failed: str, reason: str) -> Problem:
    """For a rename that may have changed the values too."""
    reader = "its tests read" if build.is_test(failed) else f"{build.name(failed)} reads"
    start = f"It has {rename.new} in place of {rename.old}, which {reader}"
    problem = _unmended(build, rename.model, failed, "changed_column", f"{start}. {reason}", rename.new)
    problem.hint, problem.rename = f"{start}, and its values may have changed too.", rename
    return problem


class _Successor:
    def __init__(self, build: Build, model: str, reading: Reading, failed: str, old: str) -> None:
        self.build, self.model, self.reading, self.failed, self.old = build, model, reading, failed, old
        self.described, self.earlier = documented(build, model), last_built(build, model)
        self.own = [c.name.lower() for c in reading.outputs if not reading.is_starred(c)]

    def find(self) -> Rename | Problem | None:
        build, model, old = self.build, self.model, self.old
        if new := next(filter(self._is_only_renamed_since_commit, self.own), None):
            return Rename(model, old, new, is_mere=True)
        if old in self.earlier and model in build.built():
            return self._by_last_build(Comparison(build, [model]).diff(model))
        new = self._by_name(self.own)
        if new is None:
            cause = f"It has no column {old}, which the project's YAML describes or tests."
            is_described = old in self.described
            return (
                _unmended(build, model, self.failed, "missing_column", cause, old) if is_described else None
            )
        # No arithmetic is done on a key.
        rename = Rename(model, old, new, names_identifier(old) and old in self._earlier_names(new))
        if (set(split_name(old)) ^ set(split_name(new))) & _UNITS and not self._has_later_builds():
            return unproven(
                build, rename, self.failed, "The names give other units, so it is no mere rename."
            )
        return rename

    def _by_last_build(self, diff: DataDiff) -> Rename | Problem | None:
        build, model, old = self.build, self.model, self.old
        if new := diff.columns_renamed.get(old):
            return Rename(model, old, new, is_mere=True) if new in self.own else None
        added = [n for n in diff.columns_added if n in self.own and n not in diff.columns_renamed.values()]
        in_place = self.reading.names[self.earlier.index(old) :][:1]
        new = self._by_name(added) or next((name for name in added if [name] == in_place), None)
        if new is None and not self.own:
            return None
        if new is None:
            cause = f"It no longer has the column {old}, which its last build has and others read."
            return _unmended(build, model, self.failed, "missing_column", cause, old)
        rename, before = Rename(model, old, new, is_mere=False), build.before(model)
        stored = quote(before.by_name[old].name if before else old)
        found = build.ask(f"SELECT count({stored}) FROM {before.sql} AS was") if before else None
        if not (found and found[0][0]):
            return rename
        after = next((total.after for total in diff.totals if total.column == new), None)
        sums = build.ask(f"SELECT sum({stored}) FROM {before.sql} AS was") if before and after else None
        figures = f": the total goes from {Total(new, sums[0][0], after)}" if sums else ""
        reason = f"That is no mere rename, as the values differ from the last build's{figures}."
        lost = [name for name in diff.columns_removed if name not in (old, *diff.columns_renamed)]
        reason += f" It has lost {listed(lost)} too." if lost else ""
        return unproven(build, rename, self.failed, reason)

    def _by_name(self, names: list[str]) -> str | None:
        build, model, old = self.build, self.model, self.old
        named = named_downstream(build, model)
        is_expected = old in self.described or old in self.earlier
        rated = {}
        for name in names:
            if is_slip(old, name):
                if self._holds_slip(name, named):
                    rated[name] = Evidence.STRONG
            elif old in self._earlier_names(name):
                rated[name] = Evidence.STRONG if stems(old) <= stems(name) else Evidence.FAIR
            elif name in named and not is_expected:
                continue
            elif name_evidence(old, name, [build.name(model)]) >= Evidence.FAIR or is_restyled(old, name):
                rated[name] = Evidence.FAIR
            elif stems(old) < stems(name) or (is_expected and stems(old) & stems(name)):
                rated[name] = Evidence.WEAK
        # A column that the last build or the YAML already has beside the old one didn't replace it.
        beside = {
            *(self.earlier if old in self.earlier else ()),
            *(self.described if old in self.described else ()),
        }
        rated = {name: evidence for name, evidence in rated.items() if name not in beside}
        best = [name for name, evidence in rated.items() if evidence == max(rated.values())]
        return best[0] if len(best) == 1 else None

    def _holds_slip(self, name: str, named: set[str]) -> bool:
        """Either side may hold the slip, and the last build may already have it."""
        build, old = self.build, self.old
        if name in self.described or (name in named and old not in named):
            return False
        words = vocabulary(build, [self.model] if build.is_test(self.failed) else [self.model, self.failed])
        is_described = old in self.described
        is_used = old in named and (is_described or is_well_spelt(old, words))
        is_odd = not is_well_spelt(name, words)
        return (
            old in self.earlier or (is_odd and (is_used or is_described)) or (is_described and old in named)
        )

    def _earlier_names(self, name: str) -> list[str]:
        column = self.reading.output(name)
        return [step.name.lower() for step in self.reading.steps(column)] if column else []

    def _is_only_renamed_since_commit(self, new: str) -> bool:
        """Whether calling the column by its old name again gives the committed file."""
        build, file = self.build, self.build.file(self.model)
        text = build.copy.texts.get(file, "")
        committed = committed_text(build.copy.project.directory, file) if _has_word(text, new) else None
        if not committed or _has_word(committed, new) or not _has_word(committed, self.old):
            return False
        unaliased = re.sub(rf"(?i)\b({re.escape(self.old)})\s+as\s+{re.escape(new)}\b", r"\1", text)
        respelt = (re.sub(rf"(?i)\b{re.escape(new)}\b", self.old, each) for each in (text, unaliased))
        return any(is_same_text(committed.lower(), each.lower()) for each in respelt)

    def _has_later_builds(self) -> bool:
        build = self.build
        later = (key for key in build.downstream([self.model])[1:] if build.kind(key) == "model")
        return any(map(build.before, later))


def _undone(build: Build, rename: Rename, failed: str, reading: Reading) -> Problem:
    model, old, new = rename.model, rename.old, rename.new
    reader = "its tests read" if build.is_test(failed) else f"{build.name(failed)} reads"
    cause = f"Its column {new} is meant to be called {old}, the name that {reader}."
    if not is_slip(old, new):
        cause = (
            f"It renames {old} to {new}, while the project's YAML or tests still promise {old}, "
            "so the rename is undone. To keep it, change those first."
        )
    problem = problem_at(build, model, failed, "misnamed_column", cause, column=old)
    column = reading.output(new)
    splices = rename_definition(reading, column, written_as(old, new, "duckdb")) if column else []
    sources = {file: build.copy.texts[file] for file in build.source_files(model)}
    if splices and not Reading(spliced(reading.sql, splices), build.catalog).findings:
        problem.files = to_source(reading.sql, splices, sources) or {}
        # `amount AS amount` is what undoing `amount AS total` leaves.
        repeated = re.compile(rf"(?i)(?<![\w.])((?:\w+\.)?{re.escape(old)})\s+as\s+{re.escape(old)}\b")
        for file, text in problem.files.items():
            lines = zip(sources[file].split("\n"), text.split("\n"), strict=True)
            problem.files[file] = "\n".join(b if a == b else _plain(repeated, b) for a, b in lines)
    problem.risk = Risk.NONE if rename.is_mere else Risk.LOW if is_slip(old, new) else Risk.HIGH
    problem.reads, problem.rename = [(model, old)], rename
    return problem


def _plain(repeated: re.Pattern[str], line: str) -> str:
    match = repeated.search(line)
    stands_alone = match and not line[: match.start()].strip(" \t,")
    return repeated.sub(r"\1", line) if stands_alone else line


def _is_promised(build: Build, rename: Rename) -> bool:
    model, old = rename.model, rename.old
    if rename.new in documented(build, model) and old not in documented(build, model):
        return False
    later = [key for key in build.downstream([model]) if build.kind(key) == "model"]
    passers = [key for key in later if model in with_starred(build, [key])]
    for key in passers:
        readers = [
            build.manifest.get("semantic_models", {}).get(child) for child in build.manifest["child_map"][key]
        ]
        texts = [
            json.dumps([part.get("expr") or part["name"] for part in _elements(r)]) for r in readers if r
        ]
        tests = [build.nodes[child] for child in build.children(key) if build.kind(child) == "test"]
        texts += [json.dumps(test.get("test_metadata") or test["raw_code"]) for test in tests]
        for unit in build.manifest["unit_tests"].values():
            given = [part for part in unit["given"] if _has_word(part["input"], build.name(key))]
            texts += [
                json.dumps([given, unit["expect"] if key in build.parents(unit["unique_id"]) else None])
            ]
        if old in documented(build, key) or _has_word(" ".join(texts), old):
            return True
    return False


def _elements(semantic_model: dict[str, list[dict[str, str]]]) -> list[dict[str, str]]:
    return [
        part for kind in ("entities", "dimensions", "measures") for part in semantic_model.get(kind) or []
    ]


def _starred_parents(build: Build, model: str) -> list[str]:
    reading = build.reading(model)
    if reading is None:
        # It was skipped, so only its source can tell.
        has_star = re.search(r"\w\.\*", build.nodes[model].get("raw_code") or "")
        return [key for key in build.parents(model) if has_star and build.kind(key) == "model"]
    return _owners(build, reading, [column for column in reading.outputs if reading.is_starred(column)])


def _owners(build: Build, reading: Reading, columns: list[Field]) -> list[str]:
    stored = ((table, name, column) for column in columns for table, name in reading.stored(column))
    owners = (build.owner(table) for table, name, column in stored if name.lower() == column.name.lower())
    return [key for key in dict.fromkeys(owners) if key and build.kind(key) == "model"]


def _unmended(build: Build, model: str, failed: str, kind: str, cause: str, column: str) -> Problem:
    problem = problem_at(build, model, failed, kind, cause, column=column)
    problem.hint = cause
    return problem


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?i)\b{re.escape(word)}\b", text))
