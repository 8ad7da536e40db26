"""Sends the stored alerts, oldest first, until each has been taken."""

from __future__ import annotations

import datetime as dt
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.core.yaml_file import Fields, parse, read_text
from dbstar.saved.folder import path_for
from dbstar.saved.rules import Rule, read_rules
from dbstar.schedule.alerts import keyed_rules
from dbstar.schedule.state import Alert, State
from dbstar.schedule.webhook import AlertOptions, Failure, body_for, post, url_for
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
        failure = self._post(url, alert.id, body_for(alert.payload, url, rule.format or self._options.format))
        if failure and failure.is_passing:
            self._down[url] = failure
        return failure

    def _post(self, url: str, alert_id: str, body: dict[str, Any]) -> Failure | None:
        for pause in _PAUSES:
            failure = post(url, alert_id, body, self._options.timeout_seconds)
            if not failure or not failure.is_passing or failure.wait > _LONGEST_PAUSE:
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


def readable_rules(name: str, workspace: Workspace) -> list[Rule]:
    """A file's rules, even if the rest of it is malformed."""
    with suppress(DbstarError):
        return read_rules(Fields(parse(read_text(path_for(name, workspace))), ""))
    return []
