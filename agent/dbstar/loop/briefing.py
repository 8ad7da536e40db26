"""The Analyzer's part in the loop: what the roles are told about the data, the question and the steps."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.answer import Answer, Step
from dbstar.core.jsonable import dumps
from dbstar.glossary.file import load_glossary
from dbstar.llm.client import estimate_tokens
from dbstar.llm.prompts import sections, untrusted
from dbstar.loop.catalog_text import CatalogText, metrics_text
from dbstar.loop.state import Attempt, Rejection
from dbstar.workspace.privacy import Privacy
from dbstar.workspace.run import Run
from dbstar_profiling.find import Passage
from dbstar_profiling.metadata import VerifiedQuery

_RESULT_ROWS = 12
_RESULT_COLUMNS = 16
_RESULT_CHARACTERS = 1200
_REJECTIONS_SHOWN = 4
_SMALLEST_BUDGET = 400
_SHORT_GLOSSARY_CHARACTERS = 1200


class Briefing:
    def __init__(self, run: Run, examples: Sequence[VerifiedQuery] = ()) -> None:
        self._run, self._examples = run, examples
        self.privacy = Privacy(run.workspace)
        self.catalog_text = CatalogText(run.workspace.catalog, self.privacy)
        self._budget = run.limits.context_tokens
        self._tables_wanted: list[str] = []
        self.looks: list[str] = []
        follows = run.request.follows
        self.search_text = sections(follows.question if follows else None, run.request.question)
        entries = load_glossary(run.workspace).text_for(self.search_text, with_others=True)
        self.glossary = untrusted("glossary", entries)
        # The entries that bear on the question come first.
        self.short_glossary = untrusted("glossary", _first_lines(entries, _SHORT_GLOSSARY_CHARACTERS))
        self._select()

    def _select(self) -> None:
        self.selection = self._run.workspace.finder.select(
            self.search_text, token_budget=self.budget, also=self._tables_wanted, progress=self._run.progress
        )
        self.privacy.forget_profiles()

    @property
    def budget(self) -> int:
        """The tokens left for describing the data, once the glossary has had its share."""
        return max(self._budget - estimate_tokens(self.glossary), self._budget // 2)

    def look_for(self, terms: Sequence[str]) -> None:
        """Widen the selection by table names or search words."""
        workspace, before = self._run.workspace, self.data()
        for term in terms[:8]:
            table = workspace.catalog.get(term)
            found = [table.name] if table else [match.name for match in workspace.finder.find(term, top=2)]
            self._tables_wanted += [name for name in found if name not in self._tables_wanted]
        self.search_text += " " + " ".join(terms[:8])
        self._budget = min(self._budget * 3 // 2, 4 * self._run.limits.context_tokens)
        self._select()
        outcome = "what was found is shown above" if self.data() != before else "there is nothing more"
        self.looks.append(f"You looked for {', '.join(terms[:8])}: {outcome}. Don't look for it again.")

    def shrink(self) -> bool:
        """Halve the context for a model that can't take it. Returns False when there is no more to give."""
        if self._budget <= _SMALLEST_BUDGET:
            return False
        self._budget //= 2
        self._select()
        return True

    def passages(self, about: str) -> list[Passage]:
        """The few passages that bear on one piece of work, for a role that needn't read them all."""
        return self._run.workspace.finder.passages(about, self.budget // 3)

    def data(self, passages: Sequence[Passage] | None = None) -> str:
        """The longest and most stable part of a prompt, so it goes first."""
        dialect = self._run.workspace.warehouse.engine.title
        withheld = {"schema": " No values or results can be shown.", "statistics": " No values can be shown."}
        return sections(
            f"The SQL dialect is {dialect}.{withheld.get(self.privacy.level, '')}",
            untrusted("catalog", self.catalog_text.selection(self.selection)),
            untrusted("governed metrics", metrics_text(self.selection.metrics, dimensions=True)),
            documents_text(self.selection.passages if passages is None else passages),
            self.glossary,
        )

    def examples(self) -> str:
        text = "\n\n".join(
            f"{e.question}\n{self.privacy.earlier_sql(e.sql, e.question)[:1200]}" for e in self._examples
        )
        return untrusted("similar questions, answered before", text)

    def question(self, *, guidelines: bool = True) -> str:
        request, earlier = self._run.request, ""
        if follows := request.follows:
            codes = (f"-- step {step.number}\n{self._earlier_code(step, follows)}" for step in follows.steps)
            outcome = "\n".join(codes)[:2500] or "It got no result."
            earlier = "The question follows on from this one, whose steps can't be read as tables now:\n"
            earlier += untrusted("earlier question", f"{follows.question}\n{outcome}")
        return sections(
            earlier,
            f"Today is {self._run.today:%A} {self._run.today}.\nQuestion: {request.question}",
            f"Guidelines for the answer: {request.guidelines}" if guidelines and request.guidelines else None,
        )

    def _earlier_code(self, step: Step, answer: Answer) -> str:
        masked = self.privacy.earlier_sql(step.sql, answer.question)
        if step.language == "sql":
            return self.privacy.earlier_sql(step.code, answer.question)
        # Values can be found and masked only in SQL.
        return self.privacy.text(step.code) if masked == step.sql else masked

    def steps(self, attempts: Sequence[Attempt]) -> str:
        return sections(
            *(
                f"step_{number}: {attempt.steps[-1].planned.description}\n{attempt.steps[-1].planned.code}\n"
                + self.result(attempt, with_warnings=True)
                for number, attempt in enumerate(attempts, 1)
            )
        )

    def result(self, attempt: Attempt, *, with_warnings: bool = False) -> str:
        result, privacy = attempt.result, self.privacy
        names = privacy.column_names(attempt.query, result.columns)
        # A later step needs every name, but judging or wording an answer doesn't.
        listed = names[:_RESULT_COLUMNS] if attempt.is_last and not with_warnings else names[:300]
        more = f" and {len(names) - len(listed)} more" * (len(listed) < len(names))
        lines = [f"Columns: {dumps(listed)}{more}"]
        if privacy.level == "rows":
            for number, row in enumerate(
                privacy.rows(attempt.query, result.rows[:_RESULT_ROWS], len(result.columns))
            ):
                if number and sum(map(len, lines[1:])) > _RESULT_CHARACTERS:
                    break
                lines.append(f"{number}: {dumps(row[:_RESULT_COLUMNS])[:_RESULT_CHARACTERS]}")
        if privacy.level != "schema":
            cut = attempt.is_last and result.truncated
            lines.append(
                f"{result.total_rows} rows in all, {len(lines) - 1} shown here.{' Truncated.' * cut}"
            )
        else:
            lines.append("Its rows are withheld from you; that doesn't mean that it has none.")
        if with_warnings:
            lines += [f"Warning: {privacy.finding(finding)}" for finding in attempt.blockers]
        return untrusted(f"result of step_{len(attempt.steps)}", "\n".join(lines))


def _first_lines(text: str, characters: int) -> str:
    end = text.find("\n", characters)
    return text if end < 0 else text[:end]


def documents_text(passages: Sequence[Passage]) -> str:
    return untrusted(
        "documents", "\n\n".join(f"[{passage.document}]\n{passage.text}" for passage in passages)
    )


def rejections_text(rejections: Sequence[Rejection]) -> str:
    entries = (
        (f"As step {rejection.step}:\n{rejection.code[:1500]}" if rejection.code else "")
        + "".join(f"\nRejected: {reason}" for reason in rejection.reasons[:4])
        for rejection in rejections[-_REJECTIONS_SHOWN:]
    )
    return untrusted("rejected attempts", "\n\n".join(entries))
