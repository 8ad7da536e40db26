import datetime as dt
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import duckdb

from dbstar.schedule.runner import Runner
from tests.shop import ORDERS, TODAY

TOTAL = sum(order.amount for order in ORDERS)
BY_REGION = "total amount by region"
JOINED = (
    "SELECT region, SUM(amount) AS total FROM orders JOIN customers USING (customer_id)"
    " GROUP BY 1 ORDER BY 2 DESC"
)


def change(sql, path="shop.duckdb"):
    with duckdb.connect(path) as database:
        database.execute(sql)


def saved(agent, name, question="total amount", *, as_of=TODAY, waive=None, guidelines=None, **options):
    answer = agent.ask(question, as_of=as_of, waive=waive, guidelines=guidelines)
    assert answer.status == "verified", (answer.text, answer.findings)
    agent.save(answer.run_id, name, **options)
    return answer


def text_of(name):
    return Path(f"questions/{name}.yml").read_text()


def edit(name, old, new):
    assert old in text_of(name)
    Path(f"questions/{name}.yml").write_text(text_of(name).replace(old, new, 1))


def blockers(answer):
    return {finding.check: finding.message for finding in reversed(answer.findings) if finding.blocks}


def later(**delta):
    """From a noon that is always ahead, so that no test straddles a slot."""
    noon = dt.datetime.now(dt.UTC).replace(hour=12, minute=0, second=0, microsecond=0)
    return noon + dt.timedelta(days=2) + dt.timedelta(**delta)


def run_due(agent, now):
    return list(Runner(agent._workspace).run_due(now))


class Webhook:
    """A loopback server that answers with the queued statuses, and then with `status`."""

    def __init__(self):
        self.requests, self.accepted, self.queued, self.status = [], [], [], 200
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
                status = hook.queued.pop(0) if hook.queued else hook.status
                hook.requests.append((self.path, self.headers["Idempotency-Key"]))
                hook.accepted += [body] * (status == 200)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", "0")
                self.end_headers()

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hooks/s3cret-token"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
