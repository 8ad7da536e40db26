"""Which of a measure's breakdowns earn a place: those that differ from the total, and from each other."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dbstar.core.findings import Check
from dbstar.report.document import Section
from dbstar.report.phrasing import Phrases

_Figures = list[tuple[float, ...]]


def worth_showing(sections: Sequence[Section], most: int | None) -> list[Section]:
    """Those in which one group stands out most come first. With no `most`, each was asked for by name."""
    kept: dict[Section, _Figures] = {}
    for section in (each for each in sections if each.is_verified and each.statement):
        figures = _figures(section)
        # Two columns may cut the rows alike, as a customer's country and the country billed do.
        is_repeat = figures in kept.values() or any(other.title == section.title for other in kept)
        if most is None or (len(figures) > 1 and not is_repeat):
            kept[section] = figures
    return [*kept] if most is None else sorted([*kept][:most], key=lambda section: -_surprise(kept[section]))


def _figures(section: Section) -> _Figures:
    phrases = Phrases(section)
    names = ("previous", "latest") if phrases.change_column else (section.charted or "",)
    rows = zip(*map(phrases.column, names), strict=True)
    return sorted(tuple(float(f"{float(cell or 0):.9g}") for cell in row) for row in rows if any(row))


def _surprise(figures: _Figures) -> float:
    """How far one group's change exceeds its size. It orders the sections, and is never shown."""
    change, size = sum(row[-1] - row[0] for row in figures), sum(abs(row[0]) for row in figures) or 1
    return max(abs(row[-1] - row[0] - change * abs(row[0]) / size) for row in figures)


def adds_up(section: Section, overall: Section) -> bool:
    """Whether the groups' changes make the whole change. If they do, that is recorded as a check."""
    parts, whole = Phrases(section).column("change"), Phrases(overall)
    change, latest = float(whole.column("change")[0]), float(whole.column("latest")[0])
    if not math.isclose(math.fsum(map(float, parts)), change, abs_tol=2e-6 + abs(latest) * 1e-9):
        return False
    section.answer.checks.append(
        Check("adds_up", "passed", "The groups' parts add up to the overall change.")
    )
    return True
