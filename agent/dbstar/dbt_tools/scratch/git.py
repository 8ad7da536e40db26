"""The project's files as a commit has them."""

from __future__ import annotations

import subprocess
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar.dbt.project import DbtProject

_PARSED_SUFFIXES = (".sql", ".py", ".csv", ".yml", ".yaml", ".jinja", ".j2", ".md")


def find_commit(directory: Path, ref: str) -> str:
    """As in git, `main...` is the commit at which this branch left main."""
    _git(directory, "rev-parse", "--show-toplevel", problem=f"{directory} isn't in a git repository")
    name = ref.removesuffix("HEAD").removesuffix("...") if "..." in ref else ref
    problem = f"git knows no commit {name!r} here; give a branch, tag or commit, and fetch it if it is remote"
    lookup = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    commit = _git(directory, *lookup, problem=problem).decode().strip()
    if name == ref:
        return commit
    problem = f"{name} and HEAD have no commit in common here; fetch the whole history"
    return _git(directory, "merge-base", commit, "HEAD", problem=problem).decode().strip()


def is_behind(directory: Path, commit: str) -> bool:
    """Whether the commit has changes of its own, which this branch lacks."""
    return bool(_git(directory, "rev-list", "--max-count=1", f"HEAD..{commit}").strip())


def files_at(project: DbtProject, commit: str) -> dict[Path, bytes | None]:
    """The files that dbt reads and that differ in the commit; None for one that it doesn't have."""
    top = Path(_git(project.directory, "rev-parse", "--show-toplevel").decode().rstrip("\n")).resolve()
    differing = _names(_git(top, "diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", commit, "--"))
    differing |= _names(_git(top, "ls-files", "--others", "--exclude-standard", "-z"))
    committed = _names(_git(top, "ls-tree", "-r", "--name-only", "-z", commit))
    own = project.directory.relative_to(top)
    if (own / "dbt_project.yml").as_posix() not in committed:
        raise DbstarError(
            f"The commit {commit[:7]} has no dbt project in {project.directory}; give a later one."
        )
    installed = project.directory / str(project.config().get("packages-install-path") or "dbt_packages")
    # A local package is installed as a link, to a folder that the repository may hold.
    names = {
        path: path.resolve().relative_to(top).as_posix()
        for path in project.files()
        if top in path.resolve().parents and installed not in path.resolve().parents
    }
    for name in differing & committed:
        path = top / name
        is_read = path.suffix in _PARSED_SUFFIXES and project.directory in path.parents
        if is_read and not path.exists() and installed not in path.parents:
            names[path] = name
    found = {
        path: _git(top, "cat-file", "blob", f"{commit}:{name}") if name in committed else None
        for path, name in sorted(names.items())
        if name in differing
    }
    return {path: old for path, old in found.items() if not path.exists() or old != path.read_bytes()}


def committed_text(directory: Path, file: str) -> str | None:
    """A file as HEAD has it; None if there is no such file, commit, repository or git."""
    try:
        return _git(directory, "cat-file", "blob", f"HEAD:./{file}").decode(errors="surrogateescape")
    except DbstarError:
        return None


def _names(listing: bytes) -> set[str]:
    return set(listing.decode(errors="surrogateescape").split("\0")) - {""}


def _git(directory: Path, *arguments: str, problem: str = "") -> bytes:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments], cwd=directory, capture_output=True, check=False
        )
    except (OSError, ValueError) as error:
        raise DbstarError(f"git can't be run ({error}); install it, or put it on PATH.") from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise DbstarError(f"{problem or f'git {arguments[0]} failed'}.{f' git says: {said}' * bool(said)}")
    return done.stdout
