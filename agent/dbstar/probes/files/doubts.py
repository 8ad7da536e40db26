"""A file that could be read two ways matters only if the answer would differ, so it is run both ways."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from sqlglot import exp

from dbstar.core.errors import LimitExceeded
from dbstar.core.findings import Finding, Severity
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.analysis.lineage import base_column
from dbstar.sql.lineage import columns_used
from dbstar.sql.query import Query, table_name
from dbstar.sql.render import render
from dbstar.warehouse.base import Result, Warehouse
from dbstar_profiling.catalog import Doubt, QueryError, Table, quote, text_literal
from dbstar_profiling.families import union_sql
from dbstar_profiling.words import counted

_MOST_TRIED_ALONE = 8
_MOST_QUOTED = 2
_MOST_PROBLEMS = 5
_ORDERINGS = (exp.Min, exp.Max, exp.Ordered, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


class _Case(NamedTuple):
    table: Table
    """As the query names it."""
    stored: Table
    doubt: Doubt
    columns: set[str]
    """The doubt's columns, as `table` calls them."""


def file_findings(query: Query, result: Result, warehouse: Warehouse) -> list[Finding]:
    """At most one warning, for all the doubts that touch the result; then the tables' other notes."""
    touching = _Trial(query, result, warehouse).touching()
    findings = [_warning(touching)] if touching else []
    for table in query.tables:
        doubts = {doubt.note for part in table.stored if part.file for doubt in part.file.doubts}
        findings += [
            _finding("note", f"{table.name}: {note}", [table], f"{table.name} has a note on how it was read.")
            for note in table.notes
            if note not in doubts
        ]
    return findings


def unread_findings(warehouse: Warehouse) -> list[Finding]:
    return [Finding("source", "note", problem) for problem in warehouse.problems()[:_MOST_PROBLEMS]]


class _Trial:
    def __init__(self, query: Query, result: Result, warehouse: Warehouse) -> None:
        self._query, self._result, self._warehouse = query, result, warehouse

    def touching(self) -> list[_Case]:
        cases = list(self._cases())
        certain = [case for case in cases if self._is_spoilt(case)]
        others = [case for case in cases if case not in certain]
        if not others or not self._differs(others):
            return certain
        if 1 < len(others) <= _MOST_TRIED_ALONE:
            others = [case for case in others if self._differs([case])] or others
        return certain + others

    def _cases(self) -> Iterator[_Case]:
        for table in self._query.tables:
            members = table.family.by_table if table.family else {}
            for stored in table.stored:
                for doubt in stored.file.doubts if stored.file else ():
                    columns = set(doubt.columns)
                    if member := members.get(stored.name):
                        columns = {name for name, own in member.columns.items() if own.name in columns}
                    if not doubt.columns or any((table.name, name) in self._used for name in columns):
                        yield _Case(table, stored, doubt, columns)

    @cached_property
    def _used(self) -> set[tuple[str, str]]:
        return columns_used(self._query)

    @cached_property
    def _written(self) -> list[str]:
        """A query that names a doubtful cell has dealt with it, one way or the other."""
        return sorted({node.name for node in self._query.tree.find_all(exp.Literal) if node.is_string})

    def _is_spoilt(self, case: _Case) -> bool:
        """Whether the query leans on the columns in a way that no second run would show."""
        doubt = case.doubt
        if not (doubt.rows or doubt.values or case.table.family):
            return True
        kinds = {"order": _ORDERINGS, "filters": (exp.Predicate,)}.get(doubt.spoils, ())
        # A row with too many cells still starts with the right one.
        columns = case.columns - ({case.table.columns[0].name} if doubt.spoils == "filters" else set())
        return any(
            (base := base_column(block, block.resolve(operand))) and base.key == (case.table.name, name)
            for block in (Statement(self._query).blocks if kinds else ())
            for node in block.find(*kinds)
            for operand in node.iter_expressions()
            if isinstance(operand, exp.Column)
            for name in columns
        )

    def _differs(self, cases: Sequence[_Case]) -> bool:
        if self._result.truncated:
            return True
        tree, texts = self._query.tree.copy(), dict[str, str]()
        tables = {case.table.name: case.table for case in cases}
        for node in list(tree.find_all(exp.Table)):
            if table := tables.get(table_name(node) or ""):
                mark = f"dbstar_other_reading_{len(texts)}_"
                texts[mark] = self._other_table(table, cases)
                node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this))
                for key, value in (("this", exp.to_identifier(mark)), ("db", None), ("catalog", None)):
                    node.set(key, value)
        sql = render(tree, self._query.dialect)
        for mark, text in texts.items():
            sql = sql.replace(mark, text)
        try:
            other = self._warehouse.query(sql, len(self._result.rows))
        except (QueryError, LimitExceeded):
            return True
        return other.truncated or not _same_rows(self._result.rows, other.rows)

    def _other_table(self, table: Table, cases: Sequence[_Case]) -> str:
        def source(stored: Table) -> str:
            sql = ".".join(map(quote, stored.parts))
            for case in cases:
                if case.table is table and case.stored is stored:
                    sql = self._otherwise(sql, case.doubt)
            return sql

        return f"({union_sql(table, source)})" if table.family else source(table)

    def _otherwise(self, source: str, doubt: Doubt) -> str:
        if not (doubt.rows or doubt.values):
            # With no other reading to try, a member matters if any of its rows does.
            doubt = dataclasses.replace(doubt, rows={"TRUE": ""})
        named = ", ".join(text_literal(text, self._query.dialect) for text in self._written)
        values = [
            f"CASE WHEN {quote(name)} IN ({named}) THEN {quote(name)} ELSE {value} END AS {quote(name)}"
            if named and doubt.spoils == "order"
            else f"{value} AS {quote(name)}"
            for name, value in doubt.values.items()
        ]
        gone = [test for test, label in doubt.rows.items() if not label or label not in self._written]
        replaced = f" REPLACE ({', '.join(values)})" if values else ""
        kept = f" WHERE ({' OR '.join(gone)}) IS NOT TRUE" if gone else ""
        return f"(SELECT *{replaced} FROM {source}{kept})"


def _same_rows(first: Sequence[tuple[Any, ...]], second: Sequence[tuple[Any, ...]]) -> bool:
    def plain(cell: Any) -> str:
        # The order in which floats are added varies from run to run.
        is_number = isinstance(cell, float | Decimal | int) and math.isfinite(cell)
        return f"{float(cell):.11g}" if is_number else repr(cell)

    return sorted(list(map(plain, row)) for row in first) == sorted(list(map(plain, row)) for row in second)


def _warning(cases: Sequence[_Case]) -> Finding:
    message = " ".join(f"{case.stored.name}: {case.doubt.note}" for case in cases[:_MOST_QUOTED])
    if rest := len(cases[_MOST_QUOTED:]):
        message += f" The profile has {counted(rest, 'more such note')}."
    tables = list(dict.fromkeys(case.table for case in cases))
    names = ", ".join(table.name for table in tables)
    hidden = f"The file behind {names} can be read in another way, which may change this result."
    finding = _finding("warning", f"{message} The result depends on it.", tables, hidden)
    finding.effect = 1.0
    return finding


def _finding(severity: Severity, message: str, tables: Sequence[Table], hidden: str) -> Finding:
    quotes = [(table.name, column.name) for table in tables for column in table.columns]
    return Finding("file_reading", severity, message, schema_message=hidden, quotes=quotes)
