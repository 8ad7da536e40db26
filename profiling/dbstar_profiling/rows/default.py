"""A table's default rows: current or as of a date, undeleted, and each once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from dbstar_profiling.catalog import Dialect, quote, text_literal
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.row_facts import Deletion, History
from dbstar_profiling.rows.conventions import DELETE_WORDS, FAR_FUTURE, TRUE_WORDS

Namer = Callable[[str], str]
"""Writes a column's name as SQL, quoted or qualified as the caller likes."""


class NoDates(ValueError):
    """The table says which version is current, but not when each held."""


@dataclass
class DefaultRows:
    conditions: list[str] = field(default_factory=list)
    """For WHERE or ON, unless there is a `latest`."""
    latest: str | None = None
    """For QUALIFY: true of one copy of each row."""
    key: list[str] = field(default_factory=list)
    """Unique among these rows; empty if that isn't known."""
    columns: list[str] = field(default_factory=list)
    """Those that it tests."""
    phrases: list[str] = field(default_factory=list)
    table: str = ""

    @property
    def clause(self) -> str:
        """What follows the table in FROM. The latest copy is chosen first, since it may be a deletion."""
        if self.latest:
            return "QUALIFY " + " AND ".join([self.latest, *self.conditions])
        return "WHERE " + " AND ".join(self.conditions)

    def relation(self, table_sql: str, columns: Iterable[str] = ("*",)) -> str:
        return f"(SELECT {', '.join(columns)} FROM {table_sql} {self.clause})"

    @property
    def sentence(self) -> str:
        return f"From {self.table}: {'; '.join(self.phrases)}."


def default_rows(
    table: TableProfile,
    dialect: Dialect,
    *,
    before: str | None = None,
    all_versions: bool = False,
    keep_deleted: bool = False,
    keep_copies: bool = False,
    name: Namer = quote,
) -> DefaultRows | None:
    """None where every row counts. With `before`, SQL for a time, the rows as they stood just before."""
    rows = DefaultRows(table=table.name)
    if (copies := table.redelivery) and not keep_copies:
        key = ", ".join(map(name, copies.key))
        loaded = table.column(copies.loaded_at) if copies.loaded_at else None
        order = f"{as_time(loaded, dialect, name)} DESC NULLS LAST" if loaded else key
        rows.latest = f"ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {order}) = 1"
        # Rows with no key aren't copies of one another.
        keyless = [c.name for c in map(table.column, copies.key) if c and c.null_count != 0]
        if keyless:
            rows.latest = f"({' OR '.join([rows.latest, *(f'{name(part)} IS NULL' for part in keyless)])})"
        rows.key, rows.columns = list(copies.key), [*copies.key, *([loaded.name] if loaded else [])]
        each = f"each {' and '.join(copies.key)}"
        rows.phrases.append(f"the latest row of {each}, by {loaded.name}" if loaded else f"{each} once")
    if (history := table.history) and not all_versions:
        if before:
            rows.conditions += in_force(table, history, dialect, before, name)
            rows.phrases.append("the versions in force at that time")
        else:
            rows.conditions += is_current(table, history, dialect, name)
            rows.phrases.append("current versions only")
        rows.key, rows.columns = list(history.key), rows.columns + history.columns
    if (deletion := table.deletion) and not keep_deleted:
        rows.conditions.append(is_undeleted(table, deletion, dialect, before, name))
        rows.columns.append(deletion.column)
        rows.phrases.append(f"deleted rows ({deletion.column}) left out")
    return rows if rows.phrases else None


def is_current(table: TableProfile, history: History, dialect: Dialect, name: Namer = quote) -> list[str]:
    if history.current_flag:
        return [_is_set(_column(table, history.current_flag), name)]
    if history.is_scheduled:
        return in_force(table, history, dialect, "CURRENT_DATE + INTERVAL '1 day'", name)
    end = as_time(_column(table, history.valid_to or ""), dialect, name)
    return [
        f"({end} IS NULL OR {end} >= DATE '{history.open_end}')" if history.open_end else f"{end} IS NULL"
    ]


def in_force(
    table: TableProfile, history: History, dialect: Dialect, before: str, name: Namer = quote
) -> list[str]:
    if not history.valid_from or not history.valid_to:
        raise NoDates(f"{table.name} marks its current rows, but doesn't say when the others ended.")
    start, end = (as_time(_column(table, c), dialect, name) for c in (history.valid_from, history.valid_to))
    last = f"{before} - INTERVAL '1 {history.last_unit}'" if history.last_unit else before
    return [f"{start} < {before}", f"({end} IS NULL OR {end} >= {last})"]


def is_undeleted(
    table: TableProfile, deletion: Deletion, dialect: Dialect, before: str | None = None, name: Namer = quote
) -> str:
    column = _column(table, deletion.column)
    value = name(column.name)
    if deletion.mark == "operation":
        return f"COALESCE(LOWER({value}), '') NOT IN {DELETE_WORDS}"
    if column.kind == "boolean":
        return f"NOT COALESCE({value}, FALSE)"
    if column.kind in ("integer", "decimal", "float"):
        return f"COALESCE({value}, 0) = 0"
    if deletion.mark == "flag":
        return f"NOT COALESCE({_is_set(column, name)}, FALSE)"
    time = as_time(column, dialect, name)
    cases = [f"{time} IS NULL", *([f"{time} >= {before}"] if before else [])]
    if column.sentinels:
        cases += [f"{time} < DATE '1971-01-01'", f"{time} >= DATE '{FAR_FUTURE}'"]
    return cases[0] if len(cases) == 1 else f"({' OR '.join(cases)})"


def as_time(column: ColumnProfile, dialect: Dialect, name: Namer = quote) -> str:
    """A column in a form that compares as time does, though it be kept as text."""
    if column.kind != "text":
        return name(column.name)
    text, engine = f"TRIM({name(column.name)})", ENGINES[dialect]
    if not column.date_format:
        return f"TRY_CAST({text} AS TIMESTAMP)"
    return engine.try_parse_time.format(text, text_literal(engine.time_format(column.date_format), dialect))


def _is_set(column: ColumnProfile, name: Namer) -> str:
    value = name(column.name)
    if column.kind == "text":
        return f"LOWER(TRIM({value})) IN {TRUE_WORDS}"
    return value if column.kind == "boolean" else f"{value} <> 0"


def _column(table: TableProfile, name: str) -> ColumnProfile:
    return table.column(name) or ColumnProfile(name, "TIMESTAMP")
