"""The sentences of a "why". A segment accounts for a change; nothing here says that it caused it."""

from __future__ import annotations

from typing import Literal

from dbstar.methods.base import Days
from dbstar.methods.change.parts import Part

Verdict = Literal["named", "broad", "unclear", "noise", "blind"]

UNSEARCHED = "it can't be told whether any segment accounts for that"
SUSPECT_LOAD = "check the load before reading anything into that: some days are missing or out of line"
_MOSTLY = 0.7
# A share far over the whole says only that the rest made up for it.
_OFFSET = 1.5


def overall(subject: str, parts: list[Part], before: Days, after: Days, expected: str | None) -> str:
    row, whole = len(parts) - 1, parts[-1]
    if whole["after"] == whole["before"]:
        return f"{subject} did not change: it was {{{row}.after}} in both {before} and {after}"
    direction = _noun(whole)
    verb = {"fall": "fell", "rise": "rose"}[direction]
    verb = f"did not {expected}: it {verb}" if expected and expected != direction else verb
    relative = f" ({{{row}.relative_change|percent:1}})" if whole.get("relative_change") is not None else ""
    sides = f"from {{{row}.before}} {_during(before)} to {{{row}.after}} {_during(after)}"
    return f"{subject} {verb} {sides}{relative}"


def _during(days: Days) -> str:
    return f"{'on' if days.count == 1 else 'in'} {days}"


def _noun(whole: Part) -> str:
    return "fall" if whole["after"] < whole["before"] else "rise"


def account(parts: list[Part], verdict: Verdict, things: str) -> list[str]:
    """`parts` are the segments named, the rest and the whole; or the whole alone."""
    whole, named = parts[-1], parts[:-2]
    if named:
        said, share = (
            [_cause(row, parts, things) for row in range(len(named))],
            1 - parts[-2]["share_of_change"],
        )
        if share > _OFFSET and "change" in whole:
            rest = len(named)
            return [*said, f"everything else went the other way, from {{{rest}.before}} to {{{rest}.after}}"]
        return said + ["the rest of it is broad"] * (0 < share < _MOSTLY)
    if whole["after"] == whole["before"]:
        return []
    if verdict == "unclear":
        return ["no segment stands far enough out of the noise to be said to account for it"]
    if verdict == "noise":
        return ["that is within the usual variation, and no segment accounts for it"]
    return [f"the change is broad{_split(whole, things)}, and no segment accounts for it"]


def _cause(row: int, parts: list[Part], things: str) -> str:
    part = parts[row]
    name = "the segment " * (not part["segment"][:1].isupper()) + f"{{{row}.segment}}"
    text = f"{name} accounts for {{{row}.share_of_change|percent:0}} of the {_noun(parts[-1])}"
    if part["share_of_change"] > _OFFSET:
        text = f"{name} accounts for more than the whole {_noun(parts[-1])}"
    elif part["share_of_change"] < 0:
        text = f"{name} went the other way, which the rest made up for"
    own = f"from {{{row}.before}} to {{{row}.after}}"
    if "mix_effect" not in part:
        return f"{text}, going {own}{_split(part, things)}"
    if part["before"] is None or part["after"] is None or abs(part["mix_effect"]) > abs(part["rate_effect"]):
        weights = f"from {{{row}.weight_before|percent:1}} to {{{row}.weight_after|percent:1}}"
        return f"{text}, mostly through the mix: its weight went {weights}"
    return f"{text}, mostly through its own rate, which went {own}"


def _split(part: Part, things: str) -> str:
    """Whether there were more or fewer rows, or larger or smaller ones."""
    volume, value = part.get("volume_effect", 0), part.get("value_effect", 0)
    if not volume and not value:
        return ""
    is_more = volume * (part["before"] + part["after"] > 0 or -1) > 0
    by_volume = f"volume ({'more' if is_more else 'fewer'} {things or 'of them'})"
    by_value = f"value ({'more' if value > 0 else 'less'} for each{f' of the {things}' * bool(things)})"
    share = volume / (volume + value) if volume + value else 0.5
    if 1 - _MOSTLY < share < _MOSTLY:
        return f", through both {by_volume} and {by_value}"
    return f", mostly through {by_volume if share >= _MOSTLY else by_value}"
