"""The columns whose values must stay out of tests and findings, since those go into git and pull requests."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.dbt.manifest import is_personal
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.sql.lineage import Source, result_origins
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import Privacy


class PersonalColumns:
    """People mark a column once, so a mark covers its namesakes along the graph and what is made of it."""

    def __init__(self, workspace: Workspace, nodes: Sequence[Node]) -> None:
        self._workspace = workspace
        self._found: set[Source] = set()
        self._marks = [
            (node, name)
            for node in nodes
            for name, column in (node.fields.get("columns") or {}).items()
            if is_personal(column)
        ]

    def of(self, subject: Subject) -> set[str]:
        """Ask about parents before their children."""
        node, table, privacy = subject.node, subject.table, Privacy(self._workspace)

        def is_known(source: Source) -> bool:
            return source in self._found or privacy.is_personal(*source)

        written = [
            name
            for other, name in self._marks
            if other is node or other in node.ancestors or node in other.ancestors
        ]
        if subject.query:
            outputs = subject.query.tree.named_selects
            origins = zip(outputs, result_origins(subject.query, len(outputs)), strict=True)
            written += [name for name, origin in origins if any(map(is_known, origin.values))]
        found = {column for name in written for column in subject.stored([name])}
        found |= {column.name for column in subject.profile.columns if column.looks_personal}
        if not node.is_ephemeral:
            found |= {name for name in subject.names if is_known((table.name, name))}
        self._found |= {(table.name, name) for name in found}
        return found
