"""The profiled tables as the planner sees them."""

from dbstar.builtin.schema.dates import Dates
from dbstar.builtin.schema.joins import Joins


class Schema(Dates, Joins):
    pass
