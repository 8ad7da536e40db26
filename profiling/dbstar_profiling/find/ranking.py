"""Rank table families for a question, from the index alone."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from dbstar_profiling.families.names import periods_in
from dbstar_profiling.find.concepts import Concept, Vocabulary, read_concepts
from dbstar_profiling.find.english import rarity
from dbstar_profiling.find.families import named_members, period_terms
from dbstar_profiling.find.index import Family, Index, Postings
from dbstar_profiling.find.layers import LAYER_WEIGHTS
from dbstar_profiling.naming.tables import LAYER_WORDS
from dbstar_profiling.words import split_name

CANDIDATES = 100
# How many postings are read in full to nominate candidates, most telling terms first.
NOMINATING_POSTINGS = 6000
# Beyond this many places, order no longer depends on what was picked before.
PICKED_IN_TURN = 30

FIELD_WEIGHTS = {"name": 2.2, "column": 1.0, "text": 0.45}
# Questions use these words about any table, so a table that is named by one gains little.
GENERIC_TERMS = frozenset(("name", "id", "code", "type", "date", "status", "detail", "info", "descript"))
# A number in a question is nearly always a value, even where some column has it in its name.
NUMBER_SHARE = 0.2
WHOLE_NAME_BONUS = 0.35
SECOND_FIELD_SHARE = 0.3
# Below 1, so that matching several words beats matching one rare word.
EVIDENCE_POWER = 0.75
REPEAT_DISCOUNT = 0.4
NEIGHBOUR_SHARE = 0.22
CENTRALITY_SHARE = 0.05
SAME_SCHEMA_BONUS = 0.25
NAMED_IN_FULL_BONUS = 0.5
BRIDGE_SHARE = 0.5
SURE_LINK = 0.45
SURE_SPELLING = 0.8


@dataclass
class Match:
    name: str
    """A real table: for a family, the shard that the question's dates name, or else the last."""
    members: list[str]
    score: float
    family: str | None = None
    """The table that reads `name` together with its fellow members, if there is one."""


@dataclass
class _Hit:
    concept: int
    field: str
    scale: float
    postings: Postings


@dataclass
class _Candidate:
    family: Family
    evidence: dict[int, float]
    """What each concept contributes."""
    weight: float
    is_named: bool
    """Whether the question has every word of its name."""
    support: float = 0.0
    """The most that a join neighbour picked so far passes on."""


def rank(index: Index, question: str, top: int) -> list[Match]:
    matches = []
    for family, score in rank_families(index, question, top):
        name = named_members(family.members, question)[0]
        matches.append(Match(name, family.members, round(score, 3), family.wholes.get(name)))
    return matches


def rank_families(index: Index, question: str, top: int) -> list[tuple[Family, float]]:
    concepts = read_concepts(question, Vocabulary(index.vocabulary()))
    concepts += [Concept(0.7, {term: 1.0}) for term in period_terms(question) if "-" in term]
    # A year that no table is named for must be looked up in a column of years or dates.
    if any(not index.postings("name", str(period[0])) for period in periods_in(question)):
        concepts.append(Concept(1.0, {"year": 1.0, "date": 0.5}))
    scorer = _Scorer(index, concepts, set(split_name(question)))
    return _pick_in_turn(scorer, top)


class _Scorer:
    def __init__(self, index: Index, concepts: list[Concept], words: set[str]) -> None:
        self._index = index
        self._layers_asked_for = {layer for layer, marks in LAYER_WORDS.items() if marks & words}
        self._confidence: dict[str, float] = defaultdict(float)
        self._hits: list[_Hit] = []
        read = cache(index.postings)
        for number, concept in enumerate(concepts):
            for term, confidence in concept.spellings.items():
                self._confidence[term] = max(self._confidence[term], confidence)
            for field, field_weight in FIELD_WEIGHTS.items():
                found = {term: postings for term in concept.spellings if (postings := read(field, term))}
                surest = len(found[max(found, key=concept.spellings.__getitem__)]) if found else 0
                for term, postings in found.items():
                    # A rare disguise of a common word is worth no more than the word.
                    scale = field_weight * rarity(max(len(postings), surest), index.header["families"])
                    scale *= 0.4 if field == "name" and term in GENERIC_TERMS else 1.0
                    scale *= NUMBER_SHARE if field != "name" and term.isdigit() else 1.0
                    self._hits.append(
                        _Hit(number, field, scale * concept.weight * concept.spellings[term], postings)
                    )

    def nominate(self, count: int) -> list[int]:
        """The families that hold the question's most telling terms; common terms only reorder these."""
        totals: dict[int, float] = defaultdict(float)
        allowance = max(NOMINATING_POSTINGS, 2 * count)
        for hit in sorted(self._hits, key=lambda hit: -hit.scale):
            if allowance <= 0:
                break
            for number, weight in hit.postings:
                totals[number] += weight * hit.scale
            allowance -= len(hit.postings)
        return heapq.nlargest(count, totals, key=totals.__getitem__)

    def score(self, numbers: list[int]) -> dict[int, _Candidate]:
        best: dict[int, dict[tuple[int, str], float]] = {number: {} for number in numbers}
        for hit in self._hits if numbers else ():
            slot = hit.concept, hit.field
            for number, weight in hit.postings.among(best):
                best[number][slot] = max(weight * hit.scale, best[number].get(slot, 0))
        return {number: self._candidate(self._index.family(number), best[number]) for number in numbers}

    def _candidate(self, family: Family, found: dict[tuple[int, str], float]) -> _Candidate:
        # `orders` is a better answer to "orders" than `orders_audit_log` is.
        named = sum(self._confidence.get(term, 0) for term in family.name_terms)
        name_scale = 1 + WHOLE_NAME_BONUS * (2 * named / max(len(family.name_terms), 1) - 1)
        evidence: dict[int, float] = defaultdict(float)
        for (concept, field), weight in found.items():
            less, more = sorted((evidence[concept], weight * name_scale if field == "name" else weight))
            evidence[concept] = more + SECOND_FIELD_SHARE * less
        weight = 1.0 if family.layer in self._layers_asked_for else LAYER_WEIGHTS[family.layer]
        is_named = (
            min((self._confidence.get(term, 0) for term in family.name_terms), default=0) >= SURE_SPELLING
        )
        return _Candidate(family, {c: w**EVIDENCE_POWER for c, w in evidence.items()}, weight, is_named)


class _Picks:
    """The families picked so far, and what another would add to them."""

    def __init__(self) -> None:
        self.ranking: list[tuple[Family, float]] = []
        self._schemas: set[str] = set()
        self._strongest: dict[int, float] = {}
        self._total: dict[int, float] = defaultdict(float)
        self._discount: dict[int, float] = {}
        self._names: set[tuple[str, ...]] = set()
        # By number: what each pick added, and the picks that joins already connect it to.
        self._added: dict[int, float] = {}
        self._island: dict[int, int] = {}

    def gain(self, candidate: _Candidate) -> float:
        gain = sum(
            weight - self._discount.get(concept, 0) * min(weight, self._strongest.get(concept, 0))
            for concept, weight in candidate.evidence.items()
        )
        if candidate.family.schema in self._schemas:
            # Questions seldom name the tables that everything refers to, yet often need them.
            centrality = CENTRALITY_SHARE * candidate.family.centrality * self.ranking[0][1]
            gain = gain * (1 + SAME_SCHEMA_BONUS) + centrality
        if candidate.is_named and self._names and tuple(candidate.family.name_terms) not in self._names:
            # Other tables' columns repeat its name just because they refer to it.
            gain += NAMED_IN_FULL_BONUS * sum(candidate.evidence.values())
        return (gain + candidate.support + BRIDGE_SHARE * self._bridged(candidate)) * candidate.weight

    def _neighbours(self, candidate: _Candidate) -> list[int]:
        return [n for n, strength in candidate.family.links if strength >= SURE_LINK and n in self._added]

    def _bridged(self, candidate: _Candidate) -> float:
        """The worth of the lesser of two picks that nothing but this table would join."""
        best: dict[int, float] = defaultdict(float)
        for number in self._neighbours(candidate) if candidate.support else ():
            best[self._island[number]] = max(best[self._island[number]], self._added[number])
        return sorted(best.values())[-2] if len(best) > 1 else 0.0

    def add(self, number: int, candidate: _Candidate) -> float:
        """Returns what the pick passes on: mostly what is new, so look-alikes can't promote each other."""
        score = min(self.gain(candidate), self.ranking[-1][1] if self.ranking else math.inf)
        self.ranking.append((candidate.family, score))
        self._schemas.add(candidate.family.schema)
        new = 0.0
        for concept, weight in candidate.evidence.items():
            before = self._strongest.get(concept, 0)
            new += max(weight - before, 0)
            self._strongest[concept] = max(weight, before)
            self._total[concept] += weight
            repeats = self._total[concept] / self._strongest[concept]
            self._discount[concept] = 1 - (1 - REPEAT_DISCOUNT) ** repeats
        self._names.add(tuple(candidate.family.name_terms))
        joined = {self._island[near] for near in self._neighbours(candidate)}
        self._island = {n: number if own in joined else own for n, own in self._island.items()} | {
            number: number
        }
        self._added[number] = max(new * candidate.weight, 0.2 * score)
        return self._added[number]


def _pick_in_turn(scorer: _Scorer, top: int) -> list[tuple[Family, float]]:
    """Each pick makes its join neighbours likelier, and tables that only repeat its words less so."""
    waiting = scorer.score(scorer.nominate(max(CANDIDATES, top)))
    seen = set(waiting)
    picks = _Picks()
    while waiting and len(picks.ranking) < min(top, PICKED_IN_TURN):
        best = max(waiting, key=lambda number: picks.gain(waiting[number]))
        chosen = waiting.pop(best)
        passed_on = NEIGHBOUR_SHARE * picks.add(best, chosen)
        waiting.update(scorer.score([number for number, _ in chosen.family.links if number not in seen]))
        for number, strength in chosen.family.links:
            seen.add(number)
            if number in waiting:
                waiting[number].support = max(waiting[number].support, strength * passed_on)
    for number in heapq.nlargest(top - len(picks.ranking), waiting, key=lambda n: picks.gain(waiting[n])):
        picks.add(number, waiting[number])
    return picks.ranking
