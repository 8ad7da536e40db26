"""Follows a failed test up the column's lineage, to tell bad source rows from broken code."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from dbstar.dbt.manifest import COMPOSITE_KEY_ARGUMENTS, tested_node, texts
from dbstar.dbt_tools.compare.rows import Pair
from dbstar.dbt_tools.fix.bad_data import bad_rows, show_rows, stored_column
from dbstar.dbt_tools.fix.evidence import failed_unit_test, show_test_rows, tested_columns
from dbstar.dbt_tools.fix.places import line_with
from dbstar.dbt_tools.fix.pushdown import at_source
from dbstar.dbt_tools.fix.repair import UNTRACED, Problem, problem_at
from dbstar.dbt_tools.fix.result import Blame
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import Place, copied, copies, copies_behind, excluded_columns, value_in
from dbstar.dbt_tools.scratch.sandbox import Rows
from dbstar.probes.joins.links import End, links
from dbstar.probes.joins.multiplying import multiplied
from dbstar.probes.probe import CannotTell
from dbstar.probes.reading.rows import Rows as BlockRows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Source
from dbstar.sql.analysis.lineage import BaseColumn, Origin, optional_sources
from dbstar.sql.render import render
from dbstar_profiling.catalog import QueryError, quote, text_literal
from dbstar_profiling.words import counted, stems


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
        return failed_unit_test(build, test, key)
    is_data = bool(parents) and all(map(build.is_data, parents))
    if not is_data and not rule and (problem := _multiplying_join(build, key, test, [])):
        problem.diagnoses[0].blame = "data" if problem.is_data else "unknown"
        return problem
    if not is_data and not rule and (problem := _rows_behind(build, test)):
        return problem
    cause = f"The test {build.name(test)} finds {counted(count or 0, 'row')}"
    cause += "." + UNTRACED * (not is_data)
    problem = problem_at(
        build,
        key,
        test,
        "bad_source_data" if is_data else "failed_test",
        cause,
        "data" if is_data else "unknown",
    )
    problem.diagnoses[0].source = build.name(key) if is_data else None
    problem.diagnoses[0].column = (
        next(iter(rule.columns if rule else tested_columns(build, test)), "").lower() or None
    )
    show_test_rows(build, problem, test, key)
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
        values = [value for column in columns if (value := value_in(build, key, column))]
        if len(values) < len(columns):
            reading = build.reading(key) if build.kind(key) == "model" else None
            # A union has no one value, and may still be the first model to break the rule.
            if not (reading and all(map(reading.output, columns))):
                return None
        bases = [base for value in values if (base := copied(value))]
        before = build.before(key)
        # A view reads today's sources, so if the one in the warehouse is sound, the code has changed.
        was_sound = bool(before and before.is_view and self._sources_unchanged(key)) and (
            breaches(build, self.rule, before, columns) == 0
        )
        parents = {build.owner(base.table) for base in bases}
        parent = parents.pop() if len(parents) == 1 and len(bases) == len(columns) else None
        if parent and parent != key:
            names = [base.column.name.lower() for base in bases]
            if self.is_broken(parent, names) and self._inherits(key, parent, names):
                if not (was_sound and build.is_data(parent)) and (problem := self.trace(parent, names)):
                    return problem
                return self._in_code(key, columns, was_sound)
        if self.rule.kind == "unique":
            return _multiplying_join(build, key, self.test, columns) or self._in_code(key, columns, was_sound)
        if was_sound:
            return self._in_code(key, columns, True)
        value = values[0] if values else None
        optional = (
            optional_sources(value.block, value.expression) if value and self.rule.kind == "not_null" else []
        )
        return (
            self._orphans(optional)
            or self._unmatched(key, columns[0], optional)
            or self._unmapped(key, columns[0], value)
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
                if Pair(build, before, now).unmatched(list(now.by_name)) != (0, 0):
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
                return self._coded(
                    next(lacking, rule.parent[0]), "dropped_rows", cause, "code", rule.parent[1]
                )
            rule = at_root or rule
        names = [stored_column(build, key, name) for name in columns]
        condition = rule.breach(table.sql, names) if table else ""
        return bad_rows(build, key, self.test, condition, rule.what.format(", ".join(columns)), columns[0])

    def _orphans(self, optional: list[Source]) -> Problem | None:
        """NULLs from a left join to a table of entities, some of which the sources lack."""
        build = self.build
        for pairs in map(_join_keys, optional):
            if len(pairs) != 1 or not stems(pairs[0][0].expression.name) >= stems(
                pairs[0][1].expression.name
            ):
                continue
            left, right = (_root(build, end.origin.base) for end in pairs[0])
            if left and right and is_key(build, *right) and not is_key(build, *left):
                for rule in (
                    _reference(build, [left[1]], right),
                    Rule("not_null", [], self.rule.breach, self.rule.what),
                ):
                    if rule and (problem := _Tracer(build, self.test, rule)._at_source(left[0], [left[1]])):
                        return problem
        return None

    def _unmatched(self, key: str, column: str, optional: list[Source]) -> Problem | None:
        for source in optional:
            rows, statement = BlockRows(source.block), source.block.statement
            joined = rows.read({"row_id": rows.row_id((), source)})
            lacking = f"SELECT 1 FROM ({joined}) AS joined WHERE row_id IS NULL"
            if self.build.count(statement.ctes.prefix(lacking, statement.dialect)):
                cause = (
                    f"Its outer join to {source.alias.lower()} finds no match for some rows, which leaves "
                    f"{column} NULL. The source may lack those rows, or the join or a default be at fault."
                )
                return self._coded(key, "unmatched_join", cause, "unknown", column)
        return None

    def _unmapped(self, key: str, column: str, value: Origin | None) -> Problem | None:
        """For a computed column: the few source rows that it turns into a breach."""
        build = self.build
        found = at_source(build, value.block, value.expression) if value else None
        if found is None:
            return None
        condition = self.rule.breach("", [render(found[1], build.dialect)])
        what = f"from which {build.name(key)}.{column} gets a value that fails {self.rule.kind}"
        return _rare_rows(build, found, self.test, condition, what)

    def _in_code(self, key: str, columns: list[str], is_proven: bool) -> Problem:
        cause = f"It is the first model to have rows {self.rule.what.format(', '.join(columns))}."
        cause += " Its last build has none on the same sources, so its code has changed." if is_proven else ""
        return self._coded(key, "failed_test", cause, "code" if is_proven else "unknown", columns[0])

    def _coded(self, key: str, kind: str, cause: str, blamed: Blame, column: str) -> Problem:
        problem = problem_at(self.build, key, self.test, kind, cause, blamed, column)
        problem.hint = cause
        build, rule, table = self.build, self.rule, self.build.table(self.tested)
        is_whole = not build.nodes[self.test].get("config", {}).get("where")
        # dbt's own query selects only the NULLs, and not the rest of their rows.
        if table and rule.kind == "not_null" and is_whole and not excluded_columns(build, self.tested):
            names = [stored_column(build, self.tested, name) for name in rule.columns]
            sql = f"SELECT * FROM {table.sql} AS bad WHERE {rule.breach(table.sql, names)}"
            show_rows(build, problem, sql, build.count(sql))
        else:
            show_test_rows(build, problem, self.test, self.tested)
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


def _root(build: Build, base: BaseColumn | None) -> Place | None:
    chain = copies_behind(build, base)
    return chain[-1] if chain and build.is_data(chain[-1][0]) else None


def _join_keys(source: Source) -> list[tuple[End, End]]:
    """What ties a joined source to those before it, with its own side second."""
    return [pair for link in links(source.block) if link.sources[1] is source for pair in link.pairs]


def _multiplying_join(build: Build, key: str, test: str, columns: list[str]) -> Problem | None:
    reading = build.reading(key)
    if not (reading and reading.statement):
        return None
    try:
        found = list(multiplied(reading.statement, columns, build.warehouse.fetch))
    except (CannotTell, QueryError):
        return None
    for ends in (fault.link.pairs for fault in found if fault.link):
        if len(ends) == 1 and (problem := _repeated_upstream(build, ends[0][1].origin.base, test)):
            return problem
    if not found:
        return None
    fault = found[0]
    name = (fault.link.sources[1] if fault.link else fault.source.block.sources[-1]).alias.lower()
    pairs = (f"{_written(far)} = {_written(near)}" for near, far in (fault.link.pairs if fault.link else ()))
    hint = f"Its join to {name} on {' and '.join(pairs) or 'no key'} fans out: a row has several matches"
    advice = f"Aggregate {name} first, or complete the condition."
    cause = f"{hint}, which adds {counted(fault.extra_rows, 'row')}. {advice}"
    problem = problem_at(build, key, test, "fan_out", cause, column=next(iter(columns), None))
    source = build.copy.texts.get(build.file(key), "")
    problem.diagnoses[0].line = line_with(source, rf"\bjoin\s+(?:[^\n]*\s)?{re.escape(name)}\b")
    problem.hint, problem.diagnoses[0].evidence_sql = f"{hint}.", fault.evidence_sql
    return problem


def _written(end: End) -> str:
    return f"{end.source.alias}.{label(end.expression)}".lower()


def _repeated_upstream(build: Build, base: BaseColumn | None, test: str) -> Problem | None:
    """A join is sound if its key is meant to be unique, and repeats through a fault further up."""
    chain = copies_behind(build, base)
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
    blocks = reading.statement.blocks if reading and reading.statement else []
    clauses = [(block, clause) for block in blocks for clause in block.find(exp.Where, exp.Having, exp.Join)]
    if len(clauses) != 1 or isinstance(clauses[0][1], exp.Join):
        return None
    found = at_source(build, clauses[0][0], clauses[0][1].this)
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
    column = next((read.name for read in formula.find_all(exp.Column)), None)
    problem, table = bad_rows(build, source, test, condition, what, column), build.table(source)
    total = build.count(f"SELECT 1 FROM {table.sql}") if problem and table else None
    # A lost branch of a CASE may take only a small class.
    most = (total or 0) // (50 if formula.find(exp.Case, exp.If) else 10)
    return problem if problem and (problem.diagnoses[0].row_count or 0) <= max(1, most) else None
