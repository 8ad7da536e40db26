"""Keeps personal values out of alerts, which go to chat rooms and other people's servers."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.findings import Finding
from dbstar.core.numbers import format_cell
from dbstar.schedule.state import Outcome
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import MASK, Privacy
from dbstar.workspace.runlog import decode_answer, decode_cell

# A long value may be cut short, so it is known by its start, and masked to the end of what follows.
_START = 30


class Masking:
    """The rules are judged on the real result, and only what they say is masked."""

    def __init__(self, answer: Answer, workspace: Workspace) -> None:
        self._original = answer
        self._personal = set(answer.columns)
        self._private = {source for finding in answer.findings for source in finding.quotes}
        if self._personal or self._private:
            # Where the source can't be reached, as the alert may be about to say, all of it stays masked.
            with contextlib.suppress(DbstarError, LimitExceeded), workspace.active():
                privacy = Privacy(workspace)
                self._private = {source for source in self._private if privacy.is_personal(*source)}
                if answer.sql and (query := workspace.guard.check(answer.sql).query):
                    query.feeds_method = bool(answer.method)
                    flags = privacy.personal_results(query, len(answer.columns))
                    self._personal = set(itertools.compress(answer.columns, flags))

    @property
    def is_needed(self) -> bool:
        return bool(self._personal or self._private)

    @property
    def answer(self) -> Answer:
        """For the rules. Its changes quote an earlier run, whose values aren't at hand to mask."""
        answer = self._original
        findings = [self._reworded(finding) for finding in answer.findings]
        return dataclasses.replace(
            answer, findings=findings, changes=[] if self._personal else answer.changes
        )

    def apply(self, outcome: Outcome, memories: Mapping[str, Any], saved_run: Answer | None) -> Outcome:
        if not self._personal:
            return outcome
        stored = (memory["answer"] for memory in memories.values() if memory.get("answer"))
        earlier = [decode_answer(json.loads(text, object_hook=decode_cell)) for text in stored]
        pattern = self._pattern([self._original, *earlier, *filter(None, [saved_run])])
        for payload in (alert.payload for alert in outcome.alerts):
            for key in ("details", "table"):
                if key in payload:
                    payload[key] = [pattern.sub(MASK, line) for line in payload[key]]
            payload["answer"] = payload["answer"] and pattern.sub(MASK, payload["answer"])
            for row in payload.get("rows", []):
                row[:] = [
                    MASK if n in self._personal else cell
                    for n, cell in zip(payload["columns"], row, strict=True)
                ]
        return outcome

    def _reworded(self, finding: Finding) -> Finding:
        if self._private.intersection(finding.quotes):
            plain = (
                finding.schema_message or f"The check {finding.check} failed; its details hold personal data."
            )
            return dataclasses.replace(finding, message=plain)
        if finding.check in ("execution", "runs"):
            # A query that fails may quote any value that it read.
            return dataclasses.replace(finding, message=re.sub(r"(?<!\w)'.*'(?!\w)", MASK, finding.message))
        return finding

    def _pattern(self, answers: Iterable[Answer]) -> re.Pattern[str]:
        forms = set()
        for answer in answers:
            forms |= {cited.text for cited in answer.citations if cited.column in self._personal}
            for place, name in enumerate(answer.columns):
                values = [
                    row[place] for row in answer.rows if name in self._personal and row[place] is not None
                ]
                forms |= {str(value) for value in values}
                forms |= {format_cell(value, name, name in answer.percentages) for value in values}
        ordered = sorted(filter(str.strip, forms), key=len, reverse=True)
        each = [re.escape(form[:_START]) + (".*" if len(form) > _START else r"(?!\w)") for form in ordered]
        return re.compile(rf"(?<!\w)(?:{'|'.join(each) or '(?!)'})", re.DOTALL)
