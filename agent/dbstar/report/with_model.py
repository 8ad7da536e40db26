"""DS-STAR+: outline the topic, answer the questions, draft, review, follow up on the gaps, and revise."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from dbstar.asking.ask import LONGEST_QUESTION, answer_question
from dbstar.core.errors import LimitExceeded, ModelError
from dbstar.llm.client import PromptTooLong
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.loop.briefing import Briefing
from dbstar.present.wording.audit import unsourced_numbers, without_unsourced_numbers
from dbstar.present.wording.guidelines import Style
from dbstar.present.wording.template import TemplateError, fill
from dbstar.report.budget import Budget
from dbstar.report.document import Gap, Report, Section, Statement
from dbstar.report.prose import SharedResults, audited, own_statement, plain_summary, states_a_figure

_MOST_QUESTIONS = 6
_MOST_FOLLOW_UPS = 3
_MOST_STATEMENTS = 6


class Question(Reply):
    question: str
    title: str = ""


class Outline(Reply):
    questions: list[Question]
    message: str = ""


class Sentence(Reply):
    section: int
    template: str


class Draft(Reply):
    statements: list[Sentence]


class Review(Reply):
    supported: list[int]
    objections: list[str] = Field(default_factory=list)
    questions: list[Question] = Field(default_factory=list)


def write_with_model(budget: Budget, report: Report) -> None:
    _Authors(budget, report).write()


class _Authors:
    def __init__(self, budget: Budget, report: Report) -> None:
        self._budget, self._run, self._report = budget, budget.run, report
        self._briefing = Briefing(self._run)
        self._shared = SharedResults(self._run.workspace, self._briefing.privacy)
        self._objections: list[str] = []

    def write(self) -> None:
        report, outline = self._report, self._outline()
        if not self._ask(outline.questions[:_MOST_QUESTIONS], are_follow_ups=False):
            source = f"{report.topic} {self._briefing.data()}"
            reason = (
                without_unsourced_numbers(outline.message, source) or "The model found no question to ask."
            )
            report.status = "unanswerable"
            report.not_established.append(Gap(report.topic, reason))
            return
        try:
            follow_ups = self._draft_and_review()
            if self._ask(follow_ups[:_MOST_FOLLOW_UPS], are_follow_ups=True) or self._objections:
                left = self._draft_and_review()
                reason = "The review raised this after the follow-up round, so it wasn't asked."
                report.not_established += [
                    Gap(q.question, reason) for q in self._new(left)[:_MOST_FOLLOW_UPS]
                ]
        except (UnreadableReply, ModelError, LimitExceeded) as error:
            # The answers are paid for and checked, so they are kept.
            report.not_established.append(Gap("The review of the report", f"It didn't finish: {error}"))
        if not report.summary:
            report.summary = plain_summary(report.sections)

    def _topic(self) -> str:
        return f"Today is {self._run.today:%A} {self._run.today}.\nTopic: {self._report.topic}"

    def _outline(self) -> Outline:
        self._run.progress("Splitting the topic into questions")
        while True:
            prompt = sections(self._briefing.data(), self._topic())
            try:
                return self._run.consult("Outliner", instructions("report_outliner"), prompt, Outline)
            except UnreadableReply as error:
                raise ModelError(
                    f"The model's outline couldn't be used ({error}); try another model."
                ) from None
            except PromptTooLong:
                if not self._briefing.shrink():
                    raise

    def _new(self, questions: Sequence[Question]) -> list[Question]:
        report = self._report
        asked = {"", *(section.answer.question.lower() for section in report.sections)}
        fresh = []
        for each in questions:
            text = " ".join(each.question.split())[:LONGEST_QUESTION].encode(errors="replace").decode()
            # Only a follow-up is written with results in sight.
            if text.lower() not in asked and not (report.sections and states_a_figure(text, report.topic)):
                asked.add(text.lower())
                fresh.append(Question(question=text, title=each.title.strip()))
        return fresh

    def _ask(self, questions: Sequence[Question], *, are_follow_ups: bool) -> bool:
        report, fresh = self._report, self._new(questions)
        answers = self._budget.answer([(each.question, answer_question) for each in fresh])
        for each, answer in zip(fresh, answers, strict=True):
            is_plain = each.title and not unsourced_numbers(each.title, f"{report.topic} {each.question}")
            title = each.title if is_plain else each.question
            section = Section(len(report.sections) + 1, title, answer, is_follow_up=are_follow_ups)
            section.statement = own_statement(section)
            report.sections.append(section)
        return bool(fresh)

    def _draft(self) -> list[tuple[Statement, str]]:
        """The statements that pass the audit, each with its text as a model may see it."""
        report = self._report
        visible = {s.number: cells for s in report.sections if (cells := self._shared.cells(s))}
        objections, self._objections = self._objections, []
        if not visible:
            return []
        self._run.progress("Writing the summary")
        prompt = sections(
            self._topic(),
            self._shared.text(report.sections),
            untrusted("objections to the earlier draft", "\n".join(objections)),
        )
        draft = self._run.consult("Writer", instructions("report_writer"), prompt, Draft)
        passed = []
        for each in draft.statements[:_MOST_STATEMENTS]:
            try:
                if each.section not in visible:
                    raise TemplateError(f"section {each.section} has no checked result")
                statement = audited(each.template.strip(), report.section(each.section), report.topic)
                passed.append((statement, fill(each.template, visible[each.section], Style())[0]))
            except TemplateError as error:
                self._run.progress(f"A statement is rejected: {error}")
                self._objections.append(f"{each.template} Rejected because {error}.")
        return passed

    def _draft_and_review(self) -> list[Question]:
        """Sets the summary to the statements that the Reviewer finds supported. Returns its questions."""
        run, draft = self._run, self._draft()
        run.progress("Reviewing the draft")
        numbered = [f"{at}. (section {each.section}) {text}" for at, (each, text) in enumerate(draft, 1)]
        prompt = sections(
            self._briefing.data(),
            self._topic(),
            self._shared.text(self._report.sections),
            untrusted("draft summary", "\n".join(numbered)),
        )
        review = run.consult(
            "Reviewer", instructions("report_reviewer"), prompt, Review, run.workspace.critic_llm
        )
        self._report.summary = [each for at, (each, _) in enumerate(draft, 1) if at in review.supported]
        rejected = [
            f"Not supported: {line}" for at, line in enumerate(numbered, 1) if at not in review.supported
        ]
        self._objections += [*rejected, *review.objections] if rejected else []
        return review.questions
