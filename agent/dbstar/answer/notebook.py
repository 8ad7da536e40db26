"""An answer as a notebook shows it."""

from __future__ import annotations

from html import escape

from dbstar.answer.record import AnswerRecord
from dbstar.core.numbers import format_rows

_SHOWN_ROWS = 20


def answer_html(answer: AnswerRecord) -> str:
    colour = "#16794c" if answer.status == "verified" else "#b45309"
    status = escape(answer.status.replace("_", " ").upper())
    parts = [
        f'<p><b style="color:{colour}">{status}</b> ({escape(answer.basis)})</p>',
        f'<p style="font-size:1.15em">{escape(answer.text)}</p>',
        _items(answer.choices),
        _table(answer),
        f"<p>{escape(' '.join([answer.reading, *answer.periods]))}</p>",
        _items([f"{finding.severity}: {finding.text}" for finding in answer.findings]),
    ]
    if answer.sql:
        checks = _items([f"{check.name}: {check.outcome.replace('_', ' ')}" for check in answer.checks])
        parts.append(
            f"<details><summary>Checks and SQL</summary>{checks}<pre>{escape(answer.sql)}</pre></details>"
        )
    return f"<div>{''.join(parts)}</div>"


def _items(texts: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>" if texts else ""


def _table(answer: AnswerRecord) -> str:
    if not answer.columns:
        return ""
    lines = ["".join(f"<th>{escape(name)}</th>" for name in answer.columns)]
    for cells in format_rows(answer.columns, answer.rows[:_SHOWN_ROWS], answer.percentages):
        lines.append("".join(f"<td>{escape(cell)}</td>" for cell in cells))
    more = f"<p>The first {len(lines) - 1} of {answer.row_count:,} rows.</p>" * (
        answer.row_count >= len(lines)
    )
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>{more}"
