"""Results go to standard output and progress to standard error. Text from data is never markup."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from dbstar.core.jsonable import dumps
from dbstar.core.numbers import format_rows, is_number
from dbstar_profiling.figures import byte_size

if TYPE_CHECKING:
    from dbstar.answer import Answer, Usage
    from dbstar.core.events import Event
    from dbstar.core.findings import Check, Finding

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

SHOWN_ROWS = 20
_FEWEST_ROWS = 5
# Headings, blank lines, the footer and the prompt.
_FRAME_LINES = 13
_STATUS_STYLES = {"verified": "bold green", "unverified": "bold yellow"}
_SEVERITY_STYLES = {"error": "red", "warning": "yellow", "note": "cyan"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object, style: str = "") -> Text:
    """Text that can't move the cursor or restyle the terminal, whatever it holds."""
    return Text(_CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text)), style=style)


def print_json(value: Any) -> None:
    text = dumps(value.to_dict() if hasattr(value, "to_dict") else value, indent=2)
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
        sys.stdout.buffer.flush()
    else:
        print(text)


def show_progress(message: str) -> None:
    err.print(plain(message, "dim"), soft_wrap=True)


def show_event(event: Event) -> None:
    if event.kind not in ("started", "model_call", "finished"):
        show_progress(event.message)


def show_table(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], percentages: Sequence[str] = ()
) -> None:
    from rich import box

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(columns):
        numeric = any(is_number(row[index]) for row in rows)
        table.add_column(plain(name), justify="right" if numeric else "left", overflow="fold")
    for cells in format_rows(columns, rows, percentages):
        table.add_row(*map(plain, cells))
    width = None if out.is_terminal else 10_000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def show_findings(findings: Iterable[Finding], evidence: bool = True) -> None:
    for finding in findings:
        place = f", step {finding.step}" if finding.step else ""
        label = "waived warning" if finding.waived else finding.severity
        line = plain(f"{label} ({finding.check}{place}): ", _SEVERITY_STYLES[finding.severity])
        line.append(plain(finding.text, "default"))
        out.print(line, soft_wrap=True)
        if evidence and finding.blocks and finding.evidence_sql:
            out.print(
                plain("  To see it: " + finding.evidence_sql.replace("\n", "\n    "), "dim"), soft_wrap=True
            )


def show_checks(checks: Sequence[Check]) -> None:
    for outcome in ("passed", "waived", "failed"):
        if names := [check.name for check in checks if check.outcome == outcome]:
            out.print(Text.assemble((f"{outcome.capitalize()}: ", "bold"), plain(", ".join(names))))
    for check in checks:
        if check.outcome == "not_run":
            out.print(Text.assemble(("Not checked: ", "bold yellow"), plain(f"{check.name}. {check.detail}")))


def _headline(answer: Answer) -> None:
    status = plain(answer.status.replace("_", " ").upper(), _STATUS_STYLES.get(answer.status, "bold magenta"))
    out.print(
        Text.assemble("\n", status, plain(f" ({answer.basis})" if answer.basis else "")), soft_wrap=True
    )
    out.print(plain(answer.text, "bold"), soft_wrap=True)


def show_answer(answer: Answer, details: bool = True) -> None:
    """Without `details` it fits a screen: the SQL, the citations and the checks that passed are left out."""
    _headline(answer)
    for number, choice in enumerate(answer.choices, 1):
        out.print(plain(f"  {number}. {choice}"), soft_wrap=True)
    if answer.status == "unanswerable" and answer.answered_by == "built-in":
        out.print(plain("For free-form questions, set a model with --model or DBSTAR_MODEL.", "dim"))
    if answer.columns and answer.rows and (details or answer.row_count > 1 or not answer.citations):
        shown = SHOWN_ROWS if details or not out.is_terminal else _rows_that_fit(answer)
        out.print()
        show_table(answer.columns, answer.rows[:shown], answer.percentages)
        if answer.row_count > shown:
            out.print(plain(f"The first {shown} of {answer.row_count:,} rows; --output writes more.", "dim"))
    _section("Changes since the last run", answer.changes)
    _section("What the follow-up changed", answer.edits)
    _section("How the question was read", list(filter(None, [answer.reading, *answer.periods])))
    cited = [f"{cell.text}: step {cell.step}, row {cell.row + 1}, {cell.column}" for cell in answer.citations]
    _section("Cited", cited if details else [])
    checks = [check for check in answer.checks if details or check.outcome == "not_run"]
    if checks or answer.findings:
        out.print()
        show_checks(checks)
        show_findings(answer.findings, evidence=details)
    if answer.sql and details:
        out.print(Text("\nSQL", style="bold"))
        out.print(plain(answer.sql), soft_wrap=True)
        if out.is_terminal and answer.sql.count("\n") > out.height // 2:
            # The SQL has pushed it off the screen.
            _headline(answer)
    out.print(plain(f"\nRun {answer.run_id} ({answer.answered_by}): {cost(answer.usage)}", "dim"))
    if answer.sql and not details:
        passed = sum(check.outcome == "passed" for check in answer.checks)
        out.print(
            plain(f"{passed} of {len(answer.checks)} checks passed; --details shows them and the SQL.", "dim")
        )


def _rows_that_fit(answer: Answer) -> int:
    texts = [answer.basis, answer.text, answer.reading, *answer.periods, *answer.edits]
    texts += [finding.text for finding in answer.findings]
    lines = sum(len(text) // out.width + 1 for text in texts) + _FRAME_LINES
    return min(max(out.height - lines, _FEWEST_ROWS), SHOWN_ROWS)


@contextmanager
def passing_events(details: bool) -> Iterator[Callable[[Event], None]]:
    """On a terminal, progress keeps to one line, which the answer then replaces."""
    if details or not err.is_terminal:
        yield show_event
        return
    with err.status("") as status:
        yield lambda event: status.update(plain(event.message.partition("\n")[0], "dim"))


def cost(usage: Usage) -> str:
    queries, calls = usage.warehouse_queries, usage.model_calls
    parts = [
        f"{queries:,} {'query' if queries == 1 else 'queries'}",
        f"{calls} model call{'s' * (calls != 1)}",
    ]
    if usage.bytes_scanned:
        parts.insert(1, f"about {byte_size(usage.bytes_scanned)} scanned")
    if calls:
        parts.append(f"{usage.input_tokens + usage.output_tokens:,} tokens")
    return ", ".join([*parts, f"{usage.seconds:.1f} s"])


def _section(title: str, lines: Sequence[str]) -> None:
    if lines:
        out.print(Text(f"\n{title}", style="bold"))
        for line in lines:
            out.print(Padding(plain(line), (0, 0, 0, 2), expand=False))
