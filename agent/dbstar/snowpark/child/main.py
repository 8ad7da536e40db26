"""The child's loop: import Snowpark once, then compile each step in a fork with its own limits."""

from __future__ import annotations

import contextlib
import json
import math
import os
import sys
from typing import Any

# Unused in compiling, slow to import, and some of them start threads, which a fork would lose.
_UNWANTED = ("pandas", "pyarrow", "numpy", "polars", "modin", "opentelemetry", "keyring")
_FORBIDDEN_EVENTS = ("socket.", "subprocess.", "os.system", "os.exec", "os.posix_spawn", "os.fork", "ctypes.")


def send(message: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def ask(question: dict[str, Any]) -> Any:
    send(question)
    return json.loads(sys.stdin.readline())


def restrict(seconds: float, megabytes: int) -> None:
    if sys.platform != "win32":
        import resource

        for limit, value in (
            (resource.RLIMIT_AS, megabytes * 2**20),
            (resource.RLIMIT_CPU, math.ceil(seconds) + 1),
            (resource.RLIMIT_FSIZE, 0),
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_NPROC, 0),
        ):
            # macOS refuses some of these, and a lower limit may be in force already.
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(limit, (value, value))

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith(_FORBIDDEN_EVENTS):
            raise PermissionError(f"{event} isn't allowed")

    sys.addaudithook(audit)


def main() -> None:
    sys.modules.update(dict.fromkeys(_UNWANTED))  # type: ignore[arg-type]
    try:
        from .program import compile_step
        from .session import offline_session

        session = offline_session(ask)
    except Exception as error:
        return send({"error": f"{type(error).__name__}: {error}"})
    send({"ready": True})
    while line := sys.stdin.readline():
        request = json.loads(line)
        can_fork = sys.platform != "win32"
        if can_fork and (worker := os.fork()):
            os.waitpid(worker, 0)
            send({"finished": True})
            continue
        try:
            restrict(request["seconds"], request["megabytes"])
            send(compile_step(request["code"], session, request["ignore_case"]))
            if not can_fork:
                send({"finished": False})
        finally:
            os._exit(0)


if __name__ == "__main__":
    main()
