"""A chart that suits a result, as SVG, PNG or a page. Drawing needs no browser and no network."""

from __future__ import annotations

from html import escape
from pathlib import Path
from typing import Any

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.files import check_path, write_file
from dbstar.present.charts.choice import choose
from dbstar.present.charts.plot import Plot
from dbstar.present.charts.renderer import render

_SUFFIXES = (".svg", ".png", ".html")
_FILE_WIDTH = 720


def chart_svg(
    answer: Answer, *, dark: bool = False, width: int = 640, measure: str | None = None
) -> str | None:
    """None where no chart suits. The background is transparent. `measure` names the column to draw."""
    specification = _specification(answer, measure, dark=dark, width=width, stands_alone=False)
    return _svg(specification) if specification else None


def plot_svg(plot: Plot, *, width: int) -> str:
    from dbstar.present.charts.drawing import draw

    return _svg(draw(plot, dark=False, width=width, heading=None))


def has_chart(answer: Answer) -> bool:
    """Draws nothing, so it is quick."""
    return choose(answer) is not None


def check_chart_path(path: Path) -> None:
    check_path(path, _SUFFIXES)


def write_chart(answer: Answer, path: Path) -> bool:
    """Write the chart under its question and status. Returns False, writing nothing, where none suits."""
    check_chart_path(path)
    specification = _specification(answer, None, dark=False, width=_FILE_WIDTH, stands_alone=True)
    if specification is None:
        return False
    if path.suffix.lower() == ".png":
        content = render(specification, "png")
    elif path.suffix.lower() == ".svg":
        content = _svg(specification).encode()
    else:
        head = (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(answer.question)}</title>'
        )
        body = f'<body style="margin:2rem;text-align:center">{_svg(specification)}</body></html>'
        content = (head + body).encode(errors="replace")
    write_file(path, content)
    return True


def _specification(
    answer: Answer, measure: str | None, *, dark: bool, width: int, stands_alone: bool
) -> dict[str, Any] | None:
    if not 200 <= width <= 4000:
        raise DbstarError(f"A chart's width must be from 200 to 4000 pixels, not {width}.")
    plot = choose(answer, measure)
    if plot is None:
        return None
    from dbstar.present.charts.drawing import draw

    return draw(plot, dark=dark, width=width, heading=answer if stands_alone else None)


def _svg(specification: dict[str, Any]) -> str:
    return render(specification, "svg").decode()
