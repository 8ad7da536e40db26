"""DuckDB has no roles or grants to check."""

from dbstar.doctor.report import Report
from dbstar.workspace import Workspace

CHECKS: dict[str, object] = {}
CONTRACT: dict[str, object] = {}


def check_login(workspace: Workspace, report: Report) -> None:
    [(version,)] = workspace.warehouse.fetch("SELECT version()")
    report.add("connection", "passed", f"DuckDB {version}, read-only.")
