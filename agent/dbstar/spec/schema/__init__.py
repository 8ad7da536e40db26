"""The profiled tables as the grammar and the compiler see them."""

from dbstar.spec.schema.joins import Joins
from dbstar.spec.schema.levels import Levels


class Schema(Levels, Joins):
    pass
