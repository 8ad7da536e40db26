"""The report on one measure: its trend, its latest change, and the segments that account for that."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from dbstar.answer import Answer, Plan
from dbstar.core.calendar import DAY, as_moment, floor, period_name
from dbstar.core.findings import Check, Finding
from dbstar.glossary.checks import check_unread_entries
from dbstar.grammar import Refusal, plan_question
from dbstar.loop.conclusion import no_result
from dbstar.loop.fixed import run_plan
from dbstar.loop.state import Attempt
from dbstar.probes.probe import Probe
from dbstar.report import steps
from dbstar.report.budget import Budget
from dbstar.report.document import Gap, Report, Section
from dbstar.report.periods import Comparison, Coverage, Stretch
from dbstar.report.phrasing import Phrases, capitalised
from dbstar.report.subject import Subject, bounds
from dbstar.workspace.run import Run

_SEGMENTS_IN_SUMMARY = 3
_MAY_BE_UNDEFINED = {"relative_change", "year_earlier", "change_on_year", "share_of_change"}
_NO_PERCENTAGE = (
    "A percentage is left out: there is none for a change from nothing or from a loss, "
    "or for a share of no change."
)
_DAY_IS_OVER = dt.time(23, 59, 59)


@dataclass
class _Question:
    title: str
    text: str
    plan: Plan | Refusal


def write_on_subject(
    subject: Subject, budget: Budget, report: Report, probes: Sequence[Probe[Any]] = ()
) -> None:
    """`probes` are those of a saved report's baseline."""
    _MeasureReport(budget, report, subject, probes).write()
    report.subject = asdict(subject)


class _MeasureReport:
    def __init__(
        self, budget: Budget, report: Report, subject: Subject, probes: Sequence[Probe[Any]]
    ) -> None:
        self._budget, self._run, self._report, self._subject = budget, budget.run, report, subject
        self._probes = probes
        self._dialect = self._run.workspace.warehouse.dialect
        self._figure_counts: dict[str, int] = {}

    def write(self) -> None:
        subject, report = self._subject, self._report
        total = self._question("In all", f"{subject.measure} {subject.period}".strip())
        if not self._reads_as_before():
            return
        report.reading = f"{subject.explanation} {subject.reading}".strip()
        report.choices = subject.alternatives
        coverage = self._coverage()
        if not all(section.is_verified for section in report.sections):
            return
        comparison = coverage.comparison(subject.unit) if coverage else None
        trend = coverage.trend(comparison, subject.unit) if coverage else None
        if subject.period or not comparison:
            self._total(total)
        if coverage and comparison:
            self._compare(comparison, trend)
            report.caveats += _period_caveats(coverage, comparison, subject)
        else:
            reason = "The data holds no two whole periods to compare in the time asked about."
            if not subject.has_time:
                reason = "No single date goes with the measure; if there are several, name one in a question."
            report.not_established.append(Gap(f"The change in {subject.measure} over time", reason))
            if all(section.is_verified for section in report.sections):
                self._rank()
        if not subject.dimensions:
            report.not_established.append(Gap("Segments", "The measure has no category to be cut by."))

    def _reads_as_before(self) -> bool:
        subject = self._subject
        plan = self._plan(subject.measure)
        if isinstance(plan, Plan) and subject.reading in ("", plan.reading):
            subject.reading = plan.reading
            return True
        if isinstance(plan, Plan):
            plan = Refusal(
                "unanswerable",
                f"The measure has changed since the report was saved. It was: {subject.reading} "
                f"It is now: {plan.reading} If that is right, make and save the report again.",
            )
        self._ask([_Question("The measure", subject.measure, plan)])
        return False

    def _plan(self, question: str) -> Plan | Refusal:
        return plan_question(question, self._run.workspace, self._run.today)

    def _figure_count(self, measure: str) -> int:
        if measure not in self._figure_counts:
            plan = self._plan(measure)
            count = len(steps.result_columns(plan, self._dialect)) if isinstance(plan, Plan) else 1
            self._figure_counts[measure] = count
        return self._figure_counts[measure]

    def _question(self, title: str, text: str) -> _Question:
        return _Question(title, text, self._plan(text))

    def _built_on(
        self, title: str, measure: str, cut: str, extend: Callable[[steps.Base], Plan]
    ) -> _Question:
        question = self._question(title, f"{measure} by {cut}")
        if isinstance(plan := question.plan, Plan):
            columns, figures = steps.result_columns(plan, self._dialect), self._figure_count(measure)
            question.plan = extend(steps.Base(plan, columns[:-figures], columns[-figures:]))
        return question

    def _ask(self, questions: list[_Question]) -> list[Section]:
        def review(run: Run, attempt: Attempt) -> None:
            topic, applied = self._report.topic, self._subject.glossary
            check_unread_entries(run.workspace, topic, attempt.planned, applied, attempt)

        probes = self._probes

        def work(plan: Plan | Refusal, run: Run) -> Answer:
            if isinstance(plan, Refusal):
                return no_result(run, self._report.answered_by, [Finding("reading", "error", plan.message)])
            return run_plan(
                run, plan, self._report.answered_by, partial(review, run), probes, _MAY_BE_UNDEFINED
            )

        answers = self._budget.answer([(q.text, partial(work, q.plan)) for q in questions])
        first = max((section.number for section in self._report.sections), default=0) + 1
        sections = [
            Section(number, question.title, answer)
            for number, (question, answer) in enumerate(zip(questions, answers, strict=True), first)
        ]
        self._report.sections += sections
        if any(section.is_verified and _lacks_a_percentage(section.answer) for section in sections):
            self._report.caveats.append(_NO_PERCENTAGE)
        return sections

    def _coverage(self) -> Coverage | None:
        if not self._subject.has_time:
            return None
        run = self._run
        extend = partial(steps.coverage_plan, today=run.today)
        (section,) = self._ask([self._built_on("Dates covered", self._subject.measure, "day", extend)])
        if not section.is_verified:
            return None
        first, last, days = section.answer.rows[0]
        start, end = as_moment(first), as_moment(last)
        if not (start and end):
            return None
        # A past `as_of` is a day that has ended.
        unfinished_day = floor(run.now, "day") + DAY * (run.now.time() == _DAY_IS_OVER)
        return Coverage(start, end, days, unfinished_day, *bounds(run, self._subject.period))

    def _total(self, question: _Question) -> None:
        (section,) = self._ask([question])
        if section.is_verified and section.answer.rows and section.answer.rows[0][0] is not None:
            section.statement = Phrases(section, self._subject.measure).total(self._subject.period)
            self._report.summary.append(section.statement)

    def _rank(self) -> None:
        subject = self._subject
        questions = [
            self._question(f"By {name}", f"{subject.measure} by {name} {subject.period}".strip())
            for name in subject.dimensions
        ]
        for name, section in zip(subject.dimensions, self._ask(questions), strict=True):
            if section.is_verified and len(section.answer.rows) > 1:
                labels = len(section.answer.columns) - self._figure_count(subject.measure)
                section.statement = Phrases(section, subject.measure).ranking(name, labels)
                section.charted = section.answer.columns[labels]
        said = [s.statement for s in self._report.sections if s.statement and s.charted]
        self._report.summary += said[:_SEGMENTS_IN_SUMMARY]

    def _compare(self, comparison: Comparison, trend: Stretch | None) -> None:
        subject, report, unit = self._subject, self._report, comparison.unit
        measures = [subject.measure, *subject.rates]
        since = Stretch(unit, comparison.year_earlier or comparison.previous, comparison.end)
        extend = partial(steps.change_plan, comparison=comparison)
        questions = [
            self._built_on(f"Change in {measure}", measure, f"{unit} {since.words}", extend)
            for measure in measures
        ]
        questions += [
            self._question(
                f"{capitalised(measure)} by {trend.unit}", f"{measure} by {trend.unit} {trend.words}"
            )
            for measure in measures
            if trend
        ]
        sections = self._ask(questions)
        changes, trends = sections[: len(measures)], sections[len(measures) :]
        for measure, section in zip(measures, changes, strict=True):
            phrases = Phrases(section, measure, unit)
            if section.is_verified and (statement := phrases.change()):
                report.summary.append(statement)
                report.key_figures += phrases.key_figures(comparison)[: 3 if section is changes[0] else 1]
                report.headline = report.headline or section.number
            elif section.is_verified:
                reason = f"One of the last two whole {unit}s has no figure."
                report.not_established.append(Gap(section.title, reason))
        for measure, section in zip(measures, trends, strict=False):
            if trend and section.is_verified:
                section.statement = Phrases(section, measure, trend.unit).trend()
                section.charted = section.answer.columns[1]
        if report.headline == changes[0].number:
            self._segments(comparison, changes[0])
        report.summary += [section.statement for section in trends[:1] if section.statement]

    def _cut(self, names: list[str], comparison: Comparison, method: Callable[..., Plan]) -> list[Section]:
        both = Stretch(comparison.unit, comparison.previous, comparison.end)
        extend = partial(method, comparison=comparison)
        measure, unit = self._subject.measure, comparison.unit
        when = " to ".join(period_name(start, unit) for start in (comparison.previous, comparison.latest))
        return self._ask(
            [
                self._built_on(f"By {name}, {when}", measure, f"{unit} and {name} {both.words}", extend)
                for name in names
            ]
        )

    def _segments(self, comparison: Comparison, overall: Section) -> None:
        subject, report = self._subject, self._report
        whole = Phrases(overall, subject.measure)
        is_ratio = not subject.is_additive and self._figure_count(subject.measure) == 3
        method = steps.rate_and_mix_plan if is_ratio else steps.contribution_plan
        attributed: list[tuple[float, Section]] = []
        unattributed = list(subject.dimensions)
        if subject.is_additive or is_ratio:
            cuts = self._cut(subject.dimensions, comparison, method)
            for name, section in zip(subject.dimensions, cuts, strict=True):
                phrases = Phrases(section, subject.measure)
                if section.is_verified and len(cuts) > 1 and _is_one_segment(phrases):
                    report.sections.remove(section)
                elif section.is_verified:
                    section.charted = section.answer.columns[-1 if is_ratio else -2]
                    if not _adds_up(phrases.column(section.charted), whole):
                        report.sections.remove(section)
                        continue
                    detail = "The segments' parts add up to the overall change."
                    section.answer.checks.append(Check("adds_up", "passed", detail))
                    section.statement = (phrases.rate_and_mix if is_ratio else phrases.contributions)(name)
                    attributed.append((_surprise(phrases, section.charted, is_ratio), section))
                unattributed.remove(name)
        ranked = [section for _, section in sorted(attributed, key=lambda pair: -pair[0])]
        report.sections = [section for section in report.sections if section not in ranked] + ranked
        others = self._cut(unattributed, comparison, steps.own_change_plan)
        for name, section in zip(unattributed, others, strict=True):
            if section.is_verified and len(section.answer.rows) > 1:
                section.statement = Phrases(section, subject.measure).own_changes(name)
                section.charted = section.answer.columns[-1]
        report.summary += [s.statement for s in (*ranked, *others) if s.statement][:_SEGMENTS_IN_SUMMARY]
        if ranked:
            report.caveats.append(
                "Each breakdown is another view of the same change, so they can't be added together. "
                "They show where it happened, not why."
            )
        if unattributed:
            question = f"Each segment's part of the change, by {', '.join(unattributed)}"
            report.not_established.append(
                Gap(question, "The segments' figures don't add up to the whole, so each is shown by itself.")
            )


def _lacks_a_percentage(answer: Answer) -> bool:
    places = [place for place, name in enumerate(answer.columns) if name.lower() in _MAY_BE_UNDEFINED]
    return any(all(row[place] is None for row in answer.rows) for place in places)


def _is_one_segment(phrases: Phrases) -> bool:
    """Such a breakdown only repeats the total."""
    return sum(map(any, zip(phrases.column("previous"), phrases.column("latest"), strict=True))) < 2


def _adds_up(parts: list[float | None], whole: Phrases) -> bool:
    change, latest = float(whole.column(whole.change_column)[0]), float(whole.column("latest")[0])
    # Snowflake rounds a quotient to six places, which is 0.0001 in points.
    slack = 2e-4 if whole.change_column == "change_in_points" else 2e-6 + abs(latest) * 1e-9
    return None not in parts and math.isclose(math.fsum(float(p or 0) for p in parts), change, abs_tol=slack)


def _surprise(phrases: Phrases, column: str, is_ratio: bool) -> float:
    """How far a segment's part of the change exceeds its size. It orders sections, and is never shown."""
    parts = [float(part) for part in phrases.column(column)]
    sizes = [abs(float(size or 0)) for size in phrases.column("latest_weight" if is_ratio else "previous")]
    total, whole = sum(parts), sum(sizes) or 1
    return max(
        math.copysign(1, total) * (p - total * size / whole) for p, size in zip(parts, sizes, strict=True)
    )


def _period_caveats(coverage: Coverage, comparison: Comparison, subject: Subject) -> list[str]:
    unit, caveats = comparison.unit, []
    latest, previous = period_name(comparison.latest, unit), period_name(comparison.previous, unit)
    if coverage.last >= comparison.end and comparison.end != coverage.asked_end:
        within = "period" if subject.period else "data"
        caveats.append(
            f"{capitalised(latest)} is the last whole {unit} in the {within}. What follows it is left out "
            f"of the comparison, since part of a {unit} can't be set beside a whole one."
        )
    if not subject.period and coverage.unfinished_day - coverage.last > comparison.end - comparison.previous:
        ending = period_name(coverage.last, "day")
        caveats.append(f"The data ends on {ending}, so the report says nothing about the time since.")
    if subject.unit and subject.unit != unit:
        caveats.append(f"The data holds no two whole {subject.unit}s, so {unit}s are compared.")
    extra_days = (comparison.end - comparison.latest) - (comparison.latest - comparison.previous)
    if subject.is_additive and extra_days and unit == "month":
        length = "longer" if extra_days.days > 0 else "shorter"
        caveats.append(f"{latest} is a {length} month than {previous}, and totals aren't adjusted for that.")
    return caveats
