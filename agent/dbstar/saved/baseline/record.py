"""The part of a baseline that is kept in the saved file. It holds no figure or value from the data."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, field
from typing import Any

from dbstar.core.yaml_file import Fields, without_empty


@dataclass
class Health:
    """What held of every row of a table."""

    key: list[str] = field(default_factory=list)
    filled: list[str] = field(default_factory=list)
    """The columns read that had no NULL."""
    dated_by: str = ""
    """Its time column, if it was still being loaded."""
    quiet_days: int = 0
    """The most days by which its newest row may be behind."""


@dataclass
class Baseline:
    id: str = ""
    """Names the figures in the state folder. A machine that lacks them learns them on its first run."""
    since: dt.date | None = None
    """The data up to this day is taken to be right."""
    reason: str = ""
    """Why a person last moved it."""
    tables: dict[str, Health] = field(default_factory=dict)

    def to_document(self) -> dict[str, Any]:
        tables = {name: {k: v for k, v in vars(health).items() if v} for name, health in self.tables.items()}
        since = self.since and self.since.isoformat()
        return without_empty(id=self.id, since=since, reason=self.reason, tables=without_empty(**tables))


def read_baseline(document: Fields) -> Baseline:
    fields = document.mapping("baseline", [*vars(Baseline())])
    since, tables = fields.moment("since"), fields.mapping("tables")
    known = {name: tables.mapping(name, [*vars(Health())]) for name in tables.values}
    health = {
        name: Health(t.texts("key"), t.texts("filled"), t.text("dated_by"), int(t.number("quiet_days") or 0))
        for name, t in known.items()
    }
    return Baseline(fields.text("id"), since.date() if since else None, fields.text("reason"), health)
