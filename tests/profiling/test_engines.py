import ast
import dataclasses
from pathlib import Path
from typing import get_args

import dbstar
import dbstar_profiling
from dbstar_profiling.engines import ENGINES, Dialect, Engine

SOURCES = {
    path: path.read_text(encoding="utf-8")
    for package in (dbstar, dbstar_profiling)
    for path in Path(package.__file__).parent.rglob("*.py")
}


def compared_names(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            for side in ast.iter_child_nodes(node):
                for part in getattr(side, "elts", [side]):
                    if isinstance(part, ast.Constant) and part.value in ENGINES:
                        yield node.lineno


def test_only_an_engines_own_adapter_compares_with_its_name():
    assert list(compared_names('a == "duckdb"\nb not in ("x", "snowflake")\nc = "duckdb"')) == [1, 2]
    found = [
        f"{path}:{line}"
        for path, code in SOURCES.items()
        if any(f'"{name}"' in code and name not in f"{path.parent.name}/{path.name}" for name in ENGINES)
        for line in compared_names(code)
    ]
    assert not found, "Declare the difference in dbstar_profiling.engines, and ask for it."


def test_every_capability_is_asked_for():
    code = "".join(SOURCES.values())
    assert [field.name for field in dataclasses.fields(Engine) if f".{field.name}" not in code] == []


def test_every_dialect_is_declared():
    assert set(get_args(Dialect)) == set(ENGINES)
