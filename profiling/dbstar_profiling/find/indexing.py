"""Turn a catalog, and what people have written about it, into the entries of an index."""

from __future__ import annotations

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from dbstar_profiling.catalog import Catalog, ForeignKey, Table
from dbstar_profiling.find.concepts import Vocabulary
from dbstar_profiling.find.english import name_terms, terms_of
from dbstar_profiling.find.families import group_families, period_terms
from dbstar_profiling.find.index import FORMAT, Family, posting
from dbstar_profiling.find.layers import LAYER_WEIGHTS, layer_of
from dbstar_profiling.find.links import find_links
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.naming.tables import LAYER_WORDS

# A word is weighed apart in each field: `user` may be in every table's columns yet in one table's name.
FIELDS = ("name", "column", "text")
CENTRAL_TABLES = 50
WIDTH_POWER = 0.25
_TITLE = "Title set aside: "
_LAYER_MARKS = frozenset(chain.from_iterable(LAYER_WORDS.values()))


def index_entries(
    catalog: Catalog, metadata: Metadata, declared: Sequence[ForeignKey], version: str
) -> Iterator[tuple[str, bytes]]:
    families = group_families(catalog)
    links, centrality = find_links(families, [*declared, *(key for key, _ in metadata.relationships)])
    aliases = _aliases(catalog, metadata)
    typical_width = sum(len(family[-1].columns) for family in families) / max(len(families), 1)
    fields: dict[str, dict[str, bytes | array[int]]] = {field: {} for field in FIELDS}
    standing = []
    for number, family in enumerate(families):
        table = family[-1]
        written = next((metadata.tables[t.name] for t in reversed(family) if t.name in metadata.tables), None)
        # A very wide table holds most words by chance.
        damping = min(1.0, (max(typical_width, 10) / max(len(table.columns), 1)) ** WIDTH_POWER)
        wholes = {t.name: whole for t in family if (whole := catalog.family_of(t.name))}
        united = list(dict.fromkeys(wholes.values()))
        _post(fields["name"], number, _name_field([*united, *family], written, aliases[table.name]))
        _post(fields["column"], number, _saturate(_column_terms(family, written), damping))
        _post(fields["text"], number, _text_field(table, written, damping))
        layer = layer_of(table, written)
        own_name = [
            t
            for t in terms_of(wholes.get(table.name, table).parts[2])
            if t.isalpha() and t not in _LAYER_MARKS
        ]
        members = [member.name for member in family]
        record = Family(
            members,
            ".".join(table.parts[:2]),
            layer,
            centrality[number],
            own_name,
            list(links[number].items()),
            {member: whole.name for member, whole in wholes.items()},
        )
        standing.append((-LAYER_WEIGHTS[layer], -centrality[number], number))
        yield f"family:{number}", json.dumps(record).encode()
        yield from ((f"table:{member.name}", str(number).encode()) for member in (*family, *united))
    for field, terms in fields.items():
        yield from ((f"{field}:{term}", bytes(terms[term])) for term in sorted(terms))
    yield "vocabulary", Vocabulary.of(chain(fields["name"], fields["column"])).text.encode()
    central = [number for *_, number in sorted(standing)[:CENTRAL_TABLES]]
    header = {"format": FORMAT, "version": version, "families": len(families), "central": central}
    yield "header", json.dumps(header).encode()


def _post(field: dict[str, bytes | array[int]], number: int, weights: dict[str, float]) -> None:
    # Most terms are in one table only. Those share one small object, which keeps a huge catalog in memory.
    alone: dict[float, bytes] = {}
    for term, weight in weights.items():
        held = field.get(term)
        if held is None:
            field[term] = alone.setdefault(weight, bytes(array("I", [posting(number, weight)])))
            continue
        if isinstance(held, bytes):
            held = field[term] = array("I", held)
        held.append(posting(number, weight))


def _saturate(counts: Counter[str], scale: float) -> dict[str, float]:
    return {term: scale * 1.4 * count / (count + 0.4) for term, count in counts.items()}


def _aliases(catalog: Catalog, metadata: Metadata) -> dict[str, list[str]]:
    """Names that lead to a table without being its own: its metrics, and the tables it is built from."""
    aliases: dict[str, list[str]] = defaultdict(list)
    for metric in metadata.metrics:
        for table in metric.tables:
            aliases[table] += [metric.name, metric.label, *metric.synonyms]
    for table, written in metadata.tables.items():
        if len(written.parents) == 1 and written.parents[0] in catalog:
            aliases[table].append(catalog[written.parents[0]].parts[2])
    return aliases


def _name_field(family: list[Table], written: TableMetadata | None, aliases: list[str]) -> dict[str, float]:
    database, schema, _ = family[-1].parts
    weights = dict.fromkeys((*name_terms(database), *name_terms(schema)), 0.5)
    weights.update((term, 0.7) for alias in aliases for term in name_terms(alias))
    names = [*(table.parts[2] for table in family), *(written.synonyms if written else ())]
    for name in names:
        weights.update((term, 1.0 if term.replace(" ", "").isalpha() else 0.5) for term in name_terms(name))
        weights.update((term, 0.5) for term in period_terms(name))
    return weights


def _column_terms(family: list[Table], written: TableMetadata | None) -> Counter[str]:
    names = dict.fromkeys(column.name for table in family for column in table.columns)
    # The fields of a nested column are spelt out in its type.
    nested = (column.type for column in family[-1].columns if column.type.startswith("STRUCT"))
    synonyms = (name for column in written.columns.values() for name in column.synonyms) if written else ()
    return Counter(chain.from_iterable(map(name_terms, chain(names, nested, synonyms))))


def _text_field(table: Table, written: TableMetadata | None, damping: float) -> dict[str, float]:
    about_columns = [column.comment for column in table.columns]
    # A sheet's title says what its table holds, as a comment would.
    titles = (note.removeprefix(_TITLE) for note in table.notes if note.startswith(_TITLE))
    about_table = " ".join([table.comment, *titles])
    if written:
        about_columns += [column.description for column in written.columns.values()]
        about_table += " " + written.description
    weights = _saturate(Counter(terms_of(" ".join(dict.fromkeys(about_columns)))), damping)
    weights.update(dict.fromkeys(terms_of(about_table), 2.0))
    return weights
