"""Tries drafted models in the scratch copy: vets, guards, builds, tests, probes and compares them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dbstar.core.findings import Check
from dbstar.dbt.edits import Edit, as_bytes
from dbstar.dbt.manifest import selector_for
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.compare.review import failures, probe_changes
from dbstar.dbt_tools.compare.versions import Versions
from dbstar.dbt_tools.fix.briefing import Briefing
from dbstar.dbt_tools.fix.vetting import jinja_of, vet_reach, vet_reads
from dbstar.dbt_tools.scratch.jinja import RUNS_STATEMENTS, TAG, Macros
from dbstar.dbt_tools.scratch.session import Session
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.write.documenting import yaml_edits
from dbstar.dbt_tools.write.draft import Draft, Move, Rejected
from dbstar.dbt_tools.write.licence import disturbances
from dbstar.probes.wording import listed


@dataclass
class Outcome:
    edits: list[Edit] = field(default_factory=list)
    diffs: list[DataDiff] = field(default_factory=list)
    findings: list[ModelFinding] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    """Each draft's node, by its name."""


class Trial:
    def __init__(self, session: Session) -> None:
        self._run, self.build = session.run, session.build
        self._versions = Versions(session.build)
        self._macros = Macros(session.build.copy.documents().values())
        self._shown: dict[Path, bytes | None] = {}
        """The project's own text of each file that the copy has another of."""
        self._based: set[str] = set()
        self.outcome = Outcome()
        """Of the last attempt, as far as it got."""

    def attempt(self, drafts: Sequence[Draft], allowed: Collection[Move]) -> None:
        """Raises Rejected unless it all holds. The probes' warnings are left in `outcome` to be judged."""
        build, versions = self.build, self._versions
        self.outcome = outcome = Outcome([Edit(draft.file, draft.before, draft.code) for draft in drafts])
        for draft in drafts:
            self._vet_jinja(draft)
        versions.show(self._shown)
        self._build_base(drafts)
        # A draft is guarded before it runs, and the next can be guarded only once this one's table exists.
        for draft, edit in zip(drafts, list(outcome.edits), strict=True):
            self._show([edit])
            outcome.keys[draft.name] = self._compile(draft)
            if draft is not drafts[-1]:
                self._build_alone(draft, outcome.keys[draft.name])
        keys = list(outcome.keys.values())
        project = self._run.workspace.project or build.copy.project
        described, gaps = yaml_edits(build, project, list(zip(drafts, keys, strict=True)), allowed)
        outcome.edits += described
        self._show(described)
        build.results = {}
        self._run.progress("Building and testing it, with all that depends on it")
        run = versions.build_head([selector_for("path", draft.file) for draft in drafts])
        if not run.results:
            raise Rejected(f"dbt can't parse the project with it: {run.error}")
        outcome.checks = [
            Check("guard", "passed", "Its SQL only reads, through ref() and source()."),
            *build.checks(),
        ]
        outcome.checks += [Check("yaml", "not_run", gap) for gap in gaps]
        self._judge(drafts, keys, allowed)

    def _judge(self, drafts: Sequence[Draft], keys: list[str], allowed: Collection[Move]) -> None:
        build, versions, outcome = self.build, self._versions, self.outcome
        comparison = versions.compare()
        affected = set(build.downstream(keys))
        comparison.keys = [key for key in comparison.keys if key in affected]
        outcome.diffs, outcome.findings = comparison.diffs, failures(versions)
        failed = [key for key, found in zip(build.failures(), outcome.findings, strict=True) if found.blocks]
        if not any(build.has_erred(key) and not build.is_test(key) for key in failed):
            found, checks = probe_changes(versions, keys)
            outcome.findings, outcome.checks = [*outcome.findings, *found], [*outcome.checks, *checks]
        if failed:
            briefing = Briefing(build)
            causes = [f.schema_message or "" for f in outcome.findings if f.check == "fan_out"]
            raise Rejected("\n".join([*map(briefing.failure, failed[:4]), *causes]), self._culprit(failed[0]))
        if disturbed := list(disturbances(comparison, keys, allowed)):
            named = listed([f"{what} in {model}" for model, what in disturbed[:6]])
            detail = f"It changes {named}, which the request doesn't ask for."
            outcome.checks.append(Check("undisturbed", "failed", detail))
            raise Rejected(detail, disturbed[0][0] if disturbed[0][0] in outcome.keys else None)
        if partial := affected & build.sandbox.partial:
            detail = f"Only the latest batches of {listed(map(build.name, partial))} were compared."
            outcome.checks.append(Check("undisturbed", "not_run", detail))
        else:
            outcome.checks.append(
                Check("undisturbed", "passed", "No number moves that the request doesn't name.")
            )
        for draft, key in zip(drafts, keys, strict=True):
            diff = comparison.diff(key) if key in comparison.keys else None
            if diff and diff.rows_after == 0 and diff.rows_before != 0:
                raise Rejected("It has no rows, so nothing about it can be checked.", draft.name)

    def _culprit(self, failed: str) -> str | None:
        """The nearest draft at or above a failure."""
        names = {key: name for name, key in self.outcome.keys.items()}
        return next((names[key] for key in (failed, *self.build.ancestors(failed)) if key in names), None)

    def _vet_jinja(self, draft: Draft) -> None:
        old = draft.before or ""
        if old.split() == draft.code.split():
            raise Rejected("It changes nothing.", draft.name)
        if (runner := RUNS_STATEMENTS.search(old)) and jinja_of(old) != jinja_of(draft.code):
            raise Rejected(
                f"The file uses {runner[0]}, so only its SQL and plain refs may change.", draft.name
            )
        had, has = (Counter(" ".join(tag.split()) for tag in TAG.findall(text)) for text in (old, draft.code))
        if lost := [tag for tag in had - has if "config(" in tag]:
            raise Rejected(f"It changes the model's config, which must stay {lost[0]}", draft.name)
        if reason := next(filter(None, map(self._macros.refusal, has - had)), None):
            raise Rejected(reason, draft.name)

    def _build_base(self, drafts: Sequence[Draft]) -> None:
        files = {draft.file for draft in drafts if draft.before is not None}
        # An earlier attempt may have left its own rows in a model that this one doesn't change.
        if not files <= self._based or self._based - files:
            self._run.progress("Building the models as they are now")
            self._versions.build_base([selector_for("path", file) for file in sorted(files | self._based)])
            self._based = files
            self.build.results = {}

    def _show(self, edits: Sequence[Edit]) -> None:
        copy = self.build.copy
        for edit in edits:
            path = copy.project.directory / edit.path
            self._shown[path] = None if edit.before is None else as_bytes(edit.before)
            copy.show({path: as_bytes(edit.after)})

    def _compile(self, draft: Draft) -> str:
        """Returns its node's id."""
        build, compiled, key = self.build, list[str](), ""
        self._run.progress(f"Checking {draft.name}")
        for flags in ([], ["--full-refresh"])[int("is_incremental" not in draft.code) :]:
            run = build.run(
                ["compile", "--indirect-selection=empty", *flags], [selector_for("path", draft.file)]
            )
            key = next((result.unique_id for result in run.results if result.compiled_code), "")
            if not run.succeeded or not key:
                raise Rejected(f"dbt can't compile it: {run.error}", draft.name)
            compiled.append(build.compiled[key])
        if draft.before is None and (table := build.sandbox.taken(build.nodes[key])):
            raise Rejected(f"Building it would replace {table}, which the project doesn't own.", draft.name)
        if reason := vet_reach(draft.before or "", draft.code, compiled):
            raise Rejected(reason, draft.name)
        for sql in compiled:
            if reason := vet_reads(build, key, self._versions.base.compiled.get(key, ""), sql):
                raise Rejected(reason, draft.name)
        return key

    def _build_alone(self, draft: Draft, key: str) -> None:
        """What reads it may fail for now, as a later draft may be what mends that."""
        build = self.build
        flags = [
            "--full-refresh",
            *(f"--exclude-resource-type={kind}" for kind in ("test", "unit_test", "snapshot")),
        ]
        build.run(["build", *flags], [selector_for("path", draft.file) + "+"])
        if build.has_failed(key):
            raise Rejected(Briefing(build).failure(key), draft.name)
