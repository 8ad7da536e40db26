"""A follow-up as an edit to the spec before it: it changes what it names, and keeps the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

from dbstar.answer import Plan
from dbstar.grammar.analysis import with_cues
from dbstar.grammar.chart import TooManyReadings
from dbstar.grammar.edit_cues import edit_grammar
from dbstar.grammar.editing import Edit
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.meaning import Part
from dbstar.grammar.planner import Planner
from dbstar.grammar.pointers import dangling, means_the_leaders
from dbstar.grammar.refusal import Refusal
from dbstar.grammar.sentence import Lifter, Sentence
from dbstar.grammar.sources import lexicon_for, schema_for
from dbstar.grammar.tokens import tokenize
from dbstar.spec import Entity, Field, Schema, Spec, from_json
from dbstar.spec.changes import changes_between
from dbstar.spec.question import walk
from dbstar.spec.reading import Reader

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_EDITS = ("back", "adds", "drop", "shift", "unyeared", "function")
_PART_OF_PERIOD = re.compile(r"\b(?:day|week|month|quarter|half)s? of (it|that|them|those)\b", re.IGNORECASE)
_POINTERS = frozenset({"it", "those", "these", "them", "instead", "too", "ones", "same"})


class Editor(Planner):
    def __init__(
        self, earlier: Spec, schema: Schema, lexicon: Lexicon, today: date, first_month: int | None
    ) -> None:
        super().__init__(schema, lexicon, today, first_month or _first_month(earlier))
        self.earlier = earlier

    def plan(self, question: str, depth: int = 2) -> Plan | Refusal:
        plan, earlier = super().plan(question, depth), self.earlier
        if earlier.limit and isinstance(plan, Plan):
            spec, words = from_json(plan.spec), [token.word for token in tokenize(question)]
            keys = [[key for key, _ in each.order] for each in (spec, earlier)]
            is_same = keys[0] == keys[1] and (spec.conditions, spec.groups) == (
                earlier.conditions,
                earlier.groups,
            )
            if not is_same and (means_the_leaders(words) or dangling(self._sentences(question)[0])):
                return Refusal("unanswerable", "That is about those that led the last answer; name them.")
        return plan

    def _dangling(self, whole: Sentence) -> str | None:
        """What the last question was limited to stays, so a word may stand for that."""
        if part := _PART_OF_PERIOD.search(whole.text):
            return part[1]
        word = dangling(whole)
        return word if word == "there" and not self.earlier.filters else None

    def _lifted(self, lifter: Lifter, whole: Sentence) -> Sentence:
        return lifter.lifted(whole, edit_grammar(), ("edit", "cue"))

    def _symbol(self, sentence: Sentence) -> str:
        return "follow_up"

    def _cost(self, parts: Sequence[Part]) -> int:
        """What the question already reads is likelier than what it doesn't."""
        known = {(node.table, node.column) for node in walk(self.earlier) if isinstance(node, Field)}
        named = [node for node in walk(tuple(parts)) if isinstance(node, Field)]
        mentioned = {node.table for node in walk(tuple(parts)) if isinstance(node, Entity)}
        tables = mentioned or self.earlier.tables | {
            t for m in self.earlier.metrics for t in self._schema.metrics[m].tables
        }
        return sum(
            ((f.table, f.column) not in known) + (f.table not in tables) for f in named if not f.qualified
        )

    def _spec(self, parts: Sequence[Part], sentence: Sentence) -> Spec:
        spec = Edit(self.earlier, sentence, self._schema, self._today).applied(parts)
        return with_cues(spec, sentence, self._schema, self._today)

    def _loosely(self, whole: Sentence, depth: int) -> Plan | Refusal | None:
        from dbstar.grammar.loose.follow_ups import trimmed

        if not (found := trimmed(whole, self.earlier, self._schema)):
            return None
        outcome = self.plan(found.wording, depth=0)
        is_sound = isinstance(outcome, Plan) and found.holds_for(from_json(outcome.spec), self._schema)
        return outcome if is_sound else None

    def _returning(self, sentence: Sentence, depth: int) -> None:
        return None

    def points_back(self, text: str) -> bool:
        """Whether the words lean on an earlier question, though they might be read without it."""
        try:
            whole, sentence = self._sentences(text)
        except TooManyReadings:
            return False
        lifted = [token for token in whole.tokens if token not in sentence.tokens]
        words = {token.word for token in lifted}
        opens = bool(lifted) and lifted[0] == whole.tokens[0] and sentence.cues[0].kind in _EDITS
        opens = opens and lifted[0].word not in ("total", "average", "break", "split", "overall", "in", "for")
        return opens or not words.isdisjoint(_POINTERS) or _ends_on_pronoun(whole) or bool(dangling(whole))

    def is_whole_question(self, text: str) -> bool:
        """Whether the grammar reads it by itself, with no word passed over."""
        return Planner(self._schema, self._lexicon, self._today, self._first_month).answers(text)

    def describe(self, plan: Plan) -> tuple[str, list[str]]:
        """The edited question in whole, and what changed."""
        spec = from_json(plan.spec)
        return Reader(spec, self._schema).question(), changes_between(self.earlier, spec, self._schema)


def _ends_on_pronoun(sentence: Sentence) -> bool:
    words = [token.word for token in sentence.tokens if token.kind != "sign"]
    pairs = set(zip(words, [*words[1:], ""], strict=True))
    return any(
        first == "that"
        and second in ("", "by", "down", "out", "compare", "in", "for", "year", "month", "quarter", "period")
        for first, second in pairs
    )


def _first_month(spec: Spec) -> int | None:
    return next((month for node in walk(spec) if (month := getattr(node, "year_starts", 1)) != 1), None)


def editor_for(
    text: str, earlier: Spec, workspace: Workspace, today: date, first_month: int | None = None
) -> Editor:
    schema = schema_for(
        " ".join([text, *sorted(earlier.tables), *earlier.metrics]), workspace, earlier.tables
    )
    lexicon = lexicon_for(text, schema, workspace)
    return Editor(earlier, schema, lexicon, today, first_month or workspace.settings.fiscal_year_starts)
