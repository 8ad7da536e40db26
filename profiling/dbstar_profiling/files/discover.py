"""Which files a path stands for, and what kind each is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dbstar_profiling.files.options import path_matches

Kind = Literal["delimited", "json", "workbook", "parquet", "database", "document", "text", "page"]

_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "delimited": (".csv", ".tsv", ".tab", ".psv"),
    "json": (".json", ".jsonl", ".ndjson"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "page": (".html", ".htm"),
    "parquet": (".parquet", ".pq"),
    "database": (".duckdb", ".ddb"),
    "document": (".md", ".markdown", ".rst"),
    # Spreadsheets save tables as .txt too, so its content decides.
    "text": (".txt",),
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}
_CLUTTER = {"target", "dbt_packages", "node_modules", "site-packages", "__pycache__", "__MACOSX"}
# These may well hold data, so passing over them is worth a word.
_UNREAD = {
    *(".zip", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".pdf", ".docx", ".xml"),
    *(".avro", ".orc", ".feather", ".arrow", ".sqlite", ".sqlite3", ".db", ".sav", ".dta", ".numbers"),
}
_ADVICE = "save it as CSV, TSV, JSON, Parquet, Excel, DuckDB, Markdown or text"


@dataclass(frozen=True)
class Source:
    path: Path
    kind: Kind

    @property
    def stem(self) -> str:
        return _uncompressed(self.path).stem


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if is_gzip(path) else path


def find_sources(
    paths: Iterable[Path], cache_dir: Path, exclude: Sequence[str], problems: list[str]
) -> list[Source]:
    """Each file once, in an order that doesn't depend on the order of `paths`."""
    found: dict[object, Source] = {}
    seen_folders = {os.path.realpath(cache_dir)}
    for root in sorted({Path(os.path.abspath(path)) for path in paths}):
        named = not root.is_dir()
        for path in [root] if named else _walk(root, exclude, seen_folders, problems):
            suffix = _uncompressed(path).suffix.lower()
            kind = _KINDS.get(suffix)
            if not kind and not named and suffix not in _UNREAD:
                continue
            if not path.is_file():
                problems.append(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}.")
            elif kind := kind or ("database" if _is_duckdb(path) else None):
                if is_gzip(path) and kind in ("parquet", "database"):
                    problems.append(f"{path} can't be read in place while compressed; gunzip it.")
                else:
                    found.setdefault(os.path.realpath(path), Source(path, kind))
            else:
                problems.append(f"{path} was skipped, as its format isn't one that is read; {_ADVICE}.")
    return sorted(found.values(), key=lambda source: (len(source.path.parts), source.path))


def _walk(folder: Path, exclude: Sequence[str], seen: set[str], problems: list[str]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in seen:
        return
    seen.add(real)
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        problems.append(f"{folder} can't be listed: {error.strerror}.")
        return
    for path in entries:
        # Excel keeps a lock file, ~$NAME, beside an open workbook.
        if path.name.startswith((".", "~$")) or any(path_matches(path, glob) for glob in exclude):
            continue
        if not path.is_dir():
            yield path
        elif path.name not in _CLUTTER and not os.path.exists(path / "pyvenv.cfg"):
            yield from _walk(path, exclude, seen, problems)


def _is_duckdb(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(12)[8:] == b"DUCK"
    except OSError:
        return False
