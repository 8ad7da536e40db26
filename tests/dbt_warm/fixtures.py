"""Most of a small dbt command is spent in starting up, so the tests fork one that has started already."""

import contextlib
import functools
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from dbstar.dbt import runner

HERE = Path(__file__).parent
COLD_COMMAND = runner.dbt_command


@pytest.fixture(scope="session", autouse=True)
def warm_dbt():
    with contextlib.ExitStack() as stack:
        # A socket's path must be short, and pytest's own folders have long ones.
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}

        @functools.cache
        def start():
            with socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as listener:
                server = subprocess.Popen(
                    [sys.executable, "-P", HERE / "server.py", str(listener.fileno()), folder],
                    env=environment | {"DO_NOT_TRACK": "1", "PYTHONUTF8": "1"},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[listener.fileno()],
                )
            stack.enter_context(server)
            return [sys.executable, "-I", "-S", str(HERE / "client.py"), f"{folder}/socket"]

        def command(executable, project_dir):
            return COLD_COMMAND(executable, project_dir) if executable else start()

        if sys.platform == "linux" and not os.environ.get("DBSTAR_TEST_COLD_DBT"):
            stack.enter_context(pytest.MonkeyPatch.context()).setattr(runner, "dbt_command", command)
        yield


@pytest.fixture
def cold_dbt(monkeypatch):
    """Starts dbt as users get it."""
    monkeypatch.setattr(runner, "dbt_command", COLD_COMMAND)
