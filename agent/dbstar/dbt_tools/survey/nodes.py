"""A manifest's models, seeds, snapshots and sources, and the graph between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.core.findings import Severity
from dbstar.dbt.manifest import layer_of
from dbstar.dbt_tools.survey.claims import Claim, read_claims
from dbstar.dbt_tools.survey.findings import ModelFinding

_KINDS = ("model", "seed", "snapshot", "source")
RAW, STAGING, INTERMEDIATE, MART = range(4)
_STAGES = {"source": RAW, "staging": STAGING, "intermediate": INTERMEDIATE}


@dataclass(eq=False)
class Node:
    fields: Mapping[str, Any] = field(repr=False)
    claims: list[Claim] = field(default_factory=list)
    parents: list[Node] = field(default_factory=list, repr=False)
    ancestors: set[Node] = field(default_factory=set, repr=False)
    is_installed: bool = False
    """Whether it comes from a package."""

    @property
    def unique_id(self) -> str:
        return str(self.fields["unique_id"])

    @property
    def kind(self) -> str:
        return str(self.fields["resource_type"])

    @property
    def name(self) -> str:
        return str(self.fields["name"])

    @property
    def label(self) -> str:
        if self.kind == "source":
            return f"{self.fields['source_name']}.{self.name}"
        return f"{self.name}.v{self.fields['version']}" if self.is_versioned else self.name

    @property
    def config(self) -> Mapping[str, Any]:
        return self.fields.get("config") or {}

    @property
    def is_ephemeral(self) -> bool:
        return self.config.get("materialized") == "ephemeral"

    @property
    def is_versioned(self) -> bool:
        return self.fields.get("version") is not None

    @property
    def file(self) -> str:
        return str(self.fields["original_file_path"]).replace("\\", "/")

    @property
    def yaml_file(self) -> str | None:
        """Where its properties are written, if anywhere."""
        if patch := self.fields.get("patch_path"):
            return str(patch).partition("://")[2].replace("\\", "/")
        return self.file if self.file.endswith((".yml", ".yaml")) else None

    @property
    def reference(self) -> str:
        """How a test names it."""
        if self.kind == "source":
            return f"source({self.fields['source_name']!r}, {self.name!r})"
        return f"ref({self.name!r})"

    @cached_property
    def stage(self) -> int:
        """How far along the way from raw data to marts its name and folder put it."""
        return RAW if self.kind == "seed" else _STAGES.get(layer_of(self.fields) or "", MART)

    def finding(
        self,
        check: str,
        severity: Severity,
        message: str,
        *,
        schema_message: str | None = None,
        evidence: str | None = None,
        effect: float | None = None,
        file: str | None = None,
        line: int | None = None,
        columns: Sequence[str] = (),
    ) -> ModelFinding:
        """Leave `schema_message` out only if `message` holds no data."""
        return ModelFinding(
            check,
            severity,
            message,
            evidence_sql=evidence,
            effect=effect,
            schema_message=schema_message or message,
            model=self.label,
            file=self._folder + (file or self.file),
            line=line,
            column=columns[0] if len(columns) == 1 else None,
        )

    @property
    def place(self) -> str:
        """Its file, from the project's folder."""
        return self._folder + self.file

    @property
    def _folder(self) -> str:
        return f"dbt_packages/{self.fields['package_name']}/" if self.is_installed else ""

    @property
    def inlined(self) -> list[Node]:
        """The ephemeral models whose SQL dbt puts into this one's."""
        direct = [parent for parent in self.parents if parent.is_ephemeral]
        return list(dict.fromkeys([*direct, *(node for parent in direct for node in parent.inlined)]))


def read_nodes(manifest: Mapping[str, Any]) -> list[Node]:
    """Parents come before their children."""
    every = {**manifest.get("sources", {}), **manifest.get("nodes", {})}
    claims = read_claims(manifest)
    nodes = {
        key: Node(fields, claims.get(key, []))
        for key, fields in sorted(every.items())
        if fields["resource_type"] in _KINDS
    }
    root = manifest.get("metadata", {}).get("project_name")
    for node in nodes.values():
        node.is_installed = root not in (None, node.fields.get("package_name"))
        keys = (node.fields.get("depends_on") or {}).get("nodes") or []
        node.parents = [nodes[key] for key in dict.fromkeys(keys) if key in nodes]
    try:
        ordered = list(TopologicalSorter({node: node.parents for node in nodes.values()}).static_order())
    except CycleError as error:
        names = " -> ".join(node.label for node in error.args[1])
        raise DbstarError(
            f"The dbt models depend on each other in a cycle ({names}); remove a ref."
        ) from None
    for node in ordered:
        node.ancestors = set(node.parents).union(*(parent.ancestors for parent in node.parents))
    return ordered
