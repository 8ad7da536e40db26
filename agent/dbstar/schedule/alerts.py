"""Decides which alerts a run raises. A rule remembers how it stood, so the same news isn't told twice."""

from __future__ import annotations

import dataclasses
import datetime as dt
import json
import operator
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.jsonable import dumps, to_jsonable
from dbstar.core.numbers import format_cell, is_number
from dbstar.glossary.entries import question_key
from dbstar.saved.changes import Difference, differences, label_columns, row_text
from dbstar.saved.headline import is_period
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
_MOST_ROWS = 100

Verdict = tuple[list[str], Any]
"""What to report, if anything; and what to remember."""


def keyed_rules(rules: Sequence[Rule]) -> dict[str, Rule]:
    """Each webhook also hears of lost verification, since its other rules are blind from then on."""
    told = {rule.webhook for rule in rules if rule.kind in ("unverified", "answer")}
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
        elif rule.kind == "answer":
            details = [answer.text, *(message for _, message in doubts(answer)), *answer.changes]
        elif answer.status == "verified":
            details, memory = _on_figures(rule, answer, memory, saved_run)
        elif rule.kind == "change" and rule.column and answer.columns:
            details, memory = _newly_gone(rule, answer, memory, saved_run)
        else:
            continue
        if (memory := {**memory, "question": question}) != memories.get(key):
            remembered[key] = memory
        if details:
            alerts.append(_alert(name, key, rule, answer, details))
    return Outcome(remembered, alerts)


def doubts(answer: Answer) -> list[tuple[str, str]]:
    """Why it isn't verified: each check's name, with a sentence."""
    if answer.status == "verified":
        return []
    found = [(finding.check, finding.message) for finding in answer.findings if finding.blocks]
    found += [(c.name, f"Not checked: {c.name}. {c.detail}") for c in answer.checks if c.outcome == "not_run"]
    return found or [("status", answer.basis)]


def _lost_verification(answer: Answer, memory: Mapping[str, Any]) -> Verdict:
    if not (found := doubts(answer)):
        return [], {}
    told, causes = set(memory.get("causes", [])), {check for check, _ in found}
    return [message for _, message in found] if causes - told else [], {"causes": sorted(told | causes)}


def _on_figures(rule: Rule, answer: Answer, memory: Mapping[str, Any], saved_run: Answer | None) -> Verdict:
    try:
        check_rule_fits(rule, answer)
    except DbstarError as error:
        return [] if memory.get("is_broken") else [str(error)], {"is_broken": True}
    if rule.kind == "unusual":
        from dbstar.schedule.unusual import unusual_news

        return unusual_news(rule, answer, memory, saved_run)
    if rule.kind == "threshold":
        breaches = _breaches(rule, answer)
        is_news = breaches.keys() - set(memory.get("rows", []))
        ordered = sorted(breaches, key=lambda label: label not in is_news)
        return [breaches[label] for label in ordered] if is_news else [], {"rows": sorted(breaches)}
    before, told = _before(memory, saved_run), memory.get("gone", [])
    found = [move.text for move in _moves(rule, before, answer) if move.text not in told] if before else []
    result = dataclasses.replace(answer, steps=[], citations=[], checks=[], findings=[], changes=[])
    return found, {"answer": json.dumps(encode(result))}


def _before(memory: Mapping[str, Any], saved_run: Answer | None) -> Answer | None:
    stored = memory.get("answer")
    return decode_answer(json.loads(stored, object_hook=decode_cell)) if stored else saved_run


def _newly_gone(rule: Rule, answer: Answer, memory: Mapping[str, Any], saved_run: Answer | None) -> Verdict:
    """A group's absence is a fact even where the figures are in doubt, as its loss is apt to put them."""
    before = _before(memory, saved_run)
    gone = [move.text for move in _vanished(rule, before, answer)] if before else []
    return [text for text in gone if text not in memory.get("gone", [])], {**memory, "gone": gone}


def _vanished(rule: Rule, before: Answer, after: Answer) -> list[Difference]:
    """A period that has left the window hasn't fallen, nor has a group pushed out of a ranking."""
    position = column_position(rule, after)
    if position is None or before.columns != after.columns or after.truncated:
        return []
    if before.row_count == after.row_count and re.search(
        r"\b(LIMIT|QUALIFY)\b", after.sql or "", re.IGNORECASE
    ):
        return []
    labels = [n for n in label_columns(len(after.columns), before.rows, after.rows) if n != position]
    groups, column = [n for n in labels if not is_period(before, n)], after.columns[position]
    present = {dumps([row[n] for n in groups]) for row in after.rows}
    moves = []
    for row in before.rows:
        if groups and dumps([row[n] for n in groups]) not in present and is_number(was := row[position]):
            shown = format_cell(was, column, column in before.percentages)
            moves.append(
                Difference(
                    f"{column} for {row_text(before, row, labels)}: {shown} → no rows.", column, was, 0
                )
            )
    return [move for move in moves if _is_enough(rule, move)]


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
    if (position := column_position(rule, after)) is None and rule.column:
        counts = before.row_count, after.row_count
        moves = [Difference(f"Rows: {counts[0]:,} → {counts[1]:,}.", ROW_COUNT, *counts)] * (
            counts[0] != counts[1]
        )
    else:
        moves = differences(before, after)
    if not rule.column:
        return moves
    column = ROW_COUNT if position is None else after.columns[position]
    return [
        *_vanished(rule, before, after),
        *(m for m in moves if m.column == column and _is_enough(rule, m)),
    ]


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
    payload: dict[str, Any] = {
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
    if rule.kind == "answer":
        rows = answer.rows[:_MOST_ROWS]
        table = [", ".join(answer.columns), *(row_text(answer, row) for row in rows[:_MOST_DETAILS])]
        left = answer.row_count - _MOST_DETAILS
        payload |= {
            "answer": answer.text,
            "columns": answer.columns,
            "rows": to_jsonable(rows),
            "row_count": answer.row_count,
            "table": (table + [f"And {left:,} more rows."] * (left > 0)) * (len(rows) > 1),
        }
    return Alert(alert_id, name, key, payload)
