"""The columns that the YAML and the SQL speak of, against those that the table has."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.dbt_tools.audit.tests import absent_columns
from dbstar.dbt_tools.survey.claims import folded
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.probes.wording import listed
from dbstar_profiling.naming.similarity import closest

_NAMED = 12


def examine(subject: Subject) -> Iterator[ModelFinding]:
    node, file = subject.node, subject.node.yaml_file
    written = [name.strip('"') for name in node.fields.get("columns") or {}]
    undocumented = [name for name in subject.names if name.lower() not in folded(written)]
    for name in absent_columns(subject):
        is_tested = any(claim.is_enabled and claim.columns == [name] for claim in node.claims)
        alike = closest(name, [other.lower() for other in undocumented])
        yield node.finding(
            "missing_column",
            "error" if is_tested else "warning",
            f"{name} is documented{' and tested' * is_tested}, but {node.label} has no such column."
            + (f" Is it now {alike[0]}?" if alike else ""),
            file=file,
        )
    if undocumented:
        more = [f"{len(undocumented) - _NAMED} more"] if len(undocumented) > _NAMED else []
        yield node.finding(
            "undocumented_column",
            "note",
            f"No YAML entry documents {listed([*undocumented[:_NAMED], *more])}.",
            file=file,
        )


def examine_build(subject: Subject) -> Iterator[ModelFinding]:
    """A table that the SQL no longer describes makes every other verdict on its rows one about the past."""
    if subject.query is None:
        return
    returned = subject.warehouse.query(f"SELECT * FROM (\n{subject.query.sql}\n) AS model LIMIT 0", 1).columns
    added = [name for name in returned if name.lower() not in folded(subject.names) | subject.hidden]
    dropped = [name for name in subject.names if name.lower() not in folded(returned)]
    # Unless told otherwise, dbt never drops a column from an incremental model.
    is_kept = subject.node.config.get("materialized") == "incremental"
    differences = [f"lacks {listed(added)}"] if added else []
    differences += [f"still has {listed(dropped)}"] if dropped else []
    if differences:
        yield subject.node.finding(
            "stale_build",
            "note" if is_kept and not added else "warning",
            f"The built table differs from the SQL: it {listed(differences)}. Build it again.",
        )
