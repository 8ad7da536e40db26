"""Lists the public surface of the dbstar on the path, one fact a line.

At a release: python -m tests.release.surface > tests/release/surface.txt
"""

import ast
import dataclasses
import functools
import importlib
import inspect
import re
import sys
import tempfile
import textwrap
from pathlib import Path

import anyio
import typer

import dbstar
from dbstar.cli import build_app
from dbstar.core.settings import Settings
from dbstar.mcp.server import build_server
from dbstar.web.options import ServeOptions
from tests.web.served import ServerThread


def surface(folder):
    # With a project, since the MCP server offers its dbt tools only then.
    agent = dbstar.Agent(project_dir=folder, home=folder)
    facts = [*python_names(), *settings(), *command("dbstar", typer.main.get_command(build_app()))]
    return sorted({*facts, *tools(agent), *routes(agent)})


def python_names():
    for name in dbstar.__all__:
        kind = getattr(dbstar, name)
        yield from (f"python {name} is a {base.__name__}" for base in kind.__mro__[:-1])
        if not issubclass(kind, Exception):
            yield from parameters(name, kind)
        yield from members(name, kind, ())


def members(path, kind, above):
    """Named by the way to them, so that a class which isn't in `__all__` may move or be renamed."""
    reached = {}
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if not field.metadata.get("private") and not field.name.startswith("_"):
            owner = next(c for c in kind.__mro__ if field.name in vars(c).get("__annotations__", ()))
            reached[field.name] = (field.type, owner.__module__)
            yield f"json {path}.{field.name}"
    for name in kind._fields if hasattr(kind, "_fields") else ():
        yield f"python {path}.{name}"
    for name, member in inspect.getmembers(kind):
        function = member.fget if isinstance(member, property) else member
        if inspect.isfunction(function) and (name[0] != "_" or name in ("__enter__", "_repr_html_")):
            reached[name] = (function.__annotations__.get("return", ""), function.__module__)
            if function is member:
                yield from parameters(f"{path}.{name}", function)
            if name == "to_dict":
                yield from (f"json {path}.{key}" for key in literal_keys(function))
    for name, (annotation, module) in reached.items():
        yield f"python {path}.{name}"
        for word in re.findall(r"\b[A-Z]\w+", str(annotation)):
            inner = resolve(word, module)
            if word in dbstar.__all__:
                yield f"python {path}.{name} gives {word}"
            elif inner and inner not in (*above, kind):
                yield from members(f"{path}.{name}", inner, (*above, kind))


def parameters(path, function):
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(given):
        yield f"python {path} takes {each.name}"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"python {path} takes {each.name} at position {position}"
        if each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            yield f"python {path} requires {each.name}"
        elif isinstance(each.default, bool | int | str):
            yield f"python {path} takes {each.name} = {each.default!r}"


def literal_keys(function):
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    keys = (key for node in ast.walk(tree) if isinstance(node, ast.Dict) for key in node.keys)
    return [key.value for key in keys if isinstance(key, ast.Constant)]


@functools.cache
def resolve(name, module):
    """The project's class of that name in a module, even one imported lazily or only for typing."""
    found = getattr(sys.modules[module], name, None)
    if found is None:
        for node in ast.walk(ast.parse(inspect.getsource(sys.modules[module]))):
            if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
                found = getattr(importlib.import_module(node.module), name)
    return found if inspect.isclass(found) and found.__module__.startswith("dbstar") else None


def settings():
    sections = {"": Settings, "serve.": ServeOptions}
    root = Path(dbstar.__file__).parent
    for path in root.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        if "os.environ" in text:
            yield from (f"variable {name}" for name in re.findall(r'"((?:DBSTAR|OPENAI)_[A-Z_]+)"', text))
        for section, shape in re.findall(r'\.section\(\s*"(\w+)", (\w+)', text):
            module = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
            sections[f"{section}."] = resolve(shape, importlib.import_module(module).__name__)
    while sections:
        prefix, shape = sections.popitem()
        for field in dataclasses.fields(shape):
            yield f"setting {prefix}{field.name}"
            if dataclasses.is_dataclass(field.default_factory):
                sections[f"{prefix}{field.name}."] = field.default_factory


def command(path, given):
    yield f"command {path}"
    arguments = [each for each in given.params if each.param_type_name == "argument"]
    for each in given.params:
        names = (
            [f"argument {arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts
        )
        yield from (f"command {path} takes {name}" for name in names)
        if each.required:
            yield f"command {path} requires {names[0]}"
    for name, inner in getattr(given, "commands", {}).items():
        yield from command(f"{path} {name}", inner)


def routes(agent):
    server = ServerThread(agent)
    try:
        api = server.client.get("/openapi.json").json()
    finally:
        server.stop()

    def fields(schema, above=()):
        if name := schema.get("$ref", "").rpartition("/")[2]:
            yield from () if name in above else fields(api["components"]["schemas"][name], (*above, name))
        for inner in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
            yield from fields(inner, above)
        for key, inner in schema.get("properties", {}).items():
            yield key
            yield from (f"{key}.{deeper}" for deeper in fields(inner, above))

    def json_schema(message):
        return message.get("content", {}).get("application/json", {}).get("schema", {})

    for address, methods in api["paths"].items():
        for method, route in methods.items():
            path = f"route {method.upper()} {address}"
            yield path
            for each in route.get("parameters", ()):
                yield f"{path} takes {each['name']}"
                yield from [f"{path} requires {each['name']}"] * each["required"]
            if body := json_schema(route.get("requestBody", {})).get("$ref"):
                yield from arguments(path, api["components"]["schemas"][body.rpartition("/")[2]])
            for status, response in route["responses"].items():
                if status.startswith("2"):
                    yield f"{path} answers {status}"
                    yield from (f"{path} gives {field}" for field in fields(json_schema(response)))


def tools(agent):
    for tool in anyio.run(build_server(agent).list_tools):
        yield f"tool {tool.name}"
        yield from arguments(f"tool {tool.name}", tool.input_schema)


def arguments(path, schema):
    yield from (f"{path} takes {name}" for name in schema.get("properties", ()))
    yield from (f"{path} requires {name}" for name in schema.get("required", ()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        print("\n".join(surface(home)))
