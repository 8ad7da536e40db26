"""Which node a column refers to, judged from the names and dbt's graph, and whether every value is found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from dbstar.dbt_tools.survey.expectation import Expectation, broken
from dbstar.dbt_tools.survey.nodes import INTERMEDIATE, Node
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.dbt_tools.survey.vocabulary import is_label, is_snapshot
from dbstar.probes.probe import EVIDENCE_ROWS
from dbstar_profiling.catalog import Column, Table, quote
from dbstar_profiling.joins.names import (
    index_terms,
    likeness,
    ownership,
    points_at_people,
    reference_strength,
    upward_strength,
)
from dbstar_profiling.naming import Name, read_names
from dbstar_profiling.naming.tables import table_words

_OWNED = 0.75
_ALIKE = 0.65
_CLEAR = 0.85
_TRIED = 3
_FAMILIES = {"integer": "number", "decimal": "number", "float": "number", "text": "text"}


@dataclass(eq=False)
class _Key:
    """A column that its name or a test makes its table's identifier."""

    node: Node
    table: Table
    column: Column
    name: Name
    words: tuple[str, ...]
    owned: float


class References:
    """Reads names alone until a column has a likely parent, so that no other table need be profiled."""

    def __init__(self, survey: Survey) -> None:
        self._by_term: dict[str, list[_Key]] = defaultdict(list)
        self._own: dict[Node, list[_Key]] = defaultdict(list)
        for node in survey.nodes:
            is_current = node.fields.get("version") == node.fields.get("latest_version")
            if is_current and (table := survey.table(node)):
                for key in _keys(node, table):
                    self._own[node].append(key)
                    for term in index_terms(key.words) | index_terms(key.name.words):
                        self._by_term[term].append(key)

    def of(self, subject: Subject) -> Iterator[Expectation]:
        for column in subject.table.columns:
            if subject.nulls[column.name] < subject.rows:
                likely = self._parents(subject, column)[:_TRIED]
                judged = (_judge(subject, column.name, key, strength) for key, strength in likely)
                if found := next(filter(None, judged), None):
                    yield found

    def _parents(self, subject: Subject, column: Column) -> list[tuple[_Key, float]]:
        node, name = subject.node, subject.names[column.name]
        if column.kind not in _FAMILIES or is_label(name) or name.is_measure:
            return []
        is_own = name.marker and ownership(name, subject.words, False) == 1
        if is_own or not name.words:
            return []
        near = [*self._own[node], *(key for term in index_terms(name.words) for key in self._by_term[term])]
        strengths = {
            key: strength
            for key in dict.fromkeys(near)
            if _FAMILIES[key.column.kind] == _FAMILIES[column.kind]
            # Raw and staged data must not come to depend on what is built from it.
            and (key.node.stage <= node.stage or node.stage >= INTERMEDIATE)
            and (strength := _strength(subject, column, key)) >= _ALIKE
        }

        def rank(key: _Key) -> tuple[object, ...]:
            other = key.node
            shared = len(set(other.fields["fqn"][:-1]) & set(node.fields["fqn"][:-1]))
            same_system = other.name.rpartition("__")[0] == node.name.rpartition("__")[0]
            return (
                -round(min(strengths[key], key.owned), 1),
                -round(likeness(name.words, key.words), 1),
                other.stage > node.stage,
                node in other.ancestors,
                abs(node.stage - other.stage),
                not same_system,
                -shared,
                other not in node.ancestors,
                other.label,
            )

        return [(key, strengths[key]) for key in sorted(strengths, key=rank)]


def _keys(node: Node, table: Table) -> Iterator[_Key]:
    words, names = table_words(node.name), read_names([column.name for column in table.columns])
    if is_snapshot(list(names)):
        return
    for place, column in enumerate(table.columns):
        name = names[column.name]
        owned = ownership(name, words, place == 0)
        # Such as `parent_order_id` in `orders`, which names another row.
        is_role = place > 0 and owned < 1
        if column.kind in _FAMILIES and owned >= _OWNED and not is_role and (name.marker or place == 0):
            yield _Key(node, table, column, name, words, owned)


def _strength(subject: Subject, column: Column, key: _Key) -> float:
    name = subject.names[column.name]
    if key.node is subject.node:
        is_other_row = column != key.column and name.is_id and likeness(name.words, key.words) >= 0.9
        return _CLEAR if is_other_row else upward_strength(name, key.words)
    # Another layer's copy of the same rows is not a parent.
    if key.words == subject.words and likeness(name.words, subject.words) >= 0.7:
        return 0
    strength = reference_strength(name, key.name, key.words)
    if not name.marker and (strength < 0.9 or column.kind != "text"):
        strength = 0 if column.name.lower() != key.column.name.lower() else strength
    is_person = (name.is_id or name.words[-1] == "by") and points_at_people(name, key.words)
    return max(strength, _ALIKE if is_person else 0)


def _judge(subject: Subject, column: str, key: _Key, strength: float) -> Expectation | None:
    field = quote(key.column.name)
    joined = (
        f"FROM (SELECT {quote(column)} AS reference FROM {subject.table.sql}) AS child "
        f"LEFT JOIN (SELECT {field} AS found, COUNT(*) AS copies FROM {key.table.sql} GROUP BY {field}) "
        "AS parent ON child.reference = parent.found WHERE child.reference IS NOT NULL"
    )
    rows, matched, most = subject.warehouse.fetch(f"SELECT COUNT(*), COUNT(found), MAX(copies) {joined}")[0]
    orphans, target = int(rows - matched), f"{key.node.label}.{key.column.name}"
    if not matched or (most > 1 and key.owned < 1):
        return None
    if not orphans:
        reason = f"Its name points at {target}, where all {rows:,} of its values are found."
        return Expectation("relationships", [column], reason, parent=(key.node, key.column.name))
    is_sure = (
        strength >= _CLEAR and key.owned == 1 and likeness(subject.names[column].words, key.words) >= 0.9
    )
    if orphans > rows * (0.5 if is_sure else 0.02):
        return None
    return broken(
        subject,
        "relationships",
        [column],
        message=f"{column} refers to {target}, but finds no match there in {orphans:,} of {rows:,} rows.",
        schema_message=f"{column} refers to {target}, but some of its values aren't found there.",
        evidence=(
            f"SELECT reference, COUNT(*) AS row_count {joined} AND found IS NULL "
            f"GROUP BY reference ORDER BY row_count DESC LIMIT {EVIDENCE_ROWS}"
        ),
        rows=orphans,
        parent=(key.node, key.column.name),
    )
