"""Writes a verified run to the folder of saved questions."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.yaml_file import Malformed, dump, read_text, write_text
from dbstar.glossary.entries import question_key
from dbstar.report import store
from dbstar.report.saved import capture as capture_report
from dbstar.saved.baseline.learning import take_baseline
from dbstar.saved.baseline.record import Baseline
from dbstar.saved.capture import capture_recipe
from dbstar.saved.cron import Schedule
from dbstar.saved.drift import DATA_DRIFT
from dbstar.saved.folder import Saved, load, path_for, summaries
from dbstar.saved.recipe import Recipe, steps_digest
from dbstar.saved.rules import Rule, check_rule_fits, parse_rule
from dbstar.saved.source import source_of
from dbstar.workspace import Workspace
from dbstar.workspace.run import read_date


def save_run(
    workspace: Workspace,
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
) -> Answer:
    """Replacing a file keeps its comments, and whichever of its schedule and alerts aren't given anew."""
    path = path_for(name, workspace)
    earlier = _replaced(workspace, name, replace)
    answer = workspace.log.answer(run_id)
    if question is not None and not question.strip():
        raise DbstarError("The question is empty; leave --question out to keep the one that was asked.")
    with workspace.active():
        report = capture_report(workspace, answer)
        recipe = (
            None if report else capture_recipe(workspace, answer, question=question, keep_dates=keep_dates)
        )
        source = source_of(workspace)
    saved = Saved(
        name, path, (question or answer.question).strip(), source, recipe=recipe, report=report or {}
    )
    if earlier:
        saved.schedule, saved.timezone = earlier.schedule, earlier.timezone
    set_schedule(saved, schedule, timezone, workspace)
    saved.alerts = _rules(alerts, webhook, earlier)
    for rule in saved.alerts:
        check_rule_fits(rule, answer)
    if recipe and earlier and earlier.recipe:
        keep_own_template(earlier.recipe, recipe)
    saved.paused = bool(earlier and earlier.paused and saved.schedule)
    accepted = next((f.waived for f in answer.findings if f.check == DATA_DRIFT and f.waived), None)
    if earlier and not accepted and _is_same(earlier, saved):
        saved.baseline = earlier.baseline
    else:
        saved.baseline = baseline_for(workspace, answer, earlier.baseline if earlier and accepted else None)
        saved.baseline.reason = accepted or ""
    write_saved(saved, keep_layout=earlier is not None)
    return answer


def write_saved(saved: Saved, *, keep_layout: bool) -> None:
    write_text(saved.path, dump(saved.to_document(), read_text(saved.path) if keep_layout else None))


def set_schedule(saved: Saved, schedule: str | None, timezone: str | None, workspace: Workspace) -> None:
    """None leaves a setting as it is, and an empty schedule removes it."""
    if schedule or timezone is not None:
        Schedule(schedule or "@daily", "UTC" if timezone is None else timezone)
    saved.schedule = saved.schedule if schedule is None else " ".join(schedule.split())
    saved.timezone = timezone or saved.timezone or (workspace.settings.timezone if saved.schedule else "")


def refuse_taken_name(workspace: Workspace, name: str, but: str | None, advice: str = "") -> None:
    for other in summaries(workspace):
        # Names that differ only in case are one file on macOS and Windows.
        if other.name.casefold() == name.casefold() and other.name != but:
            raise DbstarError(f"{other.path} already exists; choose another name{advice}.")


def _is_same(earlier: Saved, saved: Saved) -> bool:
    steps = [each.recipe and steps_digest(each.recipe.plan.steps) for each in (earlier, saved)]
    is_same_plan = steps[0] is not None and steps[0] == steps[1]
    return is_same_plan or question_key(earlier.question) == question_key(saved.question)


def baseline_for(workspace: Workspace, answer: Answer, earlier: Baseline | None) -> Baseline:
    """Of the tables that a run read, be it a question's or a report's."""
    is_report = store.is_kept(workspace, answer.run_id)
    parts = (
        [s.answer for s in store.open_report(workspace, answer.run_id).sections] if is_report else [answer]
    )
    with workspace.active():
        queries = [workspace.guard.check(part.sql).query for part in parts if part.sql]
        since = read_date(answer.as_of) or workspace.today()
        return take_baseline(workspace, [query for query in queries if query], since, earlier)


def keep_own_template(earlier: Recipe, recipe: Recipe) -> None:
    """A person's wording outlives a new verification of the same question."""
    if earlier.template and earlier.is_edited("template") and earlier.question == recipe.question:
        recipe.template = earlier.template


def _replaced(workspace: Workspace, name: str, replace: bool) -> Saved | None:
    refuse_taken_name(workspace, name, name if replace else None, ", or replace it with --force")
    if path_for(name, workspace).exists():
        with suppress(Malformed):
            return load(name, workspace)
    return None


def _rules(alerts: Sequence[str], webhook: str | None, earlier: Saved | None) -> list[Rule]:
    kept = earlier.alerts if earlier else []
    if not alerts and not webhook:
        return kept
    conditions = [alerts] if isinstance(alerts, str) else list(alerts)
    conditions = conditions or [rule.when for rule in kept] or ["unverified"]
    return [parse_rule(when, webhook or (kept[0].webhook if kept else "")) for when in conditions]
