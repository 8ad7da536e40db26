"""Everything that a dbt project and semantic models say about a catalog, cached until one of them changes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbstar.core.errors import DbstarError
from dbstar.core.settings import Settings, name_matches
from dbstar.dbt.cache import read_cached, write_cached
from dbstar.dbt.semantic_files import SemanticFile
from dbstar_profiling.cache import digest
from dbstar_profiling.catalog import Catalog, ForeignKey
from dbstar_profiling.metadata import (
    ColumnMetadata,
    Dimension,
    Metadata,
    Metric,
    SkippedMetric,
    TableMetadata,
    VerifiedQuery,
)
from dbstar_profiling.row_facts import StatedFigure, StatedRows

if TYPE_CHECKING:
    from dbstar.dbt.artifacts import Artifacts


def read_metadata(
    project: Artifacts | None,
    catalog: Catalog,
    settings: Settings,
    cache_dir: Path,
    files: Sequence[SemanticFile] = (),
) -> Metadata:
    excluded = settings.access.exclude_columns
    tables = [(table.parts, table.reference, list(map(tuple, table.columns))) for table in catalog]
    version = digest(project and project.fingerprint(), files, catalog.dialect, tables, excluded)
    source = digest(settings.project_dir, settings.target, settings.manifest, [file.path for file in files])
    path = cache_dir / "dbt" / f"metadata-{source}.json"
    if stored := read_cached(path, version):
        return _restore(stored)

    from dbstar.dbt.definitions import add_metrics
    from dbstar.dbt.manifest import describe_tables
    from dbstar.dbt.row_meaning import add_row_meanings
    from dbstar.dbt.semantic import add_semantic_models

    metadata = Metadata()
    if project:
        metadata = describe_tables(project.manifest(), catalog)
        add_metrics(metadata, project.semantic_manifest(), catalog)
        add_row_meanings(metadata, project.manifest(), project.semantic_manifest(), catalog)
        metadata.skipped_metrics += project.metrics_not_parsed()
        if settings.manifest and len(catalog) and not metadata.tables:
            raise _mismatch(settings.manifest, project.manifest(), catalog)
    add_semantic_models(metadata, files, catalog)
    for metric in metadata.metrics:
        metric.dimensions = [
            item
            for item in metric.dimensions
            if not (item.column and name_matches((*catalog[item.table].parts, item.column), excluded))
        ]
    metadata.version = version
    write_cached(path, version, dataclasses.asdict(metadata))
    return metadata


def _mismatch(path: Path, manifest: dict[str, Any], catalog: Catalog) -> DbstarError:
    """To go on without it would drop its marks of personal columns, unseen."""
    built = next(
        (node["relation_name"] for node in manifest["nodes"].values() if node.get("relation_name")), "none"
    )
    return DbstarError(
        f"{path} describes no table of this source: it names tables such as {built}, and the source has "
        f"{'.'.join(catalog.tables[0].parts)}. Use the manifest of the target that built this source."
    )


def _restore(stored: dict[str, Any]) -> Metadata:
    def table(fields: dict[str, Any]) -> TableMetadata:
        columns = {name: ColumnMetadata(**column) for name, column in fields["columns"].items()}
        stated = {who: rows(said) for who, said in fields.get("stated_rows", {}).items()}
        return TableMetadata(**fields | {"columns": columns, "stated_rows": stated})

    def rows(fields: dict[str, Any]) -> StatedRows:
        return StatedRows(
            **fields | {"columns": {n: StatedFigure(**f) for n, f in fields["columns"].items()}}
        )

    def link(fields: dict[str, Any]) -> ForeignKey:
        return ForeignKey(**fields | {name: tuple(fields[name]) for name in ("columns", "ref_columns")})

    def metric(fields: dict[str, Any]) -> Metric:
        return Metric(**fields | {"dimensions": [Dimension(**entry) for entry in fields["dimensions"]]})

    return Metadata(
        tables={name: table(fields) for name, fields in stored["tables"].items()},
        relationships=[(link(fields), source) for fields, source in stored["relationships"]],
        metrics=[metric(fields) for fields in stored["metrics"]],
        skipped_metrics=[SkippedMetric(**fields) for fields in stored["skipped_metrics"]],
        verified_queries=[VerifiedQuery(**fields) for fields in stored["verified_queries"]],
        version=stored["version"],
    )
