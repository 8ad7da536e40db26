"""Everything that a step's code can name: builtins, imports, and the attributes of each kind of value."""

from __future__ import annotations

import builtins
import datetime
import decimal
import difflib
import functools
import inspect
import re
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from snowflake import snowpark
from snowflake.snowpark import functions, table_function, types, window

from .session import ACTION_ADVICE, Mistake, read_table

_BUILTINS = """abs all any bool dict enumerate float int len list max min range reversed round set sorted str
sum tuple zip"""
_PYTHON_CODE = re.compile(
    r"(pandas_)?ud[ta]?f.*|sproc|vectorized|apply_?in_?pandas|map(_in_pandas)?", re.IGNORECASE
)
_OUTSIDE = re.compile(r"ai_.*|fl_.*|model|service|prompt|system_reference|to_file|build_stage_file_url")
_ACTIONS = re.compile(
    r"(collect|show|count|first|take|head|describe|explain|write|cache|save|copy|create|to(pandas|arrow|local|polars)"
    r"|print|update|delete|merge|droptable|corr|cov|crosstab|approxquantile|randomsplit).*"
)
_DATAFRAME = """agg alias col columns cross_join cube distinct drop drop_duplicates dropna except_ fillna
filter flatten group_by group_by_grouping_sets intersect join join_table_function limit minus na
natural_join order_by pivot rename replace rollup sample select select_expr sort subtract to_df union
union_all union_all_by_name union_by_name unpivot where with_column with_column_renamed with_columns"""
_COLUMN = """alias as_ asc asc_nulls_first asc_nulls_last astype between bitand bitor bitxor cast collate
contains desc desc_nulls_first desc_nulls_last else_ endswith eq_null_safe equal_nan equal_null get_field
get_item get_name in_ is_not_null is_null isin like name otherwise over regexp rlike startswith substr
substring try_cast when within_group"""
_WINDOW = (
    "current_row order_by partition_by range_between rows_between unbounded_following unbounded_preceding"
)
_DATE = "date day days fromisoformat isoformat month replace strftime strptime weekday year"
_ATTRIBUTES: dict[type, list[str]] = {
    kind: names.split()
    for kind, names in (
        (snowpark.Session, "create_dataframe range sql table"),
        (snowpark.DataFrame, _DATAFRAME),
        (snowpark.Column, _COLUMN),
        (snowpark.RelationalGroupedDataFrame, "agg avg count max mean median min pivot sum"),
        (snowpark.DataFrameNaFunctions, "drop fill replace"),
        (table_function.TableFunctionCall, "alias as_ over"),
        (window.Window, _WINDOW),
        (window.WindowSpec, _WINDOW),
        (datetime.date, _DATE),
        (datetime.timedelta, "days"),
        # Not `format`, which reads attributes.
        (str, "endswith join lower removeprefix removesuffix replace split startswith strip title upper"),
        (list, "append extend index"),
        (dict, "get items keys values"),
    )
}


def _plain(name: str) -> str:
    """Snowpark spells most methods both as group_by and as groupBy."""
    return name.replace("_", "").lower()


def _is_function(name: str, value: Any) -> bool:
    module = getattr(value, "__module__", "")
    own = module == functions.__name__ or module.startswith("snowflake.snowpark._functions")
    barred = name.startswith("_") or _PYTHON_CODE.fullmatch(name) or _OUTSIDE.fullmatch(name)
    return inspect.isfunction(value) and own and not barred


def _is_type(name: str, value: Any) -> bool:
    return not name.startswith("_") and inspect.isclass(value) and issubclass(value, types.DataType)


_F = SimpleNamespace(**{name: value for name, value in vars(functions).items() if _is_function(name, value)})
_T = SimpleNamespace(
    **{name: value for name, value in vars(types).items() if _is_type(name, value)},
    StructField=types.StructField,
)
_SNOWPARK = SimpleNamespace(
    functions=_F,
    types=_T,
    window=SimpleNamespace(Window=window.Window),
    Window=window.Window,
    GroupingSets=snowpark.GroupingSets,
    # Only ever written in annotations, which aren't evaluated.
    **dict.fromkeys(("Session", "DataFrame", "Column")),
)
_MODULES = SimpleNamespace(
    snowflake=SimpleNamespace(snowpark=_SNOWPARK),
    datetime=SimpleNamespace(date=datetime.date, datetime=datetime.datetime, timedelta=datetime.timedelta),
    decimal=SimpleNamespace(Decimal=decimal.Decimal),
    functools=SimpleNamespace(reduce=functools.reduce),
)


def attribute(owner: Any, name: str) -> Any:
    """Stands in for every `owner.name` in the code."""
    if isinstance(owner, SimpleNamespace):
        if name not in vars(owner):
            raise unknown(name, vars(owner))
        return vars(owner)[name]
    kind = owner if isinstance(owner, type) else type(owner)
    allowed = [item for base, names in _ATTRIBUTES.items() if issubclass(kind, base) for item in names]
    is_frame = isinstance(owner, snowpark.DataFrame)
    if isinstance(owner, snowpark.Session) and name == "table":
        return functools.partial(read_table, owner)
    if _plain(name) in map(_plain, allowed) and (hasattr(kind, name) or not is_frame):
        return getattr(owner, name)
    if is_frame and not hasattr(kind, name) and name.upper() in owner.columns:
        return owner.col(name)
    if is_frame and _ACTIONS.fullmatch(_plain(name)):
        hint = ' To count rows, use .agg(F.count("*").alias("n")).' if name == "count" else ""
        raise Mistake(f"{name} is an action; {ACTION_ADVICE}.{hint}")
    if issubclass(kind, datetime.date) and name in ("today", "now", "utcnow"):
        raise Mistake(f"{name}() would fix the date in the SQL; use F.current_date().")
    raise unknown(name, allowed)


def unknown(name: str, known: Iterable[str]) -> Mistake:
    if _PYTHON_CODE.fullmatch(name):
        return Mistake(
            f"{name} would run Python in the warehouse; use the built-in functions of `F` instead of a UDF."
        )
    if name == "print":
        return Mistake(f"nothing can be printed; {ACTION_ADVICE}.")
    near = difflib.get_close_matches(name, list(known), n=2, cutoff=0.7)
    return Mistake(f"{name} isn't available here" + (f"; did you mean {' or '.join(near)}?" if near else "."))


def unknown_variable(name: str, variables: Iterable[str]) -> Mistake:
    for prefix, module in (("F", _F), ("T", _T)):
        if name in vars(module):
            return Mistake(f"{name} isn't defined; write {prefix}.{name}.")
    return unknown(name, [variable for variable in variables if not variable.startswith("_")])


def _import(name: str, _globals: Any = None, _locals: Any = None, members: Any = (), _level: int = 0) -> Any:
    path = name.split(".")
    module = functools.reduce(attribute, path if members else path[:1], _MODULES)
    for member in members or ():
        if member != "*":
            attribute(module, member)
    return module


def variables(session: Any) -> dict[str, Any]:
    allowed = {name: getattr(builtins, name) for name in _BUILTINS.split()}
    return {
        "__builtins__": allowed | {"__import__": _import},
        "_attribute": attribute,
        "session": session,
        "F": _F,
        "T": _T,
        "Window": window.Window,
        "col": functions.col,
        "lit": functions.lit,
        "when": functions.when,
    }
