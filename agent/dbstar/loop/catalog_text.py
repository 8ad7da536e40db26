"""Tables, columns, joins and metrics as a model reads them, within what may be shared."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Sequence

from dbstar.core.jsonable import dumps
from dbstar.sql.render import spelt
from dbstar.workspace.privacy import Privacy
from dbstar_profiling.catalog import Catalog, Column, Table
from dbstar_profiling.figures import percent
from dbstar_profiling.find import Selection
from dbstar_profiling.metadata import Metric
from dbstar_profiling.naming import names_period
from dbstar_profiling.profile import ColumnProfile, Join, TableProfile
from dbstar_profiling.rows.default import default_rows
from dbstar_profiling.rows.describe import figure_remarks, row_remarks

_MOST_VALUES = 8
_MOST_NOTES = 4
_PROSE = ("Title", "Footnotes")
_NOTE = "  (note: "
_LONGEST_DESCRIPTION = 240
_LONGEST_CODE = 2
_SHORTLISTED_COLUMN_CHARACTERS = 1000
_NARROW_CHARACTERS = 120
_FLAGS = {"0", "1", "y", "n", "t", "f", "no", ""}


class CatalogText:
    def __init__(self, catalog: Catalog, privacy: Privacy) -> None:
        self._catalog = catalog
        self.privacy = privacy

    def name(self, table: str) -> str:
        return ".".join(spelt(part, self._catalog.dialect) for part in self._catalog[table].reference)

    def selection(self, selection: Selection, only: Collection[str] = ()) -> str:
        """With `only`, the other tables are merely named."""
        lines = []
        tables = [table for table in selection.profile.tables if not only or table.name in only]
        for profile in tables:
            lines.append(self.table(profile, selection.columns.get(profile.name)))
            if len(family := selection.families.get(profile.name, [])) > 1:
                lines.append(f"  (one of {len(family)} tables of this shape, {family[0]} to {family[-1]})")
        shown = {table.name for table in tables}
        lines += [
            self.join(join) for join in selection.profile.joins if {join.table, join.ref_table} <= shown
        ]
        lines += [
            f"The question's {dumps(match.phrase)} matches {self.name(match.table)}.{match.column} = "
            + dumps(self.privacy.cell(match.value))
            for match in selection.values
            if match.table in shown and self.privacy.may_quote([(match.table, match.column)])
        ]
        if only and (others := [table.name for table in selection.profile.tables if table.name not in shown]):
            lines.append(f"Other tables: {', '.join(others)}.")
        elif not only and selection.tables_left_out:
            shortlist = self._shortlist(selection.other_tables)
            nearest = f" The likeliest, which you may use too: {shortlist}." if shortlist else ""
            lines.append(f"Left out: {selection.tables_left_out} more tables.{nearest}")
        return _without_repeated_notes("\n".join(lines))

    def _shortlist(self, tables: Sequence[str]) -> str:
        """Narrow tables come with their columns, which costs far less than a look at one of them."""
        entries, room = [], _SHORTLISTED_COLUMN_CHARACTERS
        for name in tables:
            columns = ", ".join(spelt(c.name, self._catalog.dialect) for c in self._catalog[name].columns)
            fits = len(columns) <= min(room, _NARROW_CHARACTERS)
            room -= len(columns) * fits
            entries.append(f"{self.name(name)}({columns})" if fits else self.name(name))
        return ", ".join(entries)

    def table(self, profile: TableProfile, chosen: Collection[str] | None) -> str:
        table, facts = self._catalog[profile.name], []
        if self.privacy.level != "schema" and profile.row_count is not None:
            facts.append(f"{profile.row_count} rows")
        if profile.keys:
            facts.append(f"one row per {', '.join(profile.keys[0])}")
        described = self._description(profile.description or table.comment)
        lines = [f"Table {self.name(table.name)}{_bracketed(facts)}{described}"]
        lines += [f"  ({table.family.summary})"] if table.family else []
        if self.privacy.may_quote((table.name, column.name) for column in table.columns):
            # A family's first note is its summary, and the next say where its members differ.
            written = profile.notes[1:] if table.family else table.notes
            notes = [note for note in map(self._note, written) if note][:_MOST_NOTES]
            lines += [f"{_NOTE}{note})" for note in notes]
        lines += [f"  ({remark})" for remark in row_remarks(profile, self.privacy.level != "schema")]
        dialect = self._catalog.dialect
        if rows := default_rows(profile, dialect, name=lambda column: spelt(column, dialect)):
            lines.append(f"  (Unless the question is about the other rows, read it with {rows.clause})")
            chosen = None if chosen is None else {*chosen, *rows.columns}
        shown = [column for column in table.columns if chosen is None or column.name in chosen]
        lines += [self._column(table, column, profile) for column in shown]
        if len(shown) < len(table.columns):
            lines.append(f"  ({len(table.columns) - len(shown)} more columns left out)")
        return "\n".join(lines)

    def bare_table(self, table: Table, chosen: Collection[str] | None = None, *, typed: bool = True) -> str:
        shown = table.columns[:300] if chosen is None else [c for c in table.columns if c.name in chosen]
        columns = [spelt(c.name, self._catalog.dialect) + f" {_type(c)}" * typed for c in shown]
        more = f", and {len(table.columns) - len(shown)} more" * (len(shown) < len(table.columns))
        return f"Table {self.name(table.name)}: {', '.join(columns)}{more}"

    def is_undocumented_code(self, profile: TableProfile, column: Column) -> bool:
        """A few bare numbers or letters, with no description to say what they stand for."""
        seen = profile.column(column.name)
        if seen is None or seen.role != "category" or seen.description or column.comment:
            return False
        values = {str(value).strip().lower() for value, _ in seen.common_values}
        is_bare = all(value.isdecimal() or len(value) <= _LONGEST_CODE for value in values)
        is_few = seen.kind in ("text", "integer") and seen.has_all_values and len(values) > 1
        return is_few and is_bare and not values <= _FLAGS and not names_period(column.name)

    def join(self, join: Join) -> str:
        facts: list[str] = [] if join.cardinality == "unknown" else [join.cardinality]
        if join.orphan_rate and self.privacy.level != "schema":
            facts.append(f"{percent(join.orphan_rate, 1)} match nothing")
        child, parent = self.name(join.table), self.name(join.ref_table)
        link = f"{child}({', '.join(join.columns)}) -> {parent}({', '.join(join.ref_columns)})"
        return f"Join {link}{_bracketed(facts)}"

    def _column(self, table: Table, column: Column, profile: TableProfile) -> str:
        seen = profile.column(column.name) or ColumnProfile(column.name, column.type)
        facts = [f"holds {seen.stored_as.replace('_', ' as ', 1)}"] if seen.stored_as else []
        if seen.stored_as == "date_text":
            facts.append(f"written {_date_pattern(seen)}")
        if self.privacy.level != "rows" and self.is_undocumented_code(profile, column):
            facts.append("undocumented codes")
        facts += figure_remarks(seen)
        if self.privacy.is_personal(table.name, column.name):
            facts.append("personal, values masked")
        elif self.privacy.level != "schema":
            facts += self._statistics(seen, profile.row_count)
        described = self._description(seen.description or column.comment)
        return f"  {spelt(column.name, self._catalog.dialect)} {_type(column)}{_bracketed(facts)}{described}"

    def _statistics(self, seen: ColumnProfile, row_count: int | None) -> list[str]:
        facts = []
        if seen.null_count and row_count:
            facts.append(f"{seen.null_count} NULL")
        if seen.empty_count:
            facts.append(f"{seen.empty_count} empty")
        is_time = seen.kind in ("date", "timestamp")
        if self.privacy.level == "statistics":
            facts += [f"{seen.distinct_count} distinct"] if seen.distinct_count is not None else []
            return facts + ([f"{str(seen.min)[:7]} to {str(seen.max)[:7]}"] if is_time and seen.min else [])
        values = [value for value, _ in seen.common_values]
        if seen.elements:
            facts.append("lists of such as " + self._values(seen.elements))
        elif seen.kind in ("text", "other") and values:
            is_whole = seen.has_all_values and len(values) <= 2 * _MOST_VALUES
            listed = self._values(
                values if is_whole else values[: 3 if seen.role != "category" else _MOST_VALUES]
            )
            facts.append(listed if is_whole else f"{seen.distinct_count} distinct, such as {listed}")
        elif seen.min is not None and seen.kind != "boolean" and seen.role != "key":
            facts.append(f"{self.privacy.cell(seen.min)} to {self.privacy.cell(seen.max)}")
        if seen.variants and not (seen.has_all_values and len(values) <= 2 * _MOST_VALUES):
            facts.append("spelt several ways: " + self._values(seen.variants[0]))
        if seen.sentinels:
            facts.append("placeholders: " + self._values(seen.sentinels))
        if seen.json_paths:
            facts.append("paths: " + self.privacy.text(", ".join(seen.json_paths[:12])))
        return facts

    def _note(self, note: str) -> str:
        """Only what bears on a query: not where the table lay, nor advice that only the person can take."""
        if note.startswith("Converted from text"):
            # The column's type says the rest.
            note = "; ".join(part for part in note.partition(": ")[2].split("; ") if "%'" in part)
        if "tables found together" in note or "set files.encoding" in note:
            return ""
        note = re.sub(r"; set files\..*", ".", note).replace(" set aside: ", ": ", note.startswith(_PROSE))
        return textwrap.shorten(self.privacy.text(note), 700, placeholder=" …")

    def _values(self, values: Sequence[object]) -> str:
        cells = (self.privacy.cell(value) for value in values)
        return ", ".join(
            dumps(cell[:60] + "…" if isinstance(cell, str) and len(cell) > 60 else cell) for cell in cells
        )

    def _description(self, text: str) -> str:
        return f" -- {flat}" if (flat := _flat(text, _LONGEST_DESCRIPTION)) else ""


def _without_repeated_notes(text: str) -> str:
    """The tables of one publication each carry its footnotes."""
    lines, said = [], set()
    for line in text.split("\n"):
        if line.startswith(opening := f"{_NOTE}Footnotes: "):
            parts = [part for part in line[len(opening) : -1].split(" / ") if part not in said]
            said.update(parts)
            lines += [f"{opening}{' / '.join(parts)})"] if parts else []
        else:
            lines.append(line)
    return "\n".join(lines)


def _date_pattern(seen: ColumnProfile) -> str:
    is_iso = re.match(r"\d{4}-\d\d-\d\d", str(seen.max))
    return seen.date_format or ("as in ISO 8601" if is_iso else "with day and month in an unknown order")


def _flat(text: str, longest: int) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= longest else f"{flat[:longest].rpartition(' ')[0] or flat[:longest]} …"


def metrics_text(metrics: Sequence[Metric], *, dimensions: bool) -> str:
    lines = [
        f"Metric {metric.name} = {metric.definition or metric.label}. {_flat(metric.description, 600)}"
        for metric in metrics
    ]
    sharing: dict[str, list[str]] = {}
    for metric in metrics if dimensions else []:
        names = ", ".join(dimension.name for dimension in metric.dimensions[:20])
        sharing.setdefault(names, []).append(metric.name)
    return "\n".join(
        lines + [f"Dimensions of {', '.join(owners)}: {names}" for names, owners in sharing.items()]
    )


def _type(column: Column) -> str:
    return column.type[:200].replace("(16777216)", "")


def _bracketed(facts: Sequence[str]) -> str:
    return f" [{'; '.join(facts)}]" if facts else ""
