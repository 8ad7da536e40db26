"""A report in a saved file, and how it runs again with no model and none of its old wording."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.yaml_file import Fields, Malformed, without_empty
from dbstar.probes.probe import Probe
from dbstar.report import store
from dbstar.report.budget import Budget
from dbstar.report.document import Gap, Report, Section
from dbstar.saved.capture import capture_recipe
from dbstar.saved.recipe import Recipe, read_recipe
from dbstar.saved.running import run_recipe
from dbstar.workspace import Workspace
from dbstar.workspace.run import Run

if TYPE_CHECKING:
    from dbstar.report.build import Writer


def capture(workspace: Workspace, answer: Answer) -> dict[str, Any] | None:
    """None if the run isn't a report."""
    if not store.is_kept(workspace, answer.run_id):
        return None
    report = store.open_report(workspace, answer.run_id)
    if report.status != "verified":
        raise DbstarError(
            f"Report {report.report_id} is {report.status}, and only a verified one can be saved; "
            "narrow the topic to leave out what it couldn't establish."
        )
    if report.subject:
        return {"run": report.report_id, "subject": without_empty(**report.subject)}
    sections = []
    # The first is the one that alerts watch, now and in later runs.
    for section in sorted(report.sections, key=lambda each: each.number != report.headline):
        if section.is_verified:
            recipe = capture_recipe(workspace, section.answer)
            # A follow-up was worded with the old results in sight.
            title = recipe.plan.reading if section.is_follow_up else section.title
            sections.append({"title": title, "recipe": recipe.to_document()})
    unanswered = [s.answer.question for s in report.sections if not s.is_verified and not s.is_follow_up]
    return without_empty(run=report.report_id, sections=sections, unanswered=unanswered)


def rerun(run: Run, name: str, body: dict[str, Any], probes: Sequence[Probe[Any]]) -> Answer:
    from dbstar.report.build import compose, headline_answer

    try:
        writer = _writer(Fields(body, "report", ("run", "subject", "sections", "unanswered")), probes)
    except Malformed as error:
        raise DbstarError(
            f"The saved report {name} is malformed: {error}; mend it, or save it again."
        ) from None
    return headline_answer(run, compose(run, "saved", writer))


def _writer(body: Fields, probes: Sequence[Probe[Any]]) -> Writer:
    if "subject" in body.values:
        return _measure_writer(body, probes)
    sections = body.mappings("sections", ("title", "recipe"))
    if not sections:
        raise Malformed("it has neither a subject nor sections")
    recipes = [
        (each.text("title", required=True), read_recipe(each.values.get("recipe"))) for each in sections
    ]
    return partial(_write_from_recipes, recipes, body.texts("unanswered"), probes)


def _measure_writer(body: Fields, probes: Sequence[Probe[Any]]) -> Writer:
    from dbstar.core.calendar import UNITS
    from dbstar.report.subject import Subject
    from dbstar.report.without_model import write_on_subject

    fields = body.mapping("subject", tuple(field.name for field in dataclasses.fields(Subject)))
    flags = [fields.values.get(key, False) for key in ("is_additive", "has_time")]
    if not all(isinstance(flag, bool) for flag in flags):
        raise Malformed("is_additive and has_time must be true or false")
    if fields.text("unit") not in ("", *UNITS):
        raise Malformed(f"unit must be one of {', '.join(UNITS)}")
    subject = Subject(
        fields.text("measure", required=True),
        is_additive=flags[0],
        has_time=flags[1],
        dimensions=fields.texts("dimensions"),
        period=fields.text("period"),
        unit=fields.text("unit"),
        rates=fields.texts("rates"),
        explanation=fields.text("explanation"),
        alternatives=fields.texts("alternatives"),
        glossary=fields.texts("glossary"),
        reading=fields.text("reading"),
    )
    return partial(write_on_subject, subject, probes=probes)


def _write_from_recipes(
    recipes: list[tuple[str, Recipe]],
    unanswered: list[str],
    probes: Sequence[Probe[Any]],
    budget: Budget,
    report: Report,
) -> None:
    from dbstar.report.prose import own_statement, plain_summary

    answers = budget.answer(
        [(recipe.question, partial(run_recipe, recipe=recipe, probes=probes)) for _, recipe in recipes]
    )
    for number, ((title, _), answer) in enumerate(zip(recipes, answers, strict=True), 1):
        section = Section(number, title, answer)
        section.statement = own_statement(section)
        report.sections.append(section)
    report.summary, report.headline = plain_summary(report.sections), 1
    reason = "It had no checked answer when the report was saved."
    report.not_established += [Gap(question, reason) for question in unanswered]
