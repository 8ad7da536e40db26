"""A question that names a metric whose definition can't be used, and so is answered some other way."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar_profiling.metadata import SkippedMetric


def subjects(context: Context) -> list[SkippedMetric]:
    return context.metadata.skipped_metrics_in(context.question or "")


def examine(context: Context, metric: SkippedMetric) -> Iterator[Finding]:
    message = f"{metric} This figure may not follow its definition."
    yield context.finding("warning", None, message, schema_message=message)


PROBE = Probe("skipped_metric", "No metric that the question names was skipped.", subjects, examine)
