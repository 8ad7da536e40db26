"""What an .xlsx file says of its cells that the workbook reader leaves out: errors, formulas and formats."""

from __future__ import annotations

import functools
import itertools
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

Place = tuple[int, int]
"""Row and column, from 0."""

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*]|[_*].')
_PADDED = re.compile(r"00+(?:-0+)*")
_CHUNK = 1 << 20


@dataclass
class CellDetails:
    errors: dict[Place, str] = field(default_factory=dict)
    unsaved: list[Place] = field(default_factory=list)
    """Formulas with no saved result."""
    padded: dict[Place, str] = field(default_factory=dict)
    """Formats such as `00000`, which show a number as a code."""
    percentages: list[Place] = field(default_factory=list)


def read_details(path: Path, sheet: str) -> CellDetails | None:
    """None if the file isn't laid out as an .xlsx."""
    try:
        with zipfile.ZipFile(path) as archive:
            part, formats = _sheet_part(archive, sheet), _telling_formats(archive)
            with archive.open(part) as file:
                if not _may_have_details(file, formats):
                    return CellDetails()
            with archive.open(part) as file:
                return _SheetReader(formats).read(file)
    except (zipfile.BadZipFile, KeyError, ValueError, ElementTree.ParseError, expat.ExpatError):
        return None


def _sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = {s.get("name"): value for s in sheets for key, value in s.items() if key.endswith("}id")}
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.attrib["Id"]: relation.attrib["Target"] for relation in relations}
    return posixpath.normpath(posixpath.join("/xl", targets[links[name]])).lstrip("/")


def _telling_formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """By style number, `%` or a pattern of zeros."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN_FORMATS | {own.attrib["numFmtId"]: own.attrib["formatCode"] for own in custom}
    formats = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = codes.get(style.get("numFmtId", ""), "")
        if "%" in _LITERAL.sub("", code):
            formats[str(number)] = "%"
        elif _PADDED.fullmatch(pattern := re.sub(r'[\\"]', "", code)):
            formats[str(number)] = pattern
    return formats


def _may_have_details(file: IO[bytes], formats: dict[str, str]) -> bool:
    """Far cheaper than parsing, and most large sheets have none."""
    signs = re.compile(rf"""[<:]f[ >/]| t=["']e["']| s=["'](?:{"|".join(formats)})["']""".encode())
    chunks = itertools.chain([b""], iter(lambda: file.read(_CHUNK), b""))
    return any(signs.search(before[-20:] + chunk) for before, chunk in itertools.pairwise(chunks))


class _SheetReader:
    def __init__(self, formats: dict[str, str]) -> None:
        self._formats = formats
        self._details = CellDetails()
        self._row = self._column = -1
        self._cell: dict[str, str] = {}
        self._element = self._value = ""
        self._is_formula = False

    def read(self, file: IO[bytes]) -> CellDetails:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.ParseFile(file)
        return self._details

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._element = tag.rpartition(":")[2]
        if self._element == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
        elif self._element == "c":
            self._cell, self._value, self._is_formula = attributes, "", False
            letters = attributes.get("r", "").rstrip("0123456789")
            self._column = _column_index(letters) if letters else self._column + 1
        elif self._element == "f":
            self._is_formula = True

    def _text(self, text: str) -> None:
        if self._element == "v":
            self._value += text.strip()

    def _end(self, tag: str) -> None:
        if tag.rpartition(":")[2] != "c":
            return
        place, kind = (self._row, self._column), self._cell.get("t", "n")
        if kind == "e":
            self._details.errors[place] = self._value or "#N/A"
        elif kind == "n" and not self._value:
            self._details.unsaved += [place] * self._is_formula
        elif kind == "n" and (pattern := self._formats.get(self._cell.get("s", ""))):
            if pattern == "%":
                self._details.percentages.append(place)
            else:
                self._details.padded[place] = pattern


def _column_index(letters: str) -> int:
    return functools.reduce(lambda number, letter: number * 26 + ord(letter) - 64, letters, 0) - 1
