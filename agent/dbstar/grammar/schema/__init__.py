"""The profiled tables as the planner sees them."""

from dbstar.grammar.schema.dates import Dates
from dbstar.grammar.schema.joins import Joins


class Schema(Dates, Joins):
    pass
