"""A spec as steps. The compiler alone knows joins, default rows, additivity, calendars and metrics."""

from __future__ import annotations

from datetime import date

from dbstar.answer import Plan
from dbstar.spec.checks import checked_spec
from dbstar.spec.compiler.change import add_comparison
from dbstar.spec.compiler.figures import add_figures, add_overall
from dbstar.spec.compiler.listing import add_listing
from dbstar.spec.compiler.notes import outcome_notes, refuse_other_routes, shared_name_notes
from dbstar.spec.compiler.returning import add_returning
from dbstar.spec.compiler.steps import Steps
from dbstar.spec.compiler.windows import add_window
from dbstar.spec.errors import Misfit
from dbstar.spec.json_writer import to_json
from dbstar.spec.question import Spec
from dbstar.spec.reading import Reader
from dbstar.spec.schema import Schema


def compile_with(spec: Spec, schema: Schema, today: date) -> Plan:
    """Raises SpecError. Relative periods are written on CURRENT_DATE, so that a saved plan moves."""
    spec = checked_spec(spec, schema)
    steps = Steps(spec, schema, today)
    analyses = (
        (spec.listed, add_listing),
        (spec.comparison, add_comparison),
        (spec.window, add_window),
        (spec.returning, add_returning),
        (spec.overall, add_overall),
    )
    refuse_other_routes(spec, schema)
    try:
        next((add for asked, add in analyses if asked), add_figures)(spec, steps)
        reading = " ".join([Reader(spec, schema).sentence(), *steps.sayings])
    except OverflowError:
        raise Misfit("That period reaches beyond the calendar.") from None
    if len(steps.planned) == 1:
        steps.planned[0].description = reading
    notes = [*steps.notes, *shared_name_notes(spec, schema), *outcome_notes(spec, schema)]
    return Plan(reading, steps.planned, steps.percentages, list(dict.fromkeys(notes)), to_json(spec))
