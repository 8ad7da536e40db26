"""The answer as a caller gets it: the record, with its ways out to JSON, pandas, files and notebooks."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbstar.answer.record import AnswerRecord
from dbstar.core.jsonable import to_jsonable

if TYPE_CHECKING:
    import pandas


@dataclass
class Answer(AnswerRecord):
    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.rows, columns=self.columns)

    def write(self, path: str | Path) -> None:
        """Write the rows as CSV, Parquet or xlsx, by the file's extension."""
        from dbstar.answer.table_files import write_table

        write_table(self, Path(path))

    def _repr_html_(self) -> str:
        from dbstar.answer.notebook import answer_html

        return answer_html(self)


@dataclass(kw_only=True)
class SavedAnswer(Answer):
    """The answer that was saved, with where it is kept and when it is next due."""

    name: str
    path: str
    kind: str
    schedule: str | None
    timezone: str | None
    next_run: str | None
    problem: str | None
    verified_at: str | None
    paused: bool = False
