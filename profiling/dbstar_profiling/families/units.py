"""The currency or unit that each member's cells were written in, before they became plain numbers."""

from __future__ import annotations

import re

from dbstar_profiling.catalog import Family, Table, name_parts
from dbstar_profiling.files.numbers import parse_number

_CONVERTED = "Converted from text: "
_STYLE = re.compile(r"""((?:"(?:[^"]|"")*"(?:, )?)+)(?: and \d+ more)? \('(.*?)' is [-\d.]+\)""")
_SAME = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "hour": "hr"}


def differing_units(family: Family, column: str) -> dict[str, str]:
    """By member's label, the column's unit; empty if they agree. Plain numbers go with any unit but `%`."""
    units = {
        member.label: _units(member.table).get(member.columns[column].name, "")
        for member in family.members
        if column in member.columns
    }
    if "%" in units.values():
        units = {label: unit or "plain numbers" for label, unit in units.items()}
    units = {label: unit for label, unit in units.items() if unit}
    return units if len(set(units.values())) > 1 else {}


def _units(table: Table) -> dict[str, str]:
    """The reader's note has a sample cell for each style of writing."""
    units: dict[str, str] = {}
    for note in table.notes:
        for names, cell in _STYLE.findall(note) if note.startswith(_CONVERTED) else ():
            if number := parse_number(cell, ".") or parse_number(cell, ","):
                unit = number.unit if number.unit == "ms" else number.unit.removesuffix("s")
                units |= dict.fromkeys(name_parts(names)[::2], _SAME.get(unit, unit))
    return units
