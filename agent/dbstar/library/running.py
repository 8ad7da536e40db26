"""Runs a saved file, be it a question or a report."""

from __future__ import annotations

from dbstar.answer import Answer
from dbstar.saved.folder import Saved
from dbstar.saved.running import run_again, run_question
from dbstar.workspace.run import Run


def run_saved(run: Run, saved: Saved) -> Answer:
    """To be called inside `Run.perform`."""
    if saved.recipe:
        return run_question(run, saved)
    from dbstar.report.saved import rerun

    return run_again(run, saved, lambda: rerun(run, saved.name, saved.report))
