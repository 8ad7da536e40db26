"""The tables of a saved web page, as rows of text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_WIDEST_SPAN = 1000


@dataclass
class _Cell:
    rows: int
    columns: int
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        # Marks such as [1] point to the page's references.
        return " ".join(re.sub(r"(?<=\S)\s*\[\w{1,2}\]", "", "".join(self.pieces)).split())


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[list[_Cell]]] = []
        self._open: list[list[list[_Cell]]] = []
        self._in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_code = tag in ("script", "style")
        if tag == "table":
            self._open.append([[]])
            self.tables.append(self._open[-1])
        elif self._open and tag == "tr":
            self._open[-1].append([])
        elif self._open and tag in ("td", "th", "caption"):
            given = dict(attrs)
            self._open[-1][-1].append(_Cell(_span(given.get("rowspan")), _span(given.get("colspan"))))
        elif tag in ("br", "p", "div", "li"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        self._in_code = False
        if tag == "table" and self._open:
            self._open.pop()

    def handle_data(self, data: str) -> None:
        if self._open and self._open[-1][-1] and not self._in_code:
            self._open[-1][-1][-1].pieces.append(data)


def _span(text: str | None) -> int:
    return min(max(int(text), 1), _WIDEST_SPAN) if text and text.isdecimal() else 1


def read_page_tables(html: str) -> list[list[list[str]]]:
    """Tables of at least two rows by two columns. Smaller ones lay out the page."""
    parser = _Parser()
    parser.feed(html)
    parser.close()
    tables = [_spread([row for row in table if row]) for table in parser.tables]
    return [rows for rows in tables if sum(sum(map(bool, row)) > 1 for row in rows) > 1]


def _spread(table: list[list[_Cell]]) -> list[list[str]]:
    """Place cells as a spreadsheet holds merged ones, except that a label fills each row that it spans."""
    places: list[dict[int, str]] = [{} for _ in table]
    for top, row in enumerate(table):
        left = 0
        for cell in row:
            while left in places[top]:
                left += 1
            text = cell.text
            is_label = any(character.isalpha() for character in text)
            for down, place in enumerate(places[top : top + cell.rows]):
                place.update(dict.fromkeys(range(left, left + cell.columns), ""))
                place[left] = text if is_label or not down else ""
    return [[place.get(index, "") for index in range(max(place) + 1)] for place in places]
