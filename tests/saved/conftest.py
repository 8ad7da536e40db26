import shutil
from pathlib import Path

import pytest

from dbstar import Agent
from tests.saved.helpers import Webhook


@pytest.fixture
def shop(isolated, shop_path):
    """A project folder with its own copy of the shop."""
    shutil.copy(shop_path, "shop.duckdb")
    Path("dbstar.toml").write_text('data = ["shop.duckdb"]\n')


@pytest.fixture
def agent(shop, monkeypatch):
    """With no model, even in a test that has one."""
    with monkeypatch.context() as patch:
        patch.delenv("DBSTAR_MODEL", raising=False)
        plain = Agent()
    with plain:
        yield plain


@pytest.fixture
def model_agent(shop, model):
    with Agent() as agent:
        yield agent


@pytest.fixture
def webhook(isolated, monkeypatch):
    hook = Webhook()
    monkeypatch.setenv("DBSTAR_WEBHOOK_URL", hook.url)
    monkeypatch.setattr("dbstar.schedule.delivery._PAUSES", (0, 0))
    yield hook
    hook.close()
