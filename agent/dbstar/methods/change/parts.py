"""Splits a change among segments that don't overlap, so that each column of effects adds up."""

from __future__ import annotations

from typing import Any

from dbstar.methods.change.segments import Segment

Part = dict[str, Any]


def parts_of_total(segments: list[Segment], whole: Segment, has_volume: bool) -> list[Part]:
    """One for each segment, then the whole's. Volume is priced at the mean of the two periods' averages."""
    change = whole.after.amount - whole.before.amount
    parts: list[Part] = []
    for segment in [*segments, whole]:
        before, after = segment.before.amount, segment.after.amount
        part = {"before": before, "after": after, "change": after - before}
        part["relative_change"] = float(after - before) / float(before) if before > 0 else None
        part["share_of_change"] = float(after - before) / float(change) if change else None
        if has_volume:
            volume_effect = float(segment.after.volume - segment.before.volume) * _middle_rate(segment)
            if segment is whole and segments:
                volume_effect = sum(each["volume_effect"] for each in parts)
            part |= {"volume_effect": volume_effect, "value_effect": float(after - before) - volume_effect}
        parts.append(part)
    return parts


def parts_of_rate(segments: list[Segment], whole: Segment) -> list[Part]:
    """A segment moves the rate by changing its own, or by gaining weight while unlike the last, the rest."""
    usual = _middle_rate(segments[-1] if segments and segments[-1].after.volume else whole)
    change = (whole.after.rate or 0.0) - (whole.before.rate or 0.0)
    parts: list[Part] = []
    for segment in [*segments, whole]:
        sides = [(segment.before, whole.before), (segment.after, whole.after)]
        weights = [float(own.volume) / float(every.volume) for own, every in sides]
        # Worked from the amounts, this also holds where a segment has an amount and no volume.
        shares = [float(own.amount) / float(every.volume) for own, every in sides]
        effect = shares[1] - shares[0] - (weights[1] - weights[0]) * usual
        mix_effect = (weights[1] - weights[0]) * (_middle_rate(segment) - usual)
        if segment is whole:
            mix_effect = sum(each["mix_effect"] for each in parts)
        parts.append(
            {
                "before": segment.before.rate,
                "after": segment.after.rate,
                "weight_before": weights[0],
                "weight_after": weights[1],
                "effect": effect,
                "share_of_change": effect / change if change else None,
                "rate_effect": effect - mix_effect,
                "mix_effect": mix_effect,
            }
        )
    return parts


def _middle_rate(segment: Segment) -> float:
    rates = [side.rate for side in (segment.before, segment.after) if side.rate is not None]
    return sum(rates) / len(rates) if rates else 0.0
