"""JSON and JSON Lines. Nested values keep their structure; top-level ones are typed as cells are."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb

from dbstar_profiling.catalog import Doubt
from dbstar_profiling.files.cache import Part
from dbstar_profiling.files.columns import Column, Storage, decide_types
from dbstar_profiling.files.engine import SizeLimit, UnreadableFile, literal, parquet_scan, path_literal
from dbstar_profiling.files.grid import MOST_COLUMNS, load_rows
from dbstar_profiling.files.names import column_names
from dbstar_profiling.files.notes import AMBIGUOUS, columns_named, shorten
from dbstar_profiling.files.options import ReadOptions
from dbstar_profiling.files.output import write_table
from dbstar_profiling.files.tables import write_tables
from dbstar_profiling.words import counted, some

_STORAGE: dict[str, Storage] = {
    "VARCHAR": "string",
    "BIGINT": "number",
    "UBIGINT": "number",
    "HUGEINT": "number",
    "DOUBLE": "number",
}
# Parsers take fractions as doubles, which would round these, so they are taken as strings.
_LONG_AMOUNT = r"-?\d{12,}\.\d{1,4}"
_SMALL = 1 << 24
_PEEK = 1 << 16
_READ_WHOLE = SizeLimit(250, "JSON in this shape", "save it as an array of records, or a record a line")


def write_json_tables(
    connection: duckdb.DuckDBPyConnection, path: Path, is_lines: bool, options: ReadOptions, scratch: Path
) -> list[Part]:
    """`path` is UTF-8."""
    with path.open(encoding="utf-8") as file:
        start = file.read(_PEEK).lstrip()
    if not start:
        return []
    if re.match(r"\[\s*\{", start):
        return [_write_records(connection, path, "array", options, scratch)]
    if start[0] == "{" and (is_lines or re.match(r"\{.*\}\s*\n\s*\{", start)):
        return [_write_lines(connection, path, options, scratch)]
    _READ_WHOLE.check(path.stat().st_size)
    text = path.read_text(encoding="utf-8")
    if start[0] == "{" and re.search(r"^\}\s*^\{", text, re.MULTILINE):
        return [_write_records(connection, path, "unstructured", options, scratch)]
    document = _parse(text)
    if isinstance(document, list) and document and all(isinstance(row, list) for row in document):
        rows = ([_as_text(cell) for cell in row] for row in document)
        grid = load_rows(connection, rows, scratch)
        grid.native = {i for row in document for i, cell in enumerate(row) if isinstance(cell, float)}
        return write_tables(connection, grid, options, scratch)
    tables, rest = _find_records(document)
    parts = []
    for label, records in tables.items():
        lines = scratch / "records.jsonl"
        lines.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="ascii")
        part = _write_records(connection, lines, "newline_delimited", options, scratch)
        part.label = label if len(tables) > 1 else ""
        if rest:
            beside = shorten("; ".join(f"{key} = {_as_text(value)}" for key, value in rest.items()), 400)
            part.notes.append(f"Values beside the records were set aside: {beside}")
        parts.append(part)
    return parts


def _write_lines(
    connection: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions, scratch: Path
) -> Part:
    """A log that was cut short, or has a few broken lines, is still worth reading."""
    try:
        return _write_records(connection, path, "unstructured", options, scratch)
    except UnreadableFile:
        whole, kept, broken = scratch / "whole.jsonl", 0, []
        with path.open(encoding="utf-8") as source, whole.open("w", encoding="utf-8") as copy:
            for number, line in enumerate(source, 1):
                if _is_record(line):
                    copy.write(line)
                    kept += 1
                elif line.strip():
                    broken.append(str(number))
        if not 0 < len(broken) < kept:
            raise
    part = _write_records(connection, whole, "newline_delimited", options, scratch)
    names = connection.sql(f"FROM {parquet_scan(scratch / part.file)}").columns
    note = (
        f"{AMBIGUOUS} {counted(len(broken), 'line')} with no whole JSON record set aside (line "
        f"{some(broken)}), so rows may be missing from {columns_named(names)}; correct the file."
    )
    part.doubts.insert(0, Doubt(note))
    return part


def _is_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


def _parse(text: str) -> Any:
    try:
        return json.loads(text, parse_float=lambda n: n if re.fullmatch(_LONG_AMOUNT, n) else float(n))
    except json.JSONDecodeError as error:
        raise UnreadableFile(f"it is not valid JSON ({error}); correct the file") from error
    except ValueError as error:
        raise UnreadableFile("a number may have 4,300 digits at most; put it in quotes") from error


def _as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _are_records(values: Iterable[Any]) -> bool:
    return bool(values) and all(isinstance(value, dict) for value in values)


def _find_records(document: Any) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """Lists of records by name, and whatever stands beside them."""
    if not isinstance(document, dict):
        items = document if isinstance(document, list) else [document]
        return {"": [{"value": item} for item in items]} if items else {}, {}
    values = list(document.values())
    if len(values) > 1 and _are_records(values) and values[0].keys() & values[1].keys():
        if all(value.keys() == values[0].keys() for value in values) and all(map(str.isdigit, values[0])):
            # pandas' default: each column maps row numbers to values.
            return {"": [{name: column[row] for name, column in document.items()} for row in values[0]]}, {}
        key = column_names([*{name: None for value in values for name in value}, "key"])[-1]
        return {"": [{key: name, **value} for name, value in document.items()]}, {}
    tables: dict[str, list[Any]] = {}
    rest: dict[str, Any] = {}
    _collect(document, "", tables, rest)
    if tables:
        return tables, rest
    if values and all(isinstance(value, list) and len(value) == len(values[0]) > 0 for value in values):
        return {"": [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]}, {}
    if len(values) > 200:
        return {"": [{"key": key, "value": value} for key, value in document.items()]}, {}
    return {"": [document]} if document else {}, {}


def _collect(node: dict[str, Any], prefix: str, tables: dict[str, list[Any]], rest: dict[str, Any]) -> None:
    for key, value in node.items():
        if isinstance(value, list) and _are_records(value):
            tables[prefix + key] = value
        elif isinstance(value, dict):
            _collect(value, f"{prefix}{key}_", tables, rest)
        else:
            rest[prefix + key] = value


def _write_records(
    connection: duckdb.DuckDBPyConnection, path: Path, layout: str, options: ReadOptions, scratch: Path
) -> Part:
    records = (
        f"read_json_objects({path_literal(path)}, format = '{layout}', compression = 'uncompressed', "
        "hive_partitioning = false)"
    )
    # Merging holds every record that it is given, so it gets only the first of each structure.
    examples = (
        "SELECT arg_min(json, place) AS json, min(place) AS place "
        f"FROM (SELECT json, row_number() OVER () AS place FROM {records}) "
        "GROUP BY hash(json_structure(json))"
    )
    try:
        merged = f"SELECT json_structure(to_json(list(json ORDER BY place))) -> 0 FROM ({examples})"
        structure = connection.execute(merged).fetchall()[0][0]
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" in str(error):
            raise UnreadableFile("a record may have 16 MB at most; split the largest") from error
        if layout == "array" and path.stat().st_size < _SMALL:
            # Python's parser names the line.
            _parse(path.read_text(encoding="utf-8"))
        cause = re.sub(r'^.*?in file ".*?", ', "", str(error).splitlines()[0]).rstrip(". ")
        raise UnreadableFile(f"it is not valid JSON ({cause}); correct the file") from error
    fields = json.loads(structure or "null")
    if not isinstance(fields, dict) or not fields:
        raise UnreadableFile("not all of its records are objects with keys; make each one an object")
    if len(fields) > MOST_COLUMNS:
        raise UnreadableFile(f"its records have {len(fields):,} different keys; move the data into values")
    pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in fields)
    cells = ", ".join(f"v[{n + 1}] AS c{n}" for n in range(len(fields)))
    quoted = rf"""regexp_replace(json, '([^\\]"\s*:\s*)({_LONG_AMOUNT})(\s*[,}}])', '\1"\2"\3', 'g')"""
    height = connection.execute(
        f"CREATE OR REPLACE TABLE cells AS SELECT {cells} "
        f"FROM (SELECT json_extract_string({quoted}, [{pointers}]) AS v FROM {records})"
    ).fetchall()[0][0]
    columns = []
    for n, (name, kind) in enumerate(zip(column_names(fields), fields.values(), strict=True)):
        if isinstance(kind, str):
            columns.append(Column(name, f"c{n}", _STORAGE.get(kind, "unknown")))
        else:
            columns.append(Column(name, f"c{n}", sql=_nested_sql(connection, f"c{n}", kind)))
    decide_types(connection, "cells", height, [column for column in columns if not column.sql], options)
    return write_table(connection, "cells", columns, scratch)


def _nested_sql(connection: duckdb.DuckDBPyConnection, cell: str, kind: Any) -> str:
    """As lists and structs if every value fits them, else as JSON."""
    # An integer too long for BIGINT would become NULL.
    too_long = rf"SELECT bool_or(regexp_matches({cell}, '[:,\[]-?(\d{{20}}|9[2-9]\d{{17}})')) FROM cells"
    if _readable(kind) == "JSON" or connection.execute(too_long).fetchall()[0][0]:
        return f"CAST({cell} AS JSON)"
    return f"json_transform({cell}, {literal(json.dumps(_readable(kind)))})"


def _readable(kind: Any) -> Any:
    """A detected structure as json_transform takes it. What a STRUCT can't hold stays JSON."""
    if isinstance(kind, list):
        return [_readable(kind[0])]
    if isinstance(kind, dict):
        distinct = len({key.casefold() for key in kind if key}) == len(kind)
        return (
            {key: _readable(inner) for key, inner in kind.items()}
            if distinct and 0 < len(kind) <= 200
            else "JSON"
        )
    return {"NULL": "VARCHAR", "UBIGINT": "BIGINT"}.get(kind, kind)
