"""The runs of words in a question that could be cell values."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dbstar_profiling.find.english import FUNCTION_WORDS
from dbstar_profiling.words import singulars

MAX_WORDS = 8
MAX_PHRASES = 400
MAX_LENGTH = 120
IGNORED_CHARACTERS = " _-"
_WITHOUT_IGNORED = str.maketrans("", "", IGNORED_CHARACTERS)
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|'(.+?)'|“([^”]+)”|‘(.+?)’|`([^`]+)`)(?!\w)""")
_OPENERS = "\"'“‘`([{"
_CLOSERS = "\"'”’`)]}.,;:?!"


def value_key(text: str) -> str:
    """What the spellings of one value share: `In progress`, `in_progress ` and `InProgress`."""
    return text.lower().translate(_WITHOUT_IGNORED)


def candidate_phrases(question: str) -> dict[str, str]:
    """Phrases as written, by the key of the value that each would name. Exact readings come first."""
    quoted = ["".join(groups) for groups in _QUOTED.findall(question)]
    runs = sorted(_runs(question), key=lambda run: (run.islower(), run.count(" ")))
    phrases: dict[str, str] = {}
    for phrase in (*quoted, *runs):
        phrases.setdefault(value_key(phrase).replace("\n", "").replace("’", "'"), phrase)
        phrases.setdefault(value_key(phrase), phrase)
    for key, phrase in list(phrases.items()):
        for singular in (
            sorted(singulars(key)) if phrase.count(" ") < 3 and len(key) > 3 and key[-2].isalpha() else ()
        ):
            phrases.setdefault(singular, phrase)
    usable = [(key, phrase) for key, phrase in phrases.items() if 0 < len(key) <= MAX_LENGTH]
    return dict([(key, phrase) for key, phrase in usable if key.isprintable()][:MAX_PHRASES])


def _runs(question: str) -> Iterator[str]:
    tokens = list(re.finditer(r"[^\s=]+", question))
    bare = [token[0].strip(_OPENERS + _CLOSERS) for token in tokens]
    for first, token in enumerate(tokens):
        for last in range(first, min(first + MAX_WORDS, len(tokens))):
            if all(word.lower() in FUNCTION_WORDS for word in bare[first : last + 1]) and not (
                _stands_out(bare[first], tokens[first - 1][0] if first else ".")
            ):
                continue
            yield from _trimmings(question[token.start() : tokens[last].end()].lstrip(_OPENERS))
        # "UK/US" and "Paris-based" hold values too.
        parts = re.split(r"[/,]|-(?=[a-z]+$)", bare[first])
        yield from (part for part in parts if len(parts) > 1 and part not in FUNCTION_WORDS)


def _stands_out(word: str, previous: str) -> bool:
    """Whether a word such as `in`, `us` or `a` is being used as a code."""
    if previous.endswith((".", "?", "!")):
        return len(word) > 1 and word.isupper()
    return (word[:1].isupper() and word != "I") or previous.lower() == "the"


def _trimmings(run: str) -> Iterator[str]:
    """Closing punctuation may be the sentence's or the value's own, as in `Acme Inc.` or `Help!`."""
    bare = run.rstrip(_CLOSERS)
    yield bare
    if run[len(bare) : len(bare) + 1] in (".", ")", "!"):
        yield run[: len(bare) + 1]
    if bare.endswith(("'s", "’s")):
        yield bare[:-2]
