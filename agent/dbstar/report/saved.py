"""A report in a saved file, and how it runs again with no model and none of its old wording."""

from __future__ import annotations

import re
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
from dbstar.spec.question import walk
from dbstar.spec.terms import Field
from dbstar.workspace import Workspace
from dbstar.workspace.run import Run

if TYPE_CHECKING:
    from dbstar.report.build import Writer
    from dbstar.report.subject import Subject

_KEYS = ("run", "measures", "saved", "currency", "subject", "sections", "unanswered")
_WORDED_KEYS = (
    "measure is_additive has_time dimensions period unit rates explanation alternatives glossary reading"
)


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
        return {"run": report.report_id, **report.subject}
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
        writer = _writer(Fields(body, "report", _KEYS), probes)
    except Malformed as error:
        raise DbstarError(
            f"The saved report {name} is malformed: {error}; mend it, or save it again."
        ) from None
    return headline_answer(run, compose(run, "saved", writer))


def _writer(body: Fields, probes: Sequence[Probe[Any]]) -> Writer:
    if "subject" in body.values:
        return partial(_write_from_words, body.mapping("subject", _WORDED_KEYS.split()), probes)
    if body.values.keys() & {"measures", "saved"}:
        from dbstar.report.pack import Pack, write_pack
        from dbstar.report.subject import read_saved_subject

        subjects = [read_saved_subject(each, "report.measures") for each in body.entries("measures")]
        return partial(write_pack, Pack(subjects, body.text_mapping("saved"), body.text("currency")), probes)
    sections = body.mappings("sections", ("title", "recipe"))
    if not sections:
        raise Malformed("it has neither measures nor sections")
    recipes = [
        (each.text("title", required=True), read_recipe(each.values.get("recipe"))) for each in sections
    ]
    return partial(_write_from_recipes, recipes, body.texts("unanswered"), probes)


def _write_from_words(kept: Fields, probes: Sequence[Probe[Any]], budget: Budget, report: Report) -> None:
    """A version 1 file has its measure in words, which only the source's own names can turn into a spec."""
    from dbstar.report.pack import Pack, write_pack
    from dbstar.report.subject import Subject, read_unit
    from dbstar.report.topic import read_topic

    measure, cuts, unit = (
        kept.text("measure", required=True),
        ", ".join(kept.texts("dimensions")),
        read_unit(kept),
    )
    subject = read_topic(budget.run, f"{measure}{f' by {cuts}' * bool(cuts)} {kept.text('period')}")
    if not isinstance(subject, Subject):
        pack = Pack(refused={measure: subject.message})
    elif lost := _no_longer_read(kept.text("reading"), subject):
        reason = f"The measure has changed since the report was saved: it no longer reads {', '.join(lost)}."
        pack = Pack(refused={measure: f"{reason} If that is right, make and save the report again."})
    else:
        subject.unit, subject.named_cuts, subject.glossary = unit, False, kept.texts("glossary")
        subject.explanation, subject.is_dated = kept.text("explanation"), kept.flag("has_time")
        pack = Pack([subject])
    write_pack(pack, probes, budget, report)


def _no_longer_read(reading: str, subject: Subject) -> list[str]:
    """Version 1 named each column of a measure's reading as `table.column`."""
    fields = [node for node in walk(subject.whole) if isinstance(node, Field)]
    read = {f"{field.table}.{field.column}".lower() for field in fields}
    first = re.findall(r"(?<![\w'.])[^\W\d][\w.]*\.[^\W\d]\w*", reading)[:1]
    is_counted = subject.spec.metrics or not read
    return [] if is_counted else [name for name in first if not any(name.lower() in own for own in read)]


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
