"""The Analyzer's budget: a share of a question's limits, or the whole of a command that only profiles."""

from __future__ import annotations

import dataclasses
from typing import Any

from dbstar.core.errors import LimitExceeded
from dbstar.core.meter import Meter, current_meter, metered
from dbstar.warehouse.base import Warehouse
from dbstar_profiling.budget import TooCostly
from dbstar_profiling.figures import byte_size
from dbstar_profiling.options import ProfileOptions

_SHARE_OF_QUERIES = 0.8
_SHARE_OF_SECONDS = 0.5


class Allowance:
    def __init__(self, warehouse: Warehouse, options: ProfileOptions) -> None:
        self._warehouse = warehouse
        self._options = options

    @property
    def is_rationed(self) -> bool:
        return bool(current_meter().run_id)

    def bytes_left(self) -> int:
        return self._meter().bytes_left

    def cost(self, sql: str) -> int | None:
        try:
            return self._warehouse.cost(sql)
        except LimitExceeded:
            return None

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        meter = self._meter()
        try:
            with metered(meter):
                return self._warehouse.fetch(sql)
        except LimitExceeded as error:
            if _is_spent(meter):
                if not self.is_rationed:
                    raise
                raise TooCostly("Profiling has used its share of the run's queries or time.") from None
            if (size := self.cost(sql) or 0) > meter.bytes_left:
                setting = "profile.budget_share" if self.is_rationed else "limits.bytes"
                left = byte_size(max(meter.bytes_left, 0))
                reason = f"It would scan about {byte_size(size)}, and profiling has {left} left ({setting})."
                raise TooCostly(reason) from None
            raise TooCostly(str(error), was_stopped=True) from None

    def _meter(self) -> Meter:
        meter, options = current_meter(), self._options
        if not self.is_rationed:
            return meter
        limits = dataclasses.replace(
            meter.limits,
            bytes=int(meter.limits.bytes * options.budget_share),
            queries=int(meter.limits.queries * _SHARE_OF_QUERIES),
            seconds=meter.limits.seconds * _SHARE_OF_SECONDS,
            query_seconds=min(meter.limits.query_seconds, options.query_seconds),
        )
        return meter.share("profiling", limits)


def _is_spent(meter: Meter) -> bool:
    is_spent = meter.queries >= meter.limits.queries or meter.elapsed >= meter.limits.seconds
    return is_spent or (meter.whole is not None and _is_spent(meter.whole))
