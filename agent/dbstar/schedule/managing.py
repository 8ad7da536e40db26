"""Changes to a saved file's schedule, alerts and name. None runs anything, or moves its baseline."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.glossary.entries import question_key
from dbstar.library.saving import refuse_taken_name, set_schedule, write_saved
from dbstar.saved.folder import Saved, SavedSummary, existing_path, load, path_for, summaries
from dbstar.saved.history import earlier_answers
from dbstar.saved.rules import Rule, check_rule_fits, parse_rule
from dbstar.schedule.state import State
from dbstar.workspace import Workspace

AlertGiven = str | Mapping[str, Any]
_LOCK_SECONDS = 30


@contextmanager
def _locked(state: State, *names: str) -> Iterator[None]:
    """Against another editor, and against a scheduled run, which would record its slot under an old name."""
    with ExitStack() as locks:
        for name in sorted(set(names)):
            if not locks.enter_context(state.lock("slot", name, wait=_LOCK_SECONDS)):
                raise DbstarError(f"{name} is running; try again when it has finished.")
        yield


@contextmanager
def changing(workspace: Workspace, name: str) -> Iterator[None]:
    """Keeps the scheduler's state true to whatever the block does to the file."""

    def summary() -> SavedSummary | None:
        return next((each for each in summaries(workspace) if each.name == name), None)

    path_for(name, workspace)
    state = State(workspace)
    with _locked(state, name):
        old = summary()
        yield
        new = summary()
        if not (old and new) or (old.question and question_key(old.question) != question_key(new.question)):
            state.forget(name)
        elif (old.schedule, old.timezone, old.paused) != (new.schedule, new.timezone, new.paused):
            # A slot that passed under the old settings isn't owed.
            this_minute = dt.datetime.now(dt.UTC).replace(second=0, microsecond=0)
            state.skip_to(name, this_minute - dt.timedelta(seconds=1))


def edit(
    workspace: Workspace,
    name: str,
    *,
    schedule: str | None = None,
    timezone: str | None = None,
    alerts: Sequence[AlertGiven] | None = None,
    webhook: str | None = None,
    paused: bool | None = None,
) -> None:
    with changing(workspace, name):
        saved = load(name, workspace)
        set_schedule(saved, schedule, timezone, workspace)
        if paused and not saved.schedule:
            raise DbstarError(f"{name} has no schedule to pause.")
        saved.paused = bool(saved.schedule) and (saved.paused if paused is None else paused)
        if alerts is not None or webhook is not None:
            saved.alerts = _rules(workspace, saved, alerts, webhook)
        write_saved(saved, keep_layout=True)


def _rules(
    workspace: Workspace, saved: Saved, alerts: Sequence[AlertGiven] | None, webhook: str | None
) -> list[Rule]:
    if alerts is None:
        alerts = [{"when": rule.when, "like": n} for n, rule in enumerate(saved.alerts, 1)] or ["unverified"]
    rules = [
        _rule(saved.alerts, given, webhook) for given in ([alerts] if isinstance(alerts, str) else alerts)
    ]
    answers = earlier_answers(workspace, saved, with_backfills=True)
    if answer := next((answer for answer in answers if answer.columns), None):
        for rule in rules:
            if rule.when not in {old.when for old in saved.alerts}:
                check_rule_fits(rule, answer)
    return rules


def _rule(earlier: Sequence[Rule], given: AlertGiven, webhook: str | None) -> Rule:
    """It goes where the alert that it is `like` went, or the one with the same words, or else the first."""
    fields: dict[str, Any] = {"when": given} if isinstance(given, str) else dict(given)
    if not isinstance(fields.get("when"), str) or fields.keys() - {"when", "webhook", "format", "like"}:
        raise DbstarError("An alert is its condition, or a mapping of when, and webhook or format.")
    alike = [rule for rule in earlier if rule.when == parse_rule(fields["when"]).when] or earlier
    if (number := fields.get("like")) is not None:
        alike = [rule for n, rule in enumerate(earlier, 1) if n == number]
        if not alike:
            raise DbstarError(f"There is no alert {number}; it may have been removed meanwhile.")
    model = alike[0] if alike else Rule("")
    hook = fields.get("webhook", model.webhook if webhook is None else webhook)
    return parse_rule(fields["when"], hook, fields.get("format", model.format))


def rename(workspace: Workspace, name: str, new_name: str) -> None:
    """Its runs, slots and alerts go with it."""
    path, state = existing_path(name, workspace), State(workspace)
    new_path = path_for(new_name, workspace).with_suffix(path.suffix)
    if new_name == name:
        return
    with _locked(state, name, new_name):
        refuse_taken_name(workspace, new_name, but=name)
        try:
            path.rename(new_path)
        except OSError as error:
            raise DbstarError(f"{path} can't be renamed ({error.strerror}); check its permissions.") from None
        state.rename(name, new_name)
        workspace.log.rename_saved(name, new_name)


def remove(workspace: Workspace, name: str) -> None:
    """Even a malformed file. Its runs stay in the history."""
    with changing(workspace, name):
        path = existing_path(name, workspace)
        try:
            path.unlink()
        except OSError as error:
            raise DbstarError(f"{path} can't be removed ({error.strerror}); check its permissions.") from None
