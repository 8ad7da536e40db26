"""Build, diagnose, patch, and rebuild what the patch affects, until nothing more can be done."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.dbt.results import DbtRun
from dbstar.dbt_tools.fix.diagnose import diagnose_errors, diagnose_tests
from dbstar.dbt_tools.fix.refs import foreseen_failure, read_parse_failure
from dbstar.dbt_tools.fix.repair import Problem
from dbstar.dbt_tools.scratch.build import Build, is_project_fault
from dbstar.workspace.run import Run
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.words import counted

_NO_UNIT_TESTS = "--exclude-resource-type=unit_test"
_STAND_IN = "{{ config(materialized='view', enabled=true) }} select 1 as dbstar_stand_in"


class FixLoop:
    def __init__(self, run: Run, build: Build, select: Sequence[str], exclude: Sequence[str]) -> None:
        self.run, self.build = run, build
        self.mended: list[Problem] = []
        self.remaining: list[Problem] = []
        self.rejections: list[str] = []
        self._select, self._exclude = list(select), list(exclude)
        self._fresh: set[str] = set()
        """Incremental models built from nothing, whose incremental branch has yet to run."""
        self._given_up: set[str] = set()

    def go(self) -> None:
        if not self._first_build():
            return
        for _ in range(self.run.limits.rounds):
            self.run.check_limits()
            if self._widen(only_missing=True) or self._build_past_unit_tests():
                continue
            self.remaining = diagnose_errors(self.build)
            if self._apply_rules() or self._widen(only_missing=False):
                continue
            self.remaining += diagnose_tests(self.build)
            if not (self._ask_debugger() or self._run_incrementally()):
                return
        raise LimitExceeded(f"The run has used its {self.run.limits.rounds} rounds (limits.rounds).")

    @property
    def is_partial(self) -> bool:
        return bool(self._select or self._exclude)

    def suits_debugger(self, problem: Problem) -> bool:
        """A rename that has changed values is for a person to decide."""
        build, diagnosis = self.build, problem.diagnoses[0]
        if not problem.key:
            return diagnosis.kind == "parse_error" and diagnosis.file in build.copy.texts
        return not problem.is_data and not problem.rename and build.is_patchable(problem.key)

    def patched(self) -> list[str]:
        return self.build.users_of([edit.path for edit in self.build.copy.changes()])

    def _first_build(self) -> bool:
        build, copy = self.build, self.build.copy
        self.run.progress("Building a copy of the project")
        for _ in range(self.run.limits.rounds):
            failure = foreseen_failure(copy, build.stand_ins) or self._parse_and_build()
            if failure is None:
                for problem in self.mended:
                    problem.key = next(iter(self.build.users_of(list(problem.files))), "")
                return True
            problem, missing = failure
            if problem.files:
                self._write(problem)
            elif missing and missing not in build.stand_ins:
                build.stand_ins.add(missing)
                copy.add("model-paths", "models", f"{missing}.sql", _STAND_IN)
            elif not self._mend_unparsed(problem):
                self.remaining = [problem]
                return False
        raise LimitExceeded(f"The run has used its {self.run.limits.rounds} rounds (limits.rounds).")

    def _mend_unparsed(self, problem: Problem) -> bool:
        file = problem.diagnoses[0].file or ""
        if self.run.workspace.llm is None or not self.suits_debugger(problem) or file in self._given_up:
            return False
        from dbstar.dbt_tools.fix.debugger import Debugger

        self._given_up.add(file)
        self.rejections += Debugger(self.run, self.build, self._rebuild).mend_unparsed(problem)
        if problem.files:
            problem.diagnoses[0].mended_by = "model"
            self.mended.append(problem)
        return bool(problem.files)

    def _parse_and_build(self) -> tuple[Problem, str | None] | None:
        """What keeps the project from parsing, if anything does."""
        # A stand-in must exist for the model that reads it to say which columns it wants.
        extra = sorted(self.build.stand_ins) if self._select else []
        run = self._dbt(["build"], [*self._select, *extra], self._exclude)
        if run.exit_status in (0, 1) and self.build.results:
            return None
        if run.succeeded:
            raise DbstarError("No model, seed or test is selected; check the selector with `dbt ls`.")
        if not is_project_fault(run):
            raise DbstarError(f"dbt can't build the project; correct what it says: {run.error}")
        return read_parse_failure(self.build.copy, run.error)

    def _dbt(self, args: list[str], select: Sequence[str], exclude: Sequence[str] = ()) -> DbtRun:
        build = self.build
        may_hold_tables = build.nodes or ENGINES[build.dialect].is_local
        existing = {table.parts for table in build.catalog} if may_hold_tables else set()
        run = build.run(args, select, exclude)
        for result in run.results:
            key = result.unique_id
            if key in build.nodes and build.materialized(key) == "incremental":
                table = build.table(key)
                is_new = "--full-refresh" in args or (table and table.parts not in existing)
                self._fresh = (
                    self._fresh | {key} if is_new and result.status == "success" else self._fresh - {key}
                )
        if run.results:
            failed = sum(build.has_failed(result.unique_id) for result in run.results)
            self.run.emit(
                "executed", f"dbt ran {counted(len(run.results), 'node')}; {failed or 'none'} failed"
            )
        return run

    def _build_nodes(self, keys: Sequence[str], flags: Sequence[str]) -> None:
        """The nodes, with those of their tests that the first build took in and that can run."""
        build = self.build
        broken = [key for key in build.failures() if build.has_erred(key) and not build.is_test(key)]
        blocked = set(build.downstream(key for key in broken if key not in keys))
        tests = [test for key in keys for test in build.children(key) if build.is_test(test)]
        keys = [*keys, *(test for test in tests if test in build.results and test not in blocked)]
        keys = [key for key in keys if _NO_UNIT_TESTS not in flags or build.kind(key) != "unit_test"]
        selectors = list(dict.fromkeys(map(build.selector, keys)))
        run = self._dbt(["build", "--indirect-selection=empty", *flags], selectors)
        ran = {result.unique_id for result in run.results}
        # dbt reports success when a selector matches nothing.
        if unrun := [key for key in keys if key not in ran and build.materialized(key) != "ephemeral"]:
            reason = "it wasn't selected" if run.succeeded else run.error
            raise LimitExceeded(f"dbt didn't build {unrun[0]} again: {reason}")

    def _rebuild(self, files: list[str], may_be_last: bool = False) -> None:
        build = self.build
        stale = set(build.downstream(self.build.users_of(files)))
        broken = [key for key in build.failures() if build.has_erred(key) and key not in stale]
        blocked = set(build.downstream(broken))
        wanted = [key for key in build.results if key in stale or key in build.skipped()]
        for key in wanted:
            build.results[key].status = "skipped"
        self.run.progress(f"Rebuilding what depends on {', '.join(files)}")
        keys = [key for key in wanted if key not in blocked]
        # An incremental model may hold rows from the broken code, and would hide a wrong patch in old rows.
        if any(build.materialized(key) not in ("view", "table", "test", "") for key in keys):
            self._build_nodes(keys, ["--full-refresh"])
        elif keys:
            # The second runs that are due can join the last rebuild, which spares a start of dbt.
            due = self._fresh - blocked if may_be_last and stale.issuperset(build.failures()) else set()
            self._build_nodes([*keys, *sorted(due)], [])

    def _write(self, problem: Problem) -> None:
        for file, text in problem.files.items():
            self.build.copy.write(file, text)
        for diagnosis in problem.diagnoses:
            diagnosis.mended_by = "rule"
            self.run.emit("repairing", f"Patching {diagnosis.node}. {diagnosis.cause}")
        self.mended.append(problem)

    def _apply_rules(self) -> bool:
        files: list[str] = []
        for problem in self.remaining:
            # A second patch of one file was made from its old text, so it waits for the next round.
            if problem.files and not problem.files.keys() & set(files):
                self._write(problem)
                files += problem.files
        if files:
            self.remaining = [problem for problem in self.remaining if not problem.files]
            self._rebuild(files, may_be_last=True)
        return bool(files)

    def _widen(self, only_missing: bool) -> bool:
        """Build beyond the selection: first what a failure lacks, then all that its lineage runs through."""
        build = self.build
        upstream = dict.fromkeys(other for key in build.failures() for other in build.ancestors(key))
        unbuilt = [
            key
            for key in upstream
            if key not in build.results
            and build.kind(key) in ("model", "seed")
            and build.materialized(key) != "ephemeral"
            if not (only_missing and build.table(key))
        ]
        if not unbuilt:
            return False
        self.run.progress(f"Building {counted(len(unbuilt), 'node')} upstream of the failures")
        again = [key for key in build.results if not build.is_test(key) and key in build.downstream(unbuilt)]
        self._build_nodes([*unbuilt, *again], [])
        return True

    def _build_past_unit_tests(self) -> bool:
        """dbt skips a model whose unit test fails, and so doesn't say what is wrong with the model itself."""
        build, skipped = self.build, set(self.build.skipped())
        failed = [key for key in build.failures() if build.kind(key) == "unit_test"]
        held = [model for test in failed for model in build.parents(test) if model in skipped]
        broken = (key for key in build.failures() if build.has_erred(key) and not build.is_test(key))
        waiting = skipped.intersection(build.downstream(held)).difference(build.downstream(broken))
        if waiting.isdisjoint(held):
            return False
        self.run.progress("Building the models that their unit tests held back")
        self._build_nodes(sorted(waiting), [_NO_UNIT_TESTS])
        return not set(held) <= set(build.skipped())

    def _ask_debugger(self) -> bool:
        build = self.build
        if self.run.workspace.llm is None:
            return False
        from dbstar.dbt_tools.fix.debugger import Debugger

        for problem in self.remaining:
            if problem.key in self._given_up or not self.suits_debugger(problem):
                continue
            key = problem.key
            rejections = Debugger(self.run, build, self._rebuild).mend(problem)
            self.rejections += rejections
            if problem.files:
                problem.diagnoses[0].mended_by = "model"
                self.mended.append(problem)
                self.remaining.remove(problem)
                return True
            self._given_up.add(key)
        return False

    def _run_incrementally(self) -> bool:
        build = self.build
        keys = [
            key
            for key in sorted(self._fresh)
            if key in build.results and build.results[key].status == "success"
        ]
        self._fresh = set()
        if keys and not self.remaining:
            self.run.progress(f"Running {counted(len(keys), 'incremental model')} a second time")
            self._build_nodes(keys, [])
        return bool(keys) and not self.remaining
