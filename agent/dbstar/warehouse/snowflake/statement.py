"""Runs one statement on a connector connection, and stops it in the warehouse when asked to."""

from __future__ import annotations

import contextlib
import itertools
import math
import sys
import threading
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from dbstar.core.errors import LimitExceeded
from dbstar.core.meter import Cancellation, current_meter
from dbstar.warehouse.base import Result
from dbstar.warehouse.size import rows_within

_PAUSES = (0.25, 1, 2, 4)
_ABORT_SECONDS = 5


class RequestRefused(Exception):
    """The server turned the request away without a reply, as it does when it doesn't know the session."""


class Statement:
    """The connector blocks until the server replies, so it works in a thread of its own while the
    caller's thread stays free to notice Ctrl-C, a cancellation or the time limit."""

    def __init__(
        self, connection: Any, sql: str, parameters: Mapping[str, Any], max_rows: int, seconds: float
    ) -> None:
        self._connection = connection
        self._sql = sql.strip()
        self._max_rows = max_rows
        # dbstar's own reads of the catalog and the profile ask for every row.
        self._most_bytes = max_rows if max_rows == sys.maxsize else current_meter().limits.most_result_bytes
        self._seconds = seconds
        # A timeout of 0 would mean seven days.
        self._timeout = max(1, math.ceil(seconds))
        self._request_id = uuid.uuid4()
        self._parameters = {
            **parameters,
            "STATEMENT_TIMEOUT_IN_SECONDS": self._timeout,
            "requestId": str(self._request_id),
        }
        self._outcome: Result | Exception | None = None
        self._wake = threading.Event()
        self._abandoned = threading.Event()
        self._in_flight = False

    def run(self, cancellation: Cancellation, slots: threading.Semaphore) -> Result:
        """Waits for one of `slots`. Raises Cancelled, LimitExceeded, or whatever the connector did."""
        worker = threading.Thread(target=self._work, args=[slots], name="dbstar-snowflake", daemon=True)
        with cancellation.stopping(self._wake.set):
            try:
                worker.start()
                self._wake.wait(self._seconds)
            finally:
                outcome = self._outcome
                if outcome is None:
                    self._abort(worker)
        cancellation.check()
        if outcome is None:
            raise timed_out(self._seconds)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _work(self, slots: threading.Semaphore) -> None:
        try:
            with slots, contextlib.closing(self._connection.cursor()) as cursor:
                # Set before the check, so that a statement is either never sent or aborted.
                self._in_flight = True
                if self._abandoned.is_set():
                    return
                self._send(cursor)
                rows = rows_within(itertools.islice(self._rows(cursor), self._max_rows), self._most_bytes)
                total = max(cursor.rowcount or 0, len(rows))
                columns = [column.name for column in cursor.description]
                self._outcome = Result(columns, rows, total > len(rows), cursor.sfqid, total)
        except Exception as error:
            self._outcome = error
        finally:
            self._wake.set()

    def _send(self, cursor: Any) -> None:
        """The connector would retry an HTTP error until the timeout, so the retries are counted here.
        They keep the request id, by which Snowflake knows not to run the statement twice."""
        from snowflake.connector import errors

        for attempt in itertools.count():
            try:
                cursor.execute(
                    self._sql,
                    # The connector's own timer is a backstop; the one in `run` comes first.
                    timeout=self._timeout + _ABORT_SECONDS,
                    num_statements=1,
                    _statement_params=self._parameters,
                    _no_retry=True,
                )
                return
            except KeyError:
                # With its retries off, the connector takes a refusal for an empty reply.
                raise RequestRefused("the server refused the request") from None
            except errors.Error as error:
                # A statement that breaks the server once will most likely do so again.
                retries = 1 if isinstance(error, errors.InternalServerError) else len(_PAUSES)
                if (
                    not is_network_error(error)
                    or attempt >= retries
                    or self._abandoned.wait(_PAUSES[attempt])
                ):
                    raise

    def _rows(self, cursor: Any) -> Iterator[tuple[Any, ...]]:
        """Batches are downloaded one at a time, whereas the cursor would fetch several ahead. Decoding
        Arrow by row gives exact decimals whatever the connection's `arrow_number_to_decimal` is."""
        for batch in cursor.get_result_batches() or ():
            if self._abandoned.is_set():
                return
            # A caller's connection may ask for NumPy values, which round decimals.
            batch._numpy = False
            for row in batch.create_iter(connection=self._connection):
                if isinstance(row, Exception):
                    raise row
                yield tuple(bytes(cell) if type(cell) is bytearray else cell for cell in row)

    def _abort(self, worker: threading.Thread) -> None:
        def ask() -> None:
            # The first request can arrive before the statement does.
            for _ in range(2):
                with contextlib.suppress(Exception):
                    # There is no query id until the reply comes, and no public way to abort without one.
                    self._connection._cancel_query(self._sql, self._request_id)
                worker.join(0.5)
                if not worker.is_alive():
                    return

        self._abandoned.set()
        if self._in_flight:
            asking = threading.Thread(target=ask, name="dbstar-snowflake-abort", daemon=True)
            asking.start()
            asking.join(_ABORT_SECONDS)


def is_network_error(error: Exception) -> bool:
    """Whether the request failed on its way, as opposed to Snowflake answering that the statement did."""
    from snowflake.connector import errors

    answered = errors.ProgrammingError | errors.IntegrityError | errors.InterfaceError
    return (
        isinstance(error, errors.Error)
        and not isinstance(error, answered)
        and type(error) not in (errors.Error, errors.DatabaseError)
    )


def timed_out(seconds: float) -> LimitExceeded:
    return LimitExceeded(
        f"The query was stopped after {seconds:.3g} seconds (limits.query_seconds, limits.seconds). "
        "Read less data or use a larger warehouse."
    )
