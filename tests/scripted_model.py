"""A loopback chat completions server with queued replies, for driving the real openai client.

    model.script(planner=[step("Sum the amounts")], coder=[code("SELECT ...")])

A role is named by the first line of its system message. A reply is a dict (sent as JSON), a string, a
`Raw` response, or a function of the request. Critics pass, and the Finalizer abstains, unless scripted.
"""

import json
import re
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PASS = {"verdict": "pass", "reason": "Nothing is wrong."}
_AXES = {
    "does the result answer": "question",
    "does the SQL follow": "definitions",
    "are the population": "scope",
}


@dataclass
class Raw:
    status: int
    body: dict | str
    headers: dict = field(default_factory=dict)


def failure(status, message, code=None, **headers):
    return Raw(status, {"error": {"message": message, "code": code}}, headers)


def completion(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content},
    }
    choice["message"] |= message
    return Raw(200, {"id": "1", "object": "chat.completion", "choices": [choice]})


def step(text="Compute it.", last=True, reading="As asked."):
    return {"action": "step", "step": text, "is_last": last, "reading": reading}


def code(text, **fields):
    return {"language": "sql", "code": text} | fields


def role_of(request):
    system = request["messages"][0]["content"]
    if "You are now the Debugger" in system:
        return "second_debugger" if "Second analyst" in system else "debugger"
    for opening, axis in _AXES.items():
        if f"Your axis: {opening}" in system:
            return f"critic_{axis}"
    named = re.match(r"You are the (\w+)", system)
    return named[1].lower() if named else "other"


class ScriptedModel:
    def __init__(self):
        self.requests = []
        self.refuse = lambda request: None
        self._queues = defaultdict(deque)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, **replies):
        for role, queued in replies.items():
            self._queues[role].extend(queued)

    def answers_with(self, *sqls):
        """One attempt at a one-step answer for each statement."""
        self.script(planner=[step() for _ in sqls], coder=[code(sql) for sql in sqls])

    @property
    def roles(self):
        return [role_of(request) for request in self.requests]

    def prompts(self, role=None):
        chosen = (request for request in self.requests if role in (None, role_of(request)))
        return ["\n".join(message["content"] for message in request["messages"]) for request in chosen]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, request):
        self.requests.append(request)
        role = role_of(request)
        if refusal := self.refuse(request):
            return refusal
        if self._queues[role]:
            reply = self._queues[role].popleft()
        elif role.startswith("critic") or role == "finalizer":
            reply = PASS if role != "finalizer" else {"template": ""}
        else:
            return failure(418, f"nothing is scripted for the {role}")
        reply = reply(request) if callable(reply) else reply
        return (
            reply
            if isinstance(reply, Raw)
            else completion(reply if isinstance(reply, str) else json.dumps(reply))
        )

    def _handler(self):
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                body = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
                self.send_response(raw.status)
                for name, value in {"Content-Type": "application/json", **raw.headers}.items():
                    self.send_header(name.replace("_", "-"), value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Handler
