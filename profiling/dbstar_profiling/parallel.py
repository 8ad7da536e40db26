"""Runs queries side by side, and stops them together."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from dbstar_profiling.catalog import QueryError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Fetch = Callable[[str], list[tuple[Any, ...]]]

# Enough to find a few bad columns among hundreds, without retrying each column of a broken table.
_MAX_FAILURES = 24


class _Abandoned(Exception):
    """Other work has failed, so this work need not go on."""


def in_parallel(
    work: Callable[[Item, Fetch], Outcome], items: Sequence[Item], fetch: Fetch, threads: int
) -> list[Outcome]:
    """Do `work` for each item, in the caller's context. After the first failure no new query starts."""
    if len(items) < 2 or threads < 2:
        return [work(item, fetch) for item in items]
    from concurrent.futures import ThreadPoolExecutor, wait

    stopped = threading.Event()
    failures: list[BaseException] = []

    def fetch_unless_stopped(sql: str) -> list[tuple[Any, ...]]:
        if stopped.is_set():
            raise _Abandoned
        return fetch(sql)

    def attempt(item: Item) -> Outcome:
        try:
            return work(item, fetch_unless_stopped)
        except BaseException as error:
            failures.append(error)
            stopped.set()
            raise

    pool = ThreadPoolExecutor(threads, thread_name_prefix="profile")
    try:
        futures = [pool.submit(contextvars.copy_context().run, attempt, item) for item in items]
        for future in futures:
            # An endless wait can miss a signal that arrives just as it begins.
            while wait([future], timeout=0.1).not_done:
                pass
    finally:
        # Ctrl-C lands in the wait above. The caller cancels running queries, so they aren't waited for.
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)
    if failures:
        raise failures[0]
    return [future.result() for future in futures]


def in_batches(
    run: Callable[[Sequence[Item]], None], items: Sequence[Item], size: int
) -> list[tuple[Item, str]]:
    """Run items `size` to a query, halving a batch that fails. Returns the items at fault, with reasons."""
    pending = [items[start : start + size] for start in range(0, len(items), size)][::-1]
    faults: list[tuple[Item, str]] = []
    failures = 0
    while pending:
        batch = pending.pop()
        try:
            run(batch)
        except QueryError as error:
            failures += 1
            if len(batch) == 1 or failures > _MAX_FAILURES:
                faults += [(item, reason(error)) for item in batch]
            else:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return faults


def reason(error: QueryError) -> str:
    return " ".join(str(error).split())[:300]
