"""What a dbt command did, with each result joined to its node in the manifest."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dbstar.dbt.profiles import hide

_LOG_PREFIX = re.compile(r"^(\x1b\[0m)?\d\d:\d\d:\d\d  |\x1b\[[0-9;]*m", re.MULTILINE)
_ERROR_HEADING = re.compile(r"Encountered an error[^\n]*:")
_LISTED = re.compile(r'^\{.*?"unique_id": ?"([^"]+)".*\}\s*$', re.MULTILINE)
_LONGEST_ERROR = 700


@dataclass
class NodeResult:
    unique_id: str
    status: str
    """`fail` and `warn` mean bad data; `error` means that the node didn't run."""
    message: str = ""
    failures: int | None = None
    compiled_code: str | None = None
    node: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def failed(self) -> bool:
        return self.status in ("error", "fail", "runtime error", "partial success")


@dataclass
class DbtRun:
    exit_status: int
    """0 for success, 1 if a node failed, 2 if dbt stopped before running any."""
    output: str
    results: list[NodeResult] = field(default_factory=list)
    """A selector that matches nothing succeeds with none, so check what ran."""
    manifest: dict[str, Any] = field(default_factory=dict, repr=False)
    listed: list[str] = field(default_factory=list)
    """The unique ids that `ls` printed as JSON."""

    @property
    def succeeded(self) -> bool:
        return self.exit_status == 0

    @property
    def failures(self) -> list[NodeResult]:
        return [result for result in self.results if result.failed]

    @property
    def error(self) -> str:
        """The cause of a failure, on one line and without the rest of the log."""
        if self.failures:
            text = "; ".join(f"{result.unique_id}: {result.message}" for result in self.failures)
        elif _ERROR_HEADING.search(self.output):
            text = _ERROR_HEADING.split(self.output)[-1].partition("Traceback (most recent")[0]
        else:
            text = self.output[-_LONGEST_ERROR:]
        return " ".join(text.split())[:_LONGEST_ERROR] or f"exit status {self.exit_status}"


def read_run(exit_status: int, output: str, target_path: Path, secrets: Sequence[str]) -> DbtRun:
    manifest = read_artifact(target_path / "manifest.json")
    nodes = manifest.get("nodes", {}) | manifest.get("unit_tests", {}) | manifest.get("sources", {})
    results = []
    for entry in read_artifact(target_path / "run_results.json").get("results", []):
        node = nodes.get(entry["unique_id"], {})
        # Not scrubbed: dbt keeps secrets out of models, and a password may equal a name in the SQL.
        code = entry.get("compiled_code") or node.get("compiled_code")
        results.append(
            NodeResult(
                entry["unique_id"],
                str(entry.get("status", "error")).lower(),
                hide(_LOG_PREFIX.sub("", entry.get("message") or ""), secrets),
                entry.get("failures"),
                code,
                node,
            )
        )
    return DbtRun(
        exit_status, hide(_LOG_PREFIX.sub("", output), secrets), results, manifest, _LISTED.findall(output)
    )


def read_artifact(path: Path) -> dict[str, Any]:
    """Empty if dbt didn't write the file, or was stopped while writing it."""
    try:
        artifact = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return artifact if isinstance(artifact, dict) else {}
