"""The glossary file: a team's definitions, and its corrections to answers that were wrong."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from dbstar.answer import Answer, PlannedStep
from dbstar.core.errors import DbstarError, StepError
from dbstar.core.findings import Check, Finding
from dbstar.core.stores import Format
from dbstar.core.yaml_file import Fields, Malformed, dump, parse, read_text, write_text
from dbstar.saved.recipe import question_key
from dbstar.saved.step_text import used_steps
from dbstar_profiling.cache import digest
from dbstar_profiling.words import split_name, stem

if TYPE_CHECKING:
    from dbstar.loop.state import Attempt
    from dbstar.workspace import Workspace

_PROMPT_CHARACTERS = 4000
FORMAT = Format()
LONGEST_ENTRY = 2000
_DEEPEST_DEFINITION = 3
_FILLERS = frozenset(
    "a all an and any are as at be by can did do does each for from give had has have how i in is it its list"
    " many me much must no not number of on only or our per s should show t that the their them there these"
    " this those to total sum count average was we were what when where which who with wrong you day week"
    " month quarter year last next highest lowest top most".split()
)
_QUALIFIER = re.compile(r"\b(?:by|per|for|in|during|since|between|from|last|this|each)\b", re.IGNORECASE)


def key_words(text: str) -> set[str]:
    return {stem(word) for word in split_name(text) if word not in _FILLERS and not word.isdigit()}


@dataclass
class Term:
    name: str
    meaning: str

    def __str__(self) -> str:
        return f"{self.name}: {self.meaning}"

    @property
    def digest(self) -> str:
        return digest(self.name.lower(), self.meaning.split())[:12]

    def spans(self, text: str) -> list[tuple[int, int]]:
        return phrase_spans(self.name, text)


@dataclass
class Correction:
    text: str
    question: str = ""
    steps: str = ""
    """A digest of the code that gave the wrong answer."""

    def __str__(self) -> str:
        return (
            f'Correction to "{self.question}": {self.text}' if self.question else f"Correction: {self.text}"
        )

    @property
    def digest(self) -> str:
        return digest(self.question, self.text.split())[:12]

    def is_about(self, question: str) -> bool:
        """Errs towards yes: the cost is a doubt shown, where the other mistake passes a wrong answer."""
        asked, own, said = key_words(question), key_words(self.question), key_words(self.text)
        if not own:
            return bool(asked & said) or question_key(question) == question_key(self.question)
        subject = next(filter(None, map(key_words, _QUALIFIER.split(self.question))), own)
        return bool(asked & own & said) or subject <= asked or len(asked & own) / len(asked | own) >= 0.6


@dataclass
class Glossary:
    terms: list[Term] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)

    def terms_in(self, text: str) -> list[Term]:
        """With those that their meanings use in turn."""
        found = [term for term in self.terms if term.spans(text)]
        for term in found:
            found += [other for other in self.terms if other not in found and other.spans(term.meaning)]
        return found

    def spell_out(self, question: str) -> tuple[str, list[Term]]:
        """Each term is replaced once, the longest first, so that a meaning may use its own term."""
        applied: list[Term] = []
        for _ in range(_DEEPEST_DEFINITION):
            for term in sorted(self.terms, key=lambda term: -len(term.name)):
                if term in applied or not (spans := term.spans(question)):
                    continue
                applied.append(term)
                meaning = term.meaning.rstrip(". ")
                already = phrase_spans(meaning, question) if len(meaning) > len(term.name) else []
                for start, end in reversed(spans):
                    if not any(low <= start and end <= high for low, high in already):
                        question = question[:start] + meaning + question[end:]
        return question, applied

    def bearing_on(self, question: str, steps: Sequence[PlannedStep] = ()) -> list[Term | Correction]:
        code = code_digest(steps) if steps else None
        corrections = [c for c in reversed(self.corrections) if c.steps == code or c.is_about(question)]
        return [*corrections, *self.terms_in(question)]

    def marks_wrong(self, question: str, steps: Sequence[PlannedStep]) -> list[Correction]:
        code = code_digest(steps)
        return [c for c in self.corrections if c.steps == code and c.is_about(question)]

    def text_for(self, question: str, *, with_others: bool = False) -> str:
        """What bears on the question; then as much else as fits, since a model sees other links."""
        entries = self.bearing_on(question)
        if with_others:
            asked = key_words(question)
            everything: list[Term | Correction] = [*self.terms, *reversed(self.corrections)]
            others = [entry for entry in everything if entry not in entries]
            entries += sorted(others, key=lambda entry: -len(asked & key_words(str(entry))))
        lines: list[str] = []
        for entry in entries:
            if sum(map(len, lines)) < _PROMPT_CHARACTERS:
                lines.append(str(entry)[:LONGEST_ENTRY])
        return "\n".join(lines)


def phrase_spans(phrase: str, text: str) -> list[tuple[int, int]]:
    """Where `text` says `phrase`, in any case or inflection."""
    wanted = [stem(word) for word in re.findall(r"[^\W_]+", phrase)]
    words = list(re.finditer(r"[^\W_]+", text))
    stems = [stem(word[0]) for word in words]
    starts = (i for i in range(len(words)) if wanted and stems[i : i + len(wanted)] == wanted)
    return [(words[i].start(), words[i + len(wanted) - 1].end()) for i in starts]


def code_digest(steps: Sequence[PlannedStep]) -> str:
    """Blind to layout and case, which change each time a model writes the same query."""
    return digest([re.sub(r'[\s";]+', "", step.code.lower()) for step in steps])[:12]


def load_glossary(workspace: Workspace) -> Glossary:
    path = workspace.settings.glossary
    try:
        return _read(read_text(path)) if path.exists() else Glossary()
    except Malformed as error:
        raise Malformed(f"The glossary {path} can't be used: {error}; correct the file.") from None


@lru_cache(maxsize=4)
def _read(text: str) -> Glossary:
    document = FORMAT.read(Fields(parse(text), "").values, "The glossary")
    fields = Fields(document, "", ("terms", "corrections"))
    terms = fields.mapping("terms")
    corrections = [
        Correction(c.text("correction", required=True), c.text("question"), c.text("steps"))
        for c in fields.mappings("corrections", ("question", "correction", "run", "steps", "added"))
    ]
    return Glossary(
        [Term(name, terms.text(name, required=True).strip()) for name in terms.values], corrections
    )


def define(workspace: Workspace, term: str, meaning: str) -> None:
    term, meaning = _entry_text(term, "term"), _entry_text(meaning, "meaning")

    def change(document: dict[str, Any]) -> None:
        terms = document.get("terms") or {}
        known = next((name for name in terms if str(name).lower() == term.lower()), term)
        document["terms"] = terms | {known: meaning}

    _edit(workspace, change)


def correct(workspace: Workspace, run_id: str, correction: str) -> Answer:
    """Add the correction, and take the run's verification away in the log too."""
    correction, answer = _entry_text(correction, "correction"), workspace.log.answer(run_id)
    entry = {"question": answer.question, "correction": correction, "run": answer.run_id}
    if answer.steps:
        planned = [PlannedStep(step.description, step.code, step.language) for step in answer.steps]
        entry["steps"] = code_digest(_used(planned, workspace))
    entry["added"] = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")

    def change(document: dict[str, Any]) -> None:
        entries = Fields(document, "").entries("corrections")
        if not any(e.get("run") == answer.run_id and e["correction"] == correction for e in entries):
            document["corrections"] = [*entries, entry]

    _edit(workspace, change)
    if (finding := _marked_wrong(correction)) not in answer.findings:
        answer.status = "unverified" if answer.status == "verified" else answer.status
        answer.basis = "marked wrong by a person"
        answer.findings.insert(0, finding)
        answer.checks.append(Check("correction", "failed"))
        workspace.log.finish(answer)
    return answer


def check_marked_wrong(workspace: Workspace, question: str, attempt: Attempt) -> None:
    try:
        glossary = load_glossary(workspace)
    except Malformed as error:
        attempt.checks.append(Check("correction", "not_run", str(error)))
        return
    if glossary.corrections and (marks := glossary.marks_wrong(question, _steps_of(attempt, workspace))):
        attempt.findings += [_marked_wrong(mark.text) for mark in marks]
        attempt.checks.append(Check("correction", "failed", "No person has marked this query wrong."))


def check_unread_entries(
    workspace: Workspace, question: str, attempt: Attempt, applied: Sequence[str]
) -> None:
    """Where no model reads the glossary, what bears on the question and wasn't `applied` is a doubt."""
    try:
        glossary = load_glossary(workspace)
    except Malformed:
        return  # `check_marked_wrong` has said so.
    if glossary == Glossary():
        return
    steps = _steps_of(attempt, workspace)
    marks = glossary.marks_wrong(question, steps)
    bearing = [entry for entry in glossary.bearing_on(question, steps) if entry not in marks]
    unread = [entry for entry in bearing if entry.digest not in applied]
    for entry in unread:
        message = f"The glossary bears on this question, and the SQL may not follow it. {entry}"
        attempt.findings.append(Finding("glossary", "warning", message))
    if bearing:
        detail = f"The glossary on this question: {' '.join(map(str, bearing))}"
        attempt.checks.append(Check("glossary", "failed" if unread else "passed", detail))


def _marked_wrong(correction: str) -> Finding:
    message = f"A person marked this query's answer wrong: {correction}"
    return Finding("correction", "error", message, schema_message=message)


def _steps_of(attempt: Attempt, workspace: Workspace) -> list[PlannedStep]:
    return _used([step.planned for step in attempt.steps], workspace)


def _used(steps: list[PlannedStep], workspace: Workspace) -> list[PlannedStep]:
    try:
        return used_steps(steps, workspace.warehouse.dialect) if len(steps) > 1 else steps
    except StepError:
        return steps


def _entry_text(text: str, what: str) -> str:
    if not 0 < len(text.strip()) <= LONGEST_ENTRY:
        raise DbstarError(f"The {what} must be 1 to {LONGEST_ENTRY:,} characters of plain English.")
    return text.strip().encode(errors="replace").decode()


def _edit(workspace: Workspace, change: Callable[[dict[str, Any]], None]) -> None:
    from filelock import FileLock

    path = workspace.settings.glossary
    with FileLock(workspace.home / "glossary.lock"):
        load_glossary(workspace)
        text = read_text(path) if path.exists() else ""
        stored = parse(text)
        document = FORMAT.stamped(FORMAT.read(stored or {}, path))
        change(document)
        comments = "" if stored or not text.strip() else text.rstrip() + "\n"
        write_text(path, dump(document, text) if stored else comments + dump(document))
