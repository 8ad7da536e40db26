"""The built-in planner: questions answered from English and the profile alone, with no model."""

from __future__ import annotations

from datetime import date
from typing import Any

from dbstar.answer import Plan
from dbstar.builtin.refusal import Refusal


def plan_question(question: str, workspace: Any, today: date) -> Plan | Refusal:
    return Refusal("unanswerable", "Set a model with --model or DBSTAR_MODEL to ask this.")


def suggest_questions(workspace: Any, count: int = 5) -> list[str]:
    return []
