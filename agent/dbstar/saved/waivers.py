"""A saved question's waivers, each good for one warning about the same columns and of a similar size."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from dbstar.core.findings import Finding
from dbstar.loop.state import Attempt
from dbstar.saved.drift import DATA_DRIFT, DRIFT_CHECKS
from dbstar.saved.recipe import KeptWaiver, KnownTable, Recipe
from dbstar_profiling.figures import percent

_GROWTH = 1.5
_SLACK = 0.005


def kept_waivers(findings: Sequence[Finding], tables: Mapping[str, KnownTable]) -> list[KeptWaiver]:
    """Accepted drift needs no waiver, since saving makes it the new baseline."""
    return [
        KeptWaiver(
            finding.check,
            finding.waived,
            None if finding.effect is None else float(f"{finding.effect:.3g}"),
            _about(finding, tables),
        )
        for finding in findings
        if finding.waived and finding.check not in {*DRIFT_CHECKS, DATA_DRIFT}
    ]


def apply_waivers(recipe: Recipe, attempt: Attempt) -> None:
    unused, reasons = list(recipe.waivers), {}
    warnings = [finding for finding in attempt.blockers if finding.severity == "warning"]
    for finding in sorted(warnings, key=lambda finding: -(finding.effect or 0)):
        about = _about(finding, recipe.verified.tables)
        alike = [w for w in unused if w.check == finding.check and (not w.about or w.about == about)]
        if not alike:
            continue
        waiver = max(alike, key=lambda waiver: waiver.effect or 0)
        if recipe.is_edited("steps"):
            finding.message += " Its waiver has lapsed, as the SQL was edited."
        elif waiver.effect is not None and (finding.effect or 0) > waiver.effect * _GROWTH + _SLACK:
            growth = f"from {percent(waiver.effect, 1)} to {percent(finding.effect or 0, 1)}"
            finding.message += f" Its waiver has lapsed: the effect has grown {growth}."
        else:
            unused.remove(waiver)
            reasons[id(finding)] = waiver.reason
    attempt.waive(lambda finding: reasons.get(id(finding)))


def _about(finding: Finding, tables: Mapping[str, KnownTable]) -> list[str]:
    names = {name for table, known in tables.items() for name in (table, *known.reads)}
    text = finding.schema_message or ""
    return sorted(
        name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE)
    )
