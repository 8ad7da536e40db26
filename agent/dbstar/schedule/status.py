"""How a saved question stands: its figure, any doubt, its trend, and whether its alerts get through."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.jsonable import to_jsonable
from dbstar.library.accepting import acceptable
from dbstar.saved import headline
from dbstar.saved.folder import Saved, SavedSummary, existing_path, load
from dbstar.saved.headline import TrendPoint
from dbstar.saved.history import runs_from_the_start
from dbstar.saved.rules import ROW_COUNT, Rule
from dbstar.schedule.alerts import doubts, keyed_rules
from dbstar.schedule.runner import list_saved
from dbstar.schedule.state import Alert, State
from dbstar.schedule.webhook import AlertOptions, destination, url_for
from dbstar.workspace import Workspace
from dbstar.workspace.runlog import RunSummary


@dataclass
class AlertStatus:
    number: int | None
    """Its place in the file, from 1. None for the `unverified` that the others imply."""
    when: str
    destination: str
    """In words. A webhook's URL is a secret."""
    problem: str | None = None
    """Why it can't be sent, or why the last try failed."""
    last_raised: str | None = None
    last_sent: str | None = None
    unsent: int = 0


@dataclass
class AlertChoices:
    """What an alert on an answer can be made of."""

    columns: list[str]
    """Those that hold figures."""
    percentages: list[str]
    destination: str
    problem: str | None


@dataclass
class SavedStatus(SavedSummary):
    trend: list[TrendPoint] = field(default_factory=list)
    """The newest first, back to the answer that was saved."""
    change: str = ""
    doubts: list[str] = field(default_factory=list)
    """Why the newest run isn't verified."""
    can_accept: bool = False
    baseline_since: str | None = None
    baseline_reason: str = ""
    alerts: list[AlertStatus] = field(default_factory=list)
    choices: AlertChoices | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))


def status_of(workspace: Workspace, name: str, limit: int) -> SavedStatus:
    existing_path(name, workspace)
    status = SavedStatus(**vars(list_saved(workspace, only=name)[0]))
    if status.problem:
        return status
    saved = load(name, workspace)
    runs = [(run, _answer(workspace, run)) for run in runs_from_the_start(workspace, saved, limit + 1)]
    # One that is going on, or was stopped, says nothing about the question.
    runs = [(run, answer) for run, answer in runs if run.status not in ("unfinished", "cancelled")][:limit]
    status.trend = headline.trend(runs)
    status.change = headline.change(status.trend)
    if runs:
        shown, answer = next(pair for pair in runs if pair[0] is status.trend[0].run)
        status.doubts = [message for _, message in doubts(answer)] if answer else [shown.text]
        status.can_accept = bool(answer and shown is runs[0][0] and acceptable(answer))
    status.baseline_since = saved.baseline.since.isoformat() if saved.baseline.since else None
    status.baseline_reason, status.alerts = saved.baseline.reason, _alerts(workspace, saved)
    with_rows = next((answer for _, answer in runs if answer and answer.rows), None)
    status.choices = alert_choices(workspace, with_rows, saved.alerts[0] if saved.alerts else None)
    return status


def _answer(workspace: Workspace, run: RunSummary) -> Answer | None:
    with suppress(DbstarError):
        return workspace.log.answer(run.run_id)
    return None


def alert_choices(workspace: Workspace, answer: Answer | None, like: Rule | None = None) -> AlertChoices:
    columns = [answer.columns[place] for place in headline.measure_columns(answer)] if answer else []
    way = _way(workspace, like or Rule("unverified"))
    return AlertChoices([*dict.fromkeys([*columns, ROW_COUNT])], answer.percentages if answer else [], *way)


def _way(workspace: Workspace, rule: Rule) -> tuple[str, str | None]:
    """Where a rule's alerts go, and why they can't."""
    options = workspace.settings.section("alerts", AlertOptions)
    try:
        url_for(rule, options)
    except DbstarError as error:
        return destination(rule, options), str(error)
    return destination(rule, options), None


def _alerts(workspace: Workspace, saved: Saved) -> list[AlertStatus]:
    rules, raised = keyed_rules(saved.alerts), State(workspace).alerts_of(saved.name)
    found = []
    for number, (key, rule) in enumerate(rules.items(), 1):
        # One raised by a rule that has since been reworded goes where the first does.
        own = [alert for alert in raised if alert.rule == key or (number == 1 and _is_stray(alert, rules))]
        if number <= len(saved.alerts) or own:
            status = AlertStatus(
                number if number <= len(saved.alerts) else None, rule.when, *_way(workspace, rule)
            )
            waiting = [alert for alert in own if not alert.sent_at]
            status.problem = status.problem or next((a.error for a in reversed(waiting) if a.error), None)
            status.last_raised = own[-1].payload["raised_at"] if own else None
            status.last_sent = max((alert.sent_at for alert in own if alert.sent_at), default=None)
            status.unsent = len(waiting)
            found.append(status)
    return found


def _is_stray(alert: Alert, rules: dict[str, Rule]) -> bool:
    return alert.rule not in rules and not alert.sent_at
