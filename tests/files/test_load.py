import os
import subprocess
import sys

import duckdb
import pytest

from dbstar.core.settings import Settings
from dbstar_profiling.files import FileOptions, load_files

CSV = "a,b\n1,2\n"


def test_names_are_stems_made_unique(load, folder):
    names = ["Sales 2024.v2.csv", "x.csv", "X.tsv", "old/x.csv", "a/y.csv", "b/Y.csv", "x_tsv.csv"]
    loaded = load(dict.fromkeys(names, CSV))
    assert {table.source.relative_to(folder).as_posix(): table.name for table in loaded.tables} == {
        "Sales 2024.v2.csv": "Sales 2024.v2",
        "X.tsv": "X",
        "x.csv": "x_csv",
        "x_tsv.csv": "x_tsv",
        "old/x.csv": "old_x",
        "a/y.csv": "a_y",
        "b/Y.csv": "b_Y",
    }


def test_the_order_and_overlap_of_paths_change_nothing(load, folder, tmp_path):
    whole = load({"a/t.csv": CSV, "b/t.csv": CSV})
    assert load_files([folder / "b", folder / "a/t.csv", folder], tmp_path / "cache") == whole


def test_clutter_and_the_cache_are_skipped(load, folder):
    clutter = [".git/a.csv", "target/b.json", "~$c.xlsx", "env/pyvenv.cfg", "env/d.csv", "raw/e.csv", "f.py"]
    load({"t.csv": CSV} | dict.fromkeys(clutter, CSV))
    (folder / "loop").symlink_to(folder)
    for _ in range(2):
        loaded = load_files([folder], folder / "cache", FileOptions(exclude=["raw"]))
        assert ([table.name for table in loaded.tables], loaded.problems) == (["t"], [])


def test_a_missing_path_is_a_problem(tmp_path):
    assert "does not exist" in load_files([tmp_path / "no.csv"], tmp_path / "cache").problems[0]


@pytest.mark.parametrize("stem", ["it's [1]", "a*", "a?", 'say "x"', "{a,b}"])
def test_odd_file_names_mean_only_themselves(tables, folder, tmp_path, stem):
    for name, number in ((stem, 1), ("ab", 2)):
        duckdb.sql(f"SELECT {number} AS n").write_parquet(str(tmp_path / "made.parquet"))
        (folder / "n=9").mkdir(exist_ok=True)
        (tmp_path / "made.parquet").rename(folder / "n=9" / f"{name}.parquet")
    found = tables({f"{stem}j.json": '[{"n": 1}]', "abj.json": '[{"n": 2}]'})
    assert found[stem].rows == found[f"{stem}j"].rows == [(1,)]


def test_parquet_is_used_in_place_and_databases_are_listed(load, folder):
    duckdb.sql("SELECT 1 AS n").write_parquet(str(folder / "p.parquet"))
    for name in ("w.duckdb", "x.db"):
        duckdb.connect(folder / name).close()
    loaded = load()
    assert [table.parquet for table in loaded.tables] == [folder / "p.parquet"]
    assert loaded.databases == [folder / "w.duckdb", folder / "x.db"]


def test_a_warm_call_imports_no_reader(load, folder, tmp_path):
    load({"t.csv": CSV, "j.json": '[{"a": 1}]', "rules.md": "é", "bad.xlsx": "x"})
    script = (
        "import sys; from dbstar_profiling.files import load_files\n"
        "loaded = load_files([sys.argv[1]], sys.argv[2])\n"
        "print(len(loaded.tables), {'duckdb', 'charset_normalizer', 'python_calamine'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, folder, tmp_path / "cache"]
    assert subprocess.check_output(command, text=True).strip() == "2 set()"


def test_a_change_is_seen_even_with_the_same_size_and_time(load, read, folder, tmp_path):
    (before,) = load({"t.csv": CSV}).tables
    status = before.source.stat()
    before.source.write_text("a,b\n3,4\n")
    os.utime(before.source, ns=(status.st_atime_ns, status.st_mtime_ns))
    (after,) = load().tables
    assert after.version != before.version
    assert duckdb.sql(f"FROM {after.scan}").fetchall() == [(3, 4)]
    assert list((tmp_path / "cache").rglob("*.parquet")) == [after.parquet]


@pytest.mark.parametrize("pattern", ["*.parquet", "index.json"])
def test_a_damaged_cache_is_rebuilt(tables, tmp_path, pattern):
    tables({"t.csv": CSV})
    (damaged,) = (tmp_path / "cache").rglob(pattern)
    damaged.write_text("[]")
    assert tables()["t"].rows == [(1, 2)]


def test_settings_apply_file_by_file(load, folder, tmp_path):
    load(dict.fromkeys(["us.csv", "eu/de.csv"], "k,day\na,03/04/2024\n"))
    section = {"date_order": "mdy", "overrides": {"eu/*.csv": {"date_order": "dmy"}}}
    options = Settings(features={"files": section}).section("files", FileOptions)
    loaded = load_files([folder], tmp_path / "cache", options)
    months = {t.name: duckdb.sql(f"SELECT month(day) FROM {t.scan}").fetchall() for t in loaded.tables}
    assert months == {"us": [(3,)], "de": [(4,)]}
