"""Why the guard turns a statement away."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbstar.core.errors import StepError
from dbstar.core.findings import Finding
from dbstar_profiling.naming.similarity import closest

# sqlglot fails in these ways on calls with the wrong arguments, and leaves some trees with parts missing.
MALFORMED = (
    SqlglotError,
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)


class Refused(StepError):
    """`check` is the finding's stable name; `node` is where the fault lies."""

    def __init__(self, check: str, message: str, node: exp.Expr | None = None) -> None:
        super().__init__(message)
        self.finding = Finding(check, "error", message, step=_step(node))


def _step(node: exp.Expr | None) -> int | None:
    step = None
    while node is not None:
        if isinstance(node, exp.CTE) and (named := re.fullmatch(r"step_(\d{1,6})", node.alias.lower())):
            step = int(named[1])
        node = node.parent
    return step


def nearest(word: str, names: Iterable[str]) -> list[str]:
    """Up to three names that `word` may be a slip for, best first."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        spellings.setdefault(name.lower(), []).append(name)
    word = word.lower()[:100]
    if word in spellings:
        return spellings[word][:3]
    close = closest(word, spellings, most=3, least=0.7)
    if not close and len(word) > 2:
        close = sorted((name for name in spellings if word in name), key=len)
    return [name for key in close for name in spellings[key]][:3]


def did_you_mean(names: Iterable[str]) -> str:
    """The end of a sentence."""
    listed = " or ".join(names)
    return f"; did you mean {listed}?" if listed else "."


def shorten(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
