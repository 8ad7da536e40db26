"""The YAML for drafted models: descriptions, and tests of their keys."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from dbstar.core.errors import StepError
from dbstar.dbt.edits import Edit, read_text
from dbstar.dbt.project import DbtProject
from dbstar.dbt_tools.proposals.files import YamlFiles, entry_path
from dbstar.dbt_tools.proposals.spelling import composite_test, sql_name, yaml_name
from dbstar.dbt_tools.proposals.writing import Entry, NewTest
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import copied, copies_behind, value_in
from dbstar.dbt_tools.survey.nodes import Node, read_nodes
from dbstar.dbt_tools.write.draft import Draft, Move, Rejected
from dbstar.dbt_tools.write.redescribing import redescribed
from dbstar.probes.wording import label
from dbstar.sql.analysis.lineage import trace


def yaml_edits(
    build: Build, project: DbtProject, drafts: Sequence[tuple[Draft, str]], allowed: Collection[Move]
) -> tuple[list[Edit], list[str]]:
    """For drafts that have been compiled, each with its node's id. Also returns what couldn't be written."""
    root = build.manifest["metadata"].get("project_name")
    nodes = {
        node.unique_id: node for node in read_nodes(build.manifest) if node.fields["package_name"] == root
    }
    files, homes = YamlFiles(project, list(nodes.values())), defaultdict(list)
    for draft, key in drafts:
        entry = _entry(build, draft, nodes[key], allowed)
        if (entry.tests or entry.descriptions) and not nodes[key].is_versioned:
            homes[files.home_of(nodes[key])].append(entry)
    edits, gaps = dict[str, Edit](), []
    for path, entries in homes.items():
        try:
            edit, refused = files.edit(path, entries)
        except StepError as error:
            gaps.append(f"{path}: {error}")
        else:
            edits[path] = edit
            gaps += [f"{path} has no place for a {test.name} test." for test in refused]
    for draft, key in drafts:
        for path, column, text in _outdated(draft, nodes[key], allowed):
            before = read_text(project.directory / path)
            current = edits[path].after if path in edits else before or ""
            try:
                edits[path] = Edit(path, before, redescribed(current, draft.name, column, text))
            except StepError as error:
                about = ".".join(filter(None, (draft.name, column)))
                gaps.append(f"The description of {about} in {path} stays, as {error}. It should say: {text}")
    return [edit for edit in edits.values() if edit.after != edit.before], gaps


def _outdated(draft: Draft, node: Node, allowed: Collection[Move]) -> Iterator[tuple[str, str, str]]:
    """The file, column and new text of each entry whose meaning the request changes."""
    documented = {name.strip('"').lower() for name in node.fields.get("columns") or {}}
    for column, text in {"": draft.description, **draft.columns}.items():
        is_due = Move(draft.name, column) in allowed and column in {"", *documented}
        if is_due and text.strip() and node.yaml_file and not node.is_versioned:
            yield node.yaml_file, column, _plain(text)


def _entry(build: Build, draft: Draft, node: Node, allowed: Collection[Move]) -> Entry:
    reading = build.reading(node.unique_id)
    stored = {output.name.lower(): output.name for output in reading.outputs} if reading else {}
    if missing := [name for name in draft.key if name not in stored]:
        raise Rejected(f"Its key names {missing[0]}, which isn't one of its columns.", draft.name)
    known = {name.strip('"').lower() for name in node.fields.get("columns") or {}}
    # Only what the draft adds or redefines is described, so that the patch stays as small as the request.
    before = build.before(node.unique_id) if draft.before is not None else None
    kept = {name for name in (before.by_name if before else ()) if Move(draft.name, name) not in allowed}
    new = [name for name in stored if name not in known | kept]
    descriptions = {
        yaml_name(stored[name], build.dialect): _plain(text)
        for name in new
        if (text := draft.columns.get(name) or _description(build, node.unique_id, name))
    }
    columns = [yaml_name(name, build.dialect) for name in stored.values()]
    entry = Entry(
        entry_path(node), columns, list(_tests(build, draft, node, stored)), node.yaml_file is not None
    )
    entry.description, entry.descriptions = _plain(draft.description), descriptions
    return entry


def _tests(build: Build, draft: Draft, node: Node, stored: dict[str, str]) -> Iterator[NewTest]:
    if any(claim.kind == "unique" for claim in node.claims):
        return

    def on(name: str, kind: str) -> NewTest:
        written = yaml_name(stored[name], build.dialect)
        return NewTest(kind, column=written, is_quoted=sql_name(stored[name], build.dialect) != written)

    if len(draft.key) == 1:
        yield on(draft.key[0], "unique")
    elif draft.key:
        yield composite_test(
            [sql_name(stored[name], build.dialect) for name in draft.key], build.manifest, True
        )
    for name in draft.key if draft.filled is None else draft.filled:
        if name in stored and not any(claim.is_about("not_null", [name]) for claim in node.claims):
            yield on(name, "not_null")


def _description(build: Build, key: str, name: str) -> str:
    """That of the column that it copies, or else its formula."""
    value = value_in(build, key, name)
    chain = copies_behind(build, copied(value))
    for node, column in chain:
        described = {n.lower(): c for n, c in (build.nodes[node].get("columns") or {}).items()}
        if text := described.get(column, {}).get("description"):
            return str(text).strip().partition("\n")[0]
    if chain:
        return f"From {build.name(chain[0][0])}.{chain[0][1]}."
    return f"Computed as {label(trace(value.block, value.expression).expression)}." if value else ""


def _plain(text: str) -> str:
    """dbt renders a description as Jinja."""
    return re.sub(r"\{(?=[{%#])", "{ ", " ".join(filter(str.isprintable, text.split())))
