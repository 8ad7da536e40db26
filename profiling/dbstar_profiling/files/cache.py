"""What each source file became, kept until the file or its options change."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from dbstar_profiling.cache import file_stamp
from dbstar_profiling.catalog import Doubt
from dbstar_profiling.files.options import ReadOptions

# Raise it whenever a reader would give a different table for the same file.
FORMAT_VERSION = 4


@dataclass
class Part:
    """One table of a file."""

    label: str
    """What tells it from the file's other tables: a sheet, a key or a number."""
    file: str
    """The Parquet file's name in the cache; empty if the source is read in place."""
    notes: list[str]
    stamp: list[int] = field(default_factory=list)
    """Of that file as it was written, so that damage to it is noticed."""
    doubts: list[Doubt] = field(default_factory=list)
    empty_columns: list[str] = field(default_factory=list)


@dataclass
class Contents:
    parts: list[Part] = field(default_factory=list)
    text: str | None = None
    problems: list[str] = field(default_factory=list)


class Entry:
    """The cache's place for one source file."""

    def __init__(self, cache_dir: Path, source: Path, options: ReadOptions) -> None:
        self.version = _digest(f"{FORMAT_VERSION} {source} {file_stamp(source)} {options}")
        self.folder = cache_dir / _digest(str(source))
        self._index = self.folder / "index.json"

    def read(self) -> Contents | None:
        try:
            stored = json.loads(self._index.read_bytes())
            if (stored["format"], stored["version"]) != (FORMAT_VERSION, self.version):
                return None
            parts = [Part(**part) for part in stored["parts"]]
            for part in parts:
                part.doubts = [Doubt(**cast("dict[str, Any]", doubt)) for doubt in part.doubts]
            if any(part.file and file_stamp(self.folder / part.file) != part.stamp for part in parts):
                return None
            return Contents(parts, stored["text"], stored["problems"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def build(self, convert: Callable[[Path], Contents], scratch_root: Path) -> Contents:
        """Run `convert` in a scratch folder and move its files in, so that no reader sees half a file."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch_root) as name:
            scratch = Path(name)
            contents = convert(scratch)
            for number, part in enumerate(contents.parts):
                if part.file:
                    written = scratch / part.file
                    part.file = f"{self.version}-{number}.parquet"
                    part.stamp = file_stamp(written.replace(self.folder / part.file))
            stored = {"format": FORMAT_VERSION, "version": self.version, **dataclasses.asdict(contents)}
            (scratch / "index.json").write_text(json.dumps(stored), encoding="ascii")
            (scratch / "index.json").replace(self._index)
        for old in self.folder.glob("*.parquet"):
            if not old.name.startswith(self.version):
                with contextlib.suppress(OSError):
                    old.unlink()
        return contents


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]
