"""Asks each question of a set and scores it, picking up where a stopped run left off."""

from __future__ import annotations

import dataclasses
import datetime as dt
import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from dbstar.answer import Answer
from dbstar.asking.ask import answer_question, check_question
from dbstar.asking.checking import as_of_today
from dbstar.core.errors import DbstarError, LimitExceeded, StepError
from dbstar.evaluation.baseline import answer_in_one_shot
from dbstar.evaluation.cases import Case, read_cases
from dbstar.evaluation.results import (
    REFUSALS,
    Evaluation,
    Scored,
    append_result,
    is_results_file,
    read_results,
    start_results,
)
from dbstar.evaluation.stated import gives_stated
from dbstar.loop.compare import Rows, contains_result
from dbstar.sql.ordering import sorted_column
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run
from dbstar_profiling.catalog import QueryError

# References often compute in single precision, or round.
_TOLERANCE = 1e-4


def evaluate(
    workspace: Workspace,
    path: Path,
    *,
    baseline: bool,
    as_of: dt.date | None,
    limit: int | None,
    restart: bool,
    progress: Callable[[str], None],
) -> Evaluation:
    if is_results_file(path):
        return read_results(path)
    if baseline and workspace.llm is None:
        raise DbstarError("--baseline needs a model; set one with --model or DBSTAR_MODEL.")
    cases = read_cases(path)[:limit]
    results_path = _results_path(workspace, path, cases, baseline, as_of, restart)
    done = {result.id for result in read_results(results_path).results}
    if done:
        progress(f"Resuming {results_path} after {len(done)} questions")
    with ExitStack() as stack:
        opened: dict[tuple[Path, ...], Workspace] = {(): workspace}
        for number, case in enumerate(cases, 1):
            if case.id in done:
                continue
            files = _database_files(workspace, path, case)
            if files not in opened:
                own = dataclasses.replace(
                    workspace.settings, data=list(files), project_dir=None, connection=None
                )
                opened[files] = stack.enter_context(closing(Workspace(own)))
            result = _score(opened[files], case, baseline, case.as_of or as_of)
            append_result(results_path, result)
            outcome = {True: "right", False: "wrong", None: "not scored"}[result.correct]
            progress(f"{number}/{len(cases)} {case.id}: {result.status}, {outcome}")
    return read_results(results_path)


def _results_path(
    workspace: Workspace, path: Path, cases: list[Case], baseline: bool, as_of: dt.date | None, restart: bool
) -> Path:
    """The latest unfinished file for these same questions and settings, or else a new one."""
    key = hashlib.sha256(
        repr((cases, workspace.settings, baseline, as_of)).encode(errors="replace")
    ).hexdigest()
    number = 1

    def numbered(number: int) -> Path:
        return workspace.home / "evaluations" / f"{path.stem}-{key[:8]}-{number}.jsonl"

    while is_results_file(numbered(number)):
        number += 1
    if number > 1 and not restart and read_results(numbered(number - 1)).questions < len(cases):
        return numbered(number - 1)
    start_results(numbered(number), workspace.settings.model or "built-in planner", baseline)
    return numbered(number)


def _database_files(workspace: Workspace, path: Path, case: Case) -> tuple[Path, ...]:
    """A case's own database is a folder of Parquet. Other files there may hold the answers."""
    for root in (*workspace.settings.data, path.parent) if case.database else ():
        if files := sorted((root / str(case.database)).glob("*.parquet")):
            return tuple(file.absolute() for file in files)
    return ()


def _score(workspace: Workspace, case: Case, baseline: bool, as_of: dt.date | None) -> Scored:
    if case.skip:
        return Scored(case.id, case.question, "skipped", None, case.skip)
    work = answer_in_one_shot if baseline else answer_question
    answer = Run(workspace, Request(check_question(case.question), as_of, case.guidelines)).perform(work)
    correct = _is_correct(workspace, case, answer)
    return Scored(
        case.id,
        case.question,
        answer.status,
        correct,
        answer.text,
        answer.run_id,
        answer.answered_by,
        answer.usage,
    )


def _is_correct(workspace: Workspace, case: Case, answer: Answer) -> bool | None:
    if case.must_refuse:
        return answer.status in REFUSALS
    if case.stated is not None:
        return gives_stated(answer, case.stated)
    verdict = None
    for rows, sorted_by in _reference_results(workspace, case, dt.date.fromisoformat(answer.as_of)):
        verdict = bool(answer.sql) and not answer.truncated and _matches(answer.rows, rows, sorted_by)
        if verdict:
            break
    return verdict


def _matches(rows: Rows, expected: Rows, sorted_by: list[int]) -> bool:
    """Rows that tie on the reference's sort may come in any order."""
    keys = [[row[position] for position in sorted_by] for row in expected]
    in_order = not sorted_by or contains_result(rows, keys, ordered=True, tolerance=_TOLERANCE)
    return in_order and contains_result(rows, expected, tolerance=_TOLERANCE)


def _reference_results(workspace: Workspace, case: Case, today: dt.date) -> Iterator[tuple[Rows, list[int]]]:
    """Each usable reference's rows, with the positions of the columns that it sorts on."""
    for sql, dialect in case.references:
        run = Run(workspace, Request("", today))
        with workspace.active(run.meter):
            query = workspace.guard.check(sql, dialect).query
            try:
                result = query and workspace.warehouse.query(as_of_today(run, query).sql, run.limits.rows)
            except (StepError, QueryError, LimitExceeded):
                continue
        if query and result and not result.truncated:
            key = sorted_column(query.tree)
            yield result.rows, [key[0]] if key else []
    if case.rows is not None and not case.references:
        yield case.rows, []
