"""A fakesnow server on loopback, for running the real Snowflake connector in tests.

    server = shared_server()
    server.execute("CREATE DATABASE shop", "CREATE TABLE shop.public.t AS SELECT 1 AS a")
    server.write_connections(tmp_path, monkeypatch, database="SHOP")   # then connection="fake"
    server.dbt_target(database="SHOP")                                 # an output for profiles.yml

All connections in a process share one set of databases, so give yours a name of its own.
Every request is recorded, and `reply` scripts the answers that fakesnow can't give.
"""

import atexit
import functools
import gzip
import json
import logging
import os
import re
import socket
import threading
import time
import uuid
from dataclasses import dataclass

import tomlkit

os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"

LOGIN = "/session/v1/login-request"
QUERY = "/queries/v1/query-request"
ABORT = "/queries/v1/abort-request"


@dataclass
class Request:
    path: str
    arguments: dict
    body: dict


def rows(columns, *values):
    """A result in Snowflake's JSON format, in which SHOW and EXPLAIN reply. `name:fixed` types a column."""
    described = [(*column.split(":"), "text")[:2] for column in columns]
    rowtype = [
        {"name": name, "type": kind, "nullable": True, "length": None, "precision": 38, "scale": 0}
        for name, kind in described
    ]
    rowset = [[None if cell is None else str(cell) for cell in row] for row in values]
    data = {"rowtype": rowtype, "rowset": rowset, "total": len(rowset), "queryResultFormat": "json"}
    return {"success": True, "data": data | {"queryId": str(uuid.uuid4())}}


def failure(code, message, sqlstate="42000"):
    data = {"sqlState": sqlstate, "queryId": str(uuid.uuid4())}
    return {"success": False, "code": f"{code:06d}", "message": message, "data": data}


class Server:
    def __init__(self):
        import fakesnow.server
        import uvicorn

        self.requests = []
        self._replies = []
        self.reset()
        self.backend = fakesnow.server.app
        logging.getLogger("fakesnow.server").disabled = True
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        config = uvicorn.Config(self._app, interface="asgi3", log_config=None, lifespan="off", ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            assert self._thread.is_alive(), "fakesnow did not start"
            time.sleep(0.01)

    def stop(self):
        self._server.should_exit = True
        self._thread.join(5)

    def parameters(self, **changes):
        """What `snowflake.connector.connect` needs. A change to None drops that parameter."""
        login = {"account": "fakesnow", "user": "fake", "password": "snow"}
        address = {"host": "127.0.0.1", "port": self.port, "protocol": "http"}
        return {key: value for key, value in (login | address | changes).items() if value is not None}

    def connect(self, **changes):
        import snowflake.connector

        off = {"CLIENT_TELEMETRY_ENABLED": False}
        return snowflake.connector.connect(
            **self.parameters(**{"network_timeout": 10, "session_parameters": off} | changes)
        )

    def execute(self, *statements, **changes):
        """Run set-up SQL, and return the last statement's rows."""
        with self.connect(**changes) as connection:
            return [connection.cursor().execute(sql, _no_retry=True).fetchall() for sql in statements][-1]

    def dbt_target(self, **changes):
        return {"type": "snowflake", "schema": "PUBLIC", "threads": 1} | self.parameters(**changes)

    def write_connections(self, directory, monkeypatch=None, name="fake", **changes):
        """Write a connections.toml in `directory`, which must then be SNOWFLAKE_HOME."""
        path = directory / "connections.toml"
        path.write_text(tomlkit.dumps({name: self.parameters(**changes)}))
        path.chmod(0o600)
        if monkeypatch:
            monkeypatch.setenv("SNOWFLAKE_HOME", str(directory))
        return path

    def reply(self, pattern, answer, path=QUERY):
        """Answer what matches with a reply, an HTTP status, or a function of the Request that gives
        either, or None to leave it to fakesnow. The latest matching rule comes first."""
        self._replies.insert(0, (path, re.compile(pattern, re.IGNORECASE | re.DOTALL), answer))

    def forget_replies(self):
        self._replies.clear()

    def reset(self):
        self.requests.clear()
        self.forget_replies()
        self.reply("^SHOW SEMANTIC VIEWS", rows(["name", "schema_name"]))

    def sent(self, path=QUERY):
        return [request for request in self.requests if request.path == path]

    @property
    def statements(self):
        return [request.body["sqlText"] for request in self.sent()]

    async def _app(self, scope, receive, send):
        from starlette import concurrency, requests, responses

        incoming = requests.Request(scope, receive)
        raw = await incoming.body()
        plain = gzip.decompress(raw) if incoming.headers.get("content-encoding") == "gzip" else raw
        body = json.loads(plain) if plain.startswith(b"{") else {"text": plain.decode(errors="replace")}
        request = Request(scope["path"], dict(incoming.query_params), body)
        self.requests.append(request)
        for path, pattern, answer in list(self._replies):
            if path == request.path and pattern.search(body.get("sqlText", "")):
                reply = await concurrency.run_in_threadpool(answer, request) if callable(answer) else answer
                if isinstance(reply, int):
                    return await responses.Response(status_code=reply)(scope, receive, send)
                if reply is not None:
                    return await responses.JSONResponse(reply)(scope, receive, send)

        async def replay():
            return {"type": "http.request", "body": raw}

        await self.backend(scope, replay, send)


@functools.cache
def shared_server():
    """The process's one server, started on first use."""
    server = Server()
    atexit.register(server.stop)
    return server
