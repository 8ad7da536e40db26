"""A report as one HTML page that needs nothing else: no script, font or image is fetched."""

from __future__ import annotations

import datetime as dt
from functools import partial
from importlib import resources

import jinja2
from markupsafe import Markup

from dbstar.core.calendar import period_name
from dbstar.core.errors import ChartError
from dbstar.core.numbers import is_number
from dbstar.present.charts import chart_svg
from dbstar.report import evidence
from dbstar.report.document import Report, Section
from dbstar.report.phrasing import capitalised

# A chart scaled down to a phone can't be read, so it is drawn for each.
_CHART_WIDTHS = {"wide": 720, "narrow": 360}


def _chart(section: Section) -> Markup:
    try:
        drawn = {
            name: chart_svg(section.answer, width=width, measure=section.charted)
            for name, width in _CHART_WIDTHS.items()
        }
    except ChartError:
        return Markup("<p>The chart couldn't be drawn; the table has its figures.</p>")
    return Markup("".join(f'<div class="{name}">{svg}</div>' for name, svg in drawn.items() if svg))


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
        is_figure=lambda citation: is_number(citation.value),
        anchor_of=partial(evidence.anchor_of, report),
        table_of=partial(evidence.table_of, report),
        checks_text=evidence.checks_text,
    )
