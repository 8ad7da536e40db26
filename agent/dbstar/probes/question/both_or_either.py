"""Things that have both of two values, answered with those that have either; or the reverse."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.filters.values import Comparison, comparisons
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.question.owners import owner_of
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label

Subject = tuple[Comparison, exp.Expr] | exp.SetOperation
"""One of two values with the condition that takes either, or the wrong set operation."""

_HAVING_BOTH = r"\b(which|that|who|whose|with|have|has|had)\b.*\bboth\b"


def subjects(context: Context) -> Iterator[Subject]:
    asked, tree = context.asked, context.query.tree
    if asked and asked.says(r"\bor\b") and not asked.says(r"\b(and|both|also|but|well)\b"):
        yield from list(tree.find_all(exp.Intersect))[:1]
    if (
        not asked
        or not (phrase := asked.says(r"\bboth\b.*\band\b.*"))
        or asked.says(r"\b(each|per|either)\b")
    ):
        return
    if tree.find(exp.Intersect, exp.Having, exp.Qualify):
        return
    union = context.statement.root
    if isinstance(union, exp.Union) and asked.says(_HAVING_BOTH) and _is_one_list(union):
        yield union
    for block in context.blocks:
        for condition in (c for c in block.conditions if isinstance(c, exp.In | exp.Or)):
            inside = {id(node) for node in condition.walk()}
            pair = [c for c in comparisons(context) if id(c.node) in inside and not c.excludes]
            is_named = all(c.literal.name.lower() in phrase for c in pair)
            if len(pair) == 2 and pair[0].column == pair[1].column and is_named:
                yield pair[0], condition


def _is_one_list(union: exp.Union) -> bool:
    """Two figures, or two labelled lists, may well be wanted side by side."""
    is_labelled = any(item.find(exp.Literal) for item in union.selects)
    return bool(union.args.get("distinct")) and not is_labelled and not union.find(exp.AggFunc)


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    if isinstance(subject, exp.Intersect):
        message = 'The question says "or", but INTERSECT keeps only what meets both conditions. Use UNION.'
        yield context.finding("warning", None, message)
        return
    if isinstance(subject, exp.SetOperation):
        message = 'The question says "both", but UNION keeps what meets either condition. Use INTERSECT.'
        yield context.finding("warning", None, message)
        return
    comparison, condition = subject
    rows, source = Rows(comparison.block), context.statement.source_of(comparison.column)
    if not source or not (owner := owner_of(context, rows, source)):
        return
    each = (
        "SELECT owner, COUNT(DISTINCT held) AS values_held "
        f"FROM ({rows.read({'owner': owner[1], 'held': comparison.column})}) AS owned GROUP BY owner"
    )
    kept, whole = context.row(
        f"SELECT COUNT(*), COUNT(CASE WHEN values_held > 1 THEN 1 END) FROM ({each}) AS owners"
    )
    # If nothing has both, the two are alternatives, and "both" only lists them.
    if 0 < whole < kept:
        start = f'The question says "both", but {label(condition)} takes either'
        advice = "Use INTERSECT, or count the different values of each."
        yield context.finding(
            "warning",
            comparison.block,
            f"{start}: {kept - whole:,} of the {kept:,} {owner[0]} kept have only one. {advice}",
            schema_message=f"{start}. {advice}",
            evidence=f"{each} HAVING COUNT(DISTINCT held) = 1 LIMIT {EVIDENCE_ROWS}",
            effect=1 - whole / kept,
        )


PROBE = Probe("both_or_either", '"Both" is answered with both, and "or" with either.', subjects, examine)
