"""What earlier work offers a new question: saved questions, examples and the glossary."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError, StepError
from dbstar.glossary.entries import question_key
from dbstar.glossary.file import load_glossary
from dbstar.present.wording.guidelines import Style, read_guidelines
from dbstar_profiling.metadata import VerifiedQuery
from dbstar_profiling.words import split_name, stem

if TYPE_CHECKING:
    from dbstar.saved.folder import Saved, SavedSummary
    from dbstar.saved.recipe import Recipe
    from dbstar.workspace import Workspace
    from dbstar.workspace.run import Run

_EXAMPLES = 2
_LEAST_LIKENESS = 0.25


def answer_from_saved(run: Run) -> Answer | None:
    """The answer of the saved question with the same words, if this source has one."""
    workspace, request = run.workspace, run.request
    if request.afresh or not workspace.settings.questions_dir.is_dir():
        return None
    from dbstar.saved.folder import summaries

    key = question_key(request.question)
    same = [summary for summary in summaries(workspace) if question_key(summary.question) == key]
    same.sort(key=lambda summary: summary.verified_at or "", reverse=True)
    for saved, recipe in _usable(same, workspace):
        # Guidelines that code can't apply need the model.
        if workspace.llm and request.guidelines not in (None, recipe.guidelines):  # noqa: SIM102
            if read_guidelines(request.guidelines) == Style():
                continue
        from dbstar.saved.running import run_question

        run.progress(f"Using the saved question {saved.name}")
        return run_question(run, saved)
    return None


def _usable(candidates: list[SavedSummary], workspace: Workspace) -> Iterator[tuple[Saved, Recipe]]:
    """Those of this source that the glossary hasn't overtaken."""
    from dbstar.saved.folder import load
    from dbstar.saved.source import belongs

    for summary in candidates:
        try:
            saved = load(summary.name, workspace)
        except DbstarError:
            continue
        if (recipe := saved.recipe) is None or not belongs(saved.source, workspace):
            continue
        entries = load_glossary(workspace).bearing_on(recipe.question, recipe.plan.steps)
        if all(entry.digest in recipe.verified.glossary for entry in entries):
            yield saved, recipe


def examples_for(question: str, workspace: Workspace) -> list[VerifiedQuery]:
    asked = set(map(stem, split_name(question)))

    def likeness(other: str) -> float:
        words = set(map(stem, split_name(other)))
        return len(asked & words) / max(len(asked | words), 1)

    examples = [e for e in workspace.metadata.verified_queries if likeness(e.question) > _LEAST_LIKENESS]
    if workspace.settings.questions_dir.is_dir():
        from dbstar.saved.folder import summaries

        similar = [s for s in summaries(workspace) if likeness(s.question) > _LEAST_LIKENESS]
        similar.sort(key=lambda summary: likeness(summary.question), reverse=True)
        found = (
            example for _, recipe in _usable(similar, workspace) for example in _example(recipe, workspace)
        )
        examples += [example for _, example in zip(range(_EXAMPLES), found, strict=False)]
    return sorted(examples, key=lambda example: likeness(example.question), reverse=True)[:_EXAMPLES]


def _example(recipe: Recipe, workspace: Workspace) -> Iterator[VerifiedQuery]:
    """Only what is as it was verified, and would still pass the guard, is worth imitating."""
    from dbstar.saved.capture import compile_steps

    steps = recipe.plan.steps
    if recipe.is_edited("steps") or any(step.language == "snowpark" for step in steps):
        return
    with suppress(StepError):
        compile_steps(workspace, steps, workspace.today())
        numbered = (f"-- step_{number}\n{step.code}" for number, step in enumerate(steps, 1))
        yield VerifiedQuery(recipe.question, "\n".join(numbered) if steps[1:] else steps[0].code)
