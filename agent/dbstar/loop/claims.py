"""Whether two derivations give the same answer, however each lays it out."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from sqlglot import exp

from dbstar.core.errors import LimitExceeded
from dbstar.core.numbers import is_number
from dbstar.loop.compare import MOST_PAIRINGS, Cell, Pair, comparable, same_columns
from dbstar.loop.method_step import method_table
from dbstar.loop.state import Attempt
from dbstar.sql.lineage import result_origins
from dbstar.sql.ordering import sorted_column
from dbstar.warehouse.base import Warehouse
from dbstar_profiling.catalog import QueryError

Outcome = Literal["same", "different", "both_empty", "incomparable"]

# Snowflake rounds a quotient to six places, unasked.
_PLACES_OF_A_QUOTIENT = 6
_MOST_CELLS_SEARCHED = 400
_FINE_DIGITS = 3
_TRUTH = {"yes": 1, "true": 1, "no": 0, "false": 0}
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d)|[- ]?q([1-4]))?")


@dataclass
class Series:
    """One column of a result."""

    name: str
    cells: list[Cell]
    is_answer: bool
    """Whether it holds what was asked, rather than a figure in support."""
    is_fraction: bool = False
    is_percent: bool = False
    may_be_rounded: bool = False
    rounded_to: int = 1
    """1000 where the SQL rounds something to thousands."""
    descends: bool | None = None
    """Set where the rows are ranked by it."""

    @property
    def holds_figures(self) -> bool:
        return any(map(is_number, self.cells))


@dataclass
class Claim:
    columns: list[Series]
    names_its_answer: bool
    is_summary: bool = False
    """The result was too long to fetch, so each column's cells are its counts, bounds and sum."""

    @property
    def answer(self) -> list[Series]:
        return [column for column in self.columns if column.is_answer]

    @property
    def is_empty(self) -> bool:
        return all(cell is None for column in self.answer for cell in column.cells)


def claim_of(attempt: Attempt, warehouse: Warehouse) -> Claim:
    result, tree = attempt.result, attempt.query.tree
    method = method_table(result)
    asked = {name.lower() for name in (method.outcome.claimed if method else attempt.asked_for)} & {
        name.lower() for name in result.columns
    }
    fractions = {name.lower() for name in attempt.percentages}
    rounds = any(tree.find_all(exp.Round)) or any(c.to.is_type("decimal") for c in tree.find_all(exp.Cast))
    origins, ranking = (
        result_origins(attempt.query, len(result.columns)),
        None if method else sorted_column(tree),
    )
    summary = _summary(attempt, warehouse) if result.truncated else None
    columns = []
    for place, name in enumerate(result.columns):
        cells = summary[place] if summary else [row[place] for row in result.rows]
        is_ranking = ranking and ranking[0] == place and not summary and len(set(map(str, cells))) > 1
        columns.append(
            Series(
                name.lower(),
                [] if result.truncated and not summary else list(map(comparable, cells)),
                is_answer=not asked or name.lower() in asked,
                is_fraction=name.lower() in fractions,
                is_percent=origins[place].times_hundred and tree.find(exp.Div, exp.Avg) is not None,
                may_be_rounded=rounds,
                rounded_to=_coarsest_rounding(tree),
                descends=ranking[1] if ranking and is_ranking and any(map(is_number, cells)) else None,
            )
        )
    return Claim(columns, bool(asked), result.truncated)


def _coarsest_rounding(tree: exp.Query) -> int:
    places = (call.args.get("decimals") for call in tree.find_all(exp.Round))
    return max(
        (10 ** int(p.this.name) for p in places if isinstance(p, exp.Neg) and p.this.is_int), default=1
    )


def _summary(attempt: Attempt, warehouse: Warehouse) -> list[Sequence[Any]] | None:
    result = attempt.result
    names = [f"c{place}" for place in range(len(result.columns))]
    figures = []
    for place, name in enumerate(names):
        total = f"SUM({name})" if any(is_number(row[place]) for row in result.rows) else "NULL"
        figures += [
            "COUNT(*)",
            f"COUNT({name})",
            f"COUNT(DISTINCT {name})",
            f"MIN({name})",
            f"MAX({name})",
            total,
        ]
    sql = f"SELECT {', '.join(figures)} FROM (\n{attempt.query.sql}\n) AS whole ({', '.join(names)})"
    try:
        (row,) = warehouse.query(sql, 1).rows
    except (QueryError, LimitExceeded):
        return None
    each = len(row) // len(names)
    return [row[start : start + each] for start in range(0, len(row), each)]


def compare(ours: Claim, theirs: Claim) -> Outcome:
    if any(claim.is_summary and claim.is_empty for claim in (ours, theirs)):
        return "incomparable"
    if ours.is_empty and theirs.is_empty:
        return "both_empty"
    if ours.is_summary != theirs.is_summary or len(ours.columns[0].cells) != len(theirs.columns[0].cells):
        return "different"

    def within(wanted: list[Series], offered: list[Series]) -> bool:
        choices = [[pair for other in offered if (pair := _paired(one, other, ours))] for one in wanted]
        pairings = itertools.islice(itertools.product(*choices), MOST_PAIRINGS)
        return any(same_columns(pairing, ordered=ours.is_summary) for pairing in pairings)

    # A match with a supporting column alone would let 10 sites agree with 25 meters at 10 sites.
    agree = within(ours.answer, theirs.answer) or (
        within(theirs.answer, ours.answer)
        and (not ours.names_its_answer or within(ours.answer, theirs.columns))
    )
    # The answer's text may cite a supporting figure, so one that both give must not be in dispute.
    namesakes = [(a, b) for a in ours.columns for b in theirs.columns if a.name == b.name and a.holds_figures]
    return "same" if agree and all(_paired(a, b, ours) for a, b in namesakes) else "different"


def shares_figures(ours: Claim, theirs: Claim) -> bool:
    """Whether the shorter answer is all in the other result, as when one has in rows the other's columns."""
    short, long = sorted((ours, theirs), key=lambda claim: sum(len(c.cells) for c in claim.answer))
    wanted = _cells([column for column in short.answer if column.holds_figures] or short.answer)
    offered = _cells(long.columns)
    if ours.is_summary or theirs.is_summary or short.is_empty or len(offered) > _MOST_CELLS_SEARCHED:
        return False
    return all(any(_paired(one, other, ours) or _abridges(one, other) for other in offered) for one in wanted)


def _cells(columns: list[Series]) -> list[Series]:
    return [
        dataclasses.replace(c, cells=[cell], descends=None, may_be_rounded=c.may_be_rounded or _is_fine(cell))
        for c in columns
        for cell in c.cells
    ]


def _is_fine(cell: Cell) -> bool:
    """A table may store a figure already rounded, as 40.2. With so many digits, that hides no real fault."""
    return _places(cell) > 0 and len(Decimal(repr(cell)).normalize().as_tuple().digits) >= _FINE_DIGITS


def _abridges(one: Series, other: Series) -> bool:
    (left,), (right,) = one.cells, other.cells
    are_names = isinstance(left, str) and isinstance(right, str) and min(len(left), len(right)) > 2
    return are_names and (str(left) in str(right) or str(right) in str(left))


def _paired(one: Series, other: Series, claim: Claim) -> Pair | None:
    """The two columns in a form in which they hold the same values, if there is one."""
    if None not in (one.descends, other.descends) and one.descends != other.descends:
        return None
    forms = [(one.cells, other.cells)]
    if (other.is_percent or one.is_fraction) and not (one.is_percent or other.is_fraction):
        forms.append((_in_percent(one.cells, claim), other.cells))
    if (one.is_percent or other.is_fraction) and not (other.is_percent or one.is_fraction):
        forms.append((one.cells, _in_percent(other.cells, claim)))
    if any(isinstance(cell, str) for cell in (*one.cells, *other.cells)):
        forms.append((list(map(_as_label, one.cells)), list(map(_as_label, other.cells))))
    for left, right in forms:
        pair = Pair(left, right, slack=_rounding_slack((one, left), (other, right)))
        if same_columns([pair], ordered=claim.is_summary):
            return pair
    return None


def _in_percent(cells: list[Cell], claim: Claim) -> list[Cell]:
    counts = 3 if claim.is_summary else 0
    scaled = (float(Decimal(repr(c)) * 100) if is_number(c) else c for c in cells[counts:])
    return [*cells[:counts], *scaled]


def _rounding_slack(*sides: tuple[Series, list[Cell]]) -> float:
    """Half a unit of the coarser side's last place, if its SQL rounds. Otherwise 3 for 3.4 is a fault."""
    rounded = [
        series.rounded_to
        for series, cells in sides
        if series.rounded_to > 1
        and all(isinstance(cell, int | float) and cell % series.rounded_to == 0 for cell in cells)
    ]
    if len(rounded) == 1:
        return rounded[0] / 2
    measured = [(max(map(_places, cells), default=0), series) for series, cells in sides]
    places, coarser = min(measured, key=lambda side: side[0])
    is_quotient = max(map(_places, coarser.cells), default=0) == _PLACES_OF_A_QUOTIENT
    if measured[0][0] == measured[1][0] or not (coarser.may_be_rounded or is_quotient):
        return 0.0
    return 0.5 * 10.0**-places


def _places(cell: Cell) -> int:
    return max(0, -int(Decimal(repr(cell)).normalize().as_tuple().exponent)) if isinstance(cell, float) else 0


def _as_label(cell: Cell) -> Cell:
    """Blind to case and padding, to how yes is written, and to a period being named or dated."""
    if cell is None:
        return None
    text = " ".join(str(cell).casefold().split())
    if period := _PERIOD.fullmatch(text):
        month = int(period[2] or 0) or 3 * int(period[3] or 1) - 2
        return f"{period[1]}-{month:02}-01"
    return str(_TRUTH.get(text, text))
