"""A report of one measure or several, with any saved questions beside them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.core.yaml_file import without_empty
from dbstar.glossary.entries import question_key
from dbstar.grammar import Refusal
from dbstar.probes.probe import Probe
from dbstar.report.budget import Budget
from dbstar.report.document import Display, Gap, Report, with_choices
from dbstar.report.labels import ReportOptions, currency_of_columns, currency_prefix
from dbstar.report.phrasing import Phrases, capitalised
from dbstar.report.subject import Subject
from dbstar.report.topic import listed_measures, period_of, read_topic, unit_of
from dbstar.report.without_model import Setting, refuse, write_on_subject
from dbstar.saved.folder import Saved, load, summaries
from dbstar.saved.running import run_question
from dbstar.saved.source import belongs
from dbstar.workspace import Workspace
from dbstar.workspace.run import Run

MOST_PARTS = 12


@dataclass
class Pack:
    subjects: list[Subject] = field(default_factory=list)
    saved: dict[str, str] = field(default_factory=dict)
    """Each saved question's name, with its words, by which it is found if it is renamed."""
    currency: str = ""
    refused: dict[str, str] = field(default_factory=dict)
    """The measures that couldn't be read, with the reasons."""

    def to_document(self) -> dict[str, Any]:
        measures = [subject.to_document() for subject in self.subjects]
        return without_empty(measures=measures, saved=self.saved, currency=self.currency)


def checked_parts(workspace: Workspace, measures: Sequence[str], saved: Sequence[str], currency: str) -> Pack:
    """Refuses a slip before any work is done."""
    currency_prefix(currency)
    if len(measures) + len(saved) > MOST_PARTS:
        raise DbstarError(f"A report takes at most {MOST_PARTS} measures and saved questions; make two.")
    if not all(measure.strip() for measure in measures):
        raise DbstarError("A measure is empty; name one, such as a total or a metric.")
    loaded = [load(name, workspace) for name in saved]
    if report := next((each for each in loaded if not each.recipe), None):
        raise DbstarError(f"{report.name} is a report; give its measures with --measure instead.")
    return Pack(saved={each.name: each.question for each in loaded}, currency=currency)


def write_from_words(pack: Pack, measures: Sequence[str], budget: Budget, report: Report) -> None:
    """With no `measures` and no saved question, the topic names them."""
    run = budget.run
    if not measures and not pack.saved:
        whole = read_topic(run, report.topic)
        found = [whole] if isinstance(whole, Subject) else _read_all(run, listed_measures(report.topic))
        if isinstance(whole, Refusal) and (len(found) < 2 or not all(isinstance(f, Subject) for f in found)):
            report.status, report.choices = whole.status, list(whole.choices)
            report.not_established.append(Gap(report.topic, whole.message))
            return
    else:
        found = _read_all(run, measures := [*dict.fromkeys(measures)])
    for at, subject in enumerate(found):
        if isinstance(subject, Subject):
            pack.subjects.append(subject)
        else:
            pack.refused[measures[at]] = with_choices(subject.message, subject.choices[:3])
    write_pack(pack, (), budget, report)


def _read_all(run: Run, measures: Sequence[str]) -> list[Subject | Refusal]:
    """The topic's period, and its unit, hold for each measure that has none of its own."""
    period = period_of(run, run.request.question) if measures else None
    found = [read_topic(run, measure, period) for measure in measures[:MOST_PARTS]]
    for subject in (each for each in found if isinstance(each, Subject)):
        subject.unit = subject.unit or unit_of(run.request.question)
    return found


def write_pack(pack: Pack, probes: Sequence[Probe[Any]], budget: Budget, report: Report) -> None:
    workspace = budget.run.workspace
    currency = pack.currency or workspace.settings.section("report", ReportOptions).currency
    setting = Setting(probes, currency, len(pack.subjects) + len(pack.saved) + len(pack.refused) > 1)
    for subject in pack.subjects:
        comparison = write_on_subject(subject, budget, report, setting)
        setting = replace(setting, comparison=setting.comparison or comparison)
    for name, question in pack.saved.items():
        try:
            _add_saved(_find(name, question, workspace), currency, budget, report)
        except DbstarError as error:
            refuse(budget, report, question, str(error))
    for words, reason in pack.refused.items():
        refuse(budget, report, words, reason)
    report.reading, report.subject = report.reading.strip(), pack.to_document()


def _find(name: str, question: str, workspace: Workspace) -> Saved:
    names = [
        each.name for each in summaries(workspace) if question_key(each.question) == question_key(question)
    ]
    saved = load(name if name in names or not names else names[0], workspace)
    if not names or not saved.recipe:
        raise DbstarError(f"The saved question {name} now asks something else; make the report again.")
    if not belongs(saved.source, workspace):
        raise DbstarError(f"{saved.name} was saved for another source, {saved.source}.")
    return saved


def _add_saved(saved: Saved, currency: str, budget: Budget, report: Report) -> None:
    """It is held against its own baseline, as it is when it runs alone."""
    (answer,) = budget.answer([(saved.question, partial(run_question, saved=saved))])
    title, prefix = capitalised(saved.question.rstrip(".")), None
    if (money := currency_of_columns(answer)) is not None:
        prefix = currency_prefix(money or currency)
    section = report.add(title, answer, Display(title, prefix=prefix))
    if section.is_verified:
        phrases = Phrases(section)
        section.statement = phrases.own()
        report.summary += [section.statement] * bool(section.statement.citations)
        report.key_figures += phrases.single_figure()
