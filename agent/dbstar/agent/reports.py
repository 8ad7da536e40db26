"""Writing and reading reports."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dbstar.agent.base import AgentBase, DateLike
from dbstar.core.events import Listener
from dbstar.core.meter import Cancellation
from dbstar.workspace.run import Run

if TYPE_CHECKING:
    from dbstar.agent.results import Report, ReportSummary


class Reports(AgentBase):
    def report(
        self,
        topic: str = "",
        *,
        measures: Sequence[str] = (),
        saved: Sequence[str] = (),
        currency: str | None = None,
        as_of: DateLike = None,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Report:
        """Answer a topic as several checked questions, under one run's limits, and keep the write-up.

        With `measures`, in words, or the names of `saved` questions, the topic is only the title and no
        model is used. `currency` is that of any money whose currency the data doesn't state.
        """
        from dbstar.report.build import make_report

        measures, saved = ([given] if isinstance(given, str) else given for given in (measures, saved))
        request = self._request(
            topic or ("Performance report" if measures or saved else ""), as_of, None, None
        )
        request.asked = {"topic": topic, "as_of": request.as_of}
        return make_report(
            Run(self._workspace, request, on_event, cancellation), measures, saved, currency or ""
        )

    def reports(self, *, limit: int = 20) -> list[ReportSummary]:
        """The kept reports, newest first."""
        from dbstar.report.store import list_reports

        return list_reports(self._workspace, limit)

    def open_report(self, report_id: str) -> Report:
        """A kept report, by its id, the start of its id, or `last`."""
        from dbstar.report.store import open_report

        return open_report(self._workspace, report_id)

    def report_path(self, report_id: str) -> Path | None:
        """Where a report's page is kept, by its whole id. None if that run made no report."""
        from dbstar.report.store import is_kept, page_path

        is_report = report_id.isalnum() and is_kept(self._workspace, report_id)
        return page_path(self._workspace, report_id) if is_report else None
