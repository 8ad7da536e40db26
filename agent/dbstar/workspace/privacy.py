"""Decides what a model may see. Everything from the data passes through here on its way to a prompt."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from sqlglot import TokenType, tokenize
from sqlglot.errors import TokenError

from dbstar.core.findings import Finding
from dbstar.core.jsonable import dumps, to_jsonable
from dbstar.core.settings import Sharing, name_matches
from dbstar.sql.lineage import Source, columns_used, result_origins
from dbstar.sql.query import Query
from dbstar_profiling.profile import ColumnProfile, TableProfile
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
_SMALL_NUMBER_OR_DATE_PART = re.compile(
    r"\d* ?(year|quarter|month|week|day|hour|minute|second)s?|\d{1,4}(\.\d+)?", re.IGNORECASE
)


class Privacy:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        local = workspace.warehouse.engine.is_local
        self.level: Sharing = workspace.settings.share_with_model or ("rows" if local else "schema")
        self._profiles: dict[str, TableProfile] = {}

    def forget_profiles(self) -> None:
        """Call after profiling: what was cached before may have been out of date."""
        self._profiles = {}

    def is_personal(self, table: str, column: str) -> bool:
        """By a mark, a name or the look of its values: its own, or those of a column that it is made from."""
        if self._is_marked(table, column):
            return True
        marks, stored = self._workspace.marks, self._workspace.catalog.get(table)
        assert stored is not None
        return marks.is_marked(stored, column) or any(
            _sounds_personal(name)
            or bool(owner and (seen := self._seen(owner.name, name)) and seen.looks_personal)
            for owner, name in marks.made_from(stored, column)
        )

    def _may_be_personal(self, table: str, column: str) -> bool:
        """Also true of text whose look is unknown, because it hasn't been or couldn't be profiled."""
        if self.is_personal(table, column):
            return True
        stored, seen = self._workspace.catalog[table].column(column), self._seen(table, column)
        is_text = stored is not None and ColumnProfile(column, stored.type).kind == "text"
        return is_text and (seen is None or seen.null_count is None)

    def _seen(self, table: str, column: str) -> ColumnProfile | None:
        # The lack of a profile isn't remembered, as a later step may bring one.
        if table not in self._profiles and (profile := self._workspace.analyzer.cached(table)):
            self._profiles[table] = profile
        return self._profiles[table].column(column) if table in self._profiles else None

    def _is_marked(self, name: str, column: str) -> bool:
        workspace = self._workspace
        table = workspace.catalog.get(name)
        if table is None:
            return True
        paths = workspace.catalog.column_paths(table, column)
        if any(name_matches(path, workspace.settings.access.personal) for path in paths):
            return True
        written = workspace.metadata.tables.get(table.name)
        if written and any(c.personal for key, c in written.columns.items() if key.lower() == column.lower()):
            return True
        return _sounds_personal(column)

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
        shown = [
            self.level == "rows" and not is_personal for is_personal in self.personal_results(query, width)
        ]
        return [
            [self.cell(cell, longest) if ok else MASK for cell, ok in zip(row, shown, strict=True)]
            for row in rows
        ]

    def personal_results(self, query: Query, width: int) -> list[bool]:
        """For each column of the result, whether it may hold personal values."""
        origins = result_origins(query, width)
        return [any(self._may_be_personal(*source) for source in origin.values) for origin in origins]

    def column_names(self, query: Query, names: list[str]) -> list[str]:
        """A pivot turns values into column names."""
        if not self._pivots_withheld_values(query):
            return names
        written = _words(query.sql)
        return [name if set() < _words(name) <= written else f"column_{i}" for i, name in enumerate(names, 1)]

    def _pivots_withheld_values(self, query: Query) -> bool:
        return "PIVOT" in query.sql.upper() and not self.may_read(query)

    def may_detail(self, finding: Finding) -> bool:
        return self.may_quote(finding.quotes) or (self.level == "statistics" and not finding.quotes)

    def finding(self, finding: Finding) -> str:
        if self.may_detail(finding):
            return self.text(finding.message)
        return finding.schema_message or "The check failed; its details hold data that can't be shared."

    def error(self, message: str, query: Query) -> str:
        """A failure while running may quote any value that the query read, in any form."""
        if _BEFORE_EXECUTION.match(message) and not self._pivots_withheld_values(query):
            return message[:600]
        if self.may_read(query):
            return self.text(message[:900])[:600]
        unquoted = re.sub(r"(['\"]).*\1", " ? ", message.split("\n")[0][:600])
        words = [word if word.lower().strip(":,.") in _ERROR_WORDS else "…" for word in unquoted.split()]
        return re.sub(r"…( …)+", "…", " ".join(words)) + " (values withheld)"

    def earlier_sql(self, sql: str, question: str) -> str:
        """SQL from another run may hold values that were shared then and may not be now."""
        if self.level == "rows" and not self._names_personal_column(sql):
            return self.text(sql)

        try:
            tokens = tokenize(sql, read=self._workspace.warehouse.dialect)
        except TokenError:
            return MASK
        asked, masked, end = _words(question), "", 0
        for token in tokens:
            text = sql[token.start : token.end + 1]
            is_value = token.token_type == TokenType.NUMBER or token.token_type.name.endswith("STRING")
            if is_value and not (
                _words(token.text) <= asked or _SMALL_NUMBER_OR_DATE_PART.fullmatch(token.text)
            ):
                text = f"'{MASK}'"
            elif is_value and token.text not in question and re.search(r"[^\W\d]", token.text):
                # The question's own words, but how the data spells them isn't the question's to give.
                text = "'{}'".format(" ".join(re.findall(r"\w+", token.text.lower())))
            # Between tokens there may be a comment.
            gap = sql[end : token.start]
            masked += (gap if not gap.strip() else "\n") + text
            end = token.end + 1
        return masked

    def _names_personal_column(self, sql: str) -> bool:
        written = _words(sql)
        tables = (table for table in self._workspace.catalog if _words(table.parts[-1]) <= written)
        return any(
            _words(column.name) <= written and self._may_be_personal(table.name, column.name)
            for table in tables
            for column in table.columns
        )


def _sounds_personal(column: str) -> bool:
    return bool(_PERSONAL_NAME.search(" ".join(split_name(column)).lower()))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
