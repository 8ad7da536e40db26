"""The `[serve]` settings."""

from __future__ import annotations

from dataclasses import dataclass, field

from dbstar.core.errors import DbstarError


@dataclass(frozen=True)
class ServeOptions:
    host: str = "127.0.0.1"
    port: int = 8642
    allowed_hosts: list[str] = field(default_factory=list)
    """Names by which browsers reach the server, beside loopback and `host`."""
    max_runs: int = 32
    max_request_bytes: int = 65_536

    def __post_init__(self) -> None:
        if not self.host.strip():
            raise DbstarError("The host to serve on is empty; give an address such as 127.0.0.1.")
        if not 0 <= self.port <= 65_535:
            raise DbstarError(f"The port must be from 0 to 65535, not {self.port}.")
        for name in ("max_runs", "max_request_bytes"):
            if getattr(self, name) < 1:
                raise DbstarError(f"The setting serve.{name} must be 1 or more.")
