"""Oversized files are refused in plain words, and a damaged cache heals."""

import gzip

import pytest

from dbstar_profiling.files.scratch import scratch_folder


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("line.csv.gz", lambda: gzip.compress(b"a" * 18_000_000, 1), "a line may have 16 MB"),
        ("rules.md.gz", lambda: gzip.compress(b"word\n" * 3_000_000, 1), "a document may have 10 MB"),
        ("deep.json", lambda: "[" * 100_000 + "]" * 100_000, "levels deep"),
        ("long.json", lambda: '{"a": ' + "9" * 5000 + "}", "4,300 digits"),
        ("record.json", lambda: '[{"a": "' + "x" * 40_000_000 + '"}]', "a record may have 16 MB"),
        ("wide.csv", lambda: "a," * 17_000 + "\n" + "1," * 17_000, "the most is 16,384"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_limit_is_named(load, name, content, limit):
    (problem,) = load({name: content()}).problems
    assert limit in problem and "Error" not in problem


def test_a_cached_table_that_is_damaged_is_converted_again(load):
    (table,) = load({"t.csv": "a,b\n1,2\n"}).tables
    table.parquet.write_bytes(bytes(table.parquet.stat().st_size))
    (healed,) = load().tables
    assert healed.parquet.read_bytes().startswith(b"PAR1")


def test_what_a_killed_conversion_left_is_removed_but_not_a_running_ones(load, tmp_path):
    cache = tmp_path / "cache" / "files"
    with scratch_folder(cache) as running:
        (cache / ".scratch-dead").mkdir()
        (cache / ".scratch-dead" / "half.parquet").touch()
        load({"t.csv": "a,b\n1,2\n"})
        assert [path for path in cache.glob(".*") if path.is_dir()] == [running]
    assert list(cache.glob(".*")) == []
