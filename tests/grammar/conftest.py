import pytest

from tests.grammar.shop import SHOP, open_workspace


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    workspace = open_workspace(tmp_path_factory.mktemp("shop"), SHOP)
    yield workspace
    workspace.close()


@pytest.fixture
def source(tmp_path):
    """Opens a workspace over the tables that a script creates."""
    opened = []

    def open_source(script):
        opened.append(open_workspace(tmp_path, script))
        return opened[-1]

    yield open_source
    for workspace in opened:
        workspace.close()
