"""The only road to a warehouse for SQL that a model or a user wrote."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbstar.findings import Finding
from dbstar.settings import Access
from dbstar.sql.parsing import parse_select, too_deep
from dbstar.sql.qualified import qualify
from dbstar.sql.query import Query, Verdict
from dbstar.sql.refusal import ENGINES, Refused
from dbstar.sql.render import render
from dbstar.sql.resolver import Resolver
from dbstar.sql.safety import check_safety, unchain_calls
from dbstar.sql.tables import Tables
from dbstar.sql.translation import prepare_translation
from dbstar_profiling.catalog import Catalog

__all__ = ["Guard", "parse_select"]


class Guard:
    """Allows one SELECT over permitted tables and columns, with listed functions. Thread-safe."""

    def __init__(self, catalog: Catalog, access: Access | None = None) -> None:
        self._access = access or Access()
        self._dialect = catalog.dialect
        self._tables = Tables(catalog, self._access)

    def check(self, sql: str, dialect: str | None = None) -> Verdict:
        """`dialect` is what the SQL is written in; the query that comes back is in the catalog's."""
        findings: list[Finding] = []
        try:
            query = self._check(sql, dialect or self._dialect, findings)
        except Refused as refusal:
            return Verdict(None, [*findings, refusal.finding])
        except RecursionError:
            return Verdict(None, [too_deep().finding])
        except (SqlglotError, AttributeError, LookupError, TypeError, ValueError):
            # sqlglot accepts some malformed SQL as a tree with parts missing.
            message = (
                f"The SQL can't be checked as {ENGINES[self._dialect]}; check its syntax, or simplify it."
            )
            return Verdict(None, [Finding("syntax", "error", message)])
        return Verdict(None if findings else query, findings)

    def _check(self, sql: str, written_in: str, findings: list[Finding]) -> Query | None:
        dialect = self._dialect
        translating = written_in != dialect
        tree = self._read(sql, written_in, verbatim=not translating)
        resolver = self._resolve(tree, written_in, findings)
        if findings:
            return None
        if translating:
            prepare_translation(resolver)
        rendered = render(tree, dialect, pretty=True, strict=True)

        # The text that will run is read afresh, so nothing depends on the renderer being faithful.
        if rendered != sql:
            try:
                self._read(rendered, dialect, verbatim=True)
            except Refused as refusal:
                if not translating or refusal.finding.check not in ("syntax", "unknown_function"):
                    raise
                raise Refused(
                    "dialect", f"The SQL doesn't translate to {ENGINES[dialect]}. {refusal}"
                ) from None
        resolver = self._resolve(parse_select(rendered, dialect), dialect, findings)
        if not findings:
            qualify(resolver)
        return Query(rendered, dialect, resolver.tree, list(resolver.sources.read.values()))

    def _read(self, sql: str, dialect: str, verbatim: bool) -> exp.Query:
        tree = parse_select(sql, dialect, verbatim=verbatim)
        if dialect == "duckdb":
            unchain_calls(tree, self._access.functions)
        check_safety(tree, dialect, self._access.functions, typed=not verbatim)
        return tree

    def _resolve(self, tree: exp.Query, written_in: str, findings: list[Finding]) -> Resolver:
        resolver = Resolver(tree, self._tables, written_in)
        resolver.binder.findings = findings
        resolver.resolve()
        return resolver
