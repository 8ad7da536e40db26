"""Looking after a dbt project."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dbstar.agent.base import AgentBase
from dbstar.core.events import Listener
from dbstar.core.meter import Cancellation

if TYPE_CHECKING:
    from dbstar.agent.results import Audit, DiffResult, FixResult, GeneratedTests, Impact, WriteResult


class Dbt(AgentBase):
    def dbt_audit(
        self,
        select: str | Sequence[str] | None = None,
        *,
        exclude: str | Sequence[str] | None = None,
        everything: bool = False,
        baseline: str | Path | None = None,
        update_baseline: bool = False,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Audit:
        """Probe the selected dbt models, or all, and compare what the project claims with their rows.

        `everything` lists apart the findings that a long list tells together. Those in the `baseline` file
        don't count, and `update_baseline` first puts all of today's there.
        """
        from dbstar.dbt_tools.audit.run import audit
        from dbstar.dbt_tools.survey.survey import Survey

        survey = Survey(self._workspace, select, exclude, on_event, cancellation)
        path = Path(baseline) if baseline else None
        return audit(survey, everything=everything, baseline=path, update_baseline=update_baseline)

    def dbt_generate_tests(
        self,
        select: str | Sequence[str] | None = None,
        *,
        exclude: str | Sequence[str] | None = None,
        apply: bool = False,
        everything: bool = False,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> GeneratedTests:
        """Propose dbt tests that hold on every row. `apply` writes them into the project's YAML.

        By default those that a reviewer would merge; with `everything`, all that are likely meant.
        """
        from dbstar.dbt_tools.proposals.run import generate_tests
        from dbstar.dbt_tools.survey.survey import Survey

        survey = Survey(self._workspace, select, exclude, on_event, cancellation)
        return generate_tests(survey, apply=apply, everything=everything)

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

    def dbt_diff(
        self,
        base: str = "HEAD",
        *,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> DiffResult:
        """Build what has changed since the git commit `base`, in both versions, and compare the data."""
        from dbstar.dbt_tools.diff.run import diff_project

        return diff_project(self._workspace, base, on_event, cancellation)

    def dbt_impact(
        self, target: str, *, on_event: Listener | None = None, cancellation: Cancellation | None = None
    ) -> Impact:
        """What depends on `MODEL` or `MODEL.COLUMN`. Builds nothing."""
        from dbstar.dbt_tools.impact.run import find_impact

        return find_impact(self._workspace, target, on_event, cancellation)

    def dbt_write(
        self,
        request: str,
        *,
        apply: bool = False,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> WriteResult:
        """Create or change dbt models as a request asks, tried in a copy. `apply` writes the patch."""
        from dbstar.dbt_tools.write.run import write_models

        return write_models(self._workspace, request, apply, on_event, cancellation)
