"""Real dbt, imported and exercised once, and then forked for each command that a client sends."""

import gc
import json
import os
import select
import signal
import socket
import sys
import threading
import traceback
from pathlib import Path

PROJECT = {
    "dbt_project.yml": "name: warm\nprofile: warm\n",
    "profiles.yml": "warm: {target: dev, outputs: {dev: {type: duckdb}}}",
    "seeds/days.csv": "id\n1\n",
    "models/one.sql": "{{ config(materialized='table') }} select * from {{ ref('days') }}",
    "models/one.yml": "sources: [{name: raw, tables: [{name: days}]}]\n"
    "models: [{name: one, columns: [{name: id, data_tests: [unique]}]}]",
}


def run_dbt(args):
    from dbt.cli.main import cli

    try:
        cli(args, prog_name="dbt")
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
    return 1


def warm_up(folder):
    """It must start no thread, which a fork would wait for in vain. The static parser would start some."""
    from dbt_common.tests import enable_test_caching

    enable_test_caching()
    for name, text in PROJECT.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    os.chdir(folder)
    # The second reads the first's state, which takes other code that dbt generates on first use.
    for _ in range(2):
        run_dbt(["parse", "--log-level-file=none", "--no-static-parser"])
    import dbt.adapters.snowflake
    import dbt.task.build  # noqa: F401

    gc.freeze()


def answer(connection):
    _, (output,), *_ = socket.recv_fds(connection, 1, 1)
    args, directory, environment = json.loads(connection.makefile().readline())
    # dbstar stops dbt by killing the client.
    threading.Thread(target=lambda: (connection.recv(1), os._exit(1)), daemon=True).start()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for stream in (1, 2):
        os.dup2(output, stream)
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = args
    status = run_dbt(args)
    sys.stdout.flush()
    sys.stderr.flush()
    # Until this process is gone it holds the database's lock, so the client waits for the socket to close.
    connection.sendall(bytes([status]))


def serve(listener):
    """Until the tests' process closes our input."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork() == 0:
            try:
                answer(connection)
            finally:
                os._exit(0)
        connection.close()


if __name__ == "__main__":
    gc.set_threshold(500_000)
    warm_up(Path(sys.argv[2]))
    sys.stdout.flush()
    serve(socket.socket(fileno=int(sys.argv[1])))
