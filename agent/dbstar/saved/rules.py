"""Alert rules, as people write them: `total > 1000`, `total changes by 10%`, `unusual`, `unverified`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal
from urllib.parse import urlsplit

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.numbers import is_number
from dbstar.core.yaml_file import Fields, without_empty
from dbstar_profiling.words import split_name

Kind = Literal["threshold", "change", "unverified", "answer", "unusual"]

_WORDS: dict[str, Kind] = {
    "unverified": "unverified",
    "changed": "change",
    "always": "answer",
    "unusual": "unusual",
}
FORMATS = ("json", "slack")
ROW_COUNT = "row_count"
VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")
_NUMBER = r"(?P<number>[-+]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.))(?:\.\d+)?(?:e[-+]?\d{1,2})?) ?(?P<percent>%)?"
_THRESHOLD = re.compile(rf"(?P<column>[^<>=!]+?) ?(?P<operator>[<>!]=|[<>=]) ?{_NUMBER}", re.IGNORECASE)
_CHANGE = re.compile(rf"(?P<column>.+?) (?P<operator>changes|rises|falls)(?: by {_NUMBER})?", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Rule:
    when: str
    webhook: str = ""
    """A URL, or `$VARIABLE`; empty for the default one. A secret, so the class has no repr."""
    format: str = ""
    kind: Kind = "unverified"
    column: str = ""
    operator: str = ""
    amount: Decimal = Decimal(0)
    is_percent: bool = False

    def to_document(self) -> dict[str, Any]:
        return without_empty(when=self.when, webhook=self.webhook, format=self.format)


def parse_rule(when: str, webhook: str = "", format: str = "") -> Rule:
    when, webhook = " ".join(when.split()), webhook.strip()
    if webhook and not VARIABLE.fullmatch(webhook):
        check_url(webhook)
    if format not in ("", *FORMATS):
        raise DbstarError(f"An alert's format must be {' or '.join(FORMATS)}.")
    if when.lower() in _WORDS:
        return Rule(when.lower(), webhook, format, _WORDS[when.lower()])
    if match := re.fullmatch(r"(.+) is unusual", when, re.IGNORECASE):
        return Rule(when, webhook, format, "unusual", match[1].strip('"'))
    if match := _THRESHOLD.fullmatch(when) or _CHANGE.fullmatch(when):
        number = (match["number"] or "").replace(",", "")
        if match["number"] is None or re.match(r"[-+]?\.?\d", number):
            return Rule(
                when,
                webhook,
                format,
                "threshold" if match.re is _THRESHOLD else "change",
                match["column"].strip('"'),
                match["operator"].lower(),
                Decimal(number or 0) / (100 if match["percent"] else 1),
                bool(match["percent"]),
            )
    shown = "That" if "://" in when else repr(when)
    raise DbstarError(
        f'{shown} isn\'t an alert condition; write one such as "total > 1000", "total changes by 10%",'
        ' "changed", "unusual", "unverified" or "always".'
    )


def read_rules(fields: Fields) -> list[Rule]:
    entries = [{"when": entry} if isinstance(entry, str) else entry for entry in fields.entries("alerts")]
    return [
        parse_rule(rule.text("when", required=True), rule.text("webhook"), rule.text("format"))
        for rule in Fields({"alerts": entries}, "").mappings("alerts", ("when", "webhook", "format"))
    ]


def check_url(url: str) -> None:
    """The error never shows the URL."""
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or "@" in parts.netloc or not re.fullmatch(r"[!-~]+", url):
        raise DbstarError(
            "A webhook must be an http or https URL with no spaces or user name, or a $VARIABLE holding one."
        )


def column_position(rule: Rule, answer: Answer) -> int | None:
    names = [name.lower() for name in answer.columns]
    if rule.column.lower() in names:
        return names.index(rule.column.lower())
    # People write a column as its heading shows it, and "total" for the only one that starts so.
    words, named = split_name(rule.column), [split_name(name) for name in answer.columns]
    if not words or rule.column.lower() == ROW_COUNT:
        return None
    places = [n for n, own in enumerate(named) if own == words]
    places = places or [n for n, own in enumerate(named) if set(words) <= set(own)]
    return places[0] if len(places) == 1 else None


def check_rule_fits(rule: Rule, answer: Answer) -> None:
    position = column_position(rule, answer)
    if position is None and rule.column.lower() not in ("", ROW_COUNT):
        raise DbstarError(
            f"The alert {rule.when!r} names a column that the result lacks;"
            f" use one of {', '.join([*answer.columns, ROW_COUNT])}."
        )
    needs_numbers = (
        rule.kind in ("threshold", "unusual") or rule.amount or rule.operator in ("rises", "falls")
    )
    cells = [] if position is None else [row[position] for row in answer.rows]
    if needs_numbers and any(cell is not None and not is_number(cell) for cell in cells):
        raise DbstarError(f"The alert {rule.when!r} needs numbers, and {rule.column} holds something else.")
