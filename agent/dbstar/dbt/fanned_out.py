"""The models that the last audit found fanned out. Their rows alone may not show it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from dbstar.dbt.cache import read_cached, write_cached
from dbstar.dbt.manifest import Node, node_table
from dbstar_profiling.catalog import Catalog
from dbstar_profiling.metadata import Metadata

_KEY = "fanned out"


def remember(cache_dir: Path, manifest: Node, audited: Iterable[str], faults: Mapping[str, str]) -> None:
    """`faults` are by model name. Any other model that was audited is cleared."""
    names = set(audited)
    known = {key: entry for key, entry in _read(cache_dir).items() if entry["name"] not in names}
    for key, node in manifest["nodes"].items():
        if node["resource_type"] == "model" and node["name"] in faults:
            known[key] = {"name": node["name"], "sql": node["checksum"], "fault": faults[node["name"]]}
    write_cached(_path(cache_dir), _KEY, known)


def recall(metadata: Metadata, cache_dir: Path, manifest: Callable[[], Node], catalog: Catalog) -> None:
    """A finding holds until its model is edited or audited again."""
    for key, entry in _read(cache_dir).items():
        node = manifest()["nodes"].get(key)
        table = node_table(node, catalog) if node and node["checksum"] == entry["sql"] else None
        if table and table.name in metadata.tables:
            metadata.tables[table.name].fanned_out = entry["fault"]


def _read(cache_dir: Path) -> dict[str, dict[str, str]]:
    return read_cached(_path(cache_dir), _KEY) or {}


def _path(cache_dir: Path) -> Path:
    return cache_dir / "dbt" / "fanned-out.json"
