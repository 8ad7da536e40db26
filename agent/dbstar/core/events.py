"""Progress, as the terminal, the web page, MCP clients and the run log all read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

EventKind = Literal[
    "started",
    "progress",
    "planned",
    "executed",
    "repairing",
    "checked",
    "replaced",
    "model_call",
    "finished",
]


@dataclass
class Event:
    kind: EventKind
    message: str
    step: int | None = None
    data: dict[str, Any] = field(default_factory=dict)
    """`started`: run_id. `executed`: sql, row_count. `checked`: checks, findings. `finished`: status."""


Listener = Callable[[Event], None]
