"""Reads a question set: JSON Lines, or a JSON or YAML list."""

from __future__ import annotations

import datetime as dt
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dbstar.core.code_files import read_code
from dbstar.core.errors import DbstarError
from dbstar.workspace.run import read_date
from dbstar_profiling.catalog import Dialect
from dbstar_profiling.engines import ENGINES

_WHOLE_DOCUMENT = re.compile(r'\s*(\[|\{\s*"questions"|\{\s*\n)')
_TEXT_KEYS = ("sql", "gold_sql", "duckdb_sql", "instructions", "guidelines")


@dataclass
class Case:
    id: str
    question: str
    database: str | None = None
    guidelines: str | None = None
    as_of: dt.date | None = None
    references: list[tuple[str, Dialect | None]] = field(default_factory=list)
    """SQL, with its dialect where that is known. Matching any of them is right."""
    rows: list[list[Any]] | None = None
    """The reference's whole result, where the file has it."""
    stated: Any = None
    must_refuse: bool = False
    skip: str | None = None


def read_cases(path: Path) -> list[Case]:
    cases = []
    for position, entry in _entries(path):
        if (
            not isinstance(entry, dict)
            or not isinstance(entry.get("question"), str)
            or not entry["question"].strip()
        ):
            raise DbstarError(f'{path}, entry {position}, has no "question"; add one.')
        try:
            _check_types(entry)
            cases.append(_case(entry, position, "unanswerable" in path.stem.lower()))
        except DbstarError as error:
            raise DbstarError(f"{path}, entry {position}: {error}") from None
    ids = [case.id for case in cases]
    if len(set(ids)) < len(ids):
        repeated = next(name for name in ids if ids.count(name) > 1)
        raise DbstarError(f"{path} has the id {repeated!r} twice; give each question its own.")
    if not cases:
        raise DbstarError(f"{path} holds no questions; add one JSON object per line.")
    return cases


def _entries(path: Path) -> list[tuple[int, Any]]:
    text = read_code(path)
    if path.suffix.lower() in (".yml", ".yaml") or _WHOLE_DOCUMENT.match(text):
        import yaml

        try:
            listed = json.loads(text) if path.suffix.lower().startswith(".json") else yaml.safe_load(text)
        except (ValueError, yaml.YAMLError) as error:
            raise DbstarError(f"{path} can't be read ({' '.join(str(error).split())}); correct it.") from None
        listed = listed.get("questions") if isinstance(listed, dict) else listed
        return list(enumerate(listed if isinstance(listed, list) else [], 1))
    entries = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            entries += [(number, json.loads(line))] if line.strip() else []
        except ValueError as error:
            raise DbstarError(f"{path}, line {number}, isn't JSON ({error}); correct it.") from None
    return entries


def _check_types(entry: dict[str, Any]) -> None:
    """The text "false" would count as true, and a lone `alt_sql` as a list of its letters."""
    for key in _TEXT_KEYS:
        if not isinstance(entry.get(key) or "", str):
            raise DbstarError(f'"{key}" must be text.')
    others = entry.get("alt_sql") or []
    if not isinstance(others, list) or not all(isinstance(sql, str) for sql in others):
        raise DbstarError('"alt_sql" must be a list of queries.')
    if entry.get("unanswerable") not in (None, True, False):
        raise DbstarError('"unanswerable" must be true or false, without quotes.')


def _case(entry: dict[str, Any], position: int, all_unanswerable: bool) -> Case:
    case = Case(
        id=str(entry.get("id", entry.get("task_id", position))),
        question="\n".join(filter(None, (entry["question"], entry.get("instructions")))),
        database=entry.get("db") or entry.get("db_id"),
        guidelines=entry.get("guidelines") or None,
        as_of=read_date(entry.get("as_of")),
        must_refuse=bool(entry.get("unanswerable", all_unanswerable)),
    )
    if entry.get("duckdb_sql"):
        case.references.append((entry["duckdb_sql"], "duckdb"))
    elif sql := entry.get("sql") or entry.get("gold_sql"):
        case.references.append((sql, entry.get("dialect") if entry.get("dialect") in list(ENGINES) else None))
    case.references += [(sql, None) for sql in entry.get("alt_sql") or []]
    answer = entry.get("answer")
    if isinstance(answer, dict) and isinstance(answer.get("rows"), list):
        is_whole = answer.get("row_count", len(answer["rows"])) == len(answer["rows"])
        case.rows = answer["rows"] if is_whole else None
    elif answer != "":
        case.stated = answer
    if entry.get("duckdb_status") in ("error", "differs"):
        case.skip = "Its reference SQL doesn't give its reference result on DuckDB."
    return case
