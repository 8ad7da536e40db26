"""Writes a result as CSV, Parquet or xlsx. Cell text never becomes a formula."""

from __future__ import annotations

import csv
import datetime as dt
import io
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from dbstar.answer.record import AnswerRecord
from dbstar.core.errors import DbstarError
from dbstar.core.files import check_path, write_file
from dbstar.core.jsonable import dumps, to_jsonable
from dbstar.core.numbers import is_number
from dbstar_profiling.figures import exact

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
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
        dates = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in dates.items()}
        for position, name in enumerate(answer.columns):
            sheet.write_string(0, position, name, bold)
        for number, row in enumerate(answer.rows, 1):
            for position, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, position, value)
                elif _fits_excel(value):
                    sheet.write_number(number, position, float(value))
                elif type(value) in formats and value.year >= 1900 and not getattr(value, "tzinfo", None):
                    sheet.write_datetime(number, position, value, formats[type(value)])
                elif value is not None:
                    sheet.write_string(number, position, _as_text(value))
        sheet.freeze_panes(1, 0)
        sheet.autofit()
        about = book.add_worksheet("About")
        about.set_column(1, 1, 100)
        for number, (label, text) in enumerate(_provenance(answer)):
            about.write_string(number, 0, label, bold)
            about.write_string(number, 1, text)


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
