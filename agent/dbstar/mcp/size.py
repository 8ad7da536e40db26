"""Keeps a result small enough for a calling agent's context."""

from __future__ import annotations

from typing import Any

from dbstar.core.jsonable import dumps

Json = dict[str, Any]
MOST_CHARACTERS = 40_000


def bounded(view: Json) -> Json:
    """Halve the largest parts until the result fits, and list what was cut under `cut`."""
    cut: list[str] = []
    while len(dumps(view)) > MOST_CHARACTERS:
        owner: Any = view
        key = _largest(view)
        while isinstance(part := owner[key], dict) or (isinstance(part, list) and len(part) == 1):
            owner, key = part, _largest(part)
        # Half a patch or half a statement might still apply or run, and be wrong.
        owner[key] = (
            None if key in ("patch", "sql") or not isinstance(part, str | list) else part[: len(part) // 2]
        )
        cut += [str(key)] if str(key) not in cut else []
    if cut:
        view |= {"cut": cut, "truncated": True}
    return view


def _largest(container: Any) -> Any:
    keys = container if isinstance(container, dict) else range(len(container))
    return max(keys, key=lambda key: len(dumps(container[key])))
