"""Binding the column names of an expression to the relations in scope."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.sql.functions import called
from dbstar.sql.grouping import is_aggregate
from dbstar.sql.refusal import Refused, did_you_mean, nearest, shorten
from dbstar.sql.render import identifier
from dbstar.sql.safety import position
from dbstar.sql.scope import Field, Naming, Output, Relation, Scope

MAX_FINDINGS = 10
MAX_EXPANDED = 50_000


class Binder:
    """Collects faults rather than stopping at the first, so that one repair can mend them all."""

    def __init__(
        self, naming: Naming, subquery: Callable[[exp.Expr, Scope], object], findings: list[Finding]
    ) -> None:
        self.naming = naming
        self.findings = findings
        self.columns: dict[int, tuple[exp.Expr, Field, list[exp.Expr]]] = {}
        """By node id: the node, its field, and the struct members that follow the field's name."""
        self.aliases: dict[int, tuple[exp.Expr, Output]] = {}
        self.faults: dict[int, str] = {}
        """By node id, the check that a name fails."""
        self.most_findings = MAX_FINDINGS
        self.expanded = 0
        self._subquery = subquery

    def report(self, refusal: Refused) -> None:
        if len(self.findings) >= self.most_findings:
            raise refusal
        if refusal.finding not in self.findings:
            self.findings.append(refusal.finding)

    def _fault(self, check: str, message: str, node: exp.Expr) -> None:
        self.faults[id(node)] = check
        self.report(Refused(check, message, node))

    def grow(self, nodes: int) -> None:
        """Stars and aliases that repeat each other double at every level."""
        self.expanded += nodes
        if self.expanded > MAX_EXPANDED:
            raise Refused(
                "too_large", f"Its stars and aliases stand for over {MAX_EXPANDED:,} terms; simplify the SQL."
            )

    def forbid(self, fields: Iterable[Field], node: exp.Expr, route: str = "") -> None:
        names = ", ".join(dict.fromkeys(column.excluded for column in fields if column.excluded))
        if names:
            message = f"The access.exclude_columns setting forbids reading {names}"
            advice = f", which {route} would read; name the columns that you need." if route else "."
            self.report(Refused("excluded_column", message + advice, node))

    def bind(self, node: exp.Expr, scope: Scope, aliases_first: bool = False) -> None:
        if isinstance(node, exp.Query | exp.Table | exp.Values | exp.Pivot):
            self._subquery(node, scope)
        elif isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
            if not _counts_rows(node):
                self.star(node, scope)
        elif isinstance(node, exp.Column):
            self._column(node, scope, aliases_first)
        elif position(node) is not None:
            self._positional(node, scope.star, scope)
        elif isinstance(node, exp.Identifier | exp.Var):
            self.bare_word(node, scope)
        elif not isinstance(node, exp.DataType):
            if isinstance(node, exp.Lambda | exp.Comprehension):
                scope = self._with_parameters(node, scope)
            elif isinstance(node, exp.Columns) and not isinstance(node.this, exp.Star):
                self.forbid(_all_fields(scope), node, "COLUMNS(...)")
            aliases_first = aliases_first and not is_aggregate(node, self.naming.dialect)
            for child in list(node.iter_expressions()):
                is_member = isinstance(node, exp.Dot) and child.arg_key == "expression"
                if not (isinstance(child, exp.Identifier) and (is_member or child.arg_key == "alias")):
                    self.bind(child, scope, aliases_first)

    def star(self, node: exp.Expr, scope: Scope) -> tuple[list[Output], bool]:
        """The columns that a star stands for, and whether there may be others."""
        star, fields = node, scope.star
        is_open = any(relation.is_open for relation in scope.relations)
        if isinstance(node, exp.Column):
            star = node.this
            relation = self._relation(node.parts[:-1], scope)
            if relation is None:
                # The members of a struct.
                self._name(node, node.parts[:-1], scope, False)
                self.columns.pop(id(node), None)
            fields, is_open = (relation.fields, relation.is_open) if relation else ([], True)
        elif not scope.relations:
            self.report(Refused("syntax", "A star needs a FROM clause.", node))
        outputs = [Output(column.name, node, column) for column in fields]
        for item in star.args.get("except_") or []:
            dropped = self._starred(item, outputs, is_open, scope)
            outputs = [output for output in outputs if output not in dropped]
        for item in star.args.get("replace") or []:
            self.bind(item.unalias(), scope)
            for output in self._starred(item.args.get("alias") or item, outputs, is_open, scope):
                output.replacement = item.unalias()
        for item in star.args.get("rename") or []:
            for output in self._starred(item.unalias(), outputs, is_open, scope):
                output.name = self.naming.stored(item.args.get("alias") or item)
        self.forbid((output.field for output in outputs if output.field), node, "the star")
        self.grow(len(outputs))
        return outputs, is_open or bool(star.args.get("ilike"))

    def _starred(self, item: exp.Expr, outputs: list[Output], is_open: bool, scope: Scope) -> list[Output]:
        parts: list[exp.Expr] = [*item.parts] if isinstance(item, exp.Column) else [item]
        *qualifiers, name = parts
        if not isinstance(name, exp.Identifier):
            raise Refused("syntax", "EXCLUDE, REPLACE and RENAME take column names.", item)
        relation = self._relation(qualifiers, scope) if qualifiers else None
        key = self.naming.key(name)
        found = [
            output
            for output in outputs
            if output.field and self.naming.fold(output.field.name) == key
            if not qualifiers or output.field.relation is relation
        ]
        if found and found[0].field:
            self.naming.respell(name, found[0].field.name)
        elif not is_open:
            self.unknown(item, name, scope.relations)
        return found

    def _with_parameters(self, node: exp.Expr, scope: Scope) -> Scope:
        declared = [*node.expressions, node.args.get("expression"), node.args.get("position")]
        names = [name for item in declared if item for name in item.find_all(exp.Identifier)]
        for name in names:
            self.bare_word(name, scope)
        return dataclasses.replace(scope, words=scope.words | {self.naming.key(name) for name in names})

    def bare_word(self, node: exp.Expr, scope: Scope) -> None:
        """The parser took it for a keyword, a key or a parameter; the engine may take it for a column."""
        key = node.name.lower()
        for level in scope.chain():
            for relation in level.relations:
                whole_row = relation.name.lower() == key
                self.forbid(
                    (item for item in relation.excluded if whole_row or item.name.lower() == key), node
                )

    def _positional(self, node: exp.Expr, fields: list[Field], scope: Scope) -> None:
        number = position(node.this if isinstance(node, exp.Column) else node) or 0
        self.forbid(_all_fields(scope), node, "a column position")
        if any(relation.is_open for relation in scope.relations):
            return
        if not 1 <= number <= len(fields):
            self.report(Refused("unknown_column", f"There is no column at position {number}.", node))
        elif self.naming.translating and fields[number - 1].name:
            name = identifier(fields[number - 1].name, self.naming.dialect)
            node.replace(exp.Column(this=name, table=node.args.get("table")))
        else:
            self.columns[id(node)] = (node, fields[number - 1], [])

    def _column(self, node: exp.Column, scope: Scope, aliases_first: bool) -> None:
        if position(node.this) is not None:
            qualifier = node.args.get("table")
            relation = self._relation([qualifier], scope) if qualifier else None
            self._positional(node, relation.fields if relation else scope.star, scope)
        elif not all(isinstance(part, exp.Identifier) for part in node.iter_expressions()):
            raise Refused(
                "guard", f"{shorten(node.sql(self.naming.dialect))} isn't a plain column name.", node
            )
        elif self.naming.key(node.parts[0]) not in scope.words:
            self._name(node, node.parts, scope, aliases_first)

    def _name(self, node: exp.Expr, parts: Sequence[exp.Expr], scope: Scope, aliases_first: bool) -> None:
        naming = self.naming
        searched: list[Relation] = []
        for size in range(len(parts) - 1, 0, -1):
            for relation in self._relations(parts[:size], scope):
                key = naming.key(parts[size])
                found = [column for column in relation.fields if naming.fold(column.name) == key]
                if found:
                    if relation.table is None:
                        namesakes = [
                            item for other in self._relations(parts[:size], scope) for item in other.excluded
                        ]
                        self.forbid((item for item in namesakes if naming.fold(item.name) == key), node)
                    naming.respell(parts[size - 1], relation.name)
                    return self._found(node, found, parts[size:])
                searched.append(relation)
        if naming.engine.dotted_sequences and len(parts) > 1 and parts[-1].name.upper() == "NEXTVAL":
            raise advances_sequence(node)
        if len(parts) == 1 or naming.engine.dotted_members:
            if self._unqualified(node, parts, scope, aliases_first):
                return None
            if len(parts) == 1 and naming.engine.dotted_members and (row := self._relation(parts, scope)):
                return self.forbid(row.fields, node, "the whole row")
        if not searched:
            for part in parts:
                self.bare_word(part, scope)
        if searched or len(parts) == 1:
            searched = searched or [relation for level in scope.chain() for relation in level.relations]
            is_rowid = parts[-1].name.lower() == naming.engine.row_id
            if not any(relation.is_open or (is_rowid and relation.table) for relation in searched):
                self.unknown(node, parts[-1], searched, [item.name for item in scope.aliases.values()])
        elif not (naming.engine.dotted_members and any(relation.is_open for relation in scope.relations)):
            self._unknown_qualifier(node, parts, scope)
        return None

    def _unqualified(
        self, node: exp.Expr, parts: Sequence[exp.Expr], scope: Scope, aliases_first: bool
    ) -> bool:
        key = self.naming.key(parts[0])
        for level in scope.chain():
            found, alias = level.fields.get(key, []), level.aliases.get(key)
            if len(parts) > 1:
                found = [column for column in found if not column.is_flat]
            if alias and (not found or (aliases_first and level is scope)):
                # Engines differ on when an alias hides a column, so it never unlocks an excluded one.
                if level is not scope or not is_sort_key(node):
                    self.bare_word(parts[0], scope)
                self.naming.respell(parts[0], alias.name)
                if level is scope and len(parts) == 1 and (found or not _may_have_more(level)):
                    self.aliases[id(node)] = (node, alias)
                    self.grow(alias.size)
                return True
            if found:
                if not (found[0].relation and found[0].relation.table):
                    # Should the engine name a derived column otherwise, it would look further for this one.
                    self.bare_word(parts[0], scope)
                self._found(node, found, parts)
                return True
            if _may_have_more(level):
                # The name may be this level's own, or else an outer one's.
                self.bare_word(parts[0], scope)
                return False
        return False

    def _found(self, node: exp.Expr, found: list[Field], parts: Sequence[exp.Expr]) -> None:
        self.forbid(found, node)
        if len(found) > 1 and self.naming.translating:
            found = [column for column in found if column.name == parts[0].name] or found
        if len(found) > 1:
            choices = dict.fromkeys(self._show(column) for column in found)
            advice = did_you_mean(choices) if len(choices) > 1 else "; give each one its own alias."
            self._fault("ambiguous_column", f"The column {parts[0].name} is ambiguous{advice}", node)
        if len(parts) > 1 and (found[0].is_flat or not self.naming.engine.dotted_members):
            self.report(Refused("unknown_column", f"{parts[0].name} has no member {parts[1].name}.", node))
        self.naming.respell(parts[0], found[0].name)
        self.columns[id(node)] = (node, found[0], list(parts[1:]))

    def _relations(self, parts: Sequence[exp.Expr], scope: Scope) -> list[Relation]:
        *outer, name = [self.naming.key(part) for part in parts]
        found: list[Relation] = []
        for level in scope.chain():
            outside = len(found)
            for relation in level.relations:
                path = [self.naming.fold(part) for part in relation.table.parts[:2]] if relation.table else []
                fits = not outer or outer in (path, path[1:], path[:1])
                if fits and self.naming.fold(relation.name) == name:
                    found.append(relation)
            if len(found) > outside + 1:
                self.report(called_alike(found[-1].name, parts[-1]))
        return found

    def _relation(self, parts: Sequence[exp.Expr], scope: Scope) -> Relation | None:
        found = self._relations(parts, scope)
        if found:
            self.naming.respell(parts[-1], found[0].name)
        return found[0] if found else None

    def _show(self, column: Field) -> str:
        owner = [column.relation.name] if column.relation and column.relation.name else []
        return self.naming.show(*owner, column.name)

    def unknown(
        self, node: exp.Expr, name: exp.Expr, relations: list[Relation], aliases: Sequence[str] = ()
    ) -> None:
        names = [
            item.name for relation in relations for item in relation.fields if item.name and not item.excluded
        ]
        owners = dict.fromkeys(
            relation.table.name if relation.table else relation.name for relation in relations
        )
        place = f" in {' or '.join(filter(None, owners))}" if any(owners) else ""
        near = nearest(name.name, [*names, *aliases])
        advice = did_you_mean(map(self.naming.show, near))
        if not near and names:
            advice = f"; the columns are {shorten(', '.join(map(self.naming.show, names[:40])), 400)}."
        if not near and name.args.get("quoted"):
            advice += " Text takes single quotes."
        written = shorten(name.sql(self.naming.dialect))
        self._fault("unknown_column", f"There is no column {written}{place}{advice}", node)

    def _unknown_qualifier(self, node: exp.Expr, parts: Sequence[exp.Expr], scope: Scope) -> None:
        key = self.naming.key(parts[-1])
        near = [
            self._show(item)
            for level in scope.chain()
            for item in level.fields.get(key, [])
            if not item.excluded
        ]
        names = ", ".join(self.naming.show(relation.name) for relation in scope.relations if relation.name)
        advice = did_you_mean(near[:3]) if near or not names else f"; it has {names}."
        written = shorten(".".join(part.name for part in parts[:-1]))
        self._fault("unknown_column", f"The FROM clause has no table or alias {written}{advice}", node)


def advances_sequence(node: exp.Expr) -> Refused:
    return Refused("guard", "NEXTVAL advances a sequence; use ROW_NUMBER() instead.", node)


def called_alike(name: str, node: exp.Expr | None) -> Refused:
    message = f"Two tables in one FROM clause are called {name}; give each its own alias."
    return Refused("ambiguous_table", message, node)


def is_sort_key(node: exp.Expr) -> bool:
    """A whole term of a SELECT's ORDER BY: the one place where an alias always hides a column."""
    term = node.parent
    order = term.parent if isinstance(term, exp.Ordered) else None
    return order is not None and isinstance(order.parent, exp.Select)


def _counts_rows(star: exp.Expr) -> bool:
    parent = star.parent
    is_count = parent is not None and (isinstance(parent, exp.Count) or called(parent) == "COUNT")
    return is_count and isinstance(star, exp.Star) and not any(star.args.values())


def _all_fields(scope: Scope) -> list[Field]:
    return [column for level in scope.chain() for relation in level.relations for column in relation.fields]


def _may_have_more(scope: Scope) -> bool:
    return any(relation.is_open for relation in scope.relations)
