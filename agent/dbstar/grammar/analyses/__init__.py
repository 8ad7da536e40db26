"""Plain phrasings of the questions that need a method: why, unusual, significant, related, and forecast."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING

from dbstar.answer import Plan
from dbstar.grammar.analyses.cues import LONGEST, cued_kinds, sure_kinds, tidied
from dbstar.grammar.refusal import Refusal
from dbstar.spec import Spec, SpecError

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

__all__ = ["cued_kinds", "plan_analysis"]


def plan_analysis(
    question: str, workspace: Workspace, today: date, last: Spec | None = None
) -> Plan | Refusal | None:
    """None if the question isn't of any of these kinds. `last` is the question that it follows."""
    text, kinds = tidied(question), cued_kinds(question)
    if not kinds or len(text) > LONGEST:
        return None
    from dbstar.grammar.analyses import associations, differences, over_time
    from dbstar.grammar.analyses.asides import without_asides
    from dbstar.grammar.analyses.subjects import USING, Subjects, Unread

    readers = {
        "why": over_time.why,
        "unusual": over_time.unusual,
        "forecast": over_time.forecast,
        "compare": differences.compare,
        "association": associations.association,
    }
    subjects, refusals, sure = Subjects(text, workspace, today, last), [], sure_kinds(question)
    for kind in kinds:
        for core, asides in without_asides(USING.sub("", text), subjects):
            try:
                if plan := readers[kind](core, subjects):
                    plan.notes += [f'This part of the question was not used: "{each}"' for each in asides]
                    return plan
            except Unread as unread:
                refusals += [unread.refusal] * (kind in sure)
            except SpecError as error:
                return Refusal("unanswerable", str(error)) if kind in sure else next(iter(refusals), None)
    return next(iter(refusals), None)
