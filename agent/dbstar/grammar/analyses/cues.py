"""The words that say which kind of analysis a question asks for."""

from __future__ import annotations

import re

LONGEST = 400
_MOVE = (
    r"change|drop|fall|decline|decrease|dip|slump|rise|increase|jump|growth|spike|surge|swing|variance"
    r"|movement|difference"
)
# In the order that they are tried: "why is it unusually low" is a why.
_SURE = {
    "why": (
        r"why|explain|how come|root[- ]cause|(?:reasons?|causes?|source) (?:for|behind|of)",
        r"(?:drivers?|contributors?) (?:of|behind|to)|to blame",
        r"what(?:'s| is| was| has been| has)? "
        r"(?:drove|driven|driving|caus\w+|explain\w*|behind|led to|happened|went wrong|going on|made)",
        r"(?:drove|driving|caus(?:ed|ing)|explains?|account\w* for|responsible for|behind"
        r"|contribut\w+(?: the)?(?: most)? to) (?:the|that|it|this|our|most of|last)",
        r"where (?:did|does|is) .* (?:come|coming) from|(?:decompose|diagnose|break down(?!.* by )) .*"
        rf"(?:{_MOVE})",
        r"volume or (?:price|value)|(?:price|value) or volume|rate or mix|mix or rate|"
        r"(?:broad|across the board),? or",
    ),
    "compare": (
        r"significan\w+|statistically|[tz]-?test|a/b|p-?value|really|differs?|fluke|coincidence|genuinely|"
        r"(?:trust|believe|rely on) (?:that|this|it)",
        r"(?:by|to|just|only|be|random) (?:chance|noise|luck)",
        r"(?:difference|gap|drop|rise|change|increase|lift)\b.*\b(?:real|meaningful|genuine)",
        r"(?:real|meaningful|genuine) (?:difference|gap)",
    ),
    "association": (
        r"correlat\w+|regress\w*|relationship|related|relates? to|associat\w+|go(?:es)? with|depends? on",
        r"(?:effect|impact|influence) (?:of|on)|affects?|influences?|drives|predicts|do(?:es)? .+ predict",
        r"tends? to|tracks?|linked|(?:link|connection|relation) between|go together|move together"
        r"|hand in hand",
        r"(?:move|var(?:y|ie)|rise|grow|increase|fall|decrease)s? with",
    ),
    "unusual": (
        r"unusual\w*|anomal\w+|outliers?|abnormal\w*|spikes?|strange|odd|normal|unexpected\w*|atypical|weird",
        r"out of (?:line|the ordinary|pattern|character)|st(?:and|ood)s? out|surprising\w*",
    ),
    "forecast": (
        r"forecast\w*|predict(?:ion|ed)?|^project|project(?:ed|ion)|will|expect(?:ed)?|outlook|going to",
        r"(?:estimate|likely)\b.*\b(?:next|coming)|extrapolate",
    ),
}
CAUSES = (
    r"\bwhat(?:'s| is| has)? (?:\w+(?:ed|ing)|brought|sent|took|held|kept|drove|threw) "
    r"(?=(?:\w+ ){0,6}(?:down|up|lower|higher|back)\b)"
)
_YES_OR_NO = r"^(?:is|are|was|were|do|does|did|has|have)\b.*\b"
# These are also said in plain questions, whose own refusal stands if no method fits.
_LOOSE = {
    "why": (
        rf"what changed|(?:investigate|look into|dig into|understand|analy[sz]e)\b.*\b(?:{_MOVE})",
        # A statement, and then a question about it.
        rf"{CAUSES}\w+|\w+[.!] (?:who|what|which|where|any idea)",
    ),
    "compare": (
        rf"{_YES_OR_NO}(?:than|different|differently|beat|outperform\w*|actually|truly|var(?:y|ies))",
        rf"{_YES_OR_NO}(?:more|less) (?:likely|often)|difference (?:in|between)\b.*\bbetween|test "
        r"(?:whether|if)",
    ),
    "association": (
        rf"{_YES_OR_NO}(?:more|less|fewer|\w+er|drive|impact|matter|lead to|hurt|help|boost|reduce|increase"
        r"|as)",
        r"(?:each|every|per|an|one) (?:extra|additional|more)|(?:change|drop|go up|go down)s? (?:with|as)",
    ),
    "unusual": (
        r"than (?:expected|usual|normal)|in line with|(?:worry|worried|concerned) about|blip",
        r"(?:look|seem)s? (?:off|wrong|right|ok|okay)|(?:just|only) seasonal(?:ity)?",
        rf"{_YES_OR_NO}(?:typical|usual)",
    ),
    "forecast": (
        r"next|coming|heading|headed|on (?:track|pace|course)|rest of the year",
        r"estimate|likely|(?:you|to) project|anticipate",
    ),
}


def cued_kinds(question: str) -> list[str]:
    """The kinds of analysis that the question's words hint at, the surer first."""
    return list(dict.fromkeys([*sure_kinds(question), *_kinds(question, _LOOSE)]))


def sure_kinds(question: str) -> list[str]:
    return _kinds(question, _SURE)


def tidied(question: str) -> str:
    return " ".join(question.replace("’", "'").split())


def _kinds(question: str, table: dict[str, tuple[str, ...]]) -> list[str]:
    text = tidied(question)[:LONGEST]
    return [
        kind for kind, cues in table.items() if re.search(rf"\b(?:{'|'.join(cues)})\b", text, re.IGNORECASE)
    ]
