"""Proposes the joins worth measuring, from names and from what the profiles already show of the values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dbstar_profiling.catalog import ForeignKey, Table
from dbstar_profiling.profile import TableProfile


@dataclass(frozen=True)
class Candidate:
    link: ForeignKey
    score: float
    needed_match: float
    evidence: str


def propose(
    tables: Sequence[tuple[Table, TableProfile]], layers: Mapping[str, str | None]
) -> list[Candidate]:
    return []
