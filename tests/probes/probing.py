"""Runs the probes, holding every finding to what is promised of all of them."""

from dbstar.probes import run_probes
from tests.probes.traps import TODAY


def probe(workspace, sql, *, dialect="duckdb", meter=None, **options):
    with workspace.active(meter):
        verdict = workspace.guard.check(sql, dialect)
        assert verdict.query, verdict.findings
        options = {"metadata": workspace.metadata, "today": TODAY, **options}
        report = run_probes(verdict.query, workspace.warehouse, workspace.analyzer, **options)
    with workspace.active():
        for finding in report.findings:
            assert finding.schema_message
            assert finding.severity != "warning" or finding.effect > 0
            if finding.evidence_sql:
                evidence = workspace.guard.check(finding.evidence_sql)
                assert evidence.query, (evidence.findings, finding.evidence_sql)
                workspace.warehouse.fetch(evidence.query.sql)
    return report


def outcomes(report):
    return {check.name: check.outcome for check in report.checks}


def assert_caught(workspace, case):
    report = probe(workspace, case.sql)
    own = [(finding.severity, finding.message) for finding in report.findings if finding.check == case.check]
    unchecked = [check for check in report.checks if check.outcome == "not_run"]
    assert not unchecked, unchecked
    words = case.words.lower()
    assert any(severity == case.severity and words in message.lower() for severity, message in own), own
    assert outcomes(report)[case.check] == ("passed" if case.severity == "note" else "failed")


def assert_quiet(workspace, sql):
    report = probe(workspace, sql)
    assert not report.findings, [finding.message for finding in report.findings]
    assert set(outcomes(report).values()) == {"passed"}, [c for c in report.checks if c.outcome != "passed"]
