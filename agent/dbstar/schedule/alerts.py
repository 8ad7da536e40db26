"""Decides which alerts a run raises. A rule remembers how it stood, so the same news isn't told twice."""

from __future__ import annotations

import dataclasses
import datetime as dt
import json
import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.jsonable import dumps
from dbstar.core.numbers import format_cell, is_number
from dbstar.glossary.entries import question_key
from dbstar.saved.changes import Difference, differences, label_columns, row_text
from dbstar.saved.rules import ROW_COUNT, Rule, check_rule_fits, column_position
from dbstar.schedule.state import Alert, Outcome
from dbstar.workspace.runlog import decode_answer, decode_cell, encode
from dbstar_profiling.cache import digest
from dbstar_profiling.figures import exact

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}
_MOST_DETAILS = 10

Verdict = tuple[list[str], Any]
"""What to report, if anything; and what to remember."""


def keyed_rules(rules: Sequence[Rule]) -> dict[str, Rule]:
    """Each webhook also hears of lost verification, since its other rules are blind from then on."""
    told = {rule.webhook for rule in rules if rule.kind == "unverified"}
    implied = {r.webhook: Rule("unverified", r.webhook, r.format) for r in rules if r.webhook not in told}
    seen: Counter[str] = Counter()
    keyed = {}
    for rule in (*rules, *implied.values()):
        seen[rule.when] += 1
        keyed[f"{rule.when}#{seen[rule.when]}"] = rule
    return keyed


def evaluate(
    name: str, rules: Sequence[Rule], answer: Answer, memories: Mapping[str, Any], saved_run: Answer | None
) -> Outcome:
    """`saved_run` is what a change rule compares with on its first run."""
    remembered, alerts, question = {}, [], digest(question_key(answer.question))
    for key, rule in keyed_rules(rules).items():
        # The name may since have been given to another question.
        memory = memories[key] if memories.get(key, {}).get("question") == question else {}
        if rule.kind == "unverified":
            details, memory = _lost_verification(answer, memory)
        elif answer.status == "verified":
            details, memory = _on_figures(rule, answer, memory, saved_run)
        else:
            continue
        if (memory := {**memory, "question": question}) != memories.get(key):
            remembered[key] = memory
        if details:
            alerts.append(_alert(name, key, rule, answer, details))
    return Outcome(remembered, alerts)


def _lost_verification(answer: Answer, memory: Mapping[str, Any]) -> Verdict:
    if answer.status == "verified":
        return [], {}
    doubts = [(finding.check, finding.message) for finding in answer.findings if finding.blocks]
    doubts += [
        (c.name, f"Not checked: {c.name}. {c.detail}") for c in answer.checks if c.outcome == "not_run"
    ]
    doubts = doubts or [("status", answer.basis)]
    told, causes = set(memory.get("causes", [])), {check for check, _ in doubts}
    return [message for _, message in doubts] if causes - told else [], {"causes": sorted(told | causes)}


def _on_figures(rule: Rule, answer: Answer, memory: Mapping[str, Any], saved_run: Answer | None) -> Verdict:
    try:
        check_rule_fits(rule, answer)
    except DbstarError as error:
        return [] if memory.get("is_broken") else [str(error)], {"is_broken": True}
    if rule.kind == "threshold":
        breaches = _breaches(rule, answer)
        is_news = breaches.keys() - set(memory.get("rows", []))
        ordered = sorted(breaches, key=lambda label: label not in is_news)
        return [breaches[label] for label in ordered] if is_news else [], {"rows": sorted(breaches)}
    stored = memory.get("answer")
    before = decode_answer(json.loads(stored, object_hook=decode_cell)) if stored else saved_run
    found = [found.text for found in _moves(rule, before, answer)] if before else []
    result = dataclasses.replace(answer, steps=[], citations=[], checks=[], findings=[], changes=[])
    return found, {"answer": json.dumps(encode(result))}


def _breaches(rule: Rule, answer: Answer) -> dict[str, str]:
    """By the row's labels, so that a figure which moves while over the line isn't news."""
    compare, position = _COMPARISONS[rule.operator], column_position(rule, answer)
    if position is None:
        return {"": f"{ROW_COUNT} is {answer.row_count:,}"} if compare(answer.row_count, rule.amount) else {}
    column, breaches = answer.columns[position], {}
    labels = [i for i in label_columns(len(answer.columns), answer.rows) if i != position]
    for row in answer.rows:
        value = row[position]
        if is_number(value) and not exact(value).is_nan() and compare(exact(value), rule.amount):
            place = f" for {row_text(answer, row, labels)}" if labels else ""
            shown = format_cell(value, column, column in answer.percentages)
            breaches[digest(dumps([row[i] for i in labels]))] = f"{column}{place} is {shown}"
    return breaches


def _moves(rule: Rule, before: Answer, after: Answer) -> list[Difference]:
    if rule.column and column_position(rule, after) is None:
        counts = before.row_count, after.row_count
        moves = [Difference(f"Rows: {counts[0]:,} → {counts[1]:,}.", ROW_COUNT, *counts)] * (
            counts[0] != counts[1]
        )
    else:
        moves = differences(before, after)
    if not rule.column:
        return moves
    return [m for m in moves if (m.column or "").lower() == rule.column.lower() and _is_enough(rule, m)]


def _is_enough(rule: Rule, move: Difference) -> bool:
    if not all(is_number(value) and exact(value).is_finite() for value in (move.before, move.after)):
        return rule.operator == "changes"
    step = exact(move.after) - exact(move.before)
    size = {"changes": abs(step), "rises": step, "falls": -step}[rule.operator]
    return size > 0 and size >= abs(rule.amount) * (abs(exact(move.before)) if rule.is_percent else 1)


def _alert(name: str, key: str, rule: Rule, answer: Answer, details: list[str]) -> Alert:
    alert_id = digest(name, key, answer.run_id)
    more = [f"And {len(details) - _MOST_DETAILS:,} more."] if len(details) > _MOST_DETAILS else []
    if answer.truncated and rule.kind == "threshold":
        more.append("The result is truncated, so only its first rows were tested.")
    payload = {
        "version": 1,
        "id": alert_id,
        "name": name,
        "kind": rule.kind,
        "condition": rule.when,
        "details": [detail[:500] for detail in details[:_MOST_DETAILS]] + more,
        "question": answer.question,
        "status": answer.status,
        "basis": answer.basis,
        "answer": answer.text if answer.status == "verified" else None,
        "as_of": answer.as_of,
        "run_id": answer.run_id,
        "raised_at": dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
    }
    return Alert(alert_id, name, key, payload)
