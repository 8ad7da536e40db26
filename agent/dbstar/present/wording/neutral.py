"""Wording made from a result's shape alone, so that it stays true whatever the numbers are."""

from __future__ import annotations

import datetime as dt
import itertools

from sqlglot import exp

from dbstar.core.numbers import is_number
from dbstar.present.wording.audit import unsourced_numbers
from dbstar.present.wording.guidelines import Style
from dbstar.present.wording.template import Cells, literal
from dbstar.sql.ordering import sorted_column
from dbstar_profiling.words import split_name

_LISTED_ROWS = 5
_RANKED_ROWS = 3


def neutral_template(cells: Cells, tree: exp.Query, question: str, style: Style) -> str:
    if not cells.rows:
        return "The result is truncated, and none of it was fetched." if cells.truncated else "No rows match."
    columns = range(len(cells.columns))
    if style.bare and not cells.truncated:
        wanted = [i for i in columns if not _holds_numbers(cells, i)] if len(cells.rows) > 1 else []
        return ", ".join(f"{{{row}.#{i}}}" for row in range(len(cells.rows)) for i in wanted or columns)
    names = [_label(name, question) for name in cells.columns]
    if len(cells.rows) == 1 and not cells.truncated:
        return _sentence("; ".join(f"{names[i] or 'result'}: {{0.#{i}}}" for i in columns))
    measures = [i for i in columns if _holds_numbers(cells, i) and i > 0]
    labels = [i for i in columns if i not in measures][:3]
    ranking = None if tree.args.get("offset") else sorted_column(tree)
    if ranking and ranking[0] in measures and cells.rows[0][ranking[0]] is not None:
        measure, descending = ranking
        lead = f"{'highest' if descending else 'lowest'} {names[measure] or 'value'}"
        count = min(_RANKED_ROWS, len(cells.rows))
        items = [_item(row, labels, [measure]) for row in range(count)]
        is_tie = cells.rows[0][measure] == cells.rows[1][measure]
        text = f"{lead}: {items[0]}, {'level with' if is_tie else 'followed by'} {' and '.join(items[1:])}"
    else:
        count = min(_LISTED_ROWS, len(cells.rows))
        measures = measures[:1]
        lead = " by ".join(
            filter(None, (" and ".join(names[i] for i in part if names[i]) for part in (measures, labels)))
        )
        rows = list(range(count))
        if len(cells.rows) > count and measures and _is_time_series(cells, labels):
            lead, rows = f"{lead or 'result'}, latest first", [len(cells.rows) - 1 - row for row in rows]
        text = f"{lead or 'result'}: " + "; ".join(_item(row, labels, measures) for row in rows)
    if cells.truncated:
        return _sentence(text) + " The result is truncated, so the table is not all of it."
    return _sentence(text) + (" The table has the rest." if len(cells.rows) > count else "")


def _is_time_series(cells: Cells, labels: list[int]) -> bool:
    """One row for each date, the oldest first, and none missing from the end."""
    times = [row[labels[0]] for row in cells.rows]
    are_dates = len(labels) == 1 and all(isinstance(time, dt.date) for time in times)
    return are_dates and not cells.truncated and all(a < b for a, b in itertools.pairwise(times))


def _holds_numbers(cells: Cells, position: int) -> bool:
    return any(is_number(row[position]) for row in cells.rows)


def _label(column: str, question: str) -> str:
    """A column's name in words; empty where it holds a number, which no cell would stand behind."""
    words = " ".join(split_name(column)).lower()
    if column.lower().startswith("metric_time"):
        words = words.removeprefix("metric time").strip() or "date"
    elif "__" in column.strip("_"):
        words = " ".join(split_name(column.rpartition("__")[2])).lower()
    return "" if unsourced_numbers(words, question) or words.startswith("col ") else literal(words)


def _item(row: int, labels: list[int], measures: list[int]) -> str:
    return ", ".join(f"{{{row}.#{i}}}" for i in labels) + "".join(f" ({{{row}.#{i}}})" for i in measures)


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:] + "."
