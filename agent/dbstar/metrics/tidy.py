"""Makes MetricFlow's SQL readable: fewer layers, named steps and plain aliases, with the same rows."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.dbt.manifest import find_table
from dbstar.dbt.metric_terms import enclosed, table_node
from dbstar_profiling.catalog import Catalog, Table

_GENERATED_NAME = re.compile(r"subq_\d+|\w+_\d+_cte|\w+_src_\d+", re.IGNORECASE)
_TABLE = "catalog_table"
_LONGEST_NAME = 50


def tidy(select: exp.Select, catalog: Catalog) -> exp.Select:
    """`select` must have been parsed verbatim."""
    _shorten_tables(select, catalog)
    for inner in _inside_out(select):
        _drop_day_truncation(inner)
    _inline_renaming_ctes(select)
    for outer in _inside_out(select):
        for source in _sources(outer):
            _unwrap_renaming(outer, source)
        _merge_only_source(outer)
    _name_steps(select)
    for outer in _inside_out(select):
        _plain_aliases(outer)
        _drop_parentheses(outer)
    return select


def _inside_out(select: exp.Select) -> list[exp.Select]:
    return [node for node in reversed(list(select.bfs())) if isinstance(node, exp.Select)]


def _sources(select: exp.Select) -> list[exp.Expr]:
    return [clause.this for clause in (select.args.get("from_"), *(select.args.get("joins") or [])) if clause]


def _own_nodes(select: exp.Select) -> Iterator[exp.Expr]:
    return select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query | exp.With))


def _columns_of(select: exp.Select, source: exp.Expr) -> list[exp.Column] | None:
    """The columns that read `source`; None if that can't be told for certain."""
    sources, nodes = _sources(select), list(_own_nodes(select))[1:]
    if any(
        isinstance(node, exp.Query) and not isinstance(node.parent, exp.From | exp.Join) for node in nodes
    ):
        return None
    columns = [node for node in nodes if isinstance(node, exp.Column)]
    names = {other.alias_or_name.lower() for other in sources} | ({""} if len(sources) == 1 else set())
    if select.is_star or any(column.table.lower() not in names or column.db for column in columns):
        return None
    return [column for column in columns if column.table.lower() in ("", source.alias_or_name.lower())]


def _has_only(select: exp.Expr, *clauses: str) -> bool:
    allowed = {"expressions", "from_", *clauses}
    return isinstance(select, exp.Select) and all(
        key in allowed for key, value in select.args.items() if value
    )


def _called(node: exp.Expr) -> list[type[exp.Func] | None]:
    """The functions that `node` calls; None for one that sqlglot doesn't know."""
    return [
        exp.FUNCTION_BY_NAME.get(call.name.upper()) if isinstance(call, exp.Anonymous) else type(call)
        for call in node.find_all(exp.Func)
    ]


def _aggregates(node: exp.Expr) -> bool:
    return any(function and issubclass(function, exp.AggFunc) for function in _called(node))


def _is_row_by_row(select: exp.Select) -> bool:
    # An unknown function may be an aggregate, or give several rows.
    return not any(
        _aggregates(item) or item.find(exp.Window) or {None, exp.Explode, exp.Unnest} & set(_called(item))
        for item in select.expressions
    )


def _is_renaming(select: exp.Expr) -> bool:
    return (
        _has_only(select)
        and isinstance(select, exp.Select)
        and [type(source) for source in _sources(select)] == [exp.Table]
        and _columns_of(select, _sources(select)[0]) is not None
        and all(isinstance(item.unalias(), exp.Column) for item in select.expressions)
    )


def _substitute(columns: list[exp.Column] | None, inner: exp.Select, qualifier: str | None = None) -> bool:
    """Replace each column by what `inner` defines it as, or change nothing and return False."""
    defined = {item.alias_or_name.lower(): item.unalias() for item in inner.expressions}
    if columns is None or any(column.name.lower() not in defined for column in columns):
        return False
    # A constant in GROUP BY would be read as a position.
    if any(isinstance(c.parent, exp.Group) and not defined[c.name.lower()].find(exp.Column) for c in columns):
        return False
    for column in columns:
        value = defined[column.name.lower()].copy()
        if qualifier:
            value.set("table", exp.to_identifier(qualifier))
        if isinstance(column.parent, exp.Select):
            column.replace(exp.Alias(this=value, alias=column.this.copy()))
        else:
            column.replace(value if isinstance(column.parent, exp.Alias | exp.Anonymous) else enclosed(value))
    return True


def _shorten_tables(select: exp.Select, catalog: Catalog) -> None:
    for node in list(select.find_all(exp.Table)):
        if not node.db or not isinstance(node.this, exp.Identifier):
            continue
        name = f'"{node.name}"' if node.this.quoted else node.name
        if table := find_table(catalog, node.catalog, node.db, name):
            short = table_node(table, catalog.dialect)
            short.set("alias", node.args.get("alias"))
            short.meta[_TABLE] = table.name
            short.meta["dates"] = _date_columns(table)
            node.replace(short)


def _date_columns(table: Table) -> list[str]:
    return [column.name.lower() for column in table.columns if column.kind == "date"]


def _drop_day_truncation(select: exp.Select) -> None:
    for source in _sources(select):
        for column in _columns_of(select, source) or []:
            cut = column.parent
            words = (
                [cut.name, *(part.name for part in cut.expressions)] if isinstance(cut, exp.Anonymous) else []
            )
            is_cut = [word.lower() for word in words[:2]] == ["date_trunc", "day"]
            if cut and is_cut and column.name.lower() in source.meta.get("dates", []):
                cut.replace(column.copy())


def _readers(select: exp.Select, name: str) -> list[exp.Table]:
    return [node for node in select.find_all(exp.Table) if node.name == name and _TABLE not in node.meta]


def _inline_renaming_ctes(select: exp.Select) -> None:
    for cte in list(select.ctes):
        if _is_renaming(cte.this):
            for reader in _readers(select, cte.alias):
                reader.replace(cte.this.copy().subquery(reader.alias_or_name))
            cte.pop()
    if not select.ctes:
        select.set("with_", None)


def _unwrap_renaming(outer: exp.Select, source: exp.Expr) -> None:
    is_renaming = isinstance(source, exp.Subquery) and _is_renaming(source.this)
    if is_renaming and _substitute(_columns_of(outer, source), source.this, source.alias):
        table = _sources(source.this)[0].copy()
        table.set("alias", source.args["alias"])
        source.replace(table)


def _merge_only_source(outer: exp.Select) -> None:
    sources = _sources(outer)
    if (
        len(sources) != 1
        or not isinstance(sources[0], exp.Subquery)
        or not isinstance(inner := sources[0].this, exp.Select)
    ):
        return
    over_rows = (
        _has_only(outer, "with_", "where", "group")
        and _has_only(inner, "joins", "where")
        and _is_row_by_row(inner)
    )
    over_groups = (
        _has_only(outer, "with_")
        and _is_row_by_row(outer)
        and _has_only(inner, "joins", "where", "group")
        and not any(item.find(exp.Window) for item in inner.expressions)
    )
    # An expression may lean on an alias defined beside it, which merging would take away.
    aliases = {
        item.alias.lower() for item in inner.expressions if item.alias.lower() != item.unalias().name.lower()
    }
    columns = (node for node in _own_nodes(inner) if isinstance(node, exp.Column) and not node.table)
    leans = any(column.name.lower() in aliases and not _is_own_definition(column) for column in columns)
    if leans or not (over_rows or over_groups) or not _substitute(_columns_of(outer, sources[0]), inner):
        return
    for clause in ("from_", "joins", "group"):
        if inner.args.get(clause):
            outer.set(clause, inner.args[clause])
    if where := inner.args.get("where"):
        outer.where(where.this, copy=False)


def _is_own_definition(column: exp.Column) -> bool:
    """As in `SUM(amount) AS amount`, where the name can only be the source's."""
    alias = column.find_ancestor(exp.Alias, exp.Select)
    return isinstance(alias, exp.Alias) and alias.alias.lower() == column.name.lower()


def _unused(name: str, taken: set[str]) -> str:
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
    chosen = next(candidate for candidate in candidates if candidate not in taken)
    taken.add(chosen)
    return chosen


def _step_name(query: exp.Expr) -> str:
    """Named for its aggregates, or else for the table that it reads."""
    measures = [item.alias.strip("_") for item in query.expressions if _aggregates(item)]
    table = next((node.name for node in query.find_all(exp.Table) if _TABLE in node.meta), "combined")
    name = f"{measures[0]}_totals" if len(measures) == 1 else "totals" if measures else f"{table}_rows"
    return (
        name.lower()
        if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and len(name) <= _LONGEST_NAME
        else "metric_rows"
    )


def _name_steps(select: exp.Select) -> None:
    """Lift each subquery into a CTE. They are never correlated, so only the order of definition matters."""
    taken = {node.name.lower() for node in select.find_all(exp.Table)}
    steps: list[exp.CTE] = []

    def lift(outer: exp.Expr) -> None:
        for source in _sources(outer) if isinstance(outer, exp.Select) else []:
            if isinstance(source, exp.Subquery) and _GENERATED_NAME.fullmatch(source.alias):
                name = _unused(_step_name(source.this), taken)
                lift(source.this)
                steps.append(exp.CTE(this=source.this, alias=exp.TableAlias(this=exp.to_identifier(name))))
                source.replace(exp.table_(name, alias=source.alias))

    for cte in select.ctes:
        name = _unused(_step_name(cte.this), taken)
        for reader in _readers(select, cte.alias):
            reader.replace(exp.table_(name, alias=reader.alias_or_name))
        lift(cte.this)
        steps.append(exp.CTE(this=cte.this, alias=exp.TableAlias(this=exp.to_identifier(name))))
    lift(select)
    select.set("with_", exp.With(expressions=steps) if steps else None)


def _plain_aliases(select: exp.Select) -> None:
    sources = _sources(select)
    names = [source.name.lower() for source in sources]
    for source in sources:
        is_free = isinstance(source, exp.Table) and names.count(source.name.lower()) == 1
        if not is_free or not _GENERATED_NAME.fullmatch(source.alias):
            continue
        if any(
            isinstance(node, exp.Select) and not isinstance(node.parent, exp.CTE)
            for node in list(select.walk())[1:]
        ):
            continue
        for column in _own_nodes(select):
            if isinstance(column, exp.Column) and column.table.lower() == source.alias.lower():
                column.set("table", source.this.copy())
        source.set("alias", None)
    for item in select.expressions:
        if isinstance(item, exp.Alias) and isinstance(item.this, exp.Column) and item.this.name == item.alias:
            item.replace(item.this)


def _drop_parentheses(select: exp.Select) -> None:
    for node in list(_own_nodes(select)):
        stands_alone = isinstance(node.parent, exp.And | exp.Where | exp.Join | exp.Paren)
        if (
            isinstance(node, exp.Paren)
            and stands_alone
            and isinstance(node.this, exp.Predicate | exp.And | exp.Not)
        ):
            node.replace(node.this)
