"""Joins from declared keys, dbt tests and the data itself, each with its cardinality and orphan rate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dbstar_profiling.catalog import ForeignKey, Table
from dbstar_profiling.joins.candidates import propose
from dbstar_profiling.joins.overlap import Overlap, OverlapMeter
from dbstar_profiling.joins.sides import Candidate
from dbstar_profiling.profile import Join, TableProfile


def find_joins(
    tables: Sequence[tuple[Table, TableProfile]],
    stated: Sequence[Join],
    layers: Mapping[str, str | None],
    meter: OverlapMeter,
) -> list[Join]:
    """The stated joins, measured, and the best inferred one for each other referring column."""
    joins = {ForeignKey(j.table, tuple(j.columns), j.ref_table, tuple(j.ref_columns)): j for j in stated}
    settled = {(link.table, link.columns) for link in joins}
    candidates = [c for c in propose(tables, layers) if (c.link.table, c.link.columns) not in settled]
    overlaps = meter.measure([*joins, *(candidate.link for candidate in candidates)])
    borne_out = [c for c in candidates if c.link in overlaps and _is_borne_out(c, overlaps[c.link])]
    borne_out.sort(key=lambda candidate: _rank(candidate, overlaps[candidate.link]))
    borne_out = _without_parts_of_longer(borne_out)
    by_identifier = {(link.table, link.ref_table) for link in joins}
    by_identifier |= {(c.link.table, c.link.ref_table) for c in borne_out if c.is_to_primary}
    for candidate in borne_out:
        # A name copied beside the identifier is not a second join.
        if not candidate.is_to_primary and (candidate.link.table, candidate.link.ref_table) in by_identifier:
            continue
        link = candidate.link
        reverse = ForeignKey(link.ref_table, link.ref_columns, link.table, link.columns)
        if (link.table, link.columns) not in settled and reverse not in joins:
            settled.add((link.table, link.columns))
            joins[link] = Join(
                link.table, list(link.columns), link.ref_table, list(link.ref_columns), "inferred"
            )
            joins[link].evidence = candidate.evidence
    for link, join in joins.items():
        join.error = meter.errors.get(link)
        if link in overlaps:
            _describe(join, overlaps[link])
    return sorted(joins.values(), key=lambda join: (join.table, join.columns, join.ref_table))


def _without_parts_of_longer(candidates: Sequence[Candidate]) -> list[Candidate]:
    """In a small table, some of a key's columns may be unique by luck."""
    longer = [candidate.link for candidate in candidates if len(candidate.link.columns) > 2]

    def is_part(link: ForeignKey) -> bool:
        same_tables = (k for k in longer if (k.table, k.ref_table) == (link.table, link.ref_table))
        return len(link.columns) > 1 and any(set(link.columns) < set(k.columns) for k in same_tables)

    return [candidate for candidate in candidates if not is_part(candidate.link)]


def _is_borne_out(candidate: Candidate, overlap: Overlap) -> bool:
    if not overlap.matched_rows or (candidate.needs and overlap.most_matches > 1):
        return False
    if candidate.needs == "repeats" and overlap.values == overlap.rows:
        return False
    # One placeholder such as -1 may fill many rows, and a few typos make many values: either share will do.
    matched = max(overlap.matched_rows / overlap.rows, overlap.matched_values / overlap.values)
    return matched >= candidate.needed_match


def _rank(candidate: Candidate, overlap: Overlap) -> tuple[float, str, tuple[str, ...], str]:
    link = candidate.link
    score = candidate.score * overlap.matched_values / overlap.values - 0.1 * (overlap.most_matches > 1)
    return -round(score, 6), link.ref_table, link.ref_columns, link.table


def _describe(join: Join, overlap: Overlap) -> None:
    if not overlap.rows:
        return
    join.orphan_rate = (overlap.rows - overlap.matched_rows) / overlap.rows
    if overlap.most_matches > 1:
        join.cardinality = "many-to-many"
    elif overlap.matched_rows:
        is_single = overlap.values == overlap.rows and not overlap.is_estimate
        join.cardinality = "one-to-one" if is_single else "many-to-one"
    join.estimated = ["cardinality", "orphan_rate"] if overlap.is_estimate else []
