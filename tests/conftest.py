import ipaddress
import os
import socket

import pytest

os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
os.environ["DO_NOT_TRACK"] = "1"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Every test gets its own working directory and state, and none of the developer's settings."""
    for name in list(os.environ):
        if name.startswith(("DBSTAR_", "OPENAI_", "DBT_")) and not name.startswith("DBSTAR_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    if os.environ.get("DBSTAR_TEST_CONNECTION"):
        return
    connect = socket.socket.connect

    def checked(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6) and address[0] != "localhost":
            assert ipaddress.ip_address(address[0]).is_loopback, f"a test tried to reach {address}"
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", checked)
