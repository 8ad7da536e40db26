"""A filter on a value that the question doesn't name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import NEGATION, Asked
from dbstar.probes.filters.values import Comparison, all_values, comparisons
from dbstar.probes.probe import Context, Probe
from dbstar.probes.question.touched import FLAG_WORDS, row_marks, touched
from dbstar.probes.wording import label, shown
from dbstar_profiling.rows.conventions import is_flag
from dbstar_profiling.words import split_name, stems

# Analysts filter on these unasked.
_HOUSEKEEPING = stems(
    "test internal demo active current latest valid deleted archived void cancelled canceled enabled complete"
)


def subjects(context: Context) -> Iterator[Comparison]:
    for comparison in comparisons(context) if context.asked else []:
        is_filter = any(comparison.node is condition for condition in comparison.block.conditions)
        if is_filter and isinstance(comparison.node, exp.EQ) and comparison.domain.base:
            yield comparison


def examine(context: Context, comparison: Comparison) -> Iterator[Finding]:
    asked, base = context.asked, comparison.domain.base
    column = context.described_column(base) if base else None
    if not asked or not base or not column or column.name in row_marks(context.described(base.table)):
        return
    if column.distinct_count == 2 and is_flag(column):
        words = stems(f"{column.name} {column.description}") - FLAG_WORDS
        words |= {re.sub(r"^(un|non|in|dis)(?=\w{4})", "", word) for word in words}
        if not any(map(asked.has_stem, words)) and _HOUSEKEEPING.isdisjoint(stems(column.name)):
            # Any word that nothing else accounts for may be the flag's, put another way.
            is_added = not touched(context).spare_words(asked)
            message = f"The query keeps only {label(comparison.node)}, which the question doesn't mention."
            yield context.finding("warning" if is_added else "note", comparison.block, message)
    elif comparison.text and column.role == "category" and not asked.says(NEGATION):
        is_unnamed = not any(map(asked.has_stem, stems(comparison.text)))
        if is_unnamed and (meant := _named(context, asked, comparison)):
            start = f"The query tests {label(comparison.node)}, but the question names"
            yield context.finding(
                "warning",
                comparison.block,
                f"{start} {shown(meant)}, another value of {base}.",
                schema_message=f"{start} another value of {base}.",
                quotes=[base],
            )


def _named(context: Context, asked: Asked, comparison: Comparison) -> str | None:
    spare = set(touched(context).spare_words(asked))
    values = [value for value in all_values(context, comparison.domain) or () if isinstance(value, str)]
    named = (value for value in values if len(value) > 2 and spare.intersection(split_name(value)))
    return next((value for value in named if asked.place_of(value) is not None), None)


PROBE = Probe("wrong_value", "Each value filtered on is the one that was asked about.", subjects, examine)
