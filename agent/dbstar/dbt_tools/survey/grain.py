"""The columns that are meant to identify a row, judged from the project, the SQL and the names."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from dbstar.dbt.manifest import texts
from dbstar.dbt_tools.survey.claims import columns_in, folded
from dbstar.dbt_tools.survey.expectation import Expectation, broken, named
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.vocabulary import is_label, is_snapshot, validity_start
from dbstar.sql.analysis.blocks import Block, Statement
from dbstar.sql.analysis.expressions import unwrap
from dbstar.sql.analysis.lineage import definition
from dbstar_profiling.joins.names import ownership
from dbstar_profiling.naming import read_names
from dbstar_profiling.profile import ColumnProfile

_OWN_NAME = 0.9
# With fewer rows, anything may be unique by luck.
_FEW_ROWS = 5
_MANY_ROWS = 50
_NEARLY = 0.02
_MAX_PARTS = 4
_ONE_ROW_PER = re.compile(
    r"\bone (?:row|record) (?:per|for each) ([\w ,]+?)(?:, with\b|[.;]|$)", re.IGNORECASE
)


@dataclass
class _Candidate:
    columns: list[str]
    why: str
    tolerance: float = 0
    """Up to this share of repeats, it is still the intended key, and the repeats are a fault."""
    is_declared: bool = False
    is_guess: bool = False


def tested_keys(subject: Subject) -> list[list[str]]:
    claims = (claim for claim in subject.node.claims if claim.kind == "unique" and claim.is_enabled)
    return [key for claim in claims if (key := subject.stored(claim.columns))]


def find_keys(subject: Subject) -> list[Expectation]:
    """The intended grain first, whether or not it holds; then other identifiers of the same rows."""
    found: list[Expectation] = []
    tried: dict[frozenset[str], float] = {}
    for candidate in _candidates(subject):
        # Columns that repeat too often for one reason to explain may have a stronger one, such as a test.
        if candidate.tolerance > tried.get(folded(candidate.columns), -1):
            tried[folded(candidate.columns)] = candidate.tolerance
            if expectation := _judge(subject, candidate):
                found.append(expectation)
                break
    if found and not found[0].problem:
        others = (name for name in _own_identifiers(subject) if folded([name]) not in tried)
        judged = (
            _judge(subject, _Candidate([name], "it is named as an identifier of the rows")) for name in others
        )
        found += filter(None, judged)
    return found


def real_grain(subject: Subject, intended: list[str]) -> list[str]:
    """Where the intended key repeats, what does identify a row; empty if nothing plausible does."""
    columns = [c for c in subject.profile.columns if c.name not in intended and _may_be_part(subject, c)]
    proved = [
        key
        for key in subject.profile.keys
        if all(_column(subject, n) in columns for n in {*key} - {*intended})
    ]
    if proved:
        return proved[0]
    wider = ([*intended, column.name] for column in columns[:_MAX_PARTS])
    return next((key for key in wider if not subject.surplus(key)), [])


def _judge(subject: Subject, candidate: _Candidate) -> Expectation | None:
    columns, rows = candidate.columns, subject.rows
    if any(subject.nulls[column] == rows for column in columns):
        return None
    surplus = subject.surplus(columns)
    if not surplus:
        reason = f"{candidate.why[0].upper()}{candidate.why[1:]}, and none of the {rows:,} rows repeats it."
        return Expectation("unique", columns, reason, is_guess=candidate.is_guess)
    if surplus > candidate.tolerance * rows:
        return None
    start = f"{named(columns)} should identify a row, since {candidate.why}, but"
    return broken(
        subject,
        "unique",
        columns,
        severity="error" if candidate.is_declared else "warning",
        message=f"{start} it repeats in {surplus:,} of {rows:,} rows.",
        schema_message=f"{start} it repeats.",
        evidence=subject.repeats_sql(columns),
        rows=surplus,
    )


def _candidates(subject: Subject) -> Iterator[_Candidate]:
    yield from _declared(subject)
    tested, start = tested_keys(subject), validity_start(list(subject.names))
    identifiers = _own_identifiers(subject)
    # A tested key says what the grain is; an identifier that repeats beside it is then no fault.
    tolerance = 0 if tested or start else 1
    for name in identifiers[:1]:
        yield _Candidate([name], "it is named as the table's identifier", tolerance)
    for key in tested:
        yield _Candidate(key, "the project tests it", 1)
    if not tested and (described := _described(subject)):
        yield _Candidate(described, "the description says so", 1)
    if start:
        for name in _named_identifiers(subject)[:1]:
            yield _Candidate([name, start], "the table keeps versions of each row", 1)
    if grouped := _grouping(subject):
        yield _Candidate(grouped, "the SQL groups by it", 0.1)
    elif subject.rows >= _FEW_ROWS and not start:
        yield from (replace(candidate, is_guess=True) for candidate in _by_position(subject))


def _declared(subject: Subject) -> Iterator[_Candidate]:
    node = subject.node
    keys = [(c.get("columns") or [], c) for c in node.fields.get("constraints") or []]
    for name, column in (node.fields.get("columns") or {}).items():
        keys += [([name], constraint) for constraint in column.get("constraints") or []]
    for written, constraint in keys:
        if constraint.get("type") == "primary_key" and (key := subject.stored(columns_in(written))):
            yield _Candidate(key, "it is declared as the primary key", 1, is_declared=True)
    config = node.config
    if config.get("materialized") == "incremental" and (written_key := config.get("unique_key")):
        key = subject.stored(columns_in([written_key] if "(" in written_key else texts(written_key)))
        # The other strategies use the key to replace whole groups of rows, such as a day's.
        is_merged = config.get("incremental_strategy") == "merge"
        if key:
            yield _Candidate(key, "it is the model's unique_key", 1 if is_merged else 0.1, is_merged)


def _named_identifiers(subject: Subject) -> list[str]:
    """Such as `id`, or `order_id` in `orders`; but not `parent_order_id`."""
    scores = {
        column: ownership(name, subject.words, place == 0)
        for place, (column, name) in enumerate(subject.names.items())
        if name.is_id or (name.marker and (name.words or place == 0))
    }
    first = next(iter(subject.names))
    own = [c for c, score in scores.items() if score > _OWN_NAME or (score == _OWN_NAME and c == first)]
    # A name such as `order_number` may count a customer's orders rather than identify one.
    return [
        c
        for c in sorted(own, key=lambda c: not subject.names[c].is_id)
        if subject.names[c].is_id or c == first or _column(subject, c).role == "key"
    ]


def _own_identifiers(subject: Subject) -> list[str]:
    """In a snapshot, an identifier is unique only until a row first changes."""
    return [] if is_snapshot(list(subject.names)) else _named_identifiers(subject)


def _described(subject: Subject) -> list[str]:
    """From "One row per order." or "one row for each store and day", if each part names one column."""
    said = _ONE_ROW_PER.search(subject.node.fields.get("description") or "")
    key = []
    for part in re.split(r",? (?:and|per) |, ", said[1].lower()) if said else ():
        words = read_names([part])[part].words
        matching = [column for column, name in subject.names.items() if name.words == words]
        matching = [column for column in matching if subject.names[column].is_id] or matching
        if len(matching) != 1:
            return []
        key += matching
    return list(dict.fromkeys(key))


def _grouping(subject: Subject) -> list[str]:
    """The output columns that a GROUP BY or DISTINCT at the root of the model's rows is by."""
    top = block = Statement(subject.query).top if subject.query else None
    while block and block.keeps_rows:
        branches = block.sources[0].branches if block.sources else []
        block = branches[0] if len(branches) == 1 else None
    if top is None or block is None or block.has_subtotals:
        return []
    if block.is_grouped:
        keys = block.group_keys
    else:
        on = block.select.args["distinct"].args.get("on")
        keys = [block.resolve(item) for item in (list(on.flatten()) if on else block.select.selects)]
    outputs = {_written_in(block, top, item): item.alias_or_name for item in reversed(top.select.selects)}
    if not keys or any(key not in outputs for key in keys):
        return []
    columns = subject.stored([outputs[key] for key in keys])
    # A name is grouped by only so that it can be shown beside its identifier.
    essential = [column for column in columns if not is_label(subject.names[column])]
    if (
        essential != columns
        and any(subject.names[c].marker for c in essential)
        and not subject.surplus(essential)
    ):
        columns = essential
    return columns if len(columns) <= _MAX_PARTS or block.is_grouped else []


def _written_in(target: Block, block: Block, item: exp.Expr) -> exp.Expr | None:
    value: exp.Expr | None = unwrap(item)
    while value is not None and block is not target:
        source = block.statement.source_of(value)
        if source is None or len(source.branches) != 1:
            return None
        block = source.branches[0]
        value = definition(source, block, value.name)
    return value


def _by_position(subject: Subject) -> Iterator[_Candidate]:
    """People put a table's key first."""
    columns, rows = subject.profile.columns, subject.rows
    first, name = columns[0], subject.names[columns[0].name]
    nearly = _NEARLY if rows >= _MANY_ROWS else 0
    is_named = name.marker or (first.kind == "text" and ownership(name, subject.words, True) >= 0.7)
    if is_named and first.role != "measure" and not is_label(name) and not first.looks_personal:
        yield _Candidate([first.name], "it is an identifier and the first column", nearly)
    elif first.kind == "date" and not any(other.is_id for other in subject.names.values()):
        yield _Candidate([first.name], "it is a date and the first column", nearly)
    for column in columns:
        if subject.names[column.name].marker in ("pk", "sk") and [column.name] in subject.profile.keys:
            yield _Candidate([column.name], "it is named as a key")
    leading = [
        [column.name for column in columns[:size]] for size in range(2, min(len(columns), _MAX_PARTS) + 1)
    ]
    for key in (*leading, *subject.profile.keys):
        parts = [_column(subject, part) for part in key]
        if len(key) > 1 and all(_may_be_part(subject, part) for part in parts):
            # The repeats that chance alone would give, were the columns unrelated.
            expected = rows * (rows - 1) / 2 / math.prod(part.distinct_count or 1 for part in parts)
            if expected >= 2 and all(1 < (part.distinct_count or 0) <= 0.9 * rows for part in parts):
                tolerance = min(_NEARLY, expected / 20 / rows)
                yield _Candidate(
                    key, "these columns repeat alone, and chance would repeat them together", tolerance
                )


def _may_be_part(subject: Subject, column: ColumnProfile) -> bool:
    name = subject.names[column.name]
    is_ordinal = column.kind == "integer" and not name.is_measure and column.min in (0, 1)
    is_plain = column.role in ("key", "time", "category") or is_ordinal
    return is_plain and not subject.nulls[column.name] and not column.error and not is_label(name)


def _column(subject: Subject, name: str) -> ColumnProfile:
    return next(column for column in subject.profile.columns if column.name == name)
