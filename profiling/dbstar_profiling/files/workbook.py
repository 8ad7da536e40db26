"""Excel and OpenDocument workbooks, a grid for each sheet."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from duckdb import DuckDBPyConnection
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dbstar_profiling.files.engine import UnreadableFile
from dbstar_profiling.files.grid import Grid, load_rows
from dbstar_profiling.files.notes import counted


def read_sheets(connection: DuckDBPyConnection, path: Path, scratch: Path) -> Iterator[tuple[str, Grid]]:
    """Each grid is good until the next is asked for."""
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            grid = _read_sheet(connection, workbook.get_sheet_by_name(about.name), scratch)
            if about.visible != SheetVisibleEnum.Visible:
                grid.notes.append("This sheet is hidden in the workbook.")
            yield about.name, grid
    except CalamineError as error:
        raise UnreadableFile(
            f"it is damaged, has a password or is not a workbook ({error}); save it again as .xlsx or CSV"
        ) from error


def _read_sheet(connection: DuckDBPyConnection, sheet: CalamineSheet, scratch: Path) -> Grid:
    rows = sheet.to_python(skip_empty_area=False)
    repeated = 0
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        # A label merged down several rows belongs to each. A number doesn't: it would be summed twice.
        label = rows[top][left] if top < len(rows) and left < len(rows[top]) else ""
        if label and isinstance(label, str | datetime.date):
            for row in rows[top + 1 : bottom + 1]:
                if any(cell != "" for cell in row):
                    row[left] = label
                    repeated += 1
    grid = load_rows(connection, ([_as_text(cell) for cell in row] for row in rows), scratch)
    grid.native = {i for row in rows for i, cell in enumerate(row) if isinstance(cell, float) and cell % 1}
    if repeated:
        grid.notes.append(f"Merged labels are repeated in the {counted(repeated, 'cell')} that they cover.")
    return grid


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        # Spreadsheets show 15 digits; the rest is binary noise, as in 0.30000000000000004.
        return format(Decimal(f"{cell:.15g}"), "f") if cell % 1 else f"{cell:.0f}"
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
