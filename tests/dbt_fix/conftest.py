import shutil

import pytest

from tests.dbt_fix.projects import rentals_once


@pytest.fixture
def rentals(tmp_path_factory, tmp_path):
    """A project of the test's own, already built."""
    return shutil.copytree(rentals_once(tmp_path_factory), tmp_path / "rentals")
