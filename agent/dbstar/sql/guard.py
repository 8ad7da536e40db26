"""The only road to a warehouse for SQL that a model or a user wrote."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.core.findings import Finding
from dbstar.core.settings import Access
from dbstar.sql.parsing import parse_select, too_deep
from dbstar.sql.qualified import qualify
from dbstar.sql.query import Query, Verdict
from dbstar.sql.refusal import MALFORMED, Refused
from dbstar.sql.render import render
from dbstar.sql.resolver import Resolver
from dbstar.sql.safety import check_safety, unchain_calls
from dbstar.sql.semantic_views import SemanticViews
from dbstar.sql.tables import Tables
from dbstar.sql.translation import prepare_translation
from dbstar_profiling.catalog import Catalog, Column
from dbstar_profiling.engines import ENGINES

__all__ = ["Guard", "parse_select"]


class Guard:
    """Allows one SELECT over permitted tables and columns, with listed functions. Thread-safe."""

    def __init__(
        self, catalog: Catalog, access: Access | None = None, views: SemanticViews | None = None
    ) -> None:
        self._access = access or Access()
        self._dialect = catalog.dialect
        self._tables = Tables(catalog, self._access, views)

    def check(self, sql: str, dialect: str | None = None) -> Verdict:
        """`dialect` is what the SQL is written in; the query that comes back is in the catalog's."""
        findings: list[Finding] = []
        with _collected(findings):
            query = self._check(sql, dialect or self._dialect, findings)
        return Verdict(None if findings else query, findings)

    def translate(self, sql: str, dialect: str, steps: Mapping[str, Sequence[Column]]) -> str:
        """One step, which may read earlier `steps` as tables, in the catalog's dialect; or raise StepError.

        What comes back has yet to pass `check`, once the steps that it reads are put ahead of it.
        """
        findings: list[Finding] = []
        with _collected(findings):
            rendered = self._rewrite(sql, dialect, findings, steps)
        if findings:
            raise StepError(" ".join(finding.message for finding in findings))
        return rendered

    def _rewrite(
        self, sql: str, written_in: str, findings: list[Finding], steps: Mapping[str, Sequence[Column]]
    ) -> str:
        translating = written_in != self._dialect
        resolver = Resolver(
            self._read(sql, written_in, verbatim=not translating), self._tables, written_in, findings
        )
        resolver.resolve(steps)
        if translating and not findings:
            prepare_translation(resolver)
        return "" if findings else render(resolver.tree, self._dialect, pretty=True, strict=True)

    def _check(self, sql: str, written_in: str, findings: list[Finding]) -> Query | None:
        dialect = self._dialect
        rendered = self._rewrite(sql, written_in, findings, {})
        if findings:
            return None

        # The text that will run is read afresh, so nothing depends on the renderer being faithful.
        if rendered != sql or written_in != dialect:
            try:
                self._read(rendered, dialect, verbatim=True)
            except Refused as refusal:
                if written_in == dialect or refusal.finding.check not in ("syntax", "unknown_function"):
                    raise
                raise Refused(
                    "dialect", f"The SQL doesn't translate to {ENGINES[dialect].title}. {refusal}"
                ) from None
        resolver = Resolver(parse_select(rendered, dialect), self._tables, dialect, findings)
        resolver.resolve()
        if not findings:
            qualify(resolver)
        query = Query(
            rendered, dialect, resolver.tree, list(resolver.sources.read.values()), resolver.sources.views
        )
        for view in query.views:
            for stand_in in (self.check(sql).query for sql in view.stand_ins):
                if stand_in is None:
                    view.unchecked = "Its definition uses SQL that the guard doesn't allow."
                else:
                    query.stand_ins.append(stand_in)
                    query.tables += [table for table in stand_in.tables if table not in query.tables]
        return query

    def _read(self, sql: str, dialect: str, verbatim: bool) -> exp.Query:
        tree = parse_select(sql, dialect, verbatim=verbatim)
        if ENGINES[dialect].chained_calls:
            unchain_calls(tree, self._access.functions)
        check_safety(tree, dialect, self._access.functions, typed=not verbatim)
        return tree


@contextmanager
def _collected(findings: list[Finding]) -> Iterator[None]:
    """Whatever stops a check becomes a finding, so that it counts as a refusal."""
    try:
        yield
    except Refused as refusal:
        findings.append(refusal.finding)
    except RecursionError:
        findings.append(too_deep().finding)
    except MALFORMED:
        findings.append(
            Finding("syntax", "error", "The SQL can't be checked; check its syntax, or simplify it.")
        )
