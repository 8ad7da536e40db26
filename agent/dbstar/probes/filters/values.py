"""The literals that a query compares columns with, and the values that those columns hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from dbstar.probes.probe import Context
from dbstar.probes.reading.rows import Rows
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import is_constant, is_negated, outcomes, unwrap
from dbstar.sql.analysis.lineage import BaseColumn, base_columns, trace
from dbstar_profiling.catalog import quote, text_literal
from dbstar_profiling.naming.similarity import edit_distance

_LISTED_VALUES = 2000
_SEPARATORS = " _-."
_TIDYING = (exp.Lower, exp.Upper, exp.Trim)


@dataclass(frozen=True)
class Domain:
    """A column before any filter: a table's, or one that a subquery computes."""

    name: str
    from_sql: str
    column_sql: str
    base: BaseColumn | None
    drawn_from: tuple[BaseColumn, ...]
    """The table columns whose values it may hold."""

    @classmethod
    def of(cls, base: BaseColumn) -> Domain:
        return cls(str(base), base.table.sql, quote(base.column.name), base, (base,))

    def counts_sql(self, where: str = "") -> str:
        condition = where or f"{self.column_sql} IS NOT NULL"
        return (
            f"SELECT {self.column_sql} AS held_value, COUNT(*) AS row_count FROM {self.from_sql} "
            f"WHERE {condition} GROUP BY 1 ORDER BY 2 DESC, 1"
        )


@dataclass(frozen=True)
class Comparison:
    """`column = literal`, one item of an IN list, a LIKE, or the negation of one of those."""

    block: Block
    node: exp.Expr
    operand: exp.Expr
    """The column as compared, perhaps inside LOWER, UPPER or TRIM."""
    column: exp.Column
    literal: exp.Expr
    domain: Domain

    @property
    def is_pattern(self) -> bool:
        return isinstance(self.node, exp.Like | exp.ILike)

    @property
    def is_plain(self) -> bool:
        """Whether it is an exact test of the column as stored."""
        return self.operand is self.column and not self.is_pattern

    @property
    def excludes(self) -> bool:
        return isinstance(self.node, exp.NEQ | exp.NullSafeNEQ) != is_negated(self.node)

    @property
    def text(self) -> str | None:
        return self.literal.name if self.literal.is_string else None

    def test_sql(self, context: Context, column_sql: str | None = None) -> str:
        """The comparison, never negated, on the domain's column or on another."""
        stand_in = exp.Var(this=column_sql or self.domain.column_sql)
        operand = self.operand.transform(lambda node: stand_in if isinstance(node, exp.Column) else node)
        test: exp.Expr = (type(self.node) if self.is_pattern else exp.EQ)(
            this=operand, expression=self.literal.copy()
        )
        if isinstance(self.node.parent, exp.Escape):
            test = exp.Escape(this=test, expression=self.node.parent.expression.copy())
        return context.sql(test)


def comparisons(context: Context) -> list[Comparison]:
    return context.once("comparisons", lambda: [c for block in context.blocks for c in _read(context, block)])


def _read(context: Context, block: Block) -> Iterator[Comparison]:
    for node in block.nodes:
        for operand, literal in _pairs(node):
            column = operand = unwrap(operand)
            while isinstance(column, _TIDYING) or _is_defaulted(column, literal):
                column = unwrap(column.this)
            if not isinstance(column, exp.Column) or not (literal.is_string or literal.is_number):
                continue
            if domain := domain_of(context, block, column, is_text=literal.is_string):
                yield Comparison(block, node, operand, column, literal, domain)


def _is_defaulted(node: exp.Expr, literal: exp.Expr) -> bool:
    defaults = node.expressions
    return isinstance(node, exp.Coalesce) and all(map(is_constant, defaults)) and literal not in defaults


def _pairs(node: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    if isinstance(node, exp.EQ | exp.NEQ | exp.NullSafeEQ | exp.NullSafeNEQ):
        return [(node.left, unwrap(node.right)), (node.right, unwrap(node.left))]
    if isinstance(node, exp.Like | exp.ILike):
        return [(node.left, unwrap(node.right))]
    if isinstance(node, exp.In):
        return [(node.this, unwrap(item)) for item in node.expressions]
    if isinstance(node, exp.Case) and node.this:
        return [(node.this, unwrap(branch.this)) for branch in node.args["ifs"]]
    return []


def domain_of(context: Context, block: Block, column: exp.Column, *, is_text: bool) -> Domain | None:
    origin = trace(block, column)
    if base := origin.base:
        kinds = ("text", "integer") if is_text else ("integer",)
        return Domain.of(base) if base.column.kind in kinds else None
    if not is_text:
        return None
    if origin.source:
        source = origin.source
        if source.is_lateral or any(branch.outer_columns for branch in source.branches):
            return None
        name = origin.expression.name
        return Domain(
            name if source.alias.startswith("_") else f"{source.name}.{name}",
            context.sql(source.node),
            quote(name),
            None,
            tuple(base_columns(block, column)),
        )
    if not origin.path or origin.block.outer_columns:
        return None
    labels = outcomes(origin.expression)
    if all(map(is_constant, labels)):
        # A label that the query itself gives is no mistake, even if no row earns it.
        rows = " UNION ALL ".join(f"SELECT {context.sql(text)} AS computed" for text in labels)
    else:
        rows = Rows(origin.block).returned({"computed": origin.expression})
    return Domain(
        f"{origin.path[0].source.name}.{column.name}",
        f"({rows}) AS computed_rows",
        "computed",
        None,
        tuple(base_columns(block, column)),
    )


def all_values(context: Context, domain: Domain) -> dict[Any, int] | None:
    """Every value with its count, the commonest first; None if there are too many to list."""
    if domain.base:
        profile = context.proven_column(domain.base, "common_values")
        if profile and profile.has_all_values:
            return dict(profile.common_values)
        cached = context.analyzer.cached(domain.base.table.name)
        guide = cached.column(domain.base.column.name) if cached else None
        if guide and (guide.distinct_count or 0) > _LISTED_VALUES:
            return None
    rows = context.fetch(f"{domain.counts_sql()} LIMIT {_LISTED_VALUES + 1}").rows
    return {row[0]: int(row[1]) for row in rows} if len(rows) <= _LISTED_VALUES else None


def spellings(context: Context, domain: Domain, text: str) -> dict[str, int]:
    """The values that differ from the text only in case, spaces or separators, and the text itself."""
    values = all_values(context, domain)
    if values is None:
        bare = re.sub(f"[{re.escape(_SEPARATORS)}]", "", text.lower())
        sql = domain.counts_sql(
            f"{tidy_sql(domain.column_sql)} = {text_literal(bare, context.query.dialect)}"
        )
        values = {row[0]: int(row[1]) for row in context.fetch(sql).rows}
    return {
        value: count
        for value, count in values.items()
        if isinstance(value, str) and tidy(value) == tidy(text)
    }


def tidy_sql(column: str) -> str:
    """Merges at least what `tidy` does."""
    tidied = f"LOWER(CAST({column} AS VARCHAR))"
    for separator in _SEPARATORS:
        tidied = f"REPLACE({tidied}, '{separator}', '')"
    return tidied


def tidy(text: str) -> str:
    """A code without case or separators. Those beside a digit stay, since `1.5` is not `15`."""
    return re.sub(rf"(?<![\d])[{re.escape(_SEPARATORS)}]+(?!\d)|\s+", "", text.casefold()) or text.strip()


def is_misspelling(text: str, value: str) -> bool:
    """Whether two words are too alike to be two things: `shiped` and `shipped`, but not `Iran` and `Iraq`."""
    first, second = tidy(text), tidy(value)
    if first == second:
        return True
    if re.findall(r"\d+", first) != re.findall(r"\d+", second) or first[:1] != second[:1]:
        return False
    # `Grade A` and `Grade B` differ in a word that is too short to be misspelt.
    differing = set(re.split(r"[\W_]+", text.casefold())) ^ set(re.split(r"[\W_]+", value.casefold()))
    return (
        min(map(len, differing), default=0) >= 4
        and max(map(len, differing)) >= 5
        and edit_distance(first, second) == 1
    )


def abbreviates(first: str, second: str) -> bool:
    """Whether one is the other's initials, as `UK` and `U.K.` are of `United Kingdom`."""
    short, long = sorted((first, second), key=len)
    said = [word for word in re.split(r"[\W_]+", long.casefold()) if word not in ("", "of", "and", "the")]
    is_phrase = len(said) > 1 and all(word.isalpha() and len(word) > 2 for word in said)
    return is_phrase and tidy(short) == "".join(word[0] for word in said)
