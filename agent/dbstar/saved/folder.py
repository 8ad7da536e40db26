"""The folder of saved questions: one `NAME.yml` each."""

from __future__ import annotations

import dataclasses
import datetime as dt
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbstar.core.errors import DbstarError
from dbstar.core.yaml_file import Fields, Malformed, parse, read_text, without_empty
from dbstar.dbt.cache import read_cached, write_cached
from dbstar.saved.baseline.record import Baseline, read_baseline
from dbstar.saved.cron import Schedule
from dbstar.saved.migrations import FORMAT
from dbstar.saved.recipe import RECIPE_KEYS, Recipe, read_recipe
from dbstar.saved.rules import Rule, read_rules
from dbstar.saved.source import Source
from dbstar_profiling.cache import digest
from dbstar_profiling.naming.similarity import closest

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_NAME = re.compile(r"[^\W_][\w-]{0,63}")
_SUFFIXES = (".yml", ".yaml")
_SHARED_KEYS = ("kind", "question", "source", "schedule", "timezone", "alerts", "paused", "baseline")
_INDEX_FORMAT = "saved-2"


@dataclass
class Saved:
    name: str
    path: Path
    question: str
    source: Source
    schedule: str = ""
    timezone: str = ""
    alerts: list[Rule] = field(default_factory=list)
    recipe: Recipe | None = None
    report: dict[str, Any] = field(default_factory=dict)
    """What `dbstar.report.saved` keeps, in a file that has no recipe."""
    baseline: Baseline = field(default_factory=Baseline)
    paused: bool = False

    @property
    def kind(self) -> str:
        return "question" if self.recipe else "report"

    @property
    def run_id(self) -> str:
        """Of the answer that was saved; empty if that isn't known."""
        return self.recipe.verified.run if self.recipe else str(self.report.get("run", ""))

    def to_document(self) -> dict[str, Any]:
        shared = without_empty(
            kind=None if self.recipe else self.kind,
            question=self.question,
            source=without_empty(**vars(self.source)),
            schedule=self.schedule,
            timezone=self.timezone,
            paused=self.paused or None,
            alerts=[rule.to_document() for rule in self.alerts],
        )
        body = self.recipe.to_document() if self.recipe else {"report": self.report}
        return FORMAT.stamped(shared | body | without_empty(baseline=self.baseline.to_document()))


@dataclass
class SavedSummary:
    name: str
    path: str
    kind: str = "question"
    question: str = ""
    schedule: str | None = None
    timezone: str | None = None
    next_run: str | None = None
    """In the past when a slot is due."""
    problem: str | None = None
    """Why the file can't be used."""
    verified_at: str | None = None
    paused: bool = False
    baseline_id: str = field(default="", metadata={"private": True})


def is_valid_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def path_for(name: str, workspace: Workspace) -> Path:
    if not is_valid_name(name):
        raise DbstarError(
            f"{name!r} can't name a saved question; use up to 64 letters, digits, _ and -, as in daily_sales."
        )
    paths = [workspace.settings.questions_dir / f"{name}{suffix}" for suffix in _SUFFIXES]
    return next((path for path in paths if path.exists()), paths[0])


def existing_path(name: str, workspace: Workspace) -> Path:
    path = path_for(name, workspace)
    if not path.exists():
        near = closest(name, names(workspace))
        advice = f"did you mean {near[0]}?" if near else "`dbstar run` lists those that there are."
        raise DbstarError(f"There is no saved question named {name} in {path.parent}; {advice}")
    return path


def load(name: str, workspace: Workspace) -> Saved:
    path = existing_path(name, workspace)
    try:
        return _read(path, read_text(path))
    except DbstarError as error:
        raise Malformed(_problem(path, error)) from None


def _problem(path: Path, error: DbstarError) -> str:
    if isinstance(error, Malformed):
        return f"{path} can't be used: {error}; correct the file."
    return f"{path} can't be used. {error}"


def _read(path: Path, text: str) -> Saved:
    document = FORMAT.read(Fields(parse(text), "").values, "It")
    kind = Fields(document, "").text("kind") or "question"
    if kind not in ("question", "report"):
        raise Malformed("kind must be question or report")
    fields = Fields(document, "", (*_SHARED_KEYS, *(("report",) if kind == "report" else RECIPE_KEYS)))
    source = fields.mapping("source", ("dbt_project", "snowflake", "data"))
    if any("\0" in data_path for data_path in source.texts("data")):
        raise Malformed("source.data must hold paths")
    saved = Saved(
        path.stem,
        path,
        fields.text("question", required=True).strip(),
        Source(source.text("dbt_project"), source.text("snowflake"), source.texts("data")),
        fields.text("schedule"),
        fields.text("timezone"),
        read_rules(fields),
        report=fields.mapping("report").values,
        baseline=read_baseline(fields),
        paused=fields.flag("paused"),
    )
    # A file written by hand has a baseline from its first run.
    saved.baseline.id = saved.baseline.id or digest(saved.question)[:12]
    if kind == "question":
        saved.recipe = read_recipe({key: fields.values.get(key) for key in RECIPE_KEYS})
    if saved.schedule or saved.timezone:
        Schedule(saved.schedule or "@daily", saved.timezone or "UTC")
    return saved


def names(workspace: Workspace) -> list[str]:
    return [name.rpartition(".")[0] for name in _file_names(workspace)]


def _file_names(workspace: Workspace) -> list[str]:
    folder = workspace.settings.questions_dir
    try:
        listed = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise DbstarError(f"{folder} can't be listed ({error.strerror}); check its permissions.") from None
    return [name for name in listed if name.endswith(_SUFFIXES) and not name.startswith(".")]


def summaries(workspace: Workspace) -> list[SavedSummary]:
    """Every file, without `next_run`. Parsing YAML is slow, so only files that have changed are parsed."""
    if not (files := [workspace.settings.questions_dir / name for name in _file_names(workspace)]):
        return []
    index_path = workspace.cache_dir / f"saved-{digest(workspace.settings.questions_dir)}.json"
    known, index, found = read_cached(index_path, _INDEX_FORMAT) or {}, {}, []
    for path in files:
        try:
            if not is_valid_name(path.stem) or path != path_for(path.stem, workspace):
                raise Malformed("its name must be unique, and made of letters, digits, _ and -")
            text = read_text(path)
            key = digest(path.name, text)
            index[key] = known.get(key) or dataclasses.asdict(_summary(_read(path, text)))
            found.append(SavedSummary(**index[key]))
        except DbstarError as error:
            found.append(SavedSummary(path.stem, str(path), problem=_problem(path, error)))
    if index != known:
        write_cached(index_path, _INDEX_FORMAT, index)
    return found


def _summary(saved: Saved) -> SavedSummary:
    verified_at: dt.datetime | None = saved.recipe.verified.at if saved.recipe else None
    return SavedSummary(
        saved.name,
        str(saved.path),
        saved.kind,
        saved.question,
        saved.schedule or None,
        saved.timezone or None,
        verified_at=verified_at.isoformat() if verified_at else None,
        paused=saved.paused,
        baseline_id=saved.baseline.id,
    )
