"""Accepts a change in the data as real, which is the one thing that moves a baseline."""

from __future__ import annotations

import dataclasses
import datetime as dt

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.findings import Finding
from dbstar.core.jsonable import encodable
from dbstar.library.saving import baseline_for, write_saved
from dbstar.saved.drift import FRESHNESS_CHECKS, OF_THE_DATA
from dbstar.saved.folder import load
from dbstar.saved.history import earlier_answers
from dbstar.saved.source import belongs
from dbstar.workspace import Workspace

_LONGEST_REASON = 500


def acceptable(answer: Answer) -> list[Finding]:
    return [f for f in answer.findings if f.blocks and f.check in OF_THE_DATA]


def accept(workspace: Workspace, name: str, reason: str) -> Answer:
    """What its latest run found, which is returned. Days after that run's are still judged."""
    saved, reason = load(name, workspace), " ".join(encodable(reason).split())
    if not 0 < len(reason) <= _LONGEST_REASON:
        raise DbstarError(f"Say why the change is real, in 1 to {_LONGEST_REASON} characters.")
    answer = next(earlier_answers(workspace, saved, with_backfills=True), None)
    if answer is None or not (found := acceptable(answer)):
        raise DbstarError(
            f"The latest run of {name} found no change to accept; run it with `dbstar run {name}`."
        )
    with workspace.active():
        if not belongs(saved.source, workspace):
            raise DbstarError(f"{name} was saved for another source, {saved.source}; pass that one.")
    # Accepting a backfill doesn't unsay the days that were vouched for since.
    since = max(dt.date.fromisoformat(answer.as_of), saved.baseline.since or dt.date.min)
    vouched = dataclasses.replace(answer, as_of=since.isoformat())
    saved.baseline = dataclasses.replace(baseline_for(workspace, vouched, saved.baseline), reason=reason)
    if saved.recipe:
        late = {finding.check for finding in found} & FRESHNESS_CHECKS
        saved.recipe.verified.caveats = sorted({*saved.recipe.verified.caveats, *late})
    write_saved(saved, keep_layout=True)
    return answer
