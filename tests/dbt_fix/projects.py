"""Small dbt projects with seeded faults, for the tests of `dbt fix` and for its benchmark."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject

RENTALS = Path(__file__).parent / "rentals"


def flags(directory):
    return {"project_dir": directory, "profiles_dir": directory, "home": directory.parent / "home"}


def dbt(directory, *args, **options):
    return DbtProject(load_settings(**flags(directory))).run(list(args), **options)


def build_rentals(directory):
    shutil.copytree(RENTALS, directory)
    run = dbt(directory, "build")
    assert run.succeeded, run.output
    return directory


def find(directory, name):
    (path,) = (path for path in directory.rglob(name) if "target" not in path.relative_to(directory).parts)
    return path


def replace(directory, name, old, new):
    """Change the first `old` in the file called `name`."""
    path = find(directory, name)
    text = path.read_bytes().decode()
    assert old in text, f"{name} has no {old!r}"
    path.write_bytes(text.replace(old, new, 1).encode())


def digests(directory):
    files = (path for path in sorted(directory.rglob("*")) if path.is_file())
    return {str(path.relative_to(directory)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def git_apply(directory, patch):
    subprocess.run(["git", "apply"], cwd=directory, input=patch.encode(), check=True, capture_output=True)


def rentals_once(tmp_path_factory):
    """Shared, so only copy it."""
    directory = tmp_path_factory.getbasetemp() / "built-rentals" / "rentals"
    return directory if directory.exists() else build_rentals(directory)


def commit(directory):
    (directory / ".gitignore").write_text("*.duckdb\nhome/\n")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Work"]):
        subprocess.run(["git", *command], cwd=directory, check=True, capture_output=True)


def write(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")
