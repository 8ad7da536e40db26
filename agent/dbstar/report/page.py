"""A report as one HTML page that needs nothing else: no script, font or image is fetched."""

from __future__ import annotations

import datetime as dt
import math
from functools import partial
from importlib import resources

import jinja2
from markupsafe import Markup

from dbstar.core.calendar import period_name
from dbstar.core.errors import ChartError
from dbstar.core.numbers import is_number
from dbstar.present.charts import plot_svg
from dbstar.report import evidence
from dbstar.report.cells import plot_of
from dbstar.report.document import KeyFigure, Report, Section, Statement
from dbstar.report.phrasing import capitalised

# A chart scaled down to a phone can't be read, so it is drawn for each.
_CHART_WIDTHS = {"wide": 720, "narrow": 360}
_HALF_WIDTH = {"half": 350}
# The characters that a key figure may have, by the number of them in a row.
_TILE_LENGTHS = {4: 10, 3: 11}


def _chart(section: Section, is_paired: bool) -> Markup:
    if not (plot := plot_of(section)):
        return Markup()
    widths = _HALF_WIDTH if is_paired else _CHART_WIDTHS
    try:
        drawn = {name: plot_svg(plot, width=width) for name, width in widths.items()}
    except ChartError:
        return Markup("<p>The chart couldn't be drawn; the table has its figures.</p>")
    return Markup("".join(f'<div class="{name}">{svg}</div>' for name, svg in drawn.items() if svg))


def _tiles(report: Report) -> list[list[KeyFigure]]:
    """Each key figure with its comparisons."""
    tiles: list[list[KeyFigure]] = []
    for key in report.key_figures:
        tiles += [] if key.is_comparison and tiles else [[]]
        tiles[-1].append(key)
    return tiles


def _tiles_across(tiles: list[list[KeyFigure]]) -> int:
    """So that the longest figure fits, and the rows are about equally full."""
    longest = max((len(tile[0].figure.text) for tile in tiles), default=0)
    most = next((across for across, length in _TILE_LENGTHS.items() if longest <= length), 2)
    return min(max(math.ceil(len(tiles) / max(math.ceil(len(tiles) / most), 1)), 2), most)


def _points(report: Report) -> list[list[Statement]]:
    """The summary's bullets. What moved a figure goes on from the sentence on its change."""
    points: list[list[Statement]] = []
    for statement in report.summary:
        section = report.section(statement.section)
        goes_on = section.display.measure and section.answer.method and section.answer.method.name == "why"
        points += [] if goes_on and points else [[]]
        points[-1].append(statement)
    return points


def _chapters(report: Report) -> dict[str, list[Section]]:
    """Without the sections that would only repeat the summary."""
    chapters: dict[str, list[Section]] = {}
    for section in report.sections:
        if section.statement and (section.statement not in report.summary or plot_of(section)):
            chapters.setdefault(section.display.chapter, []).append(section)
    return chapters


def as_page(report: Report) -> str:
    files = resources.files("dbstar.report")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string((files / "page.html").read_text(encoding="utf-8")).render(
        report=report,
        title=capitalised(report.topic),
        as_of=period_name(dt.date.fromisoformat(report.as_of), "day"),
        style=Markup((files / "page.css").read_text(encoding="utf-8")),
        results=evidence.with_results(report),
        chart=_chart,
        points=_points(report),
        tiles=_tiles(report),
        chapters=_chapters(report),
        across=_tiles_across(_tiles(report)),
        is_pack=len({section.display.chapter for section in report.sections} - {""}) > 1,
        remarks=partial(evidence.remarks, report),
        is_figure=lambda citation: is_number(citation.value),
        anchor_of=partial(evidence.anchor_of, report),
        table_of=partial(evidence.table_of, report),
        checks_text=evidence.checks_text,
    )
