"""Choose the governed metrics that bear on a question."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from dbstar_profiling.find.english import QUERY_WORDS, content_words, terms_of
from dbstar_profiling.metadata import Metric
from dbstar_profiling.naming.synonyms import alternatives
from dbstar_profiling.words import stem

MAX_METRICS = 8


def choose_metrics(question: str, metrics: Sequence[Metric], tables: Collection[str]) -> list[Metric]:
    """Those that the question names, best first, then others that are defined on the chosen tables."""
    words = content_words(question)
    asked = {other: c for word in words for other, c in alternatives(stem(word)).items()}
    asked.update((stem(word), 0.4 if word in QUERY_WORDS else 1.0) for word in words)

    def score(metric: Metric) -> float:
        names = [terms for name in (metric.name, metric.label, *metric.synonyms) if (terms := terms_of(name))]
        named = max((sum(asked.get(t, 0) for t in terms) ** 2 / len(terms) for terms in names), default=0)
        described = sum(asked.get(term, 0) for term in set(terms_of(metric.description)))
        on_chosen_table = any(table in tables for table in metric.tables)
        return named + 0.05 * min(described, 4) + 0.25 * on_chosen_table

    scored = sorted(((score(metric), metric) for metric in metrics), key=lambda pair: -pair[0])
    return [metric for points, metric in scored[:MAX_METRICS] if points >= 0.25]
