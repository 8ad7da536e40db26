"""A sum over time of a balance, a running total or a distinct count, which counts the same things again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.arithmetic.quantities import quantity
from dbstar.probes.joins.relations import name_of
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.uses import uses
from dbstar.probes.wording import label
from dbstar.sql.analysis.lineage import BaseColumn, Origin
from dbstar_profiling.rows.figures import is_series
from dbstar_profiling.words import split_name, word_forms, word_set

Subject = tuple[Aggregate, Origin, exp.Expr, Sequence[exp.Expr]]
"""A sum, the level that it adds, the value that dates that, and the columns that say whose it is."""

_ENTRIES = word_set("snapshot history ledger balance statement transaction txn tx entry row line")


def subjects(context: Context) -> Iterator[Subject]:
    for aggregate in aggregates(context.blocks, exp.Sum):
        origin = quantity(aggregate.block, aggregate.argument)
        keeps_rows = origin.keeps_rows
        # Each date's total of balances is a balance too.
        if isinstance(origin.expression, exp.Sum) and origin.path:
            keeps_rows = quantity(origin.block, origin.expression.this).keeps_rows
            origin = origin.follow(origin.expression.this, quantity=True)
        value, source, base = origin.expression, origin.source, origin.base
        if isinstance(value, exp.Window) and isinstance(value.this, exp.Sum | exp.Count) and origin.path:
            if order := value.args.get("order"):
                yield aggregate, origin, order.expressions[0].this, list(value.args.get("partition_by") or [])
        elif source and base and keeps_rows and (clock := _clock(context, base)):
            owners = [source.column(owner.column.name) for owner in _owner(context, base, clock)]
            yield aggregate, origin, source.column(clock.column.name), owners


def _owner(context: Context, base: BaseColumn, clock: BaseColumn) -> list[BaseColumn]:
    """The columns that say whose level it is. With them, one reading each from different dates is sound."""
    others = [other for other in context.readable(base.table) if other not in (base, clock)]
    ids = [other for other in others if name_of(other).marker]
    labels = [other for other in others if other.column.kind == "text"]
    if not is_series(base.table.name, base.column.name):
        return ids[:1] or labels[:1]
    owners = [o for o in ids if name_of(o).words and not word_forms(o.column.name) & _ENTRIES]
    return owners[:2] or labels[:1]


def _clock(context: Context, base: BaseColumn) -> BaseColumn | None:
    """The column that says when a level was read; None if the column is no level, or is read only once."""
    figure = column.non_additive if (column := context.described_column(base)) else None
    clock = base.table.column(figure.over) if figure and figure.over else None
    return BaseColumn(base.table, clock) if clock else None


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    aggregate, origin, clock, owners = subject
    rows = Rows(aggregate.block)
    columns = {f"owner_{n}": rows.carry(origin.path, owner) for n, owner in enumerate(owners, 1)}
    levels, keys = aggregate.grouped(
        rows, amount=aggregate.argument, read_at=rows.carry(origin.path, clock), **columns
    )
    names = [*keys, *columns]
    readings = (
        f"SELECT {''.join(f'{name}, ' for name in names)}COUNT(DISTINCT read_at) AS dates_added "
        f"FROM ({levels}) AS levels WHERE amount <> 0{group_by(*names)}"
    )
    most, series, dates = context.row(
        f"SELECT MAX(dates_added), COUNT(*), SUM(dates_added) FROM ({readings}) AS readings"
    )
    if most == 1:
        yield from _misses_owners(context, aggregate, origin, int(series))
    if most and most > 1:
        name = label(aggregate.call)
        advice = (
            "A balance or running total already includes what came "
            "before: take the latest one, or an average."
        )
        column = context.described_column(origin.base) if origin.base else None
        if column and column.non_additive and column.non_additive.kind == "distinct":
            advice = (
                "Whoever appears on several dates is counted for each: take one date's count or an average, "
                "or count afresh from the underlying rows."
            )
        # Divided by a count, the sum is an average balance.
        is_averaged = isinstance(aggregate.call.parent, exp.Div) and aggregate.call.arg_key == "this"
        # `user_days` is such a sum by design.
        is_averaged = is_averaged or split_name(aggregate.output_name)[-1:] in (["days"], ["months"])
        yield context.finding(
            "note" if is_averaged else "warning",
            aggregate.block,
            f"{name} adds readings from up to {most:,} different values of {label(clock)}. {advice}",
            schema_message=f"{name} adds readings from different values of {label(clock)}. {advice}",
            evidence=f"{readings} ORDER BY dates_added DESC LIMIT {EVIDENCE_ROWS}",
            effect=1 - int(series) / int(dates),
        )


def _misses_owners(context: Context, total: Aggregate, origin: Origin, added: int) -> Iterator[Finding]:
    """One date of a ledger has only the accounts that moved on it."""
    column = context.described_column(origin.base) if origin.base else None
    name = column.non_additive.ledger_of if column and column.non_additive else None
    if not name or not origin.base or not origin.source or uses(context, origin.source, [name]):
        return
    owner = context.described(origin.base.table).column(name)
    if owner and added < (count := owner.distinct_count or 0):
        start = (
            f"{origin.base.table.name} has a row only when a balance changes, so {label(total.call)} misses"
        )
        advice = f"Take the latest row of each {name}."
        yield context.finding(
            "warning",
            total.block,
            f"{start} {count - added:,} of the {count:,} values of {name}. {advice}",
            schema_message=f"{start} some values of {name}. {advice}",
            effect=1 - added / count,
        )


PROBE = Probe(
    "sum_of_balances", "No balance, running total or distinct count is summed over time.", subjects, examine
)
