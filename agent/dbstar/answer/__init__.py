"""The answer to a question, and the plan that led to it."""

from dbstar.answer.plan import Language, Plan, PlannedStep
from dbstar.answer.public import Answer, SavedAnswer
from dbstar.answer.record import AnsweredBy, Citation, Step, Usage
from dbstar.core.checklist import Status

__all__ = [
    "Answer",
    "AnsweredBy",
    "Citation",
    "Language",
    "Plan",
    "PlannedStep",
    "SavedAnswer",
    "Status",
    "Step",
    "Usage",
]
