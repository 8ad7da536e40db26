"""Reports each cause once, at the node where it starts."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

from dbstar.dbt_tools.survey.findings import SEVERITIES, ModelFinding
from dbstar.dbt_tools.survey.lineage import Lineage, Place
from dbstar.dbt_tools.survey.nodes import Node

# What is wrong with a column's values is as wrong in every copy of it.
_ABOUT_VALUES = ("constant_column", "orphans", "nulls", "values", "grain", "untested_key")
# These are about one model's own file or table, whatever other models share their wording.
_ABOUT_THE_MODEL = ("undocumented_column", "missing_column", "stale_build", "hard_coded_table", "empty_model")


def at_their_causes(found: Mapping[Node, Sequence[ModelFinding]], lineage: Lineage) -> list[ModelFinding]:
    """Parents must come first. A finding that only follows from an earlier one joins that one's `also_in`."""
    known: dict[Hashable, ModelFinding] = {}
    kept = []
    for node, findings in found.items():
        has_own_fan_out = any(
            f.check == "fan_out" and ("grain", *(f.follows or ())) not in known for f in findings
        )
        # A join's repeats come before the key that they make repeat.
        for finding in sorted(findings, key=lambda finding: finding.check != "fan_out"):
            is_own = finding.check == "grain" and has_own_fan_out
            cause = None if is_own else next(_causes(node, finding, known, lineage), None)
            for name in _names(node, finding):
                known.setdefault(name, cause or finding)
            if cause is None:
                kept.append(finding)
                continue
            cause.severity = min(cause.severity, finding.severity, key=SEVERITIES.index)
            if finding.model not in (cause.model, *cause.also_in):
                cause.also_in.append(finding.model)
    return kept


def _names(node: Node, finding: ModelFinding) -> Iterator[Hashable]:
    yield finding.check, node, (finding.column or "").lower()
    if not finding.column and finding.check not in (*_ABOUT_THE_MODEL, *_ABOUT_VALUES, "empty_result"):
        yield finding.check, finding.message


def _causes(
    node: Node, finding: ModelFinding, known: Mapping[Hashable, ModelFinding], lineage: Lineage
) -> Iterator[ModelFinding]:
    check, place = finding.check, Place(node, (finding.column or "").lower())
    names: list[Hashable] = [(check, finding.message)]
    if check in ("empty_model", "empty_result"):
        names += [
            ("empty_model", other, "") for other in (*node.parents, *[node] * (check == "empty_result"))
        ]
    elif check == "empty_column" and (inputs := lineage.inputs(place)):
        upstream = [known.get((check, *each)) or known.get(("empty_model", each.node, "")) for each in inputs]
        if upstream[0] and all(upstream):
            yield upstream[0]
    elif check in _ABOUT_VALUES and finding.column:
        copy = lineage.copy(place)
        # A key that has passed through a join needs a test of its own.
        if copy and not (check == "untested_key" and copy.may_repeat):
            names += [(check, *each) for each in lineage.chain(place)[1:]]
    if finding.follows:
        names.append(("grain", *finding.follows))
    if check == "grain":
        names.append(("fan_out", node, ""))
    yield from (known[name] for name in names if name in known)
