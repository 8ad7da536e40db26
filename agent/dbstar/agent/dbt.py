"""Looking after a dbt project."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dbstar.agent.base import AgentBase
from dbstar.core.events import Listener
from dbstar.core.meter import Cancellation

if TYPE_CHECKING:
    from dbstar.agent.results import Audit, FixResult, GeneratedTests


class Dbt(AgentBase):
    def dbt_audit(
        self,
        select: str | Sequence[str] | None = None,
        *,
        exclude: str | Sequence[str] | None = None,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Audit:
        """Probe the selected dbt models, or all, and compare what the project claims with their rows."""
        from dbstar.dbt_tools.audit.run import audit
        from dbstar.dbt_tools.survey.survey import Survey

        return audit(Survey(self._workspace, select, exclude, on_event, cancellation))

    def dbt_generate_tests(
        self,
        select: str | Sequence[str] | None = None,
        *,
        exclude: str | Sequence[str] | None = None,
        apply: bool = False,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> GeneratedTests:
        """Propose dbt tests that hold on every row. `apply` writes them into the project's YAML."""
        from dbstar.dbt_tools.proposals.run import generate_tests
        from dbstar.dbt_tools.survey.survey import Survey

        return generate_tests(Survey(self._workspace, select, exclude, on_event, cancellation), apply=apply)

    def dbt_fix(
        self,
        select: str | Sequence[str] | None = None,
        *,
        exclude: str | Sequence[str] | None = None,
        apply: bool = False,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> FixResult:
        """Build a copy of the dbt project, and mend or diagnose what fails. `apply` writes the patch."""
        from dbstar.dbt_tools.fix.run import fix_project

        return fix_project(self._workspace, select, exclude, apply, on_event, cancellation)
