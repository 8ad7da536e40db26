"""Tables and figures that say how things stand, where others say what happened."""

from __future__ import annotations

from collections.abc import Iterable

from dbstar.spec.schema.dates import Dates
from dbstar.spec.terms import Entity, Field, Measure
from dbstar_profiling.row_facts import FigureKind


class Levels(Dates):
    def is_history(self, table: str) -> bool:
        return self.tables[table].history is not None

    def level_kind(self, field: Field | Entity) -> FigureKind | None:
        fact = self.column(field).non_additive if isinstance(field, Field) else None
        return fact.kind if fact else None

    def is_level(self, measure: Measure) -> bool:
        """Whether it totals a figure that is recorded anew for each date."""
        return measure.function == "sum" and self.level_kind(measure.of) in ("balance", "distinct")

    def may_be_level(self, measure: Measure) -> bool:
        """Whether it totals a figure with a row for each date, whose name doesn't say that it adds up."""
        field, dates = measure.of, self.event_dates(measure.of.table)
        if measure.function != "sum" or not isinstance(field, Field) or len(dates) != 1:
            return False
        is_daily = any(dates[0].column in key for key in self.tables[field.table].keys[:1])
        return is_daily and not self.is_flow(field) and not self.is_money(field)

    def read_on(self, field: Field) -> Field:
        """The column that says when such a figure was recorded."""
        fact = self.column(field).non_additive
        return Field(field.table, fact.over) if fact and fact.over else self.time_of(field.table)

    def stands_at_a_date(self, table: str, others: Iterable[str]) -> bool:
        """Whether the rows are versions, or lasting things that the question reads with their versions."""
        others = set(others)
        has_versions = any(link.table == table and link.ref_table in others for link in self.versions)
        return self.is_history(table) or has_versions
