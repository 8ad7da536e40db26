"""A profile as one HTML page that needs no network and runs no script."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Sequence
from importlib import resources

import jinja2

from dbstar_profiling import describe
from dbstar_profiling.page.diagram import lay_out
from dbstar_profiling.profile import ColumnProfile, Profile


def render_page(
    profile: Profile,
    now: dt.datetime,
    problems: Sequence[str] = (),
    is_personal: Callable[[str, str], bool] = lambda table, column: False,
) -> str:
    """The page is made to be passed on, so it holds no value of a personal column."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(resources.files(__name__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        profile=profile,
        now=now,
        problems=problems,
        is_personal=is_personal,
        describe=describe,
        bars=_bars,
        diagram=lay_out(profile),
        anchors={table.name: f"table-{number}" for number, table in enumerate(profile.tables, 1)},
    )


def _bars(column: ColumnProfile) -> list[tuple[str, int]]:
    """Labelled counts along the range of a number or time; none where a list of values says more."""
    if column.histogram:
        return [(f"slice {number}", rows) for number, rows in enumerate(column.histogram, 1)]
    if column.kind == "text" or len(column.common_values) <= 6 or not column.has_all_values:
        return []
    ordered = sorted(column.common_values, key=lambda pair: (type(pair[0]).__name__, pair[0]))
    return [(describe.show(value), rows) for value, rows in ordered]
