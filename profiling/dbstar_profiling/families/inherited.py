"""What people wrote about a family's members holds for the family."""

from __future__ import annotations

import dataclasses

from dbstar_profiling.catalog import Catalog, Family
from dbstar_profiling.metadata import ColumnMetadata, Metadata, TableMetadata


def with_inherited(metadata: Metadata, catalog: Catalog) -> Metadata:
    tables = dict(metadata.tables)
    for table in catalog.families:
        if table.family and any(part.name in tables for part in table.stored):
            tables[table.name] = _inherited(table.family, metadata, tables.get(table.name) or TableMetadata())
    return dataclasses.replace(metadata, tables=tables)


def _inherited(family: Family, metadata: Metadata, own: TableMetadata) -> TableMetadata:
    """The newest member's word counts first. Tests aren't inherited: a key of each isn't a key of all."""
    whole = dataclasses.replace(own, columns=dict(own.columns))
    for member in reversed(family.members):
        if (written := metadata.tables.get(member.table.name)) is None:
            continue
        whole.description = whole.description or written.description
        whole.layer = whole.layer or written.layer
        for name, stored in member.columns.items():
            if stored.name == written.time_column:
                whole.time_column = whole.time_column or name
            if about := written.columns.get(stored.name):
                known = whole.columns.get(name) or ColumnMetadata()
                whole.columns[name] = dataclasses.replace(
                    known,
                    description=known.description or about.description,
                    synonyms=known.synonyms or about.synonyms,
                    personal=known.personal or about.personal,
                )
    return whole
