"""Waiting on slow calls in a way that Ctrl-C and cancellation can always interrupt."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

from dbstar.core.meter import current_meter

Value = TypeVar("Value")


def in_background(call: Callable[[], Value]) -> Future[Value]:
    """Start a call under the caller's meter.

    The thread is a daemon, unlike an executor's, so a hung request can't keep the process alive.
    """
    future: Future[Value] = Future()
    threading.Thread(target=contextvars.copy_context().run, args=(_settle, call, future), daemon=True).start()
    return future


def in_parallel(calls: Sequence[Callable[[], Value]]) -> list[Value]:
    """Run the calls at once, and return their results in order."""
    return results_of([in_background(call) for call in calls])


def results_of(futures: Sequence[Future[Value]]) -> list[Value]:
    cancellation = current_meter().cancellation
    while wait(futures, timeout=0.1).not_done:
        cancellation.check()
    return [future.result() for future in futures]


def _settle(call: Callable[[], Value], future: Future[Value]) -> None:
    try:
        future.set_result(call())
    except BaseException as error:
        future.set_exception(error)
