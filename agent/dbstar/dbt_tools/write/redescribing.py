"""Replaces a description that a change to its model has made untrue."""

from __future__ import annotations

import copy
import json
from typing import Any

from yaml import ScalarNode

from dbstar.core.errors import StepError
from dbstar.dbt_tools.proposals.outline import Outline, Place


def redescribed(text: str, model: str, column: str, description: str) -> str:
    """The YAML file with only that description changed. An empty `column` means the model's own."""
    outline = Outline(text)
    owner = _entry(outline.root, model, column)
    if owner is None or outline.root is None or not outline.is_open(owner):
        raise StepError("its entry is in brackets or shared")
    place, written = owner.get("description"), json.dumps(description, ensure_ascii=False)
    if place is None:
        outline.insert_after(owner.node.value[0][1], [f"{' ' * owner.indent}description: {written}"])
        after = outline.result()
    elif not isinstance(place.node, ScalarNode) or "{{" in str(place.value):
        raise StepError("it is kept in a docs block, which others may use")
    elif " ".join(str(place.value).split()) == description:
        return text
    else:
        is_plain = (
            not place.node.style and description.replace(" ", "").replace(",", "").rstrip(".").isalpha()
        )
        after = outline.replaced(place.node, description if is_plain else written)
    expected = copy.deepcopy(outline.root)
    fields: Any = (_entry(expected, model, column) or expected).value
    fields["description"] = description
    if (root := Outline(after).root) is None or root.value != expected.value:
        raise StepError("changing it would change more of the file")
    return after


def _entry(root: Place | None, model: str, column: str) -> Place | None:
    place = root
    for key, name in (("models", model), ("columns", column))[: 1 + bool(column)]:
        listed = place.get(key) if place else None
        items = listed.items if listed else []
        place = next((item for item in items if item.name.strip('"').lower() == name.lower()), None)
    return place
