"""Running a step's code, and reading the SQL off its `result`."""

from __future__ import annotations
import __future__

import ast
import traceback
from typing import Any

from snowflake.snowpark import DataFrame

from . import names, session
from .session import Mistake

_FILE = "<step>"


class _CheckAttributes(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        call = ast.Call(
            ast.Name("_attribute", ast.Load()), [self.visit(node.value), ast.Constant(node.attr)], []
        )
        # In a chain over several lines, an error belongs to the line of the method.
        ast.copy_location(call, node)
        call.lineno, call.col_offset = node.end_lineno or node.lineno, 0
        return call

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.lineno, node.col_offset = node.func.lineno, 0
        return node


def compile_step(code: str, offline: Any, ignore_case: bool) -> dict[str, str]:
    if ignore_case:
        session.ignore_case()
    variables = names.variables(offline)
    try:
        tree = ast.fix_missing_locations(_CheckAttributes().visit(ast.parse(code)))
        exec(compile(tree, _FILE, "exec", flags=__future__.annotations.compiler_flag), variables)
        return {"sql": _sql(variables.get("result"))}
    except Exception as error:
        lines = [
            line
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename == _FILE
        ]
        message = _explain(error, variables)
        return {"error": f"Line {lines[-1]}: {message}" if lines else message}


def _sql(result: Any) -> str:
    if not isinstance(result, DataFrame):
        found = "isn't set" if result is None else f"is a {type(result).__name__}"
        raise Mistake(f"`result` {found}; assign the step's DataFrame to it.")
    plan = result.queries
    if len(plan["queries"]) != 1 or plan["post_actions"]:
        raise Mistake("This DataFrame needs several statements or a temporary table; a step is one SELECT.")
    return str(plan["queries"][0])


def _explain(error: Exception, variables: dict[str, Any]) -> str:
    if isinstance(error, MemoryError):
        return "the code went over its memory limit; it should only describe a DataFrame."
    if isinstance(error, NameError) and error.name:
        error = names.unknown_variable(error.name, variables)
    if isinstance(error, Mistake):
        return str(error)
    return f"{type(error).__name__}: {' '.join(str(getattr(error, 'message', error)).split())[:500]}"
