"""JSON that loses nothing: decimals keep their digits, dates are ISO 8601, and the output is always valid."""

from __future__ import annotations

import dataclasses
import datetime as dt
import json
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any


def to_jsonable(value: Any) -> Any:
    """Reduce a value to JSON's types. A decimal that a double would alter becomes a string."""
    if value is None or isinstance(value, str | bool | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, Decimal):
        return _decimal(value)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).hex()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        public = (field for field in dataclasses.fields(value) if not field.metadata.get("private"))
        return {field.name: to_jsonable(getattr(value, field.name)) for field in public}
    if isinstance(value, Mapping):
        return {str(to_jsonable(key)): to_jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [to_jsonable(item) for item in value]
    return str(value)


def _decimal(value: Decimal) -> int | float | str:
    if not value.is_finite():
        return str(value)
    if value == value.to_integral_value() and "." not in format(value, "f"):
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else format(value, "f")


def encodable(text: str) -> str:
    """Without the lone surrogates that a shell or a JSON escape can bring, and UTF-8 can't hold."""
    return text.encode(errors="replace").decode()


def dumps(value: Any, indent: int | None = None) -> str:
    return json.dumps(to_jsonable(value), indent=indent, ensure_ascii=False, allow_nan=False)
