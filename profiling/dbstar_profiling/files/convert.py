"""Turn one source file into Parquet files or a document."""

from __future__ import annotations

import contextlib
import unicodedata
from pathlib import Path

import duckdb

from dbstar_profiling.files.cache import Contents, Part
from dbstar_profiling.files.delimited import looks_like_table, read_delimited
from dbstar_profiling.files.discover import Source
from dbstar_profiling.files.engine import SizeLimit, UnreadableFile, connect, parquet_scan
from dbstar_profiling.files.grid import load_rows
from dbstar_profiling.files.json_tables import write_json_tables
from dbstar_profiling.files.notes import shorten
from dbstar_profiling.files.options import ReadOptions
from dbstar_profiling.files.scratch import scratch_folder
from dbstar_profiling.files.tables import write_tables
from dbstar_profiling.files.text import as_utf8, refuse_long_lines, uncompressed
from dbstar_profiling.files.web_page import read_page_tables

_DOCUMENT = SizeLimit(10, "a document", "split it, or name it .csv if it is a table")
# These are read whole into memory, where they take many times their size.
_LIMITS = {
    "document": _DOCUMENT,
    "page": SizeLimit(200, "a web page", "save its table as CSV"),
    "workbook": SizeLimit(500, "a workbook", "save its sheets as CSV"),
}


class Converter:
    """One DuckDB connection serves all files, since opening one costs more than reading most files."""

    def __init__(self, cache_dir: Path) -> None:
        self._cleanup = contextlib.ExitStack()
        self.scratch = self._cleanup.enter_context(scratch_folder(cache_dir))
        self._connection = self._cleanup.enter_context(connect(self.scratch / "spill"))

    def close(self) -> None:
        self._cleanup.close()

    def convert(self, source: Source, options: ReadOptions, scratch: Path) -> Contents:
        """The file's own fault is returned, to be cached. Any other is an OSError, to be tried again."""
        try:
            contents = self._read(source, options, scratch)
        except UnreadableFile as error:
            return Contents(problems=[f"can't be read: {error}."])
        except UnicodeDecodeError:
            return Contents(problems=["can't be read: it is only partly UTF-8; set files.encoding."])
        except RecursionError:
            return Contents(
                problems=["can't be read: it is nested more than about 900 levels deep; flatten it."]
            )
        except OSError:
            raise
        except Exception as error:
            # Whatever one file does to a parser, the other files are still read.
            raise OSError(shorten(f"{type(error).__name__}: {error}", 300)) from error
        if not contents.parts and contents.text is None:
            contents.problems.append("has no rows, so it was skipped.")
        return contents

    def _read(self, source: Source, options: ReadOptions, scratch: Path) -> Contents:
        if source.kind == "parquet":
            return self._check_parquet(source.path)
        path = uncompressed(source.path, scratch, _LIMITS.get(source.kind))
        if source.kind == "workbook":
            return self._read_workbook(path, options, scratch)
        is_lines = ".json" not in (suffix.lower() for suffix in source.path.suffixes[-2:])
        if is_lines and source.kind != "page":
            refuse_long_lines(path)
        path, notes = as_utf8(path, options.encoding, scratch)
        if source.kind == "document" or (source.kind == "text" and not looks_like_table(path)):
            _DOCUMENT.check(path.stat().st_size)
            return Contents(text=unicodedata.normalize("NFC", path.read_text(encoding="utf-8")))
        if source.kind == "json":
            parts = write_json_tables(self._connection, path, is_lines, options, scratch)
        elif source.kind == "page":
            parts = self._read_page(path, options, scratch)
        else:
            grid = read_delimited(self._connection, path, options, scratch)
            parts = write_tables(self._connection, grid, options, scratch)
        for part in parts:
            part.notes += notes
        return Contents(parts)

    def _check_parquet(self, path: Path) -> Contents:
        path.open("rb").close()
        try:
            self._connection.execute(f"DESCRIBE FROM {parquet_scan(path)}")
        except duckdb.Error as error:
            cause = shorten(str(error).splitlines()[0].replace(str(path), path.name), 200)
            raise UnreadableFile(f"it is not a whole Parquet file ({cause}); export it again") from error
        return Contents([Part("", "", [])])

    def _read_page(self, path: Path, options: ReadOptions, scratch: Path) -> list[Part]:
        parts: list[Part] = []
        for rows in read_page_tables(path.read_text(encoding="utf-8")):
            parts += write_tables(
                self._connection, load_rows(self._connection, rows, scratch), options, scratch
            )
        for number, part in enumerate(parts[1:], 2):
            part.label = str(number)
        return parts

    def _read_workbook(self, path: Path, options: ReadOptions, scratch: Path) -> Contents:
        from dbstar_profiling.files.workbook import read_sheets

        sheets, wide = {}, []
        for name, grid in read_sheets(self._connection, path, scratch):
            if parts := write_tables(self._connection, grid, options, scratch):
                sheets[name] = parts
                wide += [name] * (grid.width > 1)
        for name, parts in sheets.items():
            # A cover sheet, one column of text, doesn't cost the only real table the file's name.
            if len(sheets) > 1 and wide != [name]:
                for part in parts:
                    part.label = f"{name}_{part.label}" if part.label else name
        return Contents([part for parts in sheets.values() for part in parts])
