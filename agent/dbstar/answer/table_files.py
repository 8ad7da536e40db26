"""Writes a result as CSV, Parquet or xlsx. Cell text never becomes a formula."""

from __future__ import annotations

import csv
import datetime as dt
import io
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from dbstar.answer.record import AnswerRecord
from dbstar.core.errors import DbstarError
from dbstar.core.files import check_path, write_file
from dbstar.core.jsonable import dumps, to_jsonable
from dbstar.core.numbers import format_cell, is_number, period_unit
from dbstar_profiling.figures import exact
from dbstar_profiling.naming import names_identifier, names_period

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_DATES = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss"}
_EXCEL_DIGITS = 15
_EXCEL_CELL_LENGTH = 32_767
_EXCEL_ROWS = 1_048_575


def check_output_path(path: Path) -> None:
    check_path(path, list(_WRITERS))


def write_table(answer: AnswerRecord, path: Path) -> None:
    check_output_path(path)
    content = io.BytesIO()
    _WRITERS[path.suffix.lower()](answer, content)
    write_file(path, content.getvalue())


def _as_text(value: Any) -> str:
    if isinstance(value, Decimal):
        return format(value, "f")
    plain = to_jsonable(value)
    return plain if isinstance(plain, str) else dumps(plain)


def _write_csv(answer: AnswerRecord, file: io.BytesIO) -> None:
    def cell(value: Any) -> str:
        text = "" if value is None else _as_text(value)
        # CSV has no types, so a leading apostrophe is the only way to tell a spreadsheet that this is text.
        is_risky = isinstance(value, str) and _FORMULA_START.match(text) and not _PLAIN_NUMBER.fullmatch(text)
        return f"'{text}" if is_risky else text

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in (answer.columns, *answer.rows))
    file.write(text.getvalue().encode())


def _write_parquet(answer: AnswerRecord, file: io.BytesIO) -> None:
    import pyarrow
    import pyarrow.parquet

    arrays, names = [], list[str]()
    for position, name in enumerate(answer.columns):
        values = [row[position] for row in answer.rows]
        try:
            arrays.append(pyarrow.array(values))
        except (pyarrow.ArrowException, OverflowError, TypeError):
            arrays.append(pyarrow.array([None if value is None else _as_text(value) for value in values]))
        names.append(f"{name}_{position}" if name in names else name)
    pyarrow.parquet.write_table(pyarrow.table(arrays, names=names), file)


def _write_xlsx(answer: AnswerRecord, file: io.BytesIO) -> None:
    import xlsxwriter

    texts = (value for row in answer.rows for value in row if not is_number(value))
    if len(answer.rows) > _EXCEL_ROWS or any(len(_as_text(value)) > _EXCEL_CELL_LENGTH for value in texts):
        raise DbstarError(
            "The result has more rows, or a longer cell, than Excel holds; write .csv or .parquet."
        )
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet("Result"), book.add_format({"bold": True})
        style = cache(lambda pattern: book.add_format({"num_format": pattern}))
        patterns = [_number_pattern(answer, position) for position in range(len(answer.columns))]
        for position, name in enumerate(answer.columns):
            sheet.write_string(0, position, name, bold)
        for number, row in enumerate(answer.rows, 1):
            for position, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, position, value)
                elif _fits_excel(value):
                    sheet.write_number(number, position, float(value), style(patterns[position]))
                elif type(value) in _DATES and value.year >= 1900 and not getattr(value, "tzinfo", None):
                    is_month = period_unit(value, answer.columns[position]) == "month"
                    sheet.write_datetime(
                        number, position, value, style("mmm yyyy" if is_month else _DATES[type(value)])
                    )
                elif value is not None:
                    sheet.write_string(number, position, _as_text(value))
        sheet.freeze_panes(1, 0)
        sheet.autofit()
        about = book.add_worksheet("About")
        about.set_column(1, 1, 100)
        for number, (label, text) in enumerate(_provenance(answer)):
            about.write_string(number, 0, label, bold)
            about.write_string(number, 1, text)


def _number_pattern(answer: AnswerRecord, position: int) -> str:
    """Excel's format for a column, so that it reads as it does on the screen. The cells stay exact."""
    name, values = (
        answer.columns[position],
        [row[position] for row in answer.rows if _fits_excel(row[position])],
    )
    is_percentage = name in answer.percentages
    if names_identifier(name) or (names_period(name) and not is_percentage):
        return "General" if any(value % 1 for value in values) else "0"
    fractions = [value for value in values if value % 1]
    smallest = format_cell(min(fractions, key=abs), name, is_percentage) if fractions else ""
    places = min(len(smallest.rstrip("%").partition(".")[2]), _EXCEL_DIGITS)
    return "#,##0" + ("." + "0" * places) * bool(places) + "%" * is_percentage


def _fits_excel(value: Any) -> bool:
    """Excel keeps 15 digits, so a longer exact number is written as text."""
    if not is_number(value) or not exact(value).is_finite():
        return False
    digits = "".join(map(str, exact(value).as_tuple().digits)).strip("0")
    return isinstance(value, float) or len(digits) <= _EXCEL_DIGITS


def _provenance(answer: AnswerRecord) -> list[tuple[str, str]]:
    return [
        ("Question", answer.question),
        ("Status", f"{answer.status} ({answer.basis})"),
        ("Answer", answer.text),
        ("Reading", " ".join([answer.reading, *answer.periods])),
        *((finding.severity.capitalize(), finding.text) for finding in answer.findings),
        ("SQL", answer.sql or ""),
        ("Run", answer.run_id),
    ]


_WRITERS: dict[str, Callable[[AnswerRecord, io.BytesIO], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
