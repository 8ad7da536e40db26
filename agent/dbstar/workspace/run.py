"""One question being answered: its clock, meter and log, and its calls to a model."""

from __future__ import annotations

import datetime as dt
import secrets
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dbstar.answer import Answer, AnsweredBy, Status, Usage
from dbstar.core.errors import Cancelled, DbstarError, LimitExceeded
from dbstar.core.events import Event, EventKind, Listener
from dbstar.core.meter import Cancellation, Meter
from dbstar.core.settings import Effort
from dbstar.workspace import Workspace

if TYPE_CHECKING:
    from dbstar.llm.client import Exchange, ModelClient, Typed


@dataclass
class Request:
    question: str
    as_of: dt.date | None = None
    guidelines: str | None = None
    follows: Answer | None = None
    thorough: bool = False
    waivers: Mapping[str, str] = field(default_factory=dict)
    """A person's reasons for accepting warnings, by the name of the check."""
    afresh: bool = False
    """Plan anew even if the question is saved."""
    quick: bool = False
    keep: bool = False
    """Put the reading that this request chooses in the glossary."""
    asked: Mapping[str, Any] | None = None
    """The call's own arguments, logged at the start so that a run with no answer can be made again."""


def read_date(value: str | dt.date | None) -> dt.date | None:
    if value is None or isinstance(value, dt.date):
        return value.date() if isinstance(value, dt.datetime) else value
    try:
        return dt.date.fromisoformat(value)
    except (ValueError, TypeError):
        raise DbstarError(f"{value!r} isn't a date; write it as YYYY-MM-DD.") from None


class Run:
    def __init__(
        self,
        workspace: Workspace,
        request: Request,
        listener: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> None:
        self.workspace = workspace
        self.request = request
        self.limits = workspace.settings.limits
        self.run_id = secrets.token_hex(6)
        self.meter = Meter(self.limits, self.run_id, cancellation or Cancellation())
        self.now = dt.datetime.now(workspace.zone).replace(tzinfo=None)
        if request.as_of and request.as_of != self.now.date():
            self.now = dt.datetime.combine(request.as_of, dt.time(23, 59, 59))
        self._usage = Usage()
        self._withheld: dict[str, str] = {}
        self._listener = listener
        self._lock = threading.Lock()
        self._unlogged: list[Event] = []

    @property
    def today(self) -> dt.date:
        return self.now.date()

    @property
    def effort(self) -> Effort:
        request = self.request
        return (
            "thorough" if request.thorough else "quick" if request.quick else self.workspace.settings.effort
        )

    def perform(self, work: Callable[[Run], Answer], saved_name: str | None = None) -> Answer:
        """Do the work under this run's meter, and log it however it ends."""
        log = self.workspace.log
        log.start(self.run_id, self.request.question, saved_name, self.request.asked)
        try:
            with self.workspace.active(self.meter):
                self.emit("started", self.request.question, run_id=self.run_id)
                answer = work(self)
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt | Cancelled)
            self._flush()
            log.abandon(self.run_id, "cancelled" if stopped else "failed", "" if stopped else str(error))
            raise
        answer.usage = self._usage.with_meter(self.meter)
        log.finish(answer)
        self.emit("finished", answer.text, run_id=self.run_id, status=answer.status, basis=answer.basis)
        return answer

    def answer(self, status: Status, answered_by: AnsweredBy, text: str, **details: Any) -> Answer:
        request = self.request
        if status in ("unanswerable", "needs_input"):
            # The likeliest reason that a word wasn't understood.
            text = " ".join([*map(str, self.workspace.metadata.skipped_metrics_in(request.question)), text])
        details |= {"guidelines": request.guidelines, "follows": request.follows and request.follows.run_id}
        details |= {"as_of": self.today.isoformat()}
        return Answer(self.run_id, request.question, status, answered_by, text, **details)

    def emit(self, kind: EventKind, message: str, step: int | None = None, **data: Any) -> None:
        event = Event(kind, message, step, data)
        with self._lock:
            self._unlogged.append(event)
        # Events are written in batches, at the points where a kill would lose something costly.
        if kind in ("model_call", "finished"):
            self._flush()
        if self._listener:
            self._listener(event)

    def progress(self, message: str) -> None:
        self.emit("progress", message)

    def _flush(self) -> None:
        with self._lock:
            events, self._unlogged = self._unlogged, []
            self.workspace.log.record(self.run_id, events)

    def check_limits(self) -> None:
        self.meter.seconds_left()
        if self._usage.input_tokens + self._usage.output_tokens >= self.limits.tokens:
            raise LimitExceeded(f"The run has used its {self.limits.tokens:,} tokens (limits.tokens).")

    def withhold(self, stored: str, written: str) -> None:
        """From now on, every prompt has a literal as the model wrote it, and not as the data spells it."""
        self._withheld = self._withheld | {stored: written}

    def consult(
        self, role: str, system: str, user: str, shape: type[Typed], model: ModelClient | None = None
    ) -> Typed:
        """Every call to a model goes through here, so that it is limited, counted and logged."""
        model = model or self.workspace.llm
        if model is None:
            raise DbstarError("This needs a model; set one with --model or DBSTAR_MODEL.")
        self.check_limits()
        for stored, written in self._withheld.items():
            user = user.replace(stored, written)

        def record(exchange: Exchange) -> None:
            with self._lock:
                self._usage.model_calls += 1
                self._usage.input_tokens += exchange.input_tokens
                self._usage.output_tokens += exchange.output_tokens
            self.emit("model_call", role, model=model.name, **vars(exchange))

        return model.complete(system, user, shape, record, self.progress)
