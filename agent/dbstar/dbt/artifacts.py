"""Where dbt's metadata comes from: a project that dbstar parses, or a manifest that some other dbt wrote."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, Protocol

from dbstar.core.errors import DbstarError
from dbstar_profiling.cache import digest, file_stamp
from dbstar_profiling.metadata import SkippedMetric

LARGEST_MANIFEST = 10**9
# From dbt 1.5. Earlier ones keep tests and metrics in other shapes.
_OLDEST_SCHEMA = 9


class Artifacts(Protocol):
    def name(self) -> str:
        """The project's name."""

    def manifest(self) -> dict[str, Any]: ...

    def semantic_manifest(self) -> dict[str, Any]: ...

    def fingerprint(self) -> str:
        """Changes with anything that can change the manifest."""

    def metrics_not_parsed(self) -> list[SkippedMetric]: ...


class ManifestFile:
    """Needs no dbt run and no profile, so it serves platform and mesh projects."""

    def __init__(self, path: Path) -> None:
        self.path = path / "manifest.json" if path.is_dir() else path
        self._semantic_path = self.path.with_name("semantic_manifest.json")
        self._read: tuple[str, dict[str, Any]] = ("", {})

    def name(self) -> str:
        return str(self.manifest()["metadata"].get("project_name") or self.path.parent.name)

    def fingerprint(self) -> str:
        if not self.path.is_file():
            raise DbstarError(f"There is no file at {self.path}; point --manifest at dbt's manifest.json.")
        return digest(
            [(path, file_stamp(path)) for path in (self.path, self._semantic_path) if path.is_file()]
        )

    def manifest(self) -> dict[str, Any]:
        if self._read[0] != (fingerprint := self.fingerprint()):
            self._read = (fingerprint, _checked(_read_json(self.path), self.path))
        return self._read[1]

    def metrics_not_parsed(self) -> list[SkippedMetric]:
        return []

    def semantic_manifest(self) -> dict[str, Any]:
        if self._semantic_path.is_file():
            return _read_json(self._semantic_path)
        manifest = self.manifest()
        return {
            "semantic_models": list(manifest.get("semantic_models", {}).values()),
            "metrics": list(manifest.get("metrics", {}).values()),
            "project_configuration": {
                "time_spine_table_configurations": [],
                "time_spines": [spine for node in manifest["nodes"].values() if (spine := _time_spine(node))],
            },
        }


def _read_json(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_MANIFEST:
            raise DbstarError(f"{path} is over {LARGEST_MANIFEST // 10**9} GB, the most that is read.")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise DbstarError(f"{path} can't be read ({error.strerror}); check the path.") from None
    except (ValueError, RecursionError):
        raise DbstarError(f"{path} isn't whole JSON; fetch it again, or run `dbt parse`.") from None
    return document if isinstance(document, dict) else {}


def _checked(manifest: dict[str, Any], path: Path) -> dict[str, Any]:
    about = manifest.get("metadata")
    schema = (
        re.search(r"manifest/v(\d+)", str(about.get("dbt_schema_version")))
        if isinstance(about, dict)
        else None
    )
    if not schema or not isinstance(manifest.get("nodes"), dict):
        raise DbstarError(f"{path} isn't a dbt manifest; give the manifest.json that dbt writes to target/.")
    if int(schema[1]) < _OLDEST_SCHEMA:
        raise DbstarError(f"{path} was written by a dbt older than 1.5; run `dbt parse` with a newer one.")
    return {"sources": {}, **manifest}


def _time_spine(node: dict[str, Any]) -> dict[str, Any] | None:
    if declared := node.get("time_spine"):
        column = declared["standard_granularity_column"]
        grain = node["columns"][column]["granularity"]
    elif node["name"] == "metricflow_time_spine":
        column, grain = "date_day", "day"
    else:
        return None
    relation = {name: node[name] for name in ("alias", "database", "relation_name")}
    return {
        "node_relation": {**relation, "schema_name": node["schema"]},
        "primary_column": {"name": column, "time_granularity": grain},
        "custom_granularities": (declared or {}).get("custom_granularities") or [],
    }
