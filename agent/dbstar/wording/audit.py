"""Rejects a model's wording unless everything that it states about the data comes from a cell."""

from __future__ import annotations

import re

from dbstar.present.numbers import is_number
from dbstar.wording.guidelines import Style
from dbstar.wording.template import REFERENCE, Cells, TemplateError, fill

_DIGITS = r"\d+(?:[.,]\d+)*"
_NUMBER = re.compile(
    rf"{_DIGITS}|[²³¹¼-¾⁰-⁹⅐-↋①-⓿]|\b(?:zero|(?<!the )(?<!this )(?<!each )(?<!no )one|two|three|four"
    r"|five|six|seven"
    r"|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh"
    r"|nine)ty|hundred|thousand|[mb]illion|trillion|dozen|half|twice|thrice|doubled?|tripled?|quadrupled?"
    r"|(?<=\ba )(?:third|fifth|tenth)|\w+(?<=[neorx])fold)s?\b",
    re.IGNORECASE,
)
_ALREADY_PERCENT = re.compile(r"pct|percent|%", re.IGNORECASE)
_MARK = "\x00"


def unsourced_numbers(text: str, source: str) -> list[str]:
    known = {_plain(number) for number in _NUMBER.findall(source)}
    return [number for number in _NUMBER.findall(text) if _plain(number) not in known]


def without_unsourced_numbers(text: str, source: str) -> str:
    """For a model's own sentences, where there is no result to cite."""
    unsourced = set(unsourced_numbers(text, source))
    return re.sub(_DIGITS, lambda number: "…" if number[0] in unsourced else number[0], text)


def _plain(number: str) -> str:
    return number.lower().replace(",", "")


def audit(template: str, cells: Cells, question: str, sql: str) -> None:
    _, citations = fill(template, cells, Style())
    prose = REFERENCE.sub(lambda match: _MARK if match[1] else "", template)
    if numbers := unsourced_numbers(prose, question):
        raise TemplateError(f"it writes the number {numbers[0]!r} itself; cite a cell or leave it out")
    if re.search(rf"{_MARK}[.,]?[{_MARK}\d]|\d[.,]?{_MARK}|(^|\s)[-−]{_MARK}|{_MARK} ?([kKmMB]|bn)\b", prose):
        raise TemplateError("it joins a sign, digit or scale to a reference, which changes the number")
    if cells.rows and not citations:
        raise TemplateError("it cites no cell")
    _audit_labels(prose, cells, question)
    _audit_percentages(template, cells, sql)
    labelled = {cited.row for cited in citations if not is_number(cited.value)}
    if labelled and any(is_number(cited.value) and cited.row not in labelled for cited in citations):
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
        if match[3] == "percent" and (scales or _ALREADY_PERCENT.search(column)) and not is_fraction:
            raise TemplateError(f"{column} is a percentage already, and |percent would multiply it by 100")
        if re.match(r"\s?(%|per ?cent)", template[match.end() :]) and (is_fraction or match[3] == "percent"):
            raise TemplateError(f"{column} is a fraction; write |percent and no percent sign")
