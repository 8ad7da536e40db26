"""A Snowpark session with no connection behind it. All use of Snowpark's private API is here."""

from __future__ import annotations

import random
import re
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from snowflake.snowpark import Session, types
from snowflake.snowpark._internal import utils
from snowflake.snowpark._internal.analyzer.expression import Attribute
from snowflake.snowpark._internal.server_connection import ServerConnection

ACTION_ADVICE = "a step only describes a DataFrame and assigns it to `result`, and dbstar runs it"
_TYPES = {
    "integer": types.LongType(),
    "decimal": types.DecimalType(38, 6),
    "float": types.DoubleType(),
    "boolean": types.BooleanType(),
    "date": types.DateType(),
    "timestamp": types.TimestampType(),
    "time": types.TimeType(),
    "text": types.StringType(),
}


class Mistake(Exception):
    """Its message is written for whoever repairs the code."""


class _Connection(ServerConnection):  # type: ignore[misc]
    def __init__(self, ask: Callable[[dict[str, Any]], Any]) -> None:
        self._ask = ask
        connector = SimpleNamespace(
            _session_parameters={},
            _telemetry=None,
            session_id=1,
            is_closed=lambda: False,
            close=lambda: None,
            cursor=lambda: SimpleNamespace(execute=self.run_query),
            **dict.fromkeys(("account", "user", "role", "warehouse", "database", "schema"), "OFFLINE"),
        )
        super().__init__({}, connector)

    def describe(self, sql: str, is_table: bool = False) -> Any:
        reply = self._ask({"question": sql, "is_table": is_table})
        if "error" in reply:
            raise Mistake(reply["error"])
        return reply

    def get_result_attributes(self, query: str, query_params: Any = None) -> list[Any]:
        columns = self.describe(query)["columns"]
        return [Attribute(name, _TYPES.get(kind, types.VariantType())) for name, kind in columns]

    def run_query(self, *args: Any, **kwargs: Any) -> Any:
        raise Mistake(f"this would run a query; {ACTION_ADVICE}.")

    execute = get_result_set = run_query


def offline_session(ask: Callable[[dict[str, Any]], Any]) -> Any:
    # Snowpark draws its aliases at random; with a seed, the same code always gives the same SQL.
    seeded = random.Random(0)
    utils.Random = lambda: seeded
    return Session(_Connection(ask))


def read_table(session: Any, name: Any) -> Any:
    """`session.table`, with the name checked at once and the excluded columns left out."""
    dotted = name if isinstance(name, str) else ".".join(name)
    reply = session._conn.describe(f"SELECT * FROM {dotted}", is_table=True)
    columns = [utils.quote_name(column) for column, _ in reply["columns"]]
    table = session.table(dotted)
    return table.select(columns) if reply["partial"] else table


def ignore_case() -> None:
    """Give each name one spelling, as DuckDB does; else with_column('"Total"') would sit beside TOTAL."""
    original = utils.quote_name
    spellings: dict[str, str] = {}

    def quote_name(name: str, *args: Any, **kwargs: Any) -> str:
        quoted: str = original(name, *args, **kwargs)
        if re.fullmatch(r'"[A-Za-z_][A-Za-z0-9_$]*"', quoted):
            return quoted.upper()
        # A pivot's columns are named after values, whose case matters.
        return quoted if quoted.startswith("\"'") else spellings.setdefault(quoted.lower(), quoted)

    for name, module in list(sys.modules.items()):
        if name.startswith("snowflake.snowpark") and getattr(module, "quote_name", None) is original:
            vars(module)["quote_name"] = quote_name
