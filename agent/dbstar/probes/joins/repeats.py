"""Which table's rows a value belongs to, and how often the joins above it repeat them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from dbstar.core.findings import Finding, Severity
from dbstar.probes.probe import EVIDENCE_ROWS, CannotTell, Context
from dbstar.probes.reading.aggregates import Aggregate, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import listed
from dbstar.sql.analysis.blocks import Block, Source
from dbstar.sql.analysis.expressions import joined_text, value_columns
from dbstar.sql.analysis.lineage import Hop, Path, definition
from dbstar.sql.analysis.terms import Term
from dbstar.sql.analysis.uniqueness import fixed_sources
from dbstar_profiling.catalog import QueryError

_MAX_CHOICES = 64


@dataclass(frozen=True)
class Grain:
    """A table, or a subquery that makes rows of its own, and the way to it from an aggregate."""

    path: Path
    source: Source

    @property
    def levels(self) -> list[Source]:
        """The source that stands for it in each block, from the outside in."""
        return [*(hop.source for hop in self.path), self.source]

    @property
    def is_joined(self) -> bool:
        return any(len(source.block.sources) > 1 for source in self.levels)


@dataclass
class Repeats:
    grain: Grain
    block: Block
    """Where the join that repeats it is."""
    cause: str
    evidence: str
    rows: int
    """The grain's rows, counted once in each group."""
    repeated: int
    joined_rows: int
    shared: int
    """How many of `rows` are further appearances of a row in another group."""
    groups: int
    total: float
    true_total: float
    skewed: bool
    """Whether the repeats change some group's mean."""

    def finding(self, context: Context, severity: Severity, outcome: str, plain_outcome: str) -> Finding:
        name = self.grain.source.name
        advice = "" if severity == "note" else " Aggregate each table before joining, or filter with EXISTS."
        return context.finding(
            severity,
            self.block,
            f"{self.cause} repeats {self.repeated:,} of {self.rows:,} rows of {name}, {outcome}.{advice}",
            schema_message=f"{self.cause} repeats rows of {name}, {plain_outcome}.{advice}",
            evidence=self.evidence,
            effect=self.repeated / self.rows,
        )


def grains_of(
    block: Block, columns: Sequence[exp.Column], path: Path = (), *, past_groups: bool = False
) -> list[list[Grain]]:
    """The grains of a value made of these columns: one list for each choice of UNION ALL branches.

    With `past_groups`, a value that GROUP BY or DISTINCT only carries along still belongs to its table.
    """
    by_source: dict[Source, list[exp.Column]] = {}
    for column in columns:
        source = block.statement.source_of(column)
        if source and source.block is block:
            by_source.setdefault(source, []).append(column)
    options = [_grains_behind(source, read, path, past_groups) for source, read in by_source.items()]
    choices = list(itertools.islice(itertools.product(*options), _MAX_CHOICES + 1))
    if len(choices) > _MAX_CHOICES:
        raise CannotTell("An aggregate draws on too many UNION ALL branches to follow each.")
    return [[grain for part in choice for grain in part] for choice in choices]


def _grains_behind(
    source: Source, columns: list[exp.Column], path: Path, past_groups: bool
) -> list[list[Grain]]:
    found: list[list[Grain]] = []
    for branch in source.branches:
        values = [definition(source, branch, column.name) for column in columns]
        if not source.is_lateral and all(
            value and _passes_through(branch, value, past_groups) for value in values
        ):
            inner = [column for value in values if value for column in value_columns(value)]
            found += grains_of(branch, inner, (*path, Hop(source, branch)), past_groups=past_groups)
        else:
            found.append([Grain(path, source)])
    distinct = list(dict.fromkeys(map(tuple, found)))
    return [list(grains) for grains in distinct] or [[Grain(path, source)]]


def _passes_through(branch: Block, value: exp.Expr, past_groups: bool) -> bool:
    if value.find(exp.Window, exp.Explode, exp.Query, exp.AggFunc):
        return False
    if branch.keeps_rows:
        return True
    is_joined = len(all_grains(branch)) > 1
    return (
        past_groups
        and is_joined
        and not branch.has_subtotals
        and (branch.is_grouped or branch.is_plain_distinct)
    )


def all_grains(block: Block, path: Path = ()) -> list[Grain]:
    found = []
    for source in block.sources:
        inner = source.branches[0] if len(source.branches) == 1 and not source.is_lateral else None
        if inner and inner.keeps_rows and inner.sources and not inner.find(exp.Explode):
            found += all_grains(inner, (*path, Hop(source, inner)))
        else:
            found.append(Grain(path, source))
    return found


def proven_single(context: Context, grain: Grain, group_keys: Sequence[exp.Expr] = ()) -> bool:
    """Whether keys alone show that no row of the grain appears twice in a group."""
    return not any(_unfixed(context, source, group_keys) for source in grain.levels)


def _unfixed(context: Context, source: Source, group_keys: Sequence[exp.Expr]) -> list[Source]:
    fixed = fixed_sources(source.block, context.keys, [source], group_keys)
    return [other for other in source.block.sources if other not in fixed]


def measure(context: Context, aggregate: Aggregate, grain: Grain, term: Term | None = None) -> Repeats:
    """Count the repeats among the rows that add something to the aggregate, or to one term of it."""
    rows = Rows(aggregate.block)
    value = rows.carry(term.origin.path, term.origin.expression) if term else aggregate.argument
    if term and term.is_conditional:
        value = exp.case().when(exp.paren(aggregate.argument).neq(0), value)
    row_id = _identity(context, rows, grain)
    try:
        amounts = aggregate.grouped(rows, row_id=row_id, amount=_amount(aggregate, value))
        return _measure(context, aggregate, grain, *amounts)
    except QueryError:
        # Intervals and dates are no numbers, but their rows can still be counted.
        amounts = aggregate.grouped(rows, row_id=row_id, amount=_presence(value))
        counted = _measure(context, aggregate, grain, *amounts)
        return replace(counted, total=0, true_total=0, skewed=counted.repeated > 0)


def _measure(context: Context, aggregate: Aggregate, grain: Grain, joined: str, keys: list[str]) -> Repeats:
    is_sum = isinstance(aggregate.call, exp.Sum)
    per_row = (
        f"SELECT {', '.join([*keys, 'row_id'])}, MAX(CAST(amount AS DOUBLE)) AS amount, COUNT(*) AS copies "
        f"FROM ({joined}) AS joined WHERE row_id IS NOT NULL AND amount IS NOT NULL"
        f"{' AND CAST(amount AS DOUBLE) <> 0' if is_sum else ''}{group_by(*keys, 'row_id')}"
    )
    appearances = "ROW_NUMBER() OVER (PARTITION BY row_id ORDER BY copies)" if keys and is_sum else "1"
    per_group = (
        "SELECT COUNT(*) AS row_count, SUM(CASE WHEN copies > 1 THEN 1 ELSE 0 END) AS repeated, "
        "SUM(copies) AS joined_rows, SUM(CASE WHEN appearance > 1 THEN 1 ELSE 0 END) AS shared, "
        "SUM(amount * copies) AS total, SUM(amount) AS true_total, "
        "CASE WHEN MIN(copies) < MAX(copies) AND MIN(amount) < MAX(amount) THEN 1 ELSE 0 END AS skewed "
        f"FROM (SELECT *, {appearances} AS appearance "
        f"FROM ({per_row}) AS per_row) AS numbered{group_by(*keys)}"
    )
    figures = context.row(
        "SELECT SUM(row_count), SUM(repeated), SUM(joined_rows), SUM(shared), COUNT(*), SUM(total), "
        f"SUM(true_total), MAX(skewed) FROM ({per_group}) AS per_group"
    )
    count, repeated, joined_rows, shared, groups, total, true_total, skewed = (f or 0 for f in figures)
    block, cause = _cause(context, grain) if repeated or shared else (aggregate.block, "")
    return Repeats(
        grain,
        block,
        cause,
        f"{per_row} ORDER BY copies DESC, row_id LIMIT {EVIDENCE_ROWS}",
        int(count),
        int(repeated),
        int(joined_rows),
        int(shared) if not aggregate.block.outer_columns else 0,
        int(groups),
        float(total),
        float(true_total),
        bool(skewed),
    )


def _identity(context: Context, rows: Rows, grain: Grain) -> exp.Expr:
    """The table's own key where one is proven, since a reader can look that up; else a row number."""
    table = grain.source.table
    profile = context.proven(table) if table else None
    for key in profile.keys if profile else []:
        columns = [grain.source.column(name) for name in key]
        if len(key) == 1:
            return rows.carry(grain.path, columns[0])
        if table and all(
            column.kind in ("integer", "date") for column in table.columns if column.name in key
        ):
            return rows.carry(grain.path, joined_text(columns))
    return rows.row_id(grain.path, grain.source)


def _amount(aggregate: Aggregate, term: exp.Expr) -> exp.Expr:
    """What one row adds to the aggregate; NULL for nothing."""
    if isinstance(term, exp.Star):
        return exp.Literal.number(1)
    if isinstance(aggregate.call, exp.CountIf):
        return exp.case().when(term, "1")
    if isinstance(aggregate.call, exp.Count):
        return _presence(term)
    return term


def _presence(term: exp.Expr) -> exp.Expr:
    return exp.case().when(exp.paren(term).is_(exp.null()).not_(), "1")


def _cause(context: Context, grain: Grain) -> tuple[Block, str]:
    """The innermost block whose join repeats the grain, and that join in words."""
    suspects = [source for source in reversed(grain.levels) if _unfixed(context, source, ())]
    repeated = (source for source in suspects[:-1] if context.row(extra_rows_sql(source))[0])
    culprit = next(repeated, suspects[-1])
    others = _unfixed(context, culprit, ())
    many = [other for other in others if len(others) == 1 or not _is_looked_up(context, other, culprit)]
    return culprit.block, f"The join to {listed(dict.fromkeys(other.name for other in many or others))}"


def extra_rows_sql(source: Source) -> str:
    """Counts the further copies that its block's joins make of a source's rows."""
    rows = Rows(source.block)
    joined = rows.read({"row_id": rows.row_id((), source)})
    return f"SELECT COUNT(row_id) - COUNT(DISTINCT row_id) FROM ({joined}) AS joined"


def _is_looked_up(context: Context, source: Source, start: Source) -> bool:
    """Whether the source adds no rows beyond those that the block's other sources make."""
    block = source.block
    before = block.sources[: block.sources.index(source)]
    return source in fixed_sources(block, context.keys, [start, *before], ())
