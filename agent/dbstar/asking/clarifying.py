"""A reply to the built-in planner's question, turned back into the whole question that was asked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from dbstar.answer import Answer
from dbstar.glossary.entries import key_words, question_key
from dbstar_profiling.words import split_name, stem

_LEAD = re.compile(
    r"^(?:(?:i meant?|use|using|go with|it'?s|it is|that'?s|the|by|please|sorry|no)\b\W*)+", re.I
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_LONGEST_REPLY = 8


def chosen(reply: str, asked: Answer) -> str | None:
    """The choice that the reply names: by its number, in whole, or by words that only it has."""
    choices, said = asked.choices, _LEAD.sub("", reply).strip(" .!?").lower().removesuffix(" please")
    numbers = {name: at for at, word in enumerate(_ORDINALS) for name in (str(at + 1), word, f"{word} one")}
    if numbers.get(said, len(choices)) < len(choices):
        return choices[numbers[said]]
    if len(choices) == 1 and said in ("yes", "y", "ok", "yep", "that one", "correct"):
        return choices[0]
    if whole := [choice for choice in choices if question_key(choice) == question_key(reply)]:
        return whole[0]
    words = _stems(said)
    holders = [choice for choice in choices if words and words <= _stems(choice)]
    holders = [choice for choice in holders if not words <= _stems(asked.question)]
    return holders[0] if len(holders) == 1 else None


def rewordings(reply: str, asked: Answer) -> Iterator[str]:
    """The question with the reply in each place that was in doubt."""
    said = _LEAD.sub("", reply).strip(" .!?")
    if not said or len(said.split()) > _LONGEST_REPLY:
        return
    question, choices = _words(asked.question), list(map(_words, asked.choices))
    for versions in (choices[:] if choices[1:] else [], *([question, choice] for choice in choices)):
        if versions:
            head, tail = _shared_ends(versions)
            yield "".join([*head, f" {said} ", *tail]).replace("  ", " ").replace(" ?", "?").strip()
    if unknown := unknown_word(asked):
        yield asked.question.replace(unknown, said, 1)


def unknown_word(asked: Answer) -> str | None:
    found = re.search(r"is called '([^']+)'\.", asked.text)
    return found[1] if found else None


def synonym(question: str, choice: str) -> tuple[str, str] | None:
    """The words that were in doubt, and what the choice put for them. None if that holds only this once."""
    asked, settled = _words(question), _words(choice)
    head, tail = _shared_ends([asked, settled])
    if len(head) + len(tail) >= len(asked):
        # Words were only added, so they qualify the one that follows.
        tail = tail[2 - bool(tail and tail[0].strip()) :] if key_words("".join(tail[:2])) else tail
    term, meaning = ("".join(words[len(head) : len(words) - len(tail)]).strip() for words in (asked, settled))
    return (term, meaning) if key_words(term) and key_words(meaning) else None


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\W", text)


def _stems(text: str) -> set[str]:
    return set(map(stem, split_name(text)))


def _shared_ends(versions: Sequence[list[str]]) -> tuple[list[str], list[str]]:
    head = _shared_start(versions)
    return head, _shared_start([words[len(head) :][::-1] for words in versions])[::-1]


def _shared_start(versions: Sequence[list[str]]) -> list[str]:
    return [same[0] for same in takewhile(lambda words: len(set(words)) == 1, zip(*versions, strict=False))]
