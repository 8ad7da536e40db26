"""What people say around such a question that changes nothing in what is worked out."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dbstar.grammar.analyses.cues import sure_kinds
from dbstar.grammar.analyses.subjects import Subjects, words_of
from dbstar.grammar.analyses.times import UNIT, take_periods

_CLAUSE_END = re.compile(
    r"(?<!\bvs)(?<!\b[A-Z])[.?!;:] +| +[-–] +| *— *|,? +(?=(?:or|and) (?:is|was|are|were|could|did) "
    r"(?:it|that|this)\b)"
    r"|,? +(?=or (?:just|only|simply|merely)\b)|, +(?=(?:and )?(?:by )?how (?:much|sure|confident|strong\w*"
    r"|big)\b)",
)
_POLITE = re.compile(
    r"\b(?:help (?:me|us)(?: to)?|(?:figure|work|find) out|(?:dig|look) into|walk (?:me|us) through"
    r"|(?:i|we)(?:'d| would)? (?:like|want|need)(?: to (?:know|see))?|i(?:'m| am| was) (?:wondering|curious)"
    r"|(?:i|we)(?:'ve| have)? (?:noticed|saw|heard)|let me know|any idea|(?:according to|based on|in|from) "
    r"(?:the|our) data"
    r"|(?:a|quite a) (?:lot|bit)|at all|on the whole|if so)\b",
    re.IGNORECASE,
)
_NARROWS = re.compile(
    r"\d|\b(?:only|exclud\w+|includ\w+|without|except|ignor\w+|leav\w+|omit\w*|skip|filter\w*|focus\w*"
    r"|limit\w*"
    rf"|restrict\w*|assum\w+|suppos\w+|if|use|not|just (?:the|for)|mean|by \w+|(?:{UNIT})s?|daily|\w+"
    r"(?:k|th|er)ly)\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"(?:(?:or|and) )?(?:is|was|are|were|could|can|should|do|does|did|how|what|who|where|by how)\b", re.I
)
_GUESS = re.compile(r"(?:(?:or|and) )?(?:is|was|could) (?:it|that|this)\b", re.IGNORECASE)
_BY_CHANCE = re.compile(r"or (?:(?:is|was) (?:it|that|this) )?(?:just|only|simply|merely)\b", re.IGNORECASE)
_CONTEXT = re.compile(
    r"(?:i|i'm|we|we're|my|our|hi|hey|hello|thanks|thank you|quick question)\b", re.IGNORECASE
)


def without_asides(text: str, subjects: Subjects) -> Iterator[tuple[str, list[str]]]:
    """The whole text; then, if it has any, the text less the clauses that name nothing, with those."""
    yield _POLITE.sub(" ", text).strip(), []
    clauses = [clause for clause in _CLAUSE_END.split(text) if words_of(clause)]
    asides = [clause for clause in clauses if _is_aside(clause, subjects)]
    if 0 < len(asides) < len(clauses):
        yield _POLITE.sub(" ", " ".join(clause for clause in clauses if clause not in asides)).strip(), asides


def _is_aside(clause: str, subjects: Subjects) -> bool:
    """A further question or a remark about the asker, with no name, date or instruction in it."""
    # Whatever a "why" guesses at, everything is searched.
    if _GUESS.match(clause) and "why" in sure_kinds(subjects.question):
        return not take_periods(clause)[1]
    if _BY_CHANCE.match(clause) and not subjects.names_data(clause):
        return True
    has_name = any(word[0].isupper() and not re.match(r"I\b", word) for word in words_of(clause)[1:])
    return bool(_QUESTION.match(clause) or _CONTEXT.match(clause)) and not (
        has_name
        or subjects.names_data(clause)
        or take_periods(clause)[1]
        or _NARROWS.search(re.sub(r"\bby how\b|\bor not\b|\bif so\b", "", clause, flags=re.IGNORECASE))
    )
