"""How far a table is from being the one that analysts are meant to read."""

from __future__ import annotations

from dbstar_profiling.catalog import Table
from dbstar_profiling.metadata import TableMetadata
from dbstar_profiling.naming.tables import LAYER_WORDS
from dbstar_profiling.words import split_name

LAYER_WEIGHTS = {"mart": 1.0, "": 0.9, "intermediate": 0.6, "staging": 0.5, "source": 0.45, "utility": 0.3}


def layer_of(table: Table, written: TableMetadata | None) -> str:
    """The dbt layer; or else the one that the table's or its schema's name suggests; or else nothing."""
    if written and written.layer:
        return written.layer
    words = split_name(table.parts[2])
    if len(words) > 1 and words[-1] in LAYER_WORDS["utility"] | {"old", "copy"}:
        return "utility"
    # Medal names mark a layer on a schema, but on a table they are more likely about metal.
    prefix = set(words[:1]) - {"gold", "silver", "bronze"} if len(words) > 1 else set()
    for clues in (prefix, set(split_name(table.parts[1])), set(split_name(table.parts[0]))):
        for layer, marks in LAYER_WORDS.items():
            if clues & marks:
                return layer
    return ""
