"""Time and memory of loading files, cold and warm, beside DuckDB's own reader on the same CSV files.

python benchmarks/file_loading.py PATH
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import duckdb

from dbstar_profiling.files import load_files
from dbstar_profiling.files.engine import path_literal

MEMORY_TARGET_MB = 1500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a data file or a folder")
    path = parser.parse_args().path
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        loaded = load_files([path], Path(cache))
        cold = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        start = time.perf_counter()
        load_files([path], Path(cache))
        warm = time.perf_counter() - start
        doubts = sum(note.startswith("Ambiguous:") for table in loaded.tables for note in table.notes)
        print(f"{len(loaded.tables)} tables, {doubts} ambiguous readings, {len(loaded.problems)} problems")
        print(f"cold {cold:.2f} s, warm {warm * 1000:.1f} ms")
        verdict = "held" if peak < MEMORY_TARGET_MB else "missed"
        print(f"peak memory {peak:.0f} MB, target under {MEMORY_TARGET_MB} MB: {verdict}")
        if path.suffix == ".csv":
            start = time.perf_counter()
            scan = duckdb.sql(f"FROM read_csv({path_literal(path)}, sample_size = -1)")
            scan.write_parquet(f"{cache}/baseline.parquet")
            ratio = cold / (time.perf_counter() - start)
            print(f"cold is {ratio:.2f}x DuckDB's read_csv to Parquet, with types from all rows")


if __name__ == "__main__":
    main()
