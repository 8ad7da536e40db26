"""The Python API. The command line, the web page and the MCP server are thin over it."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from dbstar.answer import Answer, SavedAnswer
from dbstar.core.errors import DbstarError
from dbstar.core.events import Event, Listener
from dbstar.core.jsonable import to_jsonable
from dbstar.core.settings import load_settings
from dbstar.warehouse.meter import Cancellation, Meter
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run, read_date

if TYPE_CHECKING:
    from dbstar.asking.checking import CheckResult
    from dbstar.asking.profile_report import ProfileReport
    from dbstar.dbt_tools.audit.report import Audit
    from dbstar.dbt_tools.fix.result import FixResult
    from dbstar.dbt_tools.proposals.report import GeneratedTests
    from dbstar.evaluation.results import Evaluation
    from dbstar.report.document import Report, ReportSummary
    from dbstar.saved.export import Export
    from dbstar.saved.folder import SavedSummary
    from dbstar.saved.repair import Repair
    from dbstar.workspace.runlog import RunSummary
    from dbstar_profiling.find import Match

PathLike = str | Path
DateLike = str | dt.date | None


@dataclass
class FindResult:
    tables: list[Match]

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))


class Agent:
    """Answers questions about one source. It may be shared between threads.

    What isn't given here comes from the environment, then from `dbstar.toml`. `connection` is a name in
    Snowflake's `connections.toml`, or an open Snowpark session or connector connection, which is left open.
    """

    def __init__(
        self,
        data: PathLike | Sequence[PathLike] | None = None,
        *,
        project_dir: PathLike | None = None,
        profiles_dir: PathLike | None = None,
        target: str | None = None,
        connection: str | object | None = None,
        model: str | None = None,
        critic_model: str | None = None,
        language: str | None = None,
        share_with_model: str | None = None,
        home: PathLike | None = None,
        limits: Mapping[str, float] | None = None,
    ) -> None:
        is_open = connection is not None and not isinstance(connection, str)
        settings = load_settings(
            data=data,
            project_dir=project_dir,
            profiles_dir=profiles_dir,
            target=target,
            connection="(given)" if is_open else connection,
            model=model,
            critic_model=critic_model,
            language=language,
            share_with_model=share_with_model,
            home=home,
            limits=limits,
        )
        if is_open:
            settings = dataclasses.replace(settings, connection=None)
        self._workspace = Workspace(settings, connection if is_open else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._workspace.close()

    def ask(
        self,
        question: str,
        *,
        as_of: DateLike = None,
        guidelines: str | None = None,
        follow: str | None = None,
        thorough: bool = False,
        waive: Mapping[str, str] | None = None,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Answer:
        """`follow` is an earlier run's id. `waive` gives your reason for accepting a check's warnings."""
        from dbstar.asking.ask import answer_question

        request = self._request(question, as_of, guidelines, follow)
        request.thorough, request.waivers = thorough, waive or {}
        return Run(self._workspace, request, on_event, cancellation).perform(answer_question)

    def first_prompt(
        self,
        question: str,
        *,
        as_of: DateLike = None,
        guidelines: str | None = None,
        follow: str | None = None,
    ) -> list[dict[str, str]]:
        """The messages that `ask` would send first. Nothing is sent to a model."""
        from dbstar.asking.ask import first_prompt

        return first_prompt(Run(self._workspace, self._request(question, as_of, guidelines, follow)))

    def _request(self, question: str, as_of: DateLike, guidelines: str | None, follow: str | None) -> Request:
        from dbstar.asking.ask import check_question

        earlier = self.show(follow) if follow else None
        date = read_date(as_of or (earlier.as_of if earlier else None))
        return Request(check_question(question), date, guidelines, earlier)

    def check(
        self,
        sql: str | Path,
        *,
        dialect: str | None = None,
        static: bool = False,
        as_of: DateLike = None,
        rows: int = 0,
        cancellation: Cancellation | None = None,
    ) -> CheckResult:
        """Run the guard and probes on SQL, or a `.sql` or Snowpark `.py` file. Keeps `rows` rows."""
        from dbstar.asking.checking import check_code
        from dbstar.core.code_files import names_file, read_code

        is_file = isinstance(sql, Path) or names_file(sql)
        code = read_code(Path(sql)) if is_file else str(sql)
        is_snowpark = is_file and Path(sql).suffix.lower() == ".py"
        run = Run(self._workspace, Request("", read_date(as_of)), cancellation=cancellation)
        with self._workspace.active(run.meter):
            return check_code(run, code, dialect=dialect, is_snowpark=is_snowpark, static=static, rows=rows)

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

        meter = Meter(self._workspace.settings.limits, cancellation=cancellation or Cancellation())
        with self._workspace.active(meter):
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
        with self._workspace.active():
            return FindResult(self._workspace.finder.find(question, top=top))

    def eval(
        self,
        file: PathLike,
        *,
        baseline: bool = False,
        compare: PathLike | None = None,
        limit: int | None = None,
        restart: bool = False,
        as_of: DateLike = None,
        progress: Callable[[str], None] = lambda _: None,
    ) -> Evaluation:
        """Score a question set, resuming an unfinished run of it. `compare` is an earlier results file."""
        from dbstar.evaluation.results import read_results
        from dbstar.evaluation.runner import evaluate

        other = read_results(Path(compare)) if compare else None
        evaluation = evaluate(
            self._workspace,
            Path(file),
            baseline=baseline,
            as_of=read_date(as_of),
            limit=limit,
            restart=restart,
            progress=progress,
        )
        if other:
            evaluation.compare(other)
        return evaluation

    def dbt_audit(
        self,
        select: str | Sequence[str] | None = None,
        *,
        exclude: str | Sequence[str] | None = None,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Audit:
        """Probe the selected dbt models, or all, and compare what the project claims with their rows."""
        from dbstar.dbt_tools.audit.run import audit
        from dbstar.dbt_tools.survey.survey import Survey

        return audit(Survey(self._workspace, select, exclude, on_event, cancellation))

    def dbt_generate_tests(
        self,
        select: str | Sequence[str] | None = None,
        *,
        exclude: str | Sequence[str] | None = None,
        apply: bool = False,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> GeneratedTests:
        """Propose dbt tests that hold on every row. `apply` writes them into the project's YAML."""
        from dbstar.dbt_tools.proposals.run import generate_tests
        from dbstar.dbt_tools.survey.survey import Survey

        return generate_tests(Survey(self._workspace, select, exclude, on_event, cancellation), apply=apply)

    def report(
        self,
        topic: str,
        *,
        as_of: DateLike = None,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Report:
        """Answer a topic as several checked questions, under one run's limits, and keep the write-up."""
        from dbstar.report.build import make_report

        request = self._request(topic, as_of, None, None)
        return make_report(Run(self._workspace, request, on_event, cancellation))

    def reports(self, *, limit: int = 20) -> list[ReportSummary]:
        """The kept reports, newest first."""
        from dbstar.report.store import list_reports

        return list_reports(self._workspace, limit)

    def open_report(self, report_id: str) -> Report:
        """A kept report, by its id, the start of its id, or `last`."""
        from dbstar.report.store import open_report

        return open_report(self._workspace, report_id)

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
        from dbstar.saved.saving import save_run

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
        return SavedAnswer(**vars(answer) | vars(summary) | {"saved_name": name})

    def saved(self) -> list[SavedSummary]:
        """The saved questions, with the problem of any whose file is malformed."""
        from dbstar.schedule.runner import list_saved

        return list_saved(self._workspace)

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

    def repair(self, name: str, *, as_of: DateLike = None, on_event: Listener | None = None) -> Repair:
        """Run a saved question and, if it isn't verified, propose a patch to its file. Nothing is changed."""
        from dbstar.saved.repair import propose_repair

        answer = self.run(name, as_of=as_of, alerts=False, on_event=on_event)
        return propose_repair(self._workspace, name, answer, on_event)

    def export(self, name: str, *, to: str = "dbt", warehouse: str | None = None) -> Export:
        """A saved question as a `dbt` model with an exposure, or a Snowflake `task`. Nothing is written."""
        from dbstar.saved.export import export_saved

        return export_saved(self._workspace, name, to, warehouse)

    def correct(self, run_id: str, correction: str) -> Answer:
        """Mark a run's answer wrong, and add the correction to the glossary."""
        from dbstar.glossary import correct

        with self._workspace.active():
            return correct(self._workspace, run_id, correction)

    def define(self, term: str, meaning: str) -> None:
        """Add a term to the glossary, or change its meaning."""
        from dbstar.glossary import define

        define(self._workspace, term, meaning)

    def dbt_fix(
        self,
        select: str | Sequence[str] | None = None,
        *,
        exclude: str | Sequence[str] | None = None,
        apply: bool = False,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> FixResult:
        """Build a copy of the dbt project, and mend or diagnose what fails. `apply` writes the patch."""
        from dbstar.dbt_tools.fix.run import fix_project

        return fix_project(self._workspace, select, exclude, apply, on_event, cancellation)

    def history(self, *, limit: int = 20, saved_name: str | None = None) -> list[RunSummary]:
        """The latest runs, newest first."""
        return self._workspace.log.history(limit, saved_name)

    def show(self, run_id: str) -> Answer:
        """A run's answer, by its id, the start of its id, or `last`."""
        return self._workspace.log.answer(run_id)

    def events(self, run_id: str) -> list[Event]:
        """All that a run did, with every prompt and reply."""
        return self._workspace.log.events(run_id)

    def prune(self, *, older_than_days: float) -> int:
        """Delete old runs from the log, keeping each saved question's latest. Returns how many went."""
        from dbstar.report.store import prune_reports

        deleted = self._workspace.log.prune(older_than_days)
        prune_reports(self._workspace, older_than_days)
        return deleted
