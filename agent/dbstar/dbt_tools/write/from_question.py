"""With no language model: a question that the built-in planner can answer becomes a tested model."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sqlglot import exp

from dbstar.answer import Answer, PlannedStep
from dbstar.asking.ask import answer_question
from dbstar.core.errors import StepError
from dbstar.core.events import Listener
from dbstar.core.meter import Cancellation
from dbstar.dbt.manifest import node_table
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.write.draft import Draft, NotWritten
from dbstar.dbt_tools.write.habits import Habits
from dbstar.saved.as_model import mark_tables, reference, relative_query, with_marks_replaced
from dbstar.sql.query import Query
from dbstar.sql.render import identifier
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run
from dbstar_profiling.words import split_name

_NAMING = re.compile(
    r""",?\s*\b(?:and )?(?:called|named|call it|name it)\s+[`'"]?(\w+)[`'"]?""", re.IGNORECASE
)
_PREAMBLE = re.compile(
    r"^(?:please\s+)?(?:(?:create|build|make|add|write|give me|i (?:need|want))\s+)?"
    r"(?:an?\s+)?(?:(?:new|dbt)\s+)*"
    r"(?:model|table|mart|view)\b(?:\s+[`'\"]?(\w+_\w+)[`'\"]?)?\s*[:,]?\s*"
    r"(?:(?:that|which)\s+(?:shows|has|gives|lists|holds|contains|calculates|answers)"
    r"|showing|listing|of|for|with)?\s+",
    re.IGNORECASE,
)
_NEEDS_A_MODEL = "Without --model, the request must be a question that `dbstar ask` can answer."
_LONGEST_NAME = 60


@dataclass
class Asked:
    answer: Answer
    name: str | None


def ask(
    workspace: Workspace, request: str, listener: Listener | None, cancellation: Cancellation | None
) -> Asked:
    named = _NAMING.search(request)
    question = _NAMING.sub("", request).strip() + " "
    preamble = _PREAMBLE.match(question)
    question = question[preamble.end() if preamble else 0 :].strip() or request
    answer = Run(workspace, Request(question), listener, cancellation).perform(answer_question)
    if answer.status == "needs_input":
        raise NotWritten(f"{answer.text} Say which in the request: {'; '.join(answer.choices)}.")
    if answer.status == "unanswerable":
        raise NotWritten(f"{answer.text} {_NEEDS_A_MODEL}")
    if answer.status != "verified":
        reasons = " ".join(finding.message for finding in answer.findings if finding.blocks)
        raise NotWritten(f"The answer isn't verified, so it is not made a model. {reasons or answer.basis}")
    name = named[1] if named else preamble[1] if preamble else None
    return Asked(answer, name and name.lower())


def draft_of(workspace: Workspace, asked: Asked, nodes: list[Node], habits: Habits) -> Draft:
    answer, manifest = asked.answer, workspace.project.manifest() if workspace.project else {}
    if any(step.language not in ("sql", "metric") for step in answer.steps):
        raise NotWritten("Its answer needs a statistical method, which a model's SQL can't hold.")
    steps = [PlannedStep(step.description, step.code, step.language) for step in answer.steps]
    with workspace.active():
        try:
            query = relative_query(workspace, steps)
        except StepError as error:
            raise NotWritten(str(error)) from None
        owners = {table.name: node for node in nodes if (table := node_table(node.fields, workspace.catalog))}
        if unknown := [table.name for table in query.tables if table.name not in owners]:
            raise NotWritten(
                f"It reads {unknown[0]}, which the dbt project doesn't know; declare it as a source."
            )
        tree, marks = mark_tables(query, workspace.catalog)
    _unquote_own_names(tree, query)
    if not tree.args.get("limit"):
        tree.set("order", None)
    sql = habits.write(
        tree, {mark: owners[table].name.lower() for mark, table in marks.items()}, query.dialect
    )
    references = {mark: reference(owners[table].fields, manifest) for mark, table in marks.items()}
    key = _key(answer)
    name = _name(asked, key, habits, {node.name.lower() for node in nodes if node.kind != "source"})
    filled = [column for column in key or answer.columns if all(_values(answer, column))]
    return Draft(
        name,
        f"{habits.folder}/{name}.sql",
        None,
        with_marks_replaced(sql, references) + "\n",
        answer.reading,
        key=[column.lower() for column in key],
        filled=[column.lower() for column in filled],
    )


def _unquote_own_names(tree: exp.Query, query: Query) -> None:
    """An answer keeps its headings in lower case, which on Snowflake all readers would have to quote."""
    stored = {column.name for table in query.tables for column in table.columns}
    for name in tree.find_all(exp.Identifier):
        is_plain = name.name.islower() and not identifier(name.name.upper(), query.dialect).quoted
        if is_plain and name.name not in stored:
            name.set("quoted", False)


def _values(answer: Answer, column: str) -> list[bool]:
    return [row[answer.columns.index(column)] is not None for row in answer.rows]


def _key(answer: Answer) -> list[str]:
    """The groups lead the columns. One group may take several, as an identifier and its name do."""
    spec = answer.spec or {}
    groups = len(spec.get("groups") or []) or int(len(answer.rows) > 1)
    labels = len(answer.columns) - len(spec.get("measures") or [])
    for size in range(groups, labels + 1) if groups else ():
        if len({tuple(map(repr, row[:size])) for row in answer.rows}) == len(answer.rows):
            return answer.columns[:size]
    return []


def _name(asked: Asked, key: list[str], habits: Habits, taken: set[str]) -> str:
    if asked.name in taken:
        raise NotWritten(
            f"The project already has a {asked.name}; give another name, or change it with --model."
        )
    if asked.name:
        return asked.name
    figures = [column for column in asked.answer.columns if column not in key]
    words = split_name(figures[-1] if len(figures) == 1 else figures[0] if figures else "rows")
    groups = ("_".join(split_name(column.rpartition("__")[2])).removesuffix("_id") for column in key)
    plain = re.sub(r"[^a-z0-9_]", "", "_".join(words) + ("_by_" + "_and_".join(groups) if key else ""))
    name = (habits.prefix + plain)[:_LONGEST_NAME].strip("_")
    name = name if name[:1].isalpha() else f"q_{name}"
    return next(
        each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each not in taken
    )
