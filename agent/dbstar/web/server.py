"""Listens, serves, and stops cleanly."""

from __future__ import annotations

import asyncio
import socket

import uvicorn

from dbstar.agent import Agent
from dbstar.core.errors import DbstarError
from dbstar.web.app import build_app
from dbstar.web.gate import parse_address
from dbstar.web.jobs import Jobs
from dbstar.web.options import ServeOptions

_STOP_SECONDS = 5


class Server(uvicorn.Server):
    """Listening from the moment it is made, so that its link works as soon as it is printed."""

    def __init__(self, agent: Agent, token: str, options: ServeOptions) -> None:
        self._jobs = Jobs(options.max_runs)
        config = uvicorn.Config(
            build_app(agent, self._jobs, token, options),
            # An access log would record the token in the start-up link.
            access_log=False,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        super().__init__(config)
        self._listener = _listen(options.host, options.port)
        self.url = f"http://{_link_host(options.host)}:{self._listener.getsockname()[1]}"
        self.link = f"{self.url}/?token={token}"

    def serve_until_stopped(self) -> None:
        with self._listener:
            self.run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Event streams last as long as their runs, and uvicorn waits for them.
        await asyncio.to_thread(self._jobs.stop, _STOP_SECONDS)
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise DbstarError(
            f"Can't listen on {host} port {port} ({cause}); choose another --port or --host."
        ) from None
    # Connections inherit it. Without it, each small reply waits for the client's delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _link_host(host: str) -> str:
    address = parse_address(host)
    if address and address.is_unspecified:
        host = "127.0.0.1" if address.version == 4 else "::1"
    return f"[{host}]" if ":" in host else host
