"""Audits each selected node, and accounts for every check."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from dbstar.dbt_tools.audit import documentation, fan_out, hard_coded, keys, probing, tests, variety
from dbstar.dbt_tools.audit.report import Audit, AuditedModel, status_of
from dbstar.dbt_tools.survey.expectation import CHECKS, Expectation
from dbstar.dbt_tools.survey.expectations import find_expectations
from dbstar.dbt_tools.survey.findings import ModelCheck, ModelFinding, ranked
from dbstar.dbt_tools.survey.grain import tested_keys
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.references import References
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.survey import Survey


def audit(survey: Survey) -> Audit:
    nodes = survey.prepare(["model"], with_tests=True)
    found: dict[Node, list[ModelFinding]] = {}
    models = []
    with survey.reading():
        references = References(survey)
        for node in survey.each(nodes, "Auditing"):
            inherited = {finding.message for parent in node.inlined for finding in found.get(parent, [])}
            with survey.own_limits():
                one = _NodeAudit(survey, references, node, inherited)
                models.append(one.run())
            found[node] = one.findings
    findings = ranked(finding for own in found.values() for finding in own)
    return Audit(status_of(findings, survey.checks), models, findings, survey.checks, survey.usage)


class _NodeAudit:
    def __init__(self, survey: Survey, references: References, node: Node, inherited: set[str]) -> None:
        """`inherited` is what was already found in the ephemeral models that dbt puts into this one."""
        self._survey, self._references, self._node, self._inherited = survey, references, node, inherited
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
        findings, checks = probing.examine(survey, node, query, self._key if holds else [], self.findings)
        survey.checks += checks
        self.findings += [finding for finding in findings if finding.message not in self._inherited]
        repeats = [f for f in self.findings if f.check in ("grain", "duplicate_rows") and f.blocks]
        if self._key and repeats:
            self._check(
                "fan_out", lambda: fan_out.examine(survey, node, query, self._key, repeats[0].severity)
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
