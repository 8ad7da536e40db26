"""The slots of a cron expression in a time zone.

Around a change of the clocks it does as Vixie cron: a time that is skipped runs as the gap ends, and one that
is repeated runs once. Where the hour field is a wildcard, every real hour counts instead.
"""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dbstar.core.errors import DbstarError

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_RANDOM_FIELD = re.compile(r"(?<![a-z])[rh](?![a-z])", re.IGNORECASE)
_MINUTE, _DAY = dt.timedelta(minutes=1), dt.timedelta(days=1)


class Schedule:
    def __init__(self, expression: str, timezone: str) -> None:
        from croniter import croniter

        self.expression = _ALIASES.get(expression.strip().lower(), " ".join(expression.split()))
        try:
            self.zone = ZoneInfo(timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise DbstarError(
                f"The time zone {timezone!r} is unknown; use a name such as Europe/London."
            ) from None
        try:
            if len(self.expression.split()) != 5 or _RANDOM_FIELD.search(self.expression):
                raise ValueError
            croniter(self.expression, dt.datetime(2024, 1, 1)).get_next(dt.datetime)
        except (ValueError, LookupError, ArithmeticError):
            raise DbstarError(
                f"The schedule {expression!r} isn't a cron expression that ever comes round; write minute,"
                ' hour, day, month and weekday, as in "0 7 * * 1-5".'
            ) from None

    def latest(self, moment: dt.datetime) -> dt.datetime:
        """The last slot at or before a moment."""
        return max(slot for slot in self._near(moment, forward=False) if slot <= moment)

    def following(self, moment: dt.datetime) -> dt.datetime:
        """The first slot after a moment."""
        return min(slot for slot in self._near(moment, forward=True) if slot > moment)

    def _near(self, moment: dt.datetime, *, forward: bool) -> Iterator[dt.datetime]:
        """Slots on both sides of the moment, as far as wall times can be out of order with real ones."""
        from croniter import croniter

        offsets = [
            (moment + days * _DAY).astimezone(self.zone).utcoffset() or dt.timedelta() for days in (-1, 1)
        ]
        margin, sign = abs(offsets[0] - offsets[1]) + _MINUTE, 1 if forward else -1
        wall = moment.astimezone(self.zone).replace(tzinfo=None, second=0, microsecond=0)
        times = croniter(self.expression, wall - sign * margin)
        while True:
            time: dt.datetime = times.get_next(dt.datetime) if forward else times.get_prev(dt.datetime)
            yield from self._instants(time)
            if sign * (time - wall) > margin and self._exists(time):
                return

    def _instants(self, wall: dt.datetime) -> Iterator[dt.datetime]:
        if self.expression.split()[1].startswith("*"):
            yield from (self._instant(wall, fold) for fold in (0, 1) if self._exists(wall))
            return
        while not self._exists(wall):
            wall += _MINUTE
        yield self._instant(wall, 0)

    def _exists(self, wall: dt.datetime) -> bool:
        return self._instant(wall, 0).astimezone(self.zone).replace(tzinfo=None) == wall

    def _instant(self, wall: dt.datetime, fold: int) -> dt.datetime:
        return wall.replace(tzinfo=self.zone, fold=fold).astimezone(dt.UTC)
