"""What a model's patch may not do, however well it passes the tests. Nothing here reads data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.dbt_tools.fix.slips import vet_jinja_slip
from dbstar.dbt_tools.fix.source_map import literal_parts
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.jinja import TAG, Macros
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar.sql.guard import Guard
from dbstar.sql.parsing import parse_select
from dbstar_profiling.naming.similarity import is_slip

_NAME = r"""\s*(?:'\w+'|"\w+")\s*"""
_PLAIN_READ = re.compile(rf"\{{\{{-?\s*(?:ref\({_NAME}\)|source\({_NAME},{_NAME}\))\s*-?\}}\}}")
_CAPTURE = re.compile(r"\{%[-+]?\s*(?:set\s+\w+\s*(?:\|[^%]*)?[-+]?%\}|(?:call|macro|filter|raw)\b)")
_CAPTURE_END = re.compile(r"\{%[-+]?\s*end(?:set|call|macro|filter|raw)\b")
_PICKS_ONE = (exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin, exp.Min, exp.Max, exp.Mode)

Test = Callable[[exp.Expr], object]
_FORBIDDEN: dict[str, Test] = {
    "adds a DISTINCT": lambda node: (
        (isinstance(node, exp.Distinct) and isinstance(node.parent, exp.Select))
        or (isinstance(node, exp.SetOperation) and node.args.get("distinct"))
    ),
    "adds a GROUP BY that only removes duplicates": lambda node: (
        isinstance(node, exp.Select)
        and node.args.get("group")
        and not any(item.find(exp.AggFunc) for item in node.expressions)
    ),
    "adds a QUALIFY, which drops rows": lambda node: isinstance(node, exp.Qualify),
    "adds a LIMIT or a sample, which drops rows": lambda node: isinstance(
        node, exp.Limit | exp.Fetch | exp.TableSample
    ),
    "adds an EXCEPT, INTERSECT, semi or anti join, which drops rows": lambda node: (
        isinstance(node, exp.Except | exp.Intersect)
        or (isinstance(node, exp.Join) and node.kind in ("SEMI", "ANTI"))
    ),
}
_NARROWING: dict[str, Test] = {
    "narrows an outer join": lambda node: (
        isinstance(node, exp.Column | exp.Literal | exp.Boolean) and _is_outer_join_filter(node)
    ),
    "filters an aggregate": lambda node: isinstance(node, exp.Filter),
    "adds an inner join": lambda node: isinstance(node, exp.Join) and not node.side,
}
MAY_DROP_ROWS = {"changes a filter", *_NARROWING}
# Each of these can be the right repair, and can as well hide the fault from the tests.
_SUSPECT: dict[str, Test] = {
    **_NARROWING,
    "fills in values": lambda node: isinstance(
        node, exp.Coalesce | exp.Case | exp.If | exp.Nullif | exp.TryCast | exp.Greatest | exp.Least | exp.Abs
    ),
    "selects a constant": lambda node: isinstance(node, exp.Alias) and not node.find(exp.Column, exp.Star),
    "numbers or ranks rows": lambda node: isinstance(node, exp.Window),
    "joins texts into a value": lambda node: isinstance(node, exp.DPipe | exp.Concat | exp.ConcatWs),
    "picks one row of several": lambda node: isinstance(node, _PICKS_ONE),
    "removes duplicates in an aggregate": lambda node: isinstance(node, exp.Distinct),
}


def vet_source(old: str, new: str, macros: Macros) -> str | None:
    """Why the new Jinja is refused. Compiling what passes runs nothing that the old didn't."""
    if _squeezed(old) == _squeezed(new):
        return "It changes nothing."
    return vet_jinja_slip(old, new, macros) if jinja_of(old) != jinja_of(new) else None


def vet_reach(old: str, new: str, compiled: Sequence[str]) -> str | None:
    """Text in a branch that this target doesn't take is never checked, and would run on another."""
    known = {_squeezed(old[start:end]) for start, end in literal_parts(old)}
    seen = [_squeezed(sql) for sql in compiled]
    for start, end in literal_parts(new):
        part = _squeezed(new[start:end])
        # dbt moves the opening WITH when it inlines an ephemeral model.
        pieces = re.split("with", part, maxsplit=1, flags=re.IGNORECASE)
        if part not in known and not any(all(piece in sql for piece in pieces) for sql in seen):
            return "It changes SQL in a Jinja branch that isn't compiled here, which can't be checked."
    return None


def vet_reads(build: Build, key: str, old: str, new: str) -> str | None:
    """Why a model's new compiled SQL may not run. What the old SQL read stays allowed."""
    verdict = build.guard.check(new)
    if verdict.query is None:
        return f"The guard refuses it. {' '.join(finding.message for finding in verdict.findings)}"
    strict = Guard(build.catalog, build.sandbox.settings.access)
    known = {finding.message for finding in strict.check(old).findings}
    if barred := [finding.message for finding in strict.check(new).findings if finding.message not in known]:
        return f"The guard refuses it. {barred[0]}"
    before = Reading(old, build.catalog)
    already = set(before.resolver.sources.read.values()) if before.resolver else set()
    declared = {build.table(other) for model in build.with_inlined(key) for other in build.parents(model)}
    for table in set(verdict.query.tables) - already - declared:
        if table is not build.table(key):
            return f"It reads {table.name} without ref() or source()."
        if build.materialized(key) != "incremental":
            return "It reads its own earlier rows."
    return None


def vet_sql(old: str, new: str, dialect: str) -> tuple[str | None, str | None]:
    """Why the compiled SQL is refused outright, and why it needs an earlier build to confirm it."""
    after = parse_select(new, dialect)
    try:
        before = parse_select(old, dialect)
    except StepError:
        return _vet_words(old, new), None
    for reason, test in _FORBIDDEN.items():
        if _count(after, test) > _count(before, test):
            return f"It {reason}.", None
    filters_before, filters_after = _filters(before), _filters(after)
    if filters_after.total() > filters_before.total():
        return "It adds a filter, which drops rows.", None
    if filters_after - filters_before:
        return None, "changes a filter"
    return None, next(
        (why for why, test in _SUSPECT.items() if _count(after, test) > _count(before, test)), None
    )


def _vet_words(old: str, new: str) -> str | None:
    """SQL that didn't parse has no tree to compare, so its repair must be one of punctuation and spelling."""
    before, after = (Counter(re.findall(r"\w+|[<>=!+*/-]+", sql.lower())) for sql in (old, new))
    added, removed = after - before, before - after
    for word in added.keys() - {"as", "end", "then", "by", "on", "from", "select"}:
        if not any(is_slip(lost, word) for lost in removed):
            return f"It adds {word} to SQL that only failed to parse; mend the syntax alone."
    if removed.total() > added.total() + 2:
        return "It removes parts of SQL that only failed to parse; mend the syntax alone."
    return None


def _is_outer_join_filter(node: exp.Expr) -> bool:
    """Whether it is in an outer join's condition, other than as one of two equal keys."""
    join, parent = node.find_ancestor(exp.Join, exp.Select), node.parent
    is_key = isinstance(parent, exp.EQ) and all(isinstance(n, exp.Column) for n in parent.iter_expressions())
    return isinstance(join, exp.Join) and bool(join.side) and not is_key


def _count(tree: exp.Expr, test: Test) -> int:
    return sum(1 for node in tree.walk() if test(node))


def _filters(tree: exp.Expr) -> Counter[str]:
    """Each condition of a WHERE, a HAVING or an inner join, apart from a join's equal keys and from names."""
    clauses = [
        clause.this
        for clause in tree.find_all(exp.Where, exp.Having)
        if not isinstance(clause.parent, exp.Filter)
    ]
    clauses += [join.args["on"] for join in tree.find_all(exp.Join) if join.args.get("on") and not join.side]
    found: Counter[str] = Counter()
    for clause in clauses:
        for term in clause.unnest().flatten() if isinstance(clause.unnest(), exp.And) else [clause.unnest()]:
            sides = [term.this, term.expression] if isinstance(term, exp.EQ) else []
            is_key = (
                sides and all(isinstance(side, exp.Column) for side in sides) and term.find_ancestor(exp.Join)
            )
            if not is_key:
                found[
                    " ".join(
                        n.key + (n.name if isinstance(n, exp.Literal) else "")
                        for n in term.walk()
                        if not isinstance(n, exp.Identifier)
                    )
                ] += 1
    return found


def jinja_of(text: str) -> list[str]:
    """Every tag but a plain read, in order, with any text that a block captures and any stray delimiter."""
    parts: list[str] = []
    depth = position = 0
    for tag in TAG.finditer(text):
        between, position = text[position : tag.start()], tag.end()
        parts += [_squeezed(between)] if depth else re.findall(r"\{[{%#]", between)
        depth += bool(_CAPTURE.match(tag[0])) - bool(_CAPTURE_END.match(tag[0]))
        if depth or not (tag[0].startswith("{#") or _PLAIN_READ.fullmatch(tag[0])):
            parts.append(" ".join(tag[0].split()))
    return parts + re.findall(r"\{[{%#]", text[position:])


def _squeezed(text: str) -> str:
    return "".join(text.replace("\ufeff", "").split())
