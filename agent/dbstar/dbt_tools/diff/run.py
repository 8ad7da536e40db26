"""One run of `dbt diff`: find what changed, build both versions, compare, and say where numbers move."""

from __future__ import annotations

from dbstar.core.events import Listener
from dbstar.core.findings import Check
from dbstar.core.meter import Cancellation
from dbstar.dbt_tools.compare.comparison import Comparison
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.compare.review import failures, probe_changes
from dbstar.dbt_tools.compare.versions import Versions
from dbstar.dbt_tools.diff.changes import Change, changed_nodes
from dbstar.dbt_tools.diff.effects import metric_effects, question_effects
from dbstar.dbt_tools.diff.result import DiffResult, DiffStatus
from dbstar.dbt_tools.impact.consumers import Touched, exposures_on
from dbstar.dbt_tools.scratch.git import files_at, find_commit, is_behind
from dbstar.dbt_tools.scratch.session import Session, project_of, scratch_session
from dbstar.dbt_tools.survey.findings import ranked
from dbstar.probes.wording import listed
from dbstar.workspace import Workspace
from dbstar_profiling.words import counted

_NAMED = 4


def diff_project(
    workspace: Workspace, base: str, listener: Listener | None, cancellation: Cancellation | None
) -> DiffResult:
    project = project_of(workspace, "dbt diff")
    commit = find_commit(project.directory, base)
    change = Change(project.directory, files_at(project, commit))
    result = DiffResult("identical", "", commit, change.files)
    if is_behind(project.directory, commit):
        detail = f"{base} has commits that this branch lacks; to leave them out, give `--base {base}...`."
        result.checks.append(Check("base", "not_run", detail))
    if not change.code and not change.packages:
        advice = " For a branch's commits, give --base, such as main." if base == "HEAD" else ""
        result.text = f"No code that dbt reads differs from {base}.{advice}"
        return result
    with scratch_session(workspace, "dbt diff", listener, cancellation, may_consult=False) as session:
        _Diff(session, change, result).go()
    result.usage, result.dbt_runs = session.usage, session.build.sandbox.runs
    return result


class _Diff:
    def __init__(self, session: Session, change: Change, result: DiffResult) -> None:
        self.run, self.build, self.change, self.result = session.run, session.build, change, result
        self.versions = Versions(session.build)

    def go(self) -> None:
        result, versions, change = self.result, self.versions, self.change
        result.checks.insert(0, self.build.sandbox.isolation)
        self.run.progress(f"Finding what {counted(len(change.files), 'changed file')} can affect")
        selectors = changed_nodes(versions, change)
        if selectors:
            self.run.progress("Building the base")
            versions.build_base(selectors)
        versions.show(change.head)
        if error := self._build_head(selectors):
            result.status, result.text = "broken", f"dbt can't parse the project: {error}"
            result.checks.append(Check("parse", "failed", result.text))
            return
        self.run.progress("Comparing the two builds")
        comparison = versions.compare()
        self._compare(comparison)
        result.findings = failures(versions)
        self._find_effects(comparison)
        self.run.progress("Probing the changed SQL")
        found, checks = probe_changes(versions, filter(versions.is_edited, comparison.keys))
        result.findings = ranked([*result.findings, *found])
        unshown = list(change.unshown(versions))
        result.checks += [
            *self._build_checks(),
            *checks,
            *(Check("unshown", "not_run", why) for why in unshown),
        ]
        result.status, result.text = _verdict(result, unshown)

    def _build_head(self, selectors: list[str]) -> str | None:
        """Returns why the project doesn't parse, if it doesn't."""
        self.run.progress("Building the change")
        run = self.versions.build_head(selectors) if selectors else self.build.run(["parse"])
        if not run.results and not run.succeeded:
            return run.error
        build = self.build
        users = build.users_of(map(self.change.name, self.change.incremental_branches()))
        if again := [
            key for key in users if key in build.built() and build.materialized(key) == "incremental"
        ]:
            self.run.progress(f"Running {counted(len(again), 'incremental model')} a second time")
            compiled = dict(build.compiled)
            build.run(["build", "--indirect-selection=cautious"], list(map(build.selector, again)))
            build.compiled |= compiled
        return None

    def _compare(self, comparison: Comparison) -> None:
        build, base, result = self.build, self.versions.base, self.result
        result.diffs = comparison.diffs
        for key in (key for key in base.nodes if key not in build.nodes):
            if base.nodes[key]["resource_type"] in ("model", "seed"):
                result.diffs.append(DataDiff(base.nodes[key]["name"], False, note="It is removed."))
        attempted = (key for key in build.results if build.kind(key) in ("model", "seed"))
        edited = filter(self.versions.is_edited, dict.fromkeys([*comparison.keys, *attempted]))
        result.edited = [build.name(key) for key in edited if key not in build.skipped()]
        result.first_moved = list(map(build.name, comparison.first_moved()))

    def _find_effects(self, comparison: Comparison) -> None:
        build, result = self.build, self.result
        touched: Touched = {key: None for key in self.versions.base.rows if key not in build.nodes}
        for key in comparison.keys:
            diff = comparison.diff(key)
            retyped = (entry.partition(":")[0] for entry in diff.columns_retyped)
            columns = {*(change.column for change in diff.columns_changed), *diff.columns_removed, *retyped}
            if diff.rows_added or diff.rows_removed or columns:
                touched[key] = None if diff.rows_added or diff.rows_removed else columns
        result.exposures = exposures_on(build.manifest, touched, [])
        # The tables of a model that failed are still the base's.
        if any(build.has_erred(key) and not build.is_test(key) for key in build.failures()):
            return
        result.metrics = metric_effects(self.versions, touched)
        moved = [effect.name for effect in result.metrics if not effect.identical]
        result.exposures = exposures_on(build.manifest, touched, moved)
        result.saved_questions = question_effects(self.run.workspace, self.versions, touched, moved)

    def _build_checks(self) -> list[Check]:
        build, base = self.build, self.versions.base
        checks = [check for check in build.checks() if check.outcome != "not_run" or build.skipped()]
        if base.failures:
            key, error = next(iter(base.failures.items()))
            what = f"{base.nodes[key]['name']} doesn't build" if key else "The project doesn't parse"
            checks.append(Check("base_build", "not_run", f"{what} in the base: {error}"))
        return checks if build.results else []


def _verdict(result: DiffResult, unshown: list[str]) -> tuple[DiffStatus, str]:
    failed = [found for found in result.findings if found.check in ("build", "test") and found.blocks]
    said = [
        f"{words}: {listed(names)}."
        for check, words in (("build", "The build fails"), ("test", "Tests fail"))
        if (names := list(dict.fromkeys(found.model for found in failed if found.check == check)))
    ]
    first = [diff for diff in result.diffs if diff.model in result.first_moved[:_NAMED]]
    said += [f"Numbers first move in {diff.model}: {diff.movement()}." for diff in first]
    if different := [diff for diff in result.diffs if not diff.identical]:
        verb = "differs" if len(different) == 1 else "differ"
        said.append(f"Of {counted(len(result.diffs), 'model')} compared, {len(different)} {verb}.")
        if not first and not failed and all(diff.identical is False for diff in different):
            said.append("No value that both versions have is changed.")
    effects = [
        effect.name for effect in (*result.metrics, *result.saved_questions) if effect.identical is False
    ]
    if effects:
        more = [f"{len(effects) - _NAMED} more"] if len(effects) > _NAMED else []
        said.append(f"It changes {listed([*effects[:_NAMED], *more])}.")
    unknown = [f"{effect.name} can't be computed." for effect in result.metrics if effect.identical is None]
    if not said and (gaps := [*unshown, *unknown]):
        said.append(f"No row differs, but that isn't proof. {gaps[0]}")
    if said:
        return "broken" if failed else "changed", " ".join(said)
    same = f"The rows are the same in {counted(len(result.diffs), 'model')}, built from both versions."
    return "identical", same if result.diffs else "No model's SQL or settings differ."
