"""How results and refusals are sent."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from dbstar.core.jsonable import to_jsonable

# Charts and reports hold text from the data and need inline styles. Sandboxed, they run no script and
# have no origin from which to call the API.
DOCUMENT_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)


def to_json(value: Any) -> str:
    """ASCII only, so that no text, however malformed, fails to encode."""
    return json.dumps(to_jsonable(value), allow_nan=False, separators=(",", ":"))


class Json(Response):
    """The command line's JSON. FastAPI's own encoder would round decimals and send private fields."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content).encode()


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return Json({"detail": detail}, status, headers)


def sandboxed(content: str | bytes, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Security-Policy": DOCUMENT_POLICY})


def download(content: bytes, file_name: str) -> Response:
    """`file_name` must hold no text from a user or from the data."""
    disposition = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return Response(content, media_type="application/octet-stream", headers=disposition)
