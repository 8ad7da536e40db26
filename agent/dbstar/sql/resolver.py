"""Resolving every name in a statement, by the engines' own rules of scope.

sqlglot's `qualify` misses unknown tables under a star and unknown columns in HAVING, and can't say which
columns a star, a row or a join reaches. An access check needs all of those.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.sql.binding import Binder
from dbstar.sql.refusal import Refused, shorten
from dbstar.sql.scope import Field, Naming, Output, Relation, Scope
from dbstar.sql.sources import Sources
from dbstar.sql.tables import Tables
from dbstar_profiling.catalog import Column
from dbstar_profiling.engines import ENGINES

_READ_FIRST = {"with_", "from_", "joins", "laterals", "expressions", "match", "pivots"}
_SEES_ALIASES_FIRST = {"having", "order", "distinct"}


class Resolver:
    """Checks names, completes table names in place, and keeps what each name was bound to."""

    def __init__(self, tree: exp.Query, tables: Tables, written_in: str, findings: list[Finding]) -> None:
        dialect = tables.catalog.dialect
        self.tree = tree
        self.naming = Naming(dialect, translating=written_in != dialect)
        self.binder = Binder(self.naming, self._query, findings)
        ctes = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        self.sources = Sources(tables, self.binder, written_in, ctes, self._query)
        self.selects: list[tuple[exp.Select, Scope]] = []
        """Inner ones first."""
        self.scopes: dict[int, Scope] = {}
        """By the id of the SELECT."""
        self._tables = tables
        self.written_in = written_in

    def resolve(self, steps: Mapping[str, Sequence[Column]] | None = None) -> Relation:
        """The statement's own columns. `steps` are CTEs that will be put ahead of it."""
        ctes = {}
        for name, columns in (steps or {}).items():
            stored = self.naming.stored(exp.to_identifier(name))
            fields = [Field(column.name, origin=column) for column in columns]
            ctes[self.naming.fold(stored)] = Relation(fields, name=stored)
        result = self._query(self.tree, Scope(None, ctes))
        for node in self.tree.find_all(exp.Table, exp.Select):
            if id(node) not in self.sources.seen and id(node) not in self.scopes:
                raise _misplaced(node, self.written_in)
        return result

    def _query(self, node: exp.Expr, outer: Scope) -> Relation:
        outer = self._with(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return self._combine(node, self._query(node.this, outer), outer)
        if isinstance(node, exp.Subquery) and not node.args.get("joins") and not node.args.get("pivots"):
            result = self._query(node.this, outer)
            self._bind_modifiers(node, result, outer)
            return result
        if isinstance(node, exp.Values):
            return self.sources.values(node, outer)
        if isinstance(node, exp.Pivot) and node.this:
            scope = Scope(outer, outer.ctes)
            self.sources.add(node.this, scope)
            self._bind_conditions(scope)
            source = scope.relations[0] if len(scope.relations) == 1 else self.sources.joined(scope, node)
            return self.sources.pivot(node, source, outer)
        raise _misplaced(node, self.written_in)

    def _with(self, node: exp.Expr, outer: Scope) -> Scope:
        clause = node.args.get("with_")
        if not clause:
            return outer
        scope = Scope(outer, dict(outer.ctes))
        defined = set()
        for cte in clause.expressions:
            name = cte.args["alias"].this
            if name is None or self.naming.key(name) in defined:
                raise Refused("syntax", f"Each CTE needs a name of its own; rename {cte.alias or 'it'}.", cte)
            defined.add(self.naming.key(name))
            if self._may_recurse(cte, clause):
                result = self._recursive(cte, cte.this, self._with(cte.this, scope))
            else:
                result = self._query(cte.this, scope)
            scope = Scope(outer, scope.ctes | {self.naming.key(name): self._as_cte(cte, result)})
        return scope

    def _as_cte(self, cte: exp.CTE, result: Relation) -> Relation:
        relation = Relation([Field(item.name, origin=item) for item in result.fields], result.is_open)
        self.sources.rename(relation, cte.args["alias"])
        return relation

    def _may_recurse(self, cte: exp.CTE, clause: exp.With) -> bool:
        body, name = cte.this, cte.args["alias"].this
        if not isinstance(body, exp.Union) or body.args.get("by_name"):
            return False
        own = self.naming.key(name)
        named = [table.this for table in body.expression.find_all(exp.Table) if table.this and not table.db]
        if not any(self.naming.key(table) == own for table in named):
            return False
        implied = ENGINES[self.written_in].implies_recursive
        if implied and not self._tables.has(self.naming.stored(name), self.naming):
            # Writing the keyword leaves the engine no other reading.
            clause.set("recursive", True)
        return bool(clause.args.get("recursive"))

    def _recursive(self, cte: exp.CTE, union: exp.Union, scope: Scope) -> Relation:
        """A CTE can't see itself in its anchor: there, its name means a table."""
        if isinstance(union.this, exp.Union) and self.naming.engine.many_recursive_branches:
            anchor = self._recursive(cte, union.this, scope)
        else:
            anchor = self._query(union.this, scope)
        key = self.naming.key(cte.args["alias"].this)
        inner = cte.this.args.get("with_")
        if inner and any(self.naming.key(item.args["alias"].this) == key for item in inner.expressions):
            return self._combine(union, anchor, scope)
        return self._combine(union, anchor, Scope(scope, scope.ctes | {key: self._as_cte(cte, anchor)}))

    def _combine(self, node: exp.SetOperation, left: Relation, outer: Scope) -> Relation:
        right = self._query(node.expression, outer)
        names = [column.name for column in left.fields]
        if node.args.get("by_name"):
            known = set(map(self.naming.fold, names))
            names += [column.name for column in right.fields if self.naming.fold(column.name) not in known]
        elif len(names) != len(right.fields) and not left.is_open and not right.is_open:
            counts = f"{len(names)} and {len(right.fields)} columns"
            message = f"The two sides of the {node.key.upper()} have {counts}; make them match."
            self.binder.report(Refused("syntax", message, node))
        is_open = left.is_open or (right.is_open and bool(node.args.get("by_name")))
        result = Relation(
            [Field(name, origin=item) for name, item in zip_longest(names, left.fields)], is_open
        )
        self._bind_modifiers(
            node, Relation([Field(c.name) for c in result.fields + right.fields], is_open), outer
        )
        return result

    def _bind_modifiers(self, node: exp.Expr, result: Relation, outer: Scope) -> None:
        """The ORDER BY and LIMIT after a set operation or a bracketed query."""
        for child in list(node.iter_expressions()):
            if child.arg_key in ("this", "expression", "with_", "alias"):
                continue
            scope = Scope(outer, outer.ctes, [Relation([], result.is_open)])
            scope.aliases = {self.naming.fold(c.name): Output(c.name, node) for c in result.fields}
            # Engines also accept a name as a branch's own SELECT wrote it.
            written = {item.unalias() for select in _branches(node) for item in select.expressions}
            for term in child.expressions if isinstance(child, exp.Order) else [child]:
                if not (
                    isinstance(term, exp.Ordered) and term.this in written and not self.naming.translating
                ):
                    known = set(self.binder.aliases)
                    self._bind_after(term, scope, node)
                    for key in set(self.binder.aliases) - known:
                        del self.binder.aliases[key]

    def _bind_after(self, term: exp.Expr, scope: Scope, node: exp.Expr) -> None:
        # DuckDB moves the ORDER BY of `(SELECT ...)` inside, where it could reach that SELECT's tables.
        inner = [self.scopes[id(select)] for select in _branches(node) if id(select) in self.scopes]
        hidden = [relation for branch in inner for relation in branch.relations if relation.excluded]
        for name in (
            term.find_all(exp.Identifier, exp.Star, exp.Columns, exp.PositionalColumn) if hidden else []
        ):
            word = name.name.lower() if isinstance(name, exp.Identifier) else None
            for relation in hidden:
                whole = word in (None, relation.name.lower())
                self.binder.forbid((c for c in relation.excluded if whole or c.name.lower() == word), term)
        self.binder.bind(term, scope, aliases_first=True)

    def _select(self, select: exp.Select, outer: Scope) -> Relation:
        if not select.expressions:
            raise Refused("syntax", "The SELECT names no columns.", select)
        scope = Scope(outer, outer.ctes)
        if clause := select.args.get("from_"):
            self.sources.add(clause.this, scope)
        self.sources.join_all(select, scope)
        for pivot in select.args.get("pivots") or []:
            pivoted = self.sources.pivot(pivot, self.sources.joined(scope, pivot), scope.snapshot())
            self.sources.replace_all(pivoted, scope)
        if match := select.args.get("match"):
            self.sources.replace_all(self.sources.row_pattern(match, scope), scope)
        if select.args.get("connect"):
            scope.words = frozenset(map(self.naming.fold, ("LEVEL", "CONNECT_BY_ISLEAF")))
        for projection in list(select.expressions):
            self._project(projection, scope)
        self._bind_conditions(scope)
        for child in list(select.iter_expressions()):
            if child.arg_key not in _READ_FIRST:
                self._bind_clause(child, scope)
        self.selects.append((select, scope))
        self.scopes[id(select)] = scope
        names = [output.name for output in scope.outputs]
        if self.naming.engine.renames_repeated_columns:
            names = distinct_names(names, self.naming)
        fields = [Field(name, origin=output) for name, output in zip(names, scope.outputs, strict=True)]
        return Relation(fields, scope.is_open)

    def _bind_conditions(self, scope: Scope) -> None:
        for condition, visible in scope.conditions:
            self.binder.bind(condition, visible)
            if any(relation.is_open for relation in visible.relations):
                # Snowflake may find a name in a table that is joined later.
                for column in condition.find_all(exp.Column):
                    if not column.table:
                        self.binder.bare_word(column, scope)

    def _bind_clause(self, clause: exp.Expr, scope: Scope) -> None:
        # In HAVING and in a sort expression, a grouped column comes before an alias of the same name.
        group = clause.parent.args.get("group") if clause.parent else None
        keys = [key.this for key in group.expressions if isinstance(key, exp.Column)] if group else []
        grouped = {self.naming.key(key) for key in keys} & scope.fields.keys()
        aliases = {key: output for key, output in scope.aliases.items() if key not in grouped}
        after_grouping = dataclasses.replace(scope, aliases=aliases)
        if isinstance(clause, exp.Order):
            # Only a bare name is sure to mean the alias; in an expression, DuckDB prefers the column.
            for term in clause.expressions:
                key = term.this
                if isinstance(key, exp.Column) and key.sql().upper() == "ALL":
                    key.replace(exp.var("ALL"))
                elif isinstance(key, exp.Column):
                    self.binder.bind(term, scope, aliases_first=True)
                else:
                    aliases_first = self.naming.engine.order_sees_aliases_first or bool(group)
                    self.binder.bind(term, after_grouping, aliases_first)
        else:
            self.binder.bind(clause, after_grouping, clause.arg_key in _SEES_ALIASES_FIRST)

    def _project(self, projection: exp.Expr, scope: Scope) -> None:
        if isinstance(projection, exp.Star) or (isinstance(projection, exp.Column) and projection.is_star):
            outputs, is_open = self.binder.star(projection, scope)
            scope.outputs += outputs
            scope.is_open |= is_open
            for output in outputs:
                if output.field and (output.replacement or output.name != output.field.name):
                    scope.aliases[self.naming.fold(output.name)] = output
                elif output.name:
                    scope.aliases.setdefault(self.naming.fold(output.name), output)
            return
        parent, index, before = projection.parent, projection.index, self.binder.expanded
        self.binder.bind(projection, scope)
        if parent is not None and index is not None:
            projection = parent.expressions[index]
        if _multiplies(projection, self.written_in):
            scope.is_open = True
        name = projection.args.get("alias") or _own_name(projection)
        output = Output(self.naming.stored(name) if name else "", projection)
        output.size = sum(1 for _ in projection.walk()) + self.binder.expanded - before
        scope.outputs.append(output)
        if isinstance(projection, exp.Alias):
            scope.aliases[self.naming.fold(output.name)] = output
        elif output.name and id(projection) in self.binder.columns:
            # A plain column counts too: ORDER BY id is clear when only one `id` is selected.
            scope.aliases.setdefault(self.naming.fold(output.name), output)


def distinct_names(names: list[str], naming: Naming) -> list[str]:
    """Number repeated names as DuckDB does for a subquery: id, id_1."""
    taken: dict[str, int] = {}
    distinct = []
    for name in names:
        unique = name
        while unique and naming.fold(unique) in taken:
            taken[naming.fold(name)] += 1
            unique = f"{name}_{taken[naming.fold(name)]}"
        taken[naming.fold(unique)] = 0
        distinct.append(unique)
    return distinct


def _branches(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.SetOperation):
        return _branches(node.this) + _branches(node.expression)
    return _branches(node.this) if isinstance(node, exp.Subquery) else [node]


def _own_name(projection: exp.Expr) -> exp.Identifier | None:
    node = projection.unnest() if isinstance(projection, exp.Paren) else projection
    name = (
        node.this if isinstance(node, exp.Column) else node.expression if isinstance(node, exp.Dot) else None
    )
    return name if isinstance(name, exp.Identifier) else None


def _multiplies(projection: exp.Expr, dialect: str) -> bool:
    """Whether one projection may give several columns: COLUMNS(...), `* LIKE`, or an unnested struct."""
    if not ENGINES[dialect].projections_expand:
        return False
    value = projection.unalias()
    if isinstance(value, exp.Explode) or (
        isinstance(value, exp.Anonymous) and value.name.upper() == "UNNEST"
    ):
        return value is projection or bool(value.expressions[isinstance(value, exp.Anonymous) :])
    return any(
        isinstance(node, exp.Columns) or (isinstance(node, exp.Star) and isinstance(node.parent, exp.Binary))
        for node in projection.walk(prune=lambda node: isinstance(node, exp.Query))
    )


def _misplaced(node: exp.Expr, dialect: str) -> Refused:
    return Refused(
        "guard", f"The guard can't check {shorten(node.sql(dialect))} there; move it to a CTE.", node
    )
