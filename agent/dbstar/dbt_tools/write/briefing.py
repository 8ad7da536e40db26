"""What the roles of `dbt write` are told, as far as privacy allows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from dbstar.core.jsonable import dumps
from dbstar.core.numbers import format_cell
from dbstar.dbt.edits import patch_of
from dbstar.dbt.manifest import node_table
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.workspace import ScratchWorkspace, private_columns
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.write.draft import Draft
from dbstar.dbt_tools.write.habits import Habits
from dbstar.dbt_tools.write.trial import Trial
from dbstar.llm.prompts import sections, untrusted
from dbstar.loop.catalog_text import CatalogText
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import MASK, Privacy
from dbstar_profiling.catalog import Table, quote
from dbstar_profiling.words import stems

_MOST_DETAILED = 20
_MOST_NAMED = 150
_MOST_COLUMNS = 60
_MOST_SOURCES = 5
_LONGEST_EXAMPLE = 2500
_LONGEST_DESCRIPTION = 600
_MOST_BESIDE = 12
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
        named = [
            node
            for node in self._own
            if node.name.lower() in self._request.lower() or stems(node.name) <= said
        ]
        with workspace.active():
            tables = {node: node_table(node.fields, workspace.catalog) for node in self._nodes}
            selection = workspace.finder.select(
                self._request, also=[table.name for node in named[:_MOST_DETAILED] if (table := tables[node])]
            )
            text = CatalogText(workspace.catalog, Privacy(workspace))
            profiled = {
                profile.name: text.table(profile, selection.columns.get(profile.name))
                for profile in selection.profile.tables
            }
        ranks = {name: rank for rank, name in enumerate([*profiled, *selection.other_tables])}

        def rank(node: Node) -> tuple[bool, int]:
            table = tables[node]
            return node not in named, ranks.get(table.name, len(ranks)) if table else len(ranks)

        nodes, lines = sorted(self._nodes, key=rank), []
        for node in nodes[:_MOST_DETAILED]:
            table, about = tables[node], " ".join((node.fields.get("description") or "").split())[:200]
            reads = f"; reads {', '.join(parent.label for parent in node.parents)}" * bool(node.parents)
            heading = f"{node.label} ({node.kind}{reads})"
            if table and table.name in profiled:
                lines.append(f"{heading}: {profiled[table.name]}")
                continue
            columns = [column.name.lower() for column in table.columns[:_MOST_COLUMNS]] if table else []
            lines.append(f"{heading}: {', '.join(columns) or 'not built'}. {about}".strip())
        if others := [node.label for node in nodes[_MOST_DETAILED:_MOST_NAMED]]:
            lines.append(f"Others: {', '.join(others)}")
        folders = sorted({str(PurePosixPath(node.file).parent) for node in self._own})
        # The named models come first. The others' SQL says what an undocumented column means.
        shown = (
            node
            for node in nodes[:_MOST_DETAILED]
            if node in named or (node in self._own and len(node.fields["raw_code"]) <= _LONGEST_EXAMPLE)
        )
        sources = [untrusted(node.file, node.fields["raw_code"]) for node in islice(shown, _MOST_SOURCES)]
        return sections(
            untrusted("project", "\n".join(lines)),
            untrusted("folders", ", ".join(folders)),
            *sources,
            f"Request: {self._request}",
        )

    def for_coder(
        self,
        task: str,
        file: str,
        before: str | None,
        own: Node | None,
        reads: Sequence[Node],
        earlier: Sequence[Draft],
    ) -> str:
        """`before` and `own` are the source and the node of a model that exists."""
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
        tested = [f"{claim.kind}({', '.join(claim.columns)})" for claim in own.claims] if own else []
        return sections(
            f"Dialect: {dialect}. The project's style: {self._habits.described()}.",
            untrusted("inputs", "\n\n".join(inputs)),
            *(untrusted(f"{draft.name}, as just written", draft.code) for draft in earlier),
            untrusted("model to change", before)
            if before
            else untrusted("a model to take as an example", self._example(file)),
            untrusted("its descriptions", "\n".join(_descriptions(own.fields)) if own else ""),
            untrusted("its tests, which must still pass", ", ".join(tested)),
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
            untrusted("effect", _effects(outcome.diffs, privacy)),
            *(
                untrusted(f"rows of {name}, with what is new", _new_cells(trial, key, privacy))
                for name, key in outcome.keys.items()
            ),
            untrusted("descriptions of what moves, with the patch", _described_moves(trial)),
            untrusted("warnings", "\n".join(warnings)),
        )

    def _example(self, file: str) -> str:
        folder = PurePosixPath(file).parent
        near = [node for node in self._own if PurePosixPath(node.file).parent == folder] or self._own
        texts = (node.fields["raw_code"] for node in near if node.file.endswith(".sql"))
        return max((text for text in texts if len(text) <= _LONGEST_EXAMPLE), key=len, default="")


def _descriptions(fields: Mapping[str, Any], only: Collection[str] | None = None) -> Iterator[str]:
    """The model's own goes by the empty name."""
    for name, part in {"": fields, **(fields.get("columns") or {})}.items():
        if (only is None or name.lower() in only) and (
            text := " ".join((part.get("description") or "").split())
        ):
            yield f"{'.'.join(filter(None, (fields['name'], name)))}: {text[:_LONGEST_DESCRIPTION]}"


def _described_moves(trial: Trial) -> str:
    lines: list[str] = []
    for diff in trial.outcome.diffs:
        if key := trial.outcome.keys.get(diff.model):
            moved = [change.column for change in diff.columns_changed]
            has_other_rows = diff.rows_before is not None and diff.has_other_rows
            lines += _descriptions(trial.build.nodes[key], [*moved, *[""] * has_other_rows])
    return "\n".join(lines)


def _effects(diffs: Sequence[DataDiff], privacy: Privacy) -> str:
    lines = [line for diff in diffs if not diff.identical for line in _effect(diff, privacy)]
    if same := [diff.model for diff in diffs if diff.identical]:
        lines.append(f"Identical: {', '.join(same)}")
    return "\n".join(lines)


def _effect(diff: DataDiff, privacy: Privacy) -> Iterator[str]:
    if privacy.level == "schema":
        changed = [f"{change.column} changes" for change in diff.columns_changed]
        parts = [*["its rows change"] * diff.has_other_rows, *changed, *diff.reshaping(), diff.note]
        yield f"{diff.model}: {'; '.join(filter(None, parts))}"
        return
    yield f"{diff.model}: {diff.headline()}"
    for name, rows, share, before, after, _ in diff.column_rows()[:_MOST_COLUMNS]:
        total = f"total {before} to {after}" if before and name not in diff.private else ""
        yield f"  {name}: {'; '.join(filter(None, (rows and f'differs in {rows} rows ({share})', total)))}"
    if privacy.level == "rows":
        yield from (f"  {sample}" for sample in diff.samples)


def _new_cells(trial: Trial, key: str, privacy: Privacy) -> str:
    """Of a new model, or of the columns that are added to one. Filled rows come first, as they tell more."""
    build, table = trial.build, trial.build.table(key)
    diff = next((diff for diff in trial.outcome.diffs if diff.model == build.name(key)), None)
    if privacy.level != "rows" or table is None or diff is None:
        return ""
    names = [column.name for column in table.columns]
    added = [name for name in names if diff.rows_before is None or name.lower() in diff.columns_added]
    if not added:
        return ""
    # What an added column is made from is often beside it, so the others follow as far as there is room.
    added, private = added[:_MOST_COLUMNS], private_columns(build, key)
    names = list(dict.fromkeys([*names[:1], *added, *names[:_MOST_BESIDE]]))
    gaps = " + ".join(f"CASE WHEN {quote(name)} IS NULL THEN 1 ELSE 0 END" for name in added)
    listed = ", ".join(map(quote, names))
    # The hash spreads the sample, and keeps it the same from one attempt to the next.
    order = f"{gaps}, hash({listed})"
    rows = build.ask(f"SELECT {listed} FROM {table.sql} ORDER BY {order} LIMIT {_SHOWN_ROWS}") or []
    shown = (
        [MASK if n.lower() in private else privacy.cell(c) for n, c in zip(names, row, strict=True)]
        for row in rows
    )
    measures = {total.column for total in diff.totals} - private
    return "\n".join([*map(dumps, (names, *shown)), *_figures(build, table, added, measures)])


def _figures(build: Build, table: Table, names: Sequence[str], measures: Collection[str]) -> Iterator[str]:
    parts = (
        f"count(*) - count({quote(name)}), "
        + ", ".join(
            f"{of}({quote(name)})" if name.lower() in measures else "NULL" for of in ("min", "max", "sum")
        )
        for name in names
    )
    for row in build.ask(f"SELECT {', '.join(parts)} FROM {table.sql}") or []:
        for place, name in enumerate(names):
            nulls, *figures = row[4 * place : 4 * place + 4]
            facts = [f"{nulls:,} NULL"] if nulls else []
            if None not in figures:
                facts.append("{} to {}, adding up to {}".format(*map(format_cell, figures)))
            if facts:
                yield f"{name}: {'; '.join(facts)}"
