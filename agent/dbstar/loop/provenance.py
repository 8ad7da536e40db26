"""Whether a result's figures are what they claim to be: measured, and on the scale that was declared."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dbstar.core.findings import Finding, Severity
from dbstar.core.numbers import format_cell, is_number
from dbstar.loop.state import Attempt
from dbstar.present.wording.audit import unsourced_numbers
from dbstar.sql.lineage import Origin, result_origins
from dbstar_profiling.figures import exact
from dbstar_profiling.naming.quantities import says_percent

_FIGURE = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?![\w,])")
_LARGEST_RANK = 12


def invented_values(attempt: Attempt, question: str) -> list[Finding]:
    """A number typed into the SQL can come back as a cell, and so be cited as if measured."""
    result = attempt.result
    if not attempt.query.tables:
        message = "The query reads no table, so its result is only what its author wrote."
        return [Finding("from_data", "error", message, schema_message=message)]
    origins = result_origins(attempt.query, len(result.columns))
    tested = (
        literal.name
        for literal in attempt.query.tree.find_all(exp.Literal)
        if isinstance(literal.find_ancestor(exp.Predicate, exp.Select), exp.Predicate)
    )
    labels = _figures(" ".join([question, *tested]))
    typed = []
    for position, (name, origin) in enumerate(zip(result.columns, origins, strict=True)):
        cells = [row[position] for row in result.rows if not hasattr(row[position], "isoformat")]
        if _shows_constant(origin, cells, labels) if origin.from_data else _holds_figure(cells, question):
            typed.append(name)
    if not typed:
        return []
    message = f"Numbers in {', '.join(typed)} are written in the SQL, not computed from the data."
    proven = not any(origin.from_data for origin in origins)
    # A pivot's column names are values.
    vague = "Numbers in the result are written in the SQL, not computed from the data."
    shareable = vague if attempt.query.tree.find(exp.Pivot) else message
    quotes = sorted({source for origin in origins for source in origin.values})
    severity: Severity = "error" if proven else "warning"
    return [Finding("from_data", severity, message, schema_message=shareable, quotes=quotes)]


def _holds_figure(cells: Sequence[Any], question: str) -> bool:
    written = " ".join({format_cell(cell, "id") for cell in cells})
    return any(number[0].isdigit() for number in unsourced_numbers(written, question))


def _shows_constant(origin: Origin, cells: Sequence[Any], labels: set[Decimal]) -> bool:
    """Whether a column that reads the data still comes out as something its author wrote.

    Flags, small ranks, and the bounds that name a band or a period are labels, and claim no measurement.
    """
    floor = _LARGEST_RANK if len(cells) > 1 else 1
    numbers = {abs(exact(cell)) for cell in cells if is_number(cell) and exact(cell).is_finite()}
    texts = {cell for cell in cells if isinstance(cell, str)}
    for constant in origin.constants:
        figures = {n for n in _figures(constant) - labels if n > floor or n != n.to_integral_value()}
        if figures & numbers:
            return True
        in_words = [n for n in figures if not labels & {n - 1, n + 1} and len(str(n)) > 2]
        if in_words and any(constant in text for text in texts):
            return True
    return False


def _figures(text: str) -> set[Decimal]:
    return {Decimal(figure.replace(",", "")) for figure in _FIGURE.findall(text)}


def true_fractions(attempt: Attempt, declared: Sequence[str]) -> list[str]:
    """The columns declared as fractions, less those that would be multiplied by a hundred wrongly."""
    result, wanted, fractions = attempt.result, {name.lower() for name in declared}, []
    origins = result_origins(attempt.query, len(result.columns)) if wanted else []
    for position, origin in enumerate(origins):
        name = result.columns[position]
        large = [
            row[position] for row in result.rows if is_number(row[position]) and _over_one(row[position])
        ]
        named_percent = any(map(says_percent, [name, *(column for _, column in origin.values)]))
        implausible = large and (named_percent or isinstance(large[0], int))
        if name.lower() in wanted and not origin.times_hundred and not implausible:
            fractions.append(name)
    return fractions


def _over_one(value: int | float | Decimal) -> bool:
    return exact(value).is_finite() and abs(exact(value)) > 1
