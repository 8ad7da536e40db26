"""`doctor --live`: what dbstar assumes of a warehouse, tried on the real one.

It only reads, and little but the smallest table. The result is safe to share: every detail is fixed text
or a figure about the engine, and of an error only the number is kept.
"""

from __future__ import annotations

import contextlib
import dataclasses
import datetime as dt
import importlib
from decimal import Decimal
from functools import partial
from importlib.metadata import version

from dbstar.core.background import in_parallel
from dbstar.core.errors import DbstarError, LimitExceeded, StepError
from dbstar.core.meter import Meter, current_meter
from dbstar.doctor.report import Report
from dbstar.doctor.trial import Broken, Inapplicable, Trial, expect, small_table
from dbstar.loop.fixed import run_plan
from dbstar.probes import run_probes
from dbstar.spec import compile_spec, from_json
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run
from dbstar_profiling.catalog import QueryError, text_literal
from dbstar_profiling.figures import byte_size
from dbstar_profiling.scan import scan_table

MOST_BYTES = 2 * 10**9
_NUMBERS = "(SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT NULL) AS numbers"
_FANNED_OUT = """WITH orders AS (SELECT 1 AS order_id, 5 AS amount UNION ALL SELECT 2, 7),
items AS (SELECT 1 AS order_id UNION ALL SELECT 1 UNION ALL SELECT 2)
SELECT SUM(o.amount) AS total FROM orders AS o JOIN items AS i ON i.order_id = o.order_id"""


def run_contract(workspace: Workspace) -> Report:
    report, limits = Report(), workspace.settings.limits
    meter = Meter(dataclasses.replace(limits, bytes=min(limits.bytes, MOST_BYTES)), run_id="doctor")
    with workspace.active(meter):
        try:
            engine = workspace.warehouse.engine
            workspace.warehouse.catalog()
        except (DbstarError, LimitExceeded, QueryError):
            report.add(
                "connection", "failed", "`dbstar doctor` gives the reason, which may name the account."
            )
            report.status = "unusable"
            return report
        report.add("connection", "passed", f"dbstar {version('dbstar')} on {engine.title}.")
        own = importlib.import_module(f"dbstar.doctor.{engine.name}").CONTRACT
        for name, trial in (_TRIALS | own).items():
            _attempt(name, trial, workspace, report)
        scanned = "" if engine.is_local else f", which scanned about {byte_size(meter.bytes)}"
        report.add("cost", "passed", f"{meter.queries} queries{scanned}.")
    return report


def _attempt(name: str, trial: Trial, workspace: Workspace, report: Report) -> None:
    try:
        report.add(name, "passed", trial(workspace))
    except Inapplicable as reason:
        report.add(name, "not_run", str(reason))
    except Broken as fault:
        report.add(name, "failed" if fault.is_needed else "warning", str(fault))
    except LimitExceeded:
        report.add(name, "not_run", "It would go over a limit.")
    except QueryError as error:
        number = getattr(error, "code", None)
        report.add(name, "failed", f"A statement failed{f' with error {number}' if number else ''}.")
    except (DbstarError, StepError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        report.add(name, "failed", f"The reply wasn't as expected ({type(error).__name__}).")


def _values(workspace: Workspace) -> str:
    text, number = "ü 5% \"x\" 'y' \\n", Decimal("12345678901234567890.123456789")
    moment = dt.datetime(2026, 3, 1, 10, 20, 30, 123456)
    [row] = workspace.warehouse.fetch(
        f"SELECT {text_literal(text, workspace.warehouse.dialect)}, CAST('{number}' AS DECIMAL(38, 9)), "
        f"CAST('{moment}' AS TIMESTAMP), CAST('{moment.date()}' AS DATE), TRUE, NULL"
    )
    sent = {
        "text": text,
        "decimal": number,
        "timestamp": moment,
        "date": moment.date(),
        "flag": True,
        "NULL": None,
    }
    changed = [kind for (kind, value), got in zip(sent.items(), row, strict=True) if value != got]
    expect(not changed, f"These came back changed: {', '.join(changed)}.")
    return "Text, 29-digit decimals, microseconds, dates, flags and NULL arrive exactly."


def _row_cap(workspace: Workspace) -> str:
    capped, empty = (
        workspace.warehouse.query(f"SELECT n FROM {_NUMBERS}{end}", 2) for end in ("", " WHERE n > 2")
    )
    expect(len(capped.rows) == 2 and capped.truncated, "A result past the cap isn't marked as cut.")
    expect(len(empty.columns) == 1 and not empty.rows, "An empty result lost its columns.")
    return "A result past the cap is marked as cut, and an empty one keeps its columns."


def _failure(workspace: Workspace) -> str:
    with contextlib.suppress(QueryError):
        workspace.warehouse.fetch(f"SELECT nonesuch FROM {_NUMBERS}")
        raise Broken("An unknown column was no error.")
    expect(workspace.warehouse.fetch("SELECT 1") == [(1,)], "The next statement went wrong.")
    return "A failed statement leaves the connection usable."


def _threads(workspace: Workspace) -> str:
    results = in_parallel([partial(workspace.warehouse.fetch, f"SELECT {number}") for number in range(8)])
    expect(results == [[(number,)] for number in range(8)], "Results were mixed up.")
    return "Eight statements at once each get their own result."


def _catalog(workspace: Workspace) -> str:
    table = small_table(workspace)
    names = workspace.warehouse.query(f"SELECT * FROM {table.sql} LIMIT 0", 0).columns
    listed = workspace.warehouse.catalog()[table.name].columns
    expect(names == [column.name for column in listed], "A table's columns differ from those listed.")
    versions = workspace.warehouse.versions([table]), workspace.warehouse.versions_now([table])
    expect(all(found[table.name] for found in versions), "A table has no version.", is_needed=False)
    return "A table has the columns that are listed, and a version."


def _profile(workspace: Workspace) -> str:
    table, warehouse = small_table(workspace), workspace.warehouse
    profile = scan_table(table, warehouse.fetch, warehouse.dialect, workspace.analyzer.options)
    expect(not profile.error, "A table can't be profiled.")
    kinds = sorted({column.kind for column in profile.columns if column.error})
    expect(not kinds, f"Columns of these kinds can't be profiled: {', '.join(kinds)}.")
    return "Every column of the smallest table is profiled."


def _guard_and_probes(workspace: Workspace) -> str:
    sql = f"DELETE FROM {small_table(workspace).sql}"
    expect(workspace.guard.check(sql).query is None, "The guard allows a DELETE.")
    query = workspace.guard.check(_FANNED_OUT).query
    if query is None:
        raise Broken("The guard refuses a plain SELECT.")
    parts = workspace.warehouse, workspace.analyzer
    checked = run_probes(query, *parts, metadata=workspace.metadata, today=workspace.today())
    unrun = [check.name for check in checked.checks if check.outcome == "not_run"]
    expect(not unrun, f"These checks couldn't run: {', '.join(unrun)}.")
    expect(any(finding.check == "fan_out" for finding in checked.findings), "A planted fan-out wasn't found.")
    return "A write is refused before it is sent, and a fan-out planted in constants is found."


def _question(workspace: Workspace) -> str:
    run = Run(workspace, Request("How many rows are there?"))
    run.meter = current_meter()
    spec = from_json({"measures": [{"count": small_table(workspace).name}]})
    answer = run_plan(run, compile_spec(spec, workspace, run.today), "built-in")
    unrun = [check.name for check in answer.checks if check.outcome == "not_run"]
    expect(bool(answer.rows), "A count of the smallest table gave no result.")
    expect(not unrun, f"These checks couldn't run: {', '.join(unrun)}.")
    return "A count of the smallest table is planned, run and checked."


_TRIALS: dict[str, Trial] = {
    "values": _values,
    "row cap": _row_cap,
    "failure": _failure,
    "threads": _threads,
    "catalog": _catalog,
    "profile": _profile,
    "guard and probes": _guard_and_probes,
    "question": _question,
}
