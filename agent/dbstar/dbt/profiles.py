"""Finds and renders a dbt profile without importing dbt, which takes seconds."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from dbstar.core.errors import DbstarError
from dbstar_profiling.engines import ENGINES

_SECRET_KEY = re.compile(r"password|passphrase|secret|token|private_key$", re.IGNORECASE)
# dbt reads `.env` once it is running, so there these have no effect.
_STARTS_UP = re.compile(r"PYTHON|LD_|DYLD_")
_SECRET_PREFIX = "DBT_ENV_SECRET"
# Hiding every occurrence of a shorter value would garble the text, and show where the secret fits.
_SHORTEST_SECRET = 4
_WITHOUT_PROFILE = "Questions need no profile with --manifest, beside --connection or --data."


class NoProfile(DbstarError):
    """As in a project that runs on the dbt platform."""


@dataclass(frozen=True)
class Target:
    profile: str
    name: str
    values: dict[str, Any] = field(repr=False)


def environment_of(project_dir: Path) -> dict[str, str]:
    """The shell's variables over the project's `.env`, as dbt 1.12 has them. dbstar's own aren't changed."""
    path = project_dir / ".env"
    if not path.is_file():
        return dict(os.environ)
    from dotenv import dotenv_values

    try:
        stored = dotenv_values(path, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError):
        raise DbstarError(f"{path} can't be read as UTF-8 text; check the file.") from None
    kept = {name: value for name, value in stored.items() if value is not None and not _STARTS_UP.match(name)}
    return kept | dict(os.environ)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except OSError as error:
        raise DbstarError(f"{path} can't be read ({error.strerror}); check the path.") from None
    except (yaml.YAMLError, ValueError) as error:
        # The library's own message quotes the line, which in a profile may hold a password.
        mark = getattr(error, "problem_mark", None)
        place = f" near line {mark.line + 1}" if mark else ""
        raise DbstarError(f"{path} is not valid YAML{place}; correct the file.") from None


def find_profiles_dir(project_dir: Path, profile: str, given: Path | None) -> Path:
    """The first folder that has this profile: in dbt's order, with the project's own folder added."""
    environment = environment_of(project_dir)
    named = environment.get("DBT_ENGINE_PROFILES_DIR") or environment.get("DBT_PROFILES_DIR")
    if given:
        folders = [given]
    elif named:
        folders = [Path(named).expanduser().absolute(), project_dir]
    else:
        folders = list(dict.fromkeys([project_dir, Path.cwd(), Path.home() / ".dbt"]))
    present = [folder for folder in folders if (folder / "profiles.yml").is_file()]
    if not present:
        places = " or ".join(map(str, folders))
        raise NoProfile(
            f"There is no profiles.yml in {places}; pass --profiles-dir with its folder. {_WITHOUT_PROFILE}"
        )
    for folder in present:
        if profile in _mapping(read_yaml(folder / "profiles.yml")):
            return folder
    raise NoProfile(
        f"{present[0] / 'profiles.yml'} has no profile named {profile!r}, which the project uses; "
        f"add it or pass --profiles-dir. {_WITHOUT_PROFILE}"
    )


def read_target(profiles_dir: Path, profile: str, name: str | None, project_dir: Path) -> Target:
    """Only the chosen target is rendered, so the others' environment variables needn't be set."""
    path = profiles_dir / "profiles.yml"
    entry = _mapping(_mapping(read_yaml(path)).get(profile))
    environment = environment_of(project_dir)
    name = name or environment.get("DBT_ENGINE_TARGET") or environment.get("DBT_TARGET")
    name = name or str(render(entry.get("target", "default"), path, environment))
    outputs = _mapping(entry.get("outputs"))
    if name not in outputs:
        known = ", ".join(map(str, outputs)) or "none"
        raise DbstarError(
            f"The profile {profile!r} in {path} has no target {name!r}; its targets are: {known}."
        )
    values = render(_mapping(outputs[name]), path, environment)
    if not values.get("type"):
        raise DbstarError(f"The target {name!r} in {path} has no `type`; set it to snowflake or duckdb.")
    if values["type"] in ENGINES and ENGINES[values["type"]].is_local:
        values["path"] = _database_path(str(values.get("path") or ":memory:"), project_dir)
    return Target(profile, name, values)


def render(value: Any, source: Path, variables: Mapping[str, str] | None = None) -> Any:
    """Evaluate the Jinja in a value from dbt's YAML. `variables` default to those of `source`'s folder."""
    if isinstance(value, dict):
        return {key: render(item, source, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [render(item, source, variables) for item in value]
    if isinstance(value, str) and ("{{" in value or "{%" in value):
        return _render_text(value, source, variables or environment_of(source.parent))
    return value


def secrets_in(target: Mapping[str, Any], variables: Mapping[str, str]) -> list[str]:
    """Values that must never be shown: the target's credentials, and dbt's secret variables."""
    from_environment = [value for name, value in variables.items() if name.startswith(_SECRET_PREFIX)]
    return [*_credentials(target), *from_environment]


def hide(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret.strip()) >= _SHORTEST_SECRET:
            text = text.replace(secret, "*****")
    return text


def _credentials(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _credentials(item, str(name))
    elif isinstance(value, list):
        for item in value:
            yield from _credentials(item, key)
    elif value and not isinstance(value, bool) and _SECRET_KEY.search(key):
        yield str(value)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _database_path(path: str, project_dir: Path) -> str:
    is_file = not re.match(r":memory:|[a-z][a-z0-9]+:", path)
    return str(project_dir / Path(path).expanduser()) if is_file else path


def _render_text(text: str, source: Path, variables: Mapping[str, str]) -> Any:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    def env_var(name: str, default: Any = None) -> Any:
        if name not in variables and default is None:
            raise DbstarError(f"{source} needs the environment variable {name}; set it.")
        return variables.get(name, default)

    def var(name: str, default: Any = None) -> Any:
        if default is None:
            raise DbstarError(f"{source} needs the dbt variable {name}; give it a default there.")
        return default

    typed: list[Any] = []

    def as_type(value: Any) -> Any:
        typed.append(yaml.safe_load(str(value)))
        return value

    environment = SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
    environment.filters.update(as_text=str, as_bool=as_type, as_number=as_type, as_native=as_type)
    try:
        rendered = environment.from_string(text).render(env_var=env_var, var=var)
    except DbstarError:
        raise
    except Exception as error:
        # A template can raise anything, and the message may quote a secret.
        raise DbstarError(
            f"{source} has Jinja that can't be evaluated ({type(error).__name__}); try `dbt debug`."
        ) from None
    return typed[-1] if typed else rendered
