import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from dbstar import DbstarError
from dbstar.core.stores import Database, Format
from dbstar_profiling.atomic import replacing, write_atomically

CREATE = ("CREATE TABLE notes (text TEXT)", "INSERT INTO notes VALUES ('kept')")
WIDEN = ("ALTER TABLE notes ADD COLUMN size INTEGER", "UPDATE notes SET size = length(text)")
DOUBLE = ("UPDATE notes SET size = size * 2",)
PATH = Path("store.sqlite")


def rename(document):
    document["inner"]["new"] = document["inner"].pop("old")


def double(document):
    document["inner"]["new"] *= 2


def contents():
    with closing(sqlite3.connect(PATH)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        return version, database.execute("SELECT * FROM notes").fetchall()


@pytest.mark.parametrize(
    "stored",
    [
        {"inner": {"old": 2}},
        {"version": 1, "inner": {"old": 2}},
        {"version": 2, "inner": {"new": 2}},
        {"version": 3, "inner": {"new": 4}},
    ],
)
def test_a_document_takes_only_the_migrations_that_it_lacks(stored):
    before, form = repr(stored), Format((rename, double))
    assert form.stamped(form.read(stored, "It")) == {"version": 3, "inner": {"new": 4}}
    assert repr(stored) == before


@pytest.mark.parametrize("version", ["1", 0, -1, 1.5, [1], float("inf"), float("nan")])
def test_a_version_that_is_no_version_is_named(version):
    with pytest.raises(DbstarError, match="whole number"):
        Format().read({"version": version}, "It")


def test_a_database_migrates_once_however_many_open_it():
    Database(PATH, [CREATE], "")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: Database(PATH, [CREATE, WIDEN, DOUBLE], ""), range(6)))
    assert contents() == (3, [("kept", 8)])


def test_a_failed_migration_changes_nothing():
    Database(PATH, [CREATE], "")
    with pytest.raises(DbstarError, match=r"no such table.*ask for help"):
        Database(PATH, [CREATE, WIDEN, ("DELETE FROM notes", "DROP TABLE absent")], "ask for help")
    assert contents() == (1, [("kept",)])


def test_a_full_disk_is_told_from_a_damaged_file():
    store = Database(PATH, [CREATE], "move it aside")
    with pytest.raises(DbstarError, match="free some space"), store.connect() as database:
        database.execute("PRAGMA max_page_count = 3")
        database.execute("INSERT INTO notes VALUES (zeroblob(100000))")
    PATH.write_text("not a database, and long enough to be read as one" * 10)
    with pytest.raises(DbstarError, match="move it aside"):
        Database(PATH, [CREATE], "move it aside")


@pytest.mark.parametrize("make", [Path.touch, Path.mkdir])
def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, make):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        make(draft)
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_write_keeps_a_link_and_a_mode_unless_it_is_private(tmp_path):
    path, link = tmp_path / ("n" * 255), tmp_path / "link"
    path.touch()
    path.chmod(0o754)
    link.symlink_to(path)
    write_atomically(link, b"new")
    assert (link.is_symlink(), path.read_bytes(), path.stat().st_mode & 0o777) == (True, b"new", 0o754)
    write_atomically(path, b"secret", private=True)
    assert path.stat().st_mode & 0o777 == 0o600
