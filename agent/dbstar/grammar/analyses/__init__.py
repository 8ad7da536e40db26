"""Plain phrasings of the questions that need a method: why, unusual, significant, related, and forecast."""

from __future__ import annotations

import re
from datetime import date
from typing import TYPE_CHECKING

from dbstar.answer import Plan
from dbstar.grammar.refusal import Refusal
from dbstar.spec import SpecError

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_LONGEST = 400
# In the order that they are tried: "why is it unusually low" is a why.
_CUES = {
    "why": r"why|what(?:'s| is| was| has been)? (?:drove|driv\w+|caus\w+|explain\w*"
    r"|account\w+ for|behind|led to"
    r"|happened|contributed)|explain|reasons? (?:for|behind)|drivers? (?:of|behind)|root cause|how come"
    r"|(?:drove|driving|accounts? for|accounted for|responsible for|contributed most to|behind) the"
    r"|where did the .* come from",
    "compare": r"significan\w+|statistically|(?:by|to|just|only) (?:chance|noise|luck)|t-?test|a/b"
    r"|(?:difference|gap|drop|rise|change|increase|lift)\b.*\breal|real (?:difference|gap)|really|differs?",
    "association": r"correlat\w+|regress\w*|relationship|relat(?:ed?|es) to|related"
    r"|associat\w+|go(?:es)? with"
    r"|(?:effect|impact|influence) of|affects?|influences?|depends? on|predicts|(?:does"
    r"|do) .+ predict|drives",
    "unusual": r"unusual\w*|anomal\w+|outliers?|abnormal\w*|spikes?|strange|odd|normal"
    r"|out of (?:line|the ordinary)"
    r"|st(?:and|ood)s? out|unexpected\w*|atypical",
    "forecast": r"forecast\w*|predict(?:ion|ed)?|^project|project(?:ed|ion)|will"
    r"|expect(?:ed)?|outlook|going to"
    r"|(?:estimate|likely)\b.*\b(?:next|coming)",
}


def plan_analysis(question: str, workspace: Workspace, today: date) -> Plan | Refusal | None:
    """None if the question isn't of any of these kinds."""
    text = " ".join(question.replace("’", "'").split())
    kinds = [
        kind for kind, cue in _CUES.items() if re.search(rf"\b(?:{cue})\b", text[:_LONGEST], re.IGNORECASE)
    ]
    if not kinds or len(text) > _LONGEST:
        return None
    from dbstar.grammar.analyses import over_time, samples
    from dbstar.grammar.analyses.subjects import Subjects, Unread

    readers = {
        "why": over_time.why,
        "unusual": over_time.unusual,
        "forecast": over_time.forecast,
        "compare": samples.compare,
        "association": samples.association,
    }
    subjects, refusals = Subjects(text, workspace, today), []
    for kind in kinds:
        try:
            if plan := readers[kind](text, subjects):
                return plan
        except Unread as unread:
            refusals.append(unread.refusal)
        except SpecError as error:
            return Refusal("unanswerable", str(error))
    return refusals[0] if refusals else None
