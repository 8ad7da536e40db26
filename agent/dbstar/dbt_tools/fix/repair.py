"""A diagnosis with the nodes behind it, and the patch for it if there is one."""

from __future__ import annotations

from dataclasses import dataclass, field

from dbstar.dbt_tools.fix.names import Evidence
from dbstar.dbt_tools.fix.result import Blame, Diagnosis
from dbstar.dbt_tools.scratch.build import Build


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
    evidence: Evidence = Evidence.STRONG
    reads: list[tuple[str, str]] = field(default_factory=list)
    """The nodes and columns that a guess brings in. Only rows that depend on them can confirm it."""

    @property
    def is_data(self) -> bool:
        return self.diagnoses[0].blame == "data"


def problem_at(build: Build, key: str, failed: str, kind: str, cause: str, blame: Blame = "code") -> Problem:
    diagnosis = Diagnosis(build.name(key), kind, cause, blame, build.file(key), [build.name(failed)])
    return Problem(key, [diagnosis], [failed])
