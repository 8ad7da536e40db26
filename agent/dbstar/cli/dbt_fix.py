"""The `dbt fix` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.dbt_output import ExcludeFlag, Models, SelectFlag, show_checks, show_diffs, show_outcome
from dbstar.cli.options import JsonFlag, agent_command

if TYPE_CHECKING:
    from dbstar import Agent
    from dbstar.agent.results import Diagnosis, FixResult

_SHOWN_FAILURES = 3


@agent_command
def fix(
    agent: Agent,
    models: Models = None,
    select: SelectFlag = None,
    exclude: ExcludeFlag = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the patch, if it is verified.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Build a copy of the project, and mend what fails or say why not. Exits 1 unless clean or fixed."""
    from dbstar.cli.output import print_json, show_event

    selectors = [*(models or []), *(select or [])]
    result = agent.dbt_fix(selectors, exclude=exclude, apply=apply, on_event=show_event)
    if as_json:
        print_json(result)
    else:
        _show(result)
    raise typer.Exit(0 if result.succeeded else 1)


def _show(result: FixResult) -> None:

    for diagnosis in result.diagnoses:
        _show_diagnosis(diagnosis)
    show_diffs("Data diff, against the last build", result.diffs)
    show_checks(result.checks)
    show_outcome(result)


def _show_diagnosis(diagnosis: Diagnosis) -> None:
    from dbstar.cli.output import out, plain, show_table

    state = (
        f"mended by {'a rule' if diagnosis.mended_by == 'rule' else 'the model'}"
        if diagnosis.mended_by
        else "for you to judge"
        if diagnosis.kind == "numbers_moved"
        else "not mended"
    )
    line = f":{diagnosis.line}" if diagnosis.line else ""
    name = ".".join(filter(None, (diagnosis.node, diagnosis.column)))
    place = f"  {diagnosis.file or ''}{line}  {diagnosis.kind.replace('_', ' ')}, {state}"
    out.print(plain("") + plain(name, "bold") + plain(place, "dim"), soft_wrap=True)
    out.print(plain(f"  {diagnosis.cause}"), soft_wrap=True)
    if diagnosis.code:
        out.print(plain(f"  {diagnosis.line} | {diagnosis.code}", "cyan"), soft_wrap=True)
    if failures := [other for other in diagnosis.failures if other != diagnosis.node]:
        more = f" and {len(failures) - _SHOWN_FAILURES} more" if len(failures) > _SHOWN_FAILURES else ""
        out.print(plain(f"  It fails {', '.join(failures[:_SHOWN_FAILURES])}{more}.", "dim"), soft_wrap=True)
    if diagnosis.rows:
        show_table(diagnosis.columns, diagnosis.rows)
    if diagnosis.evidence_sql and not diagnosis.mended_by:
        out.print(
            plain("  To see it: " + diagnosis.evidence_sql.replace("\n", "\n    "), "dim"), soft_wrap=True
        )
    out.print()
