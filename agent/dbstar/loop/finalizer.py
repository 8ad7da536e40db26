"""The Finalizer: has the model word the answer as a template, which code then fills in."""

from __future__ import annotations

import dataclasses

from dbstar.core.errors import LimitExceeded
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.loop.briefing import Briefing
from dbstar.loop.conclusion import cells_of
from dbstar.loop.method_step import method_table
from dbstar.loop.state import Attempt
from dbstar.present.wording.audit import audit
from dbstar.present.wording.guidelines import read_guidelines
from dbstar.present.wording.template import TemplateError, fill
from dbstar.workspace.run import Run


class Wording(Reply):
    template: str


def word(run: Run, briefing: Briefing, attempt: Attempt) -> str | None:
    """A template that passed the audit, or None to use the neutral wording."""
    if method := method_table(attempt.result):
        # Its own words are vetted: "accounts for", and "an estimate".
        return method.outcome.template
    request, cells = run.request, cells_of(attempt)
    # A model that can't see the result could only guess at what it says.
    if briefing.privacy.level != "rows" and not request.guidelines:
        return None
    prompt = sections(
        briefing.question(),
        f"It was read as: {attempt.reading}" if attempt.reading else None,
        briefing.result(attempt),
        f"These columns are fractions: {', '.join(cells.percentages)}." if cells.percentages else None,
    )
    # A second call is worth it only where the neutral wording might miss the guidelines.
    for _ in range(2 if request.guidelines else 1):
        try:
            template = run.consult("Finalizer", instructions("finalizer"), prompt, Wording).template.strip()
        except (UnreadableReply, LimitExceeded):
            return None
        try:
            audit(template, cells, request.question, attempt.query.sql)
        except TemplateError as error:
            run.progress(f"The wording is rejected: {error}")
            prompt = sections(
                prompt, untrusted("rejected template", template), f"It was rejected because {error}."
            )
        else:
            return template or None
    return None


def masked_draft(run: Run, briefing: Briefing, attempt: Attempt) -> str:
    """The answer's text as a critic may see it."""
    if attempt.template is None:
        return ""
    cells = cells_of(attempt)
    shareable = briefing.privacy.rows(attempt.query, cells.rows, len(cells.columns))
    style = read_guidelines(run.request.guidelines)
    text = fill(attempt.template, dataclasses.replace(cells, rows=shareable), style)[0]
    return text if len(text) <= 800 else f"{text[:500]} [shortened here only] {text[-200:]}"
