"""Plans that end in a method. A spec's compiler writes their rows, so joins and default rows stay its own."""

from dbstar.analyses.change import why_plan
from dbstar.analyses.samples import association_plan, compare_plan
from dbstar.analyses.series import forecast_plan, unusual_plan

__all__ = ["association_plan", "compare_plan", "forecast_plan", "unusual_plan", "why_plan"]
