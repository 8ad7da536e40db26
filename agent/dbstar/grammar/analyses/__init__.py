"""Plain phrasings of the questions that need a method: why, unusual, significant, related, and forecast."""

from __future__ import annotations

import re
from datetime import date
from typing import TYPE_CHECKING

from dbstar.answer import Plan
from dbstar.grammar.refusal import Refusal
from dbstar.spec import Spec, SpecError

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_LONGEST = 400
# In the order that they are tried: "why is it unusually low" is a why.
_CUES = {
    "why": (
        r"why|explain|how come|root cause|reasons? (?:for|behind)|drivers? (?:of|behind)",
        r"what(?:'s| is| was| has been)? (?:drove|driving|caus\w+|explain\w*|behind|led to|happened)",
        r"(?:drove|driving|account\w* for|responsible for|contributed(?: most)? to|behind) (?:the|that|it)",
        r"where did .* come from",
    ),
    "compare": (
        r"significan\w+|statistically|t-?test|a/b|really|differs?|(?:by|to|just|only) (?:chance|noise|luck)",
        r"(?:difference|gap|drop|rise|change|increase|lift)\b.*\breal|real (?:difference|gap)",
    ),
    "association": (
        r"correlat\w+|regress\w*|relationship|related|relates? to|associat\w+|go(?:es)? with|depends? on",
        r"(?:effect|impact|influence) of|affects?|influences?|drives|predicts|do(?:es)? .+ predict",
        r"tends? to|tracks?|linked|link between|(?:move|var(?:y|ie)|rise|grow|increase|fall|decrease)s? with",
    ),
    "unusual": (
        r"unusual\w*|anomal\w+|outliers?|abnormal\w*|spikes?|strange|odd|normal|unexpected\w*|atypical",
        r"out of (?:line|the ordinary)|st(?:and|ood)s? out",
    ),
    "forecast": (
        r"forecast\w*|predict(?:ion|ed)?|^project|project(?:ed|ion)|will|expect(?:ed)?|outlook|going to",
        r"(?:estimate|likely)\b.*\b(?:next|coming)",
    ),
}


def cued_kinds(question: str) -> list[str]:
    """The kinds of analysis that the question's words hint at."""
    text = _tidied(question)[:_LONGEST]
    return [
        kind for kind, cues in _CUES.items() if re.search(rf"\b(?:{'|'.join(cues)})\b", text, re.IGNORECASE)
    ]


def _tidied(question: str) -> str:
    return " ".join(question.replace("’", "'").split())


def plan_analysis(
    question: str, workspace: Workspace, today: date, last: Spec | None = None
) -> Plan | Refusal | None:
    """None if the question isn't of any of these kinds. `last` is the question that it follows."""
    text, kinds = _tidied(question), cued_kinds(question)
    if not kinds or len(text) > _LONGEST:
        return None
    from dbstar.grammar.analyses import associations, differences, over_time
    from dbstar.grammar.analyses.subjects import USING, Subjects, Unread

    readers = {
        "why": over_time.why,
        "unusual": over_time.unusual,
        "forecast": over_time.forecast,
        "compare": differences.compare,
        "association": associations.association,
    }
    subjects, refusals = Subjects(text, workspace, today, last), []
    for kind in kinds:
        try:
            if plan := readers[kind](USING.sub("", text), subjects):
                return plan
        except Unread as unread:
            refusals.append(unread.refusal)
        except SpecError as error:
            return Refusal("unanswerable", str(error))
    return refusals[0] if refusals else None
