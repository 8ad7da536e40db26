"""Charges queries to the run that made them, holds it to its limits, and cancels them with it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from dbstar.core.errors import Cancelled, LimitExceeded
from dbstar.core.settings import Limits
from dbstar_profiling.figures import byte_size


class Cancellation:
    """Pass one to a call, and `cancel()` it from another thread to stop the call and its queries."""

    def __init__(self) -> None:
        self._requested = threading.Event()
        self._lock = threading.Lock()
        self._stoppers: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self._requested.set()
            stoppers = list(self._stoppers)
        for stop in stoppers:
            stop()

    @property
    def requested(self) -> bool:
        return self._requested.is_set()

    def check(self) -> None:
        if self.requested:
            raise Cancelled("The run was cancelled.")

    def sleep(self, seconds: float) -> None:
        self._requested.wait(seconds)
        self.check()

    @contextmanager
    def stopping(self, stop: Callable[[], object]) -> Iterator[None]:
        """Call `stop` if cancellation comes while the block runs."""
        with self._lock:
            self.check()
            self._stoppers.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)


@dataclass
class Meter:
    limits: Limits = field(default_factory=Limits)
    run_id: str = ""
    cancellation: Cancellation = field(default_factory=Cancellation)
    queries: int = 0
    bytes: int = 0
    started: float = field(default_factory=time.monotonic)
    whole: Meter | None = None
    """The meter that this is a part of, which is charged too."""
    _shares: dict[str, Meter] = field(default_factory=dict, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def seconds_left(self) -> float:
        """Raises if the run must stop now."""
        self.cancellation.check()
        left = self.limits.seconds - self.elapsed
        if left <= 0:
            raise LimitExceeded(f"The run has used its {self.limits.seconds:g} seconds (limits.seconds).")
        return left

    @property
    def bytes_left(self) -> int:
        own = self.limits.bytes - self.bytes
        return min(own, self.whole.bytes_left) if self.whole else own

    def share(self, purpose: str, limits: Limits) -> Meter:
        """The one meter for a purpose that may use only some of the run, however many parts ask for it."""
        if self.whole:
            return self.whole.share(purpose, limits)
        with self._lock:
            share = Meter(limits, self.run_id, self.cancellation, started=self.started, whole=self)
            return self._shares.setdefault(purpose, share)

    def charge(self, estimated_bytes: int = 0) -> float:
        """Count a query that is about to run, and return the seconds it may take."""
        limits, seconds = self.limits, self.seconds_left()
        with self._lock:
            if self.queries >= limits.queries:
                raise LimitExceeded(f"The run has used its {limits.queries} queries (limits.queries).")
            if self.bytes + estimated_bytes > limits.bytes:
                raise LimitExceeded(
                    f"The query would scan about {byte_size(estimated_bytes)}, and the run has "
                    f"{byte_size(max(limits.bytes - self.bytes, 0))} left (limits.bytes). "
                    "Ask about a shorter period, or raise the limit."
                )
            if self.whole:
                seconds = min(seconds, self.whole.charge(estimated_bytes))
            self.queries += 1
            self.bytes += estimated_bytes
        return min(limits.query_seconds, seconds)

    def refund(self, unused_bytes: int) -> None:
        """For a query that was charged before its own estimate came."""
        with self._lock:
            self.bytes -= unused_bytes
        if self.whole:
            self.whole.refund(unused_bytes)


_current: ContextVar[Meter | None] = ContextVar("meter", default=None)


def current_meter() -> Meter:
    return _current.get() or Meter()


def is_metered() -> bool:
    """Whether the caller is already a part of some run."""
    return _current.get() is not None


@contextmanager
def metered(meter: Meter) -> Iterator[Meter]:
    token = _current.set(meter)
    try:
        yield meter
    finally:
        _current.reset(token)
