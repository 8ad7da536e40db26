"""Checking a query, and looking at the data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbstar.agent.base import AgentBase, DateLike
from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.events import Listener
from dbstar.core.jsonable import to_jsonable
from dbstar.core.meter import Cancellation
from dbstar.workspace.run import Request, Run, read_date

if TYPE_CHECKING:
    from dbstar.agent.results import CheckResult, Joins, Match, ProfileReport, TableList, TableView


@dataclass
class FindResult:
    tables: list[Match]

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))


class Data(AgentBase):
    def check(
        self,
        sql: str | Path,
        *,
        question: str | None = None,
        dialect: str | None = None,
        static: bool = False,
        as_of: DateLike = None,
        rows: int = 0,
        cancellation: Cancellation | None = None,
    ) -> CheckResult:
        """Run the guard and probes on SQL, or a `.sql` or Snowpark `.py` file. Keeps `rows` rows.

        With the `question` that the query is meant to answer, it is checked against that too.
        """
        from dbstar.asking.ask import check_question
        from dbstar.asking.checking import check_code
        from dbstar.core.code_files import names_file, read_code

        is_file = isinstance(sql, Path) or names_file(sql)
        code = read_code(Path(sql)) if is_file else str(sql)
        asked = "" if question is None else check_question(question)
        is_snowpark = is_file and Path(sql).suffix.lower() == ".py"
        run = Run(self._workspace, Request(asked, read_date(as_of)), cancellation=cancellation)
        with self._workspace.active(run.meter):
            return check_code(run, code, dialect=dialect, is_snowpark=is_snowpark, static=static, rows=rows)

    def analyze(
        self,
        sql: str,
        method: Mapping[str, Any],
        *,
        question: str = "",
        as_of: DateLike = None,
        waive: Mapping[str, str] | None = None,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Answer:
        """Run a method, such as `{"method": "forecast", "time": "day"}`, on the rows of a SELECT.

        The rows stay in the warehouse. `question` is what the run is listed and saved under.
        """
        from dbstar.asking.analyzing import analysis_plan
        from dbstar.loop.fixed import run_plan

        plan = analysis_plan(sql, method)
        request = self._request(question or plan.reading, as_of, None, None)
        request.waivers = waive or {}
        run = Run(self._workspace, request, on_event, cancellation)
        return run.perform(lambda run: run_plan(run, plan, "built-in"))

    def profile(
        self,
        *,
        tables: Sequence[str] | None = None,
        refresh: bool = False,
        metadata_only: bool = False,
        dry_run: bool = False,
        progress: Callable[[str], None] | None = None,
        cancellation: Cancellation | None = None,
    ) -> ProfileReport:
        from dbstar.asking.profile_report import profile_report

        with self.session(cancellation):
            return profile_report(
                self._workspace,
                tables=tables,
                refresh=refresh,
                metadata_only=metadata_only,
                dry_run=dry_run,
                progress=progress,
            )

    def find(self, question: str, *, top: int = 10) -> FindResult:
        if top < 1:
            raise DbstarError(f"top must be 1 or more, not {top}.")
        with self.session():
            return FindResult(self._workspace.finder.find(question, top=top))

    def tables(self, search: str = "", *, offset: int = 0, limit: int = 50) -> TableList:
        """The tables whose name, description or columns hold every word of `search`. None is scanned."""
        from dbstar.asking.browse import list_tables

        with self.session():
            return list_tables(self._workspace, search, offset, limit)

    def table(self, name: str) -> TableView | None:
        """A table's profile in words, without personal values. None if there is no such table."""
        from dbstar.asking.browse import view_table

        with self.session():
            table = self._workspace.catalog.get(name)
            return view_table(self._workspace, table) if table else None

    def joins(self, name: str) -> Joins | None:
        """A table's joins to its likeliest neighbours. None if there is no such table."""
        from dbstar.asking.browse import view_joins

        with self.session():
            table = self._workspace.catalog.get(name)
            return view_joins(self._workspace, table) if table else None
