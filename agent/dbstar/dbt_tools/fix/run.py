"""One run of `dbt fix`: its loop, the evidence for each mend, and the verdict."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.core.errors import LimitExceeded
from dbstar.core.events import Listener
from dbstar.core.findings import Check, Outcome
from dbstar.core.meter import Cancellation
from dbstar.dbt.edits import Edit, patch_of
from dbstar.dbt_tools.compare.comparison import Comparison
from dbstar.dbt_tools.fix.confirm import against_last_build, doubt
from dbstar.dbt_tools.fix.loop import FixLoop
from dbstar.dbt_tools.fix.moved import first_differing_line, first_edited_line, moved_at
from dbstar.dbt_tools.fix.places import complete
from dbstar.dbt_tools.fix.renames import unproven
from dbstar.dbt_tools.fix.repair import Problem, Risk
from dbstar.dbt_tools.fix.result import Diagnosis, FixResult, FixStatus
from dbstar.dbt_tools.scratch.session import scratch_session
from dbstar.probes.wording import listed
from dbstar.workspace import Workspace
from dbstar_profiling.words import counted

Selectors = str | Sequence[str] | None


def fix_project(
    workspace: Workspace,
    select: Selectors,
    exclude: Selectors,
    apply: bool,
    listener: Listener | None,
    cancellation: Cancellation | None,
) -> FixResult:
    with scratch_session(workspace, "dbt fix", listener, cancellation) as session:
        conclusion = _Conclusion(FixLoop(session.run, session.build, _listed(select), _listed(exclude)))
        result = conclusion.reach()
        session.outcome = result.status, result.text
        if apply and conclusion.verified:
            session.apply(conclusion.verified)
            result.applied = True
    result.usage, result.dbt_runs = session.usage, session.build.sandbox.runs
    return result


def _listed(selectors: Selectors) -> list[str]:
    return [selectors] if isinstance(selectors, str) else list(selectors or [])


class _Conclusion:
    def __init__(self, loop: FixLoop) -> None:
        self.loop, self.build = loop, loop.build
        self.result = FixResult("not_fixed", "", checks=[loop.build.sandbox.isolation])
        self.verified: list[Edit] = []
        self._doubts: list[str] = []
        self._trusted: list[Problem] = []
        self._moved: list[Problem] = []

    def reach(self) -> FixResult:
        loop, build, result = self.loop, self.build, self.result
        try:
            loop.go()
            result.checks += build.checks()
            if build.results:
                loop.run.progress("Comparing the models with their last build")
                self._compare(against_last_build(build))
            if not loop.remaining and (unfinished := [*build.failures(), *build.skipped()]):
                self._doubts.append(
                    f"{build.name(unfinished[0])} didn't pass, for a reason that wasn't found."
                )
        except LimitExceeded as error:
            self._trusted = []
            self._doubts.append(str(error))
            result.checks.append(Check("finished", "not_run", str(error)))
        if loop.rejections:
            outcome: Outcome = "failed" if loop.remaining else "passed"
            rejected = f"{counted(len(loop.rejections), 'attempt')} of the Debugger's came to nothing."
            result.checks.append(Check("patch_rules", outcome, " ".join([rejected, *loop.rejections])))
        self._split_patch()
        result.diagnoses = self._diagnoses()
        result.status, result.text = self._verdict()
        return result

    def _compare(self, comparison: Comparison) -> None:
        loop, build, result = self.loop, self.build, self.result
        build.sandbox.read_before([build.nodes[key] for key in comparison.keys])
        affected = set(build.downstream(loop.patched()))
        result.diffs = [
            comparison.diff(key)
            for key in comparison.keys
            if key in affected or comparison.diff(key).identical is False
        ]
        doubted = []
        for problem in loop.mended:
            if reason := self._unfinished(problem) or doubt(comparison, problem):
                self._distrust(problem, reason)
                doubted.append(problem)
            else:
                self._trusted.append(problem)
        first = comparison.first_moved()
        result.first_moved = [build.name(key) for key in first]
        # What a doubted patch moves has been said with the doubt.
        said = set(build.downstream(problem.key for problem in doubted if problem.key))
        self._moved = [moved_at(comparison, key) for key in first if key not in said]
        result.checks.append(self._last_build_check(comparison))

    def _unfinished(self, problem: Problem) -> str | None:
        """A mend is given on its own, but not while it may be half of a larger one."""
        build = self.build
        if problem.risk == Risk.NONE and not problem.rename:
            return None
        affected = build.downstream(build.users_of(problem.files))
        broken = [key for key in affected if build.has_erred(key) and build.kind(key) == "model"]
        return f"With the patch, {build.name(broken[0])} still doesn't build." if broken else None

    def _distrust(self, problem: Problem, reason: str) -> None:
        self._doubts.append(reason)
        if problem.rename and not problem.rename.is_mere:
            problem.diagnoses = unproven(self.build, problem.rename, problem.failed[0], reason).diagnoses
            return
        for diagnosis in problem.diagnoses:
            diagnosis.mended_by = None
            diagnosis.cause = f"{diagnosis.cause.replace('; it is ', '; it may be ')} {reason}"

    def _last_build_check(self, comparison: Comparison) -> Check:
        compared = [diff for diff in comparison.diffs if diff.rows_added is not None]
        same = sum(not diff.has_moved for diff in compared)
        detail = f"The rows are the same in {same} of {counted(len(compared), 'model')} with a last build."
        if partial := [self.build.name(key) for key in self.build.sandbox.partial if key in self.build.nodes]:
            detail += f" Only recent batches of {listed(partial)} were built, so those weren't compared."
        if same < len(compared):
            return Check("last_build", "failed", detail)
        if not compared:
            return Check("last_build", "not_run", "There is no earlier build to compare with.")
        return Check("last_build", "not_run" if self._doubts or partial else "passed", detail)

    def _split_patch(self) -> None:
        """A file is verified only if every mend in it is."""
        trusted, others = (
            self._trusted,
            [p for p in self.loop.mended if not any(p is t for t in self._trusted)],
        )
        withheld = {file for problem in others for file in problem.files}
        while tied := [problem for problem in trusted if withheld & problem.files.keys()]:
            trusted[:] = [problem for problem in trusted if not withheld & problem.files.keys()]
            withheld |= {file for problem in tied for file in problem.files}
            others += tied
        for diagnosis in (diagnosis for problem in others for diagnosis in problem.diagnoses):
            diagnosis.mended_by = None
        edits = self.build.copy.changes()
        self.verified = [edit for edit in edits if edit.path not in withheld]
        self.result.patch = patch_of(self.verified)
        self.result.unverified_patch = patch_of(edit for edit in edits if edit.path in withheld)
        for problem in trusted:
            for diagnosis in problem.diagnoses:
                diagnosis.patch = patch_of(edit for edit in edits if edit.path in problem.files)

    def _diagnoses(self) -> list[Diagnosis]:
        build, found = self.build, dict[tuple[str, str, str], Diagnosis]()
        for problem in (*self.loop.mended, *self.loop.remaining):
            for diagnosis in problem.diagnoses:
                file = diagnosis.file or ""
                if diagnosis.line is None and file in problem.files:
                    diagnosis.line = first_differing_line(build.copy.originals[file], problem.files[file])
                about = diagnosis.column if diagnosis.kind == "changed_column" else diagnosis.cause
                first = found.setdefault((diagnosis.node, diagnosis.kind, about or ""), diagnosis)
                first.failures = list(dict.fromkeys([*first.failures, *diagnosis.failures]))
        unmended = {diagnosis.node for diagnosis in found.values() if not diagnosis.mended_by}
        # Bad rows move the numbers below them, and that is no further fault.
        spoilt = build.downstream(problem.key for problem in self.loop.remaining if problem.is_data)
        moved = [p.diagnoses[0] for p in self._moved if p.diagnoses[0].blame == "code" or p.key not in spoilt]
        diagnoses = [*found.values(), *(diagnosis for diagnosis in moved if diagnosis.node not in unmended)]
        for diagnosis in diagnoses:
            complete(build, diagnosis)
            # Jinja may have put the column's name together, and then the edit is the best clue.
            if diagnosis.line is None and diagnosis.file in build.copy.originals:
                diagnosis.line = first_edited_line(build, diagnosis.file)
                complete(build, diagnosis)
            diagnosis.evidence_sql = diagnosis.evidence_sql and build.sandbox.for_user(diagnosis.evidence_sql)
        return diagnoses

    def _verdict(self) -> tuple[FixStatus, str]:
        loop = self.loop
        mended = sum(len(problem.diagnoses) for problem in self._trusted)
        done = f"Mended {counted(mended, 'fault')} in {counted(len(self.verified), 'file')}. " * bool(mended)
        if unmended := [problem.diagnoses[0].node for problem in loop.remaining if not problem.is_data]:
            could_ask = not loop.run.workspace.llm and any(map(loop.suits_debugger, loop.remaining))
            advice = " With --model, the Debugger tries what the rules can't." if could_ask else ""
            return "not_fixed", f"{done}Not mended: {listed(dict.fromkeys(unmended))}.{advice}"
        if self._doubts:
            return "not_fixed", done + self._doubts[0]
        if loop.remaining:
            sources = listed(dict.fromkeys(problem.diagnoses[0].node for problem in loop.remaining))
            return "data_problem", f"{done}Bad rows in {sources} fail the build, and no patch can mend those."
        text = f"{done}Everything {'selected ' if loop.is_partial else ''}builds, and no test fails."
        if self.result.first_moved:
            text += (
                f" But numbers have moved since the last build, first in {listed(self.result.first_moved)}."
            )
        return "fixed" if mended else "clean", text
