import duckdb
import pytest

from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from tests.probes.traps import STATEMENTS


@pytest.fixture(scope="session")
def traps_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("traps") / "traps.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(";".join(STATEMENTS))
    return path


@pytest.fixture(scope="module")
def profiled(traps_path, tmp_path_factory):
    workspace = Workspace(load_settings(data=[traps_path], home=tmp_path_factory.mktemp("home")))
    with workspace.active():
        workspace.analyzer.profile()
    yield workspace
    workspace.close()
