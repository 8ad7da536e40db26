"""A model's SQL, near enough to trace its columns, without running dbt."""

from __future__ import annotations

import re
from collections.abc import Mapping

from dbstar.dbt.manifest import Node, parents_of
from dbstar.sql.descent import ANY, OPAQUE_CALL

PARENT = "dbstar_parent_"
"""With a number, stands for that one of the node's parents."""

_IGNORED = re.compile(
    r"\{#.*?#\}|\{\{-?\s*config\s*\(.*?\)\s*-?\}\}|\{%-?\s*(end)?snapshot\b.*?%\}", re.DOTALL
)
_INCREMENTAL = re.compile(
    r"\{%-?\s*if\s+is_incremental\(\)\s*-?%\}((?:(?!\{%).)*)\{%-?\s*endif\s*-?%\}", re.DOTALL
)
_EXPRESSION = re.compile(r"\{\{-?(.*?)-?\}\}", re.DOTALL)
_REFERENCE = re.compile(r"(ref|source)\s*\([^()]*\)")
_QUOTED = re.compile(r"""['"]([^'"]*)['"]""")
# With one of these, a macro can read columns that nothing names.
_FINDS_COLUMNS = re.compile(
    r"get_\w*columns\w*|run_query|\b(env_)?var\s*\(|(select|,|\.|\()\s*\*", re.IGNORECASE
)


def plain_sql(node: Node, nodes: Mapping[str, Node], macros: Mapping[str, Node]) -> str | None:
    """None for a Python model, or where Jinja decides what the SQL is."""
    code = _INCREMENTAL.sub(r"\1", _IGNORED.sub("", node.get("raw_code") or ""))
    if node.get("language", "sql") != "sql" or "{%" in code or not code.strip():
        return None
    parents = parents_of(node)

    def stand_in(found: re.Match[str]) -> str:
        text = found[1].strip()
        if text == "this":
            return "dbstar_this"
        if _REFERENCE.fullmatch(text):
            [number] = [n for n, key in enumerate(parents) if _is_named(nodes.get(key, {}), text)]
            return f"{PARENT}{number}"
        if _REFERENCE.search(text):
            raise ValueError
        code = " ".join([text, *_macros_called(text, node, macros)])
        names = [ANY] if _FINDS_COLUMNS.search(code) else sorted(set(re.findall(r"\w+", code.lower())))
        return f"{OPAQUE_CALL}('{' '.join(names)}')"

    try:
        return _EXPRESSION.sub(stand_in, code)
    except ValueError:
        return None


def _is_named(parent: Node, reference: str) -> bool:
    names = _QUOTED.findall(re.sub(r"\b(v|version)\s*=.*", "", reference))
    if reference.startswith("source"):
        return names == [parent.get("source_name"), parent.get("name")]
    return not parent.get("source_name") and names[-1:] == [parent.get("name")]


def _macros_called(text: str, node: Node, macros: Mapping[str, Node]) -> list[str]:
    """Their code, and that of those that they call."""
    words = set(re.findall(r"\w+", text))
    called = [
        key for key in (node.get("depends_on") or {}).get("macros") or [] if key.split(".")[-1] in words
    ]
    for key in called:
        further = (macros.get(key, {}).get("depends_on") or {}).get("macros") or []
        called += [other for other in further if other not in called]
    return [macros.get(key, {}).get("macro_sql", "select *") for key in called]
