"""Figures read from a dbt model whose own SQL counts rows more than once."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.uses import Reading, readings, uses


def subjects(context: Context) -> Iterator[Reading]:
    written = context.metadata.tables
    return readings(context, lambda table: table.name in written and written[table.name].fanned_out)


def examine(context: Context, reading: Reading) -> Iterator[Finding]:
    table = reading.profile
    figures = [column.name for column in table.columns if column.role == "measure"]
    for source in reading.sources:
        counts = [count for count in source.block.find(exp.Count) if not isinstance(count.this, exp.Distinct)]
        if uses(context, source, figures) or (counts and not table.keys):
            fault = context.metadata.tables[table.name].fanned_out
            message = (
                f"`dbstar dbt audit` found {table.name} fanned out. {fault} Audit it again once it is mended."
            )
            yield context.finding("warning", source.block, message)


PROBE = Probe(
    "fanned_out_model", "No figure comes from a model that was found fanned out.", subjects, examine
)
