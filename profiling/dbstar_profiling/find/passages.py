"""Cut documents into passages, and choose those that bear on a question."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dbstar_profiling.find.english import (
    QUERY_WORDS,
    content_words,
    count_tokens,
    name_terms,
    rarity,
)
from dbstar_profiling.metadata import Document
from dbstar_profiling.naming.synonyms import alternatives
from dbstar_profiling.words import stem

PASSAGE_TOKENS = 400
LABEL_TOKENS = 8
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(\S.*)")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_FENCE = re.compile(r"\s*(```|~~~)")
# A name in code or bold type, or one that opens a list item, table row or glossary line.
_DEFINED = re.compile(r"`([^`\n]{1,60})`|\*\*([^*\n]{1,60})\*\*|^[-*|\s]{0,8}(\w[\w ]{0,40})[:|]", re.M)
_NARROWER_CUTS = (re.compile(r"\n(?=\S)"), re.compile(r"(?<=[.!?])\s+"))


@dataclass(frozen=True)
class Passage:
    document: str
    text: str

    @property
    def tokens(self) -> int:
        return count_tokens(self.text) + LABEL_TOKENS


def split_document(document: Document) -> Iterator[Passage]:
    """One passage a section, under its heading. A long section is cut between paragraphs."""
    for heading, blocks in _sections(document.text):
        pieces = [piece for block in blocks for piece in _cut(block)]
        for body in _pack(pieces, "\n\n"):
            yield Passage(document.name, f"{heading}\n{body}" if heading else body)


def _sections(text: str) -> Iterator[tuple[str, list[str]]]:
    trail: list[tuple[int, str]] = []
    blocks: list[list[str]] = [[]]
    in_code = False

    def section() -> tuple[str, list[str]]:
        # The parent heading says what "Exceptions" is about, unless it is only the document's title.
        titles = [title for level, title in trail[:-1] if level > 1] + [title for _, title in trail[-1:]]
        return " > ".join(titles), ["\n".join(block) for block in blocks if block]

    for line in text.splitlines():
        in_code ^= bool(_FENCE.match(line))
        heading = None
        if not in_code and (marked := _HEADING.match(line)):
            heading = len(marked[1]), marked[2].rstrip("# ")
        elif not in_code and len(blocks[-1]) == 1 and _UNDERLINE.fullmatch(line):
            heading = 1 if line[0] == "=" else 2, blocks[-1].pop().strip()
        if heading:
            level = heading[0]
            if not any(blocks) and trail and (trail[-1][0] >= level or len(trail) == trail[0][0] == 1):
                # A heading that no later passage repeats may itself be the rule.
                blocks = [[trail.pop()[1]]]
            yield section()
            trail, blocks = [*(above for above in trail if above[0] < level), heading], [[]]
        elif line.strip() or in_code:
            blocks[-1].append(line.rstrip())
        elif blocks[-1]:
            blocks.append([])
    if not any(blocks) and trail:
        blocks = [[trail.pop()[1]]]
    yield section()


def _cut(block: str, depth: int = 0) -> list[str]:
    """Keep a paragraph, list or table whole unless no prompt could hold it; then cut between items."""
    if count_tokens(block) <= (PASSAGE_TOKENS if depth else 2 * PASSAGE_TOKENS) or depth == 2:
        return [block]
    parts = [piece for part in _NARROWER_CUTS[depth].split(block) for piece in _cut(part, depth + 1)]
    if depth == 0 and len(parts) > 2 and re.fullmatch(r"\|[-:| ]+", parts[1]):
        return ["\n".join([*parts[:2], rows]) for rows in _pack(parts[2:], "\n")]
    return list(_pack(parts, " " if depth else "\n"))


def _pack(pieces: Iterable[str], separator: str) -> Iterator[str]:
    held: list[str] = []
    size = 0
    for piece in pieces:
        # A line that ends in a colon introduces what follows.
        if held and size + count_tokens(piece) > PASSAGE_TOKENS and not _introduces(held, size):
            yield separator.join(held)
            held, size = [], 0
        held.append(piece)
        size += count_tokens(piece)
    if held:
        yield separator.join(held)


def _introduces(held: list[str], size: int) -> bool:
    return size <= PASSAGE_TOKENS and held[-1].rstrip("*").endswith(":")


class Library:
    """The passages of some documents, ranked by BM25 and by the columns that they define."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._passages = [passage for document in documents for passage in split_document(document)]
        self.tokens = sum(passage.tokens for passage in self._passages)
        self._counts = [_count_terms(passage) for passage in self._passages]
        self._holders = Counter(term for counts in self._counts for term in counts)
        self._defined = [_defined_names(passage) for passage in self._passages]

    def choose(self, text: str, token_budget: int, columns: Sequence[str] = ()) -> list[Passage]:
        """Whole passages in reading order. If all fit, all: a rule may share no word with the question."""
        if self.tokens <= token_budget:
            return list(self._passages)
        scores = self._scores(text, columns)
        floor = 0.15 * max(scores, default=0)
        chosen = []
        for at in sorted(range(len(scores)), key=lambda at: -scores[at]):
            if scores[at] > floor and self._passages[at].tokens <= token_budget:
                token_budget -= self._passages[at].tokens
                chosen.append(at)
        return [self._passages[at] for at in sorted(chosen)]

    def _scores(self, text: str, columns: Sequence[str]) -> list[float]:
        words = content_words(text)
        weights = {other: 0.5 * c for word in words for other, c in alternatives(stem(word)).items()}
        weights.update(dict.fromkeys(name_terms(text), 1.0))
        weights.update((stem(word), 0.3) for word in words if word in QUERY_WORDS)
        total = len(self._passages)
        asked = {t: w * rarity(self._holders[t], total) for t, w in weights.items() if t in self._holders}
        # Every column's definition helps a little; that of a column the question names helps most.
        column_weights = {
            terms: 1.0 + 2.0 * sum(term in weights for term in terms) / len(terms)
            for terms in map(name_terms, columns)
            if terms
        }
        scores = []
        for passage, counts, defined in zip(self._passages, self._counts, self._defined, strict=True):
            length = 0.5 + 0.5 * passage.tokens * total / self.tokens
            wording = sum(w * 2.2 * counts[t] / (counts[t] + 1.2 * length) for t, w in asked.items())
            defining = sum(weight for terms, weight in column_weights.items() if terms in defined)
            scores.append(wording + 2.0 * defining**0.75)
        # The notes and exceptions that end a long section seldom repeat its words.
        for at in range(1, total):
            if _section(self._passages[at]) == _section(self._passages[at - 1]):
                scores[at] = max(scores[at], 0.8 * scores[at - 1])
        return scores


def _section(passage: Passage) -> tuple[str, str]:
    return passage.document, passage.text.partition("\n")[0]


def _heading(passage: Passage) -> str:
    return _section(passage)[1].rpartition(" > ")[2][:120].lstrip("0123456789. ")


def _count_terms(passage: Passage) -> Counter[str]:
    return Counter([*name_terms(passage.text), *name_terms(_heading(passage)), *name_terms(passage.document)])


def _defined_names(passage: Passage) -> set[tuple[str, ...]]:
    text = passage.text
    names = [
        *re.split(r"[()]", _heading(passage)),
        *("".join(groups) for groups in _DEFINED.findall(text)),
        *(word for word in re.findall(r"\w+", text) if "_" in word),
    ]
    return set(map(name_terms, names))
