"""SHOW commands, whose output stops at 10,000 rows."""

from __future__ import annotations

import re

from dbstar.warehouse.snowflake.session import Record, Session
from dbstar_profiling.catalog import QueryError, quote, text_literal

SHOW_LIMIT = 10_000


def dotted(*parts: str) -> str:
    return ".".join(map(quote, parts))


def stored_name(written: str) -> str:
    """The name that Snowflake looks up for one written in a connection or a setting."""
    if len(written) > 2 and written[0] == written[-1] == '"':
        return written[1:-1].replace('""', '"')
    return written.upper() if re.fullmatch(r"[A-Za-z_][\w$]*", written, re.ASCII) else written


def literal(text: str) -> str:
    return text_literal(text, "snowflake")


def show_all(session: Session, command: str) -> list[Record]:
    """Page through a listing that is ordered by `name`."""
    found: dict[str, Record] = {}
    start = ""
    while True:
        page = session.records(f"{command} LIMIT {SHOW_LIMIT}{start}")
        known = len(found)
        found |= {record["name"]: record for record in page}
        if len(page) < SHOW_LIMIT:
            return list(found.values())
        if len(found) == known:
            raise QueryError(f"{command} gave the same page twice, so the rest can't be listed.")
        start = f" FROM {literal(page[-1]['name'])}"


def is_too_much(error: QueryError) -> bool:
    """Whether a narrower request would succeed."""
    message = str(error).lower()
    return "too much data" in message or "exceeded the max number of rows" in message
