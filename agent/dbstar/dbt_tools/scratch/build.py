"""The state of the copy: each node's latest result, its compiled SQL and its table."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from dbstar.core.findings import Check
from dbstar.core.settings import Access
from dbstar.dbt.edits import read_text
from dbstar.dbt.manifest import Node, describe_tables, node_table, selector_for
from dbstar.dbt.results import DbtRun, NodeResult
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar.dbt_tools.scratch.sandbox import Rows, Sandbox
from dbstar.sql.guard import Guard
from dbstar.sql.query import Query
from dbstar_profiling.catalog import Catalog, QueryError, Table
from dbstar_profiling.metadata import Metadata
from dbstar_profiling.words import counted

_HEADING = re.compile(r"^\s*\w+ Error in \w+ .*\n")
_INLINED = "__dbt__cte__"
_BATCH_ERROR = r"\w+ Error in model {name} \(.*\n((?:(?: .*)?\n)+)"
_PROJECT_FAULT = re.compile(r"(Compilation|Parsing) Error|Found a cycle|Syntax error near line")
_SETUP_FAULT = re.compile(r"dbt deps|Env var required")
_TESTS = ("test", "unit_test")


class Build:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.copy = sandbox.copy
        self.warehouse = sandbox.warehouse
        self.dialect = sandbox.warehouse.dialect
        self.manifest: dict[str, Any] = {}
        self.nodes: dict[str, Node] = {}
        self.results: dict[str, NodeResult] = {}
        self.compiled: dict[str, str] = {}
        self.stand_ins: set[str] = set()
        """The names of empty models, added so that a project with a ref to nothing can parse."""
        self.inputs: dict[str, dict[str, set[tuple[str, str]]]] = {}
        """Each model's column lineage, kept from when it is first traced until the next run."""
        self._upstream: dict[str, str] = {}
        """The SQL of models that were only read as last built; empty where it isn't known."""
        self._readings: dict[str, Reading] = {}
        self._queries: dict[str, Query | None] = {}

    def run(self, args: Sequence[str], select: Sequence[str] = (), exclude: Sequence[str] = ()) -> DbtRun:
        run = self.sandbox.dbt(args, select, exclude)
        if run.results or (run.succeeded and run.manifest):
            self.adopt(run)
            self.results |= {r.unique_id: r for r in run.results if not r.unique_id.startswith("operation.")}
            self.results = {key: result for key, result in self.results.items() if key in self.nodes}
            self.compiled |= {
                k: node["compiled_code"] for k, node in self.nodes.items() if node.get("compiled_code")
            }
            for result in run.results:
                self._add_batch_details(result, run)
                self.compiled.pop(result.unique_id, None)
                self.compiled |= {result.unique_id: result.compiled_code} if result.compiled_code else {}
        self.inputs.clear()
        self._upstream.clear()
        self._readings.clear()
        self._queries.clear()
        for name in ("catalog", "guard", "metadata", "_owners"):
            self.__dict__.pop(name, None)
        return run

    def adopt(self, run: DbtRun) -> None:
        """Take the graph from a run that parsed the project."""
        if run.manifest:
            parts = ("sources", "nodes", "unit_tests")
            self.manifest = run.manifest
            self.nodes = {key: node for part in parts for key, node in run.manifest.get(part, {}).items()}

    def _add_batch_details(self, result: NodeResult, run: DbtRun) -> None:
        """For a microbatch model, dbt leaves the error in its log and the SQL in a file for each batch."""
        if result.node.get("config", {}).get("incremental_strategy") != "microbatch":
            return
        logged = re.search(_BATCH_ERROR.format(name=re.escape(result.node["name"])), run.output)
        if logged and result.failed:
            result.message = logged[0]
        batches = sorted(self._artifact(result.unique_id, "compiled").with_suffix("").glob("*.sql"))
        if batches:
            result.compiled_code = read_text(max(batches, key=lambda path: path.stat().st_mtime_ns))

    def _artifact(self, key: str, folder: str) -> Path:
        return self.copy.root / "target" / folder / str(self.nodes[key]["package_name"]) / self.file(key)

    def statement_run(self, key: str) -> str:
        """The compiled SQL as dbt wrapped it, by whose lines the engine counts."""
        return read_text(self._artifact(key, "run")) or ""

    def compile(self, key: str, flags: Sequence[str]) -> DbtRun:
        """Runs nothing, so what is known of the last build stands."""
        return self.sandbox.dbt(["compile", "--indirect-selection=empty", *flags], [self.selector(key)])

    def compile_upstream(self, key: str) -> bool:
        """Lets lineage run through the models that weren't built here. False if none is left to compile."""
        above = _reach([key, *self.built()], self.parents)
        models = (other for other in above if self.kind(other) == "model" and self.table(other))
        unread = [other for other in models if other not in self.compiled and other not in self._upstream]
        if set(unread).isdisjoint(self.ancestors(key)):
            return False
        self._upstream |= dict.fromkeys(unread, "")
        flags = ["--indirect-selection=empty", "--full-refresh"]
        for result in self.sandbox.dbt(["compile", *flags], list(map(self.selector, unread))).results:
            sql, table = result.compiled_code, self.table(result.unique_id)
            stored = [column.name.lower() for column in table.columns] if table else None
            # A table with other columns was built from other code.
            if sql and result.unique_id in unread and Reading(sql, self.catalog).names == stored:
                self._upstream[result.unique_id] = sql
        self.inputs.clear()
        return True

    def selector(self, key: str) -> str:
        return selector_for("fqn", ".".join(self.nodes[key]["fqn"]))

    @cached_property
    def catalog(self) -> Catalog:
        return self.sandbox.catalog()

    @cached_property
    def guard(self) -> Guard:
        """For SQL that dbt will run, which may read what dbstar itself is told to leave alone."""
        return Guard(self.catalog, Access(functions=self.sandbox.settings.access.functions))

    @cached_property
    def metadata(self) -> Metadata:
        places = {key: self._place(key) for key in self.manifest["nodes"]}
        return describe_tables({"sources": self.manifest["sources"], "nodes": places}, self.catalog)

    @cached_property
    def _owners(self) -> dict[Table, str]:
        # A seed that a source also names is the seed.
        return {table: key for key in self.nodes if (table := self.table(key))}

    def _place(self, key: str) -> Node:
        node = self.nodes[key]
        return node if node_table(node, self.catalog) else {**node, **_location(self.sandbox.deferred(node))}

    def table(self, key: str) -> Table | None:
        return node_table(self._place(key), self.catalog)

    def owner(self, table: Table) -> str | None:
        return self._owners.get(table)

    def before(self, key: str) -> Rows | None:
        return self.sandbox.before(self.nodes[key])

    def reading(self, key: str) -> Reading | None:
        if key in self.compiled and key not in self._readings:
            self._readings[key] = Reading(self.compiled[key], self.catalog)
        return self._readings.get(key)

    def checked(self, key: str) -> Query | None:
        """A node's compiled SQL, if the guard allows it."""
        sql = self.compiled.get(key) or self._upstream.get(key)
        if sql and key not in self._queries:
            self._queries[key] = self.guard.check(sql).query
        return self._queries.get(key)

    def ask(self, sql: str) -> list[tuple[Any, ...]] | None:
        """None if the engine fails it, as it often will on a broken model."""
        try:
            return self.warehouse.fetch(sql)
        except QueryError:
            return None

    def count(self, sql: str) -> int | None:
        rows = self.ask(f"SELECT count(*) FROM ({sql}\n) AS counted")
        return int(rows[0][0]) if rows else None

    def name(self, key: str) -> str:
        node = self.nodes[key]
        return f"{node['source_name']}.{node['name']}" if self.kind(key) == "source" else str(node["name"])

    def kind(self, key: str) -> str:
        return str(self.nodes[key]["resource_type"])

    def file(self, key: str) -> str:
        return str(self.nodes[key]["original_file_path"]).replace("\\", "/")

    def materialized(self, key: str) -> str:
        return str(self.nodes[key].get("config", {}).get("materialized") or "")

    def is_test(self, key: str) -> bool:
        return self.kind(key) in _TESTS

    def is_data(self, key: str) -> bool:
        return self.kind(key) in ("source", "seed")

    def is_patchable(self, key: str) -> bool:
        is_own = self.nodes[key]["package_name"] == self.manifest["metadata"].get("project_name")
        return self.kind(key) == "model" and is_own and self.file(key) in self.copy.texts

    def parents(self, key: str) -> list[str]:
        return [parent for parent in self.manifest["parent_map"].get(key, []) if parent in self.nodes]

    def children(self, key: str) -> list[str]:
        return [child for child in self.manifest["child_map"].get(key, []) if child in self.nodes]

    def ancestors(self, key: str) -> list[str]:
        """Nearest first."""
        return _reach([key], self.parents)[1:]

    def downstream(self, keys: Iterable[str]) -> list[str]:
        """The nodes themselves, and all that depends on them."""
        return _reach(keys, self.children)

    def built(self) -> list[str]:
        """The models and seeds that have a table or view of this build."""
        stored = (
            k
            for k in self.results
            if self.kind(k) in ("model", "seed") and self.materialized(k) != "ephemeral"
        )
        return [
            k for k in stored if self.results[k].status == "success" and self.name(k) not in self.stand_ins
        ]

    def inlined_as(self, cte: str) -> str | None:
        """The ephemeral model that dbt has made a CTE of this name."""
        models = (key for key in self.nodes if self.materialized(key) == "ephemeral")
        named = (key for key in models if (_INLINED + self.nodes[key]["alias"]).lower() == cte.lower())
        return next(named, None) if cte.lower().startswith(_INLINED) else None

    def users_of(self, files: Iterable[str]) -> list[str]:
        """The models that are written in these files, or call a macro that is."""
        wanted, models = set(files), (key for key in self.nodes if self.kind(key) == "model")
        return [key for key in models if wanted & {self.file(key), *self.macro_files(key)}]

    def with_inlined(self, key: str) -> list[str]:
        """The node, and the ephemeral models whose SQL dbt puts into it."""
        return _reach(
            [key], lambda node: [p for p in self.parents(node) if self.materialized(p) == "ephemeral"]
        )

    def source_files(self, key: str) -> list[str]:
        """The files whose text ends up in a model's compiled SQL, and that a patch may change."""
        models = self.with_inlined(key)
        files = [self.file(model) for model in models if self.is_patchable(model)]
        tested = {file for test in self.nodes if self.is_test(test) for file in self.macro_files(test)}
        return files + [file for model in models for file in self.macro_files(model) if file not in tested]

    def macro_files(self, key: str) -> list[str]:
        macros, project = self.manifest["macros"], self.manifest["metadata"].get("project_name")

        def called(name: str) -> list[str]:
            used = (macros.get(name) or self.nodes[name])["depends_on"].get("macros", [])
            return [macro for macro in used if macro in macros]

        used = [macros[name] for name in _reach([key], called)[1:]] if "depends_on" in self.nodes[key] else []
        files = (macro["original_file_path"] for macro in used if macro["package_name"] == project)
        return [file for file in dict.fromkeys(files) if file in self.copy.texts]

    def key_columns(self, key: str) -> list[str]:
        """What the project says identifies a row."""
        table = self.table(key)
        described = self.metadata.tables.get(table.name) if table else None
        configured = self.nodes[key].get("config", {}).get("unique_key") or []
        listed = [configured] if isinstance(configured, str) else list(configured)
        return described.tested_keys[0] if described and described.tested_keys else listed

    def tests_of(self, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """The kind and arguments of each generic test that must hold for all of a model's rows."""
        for child in self.children(key):
            test = self.nodes[child]
            config, generic = test.get("config", {}), test.get("test_metadata")
            if (
                generic
                and test.get("attached_node") == key
                and not config.get("where")
                and not _only_warns(test)
            ):
                yield generic["name"], generic["kwargs"]

    def has_failed(self, key: str) -> bool:
        result = self.results.get(key)
        if result is None:
            return False
        # The copy's tests warn where the project's would fail.
        is_breach = result.status == "warn" and not _only_warns(self.nodes[key])
        return result.failed or is_breach or bool(self.missing_refs(key))

    def has_erred(self, key: str) -> bool:
        return self.has_failed(key) and self.results[key].status not in ("warn", "fail")

    def missing_refs(self, key: str) -> list[str]:
        if not self.stand_ins:
            return []
        direct = self.parents(key)
        inlined = [
            p for parent in direct if self.materialized(parent) == "ephemeral" for p in self.parents(parent)
        ]
        return [parent for parent in direct + inlined if self.name(parent) in self.stand_ins]

    def failures(self) -> list[str]:
        """Upstream first."""
        return sorted(filter(self.has_failed, self.results), key=lambda key: (len(self.ancestors(key)), key))

    def skipped(self) -> list[str]:
        return [key for key, result in self.results.items() if result.status == "skipped"]

    def checks(self) -> list[Check]:
        """Whether everything was built, and whether the tests passed."""
        if not self.results:
            return [Check("parse", "failed", "dbt can't parse the project, so nothing was built.")]
        checks = []
        for name, noun, is_test in (("build", "node", False), ("tests", "test", True)):
            keys = [
                k for k in self.results if self.is_test(k) == is_test and self.name(k) not in self.stand_ins
            ]
            failed, skipped = sum(map(self.has_failed, keys)), len(set(keys) & set(self.skipped()))
            unrun = f" and {skipped} didn't run" if skipped else ""
            detail = f"Of {counted(len(keys), noun)}, {failed or 'none'} failed{unrun}."
            checks.append(
                Check(name, "failed" if failed else "not_run" if skipped or not keys else "passed", detail)
            )
        return checks

    def error(self, key: str) -> str:
        """The engine's own words, without dbt's heading or the SQL that the engine quotes."""
        text = _HEADING.sub("", self.results[key].message, count=1)
        return " ".join(re.split(r"\n\s*(?:LINE \d+:|compiled code at)", text)[0].split())[:600]


def is_project_fault(run: DbtRun) -> bool:
    """Whether dbt stopped at the project's code, and not at its set-up."""
    return bool(_PROJECT_FAULT.search(run.error)) and not _SETUP_FAULT.search(run.error)


def _location(node: Node) -> dict[str, Any]:
    return {part: node.get(part) for part in ("database", "schema", "relation_name")}


def _only_warns(test: Node) -> bool:
    return str(test.get("config", {}).get("severity", "error")).lower() == "warn"


def _reach(starts: Iterable[str], neighbours: Callable[[str], list[str]]) -> list[str]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for key in found:
        fresh = [other for other in dict.fromkeys(neighbours(key)) if other not in seen]
        found += fresh
        seen.update(fresh)
    return found
