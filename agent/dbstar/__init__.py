"""Ask a warehouse in plain English; get a checked, cited answer.

The names in `__all__`, and the objects that their methods return, are the whole public API.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dbstar.agent import Agent
    from dbstar.answer import Answer
    from dbstar.core.errors import Cancelled, DbstarError
    from dbstar.core.events import Event
    from dbstar.core.findings import Finding
    from dbstar.core.meter import Cancellation

__all__ = ["Agent", "Answer", "Cancellation", "Cancelled", "DbstarError", "Event", "Finding"]

_HOMES = {
    "Agent": "agent",
    "Answer": "answer",
    "Cancellation": "core.meter",
    "Cancelled": "core.errors",
    "DbstarError": "core.errors",
    "Event": "core.events",
    "Finding": "core.findings",
}


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that `dbstar --help` stays quick.
    if name not in _HOMES:
        raise AttributeError(f"module 'dbstar' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dbstar.{_HOMES[name]}"), name)
