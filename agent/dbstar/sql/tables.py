"""Finding a written table name in the catalog."""

from __future__ import annotations

import bisect
import re
from functools import cached_property

from sqlglot import exp

from dbstar.core.settings import Access, name_matches
from dbstar.sql.refusal import Refused, did_you_mean, nearest, shorten
from dbstar.sql.scope import Naming
from dbstar.sql.semantic_views import SemanticViews
from dbstar_profiling.catalog import Catalog, Table

_FILE = re.compile(
    r".*([/\\*]|\.(csv|tsv|parquet|\w*json\w*|txt|gz|zst|xlsx?|\w*db|sqlite)$)|@", re.IGNORECASE
)
_SYSTEM = re.compile(
    r"(.*\.)?((information_schema|pg_catalog|account_usage|organization_usage)\.|(duckdb|sqlite|pragma|pg)_)"
    r"|(snowflake|system)\.",
    re.IGNORECASE,
)
_NEIGHBOURS = 30


class Tables:
    def __init__(self, catalog: Catalog, access: Access, views: SemanticViews | None = None) -> None:
        self.catalog = catalog
        self.semantic_views = views
        self._access = access

    def find(self, node: exp.Table, naming: Naming, ctes: list[str]) -> Table:
        if node.catalog and not node.db:
            # Snowflake's `database..table`.
            node.set("db", exp.to_identifier("PUBLIC"))
        parts = [naming.stored(part) for part in node.parts]
        found = self._matching(parts, naming)
        if len(found) > 1:
            # As the engine would: the parts left out are the session's defaults.
            defaults = (self.catalog.default_database, self.catalog.default_schema)[: 3 - len(parts)]
            found = [table for table in found if table.parts[: len(defaults)] == defaults] or found
        if len(found) == 1:
            return found[0]
        written = shorten(".".join(part.sql(naming.dialect) for part in node.parts))
        if found:
            choices = did_you_mean(naming.show(*table.parts) for table in found[:5])
            raise Refused("ambiguous_table", f"{len(found)} tables are named {written}{choices}", node)
        if _FILE.match(".".join(parts)):
            raise Refused(
                "guard", f"Reading the file {written} isn't allowed; read a table by its name.", node
            )
        if _SYSTEM.match(".".join(parts)):
            raise Refused("guard", f"The system catalog {written} may not be read.", node)
        near = self._suggest(parts[-1], naming, ctes)
        raise Refused("unknown_table", f"There is no permitted table {written}{did_you_mean(near)}", node)

    def has(self, name: str, naming: Naming) -> bool:
        return bool(self._matching([name], naming))

    def is_excluded(self, table: Table, column: str) -> bool:
        patterns = self._access.exclude_columns
        return bool(patterns) and any(
            name_matches(path, patterns) for path in self.catalog.column_paths(table, column)
        )

    def _permits(self, table: Table) -> bool:
        return all(self._access.permits(part.parts) for part in table.stored)

    def _matching(self, parts: list[str], naming: Naming) -> list[Table]:
        found = self.catalog.matching(parts)
        if not naming.folds:
            found = [table for table in found if list(table.parts[-len(parts) :]) == parts]
        if not found and len(parts) == 2 and naming.engine.implied_schema:
            found = self.catalog.matching([parts[0], naming.engine.implied_schema, parts[1]])
        return [table for table in found if self._permits(table)]

    def _suggest(self, word: str, naming: Naming, ctes: list[str]) -> list[str]:
        # A slip leaves either the start or the end of a name intact, so only its neighbours in the two
        # orders are compared, however large the catalog is.
        forwards, backwards = self._sorted_names
        names = _around(forwards, word.lower()) + [
            name[::-1] for name in _around(backwards, word.lower()[::-1])
        ]
        shown = []
        for name in nearest(word, ctes + names):
            alike = dict.fromkeys(self.catalog.matching([name.upper()]) + self.catalog.matching([name]))
            tables = [table for table in alike if self._permits(table)]
            tables.sort(key=lambda table: len(table.reference))
            shown += (
                [naming.show(name)] if name in ctes else [naming.show(*table.reference) for table in tables]
            )
        return list(dict.fromkeys(shown))[:3]

    @cached_property
    def _sorted_names(self) -> tuple[list[str], list[str]]:
        names = {table.parts[-1].lower() for table in self.catalog}
        return sorted(names), sorted(name[::-1] for name in names)


def _around(names: list[str], word: str) -> list[str]:
    start = max(0, min(bisect.bisect(names, word) - _NEIGHBOURS // 2, len(names) - _NEIGHBOURS))
    return names[start : start + _NEIGHBOURS]
