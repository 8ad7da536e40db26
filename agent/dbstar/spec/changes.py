"""How one spec differs from another, in words."""

from __future__ import annotations

from dbstar.spec.naming import FUNCTION_WORDS, listing
from dbstar.spec.periods import end_words, period_words
from dbstar.spec.question import Spec
from dbstar.spec.reading import Reader
from dbstar.spec.schema import Schema


def changes_between(old: Spec, new: Spec, schema: Schema) -> list[str]:
    before, after = _described(old, schema), _described(new, schema)
    sentences = []
    for part, now in after.items():
        gone = listing([words for words in before[part] if words not in now])
        come = listing([words for words in now if words not in before[part]])
        if gone and come:
            sentences.append(f"Changed the {part} from {gone} to {come}.")
        elif gone or come:
            sentences.append(f"{'Added' if come else 'Dropped'} the {part}: {come or gone}.")
    return sentences or ["Nothing changed."]


def _described(spec: Spec, schema: Schema) -> dict[str, list[str]]:
    reader, window = Reader(spec, schema), spec.window
    periods = [period_words(spec.span).removeprefix("in ").removeprefix("on ")] if spec.span else []
    order = [f"{'highest' if way else 'lowest'} {spec.limit or 'first'}" for _, way in spec.order[:1]]
    size = f"{window.size}-period rolling" if window and window.size else "running"
    return {
        "figure": list(map(reader.item, spec.measures)),
        "grouping": list(map(reader.group, spec.groups)),
        "filter": list(map(reader.condition, (*spec.filters, *spec.having))),
        "period": periods + ([f"as of {end_words(spec.as_of)}"] if spec.as_of else []),
        "comparison": [reader.comparison(spec.comparison).removeprefix("compared with ")]
        if spec.comparison
        else [],
        "window": [f"{size} {FUNCTION_WORDS[window.function]}"] if window else [],
        "ranking": order,
    }
