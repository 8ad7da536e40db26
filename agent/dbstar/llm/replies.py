"""Typed replies, and how to find one in what a model really sends."""

from __future__ import annotations

import json
import re
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from dbstar.core.jsonable import encodable

_FENCE = re.compile(r"```[ \t]*([\w+-]*)[ \t]*\r?\n(.*?)```", re.DOTALL)
_STATEMENT_START = re.compile(
    r"^[ \t]*(?:\(\s*)*(?:SELECT\b|WITH\s+(?:RECURSIVE\s+)?\S+\s*(?:\([^)]*\)\s*)?AS\b)", re.I | re.M
)
_PORTABLE_KEYWORDS = ("type", "properties", "items", "enum", "const", "$ref", "$defs")


class UnreadableReply(Exception):
    """The model answered, but not with what was asked for."""


class Reply(BaseModel):
    """Fields with defaults may be left out by servers that don't enforce the schema."""

    @classmethod
    def from_prose(cls, text: str) -> Self | None:
        """The reply's meaning when it isn't JSON, for the kinds of reply where that is safe to tell."""
        return None

    @classmethod
    def strict_schema(cls) -> dict[str, Any]:
        return dict(_strict(cls.model_json_schema()))

    @classmethod
    def read(cls, text: str) -> Self:
        text = without_reasoning(text)
        problem = "it holds no JSON object, or a malformed one"
        # A model that corrects itself puts the intended object last.
        for candidate in reversed(_json_objects(text)):
            try:
                given = {key: value for key, value in candidate.items() if value is not None}
                return cls.model_validate(json.loads(encodable(json.dumps(given, ensure_ascii=False))))
            except ValidationError as error:
                first = error.errors()[0]
                problem = f"{'.'.join(map(str, first['loc'])) or 'reply'}: {first['msg']}"
                if candidate.keys() & cls.model_fields.keys():
                    raise UnreadableReply(problem) from None
        if (reply := cls.from_prose(text)) is not None:
            return reply
        raise UnreadableReply(problem)


def _strict(schema: Any) -> Any:
    """OpenAI's strict mode wants every field required and no others allowed. Claude's refuses bounds such as
    `minLength`, so those are left to the reading of the reply."""
    if not isinstance(schema, dict):
        return schema
    strict = {key: value for key, value in schema.items() if key in _PORTABLE_KEYWORDS}
    for key in ("properties", "$defs"):
        if key in strict:
            strict[key] = {name: _strict(value) for name, value in strict[key].items()}
    if "items" in strict:
        strict["items"] = _strict(strict["items"])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        strict["anyOf"] = list(map(_strict, choices))
    if "properties" in strict:
        strict |= {"required": list(strict["properties"]), "additionalProperties": False}
    return strict


def without_reasoning(text: str) -> str:
    """Drop `<think>` blocks. Servers may omit the opening tag, and a cut-off reply the closing one."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        text = re.split(r"</think(?:ing)?>", text, flags=re.IGNORECASE)[-1]
        return re.split(r"<think(?:ing)?>", text, flags=re.IGNORECASE)[0].strip()
    return text


def _json_objects(text: str) -> list[dict[str, Any]]:
    objects = []
    decoder, position = json.JSONDecoder(strict=False), 0
    while match := re.compile(r'\{\s*"').search(text, position):
        try:
            value, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            # What follows is inside a broken object, and what came before may be what it corrects.
            return []
        objects.append(value)
    return objects


def find_code(text: str) -> tuple[str, str] | None:
    """The language and text of the code that a prose reply means, or None if it has none or is cut off."""
    if text.count("```") % 2:
        return None
    for label, body in reversed(_FENCE.findall(text)):
        if label.lower() in ("python", "py") and re.search(r"^result\s*=", body, re.MULTILINE):
            return "snowpark", body.strip()
        if label.lower() != "json" and _STATEMENT_START.search(body):
            return "sql", body.strip()
    if "```" in text or text.lstrip().startswith("{") or not (start := _STATEMENT_START.search(text)):
        return None
    return "sql", _before_prose(text[start.start() :].strip())


def _before_prose(text: str) -> str:
    """An unfenced statement ends at its semicolon, or at a blank line followed by a sentence."""
    for match in re.finditer(
        r"'(?:[^']|'')*'|\"[^\"]*\"|--[^\n]*|(;|\n\s*\n(?=[A-Z][a-z]*:? [a-z]+ [a-z]))", text
    ):
        follows = text[match.end() :].split(maxsplit=1)[:1]
        if match[1] == ";" or (match[1] and follows[0].lower() not in _CLAUSES):
            return text[: match.start()].strip()
    return text


_CLAUSES = {
    "select", "from", "where", "group", "order", "having", "qualify", "limit", "union", "except", "intersect",
    "join", "left", "right", "full", "inner", "cross", "on", "and", "or", "case", "when", "else",
}  # fmt: skip
