"""The `eval` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import AsOfFlag, JsonFlag, agent_command

if TYPE_CHECKING:
    from dbstar import Agent
    from dbstar.agent.results import Evaluation


def register(app: typer.Typer) -> None:
    app.command("eval")(evaluate)


@agent_command
def evaluate(
    agent: Agent,
    file: Annotated[Path, typer.Argument(help="A question set, or the results file of an earlier run.")],
    baseline: Annotated[bool, typer.Option("--baseline", help="One-shot SQL from the same model.")] = False,
    compare: Annotated[Path | None, typer.Option(metavar="RESULTS", help="An earlier run's results.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N questions.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Don't resume an unfinished run.")] = False,
    as_of: AsOfFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a set of questions against their reference SQL or stated answers."""
    from dbstar.cli.output import print_json, show_progress

    evaluation = agent.eval(
        file,
        baseline=baseline,
        compare=compare,
        limit=limit,
        restart=restart,
        as_of=as_of,
        progress=show_progress,
    )
    (print_json if as_json else _show)(evaluation)


def _show(run: Evaluation) -> None:
    from dbstar.cli.output import out, plain, show_table

    def share(part: int, whole: int) -> str:
        return f"{part} of {whole}" + (f" ({part / whole:.1%})" if whole else "")

    wrong = [result.id for result in run.results if result.status == "verified" and result.correct is False]
    usage = run.usage
    lines = {
        "Model": run.model + ", one-shot baseline" * run.baseline,
        "Right": share(run.correct, run.scored),
        "Verified but wrong": share(run.verified_wrong, run.verified) + f": {', '.join(wrong)}" * bool(wrong),
        "Refused": share(run.refusals, run.questions),
        "Not scored": f"{run.questions - run.scored}, for want of a usable reference",
        "Used": f"{usage.model_calls:,} model calls, {usage.input_tokens:,} tokens in and "
        f"{usage.output_tokens:,} out, {usage.warehouse_queries:,} queries, {usage.seconds:,.1f} s",
        "Results": run.results_file,
    }
    if other := run.comparison:
        lines["Compared with"] = f"{other.other}, on {other.shared} questions"
        lines["  right"] = f"{other.other_correct} then, {other.correct} now"
        lines["  verified but wrong"] = f"{other.other_verified_wrong} then, {other.verified_wrong} now"
        lines["  gained"], lines["  lost"] = (", ".join(ids) or "none" for ids in (other.gained, other.lost))
    for label, text in lines.items():
        out.print(plain(f"{label:<21}", "bold") + plain(text), soft_wrap=True)
    out.print()
    tallies = [[status, *vars(tally).values()] for status, tally in run.by_status.items()]
    show_table(["status", "right", "wrong", "not scored"], tallies, [])
