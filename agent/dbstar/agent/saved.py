"""Saved questions, and their schedules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from dbstar.agent.base import AgentBase, DateLike
from dbstar.answer import Answer, SavedAnswer
from dbstar.core.errors import DbstarError
from dbstar.core.events import Listener
from dbstar.core.jsonable import to_jsonable
from dbstar.core.meter import Cancellation
from dbstar.workspace.run import read_date

if TYPE_CHECKING:
    from dbstar.agent.results import AlertChoices, AlertTest, Export, Repair, SavedStatus, SavedSummary
    from dbstar.schedule.runner import Runner


class DueRuns:
    """Runs each due question as it is iterated over, so that no answer need be held."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def __iter__(self) -> Iterator[Answer]:
        return self._runner.run_due()

    @property
    def has_problems(self) -> bool:
        """Afterwards, whether a file couldn't be read or an alert is still unsent."""
        return bool(self._runner.problems) or self._runner.has_unsent_alerts


class SavedQuestions(AgentBase):
    def save(
        self,
        run_id: str,
        name: str,
        *,
        schedule: str | None = None,
        timezone: str | None = None,
        alerts: Sequence[str] = (),
        webhook: str | None = None,
        question: str | None = None,
        keep_dates: bool = False,
        replace: bool = False,
    ) -> SavedAnswer:
        """Write a verified run to `questions/NAME.yml`. `webhook` is a URL, or `$VARIABLE`."""
        from dbstar.library.saving import save_run
        from dbstar.schedule.managing import changing

        with changing(self._workspace, name):
            answer = save_run(
                self._workspace,
                run_id,
                name,
                schedule=schedule,
                timezone=timezone,
                alerts=alerts,
                webhook=webhook,
                question=question,
                keep_dates=keep_dates,
                replace=replace,
            )
        summary = next(summary for summary in self.saved() if summary.name == name)
        return SavedAnswer(**vars(answer) | to_jsonable(summary) | {"saved_name": name})

    def saved(self) -> list[SavedSummary]:
        """The saved questions, with the problem of any whose file is malformed."""
        from dbstar.schedule.runner import list_saved

        return list_saved(self._workspace)

    def saved_status(self, name: str, *, limit: int = 24) -> SavedStatus:
        """One, with its last `limit` runs, any doubt, and whether its alerts get through. Runs nothing."""
        from dbstar.schedule.status import status_of

        return status_of(self._workspace, name, limit)

    def edit(
        self,
        name: str,
        *,
        schedule: str | None = None,
        timezone: str | None = None,
        alerts: Sequence[str | Mapping[str, Any]] | None = None,
        webhook: str | None = None,
        paused: bool | None = None,
    ) -> SavedStatus:
        """Change what is given. An empty `schedule` or `alerts` removes it. The baseline never moves."""
        from dbstar.schedule.managing import edit

        edit(
            self._workspace,
            name,
            schedule=schedule,
            timezone=timezone,
            alerts=alerts,
            webhook=webhook,
            paused=paused,
        )
        return self.saved_status(name)

    def rename(self, name: str, new_name: str) -> SavedStatus:
        """Rename a saved question. Its history, baseline and alerts go with it."""
        from dbstar.schedule.managing import rename

        rename(self._workspace, name, new_name)
        return self.saved_status(new_name)

    def remove(self, name: str) -> None:
        """Delete a saved question's file and any unsent alert. Its runs stay in the history."""
        from dbstar.schedule.managing import remove

        remove(self._workspace, name)

    def accept(
        self,
        name: str,
        reason: str,
        *,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Answer:
        """Take the change in the data that its latest run found as real, and run it again for that date."""
        from dbstar.library.accepting import accept
        from dbstar.saved.history import is_backfill
        from dbstar.schedule.managing import changing

        with changing(self._workspace, name):
            doubted = accept(self._workspace, name, reason)
        as_of = doubted.as_of if is_backfill(doubted, self._workspace.log.summary(doubted.run_id)) else None
        return self.run(name, as_of=as_of, on_event=on_event, cancellation=cancellation)

    def alert_choices(self, run_id: str) -> AlertChoices:
        """The columns that an alert on a run's answer can name, and where it would go."""
        from dbstar.schedule.status import alert_choices

        return alert_choices(self._workspace, self._workspace.log.answer(run_id))

    def test_alerts(self, name: str, number: int | None = None) -> list[AlertTest]:
        """Send a test message for each of a saved question's alerts, or for one, counted from 1."""
        from dbstar.schedule.delivery import send_tests

        return send_tests(self._workspace, name, number)

    @overload
    def run(self, name: str, **options: Any) -> Answer: ...

    @overload
    def run(self, name: None = None, *, due: Literal[True], **options: Any) -> list[Answer]: ...

    def run(  # type: ignore[misc]
        self,
        name: str | None = None,
        *,
        due: bool = False,
        as_of: DateLike = None,
        alerts: bool | None = None,
        waive: Mapping[str, str] | None = None,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Answer | list[Answer]:
        """Run a saved question, or all that are due, with no model. A backfill is quiet unless `alerts`."""
        from dbstar.schedule.runner import Runner

        if due == (name is not None) or (due and (waive or alerts is False)):
            raise DbstarError("Give a saved question's name, or `due` with no waivers and its alerts on.")
        runner = Runner(self._workspace, read_date(as_of), on_event, cancellation)
        if name is None:
            return list(runner.run_due())
        return runner.run_named(name, alerts=not as_of if alerts is None else alerts, waivers=waive or {})

    def due(self, *, as_of: DateLike = None, on_event: Listener | None = None) -> DueRuns:
        """As `run(due=True)`, one answer at a time."""
        from dbstar.schedule.runner import Runner

        return DueRuns(Runner(self._workspace, read_date(as_of), on_event))

    def schedule(self, on_answer: Callable[[Answer], None], progress: Callable[[str], None]) -> None:
        """Run saved questions as they fall due, until Ctrl-C or SIGTERM. Call it from the main thread."""
        from dbstar.schedule.daemon import stay_up

        stay_up(self._workspace, on_answer, progress)

    def repair(self, name: str, *, as_of: DateLike = None, on_event: Listener | None = None) -> Repair:
        """Run a saved question and, if it isn't verified, propose a patch to its file. Nothing is changed."""
        from dbstar.library.repair import propose_repair

        answer = self.run(name, as_of=as_of, alerts=False, on_event=on_event)
        return propose_repair(self._workspace, name, answer, on_event)

    def export(self, name: str, *, to: str = "dbt", warehouse: str | None = None) -> Export:
        """A saved question as a `dbt` model with an exposure, or a Snowflake `task`. Nothing is written."""
        from dbstar.saved.export import export_saved

        return export_saved(self._workspace, name, to, warehouse)
