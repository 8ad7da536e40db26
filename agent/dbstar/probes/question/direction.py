"""A comparison or an ordering that runs the other way from the question's."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import NEGATION, Asked, Bound
from dbstar.probes.difference import difference
from dbstar.probes.probe import Context, Probe
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block, Statement
from dbstar.sql.analysis.constraints import Constraint, constraints
from dbstar.sql.analysis.expressions import core, number
from dbstar.sql.analysis.lineage import trace
from dbstar.sql.analysis.ranking import Ranking, rankings
from dbstar_profiling.words import stems, word_forms

Subject = tuple[Block, Constraint, Bound] | tuple[Ranking, str, bool]

_TESTS = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}
_HIGH = r"(?<!at )\b(most|highest|largest|greatest|biggest|maximum|longest|heaviest|tallest)\b(?! recent)"
_LOW = r"(?<!at )\b(least|fewest|lowest|smallest|minimum|shortest|lightest|cheapest)\b"
_OLD, _YOUNG = r"\b(oldest|eldest|earliest)\b", r"\b(youngest|newest|latest|most recent(ly)?)\b"
# For these, the lowest number is the "highest" or the "biggest".
_INVERTED = {"rank", "ranking", "position", "place", "priority", "change", "growth", "difference", "delta"}


def subjects(context: Context) -> Iterator[Subject]:
    if asked := context.asked:
        yield from _bounds(context, asked)
        found = [ranking for ranking in rankings(context.statement) if not ranking.partition]
        if len(found) == 1 and (way := _asked_order(asked, found[0])):
            yield found[0], *way


def _bounds(context: Context, asked: Asked) -> Iterator[Subject]:
    tests = [
        (block, test)
        for block in context.blocks
        for test in constraints([*block.conditions, *block.clause("having")])
    ]
    for bound in asked.bounds:
        own = [(block, test) for block, test in tests if [bound.number] == list(map(_number, test.operands))]
        is_plain = not asked.says(NEGATION) or "no" in bound.phrase[:2]
        if len(own) == 1 and is_plain and isinstance(own[0][1].condition, (exp.EQ, *_TESTS.values())):
            yield *own[0], bound


def _number(operand: exp.Expr) -> float | None:
    return float(operand.name) if operand.is_string and operand.name.isdecimal() else number(operand)


def _asked_order(asked: Asked, ranking: Ranking) -> tuple[str, bool] | None:
    """The words that give the order, and whether it is descending. None unless they give just one."""
    if len(ways := {way: phrase for way in (True, False) if (phrase := _stated(asked, way))}) == 1:
        [(is_descending, phrase)] = ways.items()
        return (phrase, is_descending) if ranking.block is ranking.block.statement.top else None
    origin = trace(ranking.block, ranking.keys[0].expression, quantity=True)
    value = origin.expression
    name = core(value.this).name if isinstance(value, exp.Sum | exp.Avg) else value.name
    words = word_forms(name)
    is_time = "year" in words or (
        origin.base is not None and origin.base.column.kind in ("date", "timestamp")
    )
    if ways or not ranking.cut or words & _INVERTED:
        return None
    patterns = {_OLD: "age" in words, _YOUNG: "age" not in words} if is_time or "age" in words else {}
    is_count = isinstance(value, exp.Count)
    if is_count or (isinstance(core(value), exp.Column | exp.Sum | exp.Avg) and stems(name) & asked.stems):
        patterns |= {_HIGH: True, _LOW: False}
    said = [(phrase, way) for pattern, way in patterns.items() if (phrase := asked.says(pattern))]
    is_alone = sum(bool(asked.says(pattern)) for pattern in (_HIGH, _LOW, _OLD, _YOUNG)) == 1
    is_negative = asked.says(r"\b(loss\w*|lost|drop\w*|declin\w*|fall\w*|fell|decreas\w*|negative|rare\w*)\b")
    return said[0] if said and is_alone and not is_negative else None


def _stated(asked: Asked, is_descending: bool) -> str | None:
    if is_descending:
        return asked.says(r"\b(descending|decreasing order|reversed? (alphabetical|lexicographical))\b")
    return asked.says(r"\b(ascending|increasing order)\b")


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    if isinstance(subject[0], Ranking):
        ranking, phrase, is_descending = subject
        key = ranking.keys[0]
        if key.descending != is_descending:
            first = "highest" if key.descending else "lowest"
            message = (
                f'The question says "{phrase}", but the query puts the {first} {label(key.expression)} first.'
            )
            yield context.finding("warning", ranking.block, message)
    else:
        yield from _examine_bound(context, *subject)


def _examine_bound(context: Context, block: Block, test: Constraint, bound: Bound) -> Iterator[Finding]:
    def reword(statement: Statement) -> None:
        twin = statement.blocks[context.blocks.index(block)]
        node = next(node for node in twin.nodes if node == test.condition)
        node.replace(_TESTS[bound.operator](this=test.value.copy(), expression=test.operands[0].copy()))

    if test.operator != bound.operator and (change := difference(context, reword)):
        start = f'The question says "{bound.phrase}", but the query tests {label(test.condition)}'
        yield context.finding(
            "warning",
            block,
            f"{start}, so {change.words}. Use {bound.operator}.",
            schema_message=f"{start}, which changes the result. Use {bound.operator}.",
            evidence=change.sql,
            effect=change.effect,
        )


PROBE = Probe("direction", "Comparisons and orderings run the way that the question says.", subjects, examine)
