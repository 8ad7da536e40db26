"""Makes a long list of findings readable: those of one kind are told together."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.probes.wording import listed
from dbstar_profiling.words import counted

_NAMED = 8
_SHORT_LIST = 40
_FEW_MODELS = 3
_OF_COLUMNS = {"empty_column": "NULL in every row", "constant_column": "constant"}
_OF_MODELS = {
    "untested_key": "rows with no tested key",
    "undocumented_column": "columns that no YAML entry documents",
    "empty_column": "columns that are NULL in every row",
    "constant_column": "constant columns",
}


def rolled_up(findings: Sequence[ModelFinding]) -> list[ModelFinding]:
    """A short list stays as it is, and so does every error."""
    if len(findings) <= _SHORT_LIST:
        return list(findings)

    def by_model(finding: ModelFinding) -> Hashable:
        is_merged = finding.severity != "error" and finding.check != "fan_out"
        return (finding.model, finding.check, finding.severity) if is_merged else None

    def by_check(finding: ModelFinding) -> Hashable:
        is_merged = finding.severity == "note" or (
            finding.severity == "warning" and finding.check in _OF_MODELS
        )
        return (finding.check, finding.severity) if is_merged else None

    return _merged(_merged(findings, by_model, _of_one_model, 1), by_check, _of_models, _FEW_MODELS)


def _merged(
    findings: Sequence[ModelFinding],
    key: Callable[[ModelFinding], Hashable],
    describe: Callable[[list[ModelFinding]], tuple[str, str]],
    most_apart: int,
) -> list[ModelFinding]:
    groups = defaultdict(list)
    for number, finding in enumerate(findings):
        groups[key(finding) or number].append(finding)
    merged = []
    for group in groups.values():
        if len(group) <= most_apart:
            merged += group
            continue
        first, (message, plain) = group[0], describe(group)
        others = dict.fromkeys(model for finding in group for model in (finding.model, *finding.also_in))
        whole = dataclasses.replace(first, message=message, schema_message=plain, column=None)
        whole.also_in = [model for model in others if model != first.model]
        whole.count = sum(finding.count for finding in group)
        if not message.startswith(first.message):
            whole.evidence_sql, whole.quotes = None, []
        merged.append(whole)
    return merged


def _of_one_model(group: list[ModelFinding]) -> tuple[str, str]:
    first = group[0]
    if first.check in _OF_COLUMNS:
        return (f"{_some([finding.column or '' for finding in group])} are {_OF_COLUMNS[first.check]}.",) * 2
    more = f" It has {len(group) - 1} more like this; --all lists each."
    return first.message + more, f"{first.schema_message}{more}"


def _of_models(group: list[ModelFinding]) -> tuple[str, str]:
    models = list(dict.fromkeys(finding.model for finding in group))
    what = _OF_MODELS.get(group[0].check, f"{group[0].check} notes")
    return (f"There are {what} in {counted(len(models), 'model')}: {_some(models)}. --all lists each.",) * 2


def _some(names: Sequence[str], most: int = _NAMED) -> str:
    return listed([*names[:most], *[f"{len(names) - most} more"] * (len(names) > most)])
