"""All that is needed to answer one question again with no model, and what was true when it was verified."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dbstar.answer import Language, Plan, PlannedStep
from dbstar.core.yaml_file import Fields, Malformed, without_empty
from dbstar.glossary.entries import question_key
from dbstar_profiling.cache import digest

RECIPE_KEYS = ("question", "reading", "notes", "steps", "waivers", "answer", "verified")
_LANGUAGES: tuple[Language, ...] = ("sql", "snowpark", "metric", "method")


@dataclass
class KeptWaiver:
    check: str
    reason: str
    effect: float | None = None
    about: list[str] = field(default_factory=list)
    """The tables and columns that the warning named."""


@dataclass
class KnownTable:
    reads: dict[str, str]
    """The type of each column that the steps read."""
    others: list[str] = field(default_factory=list)
    """Its other columns, which tell a renamed column from one that was always there."""


@dataclass
class Verification:
    run: str = ""
    at: dt.datetime | None = None
    as_of: str = ""
    basis: str = ""
    digests: dict[str, str] = field(default_factory=dict)
    """Of the question, the steps and the template, to notice edits."""
    tables: dict[str, KnownTable] = field(default_factory=dict)
    metrics: dict[str, str] = field(default_factory=dict)
    glossary: list[str] = field(default_factory=list)
    """Digests of the glossary's entries that the run took into account."""
    caveats: list[str] = field(default_factory=list)
    """Checks that already noted late or missing data."""


@dataclass
class Recipe:
    question: str
    plan: Plan
    waivers: list[KeptWaiver] = field(default_factory=list)
    template: str = ""
    guidelines: str = ""
    verified: Verification = field(default_factory=Verification)

    def digests(self) -> dict[str, str]:
        return {
            "question": digest(question_key(self.question))[:12],
            "steps": steps_digest(self.plan.steps),
            "template": digest(self.template)[:12],
        }

    def is_edited(self, part: str) -> bool:
        return self.verified.digests.get(part) != self.digests()[part]

    def to_document(self) -> dict[str, Any]:
        plan, verified = self.plan, self.verified
        tables = {
            name: without_empty(reads=table.reads, others=table.others)
            for name, table in verified.tables.items()
        }
        nested = {"tables": tables}
        return without_empty(
            question=self.question,
            reading=plan.reading,
            notes=plan.notes,
            steps=[without_empty(description=s.description) | {s.language: _code(s)} for s in plan.steps],
            waivers=[without_empty(**vars(waiver)) for waiver in self.waivers],
            answer=without_empty(
                template=self.template, guidelines=self.guidelines, percentages=plan.percentages
            ),
            verified=without_empty(
                **vars(verified) | {"at": verified.at and verified.at.isoformat()} | nested
            ),
        )


def steps_digest(steps: Sequence[PlannedStep]) -> str:
    return digest([(step.language, step.code.strip()) for step in steps])[:12]


def read_recipe(document: Any) -> Recipe:
    fields = Fields(document, "", RECIPE_KEYS)
    steps = [
        _step(step, n) for n, step in enumerate(fields.mappings("steps", ("description", *_LANGUAGES)), 1)
    ]
    if not steps:
        raise Malformed("it has no steps")
    answer = fields.mapping("answer", ("template", "guidelines", "percentages"))
    waivers = [
        KeptWaiver(
            waiver.text("check", required=True),
            waiver.text("reason", required=True),
            waiver.number("effect"),
            waiver.texts("about"),
        )
        for waiver in fields.mappings("waivers", ("check", "reason", "effect", "about"))
    ]
    return Recipe(
        fields.text("question", required=True).strip(),
        Plan(fields.text("reading"), steps, answer.texts("percentages"), fields.texts("notes")),
        waivers,
        answer.text("template"),
        answer.text("guidelines"),
        _verification(fields.mapping("verified", [*vars(Verification())])),
    )


def _code(step: PlannedStep) -> Any:
    """A step's JSON reads better as YAML than escaped, provided that it comes back the same."""
    with suppress(ValueError):
        if step.language in ("metric", "method") and json.dumps(query := json.loads(step.code)) == step.code:
            return query
    return step.code


def _step(fields: Fields, number: int) -> PlannedStep:
    languages = [language for language in _LANGUAGES if language in fields.values]
    if len(languages) != 1:
        raise Malformed(f"step {number} needs exactly one of {', '.join(_LANGUAGES)}")
    (language,) = languages
    if not isinstance(query := fields.values.get(language), Mapping) or language in ("sql", "snowpark"):
        return PlannedStep(fields.text("description"), fields.text(language, required=True), language)
    try:
        return PlannedStep(fields.text("description"), json.dumps(query, default=str), language)
    except (TypeError, ValueError):
        raise Malformed(f"step {number} isn't a {language}'s JSON") from None


def _verification(fields: Fields) -> Verification:
    tables = fields.mapping("tables")
    known = {name: tables.mapping(name, ("reads", "others")) for name in tables.values}
    return Verification(
        fields.text("run"),
        fields.moment("at"),
        fields.text("as_of"),
        fields.text("basis"),
        fields.text_mapping("digests"),
        {name: KnownTable(t.text_mapping("reads"), t.texts("others")) for name, t in known.items()},
        fields.text_mapping("metrics"),
        fields.texts("glossary"),
        fields.texts("caveats"),
    )
