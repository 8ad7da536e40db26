"""Edits to a plan's code that leave the rest of its text as it was written."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Sequence

from sqlglot import exp

from dbstar.answer import PlannedStep
from dbstar.sql.compose import steps_read
from dbstar.sql.guard import parse_select

_SNOWPARK_STEP = re.compile(r"""(?<=\.table\()(\s*["'])step_(\d+)(?=["'])""", re.IGNORECASE)

Edit = tuple[exp.Identifier, str]


def edited(code: str, edits: Iterable[Edit]) -> str:
    """Replace identifiers of the tree that was parsed from `code`."""
    spans = {(name.meta["start"], name.meta["end"] + 1): text for name, text in edits if "start" in name.meta}
    for (start, end), text in sorted(spans.items(), reverse=True):
        code = code[:start] + text + code[end:]
    return code


def used_steps(steps: Sequence[PlannedStep], dialect: str) -> list[PlannedStep]:
    """The last step and those that it reads, numbered afresh. The rest only explored."""
    needed = {len(steps)}
    for number in range(len(steps), 1, -1):
        if number in needed:
            needed |= {other for other in _read_by(steps[number - 1], number, dialect) if 1 <= other < number}
    numbers = {old: new for new, old in enumerate(sorted(needed), 1)}
    moved = {old: new for old, new in numbers.items() if old != new}
    return [_renumbered(steps[old - 1], moved, dialect) if moved else steps[old - 1] for old in numbers]


def _read_by(step: PlannedStep, number: int, dialect: str) -> set[int]:
    if step.language == "method":
        return {number - 1}
    if step.language == "sql":
        return steps_read(parse_select(step.code, dialect, verbatim=True))
    return {int(match[2]) for match in _SNOWPARK_STEP.finditer(step.code)}


def _renumbered(step: PlannedStep, moved: dict[int, int], dialect: str) -> PlannedStep:
    if step.language != "sql":
        code = _SNOWPARK_STEP.sub(lambda m: f"{m[1]}step_{moved.get(int(m[2]), m[2])}", step.code)
        return dataclasses.replace(step, code=code)
    tree = parse_select(step.code, dialect, verbatim=True)
    names = {f"step_{old}": f"step_{moved[old]}" for old in steps_read(tree) if old in moved}
    # A column or a value may be called step_2 as well, so only names of tables change.
    uses = [table.this for table in tree.find_all(exp.Table) if not table.db]
    uses += [column.args.get("table") for column in tree.find_all(exp.Column)]
    uses += [alias.this for alias in tree.find_all(exp.TableAlias)]
    edits = [
        (use, names[use.name.lower()])
        for use in uses
        if isinstance(use, exp.Identifier) and use.name.lower() in names
    ]
    return dataclasses.replace(step, code=edited(step.code, edits))
