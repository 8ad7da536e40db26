import shutil
from pathlib import Path

import pytest

from dbstar import Agent


@pytest.fixture
def released(isolated, shop_path):
    """An agent in a copy of `shop/`, which commit 96a3656 wrote and nothing may edit.

    There, `.dbstar` is called `state`, so that git keeps it.
    """
    shutil.copytree(Path(__file__).with_name("shop"), ".", dirs_exist_ok=True)
    Path("state").rename(".dbstar")
    shutil.copy(shop_path, "shop.duckdb")
    with Agent() as agent:
        yield agent
