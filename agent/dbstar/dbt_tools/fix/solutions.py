"""Searching for sets of edits after which a model's compiled SQL binds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dbstar.dbt_tools.fix.candidates import Candidate, FormerNames, for_cte_name, for_name
from dbstar.dbt_tools.fix.grouping import for_grouping
from dbstar.dbt_tools.fix.names import Evidence
from dbstar.dbt_tools.fix.splice import Splice, followed_by, spliced
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar_profiling.catalog import Catalog

_MOST_READINGS = 400
_MOST_STEPS = 12


@dataclass
class Solution:
    reading: Reading
    steps: tuple[Candidate, ...] = ()
    splices: tuple[Splice, ...] = ()
    """Of the original SQL, apart from a new ref."""

    @property
    def evidence(self) -> Evidence:
        return min(step.evidence for step in self.steps)

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step.choice for step in self.steps))


class Search:
    def __init__(
        self, catalog: Catalog, former_names: FormerNames, count: Callable[[str], int | None]
    ) -> None:
        self._catalog = catalog
        self._former_names = former_names
        self._count = count
        self._budget = 0
        self.is_complete = True
        """False once a search has stopped early, after which no guess is known to be the only one."""

    def solve(self, reading: Reading, guess: bool = False) -> list[Solution]:
        """With `guess`, also by names that are nothing like those written."""
        self._budget = _MOST_READINGS
        return self._extend(Solution(reading), guess)

    def after(self, reading: Reading, swaps: Iterable[Candidate], mend_more: bool) -> list[Solution]:
        """The new refs with which the SQL binds, as it stands or, with `mend_more`, once slips are mended."""
        solutions = []
        for swap in swaps:
            start = Solution(
                Reading(spliced(reading.sql, swap.edits), self._catalog), (swap,), tuple(swap.edits)
            )
            self._budget = _MOST_READINGS // 10
            if mend_more or not start.reading.findings:
                found = self._extend(start, guess=False)
                solutions += [s for s in found if all(_is_sure(step) for step in s.steps[1:])]
        return solutions

    def _extend(self, solution: Solution, guess: bool) -> list[Solution]:
        reading = solution.reading
        candidates = for_cte_name(reading)
        if candidates is None and (faults := reading.faults()):
            candidates = for_name(reading, faults[0], self._former_names)
            candidates = [
                candidate for candidate in candidates if guess or candidate.evidence >= Evidence.FAIR
            ]
        if candidates is None:
            candidates = [] if reading.findings else for_grouping(reading, self._count)
        if candidates is None:
            return [solution] if solution.steps and not _repeats_a_name(reading) else []
        if len(solution.steps) >= _MOST_STEPS or self._budget < len(candidates):
            self.is_complete = False
            return []
        self._budget -= len(candidates)
        nexts = [
            Solution(
                Reading(spliced(reading.sql, candidate.edits), self._catalog),
                (*solution.steps, candidate),
                tuple(followed_by(solution.splices, candidate.edits)),
            )
            for candidate in candidates
        ]
        # Of the ways to write one choice, those that leave a later name unbound are not what was meant.
        fewest: dict[str, int] = {}
        for later in nexts:
            choice, left = later.steps[-1].choice, len(later.reading.findings)
            fewest[choice] = min(left, fewest.get(choice, left))
        kept = (later for later in nexts if len(later.reading.findings) == fewest[later.steps[-1].choice])
        return [found for later in kept for found in self._extend(later, guess)]


def _is_sure(step: Candidate) -> bool:
    return step.kind in ("misspelt_column", "misspelt_table", "group_by") and step.evidence >= Evidence.FAIR


def _repeats_a_name(reading: Reading) -> bool:
    selected = reading.resolver.tree.selects if reading.resolver else []
    names = [item.output_name.lower() for item in selected if item.output_name not in ("", "*")]
    return len(set(names)) < len(names)
