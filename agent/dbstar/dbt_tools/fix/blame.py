"""Follows a failed test up the column's lineage, to tell bad source rows from broken code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from dbstar.dbt.manifest import COMPOSITE_KEY_ARGUMENTS, tested_node, texts
from dbstar.dbt_tools.fix.bad_data import bad_rows, show_rows, stored_column
from dbstar.dbt_tools.fix.build import Build
from dbstar.dbt_tools.fix.diff import unmatched
from dbstar.dbt_tools.fix.fan_out import fan_outs, join_keys, unmatched_rows
from dbstar.dbt_tools.fix.lineage import Place, copies, excluded_columns, one_step
from dbstar.dbt_tools.fix.names import stems
from dbstar.dbt_tools.fix.pushdown import at_source
from dbstar.dbt_tools.fix.reading import Lineage, Reading
from dbstar.dbt_tools.fix.repair import Problem, problem_at
from dbstar.dbt_tools.fix.result import Blame
from dbstar.dbt_tools.fix.sandbox import Rows
from dbstar.sql.render import render
from dbstar.sql.scope import Field
from dbstar_profiling.catalog import quote, text_literal
from dbstar_profiling.words import counted


@dataclass
class Rule:
    """What a generic test asks of some columns, in a form that can be asked of any table."""

    kind: str
    columns: list[str]
    breach: Callable[[str, list[str]], str]
    """The condition that picks the offending rows, given a table and its columns."""
    what: str
    parent: Place | None = None


def blame(build: Build, test: str) -> Problem:
    key, parents = _subject(build, test), build.parents(test)
    rule = rule_of(build, test, key)
    if rule and (problem := _Tracer(build, test, rule).trace(key, rule.columns)):
        return problem
    count = build.results[test].failures
    if build.kind(test) == "unit_test":
        return problem_at(
            build, key, test, "failed_test", f"The unit test {build.name(test)} fails: {build.error(test)}"
        )
    is_data = bool(parents) and all(map(build.is_data, parents))
    if not is_data and not rule and (problem := _multiplying_join(build, key, test)):
        problem.diagnoses[0].blame = "data" if problem.is_data else "unknown"
        return problem
    if not is_data and not rule and (problem := _rows_behind(build, test)):
        return problem
    cause = f"The test {build.name(test)} finds {counted(count or 0, 'row')}"
    cause += "." if is_data else ", and their lineage doesn't show whether the code or the data is at fault."
    problem = problem_at(
        build,
        key,
        test,
        "bad_source_data" if is_data else "failed_test",
        cause,
        "data" if is_data else "unknown",
    )
    problem.diagnoses[0].source = build.name(key) if is_data else None
    _show_test_rows(build, problem, test)
    return problem


def _subject(build: Build, test: str) -> str:
    node = build.nodes[test]
    tested = tested_node(node, build.nodes) if node.get("test_metadata") else None
    return tested or next(iter(build.parents(test)), test)


def _uniqueness(columns: list[str]) -> Rule:
    return Rule("unique", columns, _repeated, "with a repeated {}")


def rule_of(build: Build, test: str, key: str) -> Rule | None:
    generic = build.nodes[test].get("test_metadata") or {}
    kind, arguments, table = generic.get("name"), generic.get("kwargs", {}), build.table(key)
    listed = texts(arguments.get(COMPOSITE_KEY_ARGUMENTS.get(kind or "", "column_name")))
    columns = [name.strip('"').lower() for name in listed]
    if not table or not columns or not all(map(table.column, columns)):
        return None
    if kind == "unique" or kind in COMPOSITE_KEY_ARGUMENTS:
        return _uniqueness(columns)
    if kind == "not_null":
        return Rule(kind, columns, lambda _, names: f"{names[0]} IS NULL", "with no {}")
    if kind == "accepted_values" and isinstance(values := arguments.get("values"), list):
        allowed = ", ".join(text_literal(str(value), build.dialect) for value in values)
        return Rule(
            kind,
            columns,
            lambda _, names: f"{names[0]} NOT IN ({allowed})",
            "whose {} isn't an accepted value",
        )
    if kind == "relationships":
        parent = next((other for other in build.parents(test) if other != key), key)
        return _reference(build, columns, (parent, str(arguments.get("field")).strip('"').lower()))
    return None


def _reference(build: Build, columns: list[str], parent: Place) -> Rule | None:
    table, key = build.table(parent[0]), stored_column(build, *parent)
    if table is None:
        return None
    known = f"SELECT {key} FROM {table.sql} WHERE {key} IS NOT NULL"
    what = f"whose {{}} isn't in {build.name(parent[0])}.{parent[1]}"
    return Rule("relationships", columns, lambda _, names: f"{names[0]} NOT IN ({known})", what, parent)


def _repeated(table: str, names: list[str]) -> str:
    listed = ", ".join(names)
    return f"({listed}) IN (SELECT {listed} FROM {table} AS every_row GROUP BY {listed} HAVING count(*) > 1)"


def breaches(build: Build, rule: Rule, rows: Rows | None, columns: list[str]) -> int | None:
    if rows is None or not set(columns) <= rows.by_name.keys():
        return None
    condition = rule.breach(rows.sql, [quote(rows.by_name[name].name) for name in columns])
    return build.count(f"SELECT 1 FROM {rows.sql} AS bad WHERE {condition}")


class _Tracer:
    def __init__(self, build: Build, test: str, rule: Rule) -> None:
        self.build, self.test, self.rule = build, test, rule
        self.tested = _subject(build, test)

    def trace(self, key: str, columns: list[str]) -> Problem | None:
        """`key` breaks the rule in `columns`. None if nothing can be said of why."""
        build = self.build
        if build.is_data(key):
            return self._at_source(key, columns)
        lineages = [one_step(build, key, column) for column in columns]
        steps = [lineage for lineage in lineages if lineage]
        if len(steps) < len(columns):
            return None
        before = build.before(key)
        # A view reads today's sources, so if the one in the warehouse is sound, the code has changed.
        was_sound = bool(before and before.is_view and self._sources_unchanged(key)) and (
            breaches(build, self.rule, before, columns) == 0
        )
        parents = {build.owner(step.columns[0][0]) if step.is_copy else None for step in steps}
        parent = parents.pop() if len(parents) == 1 else None
        if parent and parent != key:
            names = [step.columns[0][1].lower() for step in steps]
            if self.is_broken(parent, names) and self._inherits(key, parent, names):
                if not (was_sound and build.is_data(parent)) and (problem := self.trace(parent, names)):
                    return problem
                return self._in_code(key, columns, was_sound)
        if self.rule.kind == "unique":
            return _multiplying_join(build, key, self.test) or self._in_code(key, columns, was_sound)
        if was_sound:
            return self._in_code(key, columns, True)
        return (
            self._orphans(key, steps[0])
            or self._unmatched(key, columns[0], steps[0])
            or self._unmapped(key, columns[0])
            or self._in_code(key, columns, False)
        )

    def is_broken(self, key: str, columns: list[str]) -> bool:
        table = self.build.table(key)
        return bool(table and breaches(self.build, self.rule, Rows.of(table), columns))

    def _inherits(self, key: str, parent: str, names: list[str]) -> bool:
        """A column that rightly repeats upstream, such as a foreign key, passes on no fault."""
        return (
            self.rule.kind != "unique"
            or len(names) > 1
            or not self.build.is_data(parent)
            or is_key(self.build, parent, names[0])
        )

    def _sources_unchanged(self, key: str) -> bool:
        """Seeds and tables upstream are built afresh in the copy, so they may not be what a view read."""
        build = self.build
        for other in build.ancestors(key):
            table = build.table(other)
            if table and not table.is_view and build.kind(build.owner(table) or other) != "source":
                before, now = build.before(other), Rows.of(table)
                if before is None or before.by_name.keys() != now.by_name.keys():
                    return False
                if unmatched(build, before, now, list(now.by_name)) != (0, 0):
                    return False
        return True

    def _at_source(self, key: str, columns: list[str]) -> Problem | None:
        build, rule, table = self.build, self.rule, self.build.table(key)
        if rule.parent and (parent := build.table(rule.parent[0])):
            # The rows may be sound, and their parents lost on the way to the tested table.
            chain = copies(build, parent, rule.parent[1])
            root = chain[-1:]
            at_root = _reference(build, columns, root[0]) if root else None
            if at_root and table and not breaches(build, at_root, Rows.of(table), columns):
                child = f"{build.name(key)}.{columns[0]}"
                cause = f"It lacks rows of {build.name(root[0][0])} that {child} refers to."
                rules = ((place[0], _reference(build, columns, place)) for place in reversed(chain))
                lacking = (node for node, at in rules if at and breaches(build, at, Rows.of(table), columns))
                return self._coded(next(lacking, rule.parent[0]), "dropped_rows", cause, "code")
            rule = at_root or rule
        names = [stored_column(build, key, name) for name in columns]
        condition = rule.breach(table.sql, names) if table else ""
        return bad_rows(build, key, self.test, condition, rule.what.format(", ".join(columns)))

    def _orphans(self, key: str, lineage: Lineage) -> Problem | None:
        """NULLs from a left join to a table of entities, some of which the sources lack."""
        build, reading = self.build, self.build.reading(key)
        for join in lineage.outer_joins if reading and self.rule.kind == "not_null" else ():
            pairs = join_keys(reading, join) if reading else []
            if not reading or len(pairs) != 1 or not stems(pairs[0][0].name) >= stems(pairs[0][1].name):
                continue
            left, right = (_root(build, reading, column) for column in pairs[0])
            if left and right and is_key(build, *right) and not is_key(build, *left):
                for rule in (
                    _reference(build, [left[1]], right),
                    Rule("not_null", [], self.rule.breach, self.rule.what),
                ):
                    if rule and (problem := _Tracer(build, self.test, rule)._at_source(left[0], [left[1]])):
                        return problem
        return None

    def _unmatched(self, key: str, column: str, lineage: Lineage) -> Problem | None:
        reading = self.build.reading(key)
        for join in lineage.outer_joins if reading and self.rule.kind == "not_null" else ():
            if reading and unmatched_rows(self.build, reading, join):
                cause = (
                    f"Its outer join to {join.this.alias_or_name} finds no match for some rows, which leaves "
                    f"{column} NULL. The source may lack those rows, or the join or a default be at fault."
                )
                return self._coded(key, "unmatched_join", cause, "unknown")
        return None

    def _unmapped(self, key: str, column: str) -> Problem | None:
        """For a computed column: the few source rows that it turns into a breach."""
        build, reading = self.build, self.build.reading(key)
        output = reading.output(column) if reading else None
        found = at_source(build, reading, output) if reading and output else None
        if found is None:
            return None
        condition = self.rule.breach("", [render(found[1], build.dialect)])
        what = f"from which {build.name(key)}.{column} gets a value that fails {self.rule.kind}"
        return _rare_rows(build, found, self.test, condition, what)

    def _in_code(self, key: str, columns: list[str], is_proven: bool) -> Problem:
        cause = f"It is the first model to have rows {self.rule.what.format(', '.join(columns))}."
        cause += " Its last build has none on the same sources, so its code has changed." if is_proven else ""
        return self._coded(key, "failed_test", cause, "code" if is_proven else "unknown")

    def _coded(self, key: str, kind: str, cause: str, blamed: Blame) -> Problem:
        problem = problem_at(self.build, key, self.test, kind, cause, blamed)
        problem.hint = cause
        build, rule, table = self.build, self.rule, self.build.table(self.tested)
        is_whole = not build.nodes[self.test].get("config", {}).get("where")
        # dbt's own query selects only the NULLs, and not the rest of their rows.
        if table and rule.kind == "not_null" and is_whole and not excluded_columns(build, self.tested):
            names = [stored_column(build, self.tested, name) for name in rule.columns]
            sql = f"SELECT * FROM {table.sql} AS bad WHERE {rule.breach(table.sql, names)}"
            show_rows(build, problem, sql, build.count(sql))
        else:
            _show_test_rows(build, problem, self.test)
        return problem


def is_key(build: Build, key: str, column: str) -> bool:
    """Whether a source's column is meant to identify its rows, by its tests or its name."""
    if [name.lower() for name in build.key_columns(key)] == [column]:
        return True
    words = stems(column)
    table = build.table(key)
    has_own_id = bool(table and table.column("id")) and column != "id"
    subject = words - stems("id key code number no")
    last_word = stems(build.nodes[key]["name"].rsplit("_", 1)[-1])
    return (
        subject != words
        and not has_own_id
        and subject <= stems(build.nodes[key]["name"])
        and (not subject or last_word <= subject)
    )


def _root(build: Build, reading: Reading, column: Field) -> Place | None:
    lineage = reading.lineage(column)
    chain = copies(build, *lineage.columns[0]) if lineage.is_copy else []
    return chain[-1] if chain and build.is_data(chain[-1][0]) else None


def _multiplying_join(build: Build, key: str, test: str) -> Problem | None:
    reading = build.reading(key)
    found = list(fan_outs(build, reading)) if reading else []
    if not reading or not found:
        return None
    for join in found:
        if len(join.keys) == 1 and (problem := _repeated_upstream(build, reading, join.keys[0], test)):
            return problem
    # Outer SELECTs come last, and a join in a CTE is often aggregated again.
    join = found[-1]
    hint = f"Its join to {join.name} on {join.condition or 'nothing'} fans out: a row has several matches"
    advice = f"Aggregate {join.name} first, or complete the condition."
    cause = f"{hint}, which adds {counted(join.extra_rows, 'row')}. {advice}"
    problem = problem_at(build, key, test, "fan_out", cause)
    problem.hint, problem.diagnoses[0].evidence_sql = f"{hint}.", join.evidence_sql
    return problem


def _repeated_upstream(build: Build, reading: Reading, column: Field, test: str) -> Problem | None:
    """A join is sound if its key is meant to be unique, and repeats through a fault further up."""
    lineage = reading.lineage(column)
    chain = copies(build, *lineage.columns[0]) if lineage.is_copy else []
    if not chain:
        return None
    key, name = chain[0]
    is_declared = [part.lower() for part in build.key_columns(key)] == [name]
    tracer = _Tracer(build, test, _uniqueness([name]))
    if not (is_declared or is_key(build, *chain[-1])) or not tracer.is_broken(key, [name]):
        return None
    problem = tracer.trace(key, [name])
    return problem if problem and (is_declared or problem.is_data) else None


def _rows_behind(build: Build, test: str) -> Problem | None:
    """For a test that is one condition on one model: the source rows that already meet it."""
    reading = build.reading(test)
    tree = reading.resolver.tree if reading and reading.resolver else None
    clauses = list(tree.find_all(exp.Where, exp.Having, exp.Join)) if tree else []
    if not reading or len(clauses) != 1 or isinstance(clauses[0], exp.Join):
        return None
    found = at_source(build, reading, clauses[0].this)
    if found is None:
        return None
    what = f"that the test {build.name(test)} objects to"
    problem = _rare_rows(build, found, test, render(found[1], build.dialect), what)
    explains_all = problem and (problem.diagnoses[0].row_count or 0) >= (build.results[test].failures or 0)
    return problem if explains_all else None


def _rare_rows(
    build: Build, computed: tuple[str, exp.Expr], test: str, condition: str, what: str
) -> Problem | None:
    """A wrong formula looks the same as bad rows, but takes a whole class of rows with it."""
    source, formula = computed
    problem, table = bad_rows(build, source, test, condition, what), build.table(source)
    total = build.count(f"SELECT 1 FROM {table.sql}") if problem and table else None
    # A lost branch of a CASE may take only a small class.
    most = (total or 0) // (50 if formula.find(exp.Case, exp.If) else 10)
    return problem if problem and (problem.diagnoses[0].row_count or 0) <= max(1, most) else None


def _show_test_rows(build: Build, problem: Problem, test: str) -> None:
    is_hidden = any(excluded_columns(build, parent) for parent in build.parents(test))
    if (query := build.checked(test)) and not is_hidden:
        show_rows(build, problem, query.sql, build.results[test].failures)
