"""Whether a model's patch only mends a slip of syntax, in the SQL or in the Jinja."""

from __future__ import annotations

import difflib
import re
from collections import Counter

from dbstar.dbt_tools.fix.repair import Risk
from dbstar.dbt_tools.scratch.jinja import RUNS_STATEMENTS, TAG, Macros
from dbstar_profiling.naming.similarity import is_slip

_TOKEN = re.compile(r"\{#.*?#\}|--[^\n]*|/\*.*?\*/|\w+|\S", re.DOTALL)
_MOST_TOKENS = 8
_DELIMITERS = set("{}%,")
_BRACKETS = set("()[]'\"-")
_CLOSERS = {"endif", "endfor", "endset", "endmacro"}
_KEYWORDS = {"as", "end", "then", "by", "on", "from", "in"}


def slip_risk(old: str, new: str) -> Risk | None:
    """None if it is more than a slip. Where a bracket or a block ends is a choice, and can change values."""
    before, after = _TOKEN.findall(old.lower()), _TOKEN.findall(new.lower())
    hunks = [
        (before[a:b], after[c:d])
        for kind, a, b, c, d in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if kind != "equal"
    ]
    if sum(len(gone) + len(come) for gone, come in hunks) > _MOST_TOKENS:
        return None
    # Only one place is proved to have been the fault, and a text in the SQL is a value.
    texts = [re.findall(r"'[^'\n]*'", TAG.sub("", side)) for side in (old, new)]
    risk = Risk.NONE if len(hunks) == 1 and texts[0] == texts[1] else Risk.HIGH
    for gone, come in hunks:
        removed, added = ([token for token in side if token not in _DELIMITERS] for side in (gone, come))
        if len(removed) == len(added) and all(
            {a, b} <= _CLOSERS or (a.isidentifier() and b.isidentifier() and is_slip(a, b))
            for a, b in zip(removed, added, strict=True)
        ):
            continue
        if not {*removed, *added} <= _BRACKETS | _CLOSERS | _KEYWORDS:
            return None
        risk = Risk.HIGH
    return risk


def vet_jinja_slip(old: str, new: str, macros: Macros) -> str | None:
    """Why a patch that changes the Jinja is refused."""
    if slip_risk(old, new) is None:
        return (
            "It changes the Jinja by more than a slip. Only SQL and plain ref() and source() calls may "
            "change, or else a few misspelt names, brackets and closing tags and nothing besides."
        )
    kept = Counter(TAG.findall(old)) & Counter(TAG.findall(new))
    rest = new
    for tag in (tag for tag in kept if re.match(r"\{\{-?\s*config\(", tag)):
        rest = rest.replace(tag, "")
    if match := RUNS_STATEMENTS.search(rest):
        return f"The file uses {match[0]}, which a change to its Jinja could set running; mend it by hand."
    changed = Counter(TAG.findall(new)) - kept
    # A config that only lacked a bracket is the author's own, and has no hook, as was just seen.
    own = (tag for tag in changed if not re.fullmatch(r"\{\{-?\s*config\([^(){}]*\)\s*-?\}\}", tag))
    return next(filter(None, map(macros.refusal, own)), None)
