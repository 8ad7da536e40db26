"""Runs dbt as a child process that can't outlive its time limit, a cancellation or this process."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar.core.meter import current_meter

# On an interrupt dbt cancels its warehouse queries, which would otherwise go on costing money.
_GRACE_SECONDS = 3
# dbt's imports make so many objects that collecting garbage takes a fifth of a small build.
_LAUNCHER = """
import atexit, gc
gc.set_threshold(500_000)
atexit.register(gc.freeze)
from dbt.cli.main import cli
cli(prog_name="dbt")
"""
# Its input closes when this process dies, even by SIGKILL.
_WATCHDOG = f"""
import os, signal, sys, time
sys.stdin.read()
os.killpg(int(sys.argv[1]), signal.SIGINT)
time.sleep({_GRACE_SECONDS})
os.killpg(int(sys.argv[1]), signal.SIGKILL)
"""


def dbt_command(executable: str | None, project_dir: Path) -> list[str]:
    if not executable:
        # -P keeps the project's own folders from shadowing Python packages.
        return [sys.executable, "-P", "-c", _LAUNCHER]
    path = Path(executable).expanduser()
    found = shutil.which(project_dir / path) if os.sep in executable else None
    found = found or shutil.which(path)
    if found is None:
        raise DbstarError(
            f"The dbt executable {executable} doesn't exist or can't be run; correct dbt.executable."
        )
    return [os.path.abspath(found)]


def run_process(
    command: Sequence[str], cwd: Path, environment: Mapping[str, str], timeout: float, label: str
) -> tuple[int, str]:
    """Return the exit status and all that was printed. A `timeout` of 0 means no limit."""
    cancellation = current_meter().cancellation
    # A file rather than a pipe, which a surviving grandchild could hold open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise DbstarError(
                f"{command[0]} can't be started ({error.strerror}); check dbt.executable."
            ) from None
        with _watched(process):
            try:
                with cancellation.stopping(lambda: _end(process)):
                    process.wait(timeout or None)
            except subprocess.TimeoutExpired:
                raise DbstarError(
                    f"`{label}` was stopped after {timeout:g} seconds; raise the setting dbt.timeout_seconds."
                ) from None
            finally:
                _end(process)
        cancellation.check()
        output.seek(0)
        return process.returncode, output.read().decode(errors="replace")


def _end(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            try:
                os.killpg(process.pid, signal.SIGINT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_GRACE_SECONDS)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def _watched(process: subprocess.Popen[bytes]) -> Iterator[None]:
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()
