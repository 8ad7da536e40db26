import shutil

import pytest

from tests.dbt_fix.projects import build_rentals


@pytest.fixture(scope="session")
def built_rentals(tmp_path_factory):
    return build_rentals(tmp_path_factory.mktemp("dbt-fix") / "rentals")


@pytest.fixture
def rentals(built_rentals, tmp_path):
    """A project of the test's own, already built."""
    return shutil.copytree(built_rentals, tmp_path / "rentals")
