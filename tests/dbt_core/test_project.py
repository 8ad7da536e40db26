import fcntl
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from dbstar.core.errors import Cancelled, DbstarError
from dbstar.core.meter import Meter, metered
from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject

PROFILE = """
shop:
  target: "{{ env_var('SHOP_TARGET', 'dev') }}"
  outputs:
    dev: {type: duckdb, path: shop.duckdb, threads: "{{ env_var('SHOP_THREADS', '1') | as_number }}"}
    prod: {type: snowflake, user: "007", password: "{{ env_var('SHOP_PASSWORD') }}"}
"""
# It ignores an interrupt, and its child holds a lock for as long as it lives.
STUBBORN = """
import fcntl, os, signal, time
signal.signal(signal.SIGINT, signal.SIG_IGN)
if os.fork() == 0:
    lock = open("lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    open("started", "w").close()
time.sleep(120)
"""


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    folder = tmp_path / "my shop"
    (folder / "models").mkdir(parents=True)
    (folder / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (folder / "profiles.yml").write_text(PROFILE)
    (folder / "models/orders.sql").write_text("select {{ env_var('SHOP_SIZE', '1') }} as id")
    return folder


def open_project(directory, **flags):
    return DbtProject(load_settings(project_dir=directory, **flags))


def with_executable(directory, script, **flags):
    path = directory / "own-dbt"
    path.write_text(f"#!{sys.executable}\n{script}")
    path.chmod(0o755)
    (directory.parent / "dbstar.toml").write_text('[dbt]\nexecutable = "./own-dbt"\n')
    return open_project(directory, **flags)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_unlocked(directory):
    with open(directory / "lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def test_only_the_chosen_target_is_rendered(directory, monkeypatch):
    assert open_project(directory).target() == {
        "type": "duckdb",
        "path": str(directory / "shop.duckdb"),
        "threads": 1,
    }
    monkeypatch.setenv("SHOP_TARGET", "prod")
    with pytest.raises(DbstarError, match="needs the environment variable SHOP_PASSWORD"):
        open_project(directory).target()
    monkeypatch.setenv("SHOP_PASSWORD", "0123")
    assert open_project(directory).target() == {"type": "snowflake", "user": "007", "password": "0123"}


def test_where_profiles_are_looked_for(directory, tmp_path, monkeypatch):
    home = tmp_path / "user/.dbt"
    home.mkdir(parents=True)
    (home / "profiles.yml").write_text(PROFILE)
    (tmp_path / "profiles.yml").write_text("another_project: {}")
    assert open_project(directory).profiles_dir == directory
    (directory / "profiles.yml").unlink()
    assert open_project(directory).profiles_dir == home
    monkeypatch.setenv("DBT_PROFILES_DIR", str(tmp_path))
    with pytest.raises(DbstarError, match="no profile named 'shop'"):
        open_project(directory).target()
    assert open_project(directory, profiles_dir=home).profiles_dir == home


def test_wrong_set_ups_name_their_cause(directory, tmp_path):
    with pytest.raises(DbstarError, match=r"has no dbt_project\.yml"):
        open_project(tmp_path)
    with pytest.raises(DbstarError, match="its targets are: dev, prod"):
        open_project(directory, target="test").target()
    (directory / "profiles.yml").write_text("shop:\n  password: 'hunter2\n")
    with pytest.raises(DbstarError, match="not valid YAML") as raised:
        open_project(directory).target()
    assert "hunter2" not in str(raised.value)


def test_the_fingerprint_follows_what_shapes_the_manifest(directory, monkeypatch):
    project = open_project(directory)
    seen = [project.fingerprint()]
    (directory / "notes.txt").write_text("unrelated")
    monkeypatch.setenv("UNRELATED", "1")
    assert project.fingerprint() == seen[0]
    for change in (
        lambda: monkeypatch.setenv("SHOP_SIZE", "2"),
        lambda: (directory / "models/more.sql").write_text("select 1"),
        lambda: (directory / "models/more.sql").rename(directory / "models/other.sql"),
        lambda: (directory / "profiles.yml").write_text(PROFILE.replace("shop.duckdb", "new.duckdb")),
    ):
        change()
        assert project.fingerprint() not in seen
        seen.append(project.fingerprint())


def test_parsing_is_cached_and_leaves_the_project_alone(directory, monkeypatch, cold_dbt):
    before = set(directory.rglob("*"))
    assert "model.shop.orders" in open_project(directory).manifest()["nodes"]
    assert set(directory.rglob("*")) == before
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert "model.shop.orders" in open_project(directory).manifest()["nodes"]
    (directory / "models/broken.sql").write_text("select * from {{ ref('nowhere') }}")
    with pytest.raises(DbstarError, match=r"doesn't parse.*broken\.sql.*'nowhere'") as raised:
        open_project(directory).manifest()
    assert "\n" not in str(raised.value)


def test_selected_results_are_joined_to_the_manifest(directory):
    (directory / "models/bad.sql").write_text("select missing from {{ ref('orders') }}")
    (directory / "models/skipped.sql").write_text("select 1 as id")
    project = open_project(directory)
    run = project.run(["build"], select=["+bad", "skipped"], exclude=["skipped"])
    assert [(result.node["name"], result.status) for result in run.results] == [
        ("orders", "success"),
        ("bad", "error"),
    ]
    (failure,) = run.failures
    assert (run.exit_status, failure.node["original_file_path"]) == (1, "models/bad.sql")
    assert '"shop"."main"."orders"' in failure.compiled_code
    assert "missing" in run.error
    assert run.output.startswith("Running with dbt")
    assert sorted(project.select(["orders+"])) == ["model.shop.bad", "model.shop.orders"]
    with pytest.raises(DbstarError, match="not a dbt selector"):
        project.select(["--full-refresh"])


def test_the_projects_own_executable_runs_elsewhere_with_secrets_hidden(directory, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "hunter2")
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "sesame")
    script = "import os, sys\nprint(os.getcwd(), *sys.argv[1:], 'hunter2', 'sesame')\nsys.exit(2)"
    project = with_executable(directory, script, target="prod")
    copy, artifacts = tmp_path / "copy", tmp_path / "artifacts"
    copy.mkdir()
    artifacts.mkdir()
    (artifacts / "run_results.json").write_text('{"results": [{"unique_id": "old", "status": "success"}]}')
    run = project.run(["build"], project_dir=copy, profiles_dir=copy, target="scratch", target_path=artifacts)
    assert run.output.startswith(f"{copy} build --project-dir={copy} --profiles-dir={copy} --target=scratch")
    assert run.output.endswith("***** *****\n")
    assert (run.succeeded, run.results) == (False, [])
    (directory / "own-dbt").unlink()
    with pytest.raises(DbstarError, match=r"correct dbt\.executable"):
        project.run(["build"])


def test_the_time_limit_stops_dbt(directory):
    with pytest.raises(DbstarError, match=r"`dbt build` was stopped after 0\.5 seconds"):
        with_executable(directory, STUBBORN).run(["build"], timeout=0.5)
    wait_for(lambda: not (directory / "lock").exists() or is_unlocked(directory))


def test_cancelling_ends_the_whole_process_group(directory):
    meter = Meter()
    canceller = threading.Thread(
        target=lambda: (wait_for((directory / "started").exists), meter.cancellation.cancel())
    )
    canceller.start()
    with metered(meter), pytest.raises(Cancelled):
        with_executable(directory, STUBBORN).run(["build"])
    canceller.join()
    wait_for(lambda: is_unlocked(directory))


def test_dbt_does_not_outlive_a_killed_caller(directory):
    with_executable(directory, STUBBORN)
    script = (
        "import sys; from dbstar.dbt.project import DbtProject;"
        "from dbstar.core.settings import load_settings;"
        "DbtProject(load_settings(project_dir=sys.argv[1])).run(['build'])"
    )
    environment = os.environ | {"TMPDIR": str(directory)}
    with subprocess.Popen([sys.executable, "-c", script, directory], env=environment) as caller:
        wait_for((directory / "started").exists)
        caller.send_signal(signal.SIGKILL)
    wait_for(lambda: is_unlocked(directory))
