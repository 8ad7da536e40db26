"""The data that benchmarks share: the `sql_qa` databases and questions, and generated TPC-H."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Database:
    collection: str
    """The set it belongs to, such as `spider1_dev`."""
    name: str
    directory: Path

    @property
    def files(self) -> list[Path]:
        """The tables alone. The folder also holds the declared keys, which would leak answers."""
        return sorted(self.directory.glob("*.parquet"))

    def declared_keys(self) -> dict[str, Any]:
        """The `primary_keys` and `foreign_keys` of the original schema."""
        return json.loads((self.directory / "keys.json").read_text(encoding="utf-8"))


def databases(sql_qa: Path, collections: Iterable[str] | None = None) -> Iterator[Database]:
    for collection in _collections(sql_qa, collections):
        for directory in sorted(collection.iterdir()):
            if any(directory.glob("*.parquet")):
                yield Database(collection.name, directory.name, directory)


def questions(
    sql_qa: Path, collections: Iterable[str] | None = None
) -> Iterator[tuple[Database, dict[str, Any]]]:
    """Questions whose reference SQL gives the same result on DuckDB as on its original engine."""
    for collection in _collections(sql_qa, collections):
        listing = collection / "questions.jsonl"
        for line in listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []:
            question = json.loads(line)
            if question.get("duckdb_status") == "match":
                yield Database(collection.name, question["db"], collection / question["db"]), question


def _collections(sql_qa: Path, names: Iterable[str] | None) -> list[Path]:
    if names is None:
        return sorted(path for path in sql_qa.iterdir() if path.is_dir())
    return [sql_qa / name for name in names]


def tpch_parquet(folder: Path, scale: float) -> Path:
    """A folder of TPC-H Parquet files under `folder`, generated on first use."""
    target = folder / f"sf{scale:g}"
    if not target.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder))
        generator = shutil.which("tpchgen-cli", path=Path(sys.executable).parent) or "tpchgen-cli"
        subprocess.run([generator, "parquet", "-s", f"{scale:g}", "--output-dir", partial], check=True)
        partial.rename(target)
    return target


def tpch_duckdb(folder: Path, scale: float) -> Path:
    """The same tables in a DuckDB file, with no constraints declared."""
    import duckdb

    target = folder / f"tpch_sf{scale:g}.duckdb".replace(".", "_", f"{scale:g}".count("."))
    if not target.is_file():
        files = sorted(tpch_parquet(folder, scale).glob("*.parquet"))
        partial = target.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        with duckdb.connect(partial) as connection:
            for file in files:
                connection.execute(f"CREATE TABLE {file.stem} AS FROM read_parquet(?)", [str(file)])
        partial.rename(target)
    return target
