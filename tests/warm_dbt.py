"""Real dbt, forked from a process that has already imported it, since the imports are half of a small run.

    python warm_dbt.py serve SOCKET       serves until its input closes
    python warm_dbt.py run SOCKET ARGS    behaves as `dbt ARGS`

Tests that start dbstar as a process of its own still start dbt as users do.
"""

import json
import os
import select
import signal
import socket
import sys


def run(path, arguments):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        socket.send_fds(server, [b"."], [1, 2])
        server.sendall(json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode() + b"\n")
        return int(server.recv(8) or 1)


def serve(path):
    import gc

    gc.set_threshold(500_000)
    import dbt.adapters.duckdb
    import dbt.cli.main
    import dbt.task.build  # noqa: F401

    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as client:
                if os.fork() == 0:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    _watch(client)


def _watch(client):
    """Reports the exit status only once dbt has ended and so let go of its database."""
    try:
        _, outputs, _, _ = socket.recv_fds(client, 1, 2)
        request = json.loads(client.makefile().readline())
        ended, running = os.pipe()
        if (child := os.fork()) == 0:
            _become_dbt(outputs, *request)
        os.close(running)
        if client in select.select([client, ended], [], [])[0]:
            os.kill(child, signal.SIGKILL)
        client.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    finally:
        os._exit(0)


def _become_dbt(outputs, arguments, directory, environment):
    import atexit

    from dbt.cli.main import cli

    for number, output in enumerate(outputs, 1):
        os.dup2(output, number)
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:], status = arguments, 1
    try:
        cli(prog_name="dbt")
    except SystemExit as end:
        status = end.code or 0
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    sys.exit(run(sys.argv[2], sys.argv[3:]) if sys.argv[1] == "run" else serve(sys.argv[2]))
