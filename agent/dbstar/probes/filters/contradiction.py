"""Conditions that can't all hold, or that can't fail."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.constraints import Constraint, constraints
from dbstar.sql.analysis.expressions import conjuncts, disjuncts, number, unwrap
from dbstar.sql.analysis.lineage import trace

Subject = tuple[Block, list[Constraint], bool]

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def subjects(context: Context) -> Iterator[Subject]:
    """Constraints on one value that are joined by AND, or by OR."""
    for block in context.blocks:
        required = [*block.conditions, *block.clause("having")]
        yield from _by_value(block, [*constraints(required), *_inherited(block, required)], False)
        for node in block.find(exp.And, exp.Or, exp.Between):
            parts = disjuncts(node) if isinstance(node, exp.Or) else conjuncts(node)
            if type(node.parent) is not type(node) and not any(parts[0] is other for other in required):
                yield from _by_value(block, list(constraints(parts)), isinstance(node, exp.Or))


def _inherited(block: Block, conditions: list[exp.Expr]) -> Iterator[Constraint]:
    """What the steps and subqueries that a block reads have already required of the same columns."""
    for value in dict.fromkeys(constraint.value for constraint in constraints(conditions)):
        origin = trace(block, value)
        blocks = [block, *(hop.block for hop in origin.path)]
        if not any(source.side for other in blocks for source in other.sources):
            for inner in blocks[1:]:
                for constraint in constraints(inner.conditions):
                    if (
                        trace(inner, constraint.value).expression == origin.expression
                        and constraint.operator != "null"
                    ):
                        yield constraint._replace(value=value)


def _by_value(block: Block, found: list[Constraint], is_or: bool) -> Iterator[Subject]:
    groups: dict[exp.Expr, list[Constraint]] = {}
    for constraint in found:
        if not is_or or constraint.operator == "not in":
            groups.setdefault(constraint.value, []).append(constraint)
    return ((block, group, is_or) for group in groups.values() if len(group) > 1)


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    block, group, is_or = subject
    for first, second in itertools.combinations(group, 2):
        if is_or and _differ(first.operands, second.operands):
            message = (
                f"{label(first.condition)} OR {label(second.condition)} is "
                "true of every value. Use AND, or NOT IN."
            )
        elif not is_or and (_excludes(first, second) or _excludes(second, first)):
            message = (
                f"{label(first.condition)} and {label(second.condition)} can't both hold, so no row passes."
            )
            if first.condition is second.condition:
                message = f"{label(first.condition)} has its ends the wrong way round, so no row passes."
            elif first.operator == second.operator == "in":
                message += " For either value, use IN."
        else:
            continue
        yield context.finding("error", block, message, evidence=_evidence(block, group))
        return


def _evidence(block: Block, group: list[Constraint]) -> str:
    rows, value = Rows(block).without(constraint.condition for constraint in group), group[0].value
    rows.select.set("having", None)
    is_output = value.find(exp.AggFunc, exp.Window) or not all(c.table for c in value.find_all(exp.Column))
    values = rows.returned({"tested": block.resolve(value)}) if is_output else rows.read({"tested": value})
    return (
        "SELECT MIN(tested) AS lowest, MAX(tested) AS highest, COUNT(DISTINCT tested) AS different "
        f"FROM ({values}) AS candidates"
    )


def _plain(node: exp.Expr) -> float | str | None:
    """A literal as something that Python orders as the engine does."""
    node = unwrap(
        node.this if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES) else node
    )
    if node.is_string:
        return node.name.removesuffix(" 00:00:00") if _ISO_DATE.match(node.name) else node.name
    return number(node)


def _differ(first: list[exp.Expr], second: list[exp.Expr]) -> bool:
    values = [[_plain(node) for node in side] for side in (first, second)]
    kinds = {type(value) for side in values for value in side}
    return kinds in ({str}, {float}) and set(values[0]).isdisjoint(values[1])


def _excludes(first: Constraint, second: Constraint) -> bool:
    if first.operator == "null":
        return second.operator != "null"
    if first.operator == "in" and second.operator == "in":
        return _differ(first.operands, second.operands)
    if first.operator == "in" and second.operator == "not in":
        return set(first.operands) <= set(second.operands)
    if first.operator not in ("in", ">", ">=") or second.operator not in ("in", "<", "<="):
        return False
    touch = first.operator == ">" or second.operator == "<"
    pairs = itertools.product(map(_plain, first.operands), map(_plain, second.operands))
    return all(_is_above(low, high) or (touch and low is not None and low == high) for low, high in pairs)


def _is_above(low: float | str | None, high: float | str | None) -> bool:
    if isinstance(low, str) and isinstance(high, str):
        return bool(_ISO_DATE.match(low) and _ISO_DATE.match(high)) and low > high
    return isinstance(low, float) and isinstance(high, float) and low > high


PROBE = Probe("contradiction", "No filter is impossible, or true of everything.", subjects, examine)
