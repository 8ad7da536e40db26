"""Of the tests that hold, those that a reviewer would merge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from dbstar.dbt_tools.survey.expectation import Expectation
from dbstar.dbt_tools.survey.lineage import Lineage, Place
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.subject import Subject

FEWEST_ROWS = 3
"""With fewer, the rows are no evidence for any test."""
MOST_KEY_COLUMNS = 5
# Where only the rows speak for a test, and no name or declaration does.
_ENOUGH_ROWS = 20
_ROWS_PER_VALUE = 5


@dataclass(eq=False)
class Candidate:
    subject: Subject
    expected: Expectation
    is_central: bool
    """Whether its columns are a key or a reference."""

    @property
    def node(self) -> Node:
        return self.subject.node

    @property
    def place(self) -> Place:
        return Place(self.node, self.expected.columns[0].lower())


def worth_merging(candidates: list[Candidate], lineage: Lineage) -> list[Candidate]:
    """Parents must come first."""
    supported = list(filter(_has_evidence, candidates))
    # People test a source's rows in the model that first names its columns.
    restated = {
        (candidate.expected.kind, source)
        for candidate in supported
        if not _passes_all_on(candidate.node, lineage)
        for source in _guarantors(candidate, lineage)
    }
    chosen: list[Candidate] = []
    tested: set[tuple[str, Place]] = set()
    for candidate in supported:
        kind, node = candidate.expected.kind, candidate.node
        is_single = len(candidate.expected.columns) == 1
        is_raw = node.kind != "model" or _passes_all_on(node, lineage)
        if (
            is_single
            and is_raw
            and ((kind, candidate.place) in restated or _is_claimed_below(candidate, lineage))
        ):
            continue
        sources = list(_guarantors(candidate, lineage))
        is_inherited = any((kind, source) in tested or _is_claimed(source, candidate) for source in sources)
        # A model whose key needs its own unique test gets the usual pair.
        is_paired = kind == "not_null" and ("unique", candidate.place) in tested
        if is_paired or not is_inherited:
            chosen.append(candidate)
            tested |= {(kind, candidate.place)} if is_single else set()
    return chosen


def _has_evidence(candidate: Candidate) -> bool:
    expected, subject = candidate.expected, candidate.subject
    filled = subject.rows - subject.nulls[expected.columns[0]]
    if expected.kind == "accepted_values":
        return filled >= max(_ENOUGH_ROWS, _ROWS_PER_VALUE * len(expected.values))
    if expected.kind == "not_null":
        return candidate.is_central and (not expected.is_guess or filled >= _ENOUGH_ROWS)
    return filled >= (_ENOUGH_ROWS if expected.is_guess else FEWEST_ROWS)


def _guarantors(candidate: Candidate, lineage: Lineage) -> Iterator[Place]:
    """The columns upstream on which the same test would prove this one."""
    kind, place = candidate.expected.kind, candidate.place
    while len(candidate.expected.columns) == 1 and (copy := lineage.copy(place)):
        if (kind == "unique" and copy.may_repeat) or (kind == "not_null" and copy.may_be_null):
            return
        yield (place := copy.of)


def _is_claimed(place: Place, candidate: Candidate) -> bool:
    """A column that is copied from the very key it refers to needs no test of that either."""
    expected = candidate.expected
    if expected.parent and place == Place(expected.parent[0], expected.parent[1].lower()):
        return True
    claims = (claim for claim in place.node.claims if claim.is_enabled and not claim.is_partial)
    return any(claim.is_about(expected.kind, [place.column]) for claim in claims)


def _is_claimed_below(candidate: Candidate, lineage: Lineage) -> bool:
    return any(
        candidate.place in lineage.chain(Place(node, claim.columns[0].lower()))
        for node in lineage.below(candidate.node)
        for claim in node.claims
        if claim.kind == candidate.expected.kind and len(claim.columns) == 1
    )


def _passes_all_on(node: Node, lineage: Lineage) -> bool:
    """As a `select *` of one source does."""
    statement = lineage.statement(node)
    if statement is None or len(node.parents) != 1 or node.parents[0].kind == "model":
        return False
    table = next(
        (source.table for block in statement.blocks for source in block.sources if source.table), None
    )
    names = {name.lower() for name in statement.root.named_selects}
    return (
        table is not None
        and names >= {column.name.lower() for column in table.columns}
        and bool(lineage.below(node))
    )
