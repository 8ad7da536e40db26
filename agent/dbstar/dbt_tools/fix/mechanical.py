"""Mends what needs no model: names, refs and GROUP BY. Where several repairs bind, the data chooses."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from dbstar.dbt_tools.compare.rows import Pair
from dbstar.dbt_tools.fix.candidates import Candidate
from dbstar.dbt_tools.fix.grouping import for_grouping
from dbstar.dbt_tools.fix.moved import first_differing_line
from dbstar.dbt_tools.fix.names import Evidence
from dbstar.dbt_tools.fix.places import line_with, place_error
from dbstar.dbt_tools.fix.refs import for_refs, no_such_model, repoint
from dbstar.dbt_tools.fix.renames import find_rename, left_out_upstream, makers, unproven
from dbstar.dbt_tools.fix.repair import Problem, Rename, Risk, problem_at
from dbstar.dbt_tools.fix.result import Diagnosis
from dbstar.dbt_tools.fix.solutions import Search, Solution
from dbstar.dbt_tools.fix.source_map import to_source
from dbstar.dbt_tools.fix.spelling import odd_words
from dbstar.dbt_tools.fix.splice import Splice
from dbstar.dbt_tools.fix.usage import documented, last_built, named_downstream, vocabulary
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.project_copy import ITSELF
from dbstar.dbt_tools.scratch.reading import Reading, span
from dbstar.dbt_tools.scratch.sandbox import Rows
from dbstar.probes.wording import listed
from dbstar_profiling.catalog import Column, Table, quote, text_literal
from dbstar_profiling.words import stems

_MOST_TRIED = 40
_SHOWN_RIVALS = 4
_SETTLED_BY_EQUAL_ROWS = {"ambiguous_column", "misspelt_column", "misspelt_table", "group_by"}


def mend(build: Build, key: str) -> Problem | None:
    """For a node that didn't run. None if its fault isn't of a mechanical kind."""
    reading = build.reading(key)
    if reading is None or reading.resolver is None:
        return None
    renames = []
    for fault in [] if build.missing_refs(key) else reading.faults():
        models = makers(build, reading, fault) if fault.kind == "unknown_column" else []
        found = find_rename(build, models, key, fault.name)
        if isinstance(found, Problem):
            return found
        renames += [found] if found else []
    if build.kind(key) != "model":
        return None
    problem = _Mender(build, key, reading, renames).mend()
    if renames and not (problem and problem.files) and not renames[0].is_mere:
        return unproven(
            build, renames[0], key, "Reading it by the new name doesn't give the last build's rows."
        )
    return problem


class _Mender:
    def __init__(self, build: Build, key: str, reading: Reading, renames: list[Rename]) -> None:
        self.build, self.key, self.reading, self.renames = build, key, reading, renames
        self.search = Search(build.catalog, self._former_names, build.count)
        self.before = build.before(key)
        self._matches: dict[str, bool | None] = {}

    def mend(self) -> Problem | None:
        build, reading, search = self.build, self.reading, self.search
        is_missing = bool(build.missing_refs(self.key))
        likely = [] if is_missing else self._distinct(search.solve(reading))
        if likely and self._best(likely)[0].evidence == Evidence.STRONG:
            sure = self._best(likely)
            if len(sure) == 1 and self._reproduces(sure[0]) is not False:
                return self._problem(sure[0], is_alone=True)
        wider = likely
        if is_missing or any(fault.kind == "unknown_column" for fault in reading.faults()):
            # Where a column is known to have been renamed, the ref is not what is wrong.
            refs = [] if self.renames else for_refs(build, self.key, reading)
            swaps = search.after(reading, refs, mend_more=is_missing)
            guesses = [] if is_missing else search.solve(reading, guess=True)
            wider = self._distinct([*swaps, *likely, *guesses])
        left_out = None if is_missing or self.renames else left_out_upstream(build, self.key, reading)
        if not wider:
            return left_out or self._unmended([])
        wider.sort(key=lambda solution: -solution.evidence)
        is_exhaustive = search.is_complete and len(wider) <= _MOST_TRIED
        confirmed = [solution for solution in wider[:_MOST_TRIED] if self._reproduces(solution)]
        chosen = self._one_of(self._best(confirmed), are_equal=True) if confirmed else None
        if chosen and (chosen.evidence >= Evidence.FAIR or is_exhaustive):
            return self._problem(chosen, is_alone=len(self._best(wider)) == 1)
        rivals = self._best(confirmed or [s for s in wider if not self._skips_a_layer(s, wider)])
        if rivals[0].evidence == Evidence.WEAK:
            if left_out and not confirmed:
                return left_out
            rivals = self._likeliest_guesses(rivals) if is_exhaustive and not confirmed else rivals
            is_refuted = len(rivals) == 1 and self._reproduces(rivals[0]) is False
            # Grouping by what has lost its aggregate builds too, and would only add faults downstream.
            is_regrouped = any(step.kind == "group_by" for step in rivals[0].steps)
            is_refuted |= is_regrouped and not any(map(build.before, build.downstream([self.key])))
            if len(rivals) > 1 or is_refuted or not is_exhaustive:
                return self._unmended([] if is_refuted else rivals)
        passing = [s for s in rivals[:_MOST_TRIED] if len(rivals) == 1 or self._passes_tests(s)]
        chosen = self._one_of(passing, are_equal=False) if len(rivals) <= _MOST_TRIED else None
        if chosen is None:
            return self._unmended(passing or rivals)
        problem = self._problem(chosen, is_alone=len(rivals) == 1 and (not is_missing or len(wider) == 1))
        # Every way to settle an ambiguous name gives the same rows.
        if len(passing) == len(rivals) > 1 and {step.kind for step in chosen.steps} <= _SETTLED_BY_EQUAL_ROWS:
            problem.risk = max(
                Risk.LOW if step.kind == "ambiguous_column" else step.risk for step in chosen.steps
            )
        return problem

    @staticmethod
    def _best(solutions: list[Solution]) -> list[Solution]:
        strongest = max(solution.evidence for solution in solutions)
        return [solution for solution in solutions if solution.evidence == strongest]

    def _distinct(self, solutions: Sequence[Solution]) -> list[Solution]:
        """For each choice, the way of writing it whose column names the project expects."""
        ways: dict[tuple[str, ...], list[Solution]] = {}
        for solution in solutions:
            ways.setdefault(
                (*solution.choices, str(solution.steps[0].new_ref and solution.splices)), []
            ).append(solution)
        return [max(group, key=self._fit) if len(group) > 1 else group[0] for group in ways.values()]

    def _fit(self, solution: Solution) -> tuple[int, ...]:
        names = solution.reading.names
        *expected, words = self._expected
        oddness = sum(odd_words(name, words) for name in names)
        return (*(sum(name in wanted for name in names) for wanted in expected), -oddness)

    @cached_property
    def _expected(self) -> list[set[str]]:
        build, key = self.build, self.key
        return [
            documented(build, key),
            set(last_built(build, key)),
            named_downstream(build, key),
            vocabulary(build, [key]),
        ]

    def _skips_a_layer(self, solution: Solution, rivals: list[Solution]) -> bool:
        """Whether it reads a source that the rest of the project reads only through a rival's model."""
        build, swap = self.build, solution.steps[0].new_ref
        if swap is None or not build.is_data(swap[1]):
            return False
        readers = [key for key in build.children(swap[1]) if build.kind(key) == "model"]
        offered = {rival.steps[0].new_ref for rival in rivals if rival.evidence >= solution.evidence}
        return len(readers) == 1 and (swap[0], readers[0]) in offered

    def _likeliest_guesses(self, guesses: list[Solution]) -> list[Solution]:
        """A renamed column isn't otherwise read by the model, and often keeps a word of its name."""
        written = {word for fault in self.reading.faults() for word in stems(fault.name)}
        unused = [
            solution
            for solution in guesses
            if all(step.is_unused or step.evidence > Evidence.WEAK for step in solution.steps)
        ] or guesses
        passing = [solution for solution in unused if self._passes_tests(solution)] or unused
        renames = (solution for solution in passing if not solution.steps[0].new_ref)
        alike = [s for s in renames if all(stems(choice) & written for choice in s.choices)]
        return alike or passing

    def _one_of(self, rivals: list[Solution], are_equal: bool) -> Solution | None:
        """Rivals that give the same rows are one repair, if they only read one column by different routes."""
        if len(rivals) <= 1:
            return next(iter(rivals), None)
        shared = set.intersection(*(set(solution.choices) for solution in rivals))
        contested = [step for solution in rivals for step in solution.steps if step.choice not in shared]
        swaps = [solution for solution in rivals if solution.steps[0].new_ref]
        if len(swaps) == 1 and len(rivals) == 2:
            rivals = [*swaps, *(solution for solution in rivals if solution is not swaps[0])]
        elif swaps or any(step.kind != "ambiguous_column" for step in contested):
            return None
        first, *others = (self._rows(solution) for solution in rivals)
        if first is None or not (are_equal or self.build.count(f"SELECT 1 FROM {first.sql} AS r")):
            return None
        names = list(first.by_name)
        for other in () if are_equal else others:
            if (
                other is None
                or list(other.by_name) != names
                or Pair(self.build, first, other).unmatched(names) != (0, 0)
            ):
                return None
        return rivals[0]

    def _rows(self, solution: Solution) -> Rows | None:
        """None if its rows would say nothing of the repair, or if the guard refuses it."""
        reading = solution.reading
        sql, unused = reading.whole_history(self.build.table(self.key))
        shift = 0
        for splice in solution.splices:
            if any(start <= splice.start + shift < end for start, end in unused):
                return None
            shift += len(splice.text) - (splice.end - splice.start)
        query = self.build.guard.check(sql).query
        known = self.before.by_name if self.before else {}
        columns = [
            Column(o.name, known[n].type if n in known else "")
            for o, n in zip(reading.outputs, reading.names, strict=True)
        ]
        return Rows(f"({query.sql}\n)", columns) if query else None

    def _reproduces(self, solution: Solution) -> bool | None:
        """Whether it gives the rows of the last build; None if there is nothing to compare."""
        sql, before = solution.reading.sql, self.before
        if sql not in self._matches:
            rows = self._rows(solution) if before and self._has_history else None
            self._matches[sql] = None
            if before and rows and before.by_name.keys() <= rows.by_name.keys():
                self._matches[sql] = Pair(self.build, before, rows).unmatched(list(before.by_name)) == (0, 0)
        return self._matches[sql]

    @cached_property
    def _has_history(self) -> bool:
        return bool(self.before and self.build.count(f"SELECT 1 FROM {self.before.sql} AS r LIMIT 1"))

    def _passes_tests(self, solution: Solution) -> bool:
        """The model's own simple tests, which dbt didn't compile since the model failed."""
        rows = self._rows(solution)
        if rows is None:
            return True
        breaches = [f"count({quote(column.name)}) * 0" for column in rows.columns if column.name]
        for kind, arguments in self.build.tests_of(self.key):
            column = rows.by_name.get(str(arguments.get("column_name")).strip('"').lower())
            name = quote(column.name) if column else ""
            if column and kind == "not_null":
                breaches.append(f"count(*) - count({name})")
            elif column and kind == "unique":
                breaches.append(f"count({name}) - count(DISTINCT {name})")
            elif column and kind == "accepted_values" and isinstance(arguments.get("values"), list):
                texts = [str(value) for value in arguments["values"]]
                if arguments.get("quote", True) and not any("{{" in text for text in texts):
                    values = ", ".join(text_literal(text, self.build.dialect) for text in texts)
                    breaches.append(f"count(CASE WHEN {name} NOT IN ({values}) THEN 1 END)")
        found = self.build.ask(f"SELECT {', '.join(breaches)} FROM {rows.sql} AS tested")
        return bool(found) and not any(found[0] if found else ())

    def _former_names(self, table: Table, column: str) -> list[str]:
        owner = self.build.owner(table)
        reading = self.build.reading(owner) if owner and owner != self.key else None
        output = reading.output(column) if reading else None
        if reading is None or output is None:
            return []
        stored = reading.stored(output)
        further = self._former_names(*stored[0]) if stored and stored[0][0] is not table else []
        renamed = [each.old for each in self.renames if (each.model, each.new) == (owner, column.lower())]
        return [step.name for step in reading.steps(output)] + renamed + further

    def _rename_of(self, step: Candidate) -> Rename | None:
        names = (step.column or "").lower(), step.choice.strip('"').lower()
        return next((rename for rename in self.renames if (rename.old, rename.new) == names), None)

    def _risk(self, solution: Solution, is_alone: bool) -> Risk:
        has_same_columns = self.before and self.before.by_name.keys() == set(solution.reading.names)
        if has_same_columns and self._reproduces(solution):
            return Risk.NONE
        renames = [self._rename_of(step) for step in solution.steps]
        risks = (
            (Risk.NONE if rename.is_mere else Risk.HIGH) if rename else step.risk
            for step, rename in zip(solution.steps, renames, strict=True)
        )
        return max(risks) if is_alone else Risk.HIGH

    def _problem(self, solution: Solution, is_alone: bool) -> Problem:
        """`is_alone` if no other solution is as likely."""
        build, key = self.build, self.key
        steps = {step.cause: step for step in solution.steps}.values()
        problem, *others = (
            problem_at(build, key, key, step.kind, step.cause, column=step.column) for step in steps
        )
        problem.diagnoses += [other.diagnoses[0] for other in others]
        verdict = build.guard.check(solution.reading.sql)
        swap = solution.steps[0] if solution.steps[0].new_ref else None
        sources = {file: build.copy.texts[file] for file in build.source_files(key)}
        splices = [splice for splice in solution.splices if not swap or splice not in swap.edits]
        changed = to_source(self.reading.sql, splices, sources)
        files = sources | (changed or {})
        if verdict.query is None:
            problem.diagnoses[-1].cause += f" The guard refuses the mended SQL: {verdict.findings[0].message}"
        elif changed is None or (swap and not repoint(build, key, swap, files)):
            problem.diagnoses[
                -1
            ].cause += " Jinja or a package writes that SQL, so it must be changed by hand."
        else:
            problem.files = {file: text for file, text in files.items() if text != sources[file]}
            problem.risk = self._risk(solution, is_alone)
            problem.rename = next(filter(None, map(self._rename_of, steps)), None)
            guesses = (step for step in steps if step.risk == Risk.HIGH)
            problem.reads = [
                (build.owner(table) or "", name) for step in guesses for table, name in step.reads
            ]
            for diagnosis in problem.diagnoses if len(problem.files) == 1 else ():
                diagnosis.file = next(iter(problem.files))
                if others and diagnosis.column:
                    diagnosis.line = line_with(sources[diagnosis.file], rf"\b{re.escape(diagnosis.column)}\b")
        return problem

    def _unmended(self, rivals: list[Solution]) -> Problem | None:
        build, key = self.build, self.key
        findings = self.reading.findings or build.guard.check(self.reading.sql).findings
        kinds = ("unknown_column", "ambiguous_column", "group_by")
        if missing := build.missing_refs(key):
            kind, cause = "wrong_ref", f"{no_such_model(build, missing[0])}."
        elif finding := next((finding for finding in findings if finding.check in kinds), None):
            kind, cause = finding.check, finding.message
        else:
            return None
        if 1 < len(rivals) <= _SHOWN_RIVALS:
            choices = listed((" with ".join(solution.choices) for solution in rivals), "or")
            cause += f" It builds with {choices}, and the data doesn't tell which is meant."
        else:
            cause += " The data confirms no repair."
        problem = problem_at(build, key, key, kind, cause)
        problem.hint, diagnosis = cause, problem.diagnoses[0]
        if missing:
            written = re.escape(build.name(missing[0]).removesuffix(ITSELF))
            diagnosis.line = line_with(build.copy.texts.get(build.file(key), ""), rf"ref\(\W*{written}\b")
        elif faults := self.reading.faults():
            diagnosis.column = faults[0].name.lower()
            self._place(diagnosis, span(faults[0].uses[0].this))
        elif grouping := for_grouping(self.reading, build.count):
            diagnosis.column = grouping[0].column and grouping[0].column.lower()
        else:
            place_error(build, key, diagnosis)
        return problem

    def _place(self, diagnosis: Diagnosis, where: tuple[int, int]) -> None:
        """By seeing where in the source an edit of that part of the compiled SQL would fall."""
        sources = {file: self.build.copy.texts[file] for file in self.build.source_files(self.key)}
        for file, text in (to_source(self.reading.sql, [Splice(*where, "?")], sources) or {}).items():
            diagnosis.file, diagnosis.line = file, first_differing_line(sources[file], text)
