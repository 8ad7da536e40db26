"""What earlier work offers a new question: saved questions, examples and the glossary."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dbstar_profiling.metadata import VerifiedQuery
from dbstar_profiling.words import split_name, stem

if TYPE_CHECKING:
    from dbstar.answer import Answer
    from dbstar.loop.run import Run
    from dbstar.workspace import Workspace


def answer_from_saved(run: Run) -> Answer | None:
    return None


def glossary_for(text: str, workspace: Workspace) -> str:
    return ""


def examples_for(question: str, workspace: Workspace) -> list[VerifiedQuery]:
    asked = set(map(stem, split_name(question)))

    def likeness(example: VerifiedQuery) -> float:
        words = set(map(stem, split_name(example.question)))
        return len(asked & words) / max(len(asked | words), 1)

    return [
        e
        for e in sorted(workspace.metadata.verified_queries, key=likeness, reverse=True)[:2]
        if likeness(e) > 0.25
    ]
