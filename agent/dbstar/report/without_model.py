"""The report on one measure: its latest change, its trend, and what moved. Every question is a spec."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from dbstar.analyses import unusual_plan, why_plan
from dbstar.analyses.rows import grain_of, time_field
from dbstar.answer import Answer, Plan
from dbstar.core.calendar import Unit, as_moment, period_name
from dbstar.core.findings import Finding
from dbstar.glossary.checks import check_unread_entries
from dbstar.loop.conclusion import no_result
from dbstar.loop.fixed import run_plan
from dbstar.loop.state import Attempt
from dbstar.methods.base import first_open_day, midnight
from dbstar.probes.probe import Probe
from dbstar.report import breakdowns, steps
from dbstar.report.budget import Budget
from dbstar.report.cuts import searched_columns
from dbstar.report.document import Display, Gap, Report, Section, Statement
from dbstar.report.labels import currency_prefix, cut_label, metric_label, money_in
from dbstar.report.periods import Comparison, Coverage, Stretch, period_caveats
from dbstar.report.phrasing import Phrases, capitalised
from dbstar.report.subject import Subject
from dbstar.spec import Governed, Measure, Period, Spec, SpecError, compile_with, resolve
from dbstar.spec.naming import field_words
from dbstar.spec.reading import Reader
from dbstar.spec.terms import Label
from dbstar.workspace.run import Run

_MAY_BE_UNDEFINED = {"relative_change", "year_earlier", "change_on_year", "share_of_change"}
# A method's own conditions. Where one fails the method has nothing to say, and no figure is in doubt.
_METHOD_CONDITIONS = {"segment_search", "enough_history", "whole_periods"}
_CUTS, _CUTS_IN_A_PACK = 4, 2
_SPARE_CUTS = 2
_NO_PERCENTAGE = "There is no percentage for a change from nothing or from a loss."


@dataclass(frozen=True)
class Setting:
    """What the measures of one report share."""

    probes: Sequence[Probe[Any]] = ()
    """Those of a saved report's baseline."""
    currency: str = ""
    is_pack: bool = False
    comparison: Comparison | None = None
    """The periods that the report's first measure compared, which the others follow if they can."""


@dataclass
class _Question:
    title: str
    plan: Callable[[], Plan]
    display: Display


def write_on_subject(subject: Subject, budget: Budget, report: Report, setting: Setting) -> Comparison | None:
    """Adds the measure's sections and sentences to the report, and returns the periods that it compared."""
    try:
        writer = _MeasureReport(budget, report, subject, setting)
    except SpecError as error:
        refuse(budget, report, subject.label, f"The measure has changed since the report was saved. {error}")
        return None
    return writer.write()


def refuse(budget: Budget, report: Report, title: str, reason: str) -> None:
    """As a section with no result, so that the report isn't verified without it."""
    finding = Finding("reading", "error", reason)
    (answer,) = budget.answer([(title, lambda run: no_result(run, report.answered_by, [finding]))])
    report.add(capitalised(title), answer)


def _labelled(plan: Plan, label: str) -> Plan:
    """Has the plan's method call the measure what the rest of the report does."""
    *rows, method = plan.steps
    code = json.dumps(json.loads(method.code) | {"label": label[:120]})
    return replace(plan, steps=[*rows, replace(method, code=code)])


class _MeasureReport:
    def __init__(self, budget: Budget, report: Report, subject: Subject, setting: Setting) -> None:
        self._budget, self._run, self._report, self._setting = budget, budget.run, report, setting
        # A breakdown that has gone is in doubt by itself, so only the measure must still fit.
        self._whole, self._schema = resolve(subject.whole, self._run.workspace)
        self._subject, self._label = subject, subject.label
        self._display = self._display_of(self._whole, subject.label)
        self._compile(self._whole)
        self._reading = capitalised(Reader(self._whole, self._schema).question()).rstrip(".") + "."
        if subject.is_dated and not self._has_a_date():
            raise SpecError("It no longer has a single date to go by.")
        subject.is_dated = self._has_a_date()
        for name, was in subject.definitions.items():
            if name in self._schema.metrics and (now := self._schema.metrics[name].definition) != was:
                raise SpecError(f"The metric {name} was: {was}. It is now: {now}. Make the report again.")

    def _display_of(self, spec: Spec, label: str) -> Display:
        currency = money_in(spec.measures[0], label, self._schema)
        prefix = None if currency is None else currency_prefix(currency or self._setting.currency)
        return Display(capitalised(self._subject.label), label, prefix, adds_up=self._adds_up(spec))

    def write(self) -> Comparison | None:
        subject, report = self._subject, self._report
        # An explanation says what the reading would, more readably, unless there are conditions to add.
        is_said = subject.explanation and not (self._whole.filters or subject.glossary)
        added = "" if is_said else self._reading
        said = f"{subject.explanation} {added}".strip()
        # A metric's description says how it is dated.
        if subject.is_dated and not self._whole.metrics and (day := time_field(self._whole, self._schema)):
            dated = f"Dated by the {' '.join(field_words(day, self._schema))}."
            is_echo = self._setting.is_pack and said.lower() == f"{self._label.lower()}."
            said = dated if is_echo else f"{said} {dated}"
        report.reading += f"{capitalised(self._label)}: {said}\n" if self._setting.is_pack else said
        report.choices += subject.alternatives
        first = len(report.sections)
        coverage = self._coverage()
        if not all(section.is_verified for section in report.sections[first:]):
            return None
        for name, reason in subject.unknown_cuts.items():
            refuse(self._budget, report, f"{self._label} by {name}", reason)
        comparison = coverage.comparison(subject.unit, self._setting.comparison) if coverage else None
        is_one_period = (
            comparison and coverage and (coverage.asked_start, coverage.asked_end) == comparison.span
        )
        if not comparison or (subject.spec.period and not is_one_period):
            self._total()
        if coverage and comparison:
            self._compare(comparison, coverage.trend(comparison, subject.unit))
            report.caveats += period_caveats(coverage, comparison, subject.unit, self._is_additive)
        else:
            reason = "The data holds no two whole periods to compare in the time asked about."
            if not subject.is_dated:
                reason = "No single date goes with the measure; if there are several, name one in a question."
            report.not_established.append(Gap(f"The change in {self._label} over time", reason))
            if all(section.is_verified for section in report.sections[first:]):
                self._rank()
        return comparison

    @property
    def _most_cuts(self) -> int | None:
        return None if self._subject.named_cuts else _CUTS_IN_A_PACK if self._setting.is_pack else _CUTS

    @property
    def _is_additive(self) -> bool:
        return self._display.adds_up

    def _adds_up(self, spec: Spec) -> bool:
        if isinstance(measure := spec.measures[0], Governed):
            return self._schema.metrics[measure.name].is_additive
        return isinstance(measure, Measure) and measure.function in ("count", "sum")

    def _has_a_date(self) -> bool:
        try:
            self._compile(self._by(self._whole, "day"))
        except SpecError:
            return False
        return True

    def _compile(self, spec: Spec) -> Plan:
        return compile_with(*resolve(spec, self._run.workspace), self._run.today)

    def _by(self, spec: Spec, unit: str, *cuts: Label, within: Stretch | None = None) -> Spec:
        grouped = replace(spec, groups=(grain_of(spec, cast(Unit, unit)), *cuts))
        return grouped.during(Period(within.start.date(), within.end.date()) if within else None)

    def _base(self, spec: Spec) -> steps.Base:
        plan, dialect = self._compile(spec), self._run.workspace.warehouse.dialect
        figures = len(steps.result_columns(self._compile(replace(spec, groups=())), dialect))
        columns = steps.result_columns(plan, dialect)
        return steps.Base(plan, columns[:-figures], columns[-figures:])

    def _ask(self, questions: Sequence[_Question]) -> list[Section]:
        report = self._report

        def review(run: Run, attempt: Attempt) -> None:
            check_unread_entries(run.workspace, self._label, attempt.planned, self._subject.glossary, attempt)

        def work(question: _Question, run: Run) -> Answer:
            try:
                plan = question.plan()
            except SpecError as error:
                return no_result(run, report.answered_by, [Finding("reading", "error", str(error))])
            # A title is no question, and the probes that read one would take its words for conditions.
            run.request.question = ""
            answer = run_plan(
                run, plan, report.answered_by, partial(review, run), self._setting.probes, _MAY_BE_UNDEFINED
            )
            return dataclasses.replace(answer, question=question.title)

        answers = self._budget.answer([(each.title, partial(work, each)) for each in questions])
        return [report.add(q.title, answer, q.display) for q, answer in zip(questions, answers, strict=True)]

    def _coverage(self) -> Coverage | None:
        if not self._subject.is_dated:
            return None
        run, span = self._run, self._subject.spec.span

        def plan() -> Plan:
            return steps.coverage_plan(self._base(self._by(self._whole, "day")), run.today)

        display = replace(self._display, prefix=None)
        (section,) = self._ask([_Question(f"Dates covered by {self._label}", plan, display)])
        if not section.is_verified:
            return None
        first, last, days = section.answer.rows[0]
        if not ((start := as_moment(first)) and (end := as_moment(last))):
            return None
        asked = (
            [midnight(bound, run.now) if bound else None for bound in (span.start, span.end)] if span else []
        )
        return Coverage(start, end, days, first_open_day(run.now), *asked)

    def _total(self) -> None:
        spec = replace(self._whole, period=self._subject.spec.period)
        title = f"{capitalised(self._label)} in all"
        (section,) = self._ask([_Question(title, partial(self._compile, spec), self._display)])
        if section.is_verified and section.answer.rows and section.answer.rows[0][0] is not None:
            phrases = Phrases(section)
            section.statement = phrases.total(spec.span)
            self._report.summary.append(section.statement)
            self._report.key_figures.append(phrases.total_figure(spec.span))

    def _cut_questions(self, when: str, plan: Callable[[Label], Plan], display: Display) -> list[_Question]:
        questions = []
        for cut in self._subject.spec.groups[: self._most_cuts and self._most_cuts + _SPARE_CUTS]:
            try:
                name = cut_label(cut, resolve(replace(self._whole, groups=(cut,)), self._run.workspace)[1])
            except SpecError:
                name = getattr(cut, "column", "a breakdown")
            questions.append(_Question(f"By {name}{when}", partial(plan, cut), replace(display, cut=name)))
        return questions

    def _rank(self) -> None:
        spec = replace(self._whole, period=self._subject.spec.period)

        def plan(cut: Label) -> Plan:
            return self._compile(replace(spec, groups=(cut,), order=((spec.measures[0], True),)))

        sections = self._ask(self._cut_questions("", plan, self._display))
        figures = len(self._base(spec).figures)
        for section in filter(lambda section: section.is_verified and section.answer.rows, sections):
            section.charted = section.answer.columns[-figures]
            section.statement = Phrases(section).ranking()
        self._keep(sections, Phrases.ranking, in_summary=3)

    def _keep(
        self, sections: list[Section], say: Callable[[Phrases, bool], Statement | None], in_summary: int
    ) -> None:
        report = self._report
        kept = breakdowns.worth_showing(sections, self._most_cuts)
        doubted = [section for section in sections if not section.is_verified]
        report.sections = [section for section in report.sections if section not in sections] + kept + doubted
        leading = kept[: 0 if self._setting.is_pack else in_summary]
        report.summary += filter(None, (say(Phrases(section), True) for section in leading))

    def _compare(self, comparison: Comparison, trend: Stretch | None) -> None:
        report, unit, measures = self._report, comparison.unit, [(self._whole, self._display)]
        if (rate := self._schema.metrics.get(self._subject.rate)) and not self._setting.is_pack:
            spec = replace(self._whole, measures=(Governed(rate.name),))
            measures.append((spec, self._display_of(spec, metric_label(rate))))
        since = Stretch(unit, comparison.year_earlier or comparison.previous, comparison.end)
        headings = comparison.headings

        def change(spec: Spec) -> Plan:
            return steps.change_plan(self._base(self._by(spec, unit, within=since)), comparison)

        questions = [
            _Question(
                f"Change in {d.measure}", partial(change, spec), replace(d, unit=unit, headings=headings)
            )
            for spec, d in measures
        ]
        questions += [
            _Question(
                f"{capitalised(display.measure)} by {trend.unit}",
                partial(self._compile, self._by(spec, trend.unit, within=trend)),
                replace(display, unit=trend.unit),
            )
            for spec, display in measures
            if trend
        ]
        sections = self._ask(questions)
        changes, trends = sections[: len(measures)], sections[len(measures) :]
        stated = [section for section in changes if self._state_change(section, comparison)]
        for section in filter(lambda section: section.is_verified, trends):
            section.statement, section.charted = Phrases(section).trend(), section.answer.columns[1]
        if changes[0] in stated:
            report.headline = report.headline or changes[0].number
            self._explain(comparison, changes[0])
            self._break_down(comparison, changes[0])
        if not self._setting.is_pack:
            report.summary += [section.statement for section in trends[:1] if section.statement]

    def _state_change(self, section: Section, comparison: Comparison) -> bool:
        report, phrases = self._report, Phrases(section)
        if not section.is_verified:
            return False
        if not (statement := phrases.change()):
            reason = f"One of the last two whole {comparison.unit}s has no figure."
            report.not_established.append(Gap(section.title, reason))
            return False
        report.summary.append(statement)
        report.key_figures += phrases.key_figures(comparison)
        report.caveats += [_NO_PERCENTAGE] * (phrases.column("relative_change") == [None])
        return True

    def _explain(self, comparison: Comparison, overall: Section) -> None:
        """By the methods that answer "why did it change" and "is it unusual"."""
        spec, today = self._whole, self._run.today
        before, after = (Period(start.date(), end.date()) for start, end in comparison.both)
        cuts = self._subject.spec.groups if self._subject.named_cuts else None
        named = searched_columns(spec, self._schema, today, cuts)
        makers = {
            f"What moved {self._label}": partial(why_plan, before=before, after=after, dimensions=named),
            f"{capitalised(self._label)} against its trend and season": partial(
                unusual_plan, unit=cast(Unit, comparison.unit), during=after
            ),
        }
        display, questions = replace(self._display, unit=comparison.unit, headings=comparison.headings), []
        for title, make in makers.items():
            try:
                plan = make(spec, self._schema, today)
            except SpecError:
                continue
            questions.append(_Question(title, partial(_labelled, plan, self._label), display))
        for section in self._ask(questions):
            blockers = {finding.check for finding in section.answer.findings if finding.blocks}
            if blockers and blockers <= _METHOD_CONDITIONS:
                self._report.sections.remove(section)
            elif section.is_verified:
                section.statement, is_news = Phrases(section).of_method()
                summary = self._report.summary
                after_change = max(n for n, said in enumerate(summary) if said.section == overall.number)
                if is_news and section.answer.method and section.answer.method.name == "why":
                    summary.insert(after_change + 1, section.statement)
                elif is_news:
                    summary.append(section.statement)

    def _break_down(self, comparison: Comparison, overall: Section) -> None:
        unit = comparison.unit
        both = Stretch(unit, comparison.previous, comparison.end)
        extend = steps.contribution_plan if self._is_additive else steps.own_change_plan

        def plan(cut: Label) -> Plan:
            return extend(self._base(self._by(self._whole, unit, cut, within=both)), comparison)

        when = " to ".join(period_name(start, unit) for start, _ in comparison.both)
        display = replace(self._display, unit=unit, headings=comparison.headings)
        sections = self._ask(self._cut_questions(f", {when}", plan, display))
        for section in filter(lambda section: section.is_verified, sections):
            phrases = Phrases(section)
            section.charted = phrases.change_column
            section.statement = phrases.moves()
            if self._is_additive and not breakdowns.adds_up(section, overall):
                reason = "Its groups don't add up to the whole, so some rows are in several or in none."
                self._report.caveats.append(f"{section.title}: {reason}")
        self._keep(sections, Phrases.moves, in_summary=1)
