"""What is wrong with the second version: the models and tests that fail, and what the probes find."""

from __future__ import annotations

from collections.abc import Iterable

from dbstar.core.errors import LimitExceeded, StepError
from dbstar.core.findings import Check, Finding, Severity
from dbstar.dbt_tools.compare.versions import Versions
from dbstar.dbt_tools.scratch.workspace import ScratchWorkspace
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.probing import probe_model, with_clock_stopped
from dbstar.probes.joins.multiplying import multiplied
from dbstar.probes.probe import CannotTell
from dbstar.sql.analysis.blocks import Statement
from dbstar_profiling.catalog import QueryError
from dbstar_profiling.words import counted


def failures(versions: Versions) -> list[ModelFinding]:
    """A test that fails on the base's rows too is only a note."""
    build, found = versions.build, []
    for key in build.failures():
        node = build.nodes[key]
        subject = (
            node.get("attached_node") or next(iter(build.parents(key)), key) if build.is_test(key) else key
        )
        severity: Severity = "error"
        plain = f"The test {build.name(key)} fails." if build.is_test(key) else "It doesn't build."
        if build.has_erred(key) or build.kind(key) == "unit_test":
            message = f"{plain[:-1]}: {build.error(key)}"
        else:
            count = build.results[key].failures or 0
            message = f"{plain[:-1]} with {counted(count, 'row')}."
            if _failed_before(versions, key) >= count:
                severity, message = "note", f"{message} It fails on the base too."
        check = "test" if build.is_test(key) else "build"
        finding = ModelFinding(check, severity, message, model=build.name(subject), file=build.file(subject))
        # An engine's error may quote any value that the model reads.
        finding.schema_message, finding.quotes = plain, [("", "")] * build.has_erred(key)
        found.append(finding)
    return found


def _failed_before(versions: Versions, test: str) -> int:
    build = versions.build
    try:
        is_old = test in versions.base.nodes and test in build.compiled
        return (build.count(versions.on_side(build.compiled[test], is_base=True)) or 0) if is_old else 0
    except StepError:
        return 0


def probe_changes(versions: Versions, keys: Iterable[str]) -> tuple[list[ModelFinding], list[Check]]:
    """Only what the base's SQL doesn't give as well."""
    build, findings, gaps, probed = versions.build, list[ModelFinding](), list[Check](), 0
    workspace = ScratchWorkspace(build)
    for key in (key for key in keys if build.kind(key) == "model"):
        try:
            with build.sandbox.own_limits():
                found, unrun = _probe(workspace, versions, key, build.compiled.get(key, ""))
                old = versions.base.compiled.get(key) if found else None
                known = _known(workspace, versions, key, old) if old else set()
        except (StepError, QueryError, LimitExceeded) as error:
            gaps.append(Check("probes", "not_run", f"{build.name(key)}: {error}"))
            continue
        probed += 1
        gaps += [Check(check.name, "not_run", f"{build.name(key)}: {check.detail}") for check in unrun]
        for finding in (finding for finding in found if _identity(finding) not in known):
            finding.evidence_sql = finding.evidence_sql and build.sandbox.for_user(finding.evidence_sql)
            findings.append(ModelFinding(**vars(finding), model=build.name(key), file=build.file(key)))
    blocking = sum(finding.blocks for finding in findings)
    detail = f"They found {counted(blocking, 'new fault')} in {counted(probed, 'changed model')}."
    return findings, [Check("probes", "failed" if blocking else "passed", detail)] * bool(probed) + gaps


def _known(workspace: ScratchWorkspace, versions: Versions, key: str, sql: str) -> set[tuple[str, str]]:
    try:
        return set(map(_identity, _probe(workspace, versions, key, sql)[0]))
    except (StepError, QueryError):
        return set()


def _identity(finding: Finding) -> tuple[str, str]:
    return finding.check, finding.schema_message or finding.message


def _probe(
    workspace: ScratchWorkspace, versions: Versions, key: str, sql: str
) -> tuple[list[Finding], list[Check]]:
    build = versions.build
    if build.nodes[key].get("language", "sql") != "sql":
        raise StepError("It is a Python model, and the probes read only SQL.")
    query, columns = with_clock_stopped(workspace, sql), build.key_columns(key)
    report = probe_model(workspace, query, columns)
    findings = list(report.findings)
    try:
        repeats = list(multiplied(Statement(query), columns, build.warehouse.fetch)) if columns else []
    except CannotTell:
        repeats = []
    for fault in repeats:
        message = fault.describe(columns)
        findings.append(
            Finding("fan_out", "error", message, None, fault.evidence_sql, schema_message=message)
        )
    return findings, [check for check in report.checks if check.outcome == "not_run"]
