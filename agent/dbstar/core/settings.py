"""Settings: a flag, then the environment, then `dbstar.toml`."""

from __future__ import annotations

import dataclasses
import datetime as dt
import fnmatch
import os
import tomllib
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dbstar.core.errors import DbstarError
from dbstar.core.stores import Format
from dbstar_profiling.naming.similarity import closest

FILE_NAME = "dbstar.toml"
FORMAT = Format()
# Sections that are read by the feature they belong to, through `Settings.section`.
FEATURE_SECTIONS = ("files", "families", "profile", "snowflake", "dbt", "alerts", "report", "serve", "rows")
_LEAST_MEMORY = 10**7
_ROW_BYTES = 2000

Section = TypeVar("Section")
Month = Literal[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
Sharing = Literal["schema", "statistics", "rows"]
Effort = Literal["quick", "normal", "thorough"]
SHARED = {
    "schema": "names, types and descriptions, and no value from the data",
    "statistics": "the schema and statistics, and no rows",
    "rows": "the schema, statistics and result rows, with personal columns masked",
}


@dataclass(frozen=True)
class Limits:
    """What one run may use."""

    rounds: int = 20
    repairs: int = 3
    tokens: int = 300_000
    reply_tokens: int = 4096
    seconds: float = 1800
    queries: int = 500
    bytes: int = 100 * 10**9
    query_seconds: float = 300
    model_seconds: float = 600
    rows: int = 10_000
    context_tokens: int = 2800
    memory: int = 4 * 10**9
    spill: int = 20 * 10**9
    result_bytes: int | None = None

    def __post_init__(self) -> None:
        if self.rows < 1:
            raise DbstarError("The setting limits.rows must be 1 or more.")
        if self.memory < _LEAST_MEMORY:
            raise DbstarError(
                f"The setting limits.memory is in bytes, and must be {_LEAST_MEMORY:,} or more."
            )

    @property
    def most_result_bytes(self) -> int:
        """Unless it is set it grows with `rows`, so that asking for more rows is enough to get them."""
        return self.result_bytes or max(self.rows, Limits.rows) * _ROW_BYTES


@dataclass(frozen=True)
class Access:
    """What may be read. Patterns are globs, in any case, on the trailing parts of a dotted name."""

    databases: list[str] = field(default_factory=list)
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    exclude_columns: list[str] = field(default_factory=list)
    personal: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)

    def permits(self, parts: Sequence[str]) -> bool:
        included = not self.include or name_matches(parts, self.include)
        return included and not name_matches(parts, self.exclude)


def time_zone(name: str) -> dt.tzinfo:
    try:
        return dt.UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise DbstarError(f"The time zone {name!r} is unknown; use a name such as Europe/London.") from None


def name_matches(parts: Sequence[str], patterns: Iterable[str]) -> bool:
    return any(
        fnmatch.fnmatchcase(".".join(parts[start:]).lower(), pattern.lower())
        for pattern in patterns
        for start in range(len(parts))
        if len(parts) - start == min(len(parts), pattern.count(".") + 1) or start == len(parts) - 1
    )


@dataclass(frozen=True)
class Settings:
    data: list[Path] = field(default_factory=list)
    project_dir: Path | None = None
    profiles_dir: Path | None = None
    target: str | None = None
    manifest: Path | None = None
    connection: str | None = None
    semantic_models: list[Path] = field(default_factory=list)
    model: str | None = None
    critic_model: str | None = None
    base_url: str | None = None
    language: Literal["sql", "snowpark"] = "sql"
    effort: Effort = "normal"
    share_with_model: Sharing | None = None
    timezone: str = "UTC"
    fiscal_year_starts: Month | None = None
    home: Path = Path(".dbstar")
    questions_dir: Path = Path("questions")
    glossary: Path = Path("glossary.yml")
    limits: Limits = field(default_factory=Limits)
    access: Access = field(default_factory=Access)
    features: dict[str, Any] = field(default_factory=dict)

    def section(self, name: str, shape: type[Section]) -> Section:
        """Read one of FEATURE_SECTIONS into a dataclass, refusing unknown keys and wrong types."""
        return read_section(shape, self.features.get(name, {}), f"{name}.")


_ENVIRONMENT = {
    "model": "DBSTAR_MODEL",
    "critic_model": "DBSTAR_CRITIC_MODEL",
    "base_url": "OPENAI_BASE_URL",
    "effort": "DBSTAR_EFFORT",
    "home": "DBSTAR_HOME",
    "share_with_model": "DBSTAR_SHARE_WITH_MODEL",
    "timezone": "DBSTAR_TIMEZONE",
}
_SOURCES = ("data", "project_dir", "connection")


def load_settings(**flags: Any) -> Settings:
    """Merge flags (None where not given) over the environment and the working directory's file."""
    given = {key: value for key, value in flags.items() if value is not None and value != []}
    stored = _read_file(Path(FILE_NAME))
    if any(key in given for key in _SOURCES):
        # Naming a source means that source alone, not that one added to the file's.
        same_project = "project_dir" in given and "project_dir" in stored
        same_project = (
            same_project
            and Path(given["project_dir"]).resolve() == Path(str(stored["project_dir"])).resolve()
        )
        dropped = _SOURCES if same_project else (*_SOURCES, "target", "profiles_dir", "manifest")
        stored = {key: value for key, value in stored.items() if key not in dropped}
    features = {name: stored.pop(name) for name in FEATURE_SECTIONS if name in stored}
    from_environment = {key: os.environ[name] for key, name in _ENVIRONMENT.items() if os.environ.get(name)}
    defaults = {"home": ".dbstar", "questions_dir": "questions", "glossary": "glossary.yml"}
    merged = defaults | stored | from_environment | given
    if "limits" in given and isinstance(stored.get("limits"), dict):
        merged["limits"] = stored["limits"] | dict(given["limits"])
    if not any(merged.get(key) for key in _SOURCES) and Path("dbt_project.yml").is_file():
        merged["project_dir"] = "."
    return dataclasses.replace(read_section(Settings, merged, ""), features=features)


def _read_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as error:
        raise DbstarError(f"{path} can't be read as UTF-8 TOML ({error}); correct the file.") from error
    return FORMAT.read(stored, path)


def read_section(shape: type[Section], values: Any, prefix: str) -> Section:
    if not isinstance(values, Mapping):
        raise DbstarError(f"The setting {prefix.rstrip('.')} must be a [section].")
    hints = typing.get_type_hints(shape)
    hints.pop("features", None)
    for key in values:
        if key not in hints:
            near = closest(key, hints)
            advice = f"did you mean {prefix}{near[0]}?" if near else f"the settings are {', '.join(hints)}."
            raise DbstarError(f"{FILE_NAME} has an unknown setting, {prefix}{key}; {advice}")
    return shape(**{key: _convert(hints[key], value, prefix + key) for key, value in values.items()})


def _convert(hint: Any, value: Any, name: str) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return value if bool in arguments and isinstance(value, bool) else _convert(arguments[0], value, name)
    if origin is list:
        items = value if isinstance(value, list | tuple) else [value]
        return [_convert(arguments[0], item, name) for item in items]
    if origin is dict and isinstance(value, Mapping):
        return {key: _convert(arguments[1], item, f"{name}.{key}") for key, item in value.items()}
    if origin is Literal:
        if value in arguments:
            return value
        raise DbstarError(
            f"The setting {name} must be one of {', '.join(map(str, arguments))}, not {value!r}."
        )
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return read_section(hint, value, f"{name}.")
    if hint is Path and isinstance(value, str | os.PathLike):
        return Path(os.path.expanduser(value)).absolute()
    if hint in (int, float):
        if type(value) in (int, hint) and value >= 0:
            return value
        raise DbstarError(
            f"The setting {name} must be a {'whole ' * (hint is int)}number, 0 or more, not {value!r}."
        )
    if hint is Any or (hint in (str, bool) and isinstance(value, hint)):
        return value
    expected = {str: "text", bool: "true or false", Path: "a path"}.get(hint, "a [section]")
    raise DbstarError(f"The setting {name} must be {expected}, not {value!r}.")
