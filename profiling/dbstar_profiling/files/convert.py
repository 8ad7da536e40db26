"""Turn one source file into Parquet files or a document."""

from __future__ import annotations

from pathlib import Path

import duckdb

from dbstar_profiling.files.cache import Contents, Part
from dbstar_profiling.files.discover import Source
from dbstar_profiling.files.engine import connect, literal, parquet_scan, path_literal
from dbstar_profiling.files.options import ReadOptions


class Converter:
    def __init__(self) -> None:
        self._connection = connect()

    def close(self) -> None:
        self._connection.close()

    def convert(self, source: Source, options: ReadOptions, scratch: Path) -> Contents:
        if source.kind in ("document", "text"):
            return Contents(text=source.path.read_text(encoding="utf-8-sig", errors="replace"))
        try:
            if source.kind == "parquet":
                self._connection.execute(f"DESCRIBE FROM {parquet_scan(source.path)}")
                return Contents([Part("", "", [])])
            reader = "read_json" if source.kind == "json" else "read_csv"
            scan = f"{reader}({path_literal(source.path)}, sample_size = -1)"
            self._connection.execute(f"COPY (FROM {scan}) TO {literal(str(scratch / '0.parquet'))}")
        except duckdb.Error as error:
            return Contents(problems=[f"can't be read: {str(error).splitlines()[0]}"])
        return Contents([Part("", "0.parquet", [])])
