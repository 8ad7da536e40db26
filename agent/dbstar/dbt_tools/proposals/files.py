"""A project's YAML files: how they are written, and in which one each node's tests belong."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from dbstar.core.errors import StepError
from dbstar.dbt.edits import Edit, read_text
from dbstar.dbt.project import DbtProject
from dbstar.dbt_tools.proposals.outline import Outline
from dbstar.dbt_tools.proposals.style import Style, learn_style, required_style
from dbstar.dbt_tools.proposals.writing import Entry, NewTest, add_tests, takes_entries
from dbstar.dbt_tools.survey.nodes import Node

_NEW_FILE = "version: 2\n"
# Habits show in a few files, and YAML is slow to read.
_FILES_STUDIED = 25


class YamlFiles:
    def __init__(self, project: DbtProject, nodes: Sequence[Node]) -> None:
        """`nodes` are all of the project's own."""
        self._directory = project.directory
        self._documented = [(node, PurePosixPath(node.yaml_file)) for node in nodes if node.yaml_file]
        self._outlines: dict[str, Outline | None] = {}
        tested_first = sorted(self._documented, key=lambda pair: -len(pair[0].claims))
        studied = list(dict.fromkeys(str(path) for _, path in tested_first))[:_FILES_STUDIED]
        self._style = learn_style(filter(None, map(self._outline, studied)), Style())
        version = str(project.manifest().get("metadata", {}).get("dbt_version", ""))
        self._required = required_style(version, project.config().get("flags") or {})

    def home_of(self, node: Node) -> str:
        if node.yaml_file:
            return node.yaml_file
        folder, section = PurePosixPath(node.file).parent, entry_path(node)[0]
        alike = [(other, path) for other, path in self._documented if other.kind == node.kind]
        named_after = [path for other, path in alike if path.stem == other.name]
        if len(named_after) * 2 > len(alike):
            candidates = [folder / f"{node.name}{named_after[0].suffix}"]
        else:
            shared = [path for other, path in alike if path.stem != other.name]
            candidates = [path for path, _ in Counter(shared).most_common() if path.parent == folder]
            is_prefixed = any(path.name.startswith("_") for _, path in self._documented)
            candidates.append(folder / (f"_{section}.yml" if is_prefixed else "schema.yml"))
        for path in map(str, candidates):
            outline = self._outline(path)
            if not (self._directory / path).exists() or (outline and takes_entries(outline, section)):
                return path
        return str(folder / f"_{node.name}__tests.yml")

    def edit(self, path: str, entries: Sequence[Entry]) -> tuple[Edit, list[NewTest]]:
        """The edit, and the tests that it leaves out."""
        before = read_text(self._directory / path)
        text = _NEW_FILE if before is None else before
        style = replace(learn_style([Outline(text)], self._style), **self._required)
        after, refused = add_tests(text, entries, style)
        return Edit(path, before, after), refused

    def _outline(self, path: str) -> Outline | None:
        if path not in self._outlines:
            self._outlines[path] = None
            with contextlib.suppress(StepError):
                self._outlines[path] = Outline(read_text(self._directory / path) or "")
        return self._outlines[path]


def entry_path(node: Node) -> list[str]:
    if node.kind == "source":
        return ["sources", node.fields["source_name"], "tables", node.name]
    return [f"{node.kind}s", node.name]
