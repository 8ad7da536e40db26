"""Asking, teaching the glossary, reading past runs, and scoring."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbstar.agent.base import AgentBase, DateLike, PathLike
from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.events import Event, Listener
from dbstar.core.meter import Cancellation
from dbstar.workspace.run import Run, read_date

if TYPE_CHECKING:
    from dbstar.agent.results import Evaluation, Glossary, RunSummary, Turn


class Asking(AgentBase):
    def ask(
        self,
        question: str = "",
        *,
        spec: Mapping[str, Any] | str | None = None,
        as_of: DateLike = None,
        guidelines: str | None = None,
        follow: str | None = None,
        thorough: bool = False,
        quick: bool = False,
        keep: bool = False,
        waive: Mapping[str, str] | None = None,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Answer:
        """`follow` is an earlier run's id. `waive` gives your reason for accepting a check's warnings.

        `spec` is a typed question, such as an earlier answer's, which is then answered with no model.
        """
        from dbstar.asking.ask import answer_question

        request = self._request(question if spec is None else question or "A spec", as_of, guidelines, follow)
        if quick and thorough:
            raise DbstarError("An answer can't be both quick and thorough; choose one.")
        request.thorough, request.quick, request.keep = thorough, quick, keep
        request.waivers = waive or {}
        options = {
            "guidelines": guidelines,
            "thorough": thorough,
            "quick": quick,
            "keep": keep,
            "waive": waive,
        }
        place = {"as_of": as_of and request.as_of, "follow": request.follows and request.follows.run_id}
        given = {"question": question and request.question, **place, **options}
        request.asked = {name: value for name, value in given.items() if value}
        run = Run(self._workspace, request, on_event, cancellation)
        if spec is None:
            return run.perform(answer_question)
        from dbstar.asking.typed import answer_spec, read_spec
        from dbstar.spec import to_json

        typed = read_spec(spec)
        request.asked = {**request.asked, "spec": to_json(typed)}
        return run.perform(lambda run: answer_spec(run, typed, is_worded=bool(question)))

    def spec_options(self, spec: Mapping[str, Any] | str | None = None) -> dict[str, Any]:
        """The measures, groups, filters, periods and comparisons that a spec could be given, with labels."""
        from dbstar.asking.typed import spec_options

        with self.session():
            return spec_options(spec, self._workspace)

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

    def correct(self, run_id: str, correction: str) -> Answer:
        """Mark a run's answer wrong, and add the correction to the glossary."""
        from dbstar.asking.corrections import correct

        with self._workspace.active():
            return correct(self._workspace, run_id, correction)

    def undo_correction(self, run_id: str) -> Answer:
        """Take back a run's corrections, and give the runs that they marked their status again."""
        from dbstar.glossary.teaching import undo_correction

        with self._workspace.active():
            return undo_correction(self._workspace, run_id)

    def define(self, term: str, meaning: str) -> None:
        """Add a term to the glossary, or change its meaning."""
        from dbstar.glossary.teaching import define

        define(self._workspace, term, meaning)

    def forget(
        self, term: str | None = None, *, correction: str | None = None, question: str | None = None
    ) -> None:
        """Remove a term from the glossary, or a correction by its text and, if need be, its question."""
        from dbstar.glossary.teaching import forget_correction, forget_term

        if term is not None and correction is None:
            forget_term(self._workspace, term)
        elif term is None and correction is not None:
            with self._workspace.active():
                forget_correction(self._workspace, correction, question)
        else:
            raise DbstarError("Name a term or a correction to remove, and not both.")

    def glossary(self) -> Glossary:
        """Its terms and corrections."""
        from dbstar.glossary.file import load_glossary

        return load_glossary(self._workspace)

    def suggestions(self, *, limit: int = 6) -> list[str]:
        """Questions that this source can answer with no model."""
        from dbstar.grammar import suggest_questions

        with self.session():
            return suggest_questions(self._workspace, limit) if len(self._workspace.catalog) else []

    def history(
        self,
        *,
        limit: int = 20,
        saved_name: str | None = None,
        offset: int = 0,
        search: str = "",
        since: DateLike = None,
        until: DateLike = None,
        timezone: str | None = None,
    ) -> list[RunSummary]:
        """The latest runs, newest first. `since` and `until` are days, both included, in `timezone`."""
        from dbstar.saved.history import find_runs

        only = find_runs(self._workspace, saved_name, search, read_date(since), read_date(until), timezone)
        return self._workspace.log.history(limit, only, offset)

    def summary(self, run_id: str) -> RunSummary:
        """A run as `history` lists it, which even one with no answer has."""
        return self._workspace.log.summary(run_id)

    def conversation(self, run_id: str) -> list[Turn]:
        """The runs before and after this one in its conversation, oldest first, with it among them."""
        return self._workspace.log.conversation(run_id)

    def show(self, run_id: str) -> Answer:
        """A run's answer, by its id, the start of its id, or `last`."""
        return self._workspace.log.answer(run_id)

    def events(self, run_id: str) -> list[Event]:
        """All that a run did, with every prompt and reply."""
        return self._workspace.log.events(run_id)

    def prune(self, *, older_than_days: float) -> int:
        """Delete old runs from the log, keeping each saved question's latest. Returns how many went."""
        from dbstar.report.store import prune_reports
        from dbstar.saved.baseline.memory import Memories
        from dbstar.saved.folder import summaries

        deleted = self._workspace.log.prune(older_than_days)
        prune_reports(self._workspace, older_than_days)
        Memories(self._workspace).keep_only(summary.baseline_id for summary in summaries(self._workspace))
        return deleted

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
