"""What an endpoint's error means: whether waiting can help, for how long, and what to tell the person."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable

import openai

from dbstar.core.errors import ModelError

_FAULT_ATTEMPTS = 5
# Limits are counted by the minute, and calls made together can spend the next minute's share too.
_THROTTLED_SECONDS = 130
_THROTTLED_ATTEMPTS = 12
_LONGEST_PAUSE = 30
_LONGEST_REASON = 300
_OUT_OF_QUOTA = re.compile(r"insufficient_quota|billing|exceeded your current quota|budget", re.I)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long|max tokens of \d+ exceeded", re.I)
_THROTTLED = re.compile(r"rate.?limit|too many requests|throttl", re.I)
# Providers echo a wrong key whole or with its middle starred, and proxies echo their own.
_KEY_LIKE = re.compile(r"(?<=Bearer )\S+|\bsk-[\w*.-]+|\beyJ[\w.-]{20,}|\S*\*{3,}\S*|(?<=://)[^\s/@]+(?=@)")


class PromptTooLong(ModelError):
    """The prompt doesn't fit the model's context."""


class Failure:
    def __init__(self, error: openai.APIStatusError, secrets: Iterable[str]) -> None:
        self.status = error.status_code
        self._retry_after = error.response.headers.get("retry-after", "")
        body = error.body
        if isinstance(body, dict) and body.get("message"):
            text = " ".join(str(body[key]) for key in ("message", "param", "code", "type") if body.get(key))
        else:
            text = str(body or error.message)
        for secret in filter(None, secrets):
            text = text.replace(secret, "***")
        self.text = " ".join(_KEY_LIKE.sub("***", text).split())

    @property
    def reason(self) -> str:
        printable = "".join(filter(str.isprintable, self.text))
        return f"HTTP {self.status}: {printable[:_LONGEST_REASON]}"

    @property
    def is_out_of_quota(self) -> bool:
        """OpenAI's throttling message mentions billing too."""
        says_so = _OUT_OF_QUOTA.search(self.text) and not _THROTTLED.search(self.text)
        return self.status == 402 or (
            self.status == 429 and bool("insufficient_quota" in self.text or says_so)
        )

    @property
    def is_throttled(self) -> bool:
        """Cortex throttles with a 400."""
        says_so = self.status == 400 and bool(_THROTTLED.search(self.text))
        return (self.status == 429 or says_so) and not self.is_out_of_quota

    def pause(self, attempt: int, waited: float) -> float | None:
        """Seconds to wait before trying again; None where that can't help."""
        if self.is_throttled:
            first, has_tries = 2.0, attempt < _THROTTLED_ATTEMPTS and waited < _THROTTLED_SECONDS
        else:
            first, has_tries = (
                0.5,
                attempt < _FAULT_ATTEMPTS and (self.status in (408, 409) or self.status >= 500),
            )
        if not has_tries:
            return None
        try:
            return min(max(0, float(self._retry_after)), _THROTTLED_SECONDS)
        except ValueError:
            # The random part spreads out critics that were throttled together.
            return float(min(first * 2 ** (attempt - 1), _LONGEST_PAUSE) + random.random() / 4)

    def explained(self, endpoint: str, model: str) -> ModelError:
        kind = ModelError
        if self.status == 401:
            cause, advice = "refused the key", "check OPENAI_API_KEY"
        elif self.status == 403:
            cause, advice = "refused access", f"check that OPENAI_API_KEY may use {model} from here"
        elif self.is_out_of_quota:
            cause, advice = "has no quota left for this account", "add credit or use another key"
        elif self.status == 404:
            cause, advice = f"has no model {model}", "check --model and OPENAI_BASE_URL"
        elif self.is_throttled:
            cause, advice = "is still limiting the rate of requests", "try again later"
        elif _TOO_LONG.search(self.text):
            kind = PromptTooLong
            cause, advice = f"finds the prompt too long for {model}", "raise the server's context size"
        else:
            cause, advice = "failed", "check the server"
        return kind(f"{endpoint} {cause} ({self.reason}); {advice}.")
