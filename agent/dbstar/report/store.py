"""Kept reports: a folder for each in the state folder, with its page, its Markdown and its data."""

from __future__ import annotations

import dataclasses
import json
import os
import re
import shutil
import time
from pathlib import Path
from typing import Any

from dbstar.answer import Citation, Usage
from dbstar.core.errors import DbstarError
from dbstar.core.stores import Format
from dbstar.report.document import Display, Gap, KeyFigure, Report, ReportSummary, Section, Statement
from dbstar.workspace import Workspace
from dbstar.workspace.runlog import decode_answer, decode_cell, encode
from dbstar_profiling.atomic import replacing

FORMAT = Format()
_ID = re.compile(r"[0-9a-f]+")
_ABOUT, _DATA, _PAGE, _MARKDOWN = "about.json", "report.json", "report.html", "report.md"
_UNREADABLE = (OSError, ValueError, KeyError, TypeError)


def _root(workspace: Workspace) -> Path:
    return workspace.home / "reports"


def page_path(workspace: Workspace, report_id: str) -> Path:
    return _root(workspace) / report_id / _PAGE


def is_kept(workspace: Workspace, report_id: str) -> bool:
    return page_path(workspace, report_id).parent.is_dir()


def keep(workspace: Workspace, report: Report) -> None:
    """The folder gets its name only when it is complete."""
    about = {field.name: getattr(report, field.name) for field in dataclasses.fields(ReportSummary)}
    data = encode(dataclasses.replace(report, markdown="", html=""))
    files = {
        _ABOUT: json.dumps(FORMAT.stamped(about)),
        _DATA: json.dumps(FORMAT.stamped(data)),
        _PAGE: report.html,
        _MARKDOWN: report.markdown,
    }
    folder = _root(workspace) / report.report_id
    try:
        with replacing(folder) as draft:
            draft.mkdir(mode=0o700, parents=True)
            for name, text in files.items():
                (draft / name).write_bytes(text.encode(errors="replace"))
    except OSError as error:
        raise DbstarError(
            f"The report can't be kept in {folder.parent} ({error.strerror}); free space or set DBSTAR_HOME."
        ) from None


def _newest_first(workspace: Workspace) -> list[Path]:
    if not _root(workspace).is_dir():
        return []
    with os.scandir(_root(workspace)) as entries:
        dated = [(entry.stat().st_mtime_ns, entry.path) for entry in entries if _ID.fullmatch(entry.name)]
    return [Path(path) for _, path in sorted(dated, reverse=True)]


def _read(path: Path) -> dict[str, Any]:
    return FORMAT.read(json.loads(path.read_bytes(), object_hook=decode_cell), path)


def list_reports(workspace: Workspace, limit: int) -> list[ReportSummary]:
    """One damaged report doesn't hide the others; opening it says what is wrong."""
    summaries: list[ReportSummary] = []
    for folder in _newest_first(workspace):
        if len(summaries) >= limit:
            break
        try:
            summaries.append(ReportSummary(**_read(folder / _ABOUT)))
        except (*_UNREADABLE, DbstarError):
            continue
    return summaries


def open_report(workspace: Workspace, report_id: str) -> Report:
    folders = _newest_first(workspace)
    found = (
        folders[:1] if report_id == "last" else [f for f in folders if f.name.startswith(report_id or "/")]
    )
    if len(found) != 1:
        problem = "Several reports have an id that starts with" if found else "There is no report"
        raise DbstarError(f"{problem} {report_id!r}; `dbstar report --list` lists the reports.")
    try:
        report = _decode(_read(found[0] / _DATA))
        report.html, report.markdown = (
            (found[0] / name).read_bytes().decode() for name in (_PAGE, _MARKDOWN)
        )
    except _UNREADABLE as error:
        raise DbstarError(f"The report in {found[0]} can't be read ({error}); make it again.") from None
    return report


def prune_reports(workspace: Workspace, older_than_days: float) -> None:
    """An old report goes when its run has, so a saved report keeps its latest."""
    for folder in _newest_first(workspace):
        if time.time() - folder.stat().st_mtime >= older_than_days * 86_400:
            try:
                workspace.log.summary(folder.name)
            except DbstarError:
                shutil.rmtree(folder, ignore_errors=True)


def _statement(stored: dict[str, Any]) -> Statement:
    return Statement(stored["section"], stored["text"], [Citation(**each) for each in stored["citations"]])


def _section(stored: dict[str, Any]) -> Section:
    statement = stored["statement"] and _statement(stored["statement"])
    return Section(
        **stored
        | {
            "answer": decode_answer(stored["answer"]),
            "statement": statement,
            "display": Display(**stored.get("display", {})),
        }
    )


def _decode(stored: dict[str, Any]) -> Report:
    parts = {
        "key_figures": [
            KeyFigure(**each | {"figure": _statement(each["figure"])}) for each in stored["key_figures"]
        ],
        "summary": list(map(_statement, stored["summary"])),
        "sections": list(map(_section, stored["sections"])),
        "not_established": [Gap(**each) for each in stored["not_established"]],
        "usage": Usage(**stored["usage"]),
    }
    return Report(**stored | parts)
