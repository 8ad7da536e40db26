"""One column read in place of another that the question names."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import Asked
from dbstar.probes.joins.relations import is_own_id, name_of, named_table
from dbstar.probes.probe import Context, Probe
from dbstar.probes.question.touched import VAGUE, touched
from dbstar.sql.analysis.expressions import unwrap
from dbstar.sql.analysis.lineage import BaseColumn, base_column
from dbstar_profiling.find.english import FUNCTION_WORDS
from dbstar_profiling.months import MONTH_NUMBERS
from dbstar_profiling.naming import names_identifier
from dbstar_profiling.words import singulars, split_name, stem, stems, word_forms

Swap = tuple[str, BaseColumn, BaseColumn]
"""The question's words, the column that they name, and the one that is read."""

# The two ends of a journey or a transfer: how columns name each, and how questions do.
_ENDS = (
    (stems("source src origin from departure sender"), r"\b(depart\w*|leav\w+|originat\w+|out of|sent by)\b"),
    (
        stems("dest destination to arrival recipient"),
        r"\b(arriv\w+|land(s|ed|ing)?|into|destin\w+|sent to)\b",
    ),
)
_MOST_TABLES = 200
_WHEN = rf"((in|on|during|since|before|after|between) (\d|q\d|({'|'.join(MONTH_NUMBERS)})\b)|(last|this) )"


def subjects(context: Context) -> list[Asked]:
    return [context.asked] if context.asked and context.query.tables else []


def examine(context: Context, asked: Asked) -> Iterator[Finding]:
    shown = _shown(context)
    swaps = [*_roles(context, asked), *_namesakes(context, asked, shown), *_outputs(context, asked, shown)]
    for said, meant, read in swaps[:1]:
        message = f'The question says "{said}", which suggests {meant}, but the query reads {read}.'
        yield context.finding("warning", None, message)


def _shown(context: Context) -> list[BaseColumn]:
    """The table columns that the result gives as they are."""
    top = context.statement.top or context.statement.block_of(
        next(context.statement.root.find_all(exp.Select))
    )
    items = [unwrap(item) for item in top.select.selects] if top else []
    return [base for item in items if top and (base := base_column(top, item))]


def _unread(context: Context, beside: BaseColumn) -> list[BaseColumn]:
    read = touched(context).columns
    return [other for other in context.readable(beside.table) if other.column.name.lower() not in read]


def _roles(context: Context, asked: Asked) -> Iterator[Swap]:
    """Of two columns that hold the same kind of thing in different roles, the one not named is read."""
    values = {literal.name.lower() for literal in context.query.tree.find_all(exp.Literal)}
    for table in context.query.tables:
        columns = [BaseColumn(table, column) for column in table.columns]
        for read in (base for base in columns if base.column.name.lower() in touched(context).columns):
            for other in _unread(context, read):
                said = _role_named(asked, other, read) if _are_twins(context, read, other) else None
                if not said or said in values:
                    continue
                if _has_no_role(read, other) or not _role_named(asked, read, other):
                    yield said, other, read


def _has_no_role(read: BaseColumn, other: BaseColumn) -> bool:
    """`student_id` beside `liked_id` has no role in its name, so that naming students says nothing for it."""
    return split_name(other.column.name)[0].endswith("ed") and len(name_of(read).words) == 1


def _are_twins(context: Context, read: BaseColumn, other: BaseColumn) -> bool:
    first, second = name_of(read), name_of(other)
    if read.column.kind != other.column.kind or first.marker != second.marker or is_own_id(read):
        return False
    if len(first.words) == len(second.words) > 1:
        return sum(a != b for a, b in zip(first.words, second.words, strict=True)) == 1
    is_end = all(any(set(name.words) & words for words, _ in _ENDS) for name in (first, second))
    targets = [named_table(context, base) for base in (read, other)]
    refer_alike = targets[0] is targets[1] or all(target in (None, read.table) for target in targets)
    return is_end or (first.is_id and refer_alike)


def _role_named(asked: Asked, base: BaseColumn, twin: BaseColumn) -> str | None:
    """The question's words for what sets a column apart from its twin."""
    apart = [word for word in split_name(base.column.name) if word not in split_name(twin.column.name)]
    for words, pattern in _ENDS:
        if words.intersection(map(stem, apart)):
            return asked.says(pattern) or next((w for w in apart if len(w) > 4 and w in asked.words), None)
    table = word_forms(base.table.parts[-1])
    telling = [word for word in apart if word not in table and word.isalpha() and stem(word) not in VAGUE]
    telling = [word for word in telling if word not in FUNCTION_WORDS]
    # The `States` of `United States` names no column.
    common = [word for word in asked.words if not re.search(rf"[A-Z]\w+ {word.title()}\b", asked.written[1:])]
    is_named = telling and all(any(word in singulars(said) for said in common) for word in telling)
    shared = [word for word in name_of(base).words if word in name_of(twin).words]
    if not is_named:
        return None
    # People say "bedrooms" for `bedroom_count`, and "shipped in May" for `shipped_date`.
    is_dated = base.column.kind in ("date", "timestamp") and asked.says(rf"\b{telling[-1]} {_WHEN}")
    is_whole = is_dated or shared[-1:] == ["count"] or all(map(asked.has_stem, shared[-1:]))
    return " ".join(telling) if is_whole else None


def _namesakes(context: Context, asked: Asked, shown: list[BaseColumn]) -> Iterator[Swap]:
    """`name` is given for "the name of the song", beside a `song_name`."""
    for read in shown:
        words = split_name(read.column.name)
        for other in _unread(context, read):
            owner, *rest = split_name(other.column.name) or [""]
            if rest == words and owner.isalpha() and owner not in word_forms(read.table.parts[-1]):
                what = " ".join(map(re.escape, words))
                link = r"s?( and(?:(?! (of|for) )[\w ]){1,30})? (of|for)( all| the| each)* "
                if said := asked.says(rf"\b({owner} {what}|{what}{link}{owner})s?\b"):
                    yield said, other, read


def _outputs(context: Context, asked: Asked, shown: list[BaseColumn]) -> Iterator[Swap]:
    """The question asks for a column by name, and the result gives one that it never mentions."""
    catalog = context.warehouse.catalog()
    names = {base: base.column.name for base in shown if not names_identifier(base.column.name)}
    unasked = [base for base, name in names.items() if not any(map(asked.has_stem, stems(name)))]
    unasked = [base for base in unasked if not stems(base.column.name) <= VAGUE]
    tables = catalog if len(catalog) <= _MOST_TABLES else context.query.tables
    for table in tables if asked.wanted and unasked else []:
        for column in table.columns:
            is_wanted = asked.place_of(column.name) in asked.wanted and not stems(column.name) <= VAGUE
            meant = BaseColumn(table, column)
            if is_wanted and not touched(context).covers(column.name) and meant in context.readable(table):
                yield " ".join(split_name(column.name)), meant, unasked[0]


PROBE = Probe("wrong_column", "The columns read are those that the question names.", subjects, examine)
