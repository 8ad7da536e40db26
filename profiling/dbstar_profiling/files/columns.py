"""Deciding each column's type from all of its rows, and the SQL that converts it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from duckdb import DuckDBPyConnection

from dbstar_profiling.files.cells import cell_kind, tidy_sql
from dbstar_profiling.files.dates import ORDER_NAMES, date_sql, date_type, is_iso, match_date
from dbstar_profiling.files.day_numbers import are_day_numbers, day_number_sql, names_date
from dbstar_profiling.files.engine import literal
from dbstar_profiling.files.markers import read_markers
from dbstar_profiling.files.notes import shown
from dbstar_profiling.files.numbers import Number, are_quantities, number_text_sql, number_type, parse_number
from dbstar_profiling.files.options import ReadOptions
from dbstar_profiling.files.shapes import DATABASE_NULLS, Survey, survey_columns
from dbstar_profiling.words import counted, some

_VERSION_NAME = re.compile(r"(?:^|[\W_])ver(?:sion)?$", re.IGNORECASE)
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w-]+")

# What a cell would hold under the other reading, with `{}` for the column.
_OTHER_MARK = "CASE WHEN {} <> trunc({}) THEN {} * 1e3 WHEN abs({}) >= 1000 THEN {} / 1e3 ELSE {} END"
_SWAPPED_DAY = "make_date(year({}), day({}), month({}))"
_OTHER_DATE = f"CASE WHEN day({{}}) <= 12 THEN {_SWAPPED_DAY} ELSE {{}} END"
_OTHER_TIME = (
    f"CASE WHEN day({{}}) <= 12 THEN {{}} + to_days({_SWAPPED_DAY} - CAST({{}} AS DATE)) ELSE {{}} END"
)
_FIGURE_WITHIN = r"nullif(regexp_extract(replace({}, ',', ''), '-?\d*\.?\d+'), '')"
_WITHOUT_WORDS = r"CASE WHEN regexp_matches({}, '\d') THEN {} END"

Storage = Literal["unknown", "number", "string"]


@dataclass
class Column:
    name: str
    cell: str
    """Its name in the table of text."""
    stored_as: Storage = "unknown"
    """What the file's own format says."""
    sql: str = ""
    mark: str | None = None
    """The decimal mark, if it holds numbers."""
    is_typed: bool = False
    is_empty: bool = False
    remarks: list[tuple[str, str]] = field(default_factory=list)
    """The words before and after the column's name, so that columns can share a note."""
    doubts: list[tuple[str, str, str]] = field(default_factory=list)
    """As remarks, each with SQL for the column's value under the other reading, if that is known."""
    example: tuple[str, str] | None = None
    """A style of writing and one conversion from it. Columns in the same style share an example."""

    def remark(self, before: str, after: str) -> None:
        self.remarks.append((before, after))

    def doubt(self, before: str, after: str, instead: str = "") -> None:
        self.doubts.append((before, after, instead))


def decide_types(
    connection: DuckDBPyConnection,
    rows: str,
    height: int,
    columns: Sequence[Column],
    options: ReadOptions,
    delimiter: str | None = None,
) -> None:
    """Fill in how each column is converted. `rows` is SQL to put after FROM."""
    nulls = [value.strip() for value in options.null_values or []]
    surveys = survey_columns(connection, rows, height, [column.cell for column in columns], nulls)
    verbatim = {name.casefold() for name in options.text_columns or []}
    guessed = [column for column in columns if not verbatim & {column.name.casefold(), "*"}]
    read_markers({column.name: surveys[column.cell] for column in guessed})
    numbers: list[tuple[Column, Survey, dict[str, list[Number]]]] = []
    dates: list[tuple[Column, Survey, dict[str, str]]] = []
    for column in columns:
        survey = surveys[column.cell]
        texts = survey.texts
        column.is_empty = not survey.shapes and not survey.nulls
        # Version 1.10 isn't 1.1.
        is_version = _VERSION_NAME.search(column.name) and any("." in text for text in texts)
        if verbatim & {column.name.casefold(), "*"} or (is_version and column.stored_as != "number"):
            _keep_text(column, survey, nulls)
            continue
        if not texts or not survey.complete:
            pass
        elif all(text.lower() in ("true", "false") for text in texts):
            _convert(column, survey, f"CAST({_cell_sql(column, survey)} AS BOOLEAN)")
            continue
        elif readings := _number_readings(column, texts):
            numbers.append((column, survey, readings))
            continue
        elif all(map(match_date, texts)):
            if orders := _date_readings(connection, rows, column, survey, options):
                dates.append((column, survey, orders))
                continue
        else:
            _remark_on_strays(column, survey)
        _keep_text(column, survey, [*nulls, *(DATABASE_NULLS if column.stored_as == "unknown" else ())])

    marks = _settled(readings for column, _, readings in numbers if column.stored_as != "number")
    for column, survey, readings in numbers:
        _convert_numbers(column, survey, readings, options.decimal_mark or marks, delimiter)
    order = options.date_order or _settled(orders for _, _, orders in dates)
    for column, survey, orders in dates:
        _convert_dates(column, survey, orders, order, delimiter)
    for column in columns:
        if not column.sql:
            _keep_text(column, surveys[column.cell], nulls)


def _settled(readings: Iterable[Iterable[str]]) -> str | None:
    """The convention shown by the columns that can be read only one way, if they agree."""
    shown_ways = {ways[0] for ways in map(list, readings) if len(ways) == 1 and ways[0]}
    return shown_ways.pop() if len(shown_ways) == 1 else None


def _cell_sql(column: Column, survey: Survey) -> str:
    return _without(tidy_sql(column.cell) if survey.untidy else column.cell, [*survey.missing, *survey.nulls])


def _without(cell: str, nulls: Iterable[str]) -> str:
    listed = ", ".join(map(literal, nulls))
    return f"CASE WHEN {cell} NOT IN ({listed}) THEN {cell} END" if listed else cell


def _convert(column: Column, survey: Survey, sql: str) -> None:
    column.sql, column.is_typed = sql, True
    _remark_on_nulls(column, survey.missing | survey.nulls)


def _remark_on_nulls(column: Column, counts: dict[str, int]) -> None:
    if counts:
        cells = counted(sum(counts.values()), "cell")
        column.remark("In ", f", {some([shown(text) for text in sorted(counts)])} is read as NULL ({cells}).")


def _keep_text(column: Column, survey: Survey, nulls: Sequence[str]) -> None:
    present = {text: count for text, count in (survey.missing | survey.nulls).items() if text in nulls}
    # JSON quotes its strings, so their spaces are meant.
    tidied = survey.untidy and column.stored_as != "string"
    column.sql = _without(tidy_sql(column.cell) if tidied else column.cell, present)
    _remark_on_nulls(column, present)
    if tidied and survey.shapes:
        column.remark("Spaces, accents or Excel's quoting are tidied in ", ".")


def _remark_on_strays(column: Column, survey: Survey) -> None:
    """Text sorts and compares unlike numbers, so say when a few cells kept a column from its type."""
    by_kind = defaultdict(list)
    for shape in survey.shapes:
        by_kind[cell_kind(shape.least)].append(shape)
    total = sum(shape.count for shape in survey.shapes)
    for kind in ("number", "date"):
        count = sum(shape.count for shape in by_kind[kind])
        strays = [shape.least for other, shapes in by_kind.items() if other != kind for shape in shapes]
        whole = kind == "number" and all(shape.least.isdigit() for shape in by_kind[kind])
        padded = whole and any(re.match(r"0\d", shape.least) for shape in by_kind[kind])
        if (
            strays
            and count * 3 >= total * 2
            and not padded
            and not (whole and all(map(_CODE.fullmatch, strays)))
        ):
            only_words = not any(map(str.isdigit, "".join(strays)))
            column.doubt(
                "",
                f" is kept as text, since among its {kind}s it has {some([shown(text) for text in strays])}; "
                "list those in files.null_values, or the column in files.text_columns.",
                _FIGURE_WITHIN if kind == "number" else _WITHOUT_WORDS * only_words,
            )


def _number_readings(column: Column, texts: Sequence[str]) -> dict[str, list[Number]]:
    """By decimal mark, or under "" if the mark makes no difference."""
    readings = {}
    for mark in "." if column.stored_as == "number" else ".,":
        numbers = [number for text in texts if (number := parse_number(text, mark))]
        if len(numbers) == len(texts):
            readings[mark] = numbers
    if len(readings) == 2 and readings["."] == readings[","]:
        return {"": readings["."]}
    if not readings and column.stored_as != "number" and all(cell_kind(text) == "number" for text in texts):
        column.doubt("", " is kept as text, since it mixes decimal points and decimal commas.")
    return readings


def _convert_numbers(
    column: Column,
    survey: Survey,
    readings: dict[str, list[Number]],
    known: str | None,
    delimiter: str | None,
) -> None:
    mark = next(iter(readings))
    if len(readings) > 1:
        mark = known or ("," if delimiter == ";" else ".")
    numbers = readings[mark]
    quoted_integers = column.stored_as == "string" and all(number.text.isdigit() for number in numbers)
    if quoted_integers or not are_quantities(numbers):
        if not quoted_integers and any(re.match(r"0\d", number.text) for number in numbers):
            column.remark("Kept as text for the leading zeros: ", ".")
        return
    units = sorted({number.unit.removesuffix("s") for number in numbers if number.unit or number.value})
    if len(set(units) - {""}) > 1 or units == ["", "%"]:
        mixed = " and ".join(unit or "plain numbers" for unit in units)
        column.doubt("", f" is kept as text, since it mixes {mixed}.", _in_usual_unit(survey, numbers))
        return
    if names_date(column.name) and are_day_numbers(numbers):
        _convert(
            column,
            survey,
            day_number_sql(number_text_sql(_cell_sql(column, survey), mark or ".", False), numbers),
        )
        column.remark("Spreadsheet day numbers, which count from 1899-12-30, are read as dates in ", ".")
        return
    column.mark = mark or "."
    cell = _cell_sql(column, survey)
    written = [number for number in numbers if not number.plain and number.value.is_finite()]
    if written:
        plain = number_text_sql(cell, column.mark, any(number.scale for number in numbers))
        infinite = any(number.value.is_infinite() for number in numbers)
        cell = f"CASE WHEN {cell} ILIKE '%inf%' THEN {cell} ELSE {plain} END" if infinite else plain
        sample = max(written, key=lambda n: (bool(n.scale), n.value < 0 and n.text[0] != "-", bool(n.unit)))
        bracketed = sample.value < 0 and sample.text[0] != "-"
        style = f"{sample.unit} {bool(sample.scale)} {bracketed} {column.mark}"
        column.example = (style, f"{shown(sample.text)} is {sample.value:f}")
    _convert(column, survey, f"CAST({cell} AS {number_type(numbers)})")
    if len(readings) > 1 and not known:
        pairs = zip(numbers, readings["," if mark == "." else "."], strict=True)
        doubtful = next(one for one, other in pairs if one != other)
        # Those who part cells with commas, or count in dollars or pounds, write a decimal point.
        if not (mark == "." and "," in doubtful.text and (delimiter == "," or doubtful.unit in ("$", "£"))):
            column.doubt(
                "in ",
                f", {shown(doubtful.text)} is read as {doubtful.value:f}; "
                "set files.decimal_mark to '.' or ',' to settle it.",
                _OTHER_MARK,
            )


def _in_usual_unit(survey: Survey, numbers: Sequence[Number]) -> str:
    """SQL that keeps only the cells written as the commonest ones are."""
    usual = max(survey.shapes, key=lambda shape: shape.count).least
    unit = next(number.unit for number in numbers if number.text == usual)
    others = sorted({number.unit for number in numbers} - {unit, ""})
    tests = [f"NOT contains({{}}, {literal(other)})" for other in others]
    return f"CASE WHEN {' AND '.join([*tests, f'contains({{}}, {literal(unit)})'])} THEN {{}} END"


def _date_readings(
    connection: DuckDBPyConnection, rows: str, column: Column, survey: Survey, options: ReadOptions
) -> dict[str, str]:
    """SQL by each order under which every cell is a real date, or under "" if order makes no difference."""
    dates = [date for text in survey.texts if (date := match_date(text))]
    orders = list(ORDER_NAMES) if any(date["open"] for date in dates) else [""]
    sql = {order: date_sql(_cell_sql(column, survey), dates, order) for order in orders}
    cell = _cell_sql(column, survey)
    failures = ", ".join(f"min({cell}) FILTER ({reading} IS NULL)" for reading in sql.values())
    differ = f"bool_or({sql['dmy']} <> {sql['mdy']})" if "dmy" in sql else "true"
    *failed, differs = connection.execute(
        f"SELECT {failures}, {differ} FROM (SELECT DISTINCT {column.cell} FROM {rows})"
    ).fetchall()[0]
    valid = {order: sql[order] for order, failure in zip(orders, failed, strict=True) if failure is None}
    if len(valid) > 1 and options.date_order != "ymd":
        # A short year hardly ever comes first, though 25/03/24 could be read so.
        valid.pop("ymd", None)
    if not valid:
        why = "no one order of day and month fits" if orders[0] else "there is no such date as"
        culprits = some([shown(text) for text in dict.fromkeys(failed[:2])])
        column.doubt("", f" is kept as text, since {why} {culprits}; correct the file.")
    return {"": valid["dmy"]} if valid.keys() == {"dmy", "mdy"} and not differs else valid


def _convert_dates(
    column: Column, survey: Survey, orders: dict[str, str], known: str | None, delimiter: str | None
) -> None:
    dates = [date for text in survey.texts if (date := match_date(text))]
    sample = next((date for date in dates if date["open"]), None)
    european = delimiter == ";" or bool(sample and "." in sample["open"])
    order = next(order for order in (known, "dmy" if european else "mdy", *orders) if order in orders)
    _convert(column, survey, orders[order])
    if sample and len(orders) > 1 and order != known:
        column.doubt(
            "in ",
            f", {shown(sample.string)} is read {ORDER_NAMES[order]}; "
            "set files.date_order to 'dmy' or 'mdy' to settle it.",
            _OTHER_DATE if date_type(dates) == "DATE" else _OTHER_TIME,
        )
    elif written := sample or next((date for date in dates if not is_iso(date.string)), None):
        reading = f"a date, {ORDER_NAMES[order]}" if order else "a date"
        column.example = (reading, f"{shown(written.string)} is {reading}")
    if len({bool(date["zone"]) for date in dates}) > 1:
        column.doubt("in ", ", only some times give a zone; the others are read as UTC.")
