"""The page itself: one HTML file for every address, which its scripts then fill in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).parent / "static"
_PAGE_PATH = re.compile(r"/((runs|data|history|saved|reports|glossary)(/.*)?)?", re.DOTALL)
# Browsers refuse a module of the wrong type, and Windows's registry can give Python wrong types.
_MEDIA_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}


def is_page(path: str) -> bool:
    return _PAGE_PATH.fullmatch(path) is not None


def page(status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return HTMLResponse((STATIC / "index.html").read_bytes(), status, headers)


class Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Kept but checked on each load, so that an upgrade never mixes old modules with new.
        response.headers["Cache-Control"] = "no-cache"
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            response.headers["Content-Type"] = media_type
        return response
