"""A family of tables is stored nowhere, so SQL that names one has it written out before it runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from dbstar.core.settings import Access, name_matches
from dbstar_profiling.catalog import Catalog, Dialect, Table, quote
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.families import FamilyOptions, union_sql, with_families

if TYPE_CHECKING:
    from sqlglot import exp

_BLOCK_SAMPLE = re.compile(r"\s+SAMPLE\s+SYSTEM\s*\([\d.]+\)(?:\s+SEED\s*\(\d+\))?", re.IGNORECASE)
_WITH = re.compile(r"\s*WITH\s+(?:RECURSIVE\s+)?", re.IGNORECASE)


def permitted(
    tables: Iterable[Table],
    dialect: Dialect,
    access: Access,
    options: FamilyOptions | None,
    unread: Sequence[Table] = (),
) -> list[Table]:
    """The tables that may be read, and the families made of those alone."""
    stored, absent = ([table for table in own if access.permits(table.parts)] for own in (tables, unread))
    whole = with_families(stored, dialect, options, absent)
    return [table for table in whole if not (table.family and name_matches(table.parts, access.exclude))]


def written_out(sql: str, catalog: Catalog, *, files_too: bool = False) -> str:
    """`sql` with a CTE for each family of sharded tables that it reads. The rest of its text is kept."""
    lower = sql.lower()
    named = [table for table in catalog.families if _mentions(lower, table.parts[-1].lower())]
    named = [table for table in named if files_too or not table.stored[0].file]
    if not named:
        return sql
    ctes: dict[tuple[Table, str], str] = {}
    edits = []
    for node, table in _reads(sql, catalog, named):
        start, end = node.parts[0].meta["start"], node.parts[-1].meta["end"] + 1
        if table is None:
            edits.append((start, node.parts[-2].meta["start"], ""))
            continue
        # Only a stored table has blocks to sample, so each member is sampled.
        sample = found[0] if (found := _BLOCK_SAMPLE.match(sql, end)) else ""
        if (table, sample) not in ctes:
            ctes[table, sample] = _free_name(table, f"{lower} {' '.join(ctes.values()).lower()}")
        alias = "" if node.alias else f" AS {quote(table.parts[-1])}"
        edits.append((start, end + len(sample), ctes[table, sample] + alias))
    if not ctes:
        return sql
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end:]
    hint = ENGINES[catalog.dialect].inline_cte
    defined = ", ".join(_definition(name, table, sample, hint) for (table, sample), name in ctes.items())
    own = _WITH.match(sql)
    return f"{own[0]}{defined}, {sql[own.end() :]}" if own else f"WITH {defined}\n{sql}"


def _definition(name: str, table: Table, sample: str, hint: str) -> str:
    rows = union_sql(table, lambda member: ".".join(map(quote, member.parts)) + sample)
    return f"{name} AS {hint}(\n{rows}\n)"


def _mentions(sql: str, name: str) -> bool:
    name = name.replace('"', '""')
    return name in sql and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql))


def _reads(
    sql: str, catalog: Catalog, wanted: list[Table]
) -> Iterator[tuple[exp.Table | exp.Column, Table | None]]:
    """Each mention of a family as a table; and, with None, each column that names one with its schema."""
    import sqlglot
    from sqlglot import exp

    try:
        tree = sqlglot.parse_one(sql, dialect=catalog.dialect)
    except sqlglot.errors.SqlglotError:
        return  # The engine will say what is wrong with it.
    own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for node in tree.find_all(exp.Table, exp.Column) if isinstance(tree, exp.Query) else ():
        if isinstance(node, exp.Column):
            parts = [part.name for part in node.parts]
            if len(parts) > 2 and _find(parts[:-1], catalog) in wanted:
                yield node, None
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            parts = [part.name for part in node.parts]
            is_cte = len(parts) == 1 and parts[0].lower() in own
            if not is_cte and (table := _find(parts, catalog)) in wanted:
                yield node, table


def _find(parts: list[str], catalog: Catalog) -> Table | None:
    found = catalog.matching(parts)
    if not found and len(parts) == 2 and (schema := ENGINES[catalog.dialect].implied_schema):
        found = catalog.matching([parts[0], schema, parts[1]])
    return min(found, key=lambda table: len(table.reference), default=None)


def _free_name(table: Table, taken: str) -> str:
    name = "all_" + re.sub(r"[^a-z0-9]+", "_", table.parts[-1].lower())
    while _mentions(taken, name):
        name += "_"
    return name
