"""The allow-list of syntax and functions."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlglot import exp

from dbstar.sql.functions import called, functions
from dbstar.sql.refusal import Refused, did_you_mean, nearest, shorten
from dbstar.sql.render import render
from dbstar_profiling.engines import ENGINES

_CLAUSES = """Select Subquery Union Except Intersect With CTE From Join Lateral Table TableAlias TableFromRows
TableSample Unnest Values Where Group Cube Rollup GroupingSets Having Qualify Order Ordered Limit LimitOptions
Offset Fetch Distinct Window WindowSpec WithinGroup Filter IgnoreNulls RespectNulls Pivot PivotAlias PivotAny
UnpivotColumns Connect Prior ConnectByRoot MatchRecognize MatchRecognizeMeasure HistoricalData
SemanticView"""
_VALUES = """Column PositionalColumn Pseudocolumn Identifier Star Columns Alias Var Literal Null Boolean
HexString BitString ByteString RawString National Interval IntervalSpan DataType DataTypeParam ColumnDef Tuple
Array Struct Map ToMap StarMap VarMap PropertyEQ Kwarg Lambda Comprehension Bracket Slice Dot Paren JSONPath
JSONPathKey JSONPathRoot JSONPathSubscript JSONPathWildcard JSONPathRecursive JSONPathSlice JSONKeyValue"""
_OPERATORS = """And Or Not EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ Is In Between Like ILike Glob SimilarTo
Escape Any All Exists Add Sub Mul Div IntDiv Mod Pow Neg Abs DPipe BitwiseAnd BitwiseOr BitwiseXor BitwiseNot
BitwiseLeftShift BitwiseRightShift Distance AtTimeZone Collate Case If Cast TryCast Extract JSONExtract
JSONExtractScalar RegexpLike RegexpILike RegexpFullMatch ArrayOverlaps ArrayContainsAll ArrayContainedBy
StartsWith Factorial Concat ParseJSON Substring StrPosition Trim Overlay GroupConcat GetExtract CurrentDate
NthValue CurrentTime CurrentTimestamp Localtime Localtimestamp"""
_ALLOWED = frozenset(f"{_CLAUSES} {_VALUES} {_OPERATORS}".split())
_REASONS = {
    "Into": "SELECT ... INTO creates a table; remove the INTO.",
    "Lock": "FOR UPDATE locks rows; remove it.",
    "Placeholder": "Bind parameters aren't allowed; write the value itself.",
    "Parameter": "Variables and stages aren't allowed; write the value or the table itself.",
    "DynamicIdentifier": "IDENTIFIER(...) hides what is read; write the name itself.",
}
# Text that sqlglot writes out as it stands, with no quoting.
_BARE_NAME = re.compile(r"[^\W\d][\w$]*")
_ROW_PATTERN = re.compile(r"([\w\s+*?|(){},^$]|-(?!-))*")
_BARE_WORDS = re.compile(r"[\w$ ]*")


def check_safety(tree: exp.Query, dialect: str, udfs: Sequence[str], *, typed: bool = False) -> None:
    """Raise Refused at the first thing not on the lists.

    A `typed` tree is about to be translated; the functions that sqlglot knows are judged in the translation.
    """
    for node in tree.walk():
        kind = type(node).__name__
        if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows):
            _check_source(node, dialect, udfs)
        elif isinstance(node, exp.Anonymous):
            if not _is_source(node):
                _check_call(node, dialect, udfs)
        elif isinstance(node, exp.Identifier):
            if not node.quoted and not _BARE_NAME.fullmatch(node.name):
                raise Refused(
                    "guard", f"{shorten(node.name)} isn't a plain name; put it in double quotes.", node
                )
        elif isinstance(node, exp.Var):
            if not (_ROW_PATTERN if node.arg_key == "pattern" else _BARE_WORDS).fullmatch(node.name):
                raise Refused("guard", f"{shorten(node.name)} isn't allowed here.", node)
        elif isinstance(node, exp.Query) and node.find_ancestor(exp.Lambda, exp.Comprehension):
            raise Refused("guard", "A subquery inside a lambda isn't allowed; compute it outside.", node)
        elif typed and isinstance(node, exp.Func):
            if functions(dialect).unsafe.fullmatch(called(node)):
                raise _unsafe(called(node), node)
        elif kind not in _ALLOWED and not _is_also_allowed(node, dialect):
            shown = shorten(render(node, dialect) or kind)
            raise Refused("guard", _REASONS.get(kind, f"Only a plain SELECT may run; remove {shown}."), node)


def position(node: exp.Expr) -> int | None:
    """The N of DuckDB's #N or Snowflake's $N."""
    numbered = isinstance(node, exp.PositionalColumn | exp.Parameter) and isinstance(node.this, exp.Literal)
    return int(node.name) if numbered and re.fullmatch(r"[0-9]{1,6}", node.name) else None


def unchain_calls(tree: exp.Query, udfs: Sequence[str]) -> None:
    """Write DuckDB's `x.f(y)` as `f(x, y)`, so that `x` can't be a schema holding a macro named `f`."""
    for dot in reversed(list(tree.find_all(exp.Dot))):
        call = dot.expression
        if isinstance(call, exp.Anonymous) and not _is_udf(call, udfs):
            names = _names(dot.this)
            subject = dot.this
            if names and len(names) <= 4:
                subject = exp.Column(
                    **dict(zip(("this", "table", "db", "catalog"), names[::-1], strict=False))
                )
            call.set("expressions", [subject, *call.expressions])
            dot.replace(call)


def _is_also_allowed(node: exp.Expr, dialect: str) -> bool:
    if isinstance(node, exp.CurrentUser | exp.CurrentRole):
        return ENGINES[dialect].knows_user
    return ENGINES[dialect].positional_columns and position(node) is not None


def _is_source(node: exp.Expr) -> bool:
    return node.arg_key == "this" and isinstance(node.parent, exp.Table | exp.Lateral | exp.TableFromRows)


def _check_source(node: exp.Expr, dialect: str, udfs: Sequence[str]) -> None:
    source = node.this
    if (
        isinstance(node, exp.Table)
        and all(isinstance(part, exp.Identifier) for part in node.parts)
        and source
    ):
        return
    if isinstance(node, exp.Table) and isinstance(source, exp.SemanticView) and not node.db:
        return
    if isinstance(node, exp.Lateral) and isinstance(source, exp.Query | exp.Unnest | exp.TableFromRows):
        return
    call = source.expression if isinstance(source, exp.Dot) else source
    if isinstance(call, exp.Anonymous) and _is_udf(call, udfs):
        return
    known = functions(dialect).tables
    if call is source and source and called(call) in known and not _qualifiers(call) and not _is_quoted(call):
        return
    shown = shorten(render(source or node, dialect))
    raise Refused(
        "guard",
        f"Reading from {shown} isn't allowed; read a table by its name, or use {', '.join(known)}.",
        node,
    )


def _check_call(call: exp.Anonymous, dialect: str, udfs: Sequence[str]) -> None:
    known, qualifiers = functions(dialect), _qualifiers(call)
    plain = not qualifiers and not _is_quoted(call)
    if (plain and called(call) in known.callable) or _is_udf(call, udfs):
        return
    name = shorten(".".join([*qualifiers, called(call)]))
    if known.unsafe.fullmatch(name):
        raise _unsafe(name, call)
    near = nearest(name, sorted(known.callable)) if plain else []
    advice = did_you_mean(near) if near else "; a UDF must be named in the access.functions setting."
    raise Refused("unknown_function", f"{name} isn't a known {ENGINES[dialect].title} function{advice}", call)


def _unsafe(name: str, node: exp.Expr) -> Refused:
    return Refused(
        "guard", f"{name} isn't allowed: it has side effects or reaches beyond the permitted tables.", node
    )


def _is_quoted(call: exp.Expr) -> bool:
    return isinstance(call.this, exp.Identifier) and bool(call.this.quoted)


def _is_udf(call: exp.Anonymous, udfs: Sequence[str]) -> bool:
    """A setting allows a name exactly as qualified: `f` doesn't allow another schema's `f`."""
    written = ".".join([*_qualifiers(call), call.name]).lower()
    return any(written == name.replace('"', "").lower() for name in udfs)


def _qualifiers(call: exp.Expr) -> list[str]:
    parent, found = call.parent, []
    if isinstance(parent, exp.Dot) and call.arg_key == "expression":
        found = [name.name for name in _names(parent.this)] or ["(...)"]
        call, parent = parent, parent.parent
    if isinstance(parent, exp.Table | exp.Column) and call.arg_key == "this":
        found = [parent.text(key) for key in ("catalog", "db", "table") if parent.args.get(key)] + found
    return found


def _names(node: exp.Expr) -> list[exp.Expr]:
    """The parts of a dotted name; none if the node is anything else."""
    parts: Sequence[exp.Expr] = [node]
    if isinstance(node, exp.Column):
        parts = node.parts
    elif isinstance(node, exp.Dot):
        parts = [*(_names(node.this) or [node]), node.expression]
    return list(parts) if all(isinstance(part, exp.Identifier) for part in parts) else []
