"""Checking a set-up, and building the demo."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbstar.agent.base import AgentBase, DateLike, PathLike
from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from dbstar.workspace.run import read_date

if TYPE_CHECKING:
    from dbstar.agent.results import DoctorReport


@dataclass
class Demo:
    source: dict[str, Any]
    """The arguments of an `Agent` on it."""
    as_of: dt.date
    question: str
    follow_ups: Sequence[str]


class Setup(AgentBase):
    def connect(self) -> None:
        """Open the state folder and the source now, rather than on first use, and raise if either fails."""
        _ = self._workspace.home
        with self.session():
            self._workspace.warehouse.catalog()

    def doctor(self, *, live: bool = False) -> DoctorReport:
        """Check the connection, role, model and dbt. It changes nothing and scans no table.

        `live` tries instead all that dbstar assumes of the warehouse, scanning at most 2 GB.
        That report names nothing of the account's, and so is safe to share.
        """
        if live:
            from dbstar.doctor.live import run_contract

            return run_contract(self._workspace)
        from dbstar.doctor import examine

        return examine(self._workspace)

    @staticmethod
    def build_demo(
        directory: PathLike, *, as_of: DateLike = None, progress: Callable[[str], None] = lambda _: None
    ) -> Demo:
        """Write the example dbt project in `directory`, and build it with data up to `as_of`."""
        from dbstar import demo

        folder = Path(directory).expanduser()
        for name in demo.copy_example(folder):
            progress(f"Keeping your edits to {folder / name}.")
        source = demo.demo_flags(folder)
        workspace = Workspace(load_settings(**source))
        day = read_date(as_of) or workspace.today()
        progress(f"Building a million synthetic transactions, up to {day}, in {folder} with dbt...")
        assert workspace.project is not None
        demo.build_example(workspace.project, day, progress=progress)
        return Demo(source, day, demo.QUESTION, demo.FOLLOW_UPS)
