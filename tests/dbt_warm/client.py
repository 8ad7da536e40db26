"""Stands where dbt would be started, and has the warm server run the command."""

import json
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as server:
    server.connect(sys.argv[1])
    socket.send_fds(server, [b"."], [sys.stdout.fileno()])
    server.sendall(json.dumps([sys.argv[2:], os.getcwd(), dict(os.environ)]).encode() + b"\n")
    status = server.makefile("rb").read()
sys.exit(status[0] if status else "The warm dbt died.")
