"""What the roles of `dbt write` are told, as far as privacy allows."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from dbstar.core.jsonable import dumps
from dbstar.dbt.edits import patch_of
from dbstar.dbt.manifest import node_table
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.scratch.workspace import ScratchWorkspace, private_columns
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.write.draft import Draft
from dbstar.dbt_tools.write.habits import Habits
from dbstar.dbt_tools.write.trial import Trial
from dbstar.llm.prompts import sections, untrusted
from dbstar.loop.catalog_text import CatalogText
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import MASK, Privacy
from dbstar_profiling.catalog import quote
from dbstar_profiling.words import stems

_MOST_DETAILED = 20
_MOST_NAMED = 150
_MOST_COLUMNS = 60
_MOST_SOURCES = 3
_LONGEST_EXAMPLE = 2500
_SHOWN_ROWS = 5


class Briefing:
    def __init__(
        self, workspace: Workspace, request: str, nodes: list[Node], own: list[Node], habits: Habits
    ) -> None:
        self._workspace, self._request, self._nodes, self._own, self._habits = (
            workspace,
            request,
            nodes,
            own,
            habits,
        )

    def for_planner(self) -> str:
        workspace, said = self._workspace, stems(self._request)
        with workspace.active():
            ranks = {
                match.name: rank
                for rank, match in enumerate(workspace.finder.find(self._request, _MOST_DETAILED))
            }
            tables = {node: node_table(node.fields, workspace.catalog) for node in self._nodes}
        named = [
            node
            for node in self._own
            if node.name.lower() in self._request.lower() or stems(node.name) <= said
        ]

        def rank(node: Node) -> tuple[bool, int]:
            table = tables[node]
            return node not in named, ranks.get(table.name, len(ranks)) if table else len(ranks)

        nodes, lines = sorted(self._nodes, key=rank), []
        for node in nodes[:_MOST_DETAILED]:
            table, about = tables[node], " ".join((node.fields.get("description") or "").split())[:200]
            columns = (
                ", ".join(column.name.lower() for column in table.columns[:_MOST_COLUMNS])
                if table
                else "not built"
            )
            reads = f"; reads {', '.join(parent.label for parent in node.parents)}" * bool(node.parents)
            lines.append(f"{node.label} ({node.kind}{reads}): {columns}. {about}".strip())
        if others := [node.label for node in nodes[_MOST_DETAILED:_MOST_NAMED]]:
            lines.append(f"Others: {', '.join(others)}")
        folders = sorted({str(PurePosixPath(node.file).parent) for node in self._own})
        sources = [untrusted(node.file, node.fields["raw_code"]) for node in named[:_MOST_SOURCES]]
        return sections(
            untrusted("project", "\n".join(lines)),
            untrusted("folders", ", ".join(folders)),
            *sources,
            f"Request: {self._request}",
        )

    def for_coder(
        self, task: str, file: str, before: str | None, reads: Sequence[Node], earlier: Sequence[Draft]
    ) -> str:
        workspace = self._workspace
        with workspace.active():
            text, inputs = CatalogText(workspace.catalog, Privacy(workspace)), []
            for node in reads:
                table = node_table(node.fields, workspace.catalog)
                described = (
                    text.table(workspace.analyzer.table(table.name), None)
                    if table
                    else node.fields.get("raw_code", "")
                )
                inputs.append(f"{{{{ {node.reference} }}}}\n{described}")
            dialect = workspace.warehouse.dialect
        return sections(
            f"Dialect: {dialect}. The project's style: {self._habits.described()}.",
            untrusted("inputs", "\n\n".join(inputs)),
            *(untrusted(f"{draft.name}, as just written", draft.code) for draft in earlier),
            untrusted("model to change", before)
            if before
            else untrusted("a model to take as an example", self._example(file)),
            f"Request: {self._request}",
            f"Your step: {'change' if before else 'create'} {file}. {task}",
        )

    def for_verifier(self, trial: Trial, reading: str) -> str:
        outcome, privacy = trial.outcome, Privacy(ScratchWorkspace(trial.build))
        warnings = [f"{f.check} in {f.model}: {privacy.finding(f)}" for f in outcome.findings if f.blocks]
        return sections(
            f"Request: {self._request}",
            untrusted("reading", reading),
            untrusted("patch", patch_of(outcome.edits)),
            untrusted("effect", "\n".join(_effect(diff, privacy) for diff in outcome.diffs)),
            *(
                untrusted(f"first rows of {name}", _rows(trial, key, privacy))
                for name, key in outcome.keys.items()
            ),
            untrusted("warnings", "\n".join(warnings)),
        )

    def _example(self, file: str) -> str:
        folder = PurePosixPath(file).parent
        near = [node for node in self._own if PurePosixPath(node.file).parent == folder] or self._own
        texts = (node.fields["raw_code"] for node in near if node.file.endswith(".sql"))
        return max((text for text in texts if len(text) <= _LONGEST_EXAMPLE), key=len, default="")


def _effect(diff: DataDiff, privacy: Privacy) -> str:
    if privacy.level != "schema":
        return f"{diff.model}: {diff.headline()}. {diff.movement()}".strip()
    changed = [f"{change.column} changes" for change in diff.columns_changed]
    parts = [*["its rows change"] * diff.has_other_rows, *changed, *diff.reshaping(), diff.note]
    return f"{diff.model}: {'; '.join(filter(None, parts)) or 'identical'}"


def _rows(trial: Trial, key: str, privacy: Privacy) -> str:
    build = trial.build
    table = build.table(key)
    if privacy.level != "rows" or table is None:
        return ""
    private, names = private_columns(build, key), [column.name for column in table.columns[:_MOST_COLUMNS]]
    rows = build.ask(f"SELECT {', '.join(map(quote, names))} FROM {table.sql} LIMIT {_SHOWN_ROWS}") or []
    shown = (
        [MASK if n.lower() in private else privacy.cell(c) for n, c in zip(names, row, strict=True)]
        for row in rows
    )
    return "\n".join(map(dumps, (names, *shown)))
