"""Does what `run --due` does, for as long as the process lives."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from contextlib import suppress

from dbstar.answer import Answer
from dbstar.core.errors import Cancelled, DbstarError
from dbstar.core.events import Event
from dbstar.schedule.runner import Runner, require_source
from dbstar.workspace import Workspace

# It divides a minute, so that slots start on time, and is short enough to take over from a dead runner.
_TICK_SECONDS = 15


def stay_up(workspace: Workspace, show: Callable[[Answer], None], report: Callable[[str], None]) -> None:
    """Returns on Ctrl-C or SIGTERM. A slot that was cut short is left for the next runner."""
    require_source(workspace)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    said: set[str] = set()
    try:
        with suppress(KeyboardInterrupt, Cancelled):
            while True:
                said = _tick(workspace, show, report, said)
                # An idle Snowflake session would expire, and an idle DuckDB holds memory.
                workspace.close()
                time.sleep(_TICK_SECONDS - time.time() % _TICK_SECONDS)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _tick(
    workspace: Workspace, show: Callable[[Answer], None], report: Callable[[str], None], said_before: set[str]
) -> set[str]:
    """Returns what was said, so that a standing problem is reported once and not at every tick."""
    said: set[str] = set()

    def listen(event: Event) -> None:
        if event.kind == "progress":
            said.add(event.message)
            if event.message not in said_before:
                report(event.message)

    try:
        for answer in Runner(workspace, listener=listen).run_due():
            show(answer)
    except DbstarError as error:
        listen(Event("progress", str(error)))
    return said
