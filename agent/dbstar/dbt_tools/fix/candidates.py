"""The ways to mend a name that doesn't bind, as edits of compiled SQL. Nothing here reads data."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from dbstar.dbt_tools.fix.names import Evidence, name_evidence
from dbstar.dbt_tools.fix.repair import Risk
from dbstar.dbt_tools.fix.spelling import odd_words
from dbstar.dbt_tools.fix.splice import Splice
from dbstar.dbt_tools.scratch.reading import NameFault, Reading, span
from dbstar.probes.wording import listed
from dbstar.sql.render import identifier
from dbstar.sql.scope import Field, Output, Relation
from dbstar_profiling.catalog import Table
from dbstar_profiling.naming.quantities import MINOR_UNITS
from dbstar_profiling.naming.similarity import is_restyled, is_slip
from dbstar_profiling.words import stems

_CENTS = ("100", "100.0", "100.00")

FormerNames = Callable[[Table, str], list[str]]
"""What a stored column is called further upstream."""


@dataclass
class Candidate:
    kind: str
    choice: str
    """What it puts in place of the fault. Candidates with the same choice differ only in column names."""
    cause: str
    evidence: Evidence
    edits: list[Splice]
    reads: list[tuple[Table, str]] = field(default_factory=list)
    """The stored columns that the mended name stands for."""
    new_ref: tuple[str, str] | None = None
    """The nodes that a ref names before and after. Its text in the source isn't what `edits` changes."""
    is_unused: bool = False
    """Nothing else in the SQL names that column, as is so after a rename."""
    risk: Risk = Risk.HIGH
    """If it is the only likely candidate."""
    column: str | None = None


def for_name(reading: Reading, fault: NameFault, former_names: FormerNames) -> list[Candidate]:
    if fault.kind == "ambiguous_column":
        found = list(_qualified(reading, fault))
    else:
        found = [*_respelt(reading, fault, former_names), *_requalified(reading, fault)]
    for candidate in found:
        candidate.column = fault.name
        if candidate.kind == "misspelt_column" and candidate.evidence == Evidence.STRONG:
            candidate.risk = Risk.NONE
    return found


def for_cte_name(reading: Reading) -> list[Candidate] | None:
    """None unless a FROM clause names something that doesn't exist, or a table in place of an unread CTE."""
    tree = reading.resolver.tree if reading.resolver else exp.Select()
    read = {table.name.lower() for table in tree.find_all(exp.Table) if _is_bare(table)}
    ctes = {cte.alias.lower(): cte.args["alias"].this for cte in tree.find_all(exp.CTE)}
    for _, scope in reading.selects:
        in_sight = [ctes[name] for name in map(str.lower, scope.ctes) if name in ctes]
        for relation in scope.relations:
            node = relation.node
            if not (isinstance(node, exp.Table) and _is_bare(node)):
                continue
            if any(node.name.lower() == cte.name.lower() for cte in in_sight):
                continue
            unread = [cte for cte in in_sight if cte.name.lower() not in read]
            near = [cte for cte in (unread if relation.table else in_sight) if is_slip(node.name, cte.name)]
            near = near or [
                cte for cte in unread if not relation.table and stems(cte.name) & stems(node.name)
            ]
            if near or not relation.table:
                return [_cte_named(reading, node, cte, cte in unread) for cte in near]
    return None


def _is_bare(table: exp.Table) -> bool:
    """As written, since the resolver fills in the schema of a table that it finds."""
    schema = table.args.get("db")
    return isinstance(table.this, exp.Identifier) and not (schema and "start" in schema.meta)


def _cte_named(reading: Reading, table: exp.Table, cte: exp.Identifier, is_unread: bool) -> Candidate:
    select, written = table.parent_select, table.name
    qualifiers = {column.table.lower() for column in select.find_all(exp.Column)} if select else set()
    evidence = Evidence.STRONG if is_slip(written, cte.name) else Evidence.FAIR
    if is_unread and (written.lower() in qualifiers or odd_words(cte.name) > odd_words(written)):
        cause, edit = f"The CTE {cte.name} is meant to be called {written}.", Splice(*span(cte), written)
    else:
        new = written_as(cte.name, written, reading.dialect)
        cause, edit = f"There is no CTE {written}; it is {new}.", Splice(*span(table.this), new)
    risk = Risk.NONE if evidence == Evidence.STRONG else Risk.HIGH
    return Candidate("misspelt_table", edit.text, cause, evidence, [edit], risk=risk)


def rename_definition(reading: Reading, column: Field, name: str) -> list[Splice]:
    """Give a column another name where the SQL first names it, and wherever it is used."""
    steps = [step for step in reading.steps(column) if isinstance(step, Output)]
    written = [s for s in steps if s.name.lower() == column.name.lower() and s.field is None]
    alias = next((step for step in written if isinstance(step.projection, exp.Alias)), None)
    if alias is None:
        bare = written[0].projection if written else None
        end = span(bare.this)[1] if isinstance(bare, exp.Column) else None
        return [Splice(end, end, f" as {name}")] if end else []
    assert reading.resolver
    uses = [
        node.this
        for node, bound in reading.bound_columns()
        if node.name.lower() == alias.name.lower() and alias in reading.steps(bound)
    ]
    uses += [node.this for node, output in reading.resolver.binder.aliases.values() if output is alias]
    return [Splice(*span(use), name) for use in (alias.projection.args["alias"], *uses)]


def written_as(name: str, like: str, dialect: str) -> str:
    """A stored name, quoted only if it must be, and in the case that the author uses."""
    if identifier(name, dialect).quoted:
        return identifier(name, dialect).sql(dialect)
    return name.upper() if like.isupper() else name.lower()


def _visible(fault: NameFault) -> list[Relation]:
    return [relation for scope in fault.scope.chain() for relation in scope.relations]


def _respelt(reading: Reading, fault: NameFault, former_names: FormerNames) -> Iterator[Candidate]:
    qualifier = fault.uses[0].table.lower()
    relations = [r for r in _visible(fault) if not qualifier or r.name.lower() == qualifier]
    used = {(id(bound.relation), bound.name) for _, bound in reading.bound_columns()}
    unused = [c for relation in relations for c in relation.fields if (id(relation), c.name) not in used]
    seen = set()
    for relation in relations:
        for column in relation.fields:
            if not column.name or column.name in seen:
                continue
            seen.add(column.name)
            stored = reading.stored(column)
            tables = [relation.name, *(table.parts[-1] for table, _ in stored)]
            evidence = name_evidence(fault.name, column.name, tables)
            new = written_as(column.name, fault.name, reading.dialect)
            cause = f"There is no column {fault.written}; it is {new}."
            earlier = [step.name for step in reading.steps(column)]
            earlier += former_names(*stored[0]) if stored else []
            if evidence < Evidence.STRONG and fault.name.lower() in map(str.lower, earlier):
                evidence, cause = Evidence.STRONG, f"The column {fault.written} is renamed to {new} upstream."
            kind = "misspelt_column" if is_slip(fault.name, column.name) else "renamed_column"
            is_unused = column in unused
            if _is_selected_beside(reading, fault, column):
                evidence = Evidence.WEAK
            elif is_unused and _is_successor(fault, column, unused):
                evidence = max(evidence, Evidence.FAIR)
            for edits in _spellings(reading, fault, column, new, kind == "misspelt_column"):
                is_at_origin = not any(edit.start == span(fault.uses[0].this)[0] for edit in edits)
                said = f"The column {new} is meant to be called {fault.name}." if is_at_origin else cause
                yield Candidate(kind, new, said, evidence, edits, stored, is_unused=is_unused)
    for output in fault.scope.aliases.values() if not qualifier else ():
        # GROUP BY and ORDER BY may name one of the SELECT's own aliases.
        is_later = all(use.find_ancestor(exp.Alias) is not output.projection for use in fault.uses)
        is_selected = any(
            use.arg_key == "expressions" and isinstance(use.parent, exp.Select) for use in fault.uses
        )
        if (
            isinstance(output.projection, exp.Alias)
            and output.name not in seen
            and is_later
            and not is_selected
            and is_slip(fault.name, output.name)
        ):
            new = written_as(output.name, fault.name, reading.dialect)
            cause = f"The names {fault.written} and {new} are meant to be the same."
            uses = [Splice(*span(use.this), new) for use in fault.uses]
            for edits in (uses, [Splice(*span(output.projection.args["alias"]), fault.name)]):
                yield Candidate("misspelt_column", new, cause, Evidence.STRONG, edits)


def _is_selected_beside(reading: Reading, fault: NameFault, column: Field) -> bool:
    """Nobody selects one column twice, so `payer_id` next to `payee_id` is no slip."""
    selected = [output.projection.unalias() for output in fault.scope.outputs]
    is_selected = any(item is use for item in selected for use in fault.uses)
    return is_selected and any(reading.bound(item) is column for item in selected)


def _is_successor(fault: NameFault, column: Field, unused: list[Field]) -> bool:
    """The one unread column that is named like the missing one, or like the alias that the SQL gives that."""
    names = {fault.name, *(use.parent.alias for use in fault.uses if isinstance(use.parent, exp.Alias))}
    real = column.name
    # A name that gains a scale means the same only if the SQL already allows for that scale.
    if all(isinstance(use.parent, exp.Div) and use.parent.expression.name in _CENTS for use in fault.uses):
        real = re.sub(f"(?i)_(in_)?({'|'.join(MINOR_UNITS)})$", "", real)
    return any(
        is_restyled(name, real) and {c.name for c in unused if stems(name) <= stems(c.name)} <= {column.name}
        for name in names
    )


def _spellings(reading: Reading, fault: NameFault, column: Field, new: str, slip: bool) -> list[list[Splice]]:
    """The likelier first: a slip is corrected outright, while a rename keeps the name that others read."""
    plain = [Splice(*span(use.this), new) for use in fault.uses]
    old = reading.sql[slice(*span(fault.uses[0].this))]
    keeping = [
        Splice(*span(use.this), f"{new} as {old}" if isinstance(use.parent, exp.Select) else new)
        for use in fault.uses
    ]
    ways = [plain] if keeping == plain else [plain, keeping] if slip else [keeping, plain]
    if (
        slip
        and (at_origin := rename_definition(reading, column, old))
        and at_origin[0].start < at_origin[0].end
    ):
        # The slip may be in the CTE's alias. That comes before an alias that would only hide it.
        ways.insert(1, at_origin)
    return ways


def _requalified(reading: Reading, fault: NameFault) -> Iterator[Candidate]:
    qualifier = fault.uses[0].table
    relations = _visible(fault)
    exists = any(relation.name.lower() == qualifier.lower() for relation in relations)
    holders = [(r, c) for r in relations for c in r.fields if c.name.lower() == fault.name.lower() and r.name]
    for relation, column in holders if qualifier else ():
        evidence = Evidence.WEAK if exists else Evidence.FAIR
        evidence = Evidence.STRONG if not exists and is_slip(qualifier, relation.name) else evidence
        new = written_as(relation.name, qualifier, reading.dialect)
        edits = [Splice(*span(use.args["table"]), new) for use in fault.uses]
        cause = f"There is no column {fault.written}; it is {new}.{fault.name}."
        reads = reading.stored(column)
        alias = relation.node.args.get("alias") if relation.node and not exists else None
        select = fault.uses[0].parent_select
        used = [node.table.lower() for node in select.find_all(exp.Column)] if select else []
        if alias and used.count(qualifier.lower()) > 1 and relation.name.lower() not in used:
            edits = [Splice(*span(alias.this), qualifier)]
            cause = f"The alias {relation.name} is meant to be {qualifier}."
        yield Candidate("misspelt_column", f"{new}.{fault.name}", cause, evidence, edits, reads)


def _qualified(reading: Reading, fault: NameFault) -> Iterator[Candidate]:
    holders = [
        r for r in fault.scope.relations if any(c.name.lower() == fault.name.lower() for c in r.fields)
    ]
    names = [written_as(relation.name, fault.name, reading.dialect) for relation in holders if relation.name]
    # In `id = b.id`, the bare name can't also be b's. Such a use is settled apart from the others.
    uses = [use for use in fault.uses if _compared_with(use)][:1] or fault.uses
    for name in names:
        if _compared_with(uses[0]) != name.strip('"').lower():
            edits = [Splice(span(use.this)[0], span(use.this)[0], f"{name}.") for use in uses]
            cause = f"The column {fault.name} is in {listed(names)}; {name}.{fault.name} is meant."
            yield Candidate("ambiguous_column", f"{name}.{fault.name}", cause, Evidence.STRONG, edits)


def _compared_with(use: exp.Column) -> str:
    if not isinstance(use.parent, exp.EQ):
        return ""
    other = use.parent.expression if use.arg_key == "this" else use.parent.this
    is_namesake = isinstance(other, exp.Column) and other.name.lower() == use.name.lower()
    return str(other.table).lower() if is_namesake else ""
