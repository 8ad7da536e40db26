"""What a change does to the project's metrics and to saved questions: each is computed for both versions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from dbstar.core.errors import DbstarError, LimitExceeded, StepError
from dbstar.core.numbers import is_number
from dbstar.dbt.flow import Flow
from dbstar.dbt_tools.compare.versions import Versions
from dbstar.dbt_tools.diff.result import Effect
from dbstar.dbt_tools.impact.consumers import Touched, metric_inputs, metrics_on, saved_questions_on
from dbstar.dbt_tools.scratch.lineage import excluded_columns
from dbstar.saved.capture import compile_steps
from dbstar.saved.recipe import Recipe
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import QueryError
from dbstar_profiling.words import counted

Result = list[tuple[Any, ...]]
_MOST_ROWS = 10_000
_FAILURES = (StepError, QueryError, LimitExceeded)


def metric_effects(versions: Versions, touched: Touched) -> list[Effect]:
    build, head = versions.build, versions.semantic_manifest()
    base = versions.base.semantic_manifest or head
    old, new = ({metric["name"]: metric for metric in side.get("metrics") or []} for side in (base, head))
    is_redefined = _meaning(base) != _meaning(head)
    names = [*new] if is_redefined else metrics_on(build.manifest, touched)
    effects = [Effect(name, False, note="It is removed.") for name in old.keys() - new.keys()]
    try:
        after = Flow(head, build.dialect) if names else None
        before = Flow(base, build.dialect) if names and is_redefined else after
    except StepError as error:
        return [*effects, *(Effect(name, note=str(error)) for name in names)]
    for name in names:
        inputs = metric_inputs(build.manifest, name)
        if name not in old:
            effects.append(Effect(name, False, note="It is new."))
        elif any(columns & excluded_columns(build, key) for key, columns in inputs.items()):
            effects.append(Effect(name, note="It reads a column that the access settings exclude."))
        elif before and after:
            effects.append(_metric_effect(versions, name, before, after))
    return effects


def _meaning(part: Any) -> Any:
    """A semantic manifest without its words for people."""
    if isinstance(part, dict):
        return {
            k: _meaning(v) for k, v in part.items() if k not in ("description", "label", "metadata", "config")
        }
    return sorted(map(repr, map(_meaning, part))) if isinstance(part, list) else part


def _metric_effect(versions: Versions, name: str, before: Flow, after: Flow) -> Effect:
    def compare(groups: list[str], unit: str) -> Effect:
        head = after.sql([name], groups, [])
        base = head if before is after else before.sql([name], groups, [])
        return _compared(versions, name, base, head, unit)

    whole = _attempt(name, lambda: compare([], "row"))
    if whole.identical is False:
        return whole
    # A total can stay while its rows move between periods, and some metrics have no total.
    by_month = _attempt(name, lambda: compare(["metric_time__month"], "month"))
    return whole if whole.identical and by_month.identical is not False else by_month


def question_effects(
    workspace: Workspace, versions: Versions, touched: Touched, metrics: list[str]
) -> list[Effect]:
    build, effects = versions.build, []
    nodes = {
        key: build.sandbox.deferred(node) for key, node in {**versions.base.nodes, **build.nodes}.items()
    }
    for name, recipe in saved_questions_on(workspace, nodes, touched, metrics):
        if recipe is None:
            effects.append(Effect(name, note="This report reads changed data."))
        else:
            effects.append(_attempt(name, partial(_question_effect, workspace, versions, name, recipe)))
    return effects


def _question_effect(workspace: Workspace, versions: Versions, name: str, recipe: Recipe) -> Effect:
    try:
        with workspace.active():
            sql = compile_steps(workspace, recipe.plan.steps, workspace.today())[-1].query.sql
    except DbstarError as error:
        raise StepError(str(error)) from None
    return _compared(versions, name, sql, sql, "row")


def _attempt(name: str, compare: Callable[[], Effect]) -> Effect:
    try:
        return compare()
    except _FAILURES as error:
        return Effect(name, note=f"It can't be computed: {str(error).splitlines()[0][:300]}")


def _compared(versions: Versions, name: str, base: str, head: str, unit: str) -> Effect:
    warehouse = versions.build.warehouse
    with versions.build.sandbox.own_limits():
        before = warehouse.query(versions.on_side(base, is_base=True), _MOST_ROWS)
        try:
            after = warehouse.query(versions.on_side(head, is_base=False), _MOST_ROWS)
        except QueryError as error:
            return Effect(name, False, note=f"It no longer runs: {str(error).splitlines()[0][:300]}")
    if before.truncated or after.truncated:
        return Effect(name, note=f"It has more than {_MOST_ROWS:,} rows, so it wasn't compared.")
    old, new = _counted_rows(before.rows), _counted_rows(after.rows)
    effect = Effect(name, old == new)
    figures = [[cell for row in side.rows for cell in row] for side in (before, after)]
    if all(len(cells) == 1 and (cells[0] is None or is_number(cells[0])) for cells in figures):
        effect.before, effect.after = figures[0][0], figures[1][0]
    elif old != new:
        differing = max((new - old).total(), (old - new).total())
        effect.note = f"It differs in {differing:,} of {counted(max(old.total(), new.total()), unit)}."
    return effect


def _counted_rows(rows: Result) -> Counter[tuple[str, ...]]:
    return Counter(tuple(f"{float(c):.11g}" if is_number(c) else repr(c) for c in row) for row in rows)
