"""What every request passes first: Host, Origin, token and size. It also sets the security headers."""

from __future__ import annotations

import hmac
import ipaddress
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dbstar.web.options import ServeOptions
from dbstar.web.pages import is_page, page
from dbstar.web.responses import refusal

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "frame-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Unlike no-referrer, it lets the browser name this origin in a POST.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_COOKIE_SECONDS = 30 * 24 * 3600


def is_loopback(host: str) -> bool:
    address = parse_address(host)
    return address.is_loopback if address else host == "localhost"


def parse_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _host_name(authority: str) -> str:
    try:
        return "" if set("@/\\?#") & set(authority) else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


class Gate:
    """Closed by default: only the page's own static files, which hold no data, need no token."""

    def __init__(self, app: ASGIApp, token: str, options: ServeOptions) -> None:
        self._app = app
        self._token = token
        self._max_bytes = options.max_request_bytes
        self._names = {_host_name(name) for name in (options.host, *options.allowed_hosts)} - {""}
        self._is_exposed = not is_loopback(options.host)
        # Cookies are shared among a host's ports, so each token has its own, or two servers would clash.
        self._cookie_name = "dbstar-" + hmac.digest(token.encode(), b"name", "sha256").hex()[:8]
        self._cookie_value = hmac.digest(token.encode(), b"session", "sha256").hex()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        has_link = request.method == "GET" and _same(request.query_params.get("token", ""), self._token)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if has_link:
                    headers.append("Set-Cookie", self._cookie(request))
            await send(message)

        try:
            outcome = self._turn_away(request, has_link) or await self._read_body(request)
        except ClientDisconnect:
            return
        if isinstance(outcome, Response):
            await outcome(scope, receive, send_with_headers)
        else:
            await self._app(scope, _replaying(outcome, receive), send_with_headers)

    def _turn_away(self, request: Request, has_link: bool) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "")
        if not self._knows(_host_name(host)):
            return refusal(400, f"This server doesn't answer to {host!r}; add it to serve.allowed_hosts.")
        if _is_from_another_site(request, host):
            return refusal(403, "Requests from other sites are refused; use the page that dbstar serves.")
        if has_link and "text/html" in request.headers.get("accept", ""):
            return _without_token(request)
        if has_link or path.startswith("/static/") or self._is_signed_in(request):
            return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if request.method == "GET" and is_page(path):
            # The empty page asks for the link. It also gets in someone who came from another site, whose
            # Strict cookie is withheld from this request but not from the page's own.
            return page(401, challenge)
        advice = "open the link that `dbstar serve` printed, or send `Authorization: Bearer TOKEN`"
        return refusal(401, f"The token is missing or wrong; {advice}.", challenge)

    def _knows(self, name: str) -> bool:
        # DNS rebinding needs a name, so a server on the network may be reached by any of its addresses.
        return is_loopback(name) or name in self._names or bool(self._is_exposed and parse_address(name))

    def _is_signed_in(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer" and _same(given.strip(), self._token)
        return is_bearer or _same(request.cookies.get(self._cookie_name, ""), self._cookie_value)

    def _cookie(self, request: Request) -> str:
        is_secure = request.headers.get("x-forwarded-proto", request.scope["scheme"]) == "https"
        flags = f"Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Strict" + "; Secure" * is_secure
        return f"{self._cookie_name}={self._cookie_value}; {flags}"

    async def _read_body(self, request: Request) -> bytes | Response:
        """Counted as it arrives, since a chunked body declares no length."""
        declared, body = request.headers.get("content-length", ""), bytearray()
        if not declared.isdecimal() or int(declared) <= self._max_bytes:
            async for chunk in request.stream():
                body += chunk
                if len(body) > self._max_bytes:
                    break
            else:
                return bytes(body)
        return refusal(413, f"The request is over {self._max_bytes:,} bytes (serve.max_request_bytes).")


def _is_from_another_site(request: Request, host: str) -> bool:
    """Another port of this host counts as another site here, though SameSite cookies don't see it so."""
    origin = request.headers.get("origin")
    if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
        return True
    is_link_to_page = request.headers.get("sec-fetch-dest") == "document" and is_page(request.scope["path"])
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link_to_page


def _without_token(request: Request) -> Response:
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    # With two leading slashes the path would name another host.
    path = "/" + quote(request.scope["path"].lstrip("/"))
    return RedirectResponse(f"{path}?{query}" if query else path, 303)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
