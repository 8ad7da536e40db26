"""Decide which tables a prompt gets, before any is scanned."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from dbstar_profiling.find.columns import TABLE_TOKENS
from dbstar_profiling.find.index import Family, Index
from dbstar_profiling.find.layers import LAYER_WEIGHTS
from dbstar_profiling.find.ranking import rank_families

TOKENS_PER_TABLE = 350
RUNNERS_UP = 40
MIN_SCORE_SHARE = 0.07
MAX_BRIDGES = 3


class TableChoice(NamedTuple):
    tables: dict[str, list[str]]
    """The most relevant first, each with the versions and other look-alikes that it is one of."""
    runners_up: list[str]


def choose_tables(
    index: Index, cost: Callable[[str], int], question: str, token_budget: int, required: Sequence[str]
) -> TableChoice:
    """`cost` gives the tokens of a whole table, by its name."""
    room = max(token_budget // TOKENS_PER_TABLE, 2)
    ranked = rank_families(index, question, room + RUNNERS_UP)
    scores = {_number(index, family.members[0]): score for family, score in ranked}
    count = index.header["families"]
    everything = range(count) if count * TABLE_TOKENS <= token_budget else ()
    families = {number: index.family(number) for number in (*scores, *index.header["central"], *everything)}
    order = list(families)
    all_are_listed = len(order) == count
    if all_are_listed and sum(cost(family.members[-1]) for family in families.values()) <= token_budget:
        chosen = order
    else:
        floor = MIN_SCORE_SHARE * max(scores.values(), default=0)
        chosen = [number for number, score in scores.items() if score >= floor]
        finished = [number for number in order if families[number].layer in ("mart", "")]
        if all_are_listed and len(finished) <= room:
            # With so few, one that shares no word with the question may still hold a value that it names.
            chosen = list(dict.fromkeys([*chosen[:1], *finished, *chosen]))
        chosen = chosen or order
        spent = list(accumulate(cost(families[number].members[-1]) for number in chosen[: 2 * room]))
        # Narrow tables leave room for more.
        chosen = chosen[: max(room, sum(total <= token_budget for total in spent))]
    asked_for = [_number(index, name) for name in required]
    chosen = [*chosen, *_bridges(index, [*chosen[:1], *asked_for, *chosen[1:]])]
    tables = {name: _look_alikes(name, index.family(n)) for name, n in zip(required, asked_for, strict=True)}
    for family in map(index.family, chosen):
        tables |= {name: _look_alikes(name, family) for name in family.offered(question)}
    rest = [name for number in order if number not in chosen for name in families[number].offered(question)]
    return TableChoice(tables, [name for name in rest if name not in tables][:RUNNERS_UP])


def _look_alikes(name: str, family: Family) -> list[str]:
    """What a query on this table would leave unread without showing it."""
    return [name] if name in family.wholes or name not in family.members else family.members


def _number(index: Index, table: str) -> int:
    number = index.family_number(table)
    if number is None:
        raise ValueError(f"The index has no table {table}.")
    return number


def _bridges(index: Index, chosen: list[int]) -> list[int]:
    """Tables that no word names but that a join between chosen ones must pass through."""

    def links(number: int) -> dict[int, float]:
        return {near: strength for near, strength in index.family(number).links if strength >= 0.45}

    def reach(start: int, within: set[int]) -> set[int]:
        reached, frontier = {start}, [start]
        while frontier:
            fresh = (links(frontier.pop()).keys() & within) - reached
            reached |= fresh
            frontier += fresh
        return reached

    bridges: list[int] = []
    for number in chosen[1:]:
        joined = reach(chosen[0], {*chosen, *bridges})
        if number in joined:
            continue
        paths = [[near] for near in links(number)]
        if not any(links(near).keys() & joined for (near,) in paths):
            paths = [[near, far] for (near,) in paths for far in links(near)]
        paths = [path for path in paths if links(path[-1]).keys() & joined]
        best = max(
            paths, key=lambda path: sum(LAYER_WEIGHTS[index.family(n).layer] for n in path), default=[]
        )
        added = [step for step in best if step not in chosen and step not in bridges]
        if len(bridges) + len(added) <= MAX_BRIDGES:
            bridges += added
    return bridges
