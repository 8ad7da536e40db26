"""A Snowflake session: dbstar's own login, or a caller's that is used and left as it was found."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import threading
from functools import cached_property
from typing import Any

from dbstar.core.errors import Cancelled, DbstarError, LimitExceeded
from dbstar.core.meter import current_meter
from dbstar.core.settings import Settings
from dbstar.warehouse.base import Result
from dbstar.warehouse.snowflake.credentials import Credentials
from dbstar.warehouse.snowflake.options import SnowflakeOptions
from dbstar.warehouse.snowflake.statement import RequestRefused, Statement, is_network_error
from dbstar_profiling.catalog import QueryError

Record = dict[str, Any]

# The connection is closed, or its session or token has expired or is no longer known.
_LOGIN_LOST = {250002, 390104, 390110, 390111, 390112, 390113, 390114, 390115, 390195, 390303, 390318}
_TIMED_OUT = 630
_CANNOT_COMPUTE = {
    606: "Name a warehouse that the role may use, in the connection or as snowflake.warehouse.",
    90064: "Resume the warehouse or name another as snowflake.warehouse.",
    90073: "Ask an administrator to raise the quota, or name another warehouse as snowflake.warehouse.",
}
_BROWSER_LOGINS = ("externalbrowser", "oauth_authorization_code")
_MESSAGE_LENGTH = 500


class StatementError(QueryError):
    def __init__(self, message: str, code: int | None, query_id: str | None) -> None:
        super().__init__(message)
        self.code = code
        self.query_id = query_id


class Session:
    def __init__(
        self, credentials: Credentials, settings: Settings, options: SnowflakeOptions, borrowed: Any = None
    ) -> None:
        self.is_borrowed = borrowed is not None
        self._credentials = credentials
        self._options = options
        self._query_seconds = settings.limits.query_seconds
        # What a statement's meaning depends on, so that an account's defaults can't change an answer.
        self.pinned: dict[str, Any] = {
            "TIMEZONE": settings.timezone,
            "WEEK_START": options.week_start,
            "WEEK_OF_YEAR_POLICY": 0,
            "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
            "ROWS_PER_RESULTSET": 0,
        }
        self._lock = threading.Lock()
        self._connection: Any = borrowed if self.is_borrowed else self._connect()
        self._first_role = self._connection.role
        is_emulator = getattr(self._connection, "_protocol", None) == "http"
        self._slots = threading.Semaphore(options.concurrent_queries or (1 if is_emulator else 8))
        self.account = str(self._connection.account)
        self.address = f"{self._setting('host')}:{self._setting('port')}"
        self.user: str = self._setting("user") or self._current("USER")
        self.role: str = self._setting("role") or self._current("ROLE")

    @classmethod
    def log_in(cls, credentials: Credentials, settings: Settings, options: SnowflakeOptions) -> Session:
        chosen = {"role": options.role, "warehouse": options.warehouse}
        credentials.values |= {key: value for key, value in chosen.items() if value}
        return cls(credentials, settings, options)

    @classmethod
    def borrow(cls, source: object, settings: Settings, options: SnowflakeOptions) -> Session:
        connection = source if hasattr(source, "cursor") else getattr(source, "connection", None)
        if not all(hasattr(connection, name) for name in ("cursor", "account", "role")):
            raise DbstarError(
                "connection= takes a name from connections.toml, a Snowpark session or a Snowflake "
                f"connector connection, not a {type(source).__name__}."
            )
        secrets = {name: getattr(connection, f"_{name}", None) for name in ("password", "token")}
        return cls(Credentials("the session passed to Agent", secrets), settings, options, connection)

    @property
    def database(self) -> str | None:
        return self._setting("database")

    @property
    def schema(self) -> str | None:
        return self._setting("schema")

    @property
    def warehouse(self) -> str | None:
        return self._setting("warehouse")

    def run(self, sql: str, max_rows: int, seconds: float) -> Result:
        """Run a statement, logging in again once if the session has expired."""
        meter = current_meter()
        parameters = {"QUERY_TAG": f"{self._options.query_tag} {meter.run_id}".strip()}
        if self.is_borrowed:
            parameters |= self.pinned
            self._check_role()
        connection = self._live_connection()
        for may_reconnect in (not self.is_borrowed, False):
            try:
                statement = Statement(connection, sql, parameters, max_rows, seconds)
                return statement.run(meter.cancellation, self._slots)
            except (Cancelled, LimitExceeded):
                raise
            except Exception as error:
                failure = self._explain(error)
                if not (may_reconnect and _login_lost(error)):
                    break
            connection = self._live_connection(stale=connection)
        # Raised out here so that it doesn't carry the connector's unscrubbed exception.
        raise failure

    def records(self, sql: str) -> list[Record]:
        """Read metadata, by lowercase column name. It takes the run's time but none of its queries."""
        meter = current_meter()
        limits = meter.limits
        seconds_left = limits.seconds - meter.elapsed
        if seconds_left <= 0:
            raise LimitExceeded(f"The run has used its {limits.seconds:g} seconds (limits.seconds).")
        result = self.run(sql, sys.maxsize, min(limits.query_seconds, seconds_left))
        names = [name.lower() for name in result.columns]
        return [dict(zip(names, row, strict=True)) for row in result.rows]

    def value(self, sql: str) -> Any:
        return next((cell for record in self.records(sql) for cell in record.values()), None)

    @cached_property
    def user_name(self) -> str:
        """As stored. `user` is what one logs in with, which is often an email address instead."""
        return self._current("USER")

    def secondary_roles(self) -> str | None:
        """Those that are active, with commas between; None if the server doesn't say."""
        try:
            return str(json.loads(self.value("SELECT CURRENT_SECONDARY_ROLES()"))["roles"])
        except (QueryError, ValueError, KeyError, TypeError):
            return None

    def close(self) -> None:
        if not self.is_borrowed:
            with self._lock:
                _close_quietly(self._connection)

    def _setting(self, name: str) -> str | None:
        found = getattr(self._connection, name, None) or self._credentials.values.get(name)
        return str(found) if found else None

    def _current(self, what: str) -> str:
        try:
            return str(self.value(f"SELECT CURRENT_{what}()"))
        except QueryError as error:
            raise DbstarError(f"Snowflake didn't name the session's {what.lower()}: {error}") from None

    def _check_role(self) -> None:
        role = self._connection.role
        if role and self._first_role and role.strip('"').upper() != self._first_role.strip('"').upper():
            raise DbstarError(
                f"The session's role changed from {self._first_role} to {role}; make a new Agent, "
                "since what this one has learnt holds for the first role only."
            )

    def _live_connection(self, stale: Any = None) -> Any:
        with self._lock:
            # Threads that meet the same expired session share one new login.
            if not self.is_borrowed and (self._connection is stale or self._connection.is_closed()):
                _close_quietly(self._connection)
                self._connection = self._connect()
            return self._connection

    def _connect(self) -> Any:
        # Otherwise each login probes the cloud providers' metadata addresses.
        os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
        import snowflake.connector

        given = self._credentials.parameters()
        session_parameters = {
            **{key.upper(): value for key, value in given.get("session_parameters", {}).items()},
            **self.pinned,
            "QUERY_TAG": self._options.query_tag,
            "STATEMENT_TIMEOUT_IN_SECONDS": max(1, round(self._query_seconds)),
            # A query stops costing money if this process is killed.
            "ABORT_DETACHED_QUERY": True,
            "CLIENT_TELEMETRY_ENABLED": False,
        }
        parameters = {
            "login_timeout": 30,
            "network_timeout": 60,
            **given,
            "application": "dbstar",
            "secondary_roles": "NONE",
            "timezone": self.pinned["TIMEZONE"],
            "session_parameters": session_parameters,
            "arrow_number_to_decimal": True,
            "platform_detection_timeout_seconds": 0.0,
            "log_imported_packages_in_telemetry": False,
        }
        # A browser login prints its instructions, and standard output is for results.
        prints = str(given.get("authenticator", "")).lower() in _BROWSER_LOGINS
        try:
            with contextlib.redirect_stdout(sys.stderr) if prints else contextlib.nullcontext():
                connection = snowflake.connector.connect(**parameters)
        except Exception as error:
            reason = self._message(error)
        else:
            connection.telemetry_enabled = False
            return connection
        origin = self._credentials.origin
        raise DbstarError(f"Can't log in to Snowflake; check {origin} and the network. {reason}")

    def _message(self, error: Exception) -> str:
        text = self._credentials.scrub(str(getattr(error, "raw_msg", None) or error))
        text = re.sub(r"^(\d{6}( \(\w{5}\))?: ([0-9a-f-]{36}: )?)+", "", " ".join(text.split()))
        return text if len(text) <= _MESSAGE_LENGTH else text[: _MESSAGE_LENGTH - 1] + "…"

    def _explain(self, error: Exception) -> Exception:
        from snowflake.connector import errors

        message, code = self._message(error), getattr(error, "errno", None)
        if _login_lost(error):
            advice = "open a new session for a new Agent" if self.is_borrowed else "check the credentials"
            return DbstarError(f"The Snowflake session has ended ({message}); {advice}.")
        if code == _TIMED_OUT:
            return LimitExceeded(f"{message} Read less data or use a larger warehouse.")
        if code in _CANNOT_COMPUTE:
            return DbstarError(f"{message} {_CANNOT_COMPUTE[code]}")
        if isinstance(error, errors.InternalServerError):
            return StatementError(f"Snowflake failed on this statement ({message}).", code, None)
        if is_network_error(error) or isinstance(error, OSError):
            return DbstarError(f"Snowflake can't be reached; check the network and try again. {message}")
        return StatementError(message, code, getattr(error, "sfqid", None))


def _login_lost(error: Exception) -> bool:
    cause = getattr(error, "cause", error)
    return isinstance(error, RequestRefused) or getattr(cause, "errno", None) in _LOGIN_LOST


def _close_quietly(connection: Any) -> None:
    with contextlib.suppress(Exception):
        connection.close(retry=False)
