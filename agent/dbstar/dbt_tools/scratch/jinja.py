"""What Jinja from a language model may call: nothing that runs a statement when dbt compiles or builds it."""

from __future__ import annotations

import re
from collections.abc import Iterable

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
STRING = re.compile(_STRING)
TAG = re.compile(rf"\{{#.*?#\}}|\{{\{{(?:{_STRING}|.)*?\}}\}}|\{{%(?:{_STRING}|.)*?%\}}", re.DOTALL)
RUNS_STATEMENTS = re.compile(
    r"\b(run_query|statement|adapter\s*\.\s*(?!dispatch|quote)\w+|\w*hook|sql_header)\b"
)

_MACRO = re.compile(r"\{%[-+]?\s*macro\s+(\w+)(.*?)\{%[-+]?\s*endmacro", re.DOTALL)
_CALL = re.compile(r"([\w.]+|[)\]])\s*\(")
_OWN_SYNTAX = set("if elif in not and or else for set return".split())
_BUILT_IN = set("ref source var is_incremental range".split())
_METHODS = set("items keys values lower upper replace join split strip trim length default list".split())
# dbt's own macros that only write an expression.
_CROSS_DATABASE = re.compile(
    r"dbt\.(date_trunc|dateadd|datediff|last_day|current_timestamp|concat|hash|length|position|replace|right"
    r"|split_part|safe_cast|cast|listagg|any_value|bool_or|string_literal|type_\w+)"
)
_PLAIN_CONFIG = re.compile(
    r"""\{\{-?\s*config\(\s*materialized\s*=\s*['"](view|table|ephemeral)['"]\s*\)\s*-?\}\}"""
)
_PLAIN_STATEMENT = re.compile(r"\{%[-+]?\s*(if|elif|else|endif|for|endfor|endset|endmacro|set\s+\w+\s*=)")
_REACHES_FURTHER = re.compile(
    r"\b(adapter|builtins|modules|context|api|env_var|load_result|render|attr|map)\b|__"
)
_CHANGES_OBJECTS = re.compile(r"\b(drop|create|truncate|rename|alter)_(schema|relation|table|view|column)\w*")


class Macros:
    """The macros of a project and its packages."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._bodies: dict[str, str] = {}
        for text in texts:
            for name, body in _MACRO.findall(text):
                # `default__name` and its like are reached by dispatch.
                name = name.rpartition("__")[2]
                self._bodies[name] = self._bodies.get(name, "") + body

    @property
    def names(self) -> list[str]:
        return list(self._bodies)

    def is_harmless(self, name: str) -> bool:
        """Whether it is a macro that only writes SQL, as do all those that it calls."""
        reached = [name]
        for each in reached:
            if each not in self._bodies or RUNS_STATEMENTS.search(self._bodies[each]):
                return False
            code = STRING.sub("", " ".join(TAG.findall(self._bodies[each])))
            for call in _CALL.findall(code):
                if _CHANGES_OBJECTS.search(call):
                    return False
                last = call.rpartition(".")[2]
                reached += [last] if last in self._bodies and last not in reached else []
        return True

    def refusal(self, tag: str) -> str | None:
        """Why a model may not write this tag."""
        if tag.startswith("{#") or _PLAIN_CONFIG.fullmatch(tag):
            return None
        shown, code = " ".join(tag.split())[:80], STRING.sub("''", tag)
        # dbt renders some texts a second time, so a tag inside one would run too.
        is_nested = any(re.search(r"\{[{%]", text) for text in STRING.findall(tag))
        if (tag.startswith("{%") and not _PLAIN_STATEMENT.match(tag)) or is_nested:
            return f"{shown} isn't allowed: only if, for and set blocks are."
        if (
            match := RUNS_STATEMENTS.search(code)
            or _REACHES_FURTHER.search(code)
            or _CHANGES_OBJECTS.search(code)
        ):
            return f"{shown} uses {match[0]}, which could run a statement."
        bound = re.match(r"\{%[-+]?\s*(?:set|for)\s+([\w, ]+?)\s*(?:=|\bin\b)", code)
        for name in re.findall(r"\w+", bound[1]) if bound else ():
            if name in _BUILT_IN or name in self._bodies or name == "dbt":
                return f"{shown} gives {name} another meaning."
        for name in re.findall(r"\w+", code):
            # Under another name, or as a method of a value, it would pass for harmless.
            if name in self._bodies and not self.is_harmless(name):
                return f"{shown} uses {name}, which could run a statement."
        for call in _CALL.findall(code):
            last = call.rpartition(".")[2]
            is_method = last in _METHODS and (last != call or re.search(rf"\|\s*{last}\b", code))
            is_known = call in _OWN_SYNTAX | _BUILT_IN or is_method or _CROSS_DATABASE.fullmatch(call)
            if not (is_known or self.is_harmless(last)):
                return f"{shown} calls {call}, which isn't known to be free of statements."
        return None
