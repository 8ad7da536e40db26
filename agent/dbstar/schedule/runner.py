"""Runs saved questions, by name or because they are due, and raises their alerts."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from dbstar.answer import Answer
from dbstar.core.errors import Cancelled, DbstarError
from dbstar.core.events import Event, Listener
from dbstar.core.findings import Check, Finding
from dbstar.core.meter import Cancellation
from dbstar.core.yaml_file import Malformed
from dbstar.library.running import run_saved
from dbstar.saved.baseline.figures import Readings
from dbstar.saved.baseline.memory import Memories
from dbstar.saved.cron import Schedule
from dbstar.saved.drift import find_table
from dbstar.saved.folder import Saved, SavedSummary, load, summaries
from dbstar.saved.rules import Rule
from dbstar.saved.source import belongs, source_of
from dbstar.schedule.alerts import evaluate
from dbstar.schedule.delivery import Courier, readable_rules
from dbstar.schedule.masking import Masking
from dbstar.schedule.state import Outcome, Slots, State
from dbstar.schedule.webhook import AlertOptions, url_for
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run

MOST_ATTEMPTS = 3
_UNREACHABLE = "connection"


def list_saved(
    workspace: Workspace, now: dt.datetime | None = None, only: str | None = None
) -> list[SavedSummary]:
    listed, now = [s for s in summaries(workspace) if only in (None, s.name)], now or dt.datetime.now(dt.UTC)
    slots = State(workspace).slots() if any(summary.schedule for summary in listed) else {}
    for summary in listed:
        if summary.schedule and not summary.paused:
            schedule = _schedule(summary, workspace)
            slot = _due_slot(summary, schedule, slots.get(summary.name, Slots()), now) or schedule.following(
                now
            )
            summary.next_run = slot.astimezone(schedule.zone).isoformat()
    return listed


def _schedule(summary: SavedSummary, workspace: Workspace) -> Schedule:
    return Schedule(summary.schedule or "", summary.timezone or workspace.settings.timezone)


def _due_slot(
    summary: SavedSummary, schedule: Schedule, slots: Slots, now: dt.datetime
) -> dt.datetime | None:
    """Only the latest, so missed slots collapse into one."""
    slot = schedule.latest(now)
    if slots.done or slots.claimed:
        return slot if slots.done is None or slot > slots.done else None
    if summary.verified_at:
        since = dt.datetime.fromisoformat(summary.verified_at)
    else:
        try:
            since = dt.datetime.fromtimestamp(os.path.getmtime(summary.path), dt.UTC)
        except OSError:
            return None
    return slot if slot >= since.replace(second=0, microsecond=0) else None


def require_source(workspace: Workspace) -> None:
    """With no source at all the call is wrong, and must not use up anyone's slot."""
    settings = workspace.settings
    if not (settings.data or settings.project_dir or settings.connection):
        # This raises, unless the caller gave an open connection.
        _ = workspace.warehouse


class Runner:
    """One pass over the saved questions."""

    def __init__(
        self,
        workspace: Workspace,
        as_of: dt.date | None = None,
        listener: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> None:
        self._workspace, self._as_of, self._listener = workspace, as_of, listener
        self._cancellation = cancellation or Cancellation()
        self._state = State(workspace)
        self._courier = Courier(workspace, self._state, self._report)
        self._readings = Readings()
        self.problems: list[str] = []
        """Files that `run_due` couldn't read."""

    @property
    def has_unsent_alerts(self) -> bool:
        return bool(self._state.unsent())

    def run_named(self, name: str, *, alerts: bool, waivers: Mapping[str, str]) -> Answer:
        saved = load(name, self._workspace)
        require_source(self._workspace)
        with self._workspace.active():
            foreign = None if belongs(saved.source, self._workspace) else self._on_other_source(saved)
        run = self._new_run(saved.question, waivers)
        if foreign:
            return run.perform(
                lambda run: _as_trial(run_saved(run, saved, self._readings, is_trial=True), foreign)
            )
        answer = run.perform(lambda run: run_saved(run, saved, self._readings), saved.name)
        if alerts:
            self._record(saved, answer)
            self._courier.deliver()
        return answer

    def _on_other_source(self, saved: Saved) -> Finding:
        tables = saved.recipe.verified.tables if saved.recipe else {}
        if not tables or not all(find_table(name, self._workspace.catalog) for name in tables):
            raise DbstarError(f"{saved.name} was saved for another source, {saved.source}; pass that one.")
        message = (
            f"{saved.name} was saved for {saved.source}, and this run is on {source_of(self._workspace)}."
        )
        return Finding("source", "note", message)

    def run_due(self, now: dt.datetime | None = None) -> Iterator[Answer]:
        """Yields each answer as it comes, so that none need be held. Files are read one at a time too."""
        now, slots = now or dt.datetime.now(dt.UTC), self._state.slots()
        listed = summaries(self._workspace)
        due = {s.name: s.baseline_id for s in listed if self._is_due(s, slots.get(s.name, Slots()), now)}
        for table, watch in Memories(self._workspace).watches(set(due.values())) if due else ():
            self._readings.expect(table, watch)
        # One that killed its last runner goes last, in case it does so again.
        for summary in sorted(listed, key=lambda summary: slots.get(summary.name, Slots()).attempts):
            self._cancellation.check()
            try:
                if summary.problem:
                    raise Malformed(summary.problem)
                if summary.name in due:
                    yield from self._run_slot(summary, now)
            except Malformed as error:
                self._malformed(summary.name, str(error), was_scheduled=summary.name in slots)
        self._courier.deliver()

    def _is_due(self, summary: SavedSummary, slots: Slots, now: dt.datetime) -> bool:
        is_on = summary.schedule and not summary.paused
        return bool(is_on and _due_slot(summary, _schedule(summary, self._workspace), slots, now))

    def _run_slot(self, summary: SavedSummary, now: dt.datetime) -> list[Answer]:
        with self._state.lock("slot", summary.name) as is_ours:
            if not is_ours or not os.path.exists(summary.path):
                return []
            saved = load(summary.name, self._workspace)
            if saved.paused or (saved.schedule or None) != summary.schedule:
                # It was edited while the others ran.
                return []
            if not self._is_for_this_source(saved):
                self._report(f"{saved.name} is left for its own source, {saved.source}.")
                return []
            slots = self._recover(saved, self._state.slots(saved.name).get(saved.name, Slots()))
            if not (slot := _due_slot(summary, _schedule(summary, self._workspace), slots, now)):
                return []
            attempts = slots.attempts + 1 if slots.claimed == slot else 1
            run = self._new_run(saved.question, {})
            self._state.claim(saved.name, slot, run.run_id, attempts)
            self._report(f"Running {saved.name} for {slot.isoformat(timespec='minutes')}")
            try:
                answer = run.perform(lambda run: _contained(run, saved, self._readings, attempts), saved.name)
            except (Cancelled, KeyboardInterrupt):
                self._state.claim(saved.name, slot, run.run_id, attempts - 1)
                raise
            self._record(saved, answer, slot if _is_final(answer, attempts) else None)
        if saved.alerts:
            self._courier.deliver()
        return [answer]

    def _is_for_this_source(self, saved: Saved) -> bool:
        """A source that is down can't say which it is, and its run should fail aloud, not be skipped."""
        require_source(self._workspace)
        try:
            with self._workspace.active():
                return belongs(saved.source, self._workspace)
        except DbstarError:
            return bool(saved.source.dbt_project) == bool(self._workspace.artifacts) and not saved.source.data

    def _recover(self, saved: Saved, slots: Slots) -> Slots:
        """Settle the claim of a runner that died. If its answer reached the log, the slot has run."""
        if not (slots.claimed and slots.run_id):
            return slots
        log = self._workspace.log
        try:
            answer = log.answer(slots.run_id)
        except DbstarError:
            with suppress(DbstarError):
                if log.summary(slots.run_id).status == "unfinished":
                    log.abandon(slots.run_id, "failed", "Its process ended in mid-run.")
            return slots
        if not _is_final(answer, slots.attempts):
            return slots
        self._record(saved, answer, slots.claimed)
        return Slots(done=slots.claimed)

    def _record(self, saved: Saved, answer: Answer, slot: dt.datetime | None = None) -> None:
        if not saved.alerts:
            self._state.record(saved.name, Outcome(), slot)
            return
        saved_run = None
        if any(rule.kind == "change" for rule in saved.alerts):
            with suppress(DbstarError):
                saved_run = self._workspace.log.answer(saved.run_id)
        masking = Masking(answer, self._workspace)
        with self._state.lock("rules", saved.name, wait=-1):
            memories = self._state.memories(saved.name)
            outcome = evaluate(saved.name, saved.alerts, masking.answer, memories, saved_run)
            self._state.record(saved.name, masking.apply(outcome, memories, saved_run), slot)

    def _malformed(self, name: str, problem: str, *, was_scheduled: bool) -> None:
        """A question that used to run and now can't be read has lost its verification too."""
        self.problems.append(problem)
        self._report(problem)
        if not was_scheduled:
            return
        rules = readable_rules(name, self._workspace)
        with suppress(DbstarError):
            if not rules and url_for(
                Rule("unverified"), self._workspace.settings.section("alerts", AlertOptions)
            ):
                rules = [Rule("unverified")]
        answer = _failed(self._new_run(name, {}), name, "file", problem)
        with self._state.lock("rules", name, wait=-1):
            self._state.record(name, evaluate(name, rules, answer, self._state.memories(name), None))

    def _new_run(self, question: str, waivers: Mapping[str, str]) -> Run:
        request = Request(question, self._as_of, waivers=waivers)
        return Run(self._workspace, request, self._listener, self._cancellation)

    def _report(self, message: str) -> None:
        if self._listener:
            self._listener(Event("progress", message))


def _as_trial(answer: Answer, note: Finding) -> Answer:
    """A run on another source is no part of the question's history."""
    answer.saved_name, answer.changes = None, []
    answer.findings.append(note)
    return answer


def _contained(run: Run, saved: Saved, readings: Readings, attempts: int) -> Answer:
    """Whatever goes wrong becomes this question's answer, so that the others still run."""
    if attempts > MOST_ATTEMPTS:
        message = f"The process ended in mid-run {MOST_ATTEMPTS} times, so this slot is given up."
        return _failed(run, saved.name, "execution", message)
    try:
        return run_saved(run, saved, readings)
    except Cancelled:
        raise
    except Malformed as error:
        return _failed(run, saved.name, "file", str(error))
    except DbstarError as error:
        return _failed(run, saved.name, _UNREACHABLE, str(error))
    except Exception as error:
        return _failed(run, saved.name, "execution", f"{type(error).__name__}: {error}")


def _is_final(answer: Answer, attempts: int) -> bool:
    """A source that is locked or unreachable may be back in a minute, so its slot stays open for a while."""
    return attempts >= MOST_ATTEMPTS or not any(finding.check == _UNREACHABLE for finding in answer.findings)


def _failed(run: Run, name: str, check: str, message: str) -> Answer:
    return run.answer(
        "unverified",
        "saved",
        f"The saved question didn't run. {message}",
        basis="nothing could be checked",
        checks=[Check(check, "failed")],
        findings=[Finding(check, "error", message)],
        saved_name=name,
    )
