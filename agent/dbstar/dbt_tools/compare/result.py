"""How one model's rows differ between two builds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from dbstar.core.numbers import format_cell
from dbstar_profiling.figures import percent
from dbstar_profiling.words import counted

_NAMED = 5
_TOLD = 2


@dataclass
class Total:
    column: str
    before: Any
    after: Any

    def __str__(self) -> str:
        before, after = (
            "NULL" if total is None else format_cell(total) for total in (self.before, self.after)
        )
        return f"{before} to {after}{size_of_change(self.before, self.after)}"


@dataclass
class ColumnChange:
    column: str
    rows: int
    share: float
    """Of the rows that both builds have."""


@dataclass
class Sample:
    change: Literal["changed", "added", "removed"]
    key: dict[str, Any]
    before: dict[str, Any]
    after: dict[str, Any]
    """For a changed row, only the columns that differ."""

    def __str__(self) -> str:
        def cells(values: dict[str, Any]) -> list[str]:
            return [f"{name} {_shown(value)}" for name, value in values.items()]

        parts = [
            f"{n} {_shown(old)} -> {_shown(self.after[n])}"
            for n, old in self.before.items()
            if n in self.after
        ]
        parts = parts or cells(self.before or self.after)
        rest = ", ".join(parts[:_NAMED]) + (", ..." if len(parts) > _NAMED else "")
        return ": ".join(filter(None, [" ".join([self.change, ", ".join(cells(self.key))]).strip(), rest]))


@dataclass
class DataDiff:
    """A rebuilt model against an earlier build. Figures that can't be had are None."""

    COLUMN_HEADINGS: ClassVar = ("column", "rows changed", "share", "total before", "total after", "change")

    model: str
    identical: bool | None = None
    rows_before: int | None = None
    rows_after: int | None = None
    columns_added: list[str] = field(default_factory=list)
    columns_removed: list[str] = field(default_factory=list)
    columns_retyped: list[str] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    rows_added: int | None = None
    rows_removed: int | None = None
    rows_changed: int | None = None
    totals: list[Total] = field(default_factory=list)
    note: str = ""
    columns_changed: list[ColumnChange] = field(default_factory=list)
    columns_renamed: dict[str, str] = field(default_factory=dict)
    """Each removed column whose values an added one holds."""
    samples: list[Sample] = field(default_factory=list)
    private: set[str] = field(default_factory=set, metadata={"private": True})
    """The personal columns, if any value has moved."""

    @property
    def has_moved(self) -> bool:
        """Whether rows or values differ, as against only the list of columns."""
        return any((self.rows_added, self.rows_removed, self.rows_changed))

    @property
    def has_other_rows(self) -> bool:
        return self.rows_before != self.rows_after or (self.has_moved and not self.columns_changed)

    def total(self, column: str) -> Total | None:
        """Only if it has moved."""
        moved = (t for t in self.totals if t.column == column and t.before is not None)
        return next((total for total in moved if not is_close(total.before, total.after)), None)

    def movement(self) -> str:
        """The moved rows and values, in a clause."""
        parts = []
        if self.rows_before != self.rows_after:
            parts.append(f"it has {counted(self.rows_after or 0, 'row')}, and had {self.rows_before or 0:,}")
        elif self.rows_added and (self.key or not self.columns_changed):
            parts.append(f"{self.rows_added:,} of its {self.rows_after:,} rows are replaced by others")
        changes = sorted(self.columns_changed, key=lambda change: -change.rows)
        for change in changes[:_TOLD]:
            total = self.total(change.column)
            parts.append(
                f"{change.column} differs in {counted(change.rows, 'row')} ({percent(change.share)})"
                + (f", and its total goes from {total}" if total else "")
            )
        if others := [change.column for change in changes[_TOLD:]]:
            more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
            parts.append(f"also changed: {', '.join(others[:_NAMED])}{more}")
        return "; ".join(parts)

    def column_rows(self) -> list[list[str]]:
        """A line of text for each column whose values or total have moved."""
        changes = {change.column: change for change in self.columns_changed}
        totals = [total.column for total in self.totals if self.has_moved and self.total(total.column)]
        rows = []
        for name in dict.fromkeys([*changes, *totals]):
            change, total = changes.get(name), self.total(name)
            row = [name, f"{change.rows:,}", percent(change.share)] if change else [name, "", ""]
            if total:
                size = size_of_change(total.before, total.after).strip(" ()")
                row += [format_cell(total.before), format_cell(total.after), size]
            rows.append(row + [""] * (len(self.COLUMN_HEADINGS) - len(row)))
        return rows

    def reshaping(self) -> list[str]:
        """The changes to the list of columns, each as a phrase."""
        renamed = self.columns_renamed
        groups = {
            "renamed": [f"{old} to {new}" for old, new in renamed.items()],
            "added": [name for name in self.columns_added if name not in renamed.values()],
            "removed": [name for name in self.columns_removed if name not in renamed],
            "retyped": self.columns_retyped,
        }
        return [f"columns {word}: {', '.join(names)}" for word, names in groups.items() if names]

    def headline(self) -> str:
        """All but the single columns' figures."""
        rows = "" if self.rows_after is None else counted(self.rows_after, "row")
        if self.identical:
            return f"identical, {rows}. {self.note}".strip(". ")
        is_same_size = self.rows_before in (None, self.rows_after) or not rows
        parts = [rows if is_same_size else f"{self.rows_before:,} to {rows}"]
        if self.has_moved:
            counts = {"added": self.rows_added, "removed": self.rows_removed, "changed": self.rows_changed}
            by = f"by {', '.join(self.key)}" if self.key else "with no key to match them by"
            parts.append(f"{', '.join(f'{n:,} {word}' for word, n in counts.items() if n)}, {by}")
        return f"{'; '.join(filter(None, [*parts, *self.reshaping()]))}. {self.note}".strip(". ")


def is_close(before: Any, after: Any) -> bool:
    """The last digits of a sum of floats depend on the order in which threads finish."""
    if before is None or after is None or float not in (type(before), type(after)):
        return bool(before == after)
    first, second = float(before), float(after)
    return str(first) == str(second) or abs(first - second) <= 1e-11 * max(abs(first), abs(second), 0.1)


def size_of_change(before: Any, after: Any) -> str:
    """In brackets; nothing where a ratio means nothing."""
    ratio = float(after) / float(before) if before and after else 0
    if not 0 < ratio < float("inf"):
        return ""
    if ratio >= 3:
        return f" ({ratio:,.1f} times)".replace(".0 ", " ")
    return f" ({'+' if ratio > 1 else '-'}{percent(abs(ratio - 1), 1)})"


def _shown(value: Any) -> str:
    """Unrounded, since the difference may lie in the last digit."""
    return "NULL" if value is None else repr(value) if isinstance(value, str) else str(value)
