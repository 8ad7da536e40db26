"""An evaluation's results: a JSON Lines file that grows by one line a question, and its summary."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dbstar.answer import Usage
from dbstar.core.errors import DbstarError
from dbstar.core.jsonable import dumps, to_jsonable
from dbstar.core.stores import Format

_MARK = "dbstar_evaluation"
# A migration gets the first line, with the others under "results".
FORMAT = Format(key=_MARK)
REFUSALS = ("needs_input", "unanswerable")
_STATUSES = ("verified", "unverified", *REFUSALS)


@dataclass
class Scored:
    id: str
    question: str
    status: str
    """The answer's status, or `skipped`."""
    correct: bool | None
    """None where there is no usable reference."""
    text: str = ""
    run_id: str | None = None
    answered_by: str | None = None
    usage: Usage = field(default_factory=Usage)


@dataclass
class Tally:
    right: int = 0
    wrong: int = 0
    not_scored: int = 0


@dataclass
class Comparison:
    other: str
    shared: int
    """Questions scored in both runs; the figures below are over these."""
    correct: int
    other_correct: int
    verified_wrong: int
    other_verified_wrong: int
    gained: list[str]
    lost: list[str]


@dataclass
class Evaluation:
    model: str
    baseline: bool
    results_file: str
    results: list[Scored]
    comparison: Comparison | None = None
    questions: int = 0
    scored: int = 0
    correct: int = 0
    accuracy: float | None = None
    verified: int = 0
    verified_wrong: int = 0
    verified_wrong_share: float | None = None
    refusals: int = 0
    usage: Usage = field(default_factory=Usage)
    by_status: dict[str, Tally] = field(default_factory=dict)
    """A status is worth something only as far as it tells right from wrong."""

    def __post_init__(self) -> None:
        scored = [result for result in self.results if result.correct is not None]
        self.questions, self.scored = len(self.results), len(scored)
        self.correct = sum(bool(result.correct) for result in scored)
        self.accuracy = self.correct / len(scored) if scored else None
        self.verified = sum(result.status == "verified" for result in scored)
        self.verified_wrong = _verified_wrong(scored)
        self.verified_wrong_share = self.verified_wrong / self.verified if self.verified else None
        self.refusals = sum(result.status in REFUSALS for result in self.results)
        for status in _STATUSES:
            verdicts = [result.correct for result in self.results if result.status == status]
            self.by_status[status] = Tally(*map(verdicts.count, (True, False, None)))
        totals = {name: sum(getattr(result.usage, name) for result in self.results) for name in vars(Usage())}
        self.usage = Usage(**totals)

    def compare(self, other: Evaluation) -> None:
        before = {(r.id, r.question): r for r in other.results if r.correct is not None}
        ours = [r for r in self.results if r.correct is not None and (r.id, r.question) in before]
        theirs = [before[result.id, result.question] for result in ours]
        changed = [result for result, was in zip(ours, theirs, strict=True) if result.correct != was.correct]
        self.comparison = Comparison(
            other=other.results_file,
            shared=len(ours),
            correct=sum(bool(result.correct) for result in ours),
            other_correct=sum(bool(result.correct) for result in theirs),
            verified_wrong=_verified_wrong(ours),
            other_verified_wrong=_verified_wrong(theirs),
            gained=[result.id for result in changed if result.correct],
            lost=[result.id for result in changed if not result.correct],
        )

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))


def _verified_wrong(results: list[Scored]) -> int:
    return sum(result.status == "verified" and not result.correct for result in results)


def is_results_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK) + 2) == f'{{"{_MARK}'.encode()


def start_results(path: Path, model: str, baseline: bool) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_text(dumps(FORMAT.stamped({"model": model, "baseline": baseline})) + "\n", encoding="utf-8")


def append_result(path: Path, result: Scored) -> None:
    with path.open("rb+") as file:
        file.seek(-1, os.SEEK_END)
        # A kill may have left half a line, which must not swallow this one.
        lead = b"" if file.read(1) == b"\n" else b"\n"
        file.write(lead + dumps(result).encode(errors="replace") + b"\n")


def read_results(path: Path) -> Evaluation:
    if not is_results_file(path):
        raise DbstarError(f"{path} isn't a results file; give the one that `dbstar eval` printed.")
    header, *lines = path.read_bytes().split(b"\n")
    whole_lines = []
    for line in lines:
        with suppress(ValueError):
            whole_lines.append(json.loads(line))
    stored = FORMAT.read(json.loads(header) | {"results": whole_lines}, path)
    results = [Scored(**each | {"usage": Usage(**each["usage"])}) for each in stored["results"]]
    return Evaluation(stored["model"], stored["baseline"], str(path), results)
