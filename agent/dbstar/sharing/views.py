"""What the views of every result share."""

from __future__ import annotations

from typing import Any

from dbstar.core.findings import Finding
from dbstar.core.jsonable import to_jsonable
from dbstar.sql.query import Query
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import Privacy

Json = dict[str, Any]


class Views:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.privacy = Privacy(workspace)

    def finding(self, finding: Finding, query: Query | None = None) -> Json:
        view = dict(to_jsonable(finding))
        if finding.check in ("execution", "runs") and query:
            return view | {"message": self.privacy.error(finding.message, query)}
        if self.privacy.may_detail(finding):
            return view | {"message": self.privacy.text(finding.message)}
        return view | {"message": self.privacy.finding(finding), "evidence_sql": None, "effect": None}


def only(values: Json, keys: str) -> Json:
    return {key: values[key] for key in keys.split() if values.get(key) not in (None, "")}
