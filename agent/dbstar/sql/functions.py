"""The functions that the guard knows, by the names the engines give them. The lists are in `allowed/`."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sqlglot import exp

CALL_KEY = "dbstar_call"
# Typed even in a verbatim tree, so that the run's date can replace them.
CLOCKS = frozenset({"CURRENT_DATE", "CURRENT_TIMESTAMP", "TODAY", "GETDATE", "SYSDATE", "SYSTIMESTAMP"})
TAKES_LAMBDA = frozenset(
    prefix + name for prefix in ("", "LIST_", "ARRAY_") for name in ("TRANSFORM", "APPLY", "FILTER", "REDUCE")
)


@dataclass(frozen=True)
class Functions:
    callable: frozenset[str]
    aggregates: frozenset[str]
    tables: dict[str, list[str]]
    """Each table function's columns. A last entry of `*` means that there may be others."""
    unsafe: re.Pattern[str]
    """Only chooses the wording of a refusal: whatever isn't listed is refused."""


@cache
def functions(dialect: str) -> Functions:
    lists = tomllib.loads((Path(__file__).parent / "allowed" / f"{dialect}.toml").read_text(encoding="utf-8"))
    aggregates = frozenset(lists["aggregate"].upper().split())
    return Functions(
        aggregates | frozenset(lists["scalar"].upper().split()),
        aggregates,
        {name.upper(): columns for name, columns in lists["table"].items()},
        re.compile("|".join(lists["unsafe"].split()), re.IGNORECASE),
    )


def called(node: exp.Expr) -> str:
    """The name by which a function was called, in capitals; empty for any other node."""
    if isinstance(node, exp.Anonymous):
        # Only ASCII is folded: "ſum".upper() is SUM, but not to an engine.
        return node.name.upper() if node.name.isascii() else node.name
    return str(node.meta.get(CALL_KEY, "")) if isinstance(node, exp.Func) else ""
