"""A report's questions, run side by side under the report's own limits, log and cancellation."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dbstar.answer import Answer, Usage
from dbstar.core.background import in_parallel
from dbstar.core.errors import LimitExceeded
from dbstar.core.events import EventKind
from dbstar.core.meter import Meter
from dbstar.workspace.run import Request, Run

Work = Callable[[Run], Answer]

_AT_ONCE = 4
# The rest is kept for writing up what was found.
_SHARE_OF_TOKENS = 0.85


class _Part(Run):
    """One question of a report. It has no entry of its own in the log, so `last` names the report."""

    def __init__(self, whole: Run, question: str, number: int) -> None:
        super().__init__(
            whole.workspace, Request(question, whole.request.as_of, waivers=whole.request.waivers)
        )
        self._whole, self._number = whole, number
        self.run_id, self.now = whole.run_id, whole.now
        self.meter = Meter(whole.limits, whole.run_id, whole.meter.cancellation, whole=whole.meter)

    def emit(self, kind: EventKind, message: str, step: int | None = None, **data: Any) -> None:
        if kind == "model_call":
            with self._whole._lock:
                total = self._whole._usage
                total.model_calls += 1
                total.input_tokens += data["input_tokens"]
                total.output_tokens += data["output_tokens"]
        else:
            message = f"[{self._number}] {message}"
        self._whole.emit(kind, message, step, part=self._number, **data)

    def check_limits(self) -> None:
        self._whole.check_limits()
        total = self._whole._usage
        if total.input_tokens + total.output_tokens >= self.limits.tokens * _SHARE_OF_TOKENS:
            raise LimitExceeded(
                f"The report's questions have used their share of its {self.limits.tokens:,} tokens "
                "(limits.tokens)."
            )

    def complete(self, work: Work) -> Answer:
        with self.workspace.active(self.meter):
            self.meter.cancellation.check()
            self.progress(self.request.question)
            answer = work(self)
        answer.usage = _spent(self)
        return answer


def _spent(run: Run) -> Usage:
    return run._usage.with_meter(run.meter)


class Budget:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._asked = 0

    @property
    def spent(self) -> Usage:
        return _spent(self.run)

    def answer(self, questions: Sequence[tuple[str, Work]]) -> list[Answer]:
        """The answers, in the order asked."""
        turns = threading.Semaphore(_AT_ONCE)
        failures: list[Exception] = []

        def in_turn(number: int, question: str, work: Work) -> Answer:
            with turns:
                # A model or warehouse that failed one question isn't tried for those still waiting.
                if failures:
                    raise failures[0]
                try:
                    return _Part(self.run, question, number).complete(work)
                except Exception as error:
                    failures.append(error)
                    raise

        first, self._asked = self._asked + 1, self._asked + len(questions)
        return in_parallel([partial(in_turn, n, *each) for n, each in enumerate(questions, first)])
