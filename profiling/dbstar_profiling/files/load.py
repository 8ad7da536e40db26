"""From paths to named tables and documents. With a warm cache it opens no source file."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dbstar_profiling.catalog import SourceFile
from dbstar_profiling.files.cache import Entry
from dbstar_profiling.files.discover import find_sources
from dbstar_profiling.files.engine import parquet_scan
from dbstar_profiling.files.names import file_names
from dbstar_profiling.files.options import FileOptions
from dbstar_profiling.metadata import Document


@dataclass(frozen=True)
class FileTable:
    name: str
    parquet: Path
    source: Path
    version: str
    """Changes whenever the table may have."""
    notes: list[str]
    """What was set aside or converted. A doubt starts with "Ambiguous:" and quotes its columns."""
    origin: SourceFile

    @property
    def scan(self) -> str:
        """DuckDB SQL to put after FROM, whatever characters the path holds."""
        return parquet_scan(self.parquet)


@dataclass
class LoadedFiles:
    tables: list[FileTable] = field(default_factory=list)
    databases: list[Path] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unread: list[SourceFile] = field(default_factory=list)
    """The files that gave no table because they couldn't be read."""


def load_files(paths: Iterable[Path], cache_dir: Path, options: FileOptions | None = None) -> LoadedFiles:
    """Read files and folders. A file that can't be read is named in `problems` and stops nothing."""
    options = options or FileOptions()
    cache_dir = Path(cache_dir).absolute() / "files"
    loaded = LoadedFiles()
    table_names: list[tuple[str, Path]] = []
    document_names: list[tuple[str, Path]] = []
    converter = None
    with contextlib.ExitStack() as stack:
        for source in find_sources(paths, cache_dir, options.exclude, loaded.problems):
            path = source.path
            if source.kind == "database":
                loaded.databases.append(path)
                continue
            reading = options.for_file(path)
            try:
                entry = Entry(cache_dir, path, reading)
                contents = entry.read()
                if contents is None:
                    from dbstar_profiling.files.convert import Converter

                    converter = converter or stack.enter_context(contextlib.closing(Converter(cache_dir)))
                    contents = entry.build(
                        functools.partial(converter.convert, source, reading), converter.scratch
                    )
            except OSError as error:
                # Not cached: a full disk or a missing permission may be put right.
                loaded.problems.append(f"{path} can't be read: {error}.")
                loaded.unread.append(SourceFile(path, source.stem))
                continue
            loaded.problems += [f"{path} {problem}" for problem in contents.problems]
            if any(problem.startswith("can't be read") for problem in contents.problems):
                loaded.unread.append(SourceFile(path, source.stem))
            if contents.text is not None:
                loaded.documents.append(Document(path.name, contents.text))
                document_names.append((path.name, path))
            for part in contents.parts:
                parquet = entry.folder / part.file if part.file else path
                title = f"{source.stem}_{part.label}" if part.label else source.stem
                origin = SourceFile(path, title, part.empty_columns, part.doubts)
                notes = [*(doubt.note for doubt in part.doubts), *part.notes]
                loaded.tables.append(FileTable("", parquet, path, entry.version, notes, origin))
                table_names.append((title, path))
    for document, name in zip(loaded.documents, file_names(document_names, "/"), strict=True):
        document.name = name
    named = zip(loaded.tables, file_names(table_names, "_"), strict=True)
    loaded.tables = [dataclasses.replace(table, name=name) for table, name in named]
    return loaded
