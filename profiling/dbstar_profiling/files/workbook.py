"""Excel and OpenDocument workbooks, a grid for each sheet."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dbstar_profiling.files.engine import UnreadableFile
from dbstar_profiling.files.grid import CellNote, Grid, load_rows
from dbstar_profiling.files.xlsx import CellDetails, read_details
from dbstar_profiling.words import counted


def read_sheets(connection: DuckDBPyConnection, path: Path, scratch: Path) -> Iterator[tuple[str, Grid]]:
    """Each grid is good until the next is asked for."""
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            details = read_details(path, about.name)
            grid = _read_sheet(connection, workbook.get_sheet_by_name(about.name), details, scratch)
            if about.visible != SheetVisibleEnum.Visible:
                grid.notes.append("This sheet is hidden in the workbook.")
            yield about.name, grid
    except CalamineError as error:
        raise UnreadableFile(
            f"it is damaged, has a password or is not a workbook ({error}); save it again as .xlsx or CSV"
        ) from error


def _read_sheet(
    connection: DuckDBPyConnection, sheet: CalamineSheet, details: CellDetails | None, scratch: Path
) -> Grid:
    rows = sheet.to_python(skip_empty_area=False)
    if details:
        _restore(rows, details)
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
    if details:
        grid.cell_notes = _cell_notes(details)
    else:
        grid.notes.append(
            "This kind of workbook gives only stored values: an error cell may be NULL, 12% is 0.12, and a "
            "number shown as 00123 is 123. Save it as .xlsx to have such cells listed."
        )
    return grid


def _restore(rows: list[list[Any]], details: CellDetails) -> None:
    """Write errors and padded codes as the sheet shows them, so that they are read as in a CSV file."""
    for (row, column), error in details.errors.items():
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = error
    for (row, column), pattern in details.padded.items():
        digits = _as_text(rows[row][column]).zfill(pattern.count("0"))
        if digits.isdigit() and len(digits) == pattern.count("0"):
            rows[row][column] = pattern.replace("0", "{}").format(*digits)


def _cell_notes(details: CellDetails) -> list[CellNote]:
    return [
        CellNote(
            details.unsaved,
            "in ",
            ", formulas with no saved result are NULL; open the workbook and save it again.",
            is_doubt=True,
        ),
        CellNote(details.percentages, "In ", ", the sheet shows percentages: 0.12 here is 12% there."),
    ]


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        # Spreadsheets show 15 digits; the rest is binary noise, as in 0.30000000000000004.
        return format(Decimal(f"{cell:.15g}"), "f") if cell % 1 else f"{cell:.0f}"
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
