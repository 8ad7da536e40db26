"""Follows a model or one of its columns down the graph, through the compiled SQL."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from sqlglot import exp

from dbstar.core.errors import DbstarError
from dbstar.core.events import Event, Listener
from dbstar.core.meter import Cancellation, Meter, metered
from dbstar.dbt.manifest import Node as Fields
from dbstar.dbt_tools.impact.consumers import Touched, exposures_on, metrics_on, saved_questions_on
from dbstar.dbt_tools.impact.result import Impact, ModelColumn, Untraced
from dbstar.dbt_tools.impact.shapes import Shapes
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar.dbt_tools.survey.compiling import Compiled, compile_nodes
from dbstar.dbt_tools.survey.nodes import Node, read_nodes
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.lineage import base_columns
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Catalog, Dialect, QueryError
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.naming.similarity import closest


def find_impact(
    workspace: Workspace, target: str, listener: Listener | None, cancellation: Cancellation | None
) -> Impact:
    if workspace.artifacts is None:
        raise DbstarError(
            "dbt impact needs a dbt project; pass --project-dir, or run it in the project's folder."
        )
    meter = Meter(workspace.settings.limits, cancellation=cancellation or Cancellation())
    with metered(meter):
        manifest = workspace.artifacts.manifest()
        nodes = read_nodes(manifest)
        start, column = _find(nodes, target)
        below = [node for node in nodes if start in node.ancestors]
        needed = {start, *below}.union(*(node.ancestors for node in (start, *below)))
        if listener:
            listener(Event("progress", "Compiling the models around it"))
        compiled = _compile(workspace, [node for node in nodes if node in needed])
    dialect: Dialect = manifest["metadata"].get("adapter_type")
    if dialect not in ENGINES:
        raise DbstarError(f"The dbt target is of type {dialect}; choose a Snowflake or DuckDB --target.")
    shapes = Shapes(
        compiled, dialect, _stored(workspace, meter), workspace.settings.project_dir or workspace.home
    )
    # Parents first, so that reading one model never recurses far.
    for node in (node for node in nodes if node in start.ancestors):
        shapes.columns(node)
    tracer = _Tracer(shapes, start, column)
    for node in below:
        tracer.follow(node)
    impact, touched = tracer.impact, tracer.touched
    impact.tests = sorted(_tests(manifest, tracer))
    impact.metrics = metrics_on(manifest, touched)
    impact.exposures = exposures_on(manifest, touched, impact.metrics)
    fields = {node.unique_id: node.fields for node in nodes}
    impact.saved_questions = [
        name for name, _ in saved_questions_on(workspace, fields, touched, impact.metrics)
    ]
    return impact


def _find(nodes: list[Node], target: str) -> tuple[Node, str | None]:
    """A source's and a version's own names have a dot in them."""
    named = {node.name.lower(): node for node in nodes if node.kind != "source" and _is_latest(node)}
    named |= {node.label.lower(): node for node in nodes}
    whole, (start, _, column) = target.strip().lower(), target.strip().lower().rpartition(".")
    if whole in named:
        return named[whole], None
    if start in named and column:
        return named[start], column.strip('"')
    near = closest(whole, named) or closest(start, named)
    advice = f"did you mean {near[0]}?" if near else "see `dbt ls` for their names."
    raise DbstarError(f"{target!r} names no model, seed, snapshot or source of this project; {advice}")


def _is_latest(node: Node) -> bool:
    return str(node.fields.get("version")) == str(node.fields.get("latest_version"))


def _compile(workspace: Workspace, nodes: list[Node]) -> Compiled:
    if workspace.project:
        return compile_nodes(workspace.project, nodes, with_tests=False)
    code = {node.unique_id: sql for node in nodes if (sql := node.fields.get("compiled_code"))}
    return Compiled(code, error="The manifest has no compiled SQL for it; give one from `dbt compile`.")


def _stored(workspace: Workspace, meter: Meter) -> Catalog | None:
    """None where nothing is built yet, or the warehouse can't be reached."""
    try:
        with workspace.active(meter):
            return workspace.warehouse.catalog()
    except (DbstarError, QueryError):
        meter.cancellation.check()
        return None


class _Tracer:
    def __init__(self, shapes: Shapes, start: Node, column: str | None) -> None:
        self._shapes = shapes
        known = [name.lower() for name in shapes.columns(start)]
        is_read = start.kind != "model" or isinstance(shapes.reading(start), Reading)
        if column and column not in known and start not in shapes.guessed and is_read:
            near = closest(column, known)
            advice = f"did you mean {near[0]}?" if near else f"it has {', '.join(known[:40])}."
            raise DbstarError(f"{start.label} has no column {column}; {advice}")
        self.impact = Impact(start.label, column)
        self.values: dict[Node, set[str] | None] = {start: {column} if column else None}
        """The columns made from it; None for all."""
        self._rows = set() if column else {start}
        self.blind: set[Node] = set()
        """The nodes that couldn't be traced."""
        if column and column not in known:
            shapes.assume(start, column)

    @property
    def touched(self) -> Touched:
        every = {*self.values, *self._rows}
        return {node.unique_id: None if node in self._rows else self.values[node] for node in every}

    def follow(self, node: Node) -> None:
        """Parents must come first."""
        impact = self.impact
        if self._rows.intersection(node.parents):
            self._rows.add(node)
        is_read = False
        if self.blind.intersection(node.parents):
            self._give_up(node, "It reads a model that can't be traced.")
        elif self.values.keys() & set(node.parents):
            reading = self._shapes.reading(node)
            if isinstance(reading, Reading):
                is_read = self._trace(node, reading)
            else:
                self._give_up(node, reading)
        if is_read or node in self._rows or node in self.values:
            impact.models.append(node.label)

    def _give_up(self, node: Node, reason: str) -> None:
        self.impact.untraced.append(Untraced(node.label, reason))
        self._rows.add(node)
        self.blind.add(node)

    def _trace(self, node: Node, reading: Reading) -> bool:
        """Whether the model names an affected column at all."""
        made = [
            name
            for name in reading.names
            if any(self._affected(value.block, value.expression) for value in reading.values(name))
        ]
        if made:
            self.values[node] = set(made)
            self.impact.columns += [ModelColumn(node.label, name) for name in made]
        if node in self._shapes.guessed and self.impact.column is None:
            self.impact.untraced.append(
                Untraced(node.label, "A star passes on columns that only a build can name.")
            )
        blocks = reading.statement.blocks if reading.statement else []
        deciding = [
            name for block in blocks for part in _deciding(block) for name in self._affected(block, part)
        ]
        if deciding:
            self._rows.add(node)
            if self.impact.column:
                self.impact.conditions += [ModelColumn(node.label, name) for name in dict.fromkeys(deciding)]
        named = (stored for _, field in reading.bound_columns() for stored in reading.stored(field))
        return any(self._is_affected(self._shapes.owner(table), name) for table, name in named)

    def _affected(self, block: Block, part: exp.Expr) -> list[str]:
        bases = base_columns(block, part)
        return [
            b.column.name.lower()
            for b in bases
            if self._is_affected(self._shapes.owner(b.table), b.column.name)
        ]

    def _is_affected(self, node: Node | None, name: str) -> bool:
        columns = self.values.get(node, set()) if node else set()
        return columns is None or name.lower() in columns


def _deciding(block: Block) -> Iterator[exp.Expr]:
    """What decides which rows a SELECT has."""
    yield from (*block.all_conditions, *block.clause("having"), *block.group_keys)
    yield from map(block.resolve, block.clause("qualify"))
    if distinct := block.select.args.get("distinct"):
        yield from [distinct] if distinct.args.get("on") else block.select.selects
    if block.select.args.get("limit") and (order := block.select.args.get("order")):
        yield from (block.resolve(term.this) for term in order.expressions)


def _tests(manifest: Fields, tracer: _Tracer) -> Iterable[str]:
    """Those that name an affected column. With no column given, or none traced, all of a model's."""
    is_whole = tracer.impact.column is None
    by_key = {node.unique_id: columns for node, columns in tracer.values.items()}
    every = {key for key in tracer.touched if is_whole} | {n.unique_id for n in tracer.blind}
    tests = [node for node in manifest["nodes"].values() if node["resource_type"] == "test"]
    for test in (*tests, *manifest.get("unit_tests", {}).values()):
        if every.intersection(test["depends_on"]["nodes"]) or any(
            (by_key.get(key) or set()) & _words(test, key) for key in test["depends_on"]["nodes"]
        ):
            yield test["name"]


def _words(test: Fields, key: str) -> set[str]:
    """The names by which a test may read one of its models."""
    arguments = dict((test.get("test_metadata") or {}).get("kwargs") or {})
    arguments.pop("model", None)
    if "to" in arguments and len(set(test["depends_on"]["nodes"])) > 1:
        is_tested = key == (test.get("attached_node") or test["depends_on"]["nodes"][-1])
        arguments = {"name": arguments.get("column_name" if is_tested else "field")}
    arguments.pop("values", None)
    written = [*arguments.values(), test.get("config", {}).get("where"), test.get("expect")]
    text = json.dumps(written) + ("" if test.get("test_metadata") else test.get("raw_code") or "")
    return set(re.findall(r"\w+", text.lower()))
