"""A period that the data doesn't cover, or covers only in part."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.findings import Finding
from dbstar.probes.dates.periods import Period, is_unusual_silence, periods, span_of, span_sql, today_of
from dbstar.probes.probe import Context, Probe
from dbstar_profiling.figures import percent

_NOTABLE = 0.1
"""The share of a period that must be uncovered before it is mentioned."""


def examine(context: Context, period: Period) -> Iterator[Finding]:
    span, start, end = span_of(context, period.base), period.start, period.end
    if not span:
        return
    extent = f"{period.base} runs from {span.first.date()} to {span.last.date()}"
    if (start and start > span.last) or (end and end <= span.first):
        # An open-ended branch, as in "overdue" or "older than a year", may rightly hold nothing.
        is_bucket = not period.is_filter and not (start and end)
        yield context.finding(
            "note" if is_bucket else "warning",
            period.block,
            f"No data falls in the period {period}: {extent}.",
            schema_message=f"No value of {period.base} falls in the period {period}.",
            evidence=span_sql(period.base),
            quotes=[period.base],
        )
    elif start and end:
        # What lies beyond today is the business of the probes for unfinished periods and stale sources.
        silences = [span.first - start, *([end - span.last] if end <= today_of(context) else [])]
        share = max(silences) / (end - start)
        if share >= _NOTABLE and is_unusual_silence(context, period.base, max(silences)):
            yield context.finding(
                "note",
                period.block,
                f"The data misses {percent(share)} of the period {period}: {extent}.",
                schema_message=f"{period.base} covers only part of the period {period}.",
                evidence=span_sql(period.base),
                effect=share,
                quotes=[period.base],
            )


PROBE = Probe("outside_data", "The data covers each period asked for.", periods, examine)
