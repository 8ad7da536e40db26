import importlib
import socket
import subprocess
import sys

import pytest

from dbstar.core.errors import StepError
from dbstar.snowpark.isolation import Isolation, environment, isolation, python_command
from dbstar.snowpark.process import Compiler

module = importlib.import_module("dbstar.snowpark.isolation")


def contained(program):
    command = [*isolation().prefix, *python_command(), "-c", program]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)


def test_the_environment_holds_no_credentials(monkeypatch):
    monkeypatch.setenv("SNOWFLAKE_PASSWORD", "marker")
    shown = contained("import os; print(os.environ)").stdout
    assert "PYTHONHASHSEED" in shown
    assert "marker" not in shown


def test_files_are_out_of_reach_where_that_is_claimed(tmp_path):
    (tmp_path / "key").write_text("marker")
    done = contained(f"print(open({str(tmp_path / 'key')!r}).read())")
    assert ("marker" not in done.stdout) == isolation().files


def test_the_network_is_out_of_reach_where_that_is_claimed():
    with socket.create_server(("127.0.0.1", 0)) as server:
        done = contained(f"import socket; socket.create_connection({server.getsockname()!r}, 5)")
    assert (done.returncode != 0) == isolation().network


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_missing_containment_is_admitted(platform, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    # Installed, but forbidden to do its work.
    monkeypatch.setattr(module.shutil, "which", lambda name: sys.executable)
    found = isolation.__wrapped__()
    assert found == Isolation((), network=False, files=False, memory=platform == "linux")
    assert "but not network, files" in found.description


def test_limits_end_a_step_and_the_next_one_still_compiles():
    compiler = Compiler(Isolation((), network=False, files=False, memory=False))

    def compile_step(code, seconds=60):
        return compiler.run({"code": code, "ignore_case": False}, lambda question: {"error": "none"}, seconds)

    try:
        if sys.platform == "linux":
            assert "memory limit" in compile_step("x = 'a' * 2**31")["error"]
        with pytest.raises(StepError, match=r"limit of 0\.2 seconds"):
            compile_step("for n in range(10**12): pass", 0.2)
        assert compile_step("result = session.sql('SELECT 1')") == {"sql": "SELECT 1"}
    finally:
        compiler.close()
