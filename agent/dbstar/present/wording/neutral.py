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
from dbstar_profiling.naming import names_rows
from dbstar_profiling.naming.quantities import CURRENCIES, MEASURING_UNITS
from dbstar_profiling.naming.synonyms import spelt_out
from dbstar_profiling.words import split_name, word_set

_LISTED_ROWS = 5
_RANKED_ROWS = 3
_MOST_LABELS = 5
_MOST_FIGURES = 3
_FUNCTIONS = word_set("total average median minimum maximum avg sum min max previous number of")


def neutral_template(cells: Cells, tree: exp.Query, question: str, style: Style) -> str:
    if not cells.rows:
        return "The result is truncated, and none of it was fetched." if cells.truncated else "No rows match."
    columns = range(len(cells.columns))
    if style.bare and not cells.truncated:
        wanted = [i for i in columns if not _holds_numbers(cells, i)] if len(cells.rows) > 1 else []
        return ", ".join(f"{{{row}.#{i}}}" for row in range(len(cells.rows)) for i in wanted or columns)
    names = [_label(name, question, _holds_numbers(cells, i)) for i, name in enumerate(cells.columns)]
    measures = _measures(cells, tree)
    figures = {i: _figure(names[i]) for i in measures}
    names = [figures[i][0] if i in figures else name for i, name in enumerate(names)]

    def cell(row: int, column: int) -> str:
        has_unit = column in figures and cells.rows[row][column] is not None
        return f"{{{row}.#{column}}}" + (figures[column][1] if has_unit else "")

    if len(cells.rows) == 1 and not cells.truncated:
        return _sentence("; ".join(f"{names[i] or 'result'}: {cell(0, i)}" for i in columns))
    labels = [i for i in columns if i not in measures][:_MOST_LABELS]
    ranking = None if tree.args.get("offset") else sorted_column(tree)
    is_ranked = ranking is not None and ranking[0] in measures and cells.rows[0][ranking[0]] is not None
    # The earlier figure follows from the change, so a sentence does without it.
    told = [i for i in measures if not names[i].startswith("previous ")] or measures
    told = list(dict.fromkeys([*([ranking[0]] if ranking and is_ranked else []), *told]))[:_MOST_FIGURES]

    def item(row: int) -> str:
        known = [i for i in told[1:] if cells.rows[row][i] is not None]
        said = [*(cell(row, i) for i in told[:1]), *(f"{names[i]} {cell(row, i)}".strip() for i in known)]
        return ", ".join(cell(row, i) for i in labels) + f" ({'; '.join(said)})" * bool(said)

    count = min(_RANKED_ROWS if is_ranked or told[1:] else _LISTED_ROWS, len(cells.rows))
    if ranking and is_ranked:
        measure, descending = ranking
        first, *rest = map(item, range(count))
        link = "level with" if cells.rows[0][measure] == cells.rows[1][measure] else "followed by"
        lead = f"{'highest' if descending else 'lowest'} {names[measure] or 'value'}"
        text = f"{lead}: {first}, {link} {' and '.join(rest)}"
    else:
        parts = (" and ".join(names[i] for i in part if names[i]) for part in (told[:1], labels))
        lead, rows = " by ".join(filter(None, parts)) or "result", list(range(count))
        if len(cells.rows) > count and measures and _is_time_series(cells, labels):
            lead, rows = f"{lead}, latest first", [len(cells.rows) - 1 - row for row in rows]
        text = f"{lead}: " + "; ".join(map(item, rows))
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


def _label(column: str, question: str, is_number: bool) -> str:
    """A column's name in words; empty where it holds a number, which no cell would stand behind."""
    words = " ".join(spelt_out(split_name(column), is_number))
    if column.lower().startswith("metric_time"):
        words = words.removeprefix("metric time").strip() or "date"
    elif "__" in column.strip("_"):
        words = " ".join(spelt_out(split_name(column.rpartition("__")[2]), is_number))
    return "" if unsourced_numbers(words, question) or words.startswith("col ") else literal(words)


def _measures(cells: Cells, tree: exp.Query) -> list[int]:
    """The numbers, less ids, years and those that only put the rows in order."""
    numbers = [i for i, name in enumerate(cells.columns) if _holds_numbers(cells, i) and not names_rows(name)]
    numbers = [i for i in numbers if i > 0 or len(cells.rows) == 1]
    keys = tree.args["order"].expressions if tree.args.get("order") else []
    ties = {key.this.name.lower() for key in keys[1:] if not key.args.get("desc")}
    return [i for i in numbers if cells.columns[i].lower() not in ties] or numbers


def _figure(name: str) -> tuple[str, str]:
    """A figure's name, and the unit that goes after its number: `average wait` and ` minutes`."""
    *words, unit = name.split() or [""]
    words = words[:-1] if words[-1:] == ["in"] else words
    if not set(words) - _FUNCTIONS or unit not in CURRENCIES | MEASURING_UNITS or "per" in words:
        return name, ""
    return " ".join(words), f" {unit.upper() if len(unit) == 3 and unit in CURRENCIES else unit}"


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:] + "."
