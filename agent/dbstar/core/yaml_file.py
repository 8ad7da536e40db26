"""YAML that people edit: strict reading with plain errors, and writing that keeps their comments."""

from __future__ import annotations

import datetime as dt
import io
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.core.files import write_file
from dbstar_profiling.naming.similarity import closest

_LARGEST_FILE = 5_000_000
_URL = re.compile(r"\w+://\S+")


class Malformed(DbstarError):
    """A file says something that dbstar can't use."""


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise Malformed("it is over 5 MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Malformed("it isn't UTF-8") from None
    except OSError as error:
        raise Malformed(f"it can't be read ({error.strerror})") from None


def parse(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, RecursionError) as error:
        # The parser's full message quotes the line, which may hold a webhook's URL.
        problem = _URL.sub("…", getattr(error, "problem", None) or "a value can't be read")[:100]
        mark = getattr(error, "problem_mark", None)
        raise Malformed(f"it isn't YAML ({f'line {mark.line + 1}: ' if mark else ''}{problem})") from None


class Fields:
    """One mapping of a document. `place` names it in errors."""

    def __init__(self, value: Any, place: str, known: Sequence[str] | None = None) -> None:
        if value is not None and not isinstance(value, Mapping):
            raise Malformed(f"{place or 'it'} must be a mapping of keys to values")
        self.values: dict[str, Any] = {str(key): item for key, item in (value or {}).items()}
        self._prefix = f"{place}." if place else ""
        for key in self.values:
            if known is not None and key not in known:
                near = closest(key, known)
                advice = f" (did you mean {near[0]}?)" if near else ""
                raise Malformed(f"it has an unknown key, {self._prefix}{_URL.sub('…', key)[:60]}{advice}")

    def text(self, key: str, *, required: bool = False) -> str:
        value = _text(self.values.get(key), self._prefix + key)
        if required and not value.strip():
            raise Malformed(f"{self._prefix}{key} is missing")
        return value

    def number(self, key: str) -> float | None:
        value = self.values.get(key)
        if value is not None and (type(value) not in (int, float) or not -math.inf < value < 1e300):
            raise Malformed(f"{self._prefix}{key} must be a number")
        return None if value is None else float(value)

    def flag(self, key: str) -> bool:
        if not isinstance(value := self.values.get(key, False), bool):
            raise Malformed(f"{self._prefix}{key} must be true or false")
        return value

    def moment(self, key: str) -> dt.datetime | None:
        if not (written := self.text(key)):
            return None
        try:
            moment = dt.datetime.fromisoformat(written)
            return (moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)).astimezone(dt.UTC)
        except (ValueError, OverflowError):
            raise Malformed(f"{self._prefix}{key} must be a time, such as 2025-05-15T07:00:00Z") from None

    def entries(self, key: str) -> list[Any]:
        value = self.values.get(key)
        return [] if value is None else value if isinstance(value, list) else [value]

    def texts(self, key: str) -> list[str]:
        return [_text(item, self._prefix + key) for item in self.entries(key)]

    def mapping(self, key: str, known: Sequence[str] | None = None) -> Fields:
        return Fields(self.values.get(key), self._prefix + key, known)

    def mappings(self, key: str, known: Sequence[str]) -> list[Fields]:
        entries = enumerate(self.entries(key), 1)
        return [Fields(item, f"{self._prefix}{key}[{number}]", known) for number, item in entries]

    def text_mapping(self, key: str) -> dict[str, str]:
        inner = self.mapping(key)
        return {name: inner.text(name) for name in inner.values}


def _text(value: Any, place: str) -> str:
    if isinstance(value, Mapping | list | set | bytes):
        raise Malformed(f"{place} must be text; put it in quotes")
    return "" if value is None else str(value).encode(errors="replace").decode()


def without_empty(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def dump(document: Mapping[str, Any], over: str | None = None) -> str:
    """`over` is the file's present text, whose comments and layout stay wherever the values do."""
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 100_000, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    stream = io.StringIO()
    yaml.dump(_merged(yaml.load(over), parse(over), document) if over else _styled(document), stream)
    if parse(stream.getvalue()) == document:
        return stream.getvalue()
    # A few characters survive only as escapes between double quotes.
    stream, escaping = io.StringIO(), YAML(typ="safe", pure=True)
    escaping.default_style, escaping.allow_unicode, escaping.width = '"', False, yaml.width  # type: ignore[assignment]
    escaping.dump(dict(document), stream)
    return stream.getvalue()


def _merged(node: Any, old: Any, new: Any) -> Any:
    if old == new:
        return node
    if isinstance(old, dict) and isinstance(new, Mapping):
        for key in old.keys() - new.keys():
            del node[key]
        for position, (key, value) in enumerate(new.items()):
            if key in old:
                node[key] = _merged(node[key], old[key], value)
            else:
                node.insert(min(position, len(node)), key, _styled(value))
        return node
    if isinstance(old, list) and isinstance(new, list) and 0 < len(old) <= len(new):
        for position, value in enumerate(old):
            node[position] = _merged(node[position], value, new[position])
        node.extend(map(_styled, new[len(old) :]))
        return node
    return _styled(new)


def _styled(value: Any) -> Any:
    from ruamel.yaml.comments import CommentedSeq
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

    if isinstance(value, Mapping):
        return {key: _styled(item) for key, item in value.items()}
    if isinstance(value, list):
        items = CommentedSeq(map(_styled, value))
        if all(isinstance(item, str) and len(item) < 60 and "\n" not in item for item in value):
            items.fa.set_flow_style()
        return items
    if isinstance(value, str) and not value.replace("\n", "").replace("\t", "").isprintable():
        return DoubleQuotedScalarString(value)
    return LiteralScalarString(value) if isinstance(value, str) and "\n" in value else value


def write_text(path: Path, text: str) -> None:
    """All or nothing, so that a scheduler never reads half a file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DbstarError(
            f"The folder {path.parent} can't be made ({error.strerror}); check its path."
        ) from None
    write_file(path, text.encode())
