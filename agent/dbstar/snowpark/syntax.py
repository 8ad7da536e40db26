"""The allow-list of Python syntax for a Snowpark step. Names are checked as the code runs, in `child/`."""

from __future__ import annotations

import ast

from dbstar.core.errors import StepError

MAX_CHARACTERS = 50_000
MODULES = (
    "snowflake.snowpark",
    "snowflake.snowpark.functions",
    "snowflake.snowpark.types",
    "snowflake.snowpark.window",
    "datetime",
    "decimal",
    "functools",
)
_ALLOWED = (
    *(ast.Module, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.For, ast.If, ast.Pass),
    *(ast.Import, ast.ImportFrom, ast.alias, ast.FunctionDef, ast.Lambda, ast.arguments, ast.arg, ast.Return),
    *(ast.Call, ast.keyword, ast.Starred, ast.Attribute, ast.Subscript, ast.Slice, ast.Name, ast.Constant),
    *(ast.List, ast.Tuple, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp),
    *(ast.comprehension, ast.JoinedStr, ast.FormattedValue, ast.IfExp, ast.Break, ast.Continue),
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare),
    *(ast.operator, ast.boolop, ast.unaryop, ast.cmpop, ast.Load, ast.Store),
)


def check_syntax(code: str) -> None:
    if len(code) > MAX_CHARACTERS:
        raise StepError(
            f"The code has {len(code):,} characters and the limit is {MAX_CHARACTERS:,}; shorten it."
        )
    try:
        tree = ast.parse(code)
    except SyntaxError as error:
        raise StepError(f"Line {error.lineno or 1}: this isn't valid Python ({error.msg}).") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise StepError("The code can't be read as Python; simplify it, and save it as UTF-8.") from error
    for node in ast.walk(tree):
        if fault := _fault(node):
            raise StepError(f"Line {getattr(node, 'lineno', 1)}: {fault}")


def _fault(node: ast.AST) -> str | None:
    if not isinstance(node, _ALLOWED):
        word = type(node).__name__.removesuffix("Def").lower()
        return f"`{word}` isn't allowed; build one DataFrame and assign it to `result`."
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = [item.name for item in node.names]
        modules = ["." * node.level + (node.module or "")] if isinstance(node, ast.ImportFrom) else names
        if refused := [module for module in modules if module not in MODULES]:
            return f"{refused[0]} can't be imported; use only {', '.join(MODULES)}."
    if isinstance(node, ast.FunctionDef) and node.decorator_list:
        return "decorators and UDFs aren't allowed; use the built-in functions of `F`."
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        return "attributes can't be assigned; use with_column to add a column."
    for key in ("id", "attr", "name", "asname", "arg"):
        name = getattr(node, key, None)
        if isinstance(name, str) and name.startswith("_") and name != "_":
            return f"names that start with an underscore, such as {name}, aren't allowed."
    return None
