import ipaddress
import os
import socket

import pytest
from typer.testing import CliRunner

from dbstar.cli import build_app
from dbstar.cli.arguments import arrange
from tests.dbt_warm.fixtures import cold_dbt, warm_dbt  # noqa: F401
from tests.scripted_model import ScriptedModel
from tests.shop import build_shop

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


@pytest.fixture
def model(monkeypatch):
    """A scripted model server, configured as a user would configure a real one, for one derivation."""
    server = ScriptedModel()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-test-key")
    monkeypatch.setenv("DBSTAR_MODEL", "scripted")
    monkeypatch.setenv("DBSTAR_EFFORT", "quick")
    yield server
    server.close()


@pytest.fixture
def analysts(model, monkeypatch):
    """The scripted model at the default effort, where the role `second` must be scripted too."""
    monkeypatch.delenv("DBSTAR_EFFORT")
    return model


@pytest.fixture(scope="session")
def shop_path(tmp_path_factory):
    """Shared by the session, so copy it before changing it."""
    return build_shop(tmp_path_factory.mktemp("shop") / "shop.duckdb")


@pytest.fixture
def cli():
    """Runs the command line in this process."""

    def run(*arguments, input=None):
        return CliRunner().invoke(
            build_app(), arrange(list(map(str, arguments))), input=input, catch_exceptions=False
        )

    return run
