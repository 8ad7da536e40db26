"""Many models against an earlier build, and where along the graph their numbers first move."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from sqlglot import exp

from dbstar.core.errors import LimitExceeded
from dbstar.dbt_tools.compare.model import data_diff
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.sandbox import Rows
from dbstar.probes.wording import listed
from dbstar.sql.analysis.lineage import base_columns, formulas
from dbstar.sql.dates import reads_clock

_RUN_CONSTANTS = re.compile(r"\b(run_started_at|invocation_id)\b")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d|[0-9a-f]{8}-[0-9a-f]{4}-")


class Comparison:
    """Against what the user last built, unless `before` gives other rows."""

    def __init__(
        self, build: Build, keys: Iterable[str], before: Callable[[str], Rows | None] | None = None
    ) -> None:
        self.build = build
        self.keys = sorted(keys, key=lambda key: (len(build.ancestors(key)), key))
        """Upstream first."""
        self._before = before or build.before
        self._diffs: dict[str, DataDiff] = {}
        self.unsteady: dict[str, set[str]] = {}
        """The columns that were left out of each comparison."""

    def diff(self, key: str) -> DataDiff:
        if key not in self._diffs:
            try:
                with self.build.sandbox.own_limits():
                    self._diffs[key] = self._compare(key)
            except LimitExceeded as error:
                self._diffs[key] = DataDiff(self.build.name(key), note=f"It wasn't compared. {error}")
        return self._diffs[key]

    @property
    def diffs(self) -> list[DataDiff]:
        return [self.diff(key) for key in self.keys]

    def first_moved(self, among: Iterable[str] | None = None) -> list[str]:
        """The nodes whose rows differ, though those of nothing upstream do."""
        wanted = set(self.keys if among is None else among)
        moved = [key for key in self.keys if key in wanted and self.diff(key).has_moved]
        return [key for key in moved if set(moved).isdisjoint(self.build.ancestors(key))]

    def after(self, key: str) -> Rows | None:
        table = self.build.table(key)
        return Rows.of(table) if table else None

    def is_unsteady(self, key: str, column: str) -> bool:
        """Whether a column holds the time of the build or a random value, or is made from such a one."""
        build, reading = self.build, self.build.reading(key)
        values = reading.values(column) if reading else []
        stamps_run = bool(_RUN_CONSTANTS.search(build.nodes[key].get("raw_code") or ""))
        for value in values:
            for formula in formulas(value.block, value.expression):
                texts = (literal.name for literal in formula.find_all(exp.Literal))
                if self._reads_clock(formula) or formula.find(exp.Rand, exp.Uuid):
                    return True
                if stamps_run and any(map(_STAMP.match, texts)):
                    return True
            for base in base_columns(value.block, value.expression):
                if (owner := build.owner(base.table)) in self.keys and owner != key:
                    self.diff(owner)
                    if base.column.name.lower() in self.unsteady.get(owner, ()):
                        return True
        return False

    def _reads_clock(self, formula: exp.Expr) -> bool:
        return reads_clock(formula)

    def _compare(self, key: str) -> DataDiff:
        before, after = self._before(key), self.after(key)
        diff = data_diff(self.build, key, before, after)
        unsteady = [c.column for c in diff.columns_changed if self.is_unsteady(key, c.column)]
        if unsteady:
            self.unsteady[key] = set(unsteady)
            diff = data_diff(self.build, key, before, after, ignored=unsteady)
            diff.note = f"Not compared, as each build gives other values: {listed(unsteady)}."
        return diff
