"""The `[rows.TABLE]` sections of dbstar.toml, which confirm or overrule what the Analyzer finds."""

from __future__ import annotations

from dbstar.core.errors import DbstarError
from dbstar.core.settings import FILE_NAME, Settings, name_matches, read_section
from dbstar_profiling.catalog import Catalog, Table
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.naming.similarity import closest
from dbstar_profiling.row_facts import StatedRows


def add_stated_rows(metadata: Metadata, settings: Settings, catalog: Catalog) -> None:
    sections = settings.features["rows"]
    if not isinstance(sections, dict):
        raise DbstarError("The setting rows must be a [rows.TABLE] section.")
    for pattern, values in sections.items():
        stated = read_section(StatedRows, values, f"rows.{pattern}.")
        tables = [table for table in catalog if name_matches(table.parts, [pattern])]
        is_pattern = any(mark in pattern for mark in "*?[")
        # A name like no table's is taken to be for another source, which the same file may serve.
        if (
            not tables
            and not is_pattern
            and (near := closest(pattern, (t.name for t in catalog), least=0.85))
        ):
            raise DbstarError(
                f"{FILE_NAME} has [rows.{pattern}], but there is no such table; did you mean {near[0]}?"
            )
        for table in tables:
            missing = [name for name in stated.named_columns if not table.column(name)]
            if missing and not is_pattern:
                raise _no_such_column(table, pattern, missing[0])
            if not missing:
                written = metadata.tables.setdefault(table.name, TableMetadata())
                written.stated_rows[f"{FILE_NAME}, [rows.{pattern}],"] = stated


def _no_such_column(table: Table, pattern: str, name: str) -> DbstarError:
    near = closest(name, (column.name for column in table.columns))
    advice = f"did you mean {near[0]}?" if near else "correct or remove the setting."
    return DbstarError(f"[rows.{pattern}] in {FILE_NAME} names {name}, which {table.name} lacks; {advice}")
