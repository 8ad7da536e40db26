"""The SQL of models and their tests, from `dbt compile`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dbstar.core.errors import StepError
from dbstar.dbt.manifest import selector_for
from dbstar.dbt.project import DbtProject
from dbstar.dbt_tools.survey.nodes import Node

# dbt stops at the first node that doesn't compile, so each such node costs another run.
_MAX_RUNS = 5
_FAULTY_NODE = re.compile(r"Error in (?:model|test|snapshot) (\S+) \(")
# A full refresh gives an incremental model's whole definition. Without its cache, dbt connects only if a
# macro asks the warehouse something.
_COMMAND = ("compile", "--full-refresh", "--no-populate-cache", "--indirect-selection=eager")


@dataclass
class Compiled:
    code: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    error: str = "dbt gave no compiled SQL for it."
    """Why anything else is missing."""

    def sql(self, unique_id: str) -> str:
        if unique_id not in self.code:
            raise StepError(self.errors.get(unique_id, self.error))
        return self.code[unique_id]


def compile_nodes(project: DbtProject, nodes: Sequence[Node], *, with_tests: bool) -> Compiled:
    compiled = Compiled()
    wanted = [node for node in nodes if node.kind == "model" or (with_tests and node.claims)]
    left_out = ["test_type:singular", "test_type:unit"] if with_tests else ["resource_type:test"]
    candidates = list(project.manifest()["nodes"].values())
    for _ in range(_MAX_RUNS):
        if not wanted:
            break
        run = project.run(_COMMAND, select=_selectors(wanted, candidates), exclude=left_out)
        if run.succeeded:
            listed = run.manifest.get("nodes", {}).items()
            compiled.code = {key: code for key, node in listed if (code := node.get("compiled_code"))}
            break
        compiled.error = f"dbt compile failed: {run.error}"
        names = _FAULTY_NODE.findall(run.error)[:1]
        faulty = {n["unique_id"]: n for n in candidates if [n["name"]] == names}
        if faulty.keys() <= compiled.errors.keys():
            break
        blocked = [node for node in wanted if any(n.unique_id in faulty for n in (node, *node.inlined))]
        compiled.errors |= dict.fromkeys([*faulty, *(node.unique_id for node in blocked)], compiled.error)
        wanted = [node for node in wanted if node not in blocked]
        left_out += [
            selector_for("fqn", ".".join(test["fqn"]))
            for test in faulty.values()
            if test.get("test_metadata")
        ]
    return compiled


def _selectors(nodes: Sequence[Node], every: Sequence[Mapping[str, Any]]) -> list[str]:
    """dbt searches the whole graph for each selector, so all of a package's models go as one."""
    package = nodes[0].fields["package_name"]
    models = {n["unique_id"] for n in every if (n["package_name"], n["resource_type"]) == (package, "model")}
    if not models <= {node.unique_id for node in nodes}:
        return list(map(_selector, nodes))
    others = (node for node in nodes if node.unique_id not in models)
    return [f"package:{package},resource_type:model", *map(_selector, others)]


def _selector(node: Node) -> str:
    if node.kind == "source":
        return selector_for("source", f"{node.fields['package_name']}.{node.label}")
    return selector_for("fqn", ".".join(node.fields["fqn"]))
