"""An amount that a table repeats on each row of its owner, as it would after a join that fans out."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.arithmetic.quantities import quantity
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.lineage import Origin
from dbstar_profiling.catalog import quote
from dbstar_profiling.figures import percent
from dbstar_profiling.naming import read_name
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.rows.conventions import is_own_id

Subject = tuple[Aggregate, Origin, str]
"""A sum, the column that it adds, and the identifier of what that may belong to."""

# With fewer values than this, two rows may well agree by chance.
_FEWEST_AMOUNTS = 4


def subjects(context: Context) -> Iterator[Subject]:
    for total in aggregates(context.blocks, exp.Sum):
        origin = quantity(total.block, total.argument)
        if origin.base and origin.keeps_rows:
            table, amount = context.described(origin.base.table), context.described_column(origin.base)
            if amount and (owner := _owner(table, amount)):
                yield total, origin, owner


def _owner(table: TableProfile, amount: ColumnProfile) -> str | None:
    """An identifier that repeats, though the table or the amount is named after it."""
    if table.history or table.redelivery or table.broken_keys or amount.non_additive:
        return None
    if (amount.distinct_count or 0) < _FEWEST_AMOUNTS:
        return None
    # An order's total is due once, but a product's price or a plan's fee is due on every row that has it.
    *subject, last = read_name(amount.name).words or ("",)
    subject = subject if last in ("total", "subtotal") else []
    for column in table.columns:
        name = read_name(column.name)
        is_named = is_own_id(table, column) or (name.marker and subject and list(name.words) == subject)
        if is_named and column is not amount and [column.name] not in table.keys:
            return column.name
    return None


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    total, origin, owner = subject
    if not origin.base or not origin.source:
        return
    amount, key = quote(origin.base.column.name), quote(owner)
    table = origin.base.table
    if context.analyzer.is_costly(table):
        # Most often nothing repeats, which the identifier alone can show.
        [repeats] = context.row(f"SELECT COUNT({key}) - COUNT(DISTINCT {key}) FROM {table.sql}")
        if not repeats:
            return
    several, alike, amounts = context.row(
        "SELECT COUNT(*), COUNT(CASE WHEN low = high THEN 1 END), COUNT(DISTINCT low) FROM ("
        f"SELECT MIN({amount}) AS low, MAX({amount}) AS high FROM {table.sql} "
        f"WHERE {key} IS NOT NULL GROUP BY {key} HAVING COUNT({amount}) > 1) AS owners"
    )
    if alike < several or amounts < 2:
        return
    rows = Rows(total.block)
    read, keys = total.grouped(
        rows, owner=rows.carry(origin.path, origin.source.column(owner)), amount=total.argument
    )
    each = (
        "SELECT owner, MAX(CAST(amount AS DOUBLE)) AS amount, COUNT(*) AS copies "
        f"FROM ({read}) AS added WHERE owner IS NOT NULL AND amount <> 0{group_by(*keys, 'owner')}"
    )
    added, once = context.row(f"SELECT SUM(amount * copies), SUM(amount) FROM ({each}) AS owners")
    if once and (excess := abs(added / once - 1)) > 1e-9:
        start = f"{origin.base} is the same on every row of one {owner}, so {label(total.call)}"
        advice = f"Take one row for each {owner} first."
        yield context.finding(
            "warning",
            total.block,
            f"{start} adds it again for each, and is {percent(excess)} too high. {advice}",
            schema_message=f"{start} adds it again for each. {advice}",
            evidence=f"{each} HAVING COUNT(*) > 1 ORDER BY copies DESC LIMIT {EVIDENCE_ROWS}",
            effect=excess,
        )


PROBE = Probe("carried_amount", "No amount that a table repeats is added more than once.", subjects, examine)
