"""The child process that compiles Snowpark code, and the JSON lines exchanged with it."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import IO, Any

from dbstar.core.errors import DbstarError, StepError
from dbstar.snowpark.isolation import CHILD, Isolation, environment, python_command

SECONDS = 15
MEGABYTES = 1024
_START_SECONDS = 120
_MAX_LINE = 2_000_000

Message = dict[str, Any]


class Compiler:
    """Importing Snowpark is slow, so one process stays warm and forks a fresh copy for each step."""

    def __init__(self, isolation: Isolation) -> None:
        self._isolation = isolation
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.Queue[bytes] = queue.Queue()
        atexit.register(self.close)

    def run(
        self, request: Message, answer: Callable[[Message], Message], seconds: float = SECONDS
    ) -> Message:
        """Compile one step. `answer` replies to the child's questions about tables and columns."""
        with self._lock:
            try:
                if self._process is None or self._process.poll() is not None:
                    self._start()
                return self._converse(request | {"seconds": seconds, "megabytes": MEGABYTES}, answer, seconds)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        with contextlib.suppress(OSError):
            if process.poll() is None and sys.platform != "win32":
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
        process.wait()
        with contextlib.suppress(OSError):
            if process.stdin:
                process.stdin.close()

    def _start(self) -> None:
        self.close()
        self._process = subprocess.Popen(
            [*self._isolation.prefix, *python_command(), "-m", f"{CHILD.name}.main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment(),
            cwd=os.path.abspath(os.sep),
            start_new_session=True,
        )
        self._lines = queue.Queue()
        threading.Thread(target=_read_lines, args=(self._process.stdout, self._lines), daemon=True).start()
        greeting = self._receive(time.monotonic() + _START_SECONDS)
        if not greeting or not greeting.get("ready"):
            reason = (greeting or {}).get("error", "it gave no reply")
            raise DbstarError(
                f"Snowpark's compiler can't start ({reason}); reinstall dbstar, or use --language sql."
            )

    def _converse(self, request: Message, answer: Callable[[Message], Message], seconds: float) -> Message:
        deadline = time.monotonic() + seconds
        outcome: Message = {}
        self._send(request)
        while message := self._receive(deadline):
            if "finished" in message and outcome:
                if not message["finished"]:
                    self.close()
                return outcome
            if "finished" in message:
                break
            if "question" in message:
                self._send(answer(message))
            else:
                outcome = message
        raise StepError(
            f"The code went over its limit of {seconds:g} seconds or {MEGABYTES} MB; "
            "it should only describe a DataFrame, without long loops."
        )

    def _send(self, message: Message) -> None:
        # If the child has died, the next read says so.
        with contextlib.suppress(OSError):
            if self._process and self._process.stdin:
                self._process.stdin.write(json.dumps(message).encode() + b"\n")
                self._process.stdin.flush()

    def _receive(self, deadline: float) -> Message | None:
        try:
            message = json.loads(self._lines.get(timeout=deadline - time.monotonic()))
        except (queue.Empty, ValueError):
            return None
        return message if isinstance(message, dict) else None


def _read_lines(stream: IO[bytes], lines: queue.Queue[bytes]) -> None:
    with stream:
        while (line := stream.readline(_MAX_LINE)).endswith(b"\n"):
            lines.put(line)
    lines.put(b"")
