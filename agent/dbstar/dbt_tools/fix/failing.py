"""For SQL whose names all bind and that the engine still fails: the expression at fault, and why."""

from __future__ import annotations

from sqlglot import exp

from dbstar.dbt_tools.fix.bad_data import show_rows, stored_column
from dbstar.dbt_tools.fix.places import line_of_column, place_error
from dbstar.dbt_tools.fix.repair import Problem, problem_at
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import copies_behind, excluded_columns
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import unwrap
from dbstar.sql.analysis.lineage import base_column, base_columns
from dbstar.sql.render import render
from dbstar_profiling.catalog import quote


def engine_error(build: Build, failed: str) -> Problem:
    key, error = failed, build.error(failed)
    part = _failing_part(build, key)
    # A view fails only when it is read, so a plain column that fails is at fault further up.
    while part and (base := base_column(*part)) and (owner := build.owner(base.table)) and owner != key:
        if not (base.table.is_view and (further := _failing_part(build, owner))):
            break
        key, part = owner, further
    if part and (problem := _text_for_number(build, key, failed, *part)):
        return problem
    problem = problem_at(build, key, failed, "sql_error", f"It doesn't build: {error}")
    diagnosis = problem.diagnoses[0]
    if key == failed:
        place_error(build, key, diagnosis)
    if part:
        _, node = part
        read = (column.name for column in node.find_all(exp.Column))
        diagnosis.column = (node.alias or next(read, "")).lower() or None
        problem.hint = f"The engine fails on {label(unwrap(node))}."
        diagnosis.cause = f"The engine fails on {label(unwrap(node))}: {error}"
        text = build.copy.texts.get(build.file(key), "")
        diagnosis.line = diagnosis.line or line_of_column(text, diagnosis.column or " ")
    return problem


def _failing_part(build: Build, key: str) -> tuple[Block, exp.Expr] | None:
    """The first output or condition that fails on its own: as it is compiled, or else as it runs."""
    reading = build.reading(key)
    if not (reading and (statement := reading.statement)):
        return None

    def fails(sql: str, names: list[str], ending: str) -> bool:
        counts = ", ".join(f"count({quote(name)})" for name in names)
        whole = f"SELECT {counts} FROM ({sql}) AS tried{ending}"
        return build.ask(statement.ctes.prefix(whole, statement.dialect)) is None

    def fails_with(block: Block, items: list[exp.Expr], ending: str) -> bool:
        select = block.select.copy()
        select.set("expressions", [item.copy() for item in items])
        for clause in ("order", "limit", "qualify", "distinct"):
            select.set(clause, None)
        return fails(render(select, statement.dialect), [item.alias for item in items], ending)

    blocks = [b for b in statement.blocks if not b.outer_columns and all(i.alias for i in b.select.selects)]
    for ending in (" LIMIT 0", ""):
        for block in (block for block in blocks if fails_with(block, block.select.selects, ending)):
            one = {"one": exp.Literal.number(1)}
            if fails(Rows(block).read(one), ["one"], ending):
                mending = (
                    c
                    for c in block.all_conditions
                    if not fails(Rows(block).without([c]).read(one), ["one"], ending)
                )
                return next(((block, condition) for condition in mending), None)
            alone = [item for item in block.select.selects if fails_with(block, [item], ending)]
            # If all fail, it is the GROUP BY that does.
            is_told_apart = len(alone) < len(block.select.selects) or len(alone) == 1
            return (block, alone[0]) if alone and is_told_apart else None
    return None


def _text_for_number(build: Build, key: str, failed: str, block: Block, node: exp.Expr) -> Problem | None:
    """A source's column that holds numbers or dates as text, where the SQL calculates with it."""
    for base in base_columns(block, node):
        chain = copies_behind(build, base) if base.column.kind == "text" else []
        if not chain or not build.is_data(chain[-1][0]) or not (table := build.table(chain[-1][0])):
            continue
        source, name = chain[-1]
        stored = stored_column(build, source, name)
        unreadable = f"TRY_CAST({stored} AS DOUBLE) IS NULL AND TRY_CAST({stored} AS TIMESTAMP) IS NULL"
        bare = f"trim({stored}, '$€£% ')"
        is_figure = f"TRY_CAST(replace({bare}, ',', '') AS DOUBLE) IS NOT NULL OR NOT ({unreadable})"
        counts = build.ask(
            f"SELECT count({stored}), count(CASE WHEN {is_figure} THEN 1 END), "
            f"count(CASE WHEN {unreadable} THEN {stored} END) FROM {table.sql}"
        )
        filled, figures, odd = map(int, counts[0]) if counts else (0, 0, 0)
        if figures * 2 <= filled:
            continue
        cause = (
            f"{build.name(source)}.{name} is text ({base.column.type}), and {build.name(key)} calculates "
            f"with it in {label(unwrap(node))}. "
        )
        cause += f"{odd:,} of its {filled:,} values can't be cast." if odd else "All its values can be cast."
        problem = problem_at(build, source, failed, "source_type", cause, "data", name)
        problem.diagnoses[0].source = build.name(source)
        if name not in excluded_columns(build, source):
            where = f"{stored} IS NOT NULL" + f" AND {unreadable}" * bool(odd)
            show_rows(build, problem, f"SELECT {stored} FROM {table.sql} WHERE {where}", odd or filled)
        return problem
    return None
