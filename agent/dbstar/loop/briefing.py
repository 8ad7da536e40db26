"""The Analyzer's part in the loop: what the roles are told about the data, the question and the steps."""

from __future__ import annotations

import copy
import dataclasses
import re
from collections.abc import Sequence

from dbstar.answer import Answer, Step
from dbstar.core.jsonable import dumps
from dbstar.glossary.entries import phrase_spans
from dbstar.glossary.file import load_glossary
from dbstar.llm.client import estimate_tokens
from dbstar.llm.prompts import sections, untrusted
from dbstar.loop.catalog_text import CatalogText, metrics_text
from dbstar.loop.looking import column_values, sample_rows
from dbstar.loop.result_text import WHOLE_ROWS, result_lines, shortened
from dbstar.loop.selecting import holds_name, select, tables_named, widened
from dbstar.loop.state import Attempt, Rejection
from dbstar.present.wording.audit import without_unsourced_numbers
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar.workspace.privacy import Privacy
from dbstar.workspace.run import Run
from dbstar_profiling.find import Passage
from dbstar_profiling.metadata import VerifiedQuery

_RESULT_ROWS = 12
_RESULT_COLUMNS = 16
_REJECTIONS_SHOWN = 4
_LONGEST_CODE = 6000
_MOST_TERMS = 6
_SMALLEST_BUDGET = 400
_SHORT_GLOSSARY_CHARACTERS = 1200
_HIDDEN = {
    "schema": "values, row counts and results",
    "statistics": "values and results",
}
_WORKING_BLIND = (
    "The data's {hidden} are hidden from you, and no step or look can show them. Write a value to filter on "
    "in plain words, as the question has it, and compare with = or IN: it is matched to the stored spelling "
    "outside your sight, or put to the person. For a column marked as undocumented codes, use only a code "
    "that the question, the glossary or a document gives."
)


class Briefing:
    def __init__(self, run: Run, examples: Sequence[VerifiedQuery] = ()) -> None:
        self._run, self._examples = run, examples
        self.privacy = Privacy(run.workspace)
        self.catalog_text = CatalogText(run.workspace.catalog, self.privacy)
        self._budget = run.limits.context_tokens
        self._found: list[str] = []
        self._looks: dict[str, str] = {}
        follows = run.request.follows
        self.search_text = sections(follows.question if follows else None, run.request.question)
        entries = load_glossary(run.workspace).text_for(self.search_text, with_others=True)
        self.glossary = untrusted("glossary", entries)
        # The entries that bear on the question come first.
        self.short_glossary = untrusted("glossary", _first_lines(entries, _SHORT_GLOSSARY_CHARACTERS))
        self._select()

    def fork(self) -> Briefing:
        """For another derivation: the same data, no examples, and looks of its own."""
        other = copy.copy(self)
        other._examples, other._found, other._looks = (), list(self._found), dict(self._looks)
        other.privacy = Privacy(self._run.workspace)
        other.catalog_text = CatalogText(self._run.workspace.catalog, other.privacy)
        return other

    def _select(self) -> None:
        self.selection = select(self._run, self.catalog_text, self.search_text, self.budget)
        self._widen(self._found)

    def _widen(self, tables: Sequence[str]) -> None:
        self.selection = widened(self._run, self.selection, tables)
        self.privacy.forget_profiles()

    @property
    def budget(self) -> int:
        """The tokens left for describing the data, once the glossary has had its share."""
        return max(self._budget - estimate_tokens(self.glossary), self._budget // 2)

    def look_for(self, terms: Sequence[str]) -> bool:
        """Adds to what is shown, and takes nothing away. Returns whether any term was new."""
        fresh = [
            term for term in dict.fromkeys(map(str.strip, terms[:_MOST_TERMS])) if term not in self._looks
        ]
        for term in fresh:
            self._looks[term] = self._look(term)
        return bool(fresh)

    def _look(self, term: str) -> str:
        workspace = self._run.workspace
        if table := workspace.catalog.get(term.replace('"', "")):
            self._keep([table.name])
            return sample_rows(workspace, self.privacy, table)
        name, _, containing = (term, "", "") if self.column_named(term) else term.partition(":")
        if column := self.column_named(name):
            self._keep([column.table.name])
            return column_values(workspace, self.privacy, column, containing.strip())
        matches = [match.name for match in workspace.finder.find(term, top=8)]
        self._keep(matches[:2])
        passages = [p for p in self.passages(term) if p not in self.selection.passages]
        self.selection = dataclasses.replace(self.selection, passages=[*self.selection.passages, *passages])
        said = (
            [f"The best tables are now in the catalog above. By rank: {', '.join(matches)}."]
            if matches
            else []
        )
        said += ["More passages are in the documents above."] if passages else []
        return " ".join(said) or "Nothing was found."

    def _keep(self, tables: list[str]) -> None:
        self._found += tables
        self._widen(tables)

    def take_up(self, step: str) -> None:
        """A step may use a table of the shortlist, which its Coder must then see in full."""
        self._keep([name for name in self.selection.other_tables if holds_name(step, name)][:_MOST_TERMS])

    def looks(self) -> str:
        return untrusted(
            "what you looked at", "\n\n".join(f"{term}\n{seen}" for term, seen in self._looks.items())
        )

    def column_named(self, dotted: str) -> BaseColumn | None:
        plain = dotted.replace('"', "").strip()
        for dot in (place for place, letter in enumerate(plain) if letter == "."):
            table = self._run.workspace.catalog.get(plain[:dot])
            if table and (column := table.column(plain[dot + 1 :])):
                return BaseColumn(table, column)
        return None

    def is_coded(self, column: BaseColumn) -> bool:
        profile = self._run.workspace.analyzer.cached(column.table.name)
        return profile is not None and self.catalog_text.is_undocumented_code(profile, column.column)

    def mentions(self, value: str) -> bool:
        """Whether a person wrote this value: in the question, the glossary, a document or a metric."""
        documents = documents_text(self.selection.passages)
        metrics = metrics_text(self.selection.metrics, dimensions=False)
        return bool(phrase_spans(value, sections(self.search_text, self.glossary, documents, metrics)))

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

    @property
    def dialect(self) -> str:
        return f"The SQL dialect is {self._run.workspace.warehouse.engine.title}."

    def data(self, step: str | None = None) -> str:
        """The longest and most stable part of a prompt, so it goes first. A step needs only what it names."""
        selection, hidden = self.selection, _HIDDEN.get(self.privacy.level)
        named = tables_named(step, selection) if step else []
        return sections(
            self.dialect + (f" {_WORKING_BLIND.format(hidden=hidden)}" if hidden else ""),
            untrusted("catalog", self.catalog_text.selection(selection, named)),
            untrusted("governed metrics", metrics_text(selection.metrics, dimensions=True)),
            documents_text(self.passages(step) if step else selection.passages),
            self.glossary,
        )

    def examples(self) -> str:
        text = "\n\n".join(
            f"{e.question}\n{shortened(self.privacy.earlier_sql(e.sql, e.question), 1200)}"
            for e in self._examples
        )
        return untrusted("similar questions, answered before", text)

    def question(self, *, guidelines: bool = True) -> str:
        request, earlier = self._run.request, ""
        if follows := request.follows:
            codes = (f"-- step {step.number}\n{self._earlier_code(step, follows)}" for step in follows.steps)
            outcome = shortened("\n".join(codes), 2500) or "It got no result."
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

    def without_results(self, reading: str, attempt: Attempt) -> str:
        """A reading is shown beside the answer, so a figure in it must be a condition that was applied."""
        # A year in a table's name, as in sales_2024, or in its title or source, counts.
        about = " ".join(text for table in attempt.query.tables for text in (table.comment, *table.notes))
        years = re.findall(r"\b(?:19|20)\d\d\b", about)
        source = " ".join([self.question(), attempt.query.sql.replace("_", " "), *attempt.periods, *years])
        return without_unsourced_numbers(reading, source, shortest=3)

    def steps(self, attempts: Sequence[Attempt]) -> str:
        return sections(
            *(
                f"step_{number}: {attempt.steps[-1].planned.description}\n{attempt.steps[-1].planned.code}\n"
                + self.result(attempt, with_warnings=True)
                for number, attempt in enumerate(attempts, 1)
            )
        )

    def result(self, attempt: Attempt, *, with_warnings: bool = False, of: str = "") -> str:
        result, privacy = attempt.result, self.privacy
        names = privacy.column_names(attempt.query, result.columns)
        # A later step needs every name, but judging or wording an answer doesn't.
        listed = names[:_RESULT_COLUMNS] if attempt.is_last and not with_warnings else names[:300]
        more = f" and {len(names) - len(listed)} more" * (len(listed) < len(names))
        lines = [f"Columns: {dumps(listed)}{more}"]
        if privacy.level == "rows":
            rows = privacy.rows(attempt.query, result.rows[: WHOLE_ROWS + 1], len(result.columns))
            lines += result_lines([row[:_RESULT_COLUMNS] for row in rows], _RESULT_ROWS)
        if privacy.level != "schema":
            cut = attempt.is_last and result.truncated
            lines.append(
                f"{result.total_rows} rows in all, {len(lines) - 1} shown here.{' Truncated.' * cut}"
            )
        else:
            lines.append("Its rows are withheld from you; that doesn't mean that it has none.")
        if with_warnings:
            lines += [f"Warning: {privacy.finding(finding)}" for finding in attempt.blockers]
        return untrusted(f"result of {of or f'step_{len(attempt.steps)}'}", "\n".join(lines))


def _first_lines(text: str, characters: int) -> str:
    end = text.find("\n", characters)
    return text if end < 0 else text[:end]


def documents_text(passages: Sequence[Passage]) -> str:
    return untrusted(
        "documents", "\n\n".join(f"[{passage.document}]\n{passage.text}" for passage in passages)
    )


def rejections_text(rejections: Sequence[Rejection]) -> str:
    entries = (
        (f"As step {rejection.step}:\n{shortened(rejection.code, _LONGEST_CODE)}" if rejection.code else "")
        + "".join(f"\nRejected: {reason}" for reason in rejection.reasons[:4])
        for rejection in rejections[-_REJECTIONS_SHOWN:]
    )
    return untrusted("rejected attempts", "\n\n".join(entries))
