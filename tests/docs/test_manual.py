"""The README and the tutorial are run as written, and the other pages are kept in step with the code."""

import functools
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import dbstar
from dbstar import demo
from tests.docs.command_reference import PAGE, reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These install dbstar or run these very tests.
SET_UP = ("uv tool install .", "make test", "source .venv/bin/activate")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def follow(page, cli, own_project):
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line.replace("make demo", "dbstar demo"), comments=True)
        if line.startswith(SET_UP) or words == ["dbstar", "demo"]:
            continue
        if words[0] == "cd":
            os.chdir(own_project if "your" in words[1] else words[1])
            continue
        assert words[0] == "dbstar", line
        done = cli(*words[1:])
        assert done.exit_code == int("exits with 1" in line), f"{line}\n{done.output}"


def test_the_readme_and_the_tutorial_run_as_written(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "build_example", functools.partial(demo.build_example, transactions=20_000))
    monkeypatch.setattr("uvicorn.Server.run", lambda *_, **__: None)
    assert cli("demo").exit_code == 0
    theirs = shutil.ignore_patterns("dbstar.toml", ".dbstar*")
    own_project = shutil.copytree("dbstar-demo", tmp_path / "theirs", ignore=theirs)
    follow(ROOT / "README.md", cli, own_project)
    for program in blocks(ROOT / "README.md", "python"):
        exec(program, {})
    os.chdir(tmp_path)
    follow(ROOT / "docs" / "tutorial.md", cli, own_project)


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python -m tests.docs.command_reference"


def test_the_architecture_page_maps_every_package():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    packages = [path.parent.name for path in Path(dbstar.__file__).parent.glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}/`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor
