"""Decides what a model may see. Everything from the data passes through here on its way to a prompt."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from dbstar.findings import Finding
from dbstar.jsonable import dumps, to_jsonable
from dbstar.settings import Sharing, name_matches
from dbstar.sql.lineage import Source, columns_used, result_origins
from dbstar.sql.query import Query
from dbstar_profiling.words import split_name

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

MASK = "[masked]"
_LONGEST_CELL = 120
_PERSONAL_NAME = re.compile(
    r"\b(e ?mail|phone|telephone|mobile|fax|ssn|iban|passport|password)( (address|addr|number|num|no))?$"
    r"|\b(card|account|acct|social security) (number|num|no)$"
)
# A net under the column rules, for such values inside free text.
_PERSONAL_VALUE = re.compile(
    r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+"
    r"|\b\d{4}(?:[ -]?\d{4}){2}[ -]?\d{1,7}\b|\b[A-Z]{2}\d{2}[A-Z0-9]{11,30}\b"
    r"|\+\d[\d ().-]{8,16}\d|\(?\b\d{3}\)?[ .-]\d{2,3}[ .-]\d{4}\b"
)
# Errors raised before any row is read can quote only names and the SQL itself.
_BEFORE_EXECUTION = re.compile(
    r"(Binder|Parser|Catalog) Error|(\d+ \(\w+\): )?([\w-]+: )?SQL compilation error"
)
_ERROR_WORDS = frozenset(
    """
    a according an argument as be bigint boolean by can can't cannot cast casting column conversion convert
    could date decimal division double error expected expression failed field float for format from function
    in input int32 int64 integer invalid is json malformed more not number numeric of one out overflow parse
    range recognized returned row rows single source specifier string subquery than the time timestamp to
    type unimplemented used value varchar when with zero
    """.split()
)
_DATE_PARTS = re.compile(r"\d* ?(year|quarter|month|week|day|hour|minute|second)s?|\d+", re.IGNORECASE)


class Privacy:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        local = workspace.warehouse.dialect == "duckdb"
        self.level: Sharing = workspace.settings.share_with_model or ("rows" if local else "schema")
        self._personal: dict[Source, bool] = {}

    def is_personal(self, table: str, column: str) -> bool:
        if (table, column) not in self._personal:
            self._personal[table, column] = self._judge(table, column)
        return self._personal[table, column]

    def _judge(self, name: str, column: str) -> bool:
        workspace = self._workspace
        table = workspace.catalog.get(name)
        if table is None or name_matches((*table.parts, column), workspace.settings.access.personal):
            return True
        written = workspace.metadata.tables.get(table.name)
        if written and any(c.personal for key, c in written.columns.items() if key.lower() == column.lower()):
            return True
        if _PERSONAL_NAME.search(" ".join(split_name(column)).lower()):
            return True
        profile = workspace.analyzer.cached(table.name)
        seen = profile.column(column) if profile else None
        return bool(seen and seen.looks_personal)

    def may_quote(self, sources: Iterable[Source]) -> bool:
        return self.level == "rows" and not any(self.is_personal(*source) for source in sources)

    def may_read(self, query: Query) -> bool:
        """Whether everything that the query touches may be quoted."""
        return self.may_quote(columns_used(query))

    def cell(self, value: Any, longest: int = _LONGEST_CELL) -> Any:
        """A value that may be shared, shortened and with anything personal-looking inside it masked."""
        plain = to_jsonable(value)
        if isinstance(plain, list | dict):
            plain = dumps(plain)
        if not isinstance(plain, str):
            return plain
        masked = self.text(plain[: longest + 300]) if isinstance(value, str | list | dict) else plain
        return masked if len(masked) <= longest else masked[:longest] + "…"

    def text(self, text: str) -> str:
        return _PERSONAL_VALUE.sub(MASK, text)

    def without_quoted(self, text: str) -> str:
        """For a sentence whose quoted values come from columns that aren't known."""
        return self.text(re.sub(r"(?<!\w)'.*'(?!\w)", MASK, text))

    def rows(
        self, query: Query, rows: Iterable[Iterable[Any]], width: int, longest: int = _LONGEST_CELL
    ) -> list[list[Any]]:
        shown = [self.may_quote(origin.values) for origin in result_origins(query, width)]
        return [
            [self.cell(cell, longest) if ok else MASK for cell, ok in zip(row, shown, strict=True)]
            for row in rows
        ]

    def column_names(self, query: Query, names: list[str]) -> list[str]:
        """A pivot turns values into column names."""
        if "PIVOT" not in query.sql.upper() or self.may_read(query):
            return names
        known = query.sql.lower()
        return [
            name if name.lower().strip("'") in known else f"column_{i}" for i, name in enumerate(names, 1)
        ]

    def may_detail(self, finding: Finding) -> bool:
        return self.may_quote(finding.quotes) or (self.level == "statistics" and not finding.quotes)

    def finding(self, finding: Finding) -> str:
        if self.may_detail(finding):
            return self.text(finding.message)
        return finding.schema_message or "The check failed; its details hold data that can't be shared."

    def error(self, message: str, query: Query) -> str:
        """A failure while running may quote any value that the query read, in any form."""
        if _BEFORE_EXECUTION.match(message):
            return message[:600]
        if self.may_read(query):
            return self.text(message[:600])
        unquoted = re.sub(r"(['\"]).*\1", " ? ", message.split("\n")[0][:600])
        words = [word if word.lower().strip(":,.") in _ERROR_WORDS else "…" for word in unquoted.split()]
        return re.sub(r"…( …)+", "…", " ".join(words)) + " (values withheld)"

    def earlier_sql(self, sql: str, question: str) -> str:
        """SQL from another run may hold values that were shared then and may not be now."""
        if self.level == "rows" and not self._names_personal_column(sql):
            return self.text(sql)

        def keep_or_mask(literal: re.Match[str]) -> str:
            harmless = literal[1].lower() in question.lower() or _DATE_PARTS.fullmatch(literal[1])
            return literal[0] if harmless else f"'{MASK}'"

        return re.sub(r"'((?:[^']|'')*)'", keep_or_mask, sql)

    def _names_personal_column(self, sql: str) -> bool:
        text = sql.lower()
        tables = (table for table in self._workspace.catalog if table.parts[-1].lower() in text)
        return any(
            column.name.lower() in text and self.is_personal(table.name, column.name)
            for table in tables
            for column in table.columns
        )
