"""A report as Markdown. Text from the data or a model is escaped, so it can't become a link or an image."""

from __future__ import annotations

import re

from dbstar.present.charts.plot import printable
from dbstar.report.document import Report, Section, Statement
from dbstar.report.evidence import anchor_of, checks_text, remarks, table_of, with_results

# The later choices stop viewers from turning a bare address into a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$&#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|!$", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= ))")


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda match: f"\\{match[0]}", printable(text))


def _block(markdown: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", markdown.strip())


def _line(text: str) -> str:
    return _block(_escaped(text))


def _linked(report: Report, statement: Statement) -> str:
    return _block(
        "".join(
            f"[{_escaped(text)}](#{anchor_of(report, statement.section, citation)})"
            if citation
            else _escaped(text)
            for text, citation in statement.pieces()
        )
    )


def _point(report: Report, statement: Statement) -> str:
    lead = report.lead_of(statement)
    return f"**{_escaped(lead)}** " * bool(lead) + _linked(report, statement)


def _listed(title: str, items: list[str]) -> list[str]:
    return [f"## {title}", "\n".join(f"- {item}" for item in items)] if items else []


def as_markdown(report: Report) -> str:
    status = report.status.replace("_", " ").capitalize()
    blocks = [
        f"# {_escaped(report.topic)}",
        f"**{status}** ({_escaped(report.basis)}). As of {report.as_of}. Report {report.report_id}.",
        *map(_line, report.reading.splitlines()),
        *_listed(
            "Key figures",
            [f"{_line(key.label)}: {_linked(report, key.figure)}" for key in report.key_figures],
        ),
        *_listed("Summary", [_point(report, statement) for statement in report.summary]),
    ]
    for section in report.sections:
        if section.statement:
            blocks += [f"## {_escaped(section.title)}", _linked(report, section.statement)]
    blocks += _listed("Caveats", list(map(_line, report.main_caveats)))
    gaps = [f"{_line(gap.question)}: {_escaped(gap.reason)}" for gap in report.not_established]
    blocks += _listed("What couldn't be established", gaps)
    blocks += _listed("Other topics to try", list(map(_line, report.choices)))
    blocks += ["## Evidence"] * bool(with_results(report))
    for section in with_results(report):
        blocks += _evidence(report, section)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _evidence(report: Report, section: Section) -> list[str]:
    answer, table = section.answer, table_of(report, section)
    lines = [
        list(map(_escaped, table.headings)),
        ["--:" if is_numeric else "---" for is_numeric in table.is_numeric],
        *(
            [f'<a id="{c.anchor}"></a>' * bool(c.anchor) + _escaped(c.text) for c in row]
            for row in table.rows
        ),
    ]
    sql = answer.sql or ""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", sql))])
    return [
        f"### {_escaped(section.title)}",
        f"**{answer.status.capitalize()}** ({_escaped(answer.basis)}). {_escaped(checks_text(section))}",
        _line(" ".join([answer.reading, *answer.periods])),
        "\n".join(f"| {' | '.join(line)} |" for line in lines),
        table.note,
        _line(remarks(report, section)),
        f"{fence}sql\n{sql}\n{fence}",
    ]
