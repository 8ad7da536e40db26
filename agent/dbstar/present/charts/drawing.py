"""A plot as a Vega-Lite specification.

Fields have fixed names, and cells and column names appear only as data or titles. So nothing from a
result is ever read as a field path or an expression.
"""

from __future__ import annotations

import datetime as dt
import json
import math
import textwrap
from dataclasses import dataclass
from typing import Any

import altair as alt

from dbstar.answer import Answer
from dbstar.present.charts.plot import Plot, Point, printable

# The converter measures text with a font of these metrics, so labels fit in any browser.
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_POINTS = alt.NamedData("points")
_HEIGHT = 240
_BAR_STEP = 26
_LINE_HEIGHT = 14
_MOST_LINES = 5
_WIDEST_CHARACTER = 7.5
_MOST_MARKED_POINTS = 60
_PIXELS_PER_TICK = 80


@dataclass(frozen=True)
class _Theme:
    ink: str
    faint: str
    grid: str
    paper: str
    series: tuple[str, ...]
    """The first two also stand for up and down. They aren't green and red, since a rise may be bad."""


_LIGHT = _Theme(
    "#1c2430",
    "#5b6675",
    "#e6e9ee",
    "#ffffff",
    ("#24599e", "#d9822b", "#2a9d8f", "#9a4fa3", "#c8453c", "#6b7785", "#8a9a1f", "#56b4e9"),
)
_DARK = _Theme(
    "#e6eaf0",
    "#a3adbb",
    "#333b47",
    "#171c24",
    ("#6ea8f0", "#f0a858", "#4fc7b8", "#c98ad1", "#f07f76", "#a3adbb", "#bccb4f", "#a5dcf7"),
)


def draw(plot: Plot, *, dark: bool, width: int, heading: Answer | None) -> dict[str, Any]:
    """With a `heading`, the chart carries the question, status and caveats, to be passed on by itself."""
    theme = _DARK if dark else _LIGHT
    drawer = {"line": _line, "bars": _bars, "scatter": _scatter, "range": _range, "intervals": _intervals}[
        plot.kind
    ]
    layers, height = drawer(plot, theme, width)
    title, notes = [plot.y_title], [plot.note]
    if heading:
        title = _wrapped(heading.question, width // 9)[:3]
        status = f"{plot.y_title}. {heading.status.capitalize()} ({heading.basis}), as of {heading.as_of}."
        notes = [status, plot.note, *(finding.message for finding in heading.findings[:3])]
    subtitle = [line for note in notes for line in _wrapped(note, width // 6)]
    chart = alt.layer(*layers).properties(
        width=width,
        height=height,
        title=alt.Title(title, subtitle=subtitle or alt.Undefined),
    )
    chart = chart.configure(
        font=_FONT,
        background=theme.paper if heading else "transparent",
        padding=16 if heading else 2,
        autosize={"type": "fit-x", "contains": "padding"},
        view={"stroke": None},
        axis={
            "labelColor": theme.faint,
            "titleColor": theme.faint,
            "titleFontWeight": "normal",
            "gridColor": theme.grid,
            "domainColor": theme.grid,
            "tickColor": theme.grid,
            "labelFontSize": 12,
            "labelPadding": 6,
        },
        legend={"labelColor": theme.ink, "labelFontSize": 12, "orient": "bottom", "columns": width // 120},
        title={
            "anchor": "start",
            "color": theme.ink if heading else theme.faint,
            "subtitleColor": theme.faint,
            "fontSize": 16 if heading else 12,
            "subtitleFontSize": 12,
            "subtitlePadding": 6,
            "offset": 12,
        },
    )
    return {**chart.to_dict(validate=False), "datasets": {"points": _values(plot, width)}}


def _wrapped(text: str, columns: int) -> list[str]:
    return textwrap.wrap(printable(text), columns)


def _position(point: Point) -> float | str:
    return point.x.timestamp() * 1000 if isinstance(point.x, dt.datetime) else point.x


def _values(plot: Plot, width: int) -> list[dict[str, Any]]:
    def place(point: Point, number: int) -> float | str:
        # Two rows may come to the same words, and must not share a bar.
        is_named = isinstance(point.x, str)
        return (
            "\n".join(_name_lines(str(point.x), width)) + "\u200b" * number if is_named else _position(point)
        )

    return [
        {"x": place(p, number), "y": p.y, "text": p.text, "series": p.series, "unfinished": p.is_unfinished}
        | {"estimate": p.estimate, "lower": p.bounds[0], "upper": p.bounds[1], "flagged": p.is_flagged}
        for number, p in enumerate(plot.points)
    ]


def _figure_axis(plot: Plot, *, is_upright: bool = True) -> Any:
    largest = max((abs(point.y or point.estimate or 0) for point in plot.points), default=0)
    if plot.is_percentage or largest < 100_000:
        labels = {"format": ",.4~%" if plot.is_percentage else ",~r"}
    else:
        labels = {"labelExpr": "replace(format(datum.value, '~s'), 'G', 'B')"}
    if plot.prefix:
        digits = labels.get("labelExpr", "datum.label")
        labels["labelExpr"] = (
            f"replace({digits}, /^([-−]?)/, '$1' + {json.dumps(plot.prefix.replace('$', '$$'))})"
        )
    # As with names, the viewer's font may be wider than the one that was measured.
    shown = largest * (100 if plot.is_percentage else 1)
    characters = len(f"{shown:,.0f}") + 2 * (shown < 10) + plot.is_percentage if shown < 100_000 else 4
    characters += len(plot.prefix) + any((point.y or 0) < 0 for point in plot.points)
    extent = is_upright * (characters * _WIDEST_CHARACTER + 8)
    return alt.Axis(title=None, tickCount=5, domain=False, ticks=False, minExtent=extent, **labels)


def _time_axis(plot: Plot, width: int) -> Any:
    """Ticks fall on the result's own periods, and are named as coarsely as those periods are."""
    positions = sorted({_position(point) for point in plot.points})
    ticks = positions[:: math.ceil(len(positions) / max(width // _PIXELS_PER_TICK, 2))]
    moments = [point.x for point in plot.points if isinstance(point.x, dt.datetime)]
    if not moments:
        return alt.X("x:Q", scale=alt.Scale(zero=False, nice=False, padding=16)).axis(
            title=plot.x_title, values=ticks, format="d", grid=False
        )
    if any(moment.time() != dt.time() for moment in moments):
        pattern = "%-d %b %H:%M"
    elif any(moment.day != 1 for moment in moments):
        pattern = "%-d %b %Y"
    elif any(moment.month % 3 != 1 for moment in moments):
        pattern = "%b %Y"
    else:
        pattern = "Q%q %Y" if any(moment.month != 1 for moment in moments) else "%Y"
    return alt.X("x:T", scale=alt.Scale(type="utc", padding=16)).axis(
        title=None, values=ticks, format=pattern, grid=False, labelOverlap=True, labelFlush=False
    )


def _name_lines(name: str, width: int) -> list[str]:
    """A long name is wrapped rather than cut off, in about a third of the chart's width."""
    return textwrap.wrap(name, width // 20, max_lines=_MOST_LINES, placeholder="…") or [name]


def _name_axis(plot: Plot, theme: _Theme, width: int) -> tuple[Any, int]:
    """With the most lines that any name takes."""
    names = [_name_lines(str(point.x), width) for point in plot.points]
    longest = max(len(line) for lines in names for line in lines)
    axis = alt.Axis(
        title=None,
        ticks=False,
        domain=False,
        labelLimit=0,
        # A viewer that lacks the font may fall back on a wider one than was measured.
        minExtent=min(longest * _WIDEST_CHARACTER + 8, width // 2),
        labelColor=theme.ink,
        labelLineHeight=_LINE_HEIGHT,
        labelExpr="split(datum.value, '\\n')",
        labelOffset=alt.expr(f"(1 - length(split(datum.value, '\\n'))) * {_LINE_HEIGHT / 2}"),
    )
    return axis, max(map(len, names))


def _colour(plot: Plot, theme: _Theme) -> Any:
    names = list(dict.fromkeys(point.series for point in plot.points))
    return alt.Color(
        "series:N",
        scale=alt.Scale(domain=names, range=list(theme.series)),
        legend=alt.Legend(title=None, symbolType="stroke", symbolOpacity=1) if len(names) > 1 else None,
    )


def _line(plot: Plot, theme: _Theme, width: int) -> tuple[list[Any], Any]:
    base = alt.Chart(_POINTS).encode(
        x=_time_axis(plot, width), y=alt.Y("y:Q", axis=_figure_axis(plot)), color=_colour(plot, theme)
    )
    whole = base.transform_filter("!datum.unfinished")
    layers = [whole.mark_line(strokeWidth=2.2, strokeJoin="round")]
    if len(plot.points) <= _MOST_MARKED_POINTS:
        layers.append(whole.mark_circle(size=30, opacity=1))
    if any(point.is_unfinished for point in plot.points):
        layers.append(base.transform_filter("datum.unfinished").mark_point(size=45, opacity=1))
    return layers, _HEIGHT


def _range(plot: Plot, theme: _Theme, width: int) -> tuple[list[Any], Any]:
    base = alt.Chart(_POINTS).encode(x=_time_axis(plot, width), color=_colour(plot, theme))
    estimated = base.transform_filter("isValid(datum.estimate)")
    measured = base.encode(y=alt.Y("y:Q", axis=_figure_axis(plot)))
    rings = measured.transform_filter("datum.flagged").mark_point(size=110, strokeWidth=2, opacity=1)
    return [
        estimated.mark_area(opacity=0.18).encode(y=alt.Y("lower:Q", axis=_figure_axis(plot)), y2="upper:Q"),
        estimated.mark_line(strokeWidth=1.6, strokeDash=[5, 4]).encode(y="estimate:Q"),
        measured.mark_line(strokeWidth=2.2, strokeJoin="round"),
        rings.encode(color=alt.value(theme.series[4])),
    ], _HEIGHT


def _intervals(plot: Plot, theme: _Theme, width: int) -> tuple[list[Any], Any]:
    axis, lines = _name_axis(plot, theme, width)
    base = alt.Chart(_POINTS).encode(
        y=alt.Y("x:N", sort=None, axis=axis),
        color=alt.condition("datum.flagged", alt.value(theme.series[0]), alt.value(theme.faint)),
    )
    middle = base.encode(x="estimate:Q")
    return [
        base.mark_rule(strokeWidth=2.2).encode(
            x=alt.X("lower:Q", axis=_figure_axis(plot, is_upright=False)), x2="upper:Q"
        ),
        alt.Chart(_POINTS).mark_rule(color=theme.faint).encode(x=alt.datum(0)),
        middle.mark_circle(size=70, opacity=1),
        middle.mark_text(dy=-12, fontSize=12).encode(text="text:N"),
    ], alt.Step(max(_BAR_STEP + 14, lines * _LINE_HEIGHT + 6))


def _bars(plot: Plot, theme: _Theme, width: int) -> tuple[list[Any], Any]:
    figures = [0.0, *(point.y for point in plot.points if point.y is not None)]
    low, high = min(figures), max(figures)
    axis, lines = _name_axis(plot, theme, width)
    # Room for the figure at the end of the longest bar, on each side that has bars.
    text = _WIDEST_CHARACTER * max(len(point.text) for point in plot.points) + 10
    bars = width - axis.to_dict(validate=False)["minExtent"] - 10 - text * ((high > 0) + (low < 0))
    room = ((high - low) or 1) * text / max(bars, text / 2)
    scale = alt.Scale(domain=[low - room * (low < 0), high + room * (high > 0 or not low)], nice=False)
    base = alt.Chart(_POINTS).encode(
        y=alt.Y("x:N", sort=None, axis=axis), x=alt.X("y:Q", scale=scale, axis=None)
    )
    colour = alt.condition("datum.y < 0", alt.value(theme.series[1]), alt.value(theme.series[0]))
    texts = base.encode(text="text:N")
    style = {"color": theme.ink, "fontSize": 12}
    return [
        base.mark_bar(size=_BAR_STEP - 9, cornerRadius=2).encode(color=colour),
        texts.mark_text(
            align=alt.expr("datum.y < 0 ? 'right' : 'left'"), dx=alt.expr("datum.y < 0 ? -5 : 5"), **style
        ),
    ], alt.Step(max(_BAR_STEP, lines * _LINE_HEIGHT + 6))


def _scatter(plot: Plot, theme: _Theme, _width: int) -> tuple[list[Any], Any]:
    dots = alt.Chart(_POINTS).mark_circle(size=40, opacity=0.6, color=theme.series[0])
    across = alt.X("x:Q", title=plot.x_title, scale=alt.Scale(zero=False))
    return [dots.encode(x=across, y=alt.Y("y:Q", axis=_figure_axis(plot)))], _HEIGHT + 60
