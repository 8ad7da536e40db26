"""Completing a GROUP BY. The same error comes from a lost aggregate, which this must not paper over."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokens import Token, TokenType

from dbstar.dbt_tools.fix.candidates import Candidate
from dbstar.dbt_tools.fix.names import Evidence
from dbstar.dbt_tools.fix.repair import Risk
from dbstar.dbt_tools.fix.splice import Splice
from dbstar.dbt_tools.scratch.reading import Reading, span
from dbstar.probes.reading.rows import Rows
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import has_aggregate
from dbstar.sql.analysis.lineage import base_columns
from dbstar.sql.grouping import grouping_faults, is_aggregate
from dbstar.sql.scope import Output
from dbstar_profiling.naming import names_rows, read_name
from dbstar_profiling.words import split_name

_AGGREGATE_WORDS = set(
    "total sum count cnt num number n avg average mean median min max minimum maximum first last latest "
    "earliest recent lifetime highest lowest largest smallest any".split()
)
_AFTER_GROUP = {"HAVING", "QUALIFY", "WINDOW", "ORDER BY", "LIMIT", "UNION", "EXCEPT", "INTERSECT", ";"}


def for_grouping(reading: Reading, count: Callable[[str], int | None]) -> list[Candidate] | None:
    """For SQL whose names all bind. None if every GROUP BY is complete; empty if one can't be completed."""
    for place, (select, scope) in enumerate(reading.selects):
        if (block := reading.block(place)) is None:
            continue
        expanded, sources = block.select, {source.alias for source in block.sources}
        if not any(grouping_faults(expanded, sources, reading.dialect)):
            continue
        if len(select.expressions) != len(scope.outputs) or scope.is_open:
            return []
        loose = [i for i in range(len(scope.outputs)) if _is_loose(expanded, i, sources, reading.dialect)]
        parts = [select.expressions[index] for index in loose]
        if not loose or any(is_aggregate(n, reading.dialect) for part in parts for n in part.walk()):
            return []
        edit = _completion(reading, select, loose)
        keeps_grain = _keeps_grain(block, loose, count)
        are_labels = all(_is_label(block, index, scope.outputs[index], keeps_grain) for index in loose)
        names = ", ".join(scope.outputs[i].name.lower() or f"column {i + 1}" for i in loose)
        cause = f"The GROUP BY leaves out {names}, which is selected and not aggregated."
        evidence = Evidence.FAIR if are_labels else Evidence.WEAK
        # Keys are written ahead of the aggregates, so what stands among those may have been one.
        leads = not any(map(has_aggregate, expanded.selects[: loose[-1]]))
        risk = Risk.LOW if are_labels and (leads or keeps_grain) else Risk.HIGH
        column = scope.outputs[loose[0]].name or None
        found = Candidate("group_by", f"grouping by {names}", cause, evidence, [], risk=risk, column=column)
        return [dataclasses.replace(found, edits=[edit])] if edit else []
    return None


def _is_loose(select: exp.Select, index: int, sources: set[str], dialect: str) -> bool:
    group = select.args.get("group")
    alone = exp.Select(
        expressions=[select.expressions[index].copy()], group=group.copy() if group else exp.Group()
    )
    return any(grouping_faults(alone, sources, dialect))


def _keeps_grain(block: Block, loose: list[int], count: Callable[[str], int | None]) -> bool:
    """Whether the added keys split no group, so that they are attributes of the keys already there."""
    if not block.group_keys:
        return False

    def groups(keys: list[exp.Expr]) -> int | None:
        rows = Rows(block).read({f"key_{number}": key for number, key in enumerate(keys)})
        statement = block.statement
        return count(statement.ctes.prefix(f"SELECT DISTINCT * FROM ({rows}) AS keyed", statement.dialect))

    before = groups(block.group_keys)
    after = groups([*block.group_keys, *(block.select.selects[index].unalias() for index in loose)])
    return bool(before) and before == after


def _is_label(block: Block, index: int, output: Output, keeps_grain: bool) -> bool:
    columns = list(output.projection.find_all(exp.Column))
    own_words = {word for column in columns for word in split_name(column.name)}
    words = split_name(output.name)
    if (set(words) - own_words) & _AGGREGATE_WORDS:
        return False
    is_bare = isinstance(output.projection, exp.Column)
    if (keeps_grain and is_bare) or names_rows(output.name) or read_name(output.name).is_category:
        return True
    stored = base_columns(block, block.select.selects[index])
    if not stored or any(base.column.kind in ("integer", "decimal", "float") for base in stored):
        return False
    # `max(day) as seen_on` loses its aggregate as easily as a sum does, and stands among the aggregates.
    return is_bare or not any(map(has_aggregate, block.select.selects[:index]))


def _completion(reading: Reading, select: exp.Select, loose: list[int]) -> Splice | None:
    sql = reading.sql
    anchor = select.expressions[loose[0]].find(exp.Identifier)
    tokens = _own_tokens(
        Dialect.get_or_raise(reading.dialect).tokenize(sql), span(anchor)[0] if anchor else 0
    )
    if not tokens:
        return None
    group, last = select.args.get("group"), tokens[-1]
    if group and (group.find(exp.Cube, exp.Rollup, exp.GroupingSets) or not group.expressions):
        return None
    by_position = not group or all(key.is_int for key in group.expressions)
    keys = [str(i + 1) if by_position else _as_key(sql, select.expressions[i], i) for i in loose]
    if group:
        line = sql[sql.rfind("\n", 0, last.start) + 1 : last.end + 1]
        stands_alone = len(line.split()) == 1
        separator = ",\n" + line[: len(line) - len(line.lstrip())] if stands_alone else ", "
        return Splice(last.end + 1, last.end + 1, "".join(separator + key for key in keys))
    line = sql[sql.rfind("\n", 0, tokens[0].start) + 1 : tokens[0].start]
    keyword = "GROUP BY" if sql[tokens[0].start].isupper() else "group by"
    indent = line[: len(line) - len(line.lstrip())]
    return Splice(last.end + 1, last.end + 1, f"\n{indent}{keyword} {', '.join(keys)}")


def _as_key(sql: str, projection: exp.Expr, index: int) -> str:
    value = projection.unalias()
    if isinstance(value, exp.Column):
        return sql[span(value.parts[0])[0] : span(value.parts[-1])[1]]
    return str(index + 1)


def _own_tokens(tokens: list[Token], inside: int) -> list[Token]:
    """From the SELECT whose list holds the position `inside`, to where its GROUP BY ends or would."""
    open_selects: list[int | None] = [None]
    for index, token in enumerate(tokens):
        if token.start >= inside:
            break
        if token.token_type == TokenType.L_PAREN:
            open_selects.append(None)
        elif token.token_type == TokenType.R_PAREN:
            open_selects.pop()
        elif token.token_type == TokenType.SELECT:
            open_selects[-1] = index
    start = next((index for index in reversed(open_selects) if index is not None), None)
    if start is None:
        return []
    depth = 0
    for index, token in enumerate(tokens[start:], start):
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        is_word = token.token_type not in (TokenType.STRING, TokenType.IDENTIFIER)
        if depth < 0 or (depth == 0 and is_word and token.text.upper() in _AFTER_GROUP):
            return tokens[start:index]
    return tokens[start:]
