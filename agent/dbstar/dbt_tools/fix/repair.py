"""A diagnosis with the nodes behind it, and the patch for it if there is one."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

from dbstar.dbt_tools.fix.result import Blame, Diagnosis
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import Place

UNTRACED = " Their lineage doesn't show whether the code or the data is at fault."


class Risk(IntEnum):
    """Whether a mend could change a value, and so what must bear it out."""

    NONE = 0
    """It can't: a slip of the keyboard, or a rename that is proved to be no more than that."""
    LOW = 1
    """The SQL can be completed in only one way. That stands unless the last build differs."""
    HIGH = 2
    """It stands only if it gives the rows of the last build."""


@dataclass
class Rename:
    """A model's column that others still read by its old name."""

    model: str
    old: str
    new: str
    is_mere: bool
    """Proved to have changed in name alone."""


@dataclass
class Problem:
    key: str
    """The node at fault, by its unique id; empty where the project doesn't parse."""
    diagnoses: list[Diagnosis]
    failed: list[str] = field(default_factory=list)
    hint: str = ""
    """The cause without any value or figure from the data, for a model that may not see those."""
    files: dict[str, str] = field(default_factory=dict)
    """The new text of each file, if it can be mended."""
    risk: Risk = Risk.HIGH
    reads: list[Place] = field(default_factory=list)
    """The nodes and columns that a guess brings in. Only rows that depend on them can confirm it."""
    rename: Rename | None = None

    @property
    def is_data(self) -> bool:
        return self.diagnoses[0].blame == "data"


def problem_at(
    build: Build,
    key: str,
    failed: str,
    kind: str,
    cause: str,
    blame: Blame = "code",
    column: str | None = None,
) -> Problem:
    diagnosis = Diagnosis(build.name(key), kind, cause, blame, build.file(key), [build.name(failed)])
    diagnosis.column = column and column.lower()
    return Problem(key, [diagnosis], [failed])
