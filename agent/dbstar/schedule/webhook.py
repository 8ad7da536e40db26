"""Posts one alert. A webhook's URL is a secret, so no more than its domain is ever shown."""

from __future__ import annotations

import http.client
import json
import os
import re
import socket
import threading
import urllib.error
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from dbstar.core.errors import DbstarError
from dbstar.saved.rules import VARIABLE, Rule, check_url

DEFAULT_VARIABLE = "DBSTAR_WEBHOOK_URL"
_LONGEST_TEXT = 3500
_MENTION = re.compile(r"@(?=(?:channel|here|all|everyone)\b)", re.IGNORECASE)
_HEADLINES = {
    "unverified": "is no longer verified",
    "answer": "as of {as_of} ({status})",
    "test": "is testing its alert: {condition}",
}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True, repr=False)
class AlertOptions:
    """The `[alerts]` section of dbstar.toml."""

    webhook: str = ""
    format: Literal["json", "slack"] | None = None
    timeout_seconds: float = 10
    keep_days: float = 30


@dataclass
class Failure:
    reason: str
    is_passing: bool = True
    """Whether it may clear by itself, and would meet any other alert to the same webhook."""
    wait: float = 0
    is_slow: bool = False
    """Whether it used up its time, so that trying again at once would hold up the other questions."""


def url_for(rule: Rule, options: AlertOptions) -> str:
    written = rule.webhook or os.environ.get(DEFAULT_VARIABLE) or options.webhook
    if not written:
        raise DbstarError(f"No webhook is set; set {DEFAULT_VARIABLE}, or give the alert a webhook.")
    if (variable := VARIABLE.fullmatch(written)) and not (written := os.environ.get(variable[1], "")):
        raise DbstarError(f"The environment variable {variable[1]} is not set; put the webhook's URL in it.")
    check_url(written.strip())
    return written.strip()


def destination(rule: Rule, options: AlertOptions) -> str:
    written = rule.webhook or (
        f"${DEFAULT_VARIABLE}" if os.environ.get(DEFAULT_VARIABLE) else options.webhook
    )
    if not written:
        return "no webhook"
    variable = VARIABLE.fullmatch(written)
    place = f"${variable[1]}" if variable else "its file" if rule.webhook else "dbstar.toml"
    try:
        host = urlsplit(url_for(rule, options)).hostname or ""
    except DbstarError:
        return f"the webhook in {place}"
    # Some services put the secret in the first part of the host's name.
    return f"{host if host[-1:].isdigit() else '.'.join(host.split('.')[-2:])} (the webhook in {place})"


def body_for(payload: Mapping[str, Any], url: str, format: str | None) -> dict[str, Any]:
    """`text` is safe for a chat service in both formats; the other fields are as the data has them."""
    headline = _HEADLINES.get(payload["kind"], "met: {condition}").format_map(payload)
    lines = [f"dbstar: {payload['name']} {headline}", payload["question"][:300], *payload["details"]]
    lines += payload.get("table", [])
    # One line each, so that a cell can't pose as a line of the alert.
    text = "\n".join(" ".join(line.split()) for line in lines)[:_LONGEST_TEXT]
    if payload["run_id"]:
        text += f"\n{payload['status']} ({payload['basis']}); run {payload['run_id']}, alert {payload['id']}"
    text = _MENTION.sub("@\u2060", text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
    chat = {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    is_slack = format == "slack" if format else urlsplit(url).hostname == "hooks.slack.com"
    return chat if is_slack else {**payload, **chat}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class _Deadline(urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
    """A socket's own timeout is for each read, so a reply that drips would never reach it."""

    def __init__(self) -> None:
        super().__init__()
        self._connections: list[http.client.HTTPConnection] = []
        self.has_passed = False

    def do_open(self, http_class: Any, req: urllib.request.Request, **options: Any) -> Any:
        def connect(*arguments: Any, **named: Any) -> Any:
            self._connections.append(http_class(*arguments, **named))
            return self._connections[-1]

        return super().do_open(connect, req, **options)

    def hang_up(self) -> None:
        self.has_passed = True
        for connection in self._connections:
            with suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)


def post(url: str, alert_id: str, body: Mapping[str, Any], timeout: float) -> Failure | None:
    headers = {"Content-Type": "application/json", "Idempotency-Key": alert_id, "User-Agent": "dbstar"}
    proxies = urllib.request.ProxyHandler({} if urlsplit(url).hostname in _LOOPBACK else None)
    request = urllib.request.Request(url, json.dumps(body).encode(), headers, method="POST")
    deadline, seconds = _Deadline(), min(timeout or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX)
    timer = threading.Timer(seconds, deadline.hang_up)
    timer.start()
    try:
        urllib.request.build_opener(proxies, deadline, _NoRedirects).open(
            request, timeout=timeout or None
        ).close()
    except urllib.error.HTTPError as error:
        error.close()
        wait = error.headers.get("Retry-After", "")
        redirect = ", a redirect, which is never followed" if 300 <= error.code < 400 else ""
        return Failure(
            f"The webhook answered HTTP {error.code}{redirect}.",
            error.code >= 500 or error.code in (408, 429),
            float(wait[:5]) if wait.isdecimal() else 0,
        )
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None)
        cause = cause if isinstance(cause, Exception) else error
        if deadline.has_passed or isinstance(cause, TimeoutError):
            return Failure(
                f"The webhook didn't answer in {timeout:g} seconds (alerts.timeout_seconds).", is_slow=True
            )
        if isinstance(cause, ConnectionRefusedError):
            return Failure("The webhook can't be reached: it refused the connection.")
        return Failure(f"The webhook can't be reached ({type(cause).__name__}).")
    finally:
        timer.cancel()
    return None
