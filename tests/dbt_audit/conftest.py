import shutil

import pytest

from tests.dbt_audit.shop import build_shop


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Shared, so only read it."""
    return build_shop(tmp_path_factory.mktemp("dbt-shop") / "shop")


@pytest.fixture
def shop_copy(shop, tmp_path):
    return shutil.copytree(shop, tmp_path / "repository" / "shop", ignore=shutil.ignore_patterns(".dbstar"))
