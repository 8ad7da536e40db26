"""The strongest containment that this system gives a child process, found by trying it."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CHILD = Path(__file__).resolve().parent / "child"
_SYSTEM = ("/usr/lib", "/usr/lib64", "/usr/local/lib", "/lib", "/lib64", "/etc/ld.so.cache")


@dataclass(frozen=True)
class Isolation:
    """What the operating system enforces. The allow-lists and the time limit hold everywhere."""

    prefix: tuple[str, ...]
    network: bool
    files: bool
    memory: bool

    @property
    def description(self) -> str:
        limits = {"network": self.network, "files": self.files, "memory": self.memory}
        held = ", ".join(["time", *(name for name, enforced in limits.items() if enforced)])
        missing = ", ".join(name for name, enforced in limits.items() if not enforced)
        if not missing:
            return f"Snowpark code runs with no credentials; the system restricts {held}."
        advice = " Install bubblewrap, with user namespaces on, to contain it." if self.memory else ""
        return (
            f"Snowpark code is given no credentials; the system restricts {held}, but not {missing}.{advice}"
        )


@cache
def isolation() -> Isolation:
    if not sys.platform.startswith("linux"):
        return Isolation((), network=False, files=False, memory=False)
    if (bubblewrap := shutil.which("bwrap")) and _works(prefix := _bubblewrap(bubblewrap)):
        return Isolation(prefix, network=True, files=True, memory=True)
    if (unshare := shutil.which("unshare")) and _works(prefix := (unshare, "--user", "--net")):
        return Isolation(prefix, network=True, files=False, memory=True)
    return Isolation((), network=False, files=False, memory=True)


def python_command() -> list[str]:
    """The interpreter, with no site customisation and nothing imported from the working directory."""
    return [os.path.realpath(sys.executable), "-S", "-s", "-B", "-P"]


def environment() -> dict[str, str]:
    """Not the parent's, where credentials live. The fixed hash seed keeps the SQL the same each time."""
    needed = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
    return needed | {
        "PYTHONPATH": os.pathsep.join([str(CHILD.parent), *_libraries()]),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "HOME": "/nonexistent",
        "USERPROFILE": "/nonexistent",
        "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
    }


def _libraries() -> list[str]:
    found = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    spec = importlib.util.find_spec("snowflake")
    found += [str(Path(place).parent) for place in (spec and spec.submodule_search_locations) or []]
    return list(dict.fromkeys(os.path.abspath(entry) for entry in found))


def _bubblewrap(program: str) -> tuple[str, ...]:
    interpreter = Path(python_command()[0])
    python = [interpreter, interpreter.parent.parent / "pyvenv.cfg", Path(sys.base_prefix).resolve() / "lib"]
    visible = [*_SYSTEM, *map(str, python), str(Path(os.__file__).parent), *_libraries(), str(CHILD)]
    mounts = [word for path in dict.fromkeys(visible) for word in ("--ro-bind-try", path, path)]
    return (program, "--unshare-all", "--cap-drop", "ALL", *mounts, "--dev", "/dev", "--remount-ro", "/")


def _works(prefix: tuple[str, ...]) -> bool:
    # Containers and hardened kernels often have the program but forbid what it does.
    command = [*prefix, *python_command(), "-c", "import ssl"]
    try:
        done = subprocess.run(
            command, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0
