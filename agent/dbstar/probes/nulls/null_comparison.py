"""`= NULL` and its kin, which are never true."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import is_negated, unwrap

Subject = tuple[Block, exp.Expr]


def subjects(context: Context) -> Iterator[Subject]:
    for block in context.blocks:
        for node in block.nodes:
            if any(isinstance(unwrap(operand), exp.Null) for operand in _operands(node)):
                yield block, node


def _operands(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.EQ | exp.NEQ | exp.GT | exp.GTE | exp.LT | exp.LTE):
        return [node.left, node.right]
    if isinstance(node, exp.Case) and node.this:
        return [branch.this for branch in node.args["ifs"]]
    return list(node.expressions) if isinstance(node, exp.In) else []


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    block, node = subject
    if isinstance(node, exp.In) and is_negated(node):
        message = (
            f"{label(node.this)} NOT IN (…) lists NULL, "
            "so it is never true. Take NULL out and add IS NOT NULL."
        )
    elif isinstance(node, exp.In | exp.Case):
        message = f"The NULL that {label(node.this)} is compared with never matches. Test it with IS NULL."
    else:
        wanted = "IS NOT NULL" if isinstance(node, exp.NEQ) else "IS NULL"
        message = f"{label(node)} is never true, since a comparison with NULL is unknown. Use {wanted}."
    evidence = "SELECT NULL = NULL AS equal, NULL <> NULL AS unequal, NULL IS NULL AS is_null"
    yield context.finding("error", block, message, evidence=evidence)


PROBE = Probe("null_comparison", "Nothing is compared with NULL.", subjects, examine)
