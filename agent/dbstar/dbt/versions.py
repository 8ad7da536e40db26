"""What differs between versions of dbt."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.dbt.profiles import read_yaml
from dbstar_profiling.metadata import SkippedMetric

# The first with unit tests and --exclude-resource-type.
_OLDEST = (1, 8)
_NEEDS_NEWER_DBT = (
    "it is written under its model, in the YAML that needs dbt 1.12; name such a dbt as dbt.executable, "
    "or pass the manifest.json that one wrote as --manifest"
)


def too_old(manifest: Mapping[str, Any]) -> str | None:
    """Why the dbt that wrote `manifest` can't run dbstar's dbt commands; None if it can."""
    version = str(manifest.get("metadata", {}).get("dbt_version", ""))
    found = re.match(r"(\d+)\.(\d+)", version)
    if not found or (int(found[1]), int(found[2])) >= _OLDEST:
        return None
    return (
        f"The project's dbt is {version}, and dbstar's dbt commands need 1.8 or later; upgrade it, or unset "
        "dbt.executable to use dbstar's own. Questions work as they are."
    )


def metrics_not_parsed(files: Iterable[Path], manifest: Mapping[str, Any]) -> Iterator[SkippedMetric]:
    """Before 1.12, dbt passes over the metrics that are written under a model."""
    disabled = (node for nodes in (manifest.get("disabled") or {}).values() for node in nodes)
    parsed = {node["name"] for node in (*manifest.get("metrics", {}).values(), *disabled)}
    for path in files:
        if path.suffix in (".yml", ".yaml") and b"metrics" in path.read_bytes():
            with contextlib.suppress(DbstarError):
                for model in _entries(read_yaml(path), "models"):
                    for metric in _entries(model, "metrics"):
                        if (name := metric.get("name")) and name not in parsed:
                            yield SkippedMetric(str(name), str(metric.get("label") or ""), _NEEDS_NEWER_DBT)


def _entries(document: Any, key: str) -> list[dict[str, Any]]:
    entries = document.get(key) if isinstance(document, dict) else None
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
