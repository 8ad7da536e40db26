"""Databases with no declared keys, made from the model-written outlines in `join_schemas/`.

An outline has a table on each line: `NAME ROWS: COLUMN ...`, where a column is one of

    id#  id#1000  id#uuid  id#code   the key: counting from 1 or another number, or text
    day#date                         a key of consecutive days
    a>table  a>table.b               a reference; ending in ? it has NULLs, in ~ it uses a third of the rows
    a+b>table                        a reference to a composite key
    a=1..5  a=x|y                    whole numbers, or words
    a$  a@  a                        an amount, a date, or text that never repeats

Columns that start with `*` make a composite key.
"""

from __future__ import annotations

import csv
import random
import re
import string
import uuid
from datetime import date, timedelta
from pathlib import Path

OUTLINES = Path(__file__).parent / "join_schemas"

Reference = tuple[str, list[str], str, list[str]]


def generate(outline: Path, folder: Path) -> list[Reference]:
    """Write each table as CSV, and return the true references."""
    chance = random.Random(outline.stem)
    lines = [line.replace(":", "").split() for line in outline.read_text().splitlines() if line.strip()]
    tables: dict[str, dict[str, list[object]]] = {}
    keys: dict[str, list[str]] = {}
    # Keys come first, since tables may refer to each other in a circle.
    for table, rows, *specs in lines:
        own = [spec.partition("#") for spec in specs if "#" in spec]
        tables[table] = {name: _key(style, int(rows), chance) for name, _, style in own}
        keys[table] = [name for name, _, _ in own[:1]]
    references = []
    for table, rows, *specs in lines:
        columns = tables[table]
        order: list[str] = []
        grain: list[str] = []
        for spec in specs:
            head, sign, rest = (*re.split(r"([#>=$@])", spec.lstrip("*"), maxsplit=1), "", "")[:3]
            names = head.split("+")
            order += names
            grain += names * spec.startswith("*")
            if sign == ">":
                parent, _, column = rest.rstrip("?~").partition(".")
                targets = [column] if column else keys[parent]
                pool = list(zip(*(tables[parent][target] for target in targets), strict=True))
                pool = pool[: max(2, len(pool) // 3)] if "~" in rest else pool
                empty = (None,) * len(names)
                picks = [
                    empty if "?" in rest and chance.random() < 0.3 else chance.choice(pool)
                    for _ in range(int(rows))
                ]
                columns.update(zip(names, map(list, zip(*picks, strict=True)), strict=True))
                references.append((table, names, parent, targets))
                # A part of a composite key still refers to what it did there.
                inherited = [r for r in references if r[0] == parent and len(r[1]) == 1 < len(names)]
                references += [
                    (table, [names[targets.index(r[1][0])]], r[2], r[3])
                    for r in inherited
                    if r[1][0] in targets
                ]
            elif sign != "#":
                columns[head] = [_value(head, sign, rest, row, chance) for row in range(int(rows))]
        if grain:
            firsts = {
                key: row for row, key in enumerate(zip(*(columns[name] for name in grain), strict=True))
            }
            columns.update({name: [columns[name][row] for row in firsts.values()] for name in order})
            keys[table] = keys[table] or grain
        with (folder / f"{table}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([order, *zip(*(columns[name] for name in order), strict=True)])
    return references


def _key(style: str, rows: int, chance: random.Random) -> list[object]:
    if style == "uuid":
        return [uuid.UUID(int=chance.getrandbits(128)) for _ in range(rows)]
    if style == "date":
        return [date(2022, 1, 1) + timedelta(day) for day in range(rows)]
    if style == "code":
        return ["".join(chance.choices(string.ascii_uppercase, k=6)) for _ in range(rows)]
    return list(range(int(style or 1), int(style or 1) + rows))


def _value(name: str, sign: str, rest: str, row: int, chance: random.Random) -> object:
    if sign == "$":
        return f"{chance.uniform(1, 500):.2f}"
    if sign == "@":
        return date(2022, 1, 1) + timedelta(chance.randrange(900))
    if ".." in rest:
        return chance.randint(*map(int, rest.split("..")))
    return chance.choice(rest.split("|")) if sign else f"{name} {chance.getrandbits(24):x} {row}"
