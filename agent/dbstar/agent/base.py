"""What every part of `Agent` rests on: its settings, its workspace and a call's limits."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from dbstar.core.errors import DbstarError
from dbstar.core.meter import Cancellation, Meter, current_meter
from dbstar.core.settings import Settings, load_settings
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, read_date

PathLike = str | Path
DateLike = str | dt.date | None


class AgentBase:
    def __init__(
        self,
        data: PathLike | Sequence[PathLike] | None = None,
        *,
        project_dir: PathLike | None = None,
        profiles_dir: PathLike | None = None,
        target: str | None = None,
        manifest: PathLike | None = None,
        connection: str | object | None = None,
        model: str | None = None,
        critic_model: str | None = None,
        language: str | None = None,
        share_with_model: str | None = None,
        home: PathLike | None = None,
        limits: Mapping[str, float] | None = None,
    ) -> None:
        is_open = connection is not None and not isinstance(connection, str)
        settings = load_settings(
            data=data,
            project_dir=project_dir,
            profiles_dir=profiles_dir,
            target=target,
            manifest=manifest,
            connection="(given)" if is_open else connection,
            model=model,
            critic_model=critic_model,
            language=language,
            share_with_model=share_with_model,
            home=home,
            limits=limits,
        )
        if is_open:
            settings = dataclasses.replace(settings, connection=None)
        self._workspace = Workspace(settings, connection if is_open else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._workspace.close()

    @property
    def settings(self) -> Settings:
        """The settings in force, named as in `dbstar.toml`."""
        return self._workspace.settings

    def now(self) -> dt.datetime:
        """In the time zone of the settings."""
        return dt.datetime.now(self._workspace.zone)

    def session(self, cancellation: Cancellation | None = None) -> AbstractContextManager[object]:
        """Keep the source open for the calls in a `with` block. `cancellation` stops what they read."""
        cancellation = cancellation or current_meter().cancellation
        return self._workspace.active(Meter(self.settings.limits, cancellation=cancellation))

    def _request(self, question: str, as_of: DateLike, guidelines: str | None, follow: str | None) -> Request:
        from dbstar.asking.ask import LONGEST_QUESTION, check_question

        if len(guidelines or "") > LONGEST_QUESTION:
            raise DbstarError(
                f"The guidelines are over {LONGEST_QUESTION:,} characters; put background in a document."
            )
        earlier = self._workspace.log.answer(follow) if follow else None
        date = read_date(as_of or (earlier.as_of if earlier else None))
        return Request(check_question(question), date, guidelines, earlier)
