"""Runs in progress. Each has its own thread, so it goes on whatever becomes of the request that began it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dbstar.core.errors import Cancelled, DbstarError, LimitExceeded
from dbstar.core.events import Event, Listener
from dbstar.core.meter import Cancellation

Work = Callable[[Listener, Cancellation], object]
UNEXPECTED = "dbstar hit an unexpected error; the server's log has the details."

_log = logging.getLogger("dbstar.web")


class Busy(Exception):
    """The server is doing as much as it may."""


def is_shown(event: Event) -> bool:
    """Prompts and replies stay in the run log."""
    return event.kind != "model_call"


@dataclass(eq=False)
class Job:
    cancellation: Cancellation = field(default_factory=Cancellation)
    events: list[Event] = field(default_factory=list)
    run_id: str = ""
    error: Exception | None = None
    started: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)

    def listen(self, event: Event) -> None:
        if is_shown(event):
            self.events.append(event)
        if event.kind == "started" and not self.run_id:
            self.run_id = event.data["run_id"]
            self.started.set()


class Jobs:
    """Holds only unfinished work. What has ended is read from the run log, which outlives the server."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._live: set[Job] = set()
        self._is_stopping = False

    def start(self, work: Work) -> str:
        """Returns the run's id as soon as it has one, or raises what kept the run from starting."""
        job = self._admit()
        threading.Thread(target=self._perform, args=(job, work), daemon=True).start()
        job.started.wait()
        if not job.run_id:
            raise job.error or DbstarError("There was nothing to run.")
        return job.run_id

    @contextmanager
    def slot(self) -> Iterator[Job]:
        """Count warehouse work that is done within a request, such as a profile, against the same limit."""
        job = self._admit()
        try:
            yield job
        finally:
            self._release(job)

    def get(self, run_id: str) -> Job | None:
        with self._lock:
            return next((job for job in self._live if job.run_id == run_id), None)

    def stop(self, seconds: float) -> None:
        """Cancel everything, and give it a while to record that it was cancelled."""
        with self._lock:
            self._is_stopping = True
            live = list(self._live)
        for job in live:
            job.cancellation.cancel()
        deadline = time.monotonic() + seconds
        for job in live:
            job.ended.wait(max(deadline - time.monotonic(), 0))

    def _admit(self) -> Job:
        with self._lock:
            if self._is_stopping:
                raise Busy("The server is stopping; try again once it is back.")
            if len(self._live) >= self._limit:
                raise Busy(
                    f"The server is at its limit of {self._limit} at once (serve.max_runs); "
                    "try again when a run has finished."
                )
            job = Job()
            self._live.add(job)
            return job

    def _perform(self, job: Job, work: Work) -> None:
        try:
            work(job.listen, job.cancellation)
        except (DbstarError, LimitExceeded, Cancelled) as error:
            job.error = error
        except Exception as error:
            job.error = error
            _log.exception("Run %s failed", job.run_id)
        finally:
            self._release(job)

    def _release(self, job: Job) -> None:
        with self._lock:
            self._live.discard(job)
        job.started.set()
        job.ended.set()
