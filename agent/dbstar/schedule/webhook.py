"""Posts one alert. A webhook's URL is a secret, so nothing here returns, raises or logs any part of it."""

from __future__ import annotations

import http.client
import json
import os
import re
import urllib.error
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from dbstar.core.errors import DbstarError
from dbstar.saved.rules import VARIABLE, Rule, check_url

DEFAULT_VARIABLE = "DBSTAR_WEBHOOK_URL"
_LONGEST_TEXT = 3500
_MENTION = re.compile(r"@(?=(?:channel|here|all|everyone)\b)", re.IGNORECASE)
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


def url_for(rule: Rule, options: AlertOptions) -> str:
    written = rule.webhook or os.environ.get(DEFAULT_VARIABLE) or options.webhook
    if not written:
        raise DbstarError(f"No webhook is set; set {DEFAULT_VARIABLE}, or give the alert a webhook.")
    if (variable := VARIABLE.fullmatch(written)) and not (written := os.environ.get(variable[1], "")):
        raise DbstarError(f"The environment variable {variable[1]} is not set; put the webhook's URL in it.")
    check_url(written.strip())
    return written.strip()


def body_for(payload: Mapping[str, Any], url: str, format: str | None) -> dict[str, Any]:
    """`text` is safe for a chat service in both formats; the other fields are as the data has them."""
    headline = "is no longer verified" if payload["kind"] == "unverified" else f"met: {payload['condition']}"
    lines = [f"dbstar: {payload['name']} {headline}", payload["question"][:300], *payload["details"]]
    # One line each, so that a cell can't pose as a line of the alert.
    text = "\n".join(" ".join(line.split()) for line in lines)[:_LONGEST_TEXT]
    text += f"\n{payload['status']} ({payload['basis']}); run {payload['run_id']}, alert {payload['id']}"
    text = _MENTION.sub("@\u2060", text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
    chat = {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    is_slack = format == "slack" if format else urlsplit(url).hostname == "hooks.slack.com"
    return chat if is_slack else {**payload, **chat}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def post(url: str, alert_id: str, body: Mapping[str, Any], timeout: float) -> Failure | None:
    headers = {"Content-Type": "application/json", "Idempotency-Key": alert_id, "User-Agent": "dbstar"}
    proxies = urllib.request.ProxyHandler({} if urlsplit(url).hostname in _LOOPBACK else None)
    request = urllib.request.Request(url, json.dumps(body).encode(), headers, method="POST")
    try:
        urllib.request.build_opener(proxies, _NoRedirects).open(request, timeout=timeout or None).close()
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
        kind = type(cause if isinstance(cause, Exception) else error).__name__
        return Failure(f"The webhook can't be reached ({kind}).")
    return None
