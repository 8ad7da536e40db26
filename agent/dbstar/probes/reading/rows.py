"""Queries about the rows that one block reads or returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from dbstar.sql.analysis.blocks import Block, Source, bare
from dbstar.sql.analysis.expressions import call, conjuncts, has_aggregate, joined_text
from dbstar.sql.analysis.lineage import Path
from dbstar.sql.render import render
from dbstar_profiling.engines import ENGINES


class Rows:
    """A working copy of a block. The SQL it writes may name CTEs, which `Context` then supplies.

    A correlated block is run once for each distinct set of the outer values that it reads.
    """

    def __init__(self, block: Block) -> None:
        self.block = block
        self.select = block.select.copy()
        self.outer_keys: list[exp.Expr] = list(dict.fromkeys(block.outer_columns))
        self._carried = 0
        self._join_outer_values()

    @property
    def joins(self) -> list[exp.Join]:
        """The copy's joins, one for each of the block's sources after the first."""
        joins: list[exp.Join] = self.select.args.get("joins") or []
        return joins[len(joins) - len(self.block.sources) + 1 :]

    def without(self, conditions: Iterable[exp.Expr]) -> Rows:
        """Take these conjuncts out of WHERE and ON."""
        unwanted = set(conditions)
        clauses = [(self.select.args.get("where"), "this")]
        clauses += [(join, "on") for join in self.select.args.get("joins") or []]
        for clause, key in clauses:
            if clause and clause.args.get(key):
                for node in conjuncts(clause.args[key]):
                    if node in unwanted:
                        node.replace(exp.true())
        return self

    def carry(self, path: Path, expression: exp.Expr) -> exp.Expr:
        """Make an expression of the block at the end of `path` readable here."""
        return self._carry(self.select, path, expression)

    def row_id(self, path: Path, source: Source) -> exp.Expr:
        """Number the rows of a source, before any join repeats them."""
        select = self.select
        for hop in path:
            select = self._branches(select, hop.source)[hop.source.branches.index(hop.block)]
        earlier = source.block.sources[: source.block.sources.index(source)]
        if not source.is_lateral:
            return self.carry(path, self._number(select, source))
        key = ENGINES[source.block.statement.dialect].flattened_row_key
        if key and isinstance(source.node.this, exp.Explode):
            parts: list[exp.Expr] = [source.column(name) for name in key]
        else:
            parts = [self._number(select, other) for other in (*earlier, source)]
        return self.carry(path, joined_text(parts))

    def read(self, columns: Mapping[str, exp.Expr], where: Sequence[exp.Expr] = ()) -> str:
        """These columns for each row that the block reads, before any grouping."""
        select = exp.Select(expressions=_named(columns))
        for key in ("from_", "joins", "where"):
            if value := self.select.args.get(key):
                select.set(key, [item.copy() for item in value] if isinstance(value, list) else value.copy())
        if where:
            select.where(*(condition.copy() for condition in where), copy=False)
        return render(select, self.block.statement.dialect)

    def returned(self, columns: Mapping[str, exp.Expr]) -> str:
        """The block's output with these columns after its own, and without its order or LIMIT."""
        select = self.select.copy()
        select.select(*_named(columns), copy=False)
        for key in ("order", "limit", "offset"):
            select.set(key, None)
        if self.outer_keys and self.block.is_grouped:
            select.group_by(*(key.copy() for key in self.outer_keys), copy=False)
        return render(select, self.block.statement.dialect)

    def _number(self, select: exp.Select, source: Source) -> exp.Column:
        name, node = self._new_name(), _node_of(select, source)
        numbering = exp.Window(
            this=exp.RowNumber(), order=exp.Order(expressions=[exp.Ordered(this=exp.null())])
        )
        numbered = exp.select(*_kept_columns(select, source), numbering.as_(name, quoted=True))
        inner = node.copy()
        if isinstance(inner, exp.Lateral) and isinstance(inner.this, exp.Subquery):
            inner = exp.Subquery(
                this=inner.this.this, alias=inner.args.get("alias") or inner.this.args.get("alias")
            )
        node.replace(numbered.from_(inner, copy=False).subquery(_identifier(source.alias), copy=False))
        return source.column(name)

    def _new_name(self) -> str:
        self._carried += 1
        return f"probe_{self._carried}"

    def _carry(self, select: exp.Select, path: Path, expression: exp.Expr) -> exp.Expr:
        if not path:
            return expression.copy()
        (source, block), name = path[0], self._new_name()
        for branch, copy in zip(source.branches, self._branches(select, source), strict=True):
            value = self._carry(copy, path[1:], expression) if branch is block else exp.null()
            if branch is block and block.is_plain_distinct:
                if copy.args.pop("distinct", None):
                    copy.group_by(*map(str, range(1, len(block.select.selects) + 1)), copy=False)
                value = call("MIN", value)
            elif branch is block and block.is_grouped and (path[1:] or not _is_output(block, value)):
                value = call("MIN", value)
            copy.select(exp.alias_(value, name, quoted=True), copy=False)
        return source.column(name)

    def _branches(self, select: exp.Select, source: Source) -> list[exp.Select]:
        """The SELECTs behind a source, in a form that can be changed: a CTE is written out in place."""
        node = _node_of(select, source)
        if isinstance(node, exp.Table) and source.body:
            cte = source.body.parent
            alias = node.args.get("alias") or exp.TableAlias(this=_identifier(source.alias))
            if isinstance(cte, exp.CTE) and not alias.columns:
                alias.set("columns", [column.copy() for column in cte.args["alias"].columns])
            node = node.replace(exp.Subquery(this=source.body.copy(), alias=alias))
        branches = _selects(node)
        # Snowflake wants a list of column names to be whole, so the names move to the SELECT.
        for item, name in zip(branches[0].selects, node.alias_column_names, strict=False):
            item.replace(exp.alias_(item.unalias(), name, quoted=True))
        node.args["alias"].set("columns", None)
        return branches

    def _join_outer_values(self) -> None:
        by_source: dict[Source, list[exp.Expr]] = {}
        for column in self.outer_keys:
            if source := self.block.statement.source_of(column):
                by_source.setdefault(source, []).append(column)
        for source, columns in by_source.items():
            values = exp.select(*(column.copy() for column in columns)).distinct().from_(source.node.copy())
            for condition in source.block.filters_on(source):
                if not condition.find(exp.Query) and not source.block.outer_columns:
                    values.where(condition.copy(), copy=False)
            start, joins = self.select.args.get("from_"), self.select.args.get("joins") or []
            if start:
                self.select.set("joins", [exp.Join(this=start.this, kind="CROSS"), *joins])
            self.select.set("from_", exp.From(this=values.subquery(_identifier(source.alias), copy=False)))


def rows_of(sources: Sequence[Source], conditions: Iterable[exp.Expr], *columns: exp.Expr) -> exp.Select:
    """Some of a block's sources on their own, under those conditions that read nothing else."""
    select = exp.Select(
        expressions=[column.copy() for column in columns] or [exp.Literal.number(1).as_("one")]
    )
    select.set("from_", exp.From(this=sources[0].node.copy()))
    select.set("joins", [exp.Join(this=source.node.copy(), kind="CROSS") for source in sources[1:]] or None)
    outer = set(sources[0].block.outer_columns)
    usable = [
        condition.copy() for condition in conditions if outer.isdisjoint(condition.find_all(exp.Column))
    ]
    return select.where(*usable, copy=False) if usable else select


def _is_output(block: Block, value: exp.Expr) -> bool:
    """Whether a grouped block can return the value as it stands."""
    if has_aggregate(value) or value.find(exp.Window) or value in block.group_keys:
        return True
    return all(column in block.group_keys for column in value.find_all(exp.Column))


def _identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def _named(columns: Mapping[str, exp.Expr]) -> list[exp.Expr]:
    return [exp.Alias(this=value.copy(), alias=exp.to_identifier(name)) for name, value in columns.items()]


def _node_of(select: exp.Select, source: Source) -> exp.Expr:
    nodes: list[exp.Expr] = [
        select.args["from_"].this,
        *(join.this for join in select.args.get("joins") or []),
    ]
    return next(node for node in nodes if node.alias_or_name == source.alias)


def _selects(query: exp.Expr) -> list[exp.Select]:
    query = bare(query)
    if isinstance(query, exp.SetOperation):
        return _selects(query.left) + _selects(query.right)
    return [query] if isinstance(query, exp.Select) else []


def _kept_columns(select: exp.Select, source: Source) -> list[exp.Expr]:
    # A star over a table could take in columns that may not be read.
    if not source.table:
        return [exp.Star()]
    statement = source.block.statement
    names = {column.name for column in select.find_all(exp.Column) if statement.source_of(column) is source}
    return [source.column(name) for name in sorted(names)]
