"""A saved question's runs. They are the question's: a name that is reused doesn't inherit them."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Iterator
from contextlib import suppress

from dbstar.answer import Answer, Status
from dbstar.core.errors import DbstarError
from dbstar.core.settings import time_zone
from dbstar.glossary.entries import question_key
from dbstar.saved.folder import Saved, names, summaries
from dbstar.workspace import Workspace
from dbstar.workspace.runlog import RunFilter, RunSummary

_RUNS_SEARCHED = 50


def runs_of(workspace: Workspace, name: str, question: str) -> RunFilter:
    """Those under its name, and under any that it had before its file was moved or removed."""
    key, in_use = question_key(question), names(workspace)
    asked = workspace.log.saved_questions(other_than=in_use)
    former = [other for other, last in asked.items() if question_key(last) == key]
    return RunFilter([name, *former], lambda text: question_key(text) == key)


def find_runs(
    workspace: Workspace,
    name: str | None,
    search: str,
    since: dt.date | None,
    until: dt.date | None,
    timezone: str | None,
) -> RunFilter:
    zone, only = time_zone(timezone) if timezone else workspace.zone, RunFilter([name] if name else [])
    if name and (question := next((s.question for s in summaries(workspace) if s.name == name), "")):
        only = runs_of(workspace, name, question)
    only.search = search
    # The calendar's own ends can't be moved to another zone, and bound nothing.
    if since and 1 < since.year < dt.MAXYEAR:
        only.since = dt.datetime.combine(since, dt.time(), zone)
    if until and 1 < until.year < dt.MAXYEAR:
        only.before = dt.datetime.combine(until + dt.timedelta(days=1), dt.time(), zone)
    return only


def runs_from_the_start(workspace: Workspace, saved: Saved, limit: int) -> list[RunSummary]:
    """The newest first, and last the run that was saved, unless it has been pruned."""
    runs = workspace.log.history(limit, runs_of(workspace, saved.name, saved.question))
    if len(runs) < limit and saved.run_id not in {run.run_id for run in runs}:
        with suppress(DbstarError):
            runs.append(workspace.log.summary(saved.run_id))
    return sorted(runs, key=lambda run: run.started_at, reverse=True)


def previous_answer(workspace: Workspace, saved: Saved, *, with_backfills: bool) -> Answer | None:
    """The latest result, with the status of the latest run."""
    status: Status | None = None
    for answer in earlier_answers(workspace, saved, with_backfills=with_backfills):
        status = status or answer.status
        if answer.columns:
            return dataclasses.replace(answer, status=status)
    return None


def earlier_answers(workspace: Workspace, saved: Saved, *, with_backfills: bool) -> Iterator[Answer]:
    for summary in runs_from_the_start(workspace, saved, _RUNS_SEARCHED):
        with suppress(DbstarError):
            answer = workspace.log.answer(summary.run_id)
            if with_backfills or not summary.saved_name or not is_backfill(answer, summary):
                yield answer


def is_backfill(answer: Answer, summary: RunSummary) -> bool:
    """A day's difference may be only the time zone's."""
    started = dt.datetime.fromisoformat(summary.started_at).date()
    return abs((started - dt.date.fromisoformat(answer.as_of)).days) > 1
