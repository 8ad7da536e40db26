"""Puts a command line, as people and shells write it, into the form that the parser takes."""

from __future__ import annotations

import os
import re

from dbstar.cli.options import SHARED_FLAGS

_SHARED = {f"--{name.replace('_', '-')}" for name in SHARED_FLAGS}
# The flags of `check` and `eval` that take no value.
_SWITCHES = ("--json", "--static", "--baseline", "--restart")


def arrange(arguments: list[str]) -> list[str]:
    command, rest = _command_first(arguments)
    if command == ["check"]:
        # SQL that opens with a comment is no flag.
        rest = [f" {item}" if re.match(r"--[^=\s]*\s", item) else item for item in rest]
    return [*command, *_spread_data_paths(rest, takes_file=command in (["check"], ["eval"]))]


def _command_first(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The shared flags may come before the command's name, or between a group's and its own."""
    command: list[str] = []
    flags: list[str] = []
    rest = list(arguments)
    while rest and command in ([], ["dbt"], ["saved"]):
        name, joined, _ = rest[0].partition("=")
        if name in _SHARED or name == "--json":
            width = 2 if name in _SHARED and not joined else 1
            flags, rest = flags + rest[:width], rest[width:]
        elif name.startswith("-"):
            return command, rest
        elif flags[-2:-1] == ["--data"] and _is_data_file(rest[0]):
            flags += ["--data", rest.pop(0)]
        else:
            command.append(rest.pop(0))
    return command, flags + rest


def _spread_data_paths(arguments: list[str], takes_file: bool) -> list[str]:
    """Repeat `--data` before each further path, since a shell turns `--data *.csv` into one flag and many."""
    spread: list[str] = []
    last_added, has_argument = None, False
    for item in arguments:
        before = spread[-1] if spread else ""
        is_value = before.startswith("--") and "=" not in before and before not in _SWITCHES
        if not is_value and spread[-2:-1] == ["--data"] and _is_data_file(item):
            last_added = len(spread)
            spread.append("--data")
        elif not is_value and not item.startswith("--"):
            has_argument = True
        spread.append(item)
    if takes_file and not has_argument and last_added is not None:
        del spread[last_added]
    return spread


def _is_data_file(item: str) -> bool:
    return os.path.splitext(item)[1].lower() not in ("", ".sql", ".py") and os.path.isfile(item)
