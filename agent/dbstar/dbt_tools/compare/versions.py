"""Building two versions of a project's code in one sandbox, one after the other, on the same sources."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlglot import exp

from dbstar.core.errors import DbstarError
from dbstar.dbt.manifest import Node
from dbstar.dbt.results import DbtRun, read_artifact
from dbstar.dbt_tools.compare.comparison import Comparison
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.scratch.build import Build, is_project_fault
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar.dbt_tools.scratch.sandbox import Rows
from dbstar.sql.analysis.ctes import named_tables
from dbstar.sql.analysis.lineage import formulas
from dbstar.sql.dates import reads_time_of_day
from dbstar.sql.parsing import parse_select
from dbstar.sql.render import render
from dbstar_profiling.catalog import Catalog, quote

Files = Mapping[Path, bytes | None]
# A model that is set never to be rebuilt whole would keep the first version's rows.
_ALWAYS_REFRESH = "{% macro should_full_refresh() %}{{ return(flags.FULL_REFRESH) }}{% endmacro %}"
_NO_TESTS = ("--exclude-resource-type=test", "--exclude-resource-type=unit_test")
_NO_SNAPSHOTS = "--exclude-resource-type=snapshot"


@dataclasses.dataclass
class Base:
    """What is kept of the first version's build."""

    nodes: dict[str, Node] = dataclasses.field(default_factory=dict)
    compiled: dict[str, str] = dataclasses.field(default_factory=dict)
    rows: dict[str, Rows] = dataclasses.field(default_factory=dict)
    failures: dict[str, str] = dataclasses.field(default_factory=dict)
    """Why each node didn't build. The key is empty where the project didn't parse."""
    semantic_manifest: dict[str, Any] | None = None
    catalog: Catalog | None = None


class Versions:
    def __init__(self, build: Build) -> None:
        self.build = build
        self.base = Base()
        build.copy.override("dbstar_versions", _ALWAYS_REFRESH)

    def build_base(self, selectors: Sequence[str]) -> None:
        """Of the version that the copy holds. What the selection reads is taken as last built, if it was."""
        build, base = self.build, self.base
        is_empty = build.warehouse.engine.is_local and not len(build.catalog)
        run = None if is_empty else self._run([*_NO_TESTS, _NO_SNAPSHOTS], [f"{s}+" for s in selectors])
        if run is None or build.failures():
            # A source may name a seed's table, which dbt's graph doesn't show.
            if is_empty and any(path.suffix == ".csv" for path in build.copy.project.files()):
                build.run(["seed"])
            run = self._run(_NO_TESTS, [f"@{selector}" for selector in selectors])
        if not run.results and not run.succeeded:
            base.failures[""] = run.error
            return
        base.nodes, base.catalog = base.nodes | build.nodes, build.catalog
        base.compiled, base.semantic_manifest = base.compiled | build.compiled, self.semantic_manifest()
        base.failures |= {key: build.error(key) for key in build.failures()}
        relations = {key: self.relation(key) for key in self._models() if key not in base.rows}
        with build.sandbox.own_limits():
            base.rows |= build.sandbox.keep({key: sql for key, sql in relations.items() if sql})

    def show(self, files: Files) -> None:
        """Put other code in the copy, and forget what was built from the last."""
        copy = self.build.copy
        if copy.runs_start_hooks and self.base.catalog:
            # They have loaded the sources, which must now stay as they are.
            project_file = copy.project.directory / "dbt_project.yml"
            files, copy.runs_start_hooks = {project_file: project_file.read_bytes(), **files}, False
        copy.show(files, copy.runs_start_hooks)
        self.build.results, self.build.compiled = {}, {}

    def build_head(self, selectors: Sequence[str]) -> DbtRun:
        """With its tests. The run has no results if the project doesn't parse."""
        build, selected = self.build, [f"{selector}+" for selector in selectors]
        run = self._run([_NO_SNAPSHOTS], selected)
        upstream = {other for key in build.failures() for other in build.ancestors(key)}
        unbuilt = [
            key
            for key in upstream - build.results.keys()
            if build.kind(key) in ("model", "seed") and build.materialized(key) != "ephemeral"
            if not build.table(key)
        ]
        if unbuilt:
            self._run([*_NO_TESTS], list(map(build.selector, unbuilt)))
            build.results = {}
            run = self._run([_NO_SNAPSHOTS], selected)
        # dbt skips a model whose unit test fails.
        if any(build.kind(key) == "unit_test" for key in build.failures()):
            self._run([_NO_SNAPSHOTS, _NO_TESTS[1]], selected)
        return run

    def compare(self) -> Comparison:
        """Nodes that were built only for the others to read are left out."""
        return _VersionComparison(self, self._models())

    def is_edited(self, key: str) -> bool:
        """Whether the node's own definition differs, macros and variables included."""
        return signature(self.base.nodes.get(key), self.base.compiled.get(key)) != signature(
            self.build.nodes[key], self.build.compiled.get(key)
        )

    def semantic_manifest(self) -> dict[str, Any]:
        return read_artifact(self.build.copy.root / "target" / "semantic_manifest.json")

    def relation(self, key: str) -> str | None:
        """What a node's rows are selected from."""
        build = self.build
        if table := build.table(key):
            return ".".join(map(quote, table.parts))
        reading = build.reading(key) if build.materialized(key) == "ephemeral" else None
        return f"(\n{reading.sql}\n)" if reading and reading.statement else None

    def on_side(self, sql: str, is_base: bool) -> str:
        """SQL about the project's tables, made to read one version of them. May raise StepError."""
        build = self.build
        tree = parse_select(sql, build.dialect, verbatim=True)
        nodes = {**build.nodes, **self.base.nodes} if is_base else build.nodes
        for named in named_tables(tree):
            key = next((k for k, node in nodes.items() if self._is_named(node, named)), None)
            kept = self.base.rows.get(key or "") if is_base else None
            relation = kept.sql if kept else self.relation(key) if key in build.nodes else None
            if relation:
                table = exp.to_table(relation, dialect=build.dialect)
                table.set("alias", named.args.get("alias") or exp.TableAlias(this=named.this))
                named.replace(table)
        return render(tree, build.dialect)

    def _is_named(self, node: Node, table: exp.Table) -> bool:
        if not node.get("relation_name") or node["resource_type"] not in ("model", "seed"):
            return False
        places = (node, self.build.sandbox.deferred(node))
        schemas = {"", *(str(place["schema"]).lower() for place in places)}
        return str(node["alias"]).lower() == table.name.lower() and table.db.lower() in schemas

    def _models(self) -> list[str]:
        build = self.build
        built = build.built()
        inlined = (
            key for key in build.compiled if key in build.nodes and build.materialized(key) == "ephemeral"
        )
        return [*built, *(key for key in inlined if not set(built).isdisjoint(build.downstream([key])))]

    def _run(self, flags: Sequence[str], selectors: Sequence[str]) -> DbtRun:
        run = self.build.run(["build", "--full-refresh", *flags], selectors)
        if not run.results and not run.succeeded and not is_project_fault(run):
            raise DbstarError(f"dbt can't build the project; correct what it says: {run.error}")
        return run


def signature(node: Node | None, compiled: str | None) -> object:
    """All of a node that can change its rows or where they are."""
    if node is None:
        return None
    config = {
        k: v for k, v in node.get("config", {}).items() if k not in ("docs", "meta", "tags", "persist_docs")
    }
    return (compiled or "").split(), node.get("checksum"), config, node.get("relation_name")


class _VersionComparison(Comparison):
    def __init__(self, versions: Versions, keys: list[str]) -> None:
        super().__init__(versions.build, keys, versions.base.rows.get)
        self._versions = versions
        inlined = {key: versions.relation(key) for key in keys if not self.build.table(key)}
        relations = {key: sql for key, sql in inlined.items() if sql}
        self._inlined = self.build.sandbox.keep(relations) if relations else {}
        self.keys = [key for key in self.keys if key not in inlined or key in self._inlined]

    def after(self, key: str) -> Rows | None:
        return self._inlined.get(key) or super().after(key)

    def is_unsteady(self, key: str, column: str) -> bool:
        """Only if both versions compute it alike. Both are built on the same day, so the date is steady."""
        base = self._versions.base
        if not super().is_unsteady(key, column) or base.catalog is None:
            return False
        readings = Reading(base.compiled.get(key, ""), base.catalog), self.build.reading(key)
        old, new = (
            [part for value in reading.values(column) for part in formulas(value.block, value.expression)]
            for reading in readings
            if reading
        )
        return list(map(_shape, old)) == list(map(_shape, new))

    def _reads_clock(self, formula: exp.Expr) -> bool:
        return reads_time_of_day(formula)

    def _compare(self, key: str) -> DataDiff:
        diff, base = super()._compare(key), self._versions.base
        if key not in base.rows:
            diff.identical = False
            diff.note = (
                "It doesn't build in the base." if key in base.nodes or base.failures else "It is new."
            )
        elif diff.has_moved and not self._versions.is_edited(key) and self._has_same_inputs(key):
            note = "Two builds of the same SQL and inputs differ, so it breaks ties by chance."
            return DataDiff(diff.model, True, diff.rows_before, diff.rows_after, note=note)
        elif diff.identical and not diff.rows_after:
            diff.note = "It has no rows, so that proves little."
        return diff

    def _has_same_inputs(self, key: str) -> bool:
        def is_same(other: str) -> bool:
            before, after = self._versions.base.rows.get(other), self.after(other)
            is_in_order = before and after and list(before.by_name) == list(after.by_name)
            return bool(self.diff(other).identical and is_in_order)

        return all(is_same(other) for other in self.build.ancestors(key) if other in self.keys)


def _shape(formula: exp.Expr) -> list[str]:
    """Without its texts, in which dbt writes the time of the run."""
    leaves = (exp.Identifier, exp.Literal)
    return [
        node.name if isinstance(node, leaves) and not node.is_string else node.key
        for node in formula.walk()
        if node.arg_key != "table"
    ]
