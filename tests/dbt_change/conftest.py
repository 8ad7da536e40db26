import shutil

import pytest

from tests.dbt_fix.projects import commit, rentals_once


@pytest.fixture
def rentals(tmp_path_factory, tmp_path):
    """A project of the test's own, built, in a folder of a git repository."""
    project = shutil.copytree(rentals_once(tmp_path_factory), tmp_path / "repository" / "rentals")
    commit(project.parent)
    return project
