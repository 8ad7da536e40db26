"""Declared keys. INFORMATION_SCHEMA doesn't name their columns, so they come from SHOW."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dbstar.warehouse.snowflake.session import Record, Session
from dbstar.warehouse.snowflake.show import SHOW_LIMIT, dotted, is_too_much
from dbstar_profiling.catalog import Catalog, DeclaredKeys, ForeignKey, QueryError, Table


class KeyReader:
    """Reads a schema's keys once, for as long as one reading of the catalog lasts."""

    def __init__(self, session: Session, catalog: Catalog, problems: list[str]) -> None:
        self._session = session
        self._problems = problems
        self._names = {table.parts: table.name for table in catalog}
        self._listings: dict[tuple[str, ...], list[Record] | None] = {}

    def read(self, tables: Sequence[Table]) -> DeclaredKeys:
        keys = DeclaredKeys()
        stored = [table for table in tables if not table.is_view]
        for kind in ("PRIMARY", "UNIQUE"):
            for name, records in self._constraints(kind, stored, "", "constraint_name"):
                columns = tuple(record["column_name"] for record in records)
                if columns not in keys.unique.setdefault(name, []):
                    keys.unique[name].append(columns)
        for name, records in self._constraints("IMPORTED", stored, "fk_", "fk_name"):
            if parent := self._names.get(_parts(records[0], "pk_")):
                columns = tuple(record["fk_column_name"] for record in records)
                parent_columns = tuple(record["pk_column_name"] for record in records)
                keys.foreign.append(ForeignKey(name, columns, parent, parent_columns))
        return keys

    def _constraints(
        self, kind: str, tables: Sequence[Table], prefix: str, label: str
    ) -> Iterable[tuple[str, list[Record]]]:
        schemas: dict[tuple[str, str], dict[tuple[str, str, str], str]] = defaultdict(dict)
        for table in tables:
            schemas[table.parts[:2]][table.parts] = table.name
        constraints: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for schema, names in schemas.items():
            records = self._show(kind, "SCHEMA", schema)
            if records is None:
                # Key listings can't be paged, so a schema with too many is read by table.
                records = [record for parts in names for record in self._show(kind, "TABLE", parts) or []]
            for record in sorted(records, key=lambda record: int(record["key_sequence"])):
                if name := names.get(_parts(record, prefix)):
                    constraints[name, record[label]].append(record)
        return [(name, records) for (name, _), records in constraints.items()]

    def _show(self, kind: str, scope: str, parts: Sequence[str]) -> list[Record] | None:
        """None if there is more than one listing holds."""
        key = (kind, *parts)
        if key not in self._listings:
            try:
                records = self._session.records(f"SHOW {kind} KEYS IN {scope} {dotted(*parts)}")
                self._listings[key] = records if len(records) < SHOW_LIMIT else None
            except QueryError as error:
                self._listings[key] = None if is_too_much(error) else []
                if not is_too_much(error):
                    self._problems.append(f"The declared keys of {'.'.join(parts)} can't be listed: {error}")
        return self._listings[key]


def _parts(record: Record, prefix: str) -> tuple[str, str, str]:
    return record[f"{prefix}database_name"], record[f"{prefix}schema_name"], record[f"{prefix}table_name"]
