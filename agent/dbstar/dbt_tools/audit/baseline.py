"""The findings that a project has accepted for now, so that only new ones fail its CI.

The file is made to be committed, so it holds no value or count from the data.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar.core.stores import Format
from dbstar.core.yaml_file import Fields, Malformed, dump, parse, read_text, without_empty, write_text
from dbstar.dbt_tools.survey.findings import SEVERITIES, ModelCheck, ModelFinding

FORMAT = Format()
_KEYS = ("model", "check", "severity", "about", "share")
_NOT_RUN = "not_run"
# A known fault is new again once it touches twice the share of rows, and this much more.
_GROWTH = 0.05


@dataclass(frozen=True)
class Entry:
    model: str
    check: str
    severity: str
    about: str = ""
    share: float = 0

    @classmethod
    def of(cls, found: ModelFinding | ModelCheck) -> Entry:
        if isinstance(found, ModelCheck):
            return cls(found.model, found.name, _NOT_RUN)
        share = round(found.effect or 0, 2)
        return cls(
            found.model, found.check, found.severity, found.column or found.schema_message or "", share
        )

    def covers(self, new: Entry) -> bool:
        if _NOT_RUN in (self.severity, new.severity):
            return self.severity == new.severity
        order: Sequence[str] = SEVERITIES
        has_grown = new.share > 2 * self.share + _GROWTH
        return order.index(new.severity) >= order.index(self.severity) and not has_grown


class Baseline:
    def __init__(self, path: Path, *, may_be_missing: bool) -> None:
        self._path = path
        if not path.exists() and not may_be_missing:
            raise DbstarError(f"The baseline {path} doesn't exist; add --update-baseline to write it.")
        self._index(self._read() if path.exists() else [])

    def knows(self, found: ModelFinding | ModelCheck) -> bool:
        new = Entry.of(found)
        return any(old.covers(new) for old in self._by_subject.get((new.model, new.check, new.about), []))

    def update(self, found: Sequence[ModelFinding | ModelCheck], audited: Collection[str]) -> None:
        """The entries of models that weren't audited stay."""
        entries = [*(old for old in self._entries if old.model not in audited), *map(Entry.of, found)]
        self._index(sorted(set(entries), key=lambda entry: (entry.model, entry.check, entry.about)))
        listed = [without_empty(**vars(entry)) for entry in self._entries]
        write_text(self._path, dump(FORMAT.stamped({"findings": listed})))

    def _index(self, entries: list[Entry]) -> None:
        self._entries, self._by_subject = entries, dict[tuple[str, str, str], list[Entry]]()
        for entry in entries:
            self._by_subject.setdefault((entry.model, entry.check, entry.about), []).append(entry)

    def _read(self) -> list[Entry]:
        try:
            stored = Fields(parse(read_text(self._path)), "", ("version", "findings"))
            listed = Fields(FORMAT.read(stored.values, self._path), "").mappings("findings", _KEYS)
            entries = list(map(_entry, listed))
            if odd := [entry.severity for entry in entries if entry.severity not in (*SEVERITIES, _NOT_RUN)]:
                raise Malformed(f"{odd[0]} is no severity")
        except Malformed as error:
            raise DbstarError(
                f"{self._path} isn't an audit baseline: {error}; mend it, or delete it."
            ) from None
        return entries


def _entry(stored: Fields) -> Entry:
    model, check, severity = (stored.text(key, required=True) for key in _KEYS[:3])
    return Entry(model, check, severity, stored.text("about"), stored.number("share") or 0.0)
