"""Once everything builds: whether the user's own tables bear out the repairs that needed them to."""

from __future__ import annotations

from dbstar.dbt_tools.fix.bad_data import stored_column
from dbstar.dbt_tools.fix.blame import breaches, rule_of
from dbstar.dbt_tools.fix.diff import data_diff
from dbstar.dbt_tools.fix.names import Evidence
from dbstar.dbt_tools.fix.repair import Problem
from dbstar.dbt_tools.fix.result import DataDiff
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import copies, excluded_columns, origins

_MOST_WITNESSES = 8


class Comparison:
    def __init__(self, build: Build, patched: list[str]) -> None:
        self._build = build
        self.affected = [key for key in build.downstream(patched) if self._was_built(key)]
        self._diffs: dict[str, DataDiff] = {}

    def diff(self, key: str) -> DataDiff:
        if key not in self._diffs:
            self._diffs[key] = data_diff(self._build, key, excluded_columns(self._build, key))
        return self._diffs[key]

    def doubt(self, problem: Problem) -> str | None:
        """Why a repair can't be trusted, although the build passes with it."""
        if problem.evidence == Evidence.STRONG:
            return None
        build = self._build
        models = [key for key in build.downstream([problem.key]) if key in self.affected]
        is_regrouped = any(diagnosis.kind == "group_by" for diagnosis in problem.diagnoses)
        # The author has added a column to group by, so the last build is of another grain.
        if (
            is_regrouped
            and problem.evidence == Evidence.FAIR
            and any(self.diff(key).columns_added for key in models)
        ):
            return None
        compared = [key for key in models if self.diff(key).rows_before and self._was_sound(key, models)]
        different = [key for key in compared if self._differs(key)]
        if different and (problem.evidence == Evidence.WEAK or not self._sources_moved(problem.key)):
            return f"With the patch, {build.name(different[0])} has other rows than in its last build."
        if problem.evidence == Evidence.FAIR or any(self._bears_on(key, problem) for key in compared):
            return None
        if problem.reads and all(self._has_tested_values(models, read) for read in problem.reads):
            return None
        return "The build passes with the patch, but no earlier build confirms that it is the right one."

    def _was_built(self, key: str) -> bool:
        build = self._build
        is_stored = build.kind(key) in ("model", "seed") and build.materialized(key) != "ephemeral"
        return is_stored and key in build.results and build.results[key].status == "success"

    def _differs(self, key: str) -> bool:
        diff = self.diff(key)
        return diff.rows_added is None or any((diff.rows_added, diff.rows_removed, diff.rows_changed))

    def _was_sound(self, key: str, models: list[str]) -> bool:
        """The last build may be of the broken code. Then it fails a test, there or on the way there."""
        build = self._build
        for model in (other for other in (key, *build.ancestors(key)) if other in models):
            for test in filter(build.is_test, build.children(model)) if self._differs(model) else ():
                is_own = build.nodes[test].get("attached_node") == model
                rule = rule_of(build, test, model) if is_own else None
                if rule and breaches(build, rule, build.before(model), rule.columns):
                    return False
        return True

    def _sources_moved(self, key: str) -> bool:
        """Whether tables that no patch touches have changed too, so that a difference proves nothing."""
        build = self._build
        upstream = build.ancestors(key)
        others = [k for k in build.downstream(upstream) if k not in self.affected and self._was_built(k)]
        tables = [other for other in others if build.materialized(other) != "view" and build.before(other)]
        return any(map(self._differs, tables[:_MOST_WITNESSES]))

    def _bears_on(self, key: str, problem: Problem) -> bool:
        build, diff, table = self._build, self.diff(key), self._build.table(key)
        if not problem.reads:
            return key == problem.key and not diff.columns_removed
        names = [c.name for c in (table.columns if table else []) if c.name.lower() not in diff.columns_added]
        inputs = {place for name in names for place in origins(build, key, name)}
        return all((node, column.lower()) in inputs for node, column in problem.reads)

    def _has_tested_values(self, models: list[str], read: tuple[str, str]) -> bool:
        """Another column is most unlikely to hold only the values that a test lists for this one."""
        build = self._build
        for key in models:
            table = build.table(key)
            for kind, arguments in build.tests_of(key):
                name = str(arguments.get("column_name")).lower()
                chain = copies(build, table, name) if table and kind == "accepted_values" else []
                if table and (read[0], read[1].lower()) in chain and len(arguments.get("values") or []) > 2:
                    stored = stored_column(build, key, name)
                    distinct = build.count(
                        f"SELECT DISTINCT {stored} FROM {table.sql} WHERE {stored} IS NOT NULL"
                    )
                    return (distinct or 0) > 1
        return False
