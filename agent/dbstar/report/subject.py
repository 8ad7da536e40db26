"""The measure that a report is about, as a spec, and how it is kept in a saved file."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from dbstar.core.calendar import UNITS
from dbstar.core.yaml_file import Fields, Malformed, without_empty
from dbstar.spec import Spec, SpecError, from_json, to_json

_KEYS = ("label", "spec", "rate", "unit", "named_cuts", "is_dated", "explanation", "glossary", "definitions")


@dataclass
class Subject:
    """It holds nothing that is true only of today's figures."""

    label: str
    """What a reader calls the measure, as it would stand inside a sentence."""
    spec: Spec
    """One measure, with its filters and period. Each of its groups is a breakdown of its own."""
    rate: str = ""
    """A defined rate of the measure, which shows whether it only grew with the business."""
    unit: str = ""
    """The periods to compare, where the topic says."""
    named_cuts: bool = False
    """Whether the topic chose the breakdowns, so that each is shown."""
    explanation: str = ""
    """What was assumed in choosing the measure, and how the project describes it."""
    glossary: list[str] = field(default_factory=list)
    """Digests of the glossary's terms that were spelt out."""
    definitions: dict[str, str] = field(default_factory=dict)
    """Of its metrics. A rerun that finds another has drifted."""
    is_dated: bool = False
    """Whether it had a date. A rerun that finds none has lost it."""
    alternatives: list[str] = field(default_factory=list)
    unknown_cuts: dict[str, str] = field(default_factory=dict)
    """Those that the topic names and the data lacks, each with the planner's reason."""

    @property
    def whole(self) -> Spec:
        """The measure alone, for all time."""
        return replace(self.spec, groups=(), columns=None, order=()).during(None)

    def to_document(self) -> dict[str, Any]:
        kept = {key: getattr(self, key) or None for key in _KEYS}
        return without_empty(**kept | {"spec": to_json(self.spec)})


def read_saved_subject(value: Any, place: str) -> Subject:
    fields = Fields(value, place, _KEYS)
    try:
        spec = from_json(fields.values.get("spec"))
    except SpecError as error:
        raise Malformed(f"{place}.spec can't be read ({error})") from None
    if len(spec.measures) != 1:
        raise Malformed(f"{place}.spec must have one measure")
    return Subject(
        fields.text("label", required=True),
        spec,
        fields.text("rate"),
        read_unit(fields),
        fields.flag("named_cuts"),
        fields.text("explanation"),
        fields.texts("glossary"),
        fields.text_mapping("definitions"),
        fields.flag("is_dated"),
    )


def read_unit(fields: Fields) -> str:
    if fields.text("unit") not in ("", *UNITS):
        raise Malformed(f"unit must be one of {', '.join(UNITS)}")
    return fields.text("unit")
