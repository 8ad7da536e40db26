"""The real server on a free loopback port, in a thread or as its own process, and a client for it."""

import json
import subprocess
import sys
import threading

import httpx

from dbstar.web.options import ServeOptions
from dbstar.web.server import Server

TOKEN = "a-token-for-tests-0123456789"


class Client(httpx.Client):
    def __init__(self, link):
        self.link = link
        self.url, self.token = link.split("/?token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        # Plain HTTP needs no certificates, and loading them is most of a client's cost.
        super().__init__(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    def begin(self, question="What is the total amount?", **options):
        response = self.post("/api/runs", json={"question": question, **options})
        assert response.status_code == 202, response.text
        return response.json()["run_id"]

    def wait(self, run_id):
        return self.get(f"/api/runs/{run_id}", params={"wait": 100}).json()

    def ask(self, *question, **options):
        return self.wait(self.begin(*question, **options))["answer"]

    def events(self, run_id, after=0):
        """Yields each event's number, or "end", with its data. Closing it drops the connection."""
        headers = {"Last-Event-ID": str(after)}
        with self.stream("GET", f"/api/runs/{run_id}/events", headers=headers) as response:
            for line in response.iter_lines():
                name, _, value = line.partition(": ")
                if name in ("id", "event"):
                    label = int(value) if name == "id" else value
                elif name == "data":
                    yield label, json.loads(value)


class ServerThread:
    def __init__(self, agent, **options):
        self._agent = agent
        self._server = Server(agent, TOKEN, ServeOptions(**{"port": 0} | options))
        self._thread = threading.Thread(target=self._server.serve_until_stopped, daemon=True)
        self._thread.start()
        self.client = Client(self._server.link)

    def stop(self):
        self.client.close()
        self._server.should_exit = True
        self._thread.join()
        self._agent.close()


def start_process(*arguments, env=None):
    """Returns `dbstar serve`'s process, and the link that it printed."""
    command = [sys.executable, "-m", "dbstar", "serve", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env)
    with process.stdout:
        return process, process.stdout.readline().strip()
