"""One pass over the selected nodes of a project, in which each node has the limits to itself."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from dbstar.answer import Usage
from dbstar.core.errors import DbstarError, LimitExceeded, StepError
from dbstar.core.events import Event, Listener
from dbstar.core.meter import Cancellation, Meter, metered
from dbstar.dbt.cache import read_cached, write_cached
from dbstar.dbt.manifest import node_table
from dbstar.dbt_tools.survey.compiling import Compiled, compile_nodes
from dbstar.dbt_tools.survey.findings import ModelCheck
from dbstar.dbt_tools.survey.nodes import Node, read_nodes
from dbstar.dbt_tools.survey.personal import PersonalColumns
from dbstar.dbt_tools.survey.probing import guarded, with_clock_stopped
from dbstar.dbt_tools.survey.subject import Subject, query_table
from dbstar.sql.query import Query
from dbstar.workspace import Workspace
from dbstar_profiling.cache import digest
from dbstar_profiling.catalog import QueryError, Table
from dbstar_profiling.scan import scan_table
from dbstar_profiling.words import counted

Selectors = str | Sequence[str] | None
# What these match changes without any change to the project.
_UNCACHED_METHODS = ("state:", "result:", "source_status:", "selector:")


class Survey:
    def __init__(
        self,
        workspace: Workspace,
        select: Selectors,
        exclude: Selectors,
        listener: Listener | None,
        cancellation: Cancellation | None,
    ) -> None:
        if workspace.project is None:
            raise DbstarError(
                "No dbt project is set; pass --project-dir, or run this in the project's folder."
            )
        self.workspace, self.project = workspace, workspace.project
        self.select, self.exclude = _selectors(select), _selectors(exclude)
        self.checks: list[ModelCheck] = []
        self.compiled = Compiled()
        self._listener = listener
        self._cancellation = cancellation or Cancellation()
        self._meters: list[Meter] = []
        self._started = time.monotonic()
        self._queries: dict[Node, Query] = {}

    @cached_property
    def nodes(self) -> list[Node]:
        return read_nodes(self.project.manifest())

    @cached_property
    def _personal(self) -> PersonalColumns:
        return PersonalColumns(self.workspace, self.nodes)

    @property
    def usage(self) -> Usage:
        seconds = round(time.monotonic() - self._started, 3)
        return Usage(warehouse_queries=sum(meter.queries for meter in self._meters), seconds=seconds)

    def prepare(self, default_kinds: Sequence[str], *, to_write: bool) -> list[Node]:
        """Select and compile. dbt may need the DuckDB file, so this comes before any query.

        Tests can be written only in the project's own files, and must suit the SQL around those.
        """
        with metered(self._meter()):
            self._say("Reading the dbt project")
            chosen = self._selected(default_kinds, with_packages=not to_write)
            near = {*chosen, *(other for node in chosen for other in node.ancestors)}
            around = [node for node in self.nodes if node in near or node.ancestors.intersection(chosen)]
            self._say(f"Compiling {counted(sum(node.kind == 'model' for node in chosen), 'model')}")
            self.compiled = compile_nodes(
                self.project, around if to_write else chosen, with_tests=not to_write
            )
        return chosen

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.workspace.active(self._meter()):
            yield

    def each(self, nodes: Sequence[Node], verb: str) -> Iterator[Node]:
        for number, node in enumerate(nodes, 1):
            self._cancellation.check()
            self._say(f"{verb} {node.label} ({number} of {len(nodes)})")
            yield node

    @contextmanager
    def own_limits(self) -> Iterator[None]:
        with metered(self._meter()):
            yield

    @contextmanager
    def attempt(self, node: Node, check: str) -> Iterator[None]:
        """Whatever stops the block leaves the check as not run, and costs nothing else."""
        try:
            yield
        except (StepError, LimitExceeded) as error:
            self.checks.append(ModelCheck(check, "not_run", str(error), node.label))
        except QueryError as error:
            cause = str(error).strip().partition("\n")[0]
            self.checks.append(ModelCheck(check, "not_run", f"Its query failed: {cause}", node.label))

    def guarded(self, sql: str) -> Query:
        return guarded(self.workspace, sql)

    def query(self, node: Node) -> Query:
        """A model's SQL, with the clock stopped. Raises StepError if it can't be had or may not run."""
        if node not in self._queries:
            if node.fields.get("language", "sql") != "sql":
                raise StepError("It is a Python model, and the probes read only SQL.")
            self._queries[node] = with_clock_stopped(self.workspace, self.compiled.sql(node.unique_id))
        return self._queries[node]

    def table(self, node: Node) -> Table | None:
        return node_table(node.fields, self.workspace.catalog)

    def subject(self, node: Node) -> Subject:
        """Raises StepError if the node has no rows to read."""
        workspace, warehouse = self.workspace, self.workspace.warehouse
        table: Table | None
        if node.is_ephemeral:
            table = query_table(node, self.query(node), warehouse)
            profile = scan_table(table, warehouse.fetch, warehouse.dialect, workspace.analyzer.options)
        elif table := self.table(node):
            profile = workspace.analyzer.profile([table.name], refresh=table.is_view).tables[0]
        else:
            advice = "load it" if node.kind == "source" else f"run `dbt build --select +{node.label}`"
            raise StepError(f"It isn't built, or the access settings hide it; {advice}.")
        if profile.error:
            raise StepError(f"It can't be read: {profile.error}")
        if profile.partial or not profile.scanned:
            raise StepError(" ".join(profile.notes) or "It is too costly to read whole.")
        try:
            query = self.query(node) if node.kind == "model" else None
        except StepError:
            query = None
        subject = Subject(node, table, profile, query, warehouse)
        subject.personal = self._personal.of(subject)
        return subject

    def _meter(self) -> Meter:
        self._meters.append(Meter(self.workspace.settings.limits, cancellation=self._cancellation))
        return self._meters[-1]

    def _say(self, message: str) -> None:
        if self._listener:
            self._listener(Event("progress", message))

    def _selected(self, default_kinds: Sequence[str], with_packages: bool) -> list[Node]:
        manifest = self.project.manifest()
        root = manifest.get("metadata", {}).get("project_name") or self.project.config().get("name")
        chosen = [node for node in self.nodes if node.fields["package_name"] == root]
        if not self.select:
            chosen = [node for node in chosen if node.kind in default_kinds]
        if not chosen and not self.select:
            packages = sorted({node.fields["package_name"] for node in self.nodes if node.kind == "model"})
            advice = (
                f"select a package's, as in package:{packages[0]}"
                if packages and with_packages
                else "add one first"
            )
            raise DbstarError(f"The dbt project in {self.project.directory} has no models; {advice}.")
        own = {node.unique_id for node in chosen}
        installed = {node.unique_id for node in self.nodes if with_packages} - own
        # One at a time, so that a misspelt name isn't hidden by a right one beside it.
        matches = {selector: self._matching([selector]) for selector in self.select}
        for selector, keys in matches.items():
            # A package's nodes are taken only where they are what was asked for.
            is_asked = "package:" in selector or not keys & own
            matches[selector] = keys & (own | installed if is_asked else own)
        if missed := [selector for selector, keys in matches.items() if not keys]:
            raise DbstarError(
                f"The selector {missed[0]!r} matches no model, seed, snapshot or source of this project; "
                "see `dbt ls` for their names."
            )
        keys = set().union(*matches.values()) if matches else own
        keys -= self._matching(self.exclude) if self.exclude else set()
        if not keys:
            raise DbstarError("--exclude leaves nothing selected; narrow it.")
        return [node for node in self.nodes if node.unique_id in keys]

    def _matching(self, selectors: Sequence[str]) -> set[str]:
        """dbt decides, except that a name which can only be one node's needs no run of it."""
        folders = {part for node in self.nodes for part in node.fields["fqn"][:-1]}
        plain = {node.name for node in self.nodes if node.kind != "source"} - folders
        if all(selector in plain for selector in selectors):
            return {n.unique_id for n in self.nodes if n.name in selectors and n.kind != "source"}
        path, version = (
            self.project.cache_dir / f"selected-{digest(selectors)}.json",
            self.project.fingerprint(),
        )
        is_steady = not any(method in text for text in selectors for method in _UNCACHED_METHODS)
        listed = read_cached(path, version) if is_steady else None
        if listed is None:
            listed = self.project.select(selectors)
            write_cached(path, version, listed)
        return set(listed)


def _selectors(given: Selectors) -> list[str]:
    """As in dbt, a space separates selectors."""
    texts = [given] if isinstance(given, str) else list(given or [])
    if any(not text.strip() for text in texts):
        raise DbstarError("A selector is empty; give a name such as orders or tag:daily, or leave it out.")
    return [selector for text in texts for selector in text.split()]
