"""Rejects a model's wording unless everything that it states about the data comes from a cell."""

from __future__ import annotations

import re
import unicodedata

from dbstar.answer import Citation
from dbstar.core.numbers import is_number
from dbstar.present.wording.guidelines import Style
from dbstar.present.wording.template import REFERENCE, Cells, TemplateError, fill
from dbstar_profiling.figures import exact
from dbstar_profiling.naming import names_rows
from dbstar_profiling.naming.quantities import says_percent

_DIGITS = r"\d+(?:[.,]\d+)*"
_NUMBER = re.compile(
    rf"{_DIGITS}|[²³¹¼-¾⁰-⁹⅐-↋①-⓿]|\b(?:zero|(?<!the )(?<!this )(?<!each )(?<!no )one|two|three|four"
    r"|five|six|seven"
    r"|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh"
    r"|nine)ty|hundred|thousand|[mb]illion|trillion|dozen|half|twice|thrice|doubled?|tripled?|quadrupled?"
    r"|(?<=\ba )(?:third|fifth|tenth)|\w+(?<=[neorx])fold)s?\b",
    re.IGNORECASE,
)
_MARK = "\x00"
_JOINED = re.compile(
    rf"{_MARK}[.,]?[{_MARK}\d]|\d[.,]?{_MARK}|(^|[\s(\[:=])[-−–+][^\w\s]?{_MARK}|\b(?:minus|negative) {_MARK}"
    rf"|{_MARK}[ -]?(?:[kKmMB]|[bmt]n|MM|(?i:hundred|thousand|[mb]illion|trillion|lakh|crore)s?)\b"
)


def unsourced_numbers(text: str, source: str) -> list[str]:
    known = {_plain(number) for number in _NUMBER.findall(source)}
    return [number for number in _NUMBER.findall(text) if _plain(number) not in known]


def without_unsourced_numbers(text: str, source: str, shortest: int = 1) -> str:
    """For a model's own sentences, where there is no result to cite."""
    unsourced = {number for number in unsourced_numbers(text, source) if len(number) >= shortest}
    return re.sub(_DIGITS, lambda number: "…" if number[0] in unsourced else number[0], text)


def _plain(number: str) -> str:
    return number.lower().replace(",", "")


def audit(template: str, cells: Cells, question: str, sql: str) -> None:
    _, citations = fill(template, cells, Style())
    prose = REFERENCE.sub(lambda match: _MARK if match[1] else "", template)
    # An invisible character would hide that two things are joined.
    prose = "".join(c for c in prose if unicodedata.category(c) != "Cf")
    if numbers := unsourced_numbers(prose, question):
        raise TemplateError(f"it writes the number {numbers[0]!r} itself; cite a cell or leave it out")
    if _JOINED.search(prose):
        raise TemplateError("it joins a sign, digit or scale to a reference, which changes the number")
    if cells.rows and not citations:
        raise TemplateError("it cites no cell")
    _audit_labels(prose, cells, question)
    _audit_percentages(template, cells, sql)
    _audit_pairing(citations)


def _audit_pairing(citations: list[Citation]) -> None:
    """Figures must come in the order of their rows' labels, as in "A (x), B (y)" or "A and B: x and y"."""
    is_figure = [is_number(cited.value) and not names_rows(cited.column) for cited in citations]
    figures, labels = (
        list(dict.fromkeys(c.row for c, figure in zip(citations, is_figure, strict=True) if figure is wanted))
        for wanted in (True, False)
    )
    if labels and figures != [row for row in labels if row in figures]:
        raise TemplateError("it cites a number from one row and names another; cite each number's own label")


def _audit_labels(prose: str, cells: Cells, question: str) -> None:
    """A name typed out can sit beside the wrong row's number."""
    if len(cells.rows) < 2 and not cells.truncated:
        return
    words = f" {_words(prose)} "
    own = f" {_words(question)} {_words(' '.join(cells.columns))} "
    for label in {cell for row in cells.rows for cell in row if isinstance(cell, str) and len(cell) > 3}:
        if (spaced := f" {_words(label)} ").strip() and spaced in words and spaced not in own:
            raise TemplateError("it types out a value from the result; use a reference to that cell")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _audit_percentages(template: str, cells: Cells, sql: str) -> None:
    """The commonest slip in wording is a factor of a hundred."""
    scales = bool(re.search(r"\b100(\.0*)?\s*\*|\*\s*100\b", sql))
    for match in REFERENCE.finditer(template):
        if match[1] is None:
            continue
        column = cells.columns[cells.position(match[2])]
        is_fraction = column in cells.percentages
        is_scaled = not is_fraction and (scales or says_percent(column))
        values = (cells.rows[row][cells.position(match[2])] for row in cells.row_numbers(match[1]))
        sizes = [abs(value) for value in values if is_number(value) and exact(value).is_finite()]
        if match[3] == "percent" and (is_scaled or (not is_fraction and max(sizes, default=0) > 1)):
            raise TemplateError(f"{column} isn't a fraction, and |percent would multiply it by 100")
        may_be_fraction = is_fraction or (not is_scaled and 0 < max(sizes, default=0) <= 1)
        has_sign = re.match(r"\s?(%|per ?cent)", template[match.end() :], re.IGNORECASE)
        if has_sign and (may_be_fraction or match[3] == "percent"):
            raise TemplateError(f"{column} is a fraction; write |percent and no percent sign")
