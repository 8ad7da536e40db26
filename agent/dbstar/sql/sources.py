"""Reading a FROM clause into a scope: tables, CTEs, subqueries, table functions, pivots and joins."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlglot import exp

from dbstar.sql.binding import Binder, advances_sequence, called_alike
from dbstar.sql.functions import called, functions
from dbstar.sql.pivots import new_names, pivot_columns
from dbstar.sql.query import TABLE_KEY
from dbstar.sql.refusal import Refused
from dbstar.sql.render import identifier, render
from dbstar.sql.scope import Field, Relation, Scope
from dbstar.sql.semantic_views import ViewReading
from dbstar.sql.tables import Tables
from dbstar_profiling.catalog import Table
from dbstar_profiling.engines import ENGINES

_READ_HERE = {
    "this",
    "db",
    "catalog",
    "alias",
    "joins",
    "pivots",
    "laterals",
    "expressions",
    "offset",
    "with_",
}


class Sources:
    def __init__(
        self,
        tables: Tables,
        binder: Binder,
        written_in: str,
        cte_names: set[str],
        subquery: Callable[[exp.Expr, Scope], Relation],
    ) -> None:
        self.read: dict[str, Table] = {}
        self.views: list[ViewReading] = []
        self.seen: set[int] = set()
        self.relations: list[Relation] = []
        self._tables = tables
        self._binder = binder
        self._naming = binder.naming
        self._written_in = written_in
        self._cte_names = cte_names
        self._subquery = subquery

    def add(self, node: exp.Expr, scope: Scope) -> None:
        """Bring one item of a FROM clause, and whatever is joined to it, into scope."""
        if _is_bracketed_join(node) and not node.alias and not node.args.get("pivots"):
            self.add(node.this, scope)
        else:
            relation = self._relation(node, scope)
            self.rename(relation, node.args.get("alias"))
            for pivot in node.args.get("pivots") or []:
                relation = self.pivot(pivot, relation, scope)
            self._enter(relation, scope)
        for child in list(node.iter_expressions()):
            if child.arg_key not in _READ_HERE and not isinstance(node, exp.MatchRecognize):
                self._binder.bind(child, scope)
        self.join_all(node, scope)

    def join_all(self, node: exp.Expr, scope: Scope) -> None:
        for join in node.args.get("joins") or []:
            self._join(join, scope)
        for lateral in node.args.get("laterals") or []:
            self.add(lateral, scope)

    def rename(self, relation: Relation, alias: exp.TableAlias | None) -> None:
        if alias is None:
            return
        if alias.this:
            relation.name = self._naming.stored(alias.this)
        names = [
            self._naming.stored(item.this if isinstance(item, exp.ColumnDef) else item)
            for item in alias.columns
        ]
        for column, name in zip(relation.fields, names, strict=False):
            column.name = name
        relation.fields += [Field(name, relation=relation) for name in names[len(relation.fields) :]]
        if (
            len({self._naming.fold(column.name) for column in relation.fields}) < len(relation.fields)
            and names
        ):
            # The engine would renumber the clash, moving columns to names that weren't checked.
            self._binder.forbid(relation.fields, alias, "the column list")

    def _enter(self, relation: Relation, scope: Scope) -> None:
        fold = self._naming.fold
        for other in scope.relations:
            # Namesakes from two schemas can still be told apart.
            are_two_tables = relation.table and other.table and relation.table is not other.table
            is_aliased = any(item.node and item.node.alias for item in (relation, other))
            if (
                relation.name
                and fold(other.name) == fold(relation.name)
                and (is_aliased or not are_two_tables)
            ):
                self._binder.report(called_alike(relation.name, relation.node))
        self.relations.append(relation)
        scope.relations.append(relation)
        scope.star += relation.fields
        for column in relation.fields:
            key = fold(column.name)
            scope.fields[key] = [*scope.fields.get(key, []), column]

    def _relation(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            return self._named(node, scope)
        self.seen.add(id(node))
        if isinstance(node.this, exp.SemanticView):
            return self._semantic_view(node.this, node)
        if _is_bracketed_join(node):
            inner = Scope(scope, scope.ctes)
            self.add(node.this, inner)
            scope.conditions += inner.conditions
            self._binder.forbid(inner.star, node, "a bracketed join with an alias")
            return _copy(inner.star, any(relation.is_open for relation in inner.relations), node)
        if isinstance(node, exp.MatchRecognize):
            inner = Scope(scope, scope.ctes)
            self.add(node.this, inner)
            scope.conditions += inner.conditions
            return self.row_pattern(node, inner)
        if isinstance(node, exp.Values):
            return self.values(node, scope)
        source = node.this if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows) else node
        if isinstance(source, exp.TableFromRows):
            self.seen.add(id(source))
            relation = self._relation(source, scope)
            self.rename(relation, source.args.get("alias"))
            return relation
        if isinstance(source, exp.Subquery):
            result = self._subquery(source.this, scope)
            relation = _copy(result.fields, result.is_open, node)
            if source is not node:
                self.rename(relation, source.args.get("alias"))
            return relation
        return self._function(source, node, scope)

    def _semantic_view(self, call: exp.SemanticView, node: exp.Expr) -> Relation:
        """Once checked it is kept as text, so that nothing takes its members for columns of the statement."""
        if self._tables.semantic_views is None:
            raise Refused("unknown_table", "The source has no semantic view that may be read.", node)
        if call.find(exp.Query) or len(list(call.find_all(exp.Table))) != 1:
            raise Refused("guard", "SEMANTIC_VIEW(...) may hold no subquery; filter outside it.", node)
        name = [self._naming.stored(part) for part in call.this.parts]
        reading = self._tables.semantic_views.read(call, name)
        self.views.append(reading)
        call.replace(exp.Var(this=render(call, self._naming.dialect, pretty=True)))
        return Relation([Field(column) for column in reading.columns], node=node)

    def values(self, node: exp.Values, scope: Scope) -> Relation:
        for row in node.expressions:
            self._binder.bind(row, scope)
        width = max((len(row.expressions) or 1 for row in node.expressions), default=0)
        prefix, start = ENGINES[self._written_in].values_columns
        names = [f"{prefix}{start + n}" for n in range(width)]
        alias = node.args.get("alias") or exp.TableAlias(
            this=exp.to_identifier(f"_values_{len(self.relations)}")
        )
        if self._naming.translating and not alias.columns:
            # The engines' default names differ.
            alias.set("columns", [identifier(name, self._naming.dialect) for name in names])
            node.set("alias", alias)
        return Relation([Field(name) for name in names], node=node)

    def _function(self, call: exp.Expr, node: exp.Expr, scope: Scope) -> Relation:
        self._binder.bind(call, scope)
        name = "UNNEST" if isinstance(call, exp.Unnest) else called(call)
        columns = functions(self._written_in).tables.get(name, ["*"])
        is_open = "*" in columns and not (name == "UNNEST" and node.alias_column_names)
        if isinstance(offset := call.args.get("offset"), exp.Identifier):
            columns = [*columns, offset.name]
        elif offset or node.args.get("ordinality"):
            columns = [*columns, "ordinality"]
        fields = [Field(column) for column in columns if column != "*"]
        own_name = name.lower() if self._naming.engine.functions_name_their_rows else ""
        return Relation(fields, is_open, own_name, node)

    def _named(self, node: exp.Table, scope: Scope) -> Relation:
        self.seen.add(id(node))
        naming = self._naming
        if len(node.parts) == 1 and (cte := scope.ctes.get(naming.key(node.this))):
            naming.respell(node.this, cte.name)
            self._binder.grow(len(cte.fields))
            return _copy(cte.fields, cte.is_open, node, cte.name)
        try:
            table = self._tables.find(node, naming, [cte.name for cte in scope.ctes.values()])
        except Refused as refusal:
            self._binder.report(refusal)
            return Relation([], True, naming.stored(node.this), node)
        self.read[table.name] = table
        node.meta[TABLE_KEY] = table.name
        self._complete(node, table)
        fields = [
            Field(
                column.name,
                f"{table.name}.{column.name}" if self._tables.is_excluded(table, column.name) else "",
                origin=column,
            )
            for column in table.columns
        ]
        return Relation(fields, name=table.parts[-1], node=node, table=table)

    def _complete(self, node: exp.Table, table: Table) -> None:
        """Name the table so fully that the engine can't take it for anything else."""
        written = node.parts
        size = max(len(written), len(table.reference))
        shadowed = size == 1 and table.parts[-1].lower() in self._cte_names
        database, schema = (part.lower() for part in table.parts[:2])
        if shadowed or (size == 2 and (schema == database or written[0].name.lower() == database)):
            size = 2 if shadowed and schema != database else 3
        for key, part in zip(("this", "db", "catalog")[:size], reversed(table.parts), strict=False):
            name = node.args.get(key)
            if not name or self._naming.stored(name) != part:
                node.set(key, identifier(part, self._naming.dialect))

    def pivot(self, pivot: exp.Expr, source: Relation, scope: Scope) -> Relation:
        self._binder.forbid(source.fields, pivot, "the pivot")
        inner = Scope(scope, scope.ctes)
        self._enter(source, inner)
        self.relations.pop()
        inner.words = frozenset(self._naming.key(name) for name in new_names(pivot))
        before = set(self._binder.columns)
        for child in list(pivot.iter_expressions()):
            if child.arg_key not in ("this", "alias", "columns", "with_", "into"):
                self._binder.bind(child, inner)
        # Inside a pivot, columns can't be qualified.
        used = [self._binder.columns.pop(key)[1] for key in set(self._binder.columns) - before]
        kept = [] if pivot.args.get("group") else [column for column in source.fields if column not in used]
        made = pivot_columns(pivot, self._naming, self._written_in)
        relation = _copy(kept + [Field(name) for name in made or []], source.is_open or made is None, pivot)
        self.rename(relation, pivot.args.get("alias"))
        if pivot.alias_column_names:
            relation.is_open = False
        return relation

    def _join(self, join: exp.Join, scope: Scope) -> None:
        left = scope.snapshot()
        self.add(join.this, scope)
        right = scope.star[len(left.star) :]
        added = scope.relations[len(left.relations) :]
        here = scope.snapshot()
        scope.conditions += [
            (child, here)
            for child in join.iter_expressions()
            if child.arg_key not in ("this", "using", "pivots")
        ]
        pairs = self._shared(join, left, right, added)
        if pairs and not any(relation.is_open for relation in scope.relations):
            scope.using.append((join, pairs))
        for old, new in pairs:
            merged = new if join.side == "RIGHT" else old
            if join.side == "FULL":
                merged = Field(old.name, either=[*(old.either or [old]), new])
            key = self._naming.fold(old.name)
            scope.fields[key] = [merged, *(item for item in scope.fields[key] if item not in (old, new))]
            scope.star = [merged if item is old else item for item in scope.star if item is not new]
        if pairs and self._naming.engine.using_columns_first:
            first = [scope.fields[self._naming.fold(old.name)][0] for old, _ in pairs]
            scope.star = first + [item for item in scope.star if item not in first]
        if join.kind in ("SEMI", "ANTI"):
            scope.relations, scope.fields, scope.star = left.relations, left.fields, left.star
        for pivot in join.args.get("pivots") or []:
            self.replace_all(self.pivot(pivot, self.joined(scope, pivot), scope.snapshot()), scope)

    def row_pattern(self, match: exp.Expr, scope: Scope) -> Relation:
        """MATCH_RECOGNIZE has names of its own, so its input may hold no excluded column."""
        if any(column.name.upper() == "NEXTVAL" for column in match.find_all(exp.Column)):
            raise advances_sequence(match)
        for level in scope.chain():
            self._binder.forbid(level.star, match, "MATCH_RECOGNIZE")
        relation = _copy([], True, match)
        self.rename(relation, match.args.get("alias"))
        return relation

    def joined(self, scope: Scope, node: exp.Expr) -> Relation:
        self._binder.forbid(scope.star, node, "this clause")
        return _copy(scope.star, True, node)

    def replace_all(self, relation: Relation, scope: Scope) -> None:
        scope.relations, scope.fields, scope.star = [], {}, []
        self._enter(relation, scope)

    def _shared(
        self, join: exp.Join, left: Scope, right: list[Field], added: list[Relation]
    ) -> list[tuple[Field, Field]]:
        """The columns that USING or NATURAL compares."""
        naming = self._naming
        by_key = {naming.fold(column.name): column for column in right}
        pairs = []
        if join.method == "NATURAL":
            pairs = [(found[0], by_key[key]) for key, found in left.fields.items() if key and key in by_key]
            if any(relation.is_open for relation in left.relations + added):
                self._binder.forbid(left.star + right, join, "the natural join")
        for item in join.args.get("using") or []:
            name = item.this if isinstance(item, exp.Column) else item
            old, new = left.fields.get(naming.key(name), []), by_key.get(naming.key(name))
            self._binder.forbid([*old, *([new] if new else [])], join)
            if old and new:
                naming.respell(name, new.name)
                pairs.append((old[0], new))
            for found, relations in ((old, left.relations), (new, added)):
                if not found and not any(relation.is_open for relation in relations):
                    self._binder.unknown(join, name, relations)
        for old_field, new_field in pairs:
            self._binder.forbid([*left.fields[naming.fold(old_field.name)], new_field], join)
        return pairs


def _copy(fields: Sequence[Field], is_open: bool, node: exp.Expr, name: str = "") -> Relation:
    return Relation([Field(column.name, origin=column) for column in fields], is_open, name, node)


def _is_bracketed_join(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery):
        return False
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.alias or inner.args.get("joins")) or _is_bracketed_join(inner)
    return not isinstance(inner, exp.Query | exp.Pivot)
