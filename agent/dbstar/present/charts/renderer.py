"""Renders charts in a child process, since the JavaScript engine aborts its process if memory is short."""

from __future__ import annotations

import atexit
import base64
import contextlib
import json
import subprocess
import sys
import threading
from typing import Any, Literal

from dbstar.core.errors import ChartError

_SECONDS = 60
# A line in for each chart, and a line out. It ends when its input closes, as it does if this process dies.
_WORKER = """
import base64, json, sys, vl_convert
for line in sys.stdin.buffer:
    kind, chart = json.loads(line)
    if kind == "png":
        image = vl_convert.vegalite_to_png(chart, scale=2, allowed_base_urls=[])
    else:
        image = vl_convert.vegalite_to_svg(chart, allowed_base_urls=[]).encode(errors="replace")
    print(base64.b64encode(image).decode(), flush=True)
"""


class _Renderer:
    """The child is kept between charts, since starting it costs far more than drawing one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def render(self, specification: dict[str, Any], kind: Literal["svg", "png"]) -> bytes:
        with self._lock:
            reply = b""
            try:
                with contextlib.suppress(OSError):
                    reply = self._exchange(json.dumps([kind, specification]).encode() + b"\n")
            finally:
                # After Ctrl-C too, or the next chart would get this one's reply.
                if not reply.endswith(b"\n"):
                    self._stop()
        if not reply.endswith(b"\n"):
            raise ChartError(
                "The chart can't be drawn, as its renderer stopped; it needs memory and no `ulimit -v`. "
                "The answer itself stands."
            )
        return base64.b64decode(reply)

    def _exchange(self, request: bytes) -> bytes:
        if self._child is None or self._child.poll() is not None:
            self._stop()
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        child = self._child
        assert child.stdin and child.stdout
        timer = threading.Timer(_SECONDS, child.kill)
        timer.start()
        try:
            child.stdin.write(request)
            child.stdin.flush()
            return child.stdout.readline()
        finally:
            timer.cancel()

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            with contextlib.suppress(OSError), child:
                child.kill()


render = _Renderer().render
