"""The columns by which dbt, loaders and modellers mark versions, deletions and loads."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator

from dbstar_profiling.naming import read_name
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.row_facts import Deletion, History
from dbstar_profiling.words import split_name, stem, word_forms, word_set

TRUE_WORDS = ("y", "yes", "t", "true", "1", "x")
DELETE_WORDS = ("d", "delete")
FAR_FUTURE = dt.date(2099, 1, 1)
_FLAG_VALUES = frozenset(TRUE_WORDS) | word_set("n no f false 0") | {""}
_OPERATIONS = word_set("i u d c r insert update delete create read upsert")
_FILLERS = word_set("is flag flg ind indicator yn at on date dt time timestamp datetime ts tms utc")
_ROW_WORDS = word_set("row record rec version scd dw dwh etl sys system meta dbt")
_VALIDITY = word_set("valid validity effective eff")
_STARTS = word_set("from start begin since started")
_ENDS = word_set("to end until till thru through expiry expiration expired expires exp ended")
_DELETED = word_set("deleted delete del discarded removed")
_LOADS = word_set(
    "loaded load synced sync ingested ingestion ingest extracted extract emitted batched batch etl elt "
    "imported import inserted replicated cdc"
)
_EDITS = word_set("updated modified modstamp")
_HISTORY_TABLES = word_set("history hist snapshot snap scd version")


def _core(column: ColumnProfile) -> set[str]:
    """A name's telling words. After a leading underscore, the first of several names the loader."""
    words = split_name(column.name)
    words = words[1:] if column.name.startswith("_") and words[1:] and words[0] not in _MARKS else words
    return {word for word in words if not word.isdigit()} - _FILLERS


_MARKS = _VALIDITY | _STARTS | _ENDS | _DELETED | {"current"}


def is_time(column: ColumnProfile) -> bool:
    is_read = column.stored_as == "date_text" and (column.date_format or str(column.max)[4:5] == "-")
    return column.kind in ("date", "timestamp") or bool(is_read)


def _holds_only(column: ColumnProfile, allowed: frozenset[str]) -> bool:
    return all(str(value).strip().lower() in allowed for value, _ in column.common_values)


def is_flag(column: ColumnProfile) -> bool:
    """Whether it holds only yes and no, as far as is known."""
    return column.kind in ("boolean", "integer", "text") and _holds_only(column, _FLAG_VALUES)


def names_history(table: TableProfile) -> bool:
    return not _HISTORY_TABLES.isdisjoint(word_forms(table.name.rpartition(".")[2]))


def version_columns(table: TableProfile) -> History | None:
    """The columns that may date versions, by their names. Only the rows can show that they do."""
    flags = [
        column.name
        for column in table.columns
        if is_flag(column)
        and (
            _core(column) - _ROW_WORDS in ({"current"}, {"latest"}, {"curr"})
            or _is_own_mark(column, "active")
        )
    ]
    times = {column.name: _core(column) for column in table.columns if is_time(column)}
    pairs = [
        (start, end)
        for start, first in times.items()
        for end, last in times.items()
        if (first & _STARTS or first - _ROW_WORDS <= _VALIDITY)
        and first
        and not first & _ENDS
        and last & _ENDS
        and first - _STARTS - _VALIDITY == last - _ENDS - _VALIDITY
    ]
    pairs.sort(key=lambda pair: not says_validity(pair[0]))
    if pairs:
        return History([], *pairs[0], current_flag=next(iter(flags), None))
    starts = [name for name, words in times.items() if words & _VALIDITY and not words & _ENDS]
    return History([], next(iter(starts), None), None, flags[0]) if flags else None


def _is_own_mark(column: ColumnProfile, word: str) -> bool:
    """Such as `_fivetran_active`, where a plain `active` would be the business's own word."""
    return column.name.startswith("_") and _core(column) == {word}


def says_validity(name: str) -> bool:
    return name.startswith("_") or not (_VALIDITY | _ROW_WORDS).isdisjoint(split_name(name))


def is_tool_history(history: History) -> bool:
    """Whether a tool that keeps nothing but history wrote the columns."""
    return (history.valid_to or "").lower() in ("dbt_valid_to", "_fivetran_end", "_dlt_valid_to", "__end_at")


def deletion_of(table: TableProfile) -> Deletion | None:
    own = set(table_words(table.name.rpartition(".")[2]))
    for column in sorted(table.columns, key=lambda column: not is_flag(column)):
        words = {word for word in _core(column) if stem(word) not in own} - _ROW_WORDS
        words -= {"soft", "marked", "cdc", "was", "logical", "logically"}
        is_operation = words in ({"op"}, {"operation"}) or (column.name[0] == "_" and "change" in column.name)
        if (
            is_operation
            and column.has_all_values
            and column.common_values
            and _holds_only(column, _OPERATIONS)
        ):
            found = Deletion(column.name, "operation")
        elif len(words) == 1 and words <= _DELETED:
            found = marked_by(column)
        else:
            continue
        found.deleted_rows = _deleted_rows(table, column, found)
        # A table of nothing but deletions is a log of them.
        if not table.row_count or found.deleted_rows != table.row_count:
            is_marker = (
                found.mark != "time" or is_time(column) or column.stored_as or not column.common_values
            )
            found.evidence = "by the column's name"
            if is_marker:
                return found
    return None


def marked_by(column: ColumnProfile) -> Deletion:
    names_time = not {"at", "on", "date", "time", "ts", "timestamp"}.isdisjoint(split_name(column.name))
    return Deletion(column.name, "flag" if is_flag(column) and not names_time else "time")


def _deleted_rows(table: TableProfile, column: ColumnProfile, deletion: Deletion) -> int | None:
    if deletion.mark == "time":
        is_known = table.row_count is not None and "null_count" not in column.estimated
        is_plain = is_known and column.null_count is not None and not column.sentinels
        return (table.row_count or 0) - (column.null_count or 0) if is_plain else None
    marks = TRUE_WORDS if deletion.mark == "flag" else DELETE_WORDS
    counts = (count for value, count in column.common_values if str(value).strip().lower() in marks)
    return sum(counts) if column.has_all_values else None


def is_bookkeeping(column: ColumnProfile) -> bool:
    """Whether a column is about how the row got here, and not about what it records."""
    words = set(split_name(column.name))
    is_stamp = is_time(column) or bool(column.stored_as) or bool(read_name(column.name).marker)
    is_file = words in ({"filename"}, {"file", "name"}, {"source", "file"})
    return column.name.startswith("_") or is_file or (is_stamp and bool(words & (_LOADS | _EDITS)))


def load_columns(table: TableProfile) -> Iterator[ColumnProfile]:
    """The columns that could say which copy of a row came last, the likeliest first."""
    ordered = [c for c in table.columns if is_bookkeeping(c) and (is_time(c) or c.kind == "integer")]
    for words in (_LOADS, _EDITS):
        named = [column for column in ordered if not words.isdisjoint(split_name(column.name))]
        yield from sorted((c for c in named if _core(c).isdisjoint(_DELETED)), key=lambda c: not is_time(c))


def is_own_id(table: TableProfile, column: ColumnProfile) -> bool:
    """Whether a column is named as the identifier of this table's rows: `id`, or `order_id` in `orders`."""
    name, held = read_name(column.name), table_words(table.name.rpartition(".")[2])
    return name.is_id if not name.words else bool(name.marker) and name.words == held[-len(name.words) :]
