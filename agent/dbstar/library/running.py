"""Runs a saved file, be it a question or a report."""

from __future__ import annotations

from dbstar.answer import Answer
from dbstar.saved.baseline.checking import Watchman
from dbstar.saved.baseline.figures import Readings
from dbstar.saved.folder import Saved
from dbstar.saved.running import run_again, run_question
from dbstar.workspace.run import Run


def run_saved(run: Run, saved: Saved, readings: Readings, *, is_trial: bool = False) -> Answer:
    """To be called inside `Run.perform`."""
    probes = Watchman(run, saved.baseline, readings, remembers=not is_trial).probes()
    if saved.recipe:
        return run_question(run, saved, probes)
    from dbstar.report.saved import rerun

    return run_again(run, saved, lambda: rerun(run, saved.name, saved.report, probes))
