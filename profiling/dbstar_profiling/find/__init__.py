"""Choose the tables, columns, cell values and document passages that bear on a question."""

from dbstar_profiling.find.finder import Finder, Selection
from dbstar_profiling.find.passages import Passage
from dbstar_profiling.find.ranking import Match
from dbstar_profiling.find.values import ValueMatch

__all__ = ["Finder", "Match", "Passage", "Selection", "ValueMatch"]
