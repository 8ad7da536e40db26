"""Sends the stored alerts, oldest first, until each has been taken."""

from __future__ import annotations

import datetime as dt
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.core.yaml_file import Fields, parse, read_text
from dbstar.report import store
from dbstar.saved.folder import load, path_for
from dbstar.saved.rules import Rule, read_rules
from dbstar.schedule.alerts import keyed_rules
from dbstar.schedule.masking import Masking
from dbstar.schedule.state import Alert, State
from dbstar.schedule.webhook import AlertOptions, Failure, body_for, destination, post, url_for
from dbstar.workspace import Workspace

_PAUSES = (0.5, 1.5)
_LONGEST_PAUSE = 5
_EAGER_ROUNDS = 10
_LONGEST_BACKOFF_MINUTES = 60
_LOCK_SECONDS = 60


class Courier:
    """For one pass of the scheduler, in which a webhook that is down is waited for only once."""

    def __init__(self, workspace: Workspace, state: State, report: Callable[[str], None]) -> None:
        self._workspace, self._state, self._report = workspace, state, report
        self._options = workspace.settings.section("alerts", AlertOptions)
        self._tried: set[str] = set()
        self._down: dict[str, Failure] = {}

    def deliver(self) -> None:
        with self._state.lock("delivery", wait=_LOCK_SECONDS) as is_ours:
            if not is_ours:
                return
            now = dt.datetime.now(dt.UTC)
            self._state.forget_alerts(now - dt.timedelta(days=min(max(self._options.keep_days, 1), 100_000)))
            for alert in self._state.unsent():
                if alert.id not in self._tried and alert.retry_at <= now.isoformat():
                    self._tried.add(alert.id)
                    self._settle(alert, self._send(alert))

    def _send(self, alert: Alert) -> Failure | None:
        rules = keyed_rules(readable_rules(alert.name, self._workspace))
        # Where the rule has since been reworded, its alert goes where the question's others do.
        rule = rules.get(alert.rule) or next(iter(rules.values()), Rule("unverified"))
        try:
            url = url_for(rule, self._options)
        except DbstarError as error:
            return Failure(str(error))
        if url in self._down:
            return self._down[url]
        failure = self._post(
            url,
            alert.id,
            body_for(self._with_report(alert.payload), url, rule.format or self._options.format),
        )
        if failure and failure.is_passing:
            self._down[url] = failure
        return failure

    def _with_report(self, payload: dict[str, Any]) -> dict[str, Any]:
        """A delivered report carries its summary and its page, which are too large to keep with it."""
        if payload["kind"] == "answer" and store.is_kept(self._workspace, payload["run_id"]):
            with suppress(DbstarError):
                report = store.open_report(self._workspace, payload["run_id"])
                # A page and its charts can't be masked, so one with personal values stays on the server.
                if any(Masking(each.answer, self._workspace).is_needed for each in report.sections):
                    return payload
                details = [*dict.fromkeys([*(each.text for each in report.summary), *payload["details"]])]
                return payload | {"details": details, "markdown": report.markdown, "html": report.html}
        return payload

    def _post(self, url: str, alert_id: str, body: dict[str, Any]) -> Failure | None:
        for pause in _PAUSES:
            failure = post(url, alert_id, body, self._options.timeout_seconds)
            if not failure or not failure.is_passing or failure.is_slow or failure.wait > _LONGEST_PAUSE:
                return failure
            time.sleep(max(pause, failure.wait))
        return post(url, alert_id, body, self._options.timeout_seconds)

    def _settle(self, alert: Alert, failure: Failure | None) -> None:
        now, label = dt.datetime.now(dt.UTC), f"Alert {alert.id} ({alert.name}: {alert.payload['condition']})"
        alert.rounds += 1
        if failure is None:
            alert.sent_at, alert.error = now.isoformat(timespec="seconds"), None
        else:
            minutes = min(max(alert.rounds - _EAGER_ROUNDS, 0) * 5, _LONGEST_BACKOFF_MINUTES)
            wait = max(dt.timedelta(minutes=minutes), dt.timedelta(seconds=failure.wait))
            alert.retry_at, alert.error = (now + wait).isoformat(), failure.reason
        self._state.update(alert)
        self._report(
            f"{label} is kept, to be sent later. {failure.reason}" if failure else f"{label} was sent."
        )


@dataclass
class AlertTest:
    when: str
    destination: str
    problem: str | None
    """None if the webhook took it."""


def send_tests(workspace: Workspace, name: str, number: int | None) -> list[AlertTest]:
    """One try each. Nothing is stored, so no rule forgets how it stood."""
    saved, options = load(name, workspace), workspace.settings.section("alerts", AlertOptions)
    rules = [rule for place, rule in enumerate(saved.alerts, 1) if number in (None, place)]
    if not rules:
        raise DbstarError(
            f"{name} has no alert{f' {number}' if number else 's'}; see `dbstar saved show {name}`."
        )
    return [send_test(name, saved.question, rule, options) for rule in rules]


def send_test(name: str, question: str, rule: Rule, options: AlertOptions) -> AlertTest:
    payload = {
        "version": 1,
        "id": secrets.token_hex(12),
        "name": name,
        "kind": "test",
        "condition": rule.when,
        "details": ["This is only a test, and says nothing about the data."],
        "question": question,
        "raised_at": dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
    } | dict.fromkeys(("status", "basis", "answer", "as_of", "run_id"))
    try:
        url = url_for(rule, options)
    except DbstarError as error:
        return AlertTest(rule.when, destination(rule, options), str(error))
    body = body_for(payload, url, rule.format or options.format)
    failure = post(url, str(payload["id"]), body, options.timeout_seconds)
    return AlertTest(rule.when, destination(rule, options), failure.reason if failure else None)


def readable_rules(name: str, workspace: Workspace) -> list[Rule]:
    """A file's rules, even if the rest of it is malformed."""
    with suppress(DbstarError):
        return read_rules(Fields(parse(read_text(path_for(name, workspace))), ""))
    return []
