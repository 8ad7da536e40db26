"""Writing what the resolver found into the tree: the form that probes and lineage read."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.sql.binding import is_sort_key
from dbstar.sql.grouping import grouping_faults
from dbstar.sql.refusal import Refused
from dbstar.sql.resolver import Resolver, distinct_names
from dbstar.sql.scope import Field, Output, Scope
from dbstar_profiling.engines import ENGINES


def qualify(resolver: Resolver) -> None:
    """Alias every source and projection, expand stars, aliases, ordinals and USING, and quote every name."""
    naming, binder = resolver.naming, resolver.binder
    _name_sources(resolver)
    for node, field, members in binder.columns.values():
        if field.name:
            _replace(node, _members(_column(field), members), resolver)
    # Expanding an alias copies its expression, so whatever is inside that must be finished first.
    uses: dict[int, list[tuple[exp.Expr, Output]]] = {}
    for node, output in binder.aliases.values():
        uses.setdefault(id(output.projection.parent_select), []).append((node, output))
    for select, scope in resolver.selects:
        for node, output in uses.get(id(select), []):
            if not is_sort_key(node):
                _replace(node, _bracketed(_value(output), node), resolver)
        _expand_using(scope)
        _expand_ordinals(select, scope, resolver)
        _expand_projections(select, scope, resolver)
    labels = (
        {id(name) for name in _unpivoted_names(resolver.tree)}
        if ENGINES[naming.dialect].ignores_case
        else set()
    )
    for name in resolver.tree.find_all(exp.Identifier):
        if not _keeps_spelling(name) and id(name) not in labels:
            name.set("this", naming.key(name))
            name.set("quoted", True)
    for select, scope in resolver.selects:
        sources = {naming.fold(relation.name) for relation in scope.relations}
        for fault in grouping_faults(select, sources, naming.dialect):
            binder.report(fault)


def _name_sources(resolver: Resolver) -> None:
    taken = {relation.name.lower() for relation in resolver.sources.relations}
    fresh = (
        name
        for number in range(len(taken) + len(resolver.sources.relations))
        if (name := f"_{number}") not in taken
    )
    for _, scope in resolver.selects:
        names = distinct_names([relation.name for relation in scope.relations], resolver.naming)
        for relation, name in zip(scope.relations, names, strict=True):
            relation.name = name
    for relation in resolver.sources.relations:
        node = relation.node
        if node is None or node.alias or (isinstance(node, exp.Lateral) and node.this.alias):
            continue
        relation.name = relation.name or next(fresh)
        alias = node.args.get("alias") or exp.TableAlias()
        alias.set("this", _quoted(relation.name))
        node.set("alias", alias)


def _quoted(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def _column(field: Field) -> exp.Expr:
    if field.either:
        first, *rest = map(_column, field.either)
        return exp.Coalesce(this=first, expressions=rest)
    owner = field.relation.name if field.relation else ""
    return exp.Column(this=_quoted(field.name), table=_quoted(owner) if owner else None)


def _members(column: exp.Expr, members: list[exp.Expr]) -> exp.Expr:
    return exp.Dot.build([column, *members]) if members else column


def _replace(node: exp.Expr, new: exp.Expr, resolver: Resolver) -> None:
    """Outputs refer to their projections, so they must follow one that is replaced."""
    select = node.parent
    node.replace(new)
    if isinstance(select, exp.Select):
        for output in resolver.scopes[id(select)].outputs:
            if output.projection is node:
                output.projection = new


def _value(output: Output) -> exp.Expr:
    if output.replacement is not None:
        return output.replacement.unalias().copy()
    return _column(output.field) if output.field else output.projection.unalias().copy()


def _bracketed(value: exp.Expr, place: exp.Expr) -> exp.Expr:
    is_operator = isinstance(value, exp.Binary | exp.Unary | exp.Predicate | exp.AtTimeZone | exp.Interval)
    if isinstance(place.parent, exp.Group) and isinstance(value, exp.Literal):
        # A number there would be read as a position.
        return place
    stands_alone = isinstance(place.parent, exp.Group | exp.Alias | exp.Select)
    return exp.Paren(this=value) if is_operator and not stands_alone else value


def _expand_using(scope: Scope) -> None:
    for join, pairs in scope.using:
        if join.method != "ASOF":
            equal = [exp.EQ(this=_column(left), expression=_column(right)) for left, right in pairs]
            join.set("on", exp.and_(*equal, copy=False))
            join.set("using", None)
            join.set("method", None)


def _expand_ordinals(select: exp.Select, scope: Scope, resolver: Resolver) -> None:
    if scope.is_open:
        return
    group, order = select.args.get("group"), select.args.get("order")
    keys = [
        *(group.expressions if group else []),
        *(term.this for term in (order.expressions if order else [])),
    ]
    for key in list(group.find_all(exp.Cube, exp.Rollup)) if group else []:
        keys += key.expressions
    names = _output_names(scope, resolver)
    for key in keys:
        if not (isinstance(key, exp.Literal) and key.is_int):
            continue
        number = int(key.name)
        if not 1 <= number <= len(names):
            message = f"There is no column {number} to group or order by; the SELECT has {len(names)}."
            resolver.binder.report(Refused("unknown_column", message, key))
        elif isinstance(key.parent, exp.Ordered) or isinstance(
            value := _value(scope.outputs[number - 1]), exp.Literal
        ):
            key.replace(exp.Column(this=_quoted(names[number - 1])))
        else:
            key.replace(value)


def _output_names(scope: Scope, resolver: Resolver) -> list[str]:
    names = [output.name or f"_col_{index}" for index, output in enumerate(scope.outputs)]
    return distinct_names(names, resolver.naming)


def _expand_projections(select: exp.Select, scope: Scope, resolver: Resolver) -> None:
    # A column that the engine names after its expression can be reached only by a star.
    if scope.is_open or any(output.field and not output.field.name for output in scope.outputs):
        return
    projections = []
    for output, name in zip(scope.outputs, _output_names(scope, resolver), strict=True):
        value = _value(output) if output.field else output.projection.unalias()
        projections.append(exp.Alias(this=value, alias=_quoted(name)))
    select.set("expressions", projections)


def _unpivoted_names(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The column names that an UNPIVOT turns into values, spelt as the query beneath it spells them."""
    for pivot in tree.find_all(exp.Pivot):
        source = (pivot.this or pivot.parent) if pivot.args.get("unpivot") else None
        ctes = [cte for cte in tree.find_all(exp.CTE) if source and cte.alias.lower() == source.name.lower()]
        for query in filter(None, [source, *ctes]):
            select = query.find(exp.Select)
            yield from (item.args["alias"] for item in (select.selects if select else []) if item.alias)


def _keeps_spelling(name: exp.Identifier) -> bool:
    """Function and type names, and names that end up in the data, as struct keys and unpivoted labels do."""
    parent = name.parent
    if isinstance(parent, exp.Anonymous | exp.PropertyEQ | exp.Kwarg) and name.arg_key == "this":
        return True
    if isinstance(parent, exp.Dot) and isinstance(parent.expression, exp.Anonymous):
        return True
    return isinstance(name.find_ancestor(exp.DataType, exp.Pivot, exp.Select), exp.DataType) or (
        isinstance(parent, exp.Column) and isinstance(parent.parent, exp.Collate) and parent.arg_key != "this"
    )
