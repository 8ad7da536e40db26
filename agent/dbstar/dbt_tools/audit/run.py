"""Audits each selected node, and accounts for every check."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar.dbt.fanned_out import remember
from dbstar.dbt_tools.audit import documentation, fan_out, hard_coded, keys, tests, variety
from dbstar.dbt_tools.audit.baseline import Baseline
from dbstar.dbt_tools.audit.report import Audit, AuditedModel, status_of
from dbstar.dbt_tools.audit.rollup import rolled_up
from dbstar.dbt_tools.survey.causes import at_their_causes
from dbstar.dbt_tools.survey.expectation import CHECKS, Expectation
from dbstar.dbt_tools.survey.expectations import find_expectations
from dbstar.dbt_tools.survey.findings import ModelCheck, ModelFinding, ranked
from dbstar.dbt_tools.survey.grain import tested_keys
from dbstar.dbt_tools.survey.lineage import Lineage
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.probing import probe_model
from dbstar.dbt_tools.survey.references import References
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.survey import Survey


def audit(survey: Survey, *, everything: bool, baseline: Path | None, update_baseline: bool) -> Audit:
    if update_baseline and baseline is None:
        raise DbstarError("--update-baseline needs --baseline, to name the file.")
    accepted = Baseline(baseline, may_be_missing=update_baseline) if baseline else None
    nodes = survey.prepare(["model"], to_write=False)
    found: dict[Node, list[ModelFinding]] = {}
    models = []
    with survey.reading():
        references, lineage = References(survey), Lineage(survey)
        for node in survey.each(nodes, "Auditing"):
            with survey.own_limits():
                one = _NodeAudit(survey, references, lineage, node)
                models.append(one.run())
            found[node] = one.findings
        findings = at_their_causes(found, lineage)
        _remember_fan_outs(survey, found)
    checks, total = survey.checks, len(findings)
    if accepted:
        unrun = [check for check in checks if check.outcome == "not_run"]
        if update_baseline:
            accepted.update([*findings, *unrun], [node.label for node in nodes])
        findings = [finding for finding in findings if not accepted.knows(finding)]
        for check in filter(accepted.knows, unrun):
            check.outcome = "waived"
    shown = ranked(findings if everything else rolled_up(ranked(findings)))
    return Audit(status_of(findings, checks), models, shown, checks, survey.usage, total - len(findings))


def _remember_fan_outs(survey: Survey, found: dict[Node, list[ModelFinding]]) -> None:
    """So that a later answer from such a model is doubted."""
    faults = {
        node.name: finding.schema_message or finding.message
        for node, findings in found.items()
        for finding in findings
        if finding.check == "fan_out" and finding.blocks
    }
    if artifacts := survey.workspace.artifacts:
        remember(survey.workspace.cache_dir, artifacts.manifest(), [node.name for node in found], faults)


class _NodeAudit:
    def __init__(self, survey: Survey, references: References, lineage: Lineage, node: Node) -> None:
        self._survey, self._references, self._lineage, self._node = survey, references, lineage, node
        self._model = AuditedModel(node.label, node.file, "incomplete")
        self._first_check = len(survey.checks)
        self._key: list[str] = []
        self.findings: list[ModelFinding] = []

    def run(self) -> AuditedModel:
        survey, node = self._survey, self._node
        with survey.attempt(node, "rows"):
            self._audit_rows(survey.subject(node))
        if node.kind == "model":
            self._check("hard_coded_table", lambda: hard_coded.examine(survey, node))
            with survey.attempt(node, "probes"):
                self._audit_sql()
        self._model.status = status_of(self.findings, survey.checks[self._first_check :])
        return self._model

    def _audit_rows(self, subject: Subject) -> None:
        survey, model = self._survey, self._model
        model.row_count, model.tested_keys = subject.rows, tested_keys(subject)
        self._check("documentation", lambda: documentation.examine(subject))
        self._check("variety", lambda: variety.examine(subject))
        if subject.query and not self._node.is_ephemeral:
            self._check("stale_build", lambda: documentation.examine_build(subject))
        for claim in self._node.claims:
            if claim.is_enabled:
                with survey.attempt(self._node, CHECKS[claim.kind]):
                    self._record(
                        CHECKS[claim.kind], tests.examine(survey, subject, claim), claim.test["name"]
                    )
        if subject.rows:
            self._audit_expectations(subject, find_expectations(survey, self._references, subject))

    def _audit_expectations(self, subject: Subject, expectations: list[Expectation]) -> None:
        for expected in expectations:
            # Where there is a test, it has been run, and its thresholds are the ones that count.
            if not any(claim.is_about(expected.kind, expected.columns) for claim in self._node.claims):
                problems = [expected.problem] if expected.problem else []
                self._record(CHECKS[expected.kind], problems, f"Untested: {', '.join(expected.columns)}")
        grain = next((expected for expected in expectations if expected.kind == "unique"), None)
        if grain:
            is_partial = any(c.is_about("unique", grain.columns) and c.is_partial for c in self._node.claims)
            self._key = [] if grain.problem and is_partial else grain.columns
            self._model.grain = grain.columns
            if grain.problem:
                self._model.grain = []
                with self._survey.attempt(self._node, "grain"):
                    self._model.grain = keys.explain_grain(subject, grain.columns, self.findings)
        self._check("untested_key", lambda: keys.examine(subject, grain))

    def _audit_sql(self) -> None:
        survey, node = self._survey, self._node
        query = survey.query(node)
        # A model that was edited since its last build may repeat a key that the table doesn't.
        holds = bool(self._key) and self._key == self._model.grain
        report = probe_model(survey.workspace, query, self._key if holds else [])
        survey.checks += [ModelCheck(**vars(check), model=node.label) for check in report.checks]
        known = {finding.check: finding for finding in self.findings}
        for finding in report.findings:
            if finding.check != "empty_result" or known.keys().isdisjoint(("empty_model", "empty_column")):
                self.findings.append(ModelFinding(**vars(finding), model=node.label, file=node.place))
            elif empty := known.get("empty_model"):
                empty.message, empty.quotes = f"{empty.message} {finding.message}", finding.quotes
        repeats = [f for f in self.findings if f.check in ("grain", "duplicate_rows") and f.blocks]
        if self._key and repeats:
            self._check(
                "fan_out",
                lambda: fan_out.examine(survey, self._lineage, node, query, self._key, repeats[0].severity),
            )

    def _check(self, name: str, examine: Callable[[], Iterable[ModelFinding]]) -> None:
        with self._survey.attempt(self._node, name):
            self._record(name, examine())

    def _record(self, name: str, found: Iterable[ModelFinding], detail: str = "") -> None:
        findings = list(found)
        self.findings += findings
        failed = any(finding.blocks for finding in findings)
        self._survey.checks.append(
            ModelCheck(name, "failed" if failed else "passed", detail, self._node.label)
        )
