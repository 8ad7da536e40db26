"""One client for every OpenAI-compatible server. It learns what a server accepts from its errors."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

import openai

from dbstar.core.background import in_background
from dbstar.core.errors import ModelError
from dbstar.core.jsonable import encodable
from dbstar.core.meter import current_meter
from dbstar.llm.failures import Failure
from dbstar.llm.failures import PromptTooLong as PromptTooLong
from dbstar.llm.replies import Reply, UnreadableReply

Typed = TypeVar("Typed", bound=Reply)
Message = dict[str, str]

_READ_ATTEMPTS = 3
_LONGEST_TIMEOUT_SECONDS = 86_400
# What to try for each parameter, in order, and the words by which a server refuses it.
# Ollama reads only max_tokens and ignores the other name, whereas servers that refuse it say so.
_FALLBACKS: dict[str, tuple[tuple[str | None, ...], str]] = {
    "temperature": (("temperature", None), r"temperature"),
    "limit": (("max_tokens", "max_completion_tokens", None), r"max_(completion_)?tokens"),
    "cache": (("prompt_cache_key", None), r"prompt_cache_key"),
    "format": (
        ("json_schema", "json_object", None),
        r"response.format|json.(schema|object|mode)|structured|grammar|\bschema\b",
    ),
    "role": (("system", "user"), r"system (role|message|prompt)|'system'"),
}


@dataclass
class Exchange:
    messages: list[Message]
    reply: str
    input_tokens: int
    output_tokens: int


def estimate_tokens(text: str) -> int:
    return len(text) // 4 + 1


class ModelClient:
    def __init__(self, name: str, base_url: str | None, timeout_seconds: float) -> None:
        self.name = name
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not self._key and not base_url:
            raise ModelError(
                f"The model {name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for another server; set one."
            )
        if base_url and not _is_address(base_url):
            raise ModelError("OPENAI_BASE_URL must be an address such as https://host:port/v1; correct it.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError("OPENAI_API_KEY holds characters that no key has; copy it again.")
        self._timeout = min(timeout_seconds, _LONGEST_TIMEOUT_SECONDS)
        self._client = openai.OpenAI(api_key=self._key or "none", base_url=base_url, max_retries=0)
        address = urlsplit(str(self._client.base_url))
        self._endpoint = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        self._secrets = [self._key, address.password or ""]
        self._refusals: dict[str, str] = {}
        self._choice = dict.fromkeys(_FALLBACKS, 0) | {"cache": 0 if not base_url else 1}

    def close(self) -> None:
        self._client.close()

    def try_schemas(self, shapes: Iterable[type[Reply]]) -> str | None:
        """Raise ModelError unless the endpoint answers for this model. Returns why it refuses a schema."""
        for shape in shapes:
            self._send([{"role": "user", "content": "Reply with any JSON object."}], shape, 16)
        return self._refusals.get("format")

    def complete(
        self,
        system: str,
        user: str,
        shape: type[Typed],
        record: Callable[[Exchange], None] = lambda _: None,
        progress: Callable[[str], None] = lambda _: None,
    ) -> Typed:
        """Ask for a typed reply. Raises UnreadableReply if none comes in a few tries, or ModelError."""
        first = [{"role": "system", "content": system}, {"role": "user", "content": encodable(user)}]
        messages, limit, problem = first, current_meter().limits.reply_tokens, ""
        for _ in range(_READ_ATTEMPTS):
            response = self._send(messages, shape, limit, progress)
            choice = _mapping(next(iter(response["choices"]), None))
            message = _mapping(choice.get("message"))
            text = encodable(_text_of(message.get("content")))
            usage = {key: n for key, n in _mapping(response.get("usage")).items() if isinstance(n, int)}
            read = usage.get("prompt_tokens") or estimate_tokens("".join(m["content"] for m in messages))
            written = usage.get("completion_tokens") or estimate_tokens(text)
            record(Exchange(messages, text, read, written))
            if message.get("refusal") or choice.get("finish_reason") == "content_filter":
                raise UnreadableReply(f"the model declined ({message.get('refusal') or 'content filter'})")
            # Some servers give no finish reason, so a full allowance also means a cut.
            if choice.get("finish_reason") == "length" or (usage.get("completion_tokens") or 0) >= limit:
                problem, limit = "it was cut off at the output limit", limit * 2
                continue
            try:
                return shape.read(text)
            except UnreadableReply as error:
                problem = str(error)
            correction = f"That reply can't be used: {problem}. Reply with the JSON object alone."
            messages = [
                *first,
                {"role": "assistant", "content": text[-2000:] or "(empty)"},
                {"role": "user", "content": correction},
            ]
        raise UnreadableReply(problem)

    def _send(
        self,
        messages: list[Message],
        shape: type[Reply],
        limit: int,
        progress: Callable[[str], None] = lambda _: None,
    ) -> dict[str, Any]:
        meter, busy, waited = current_meter(), 0, 0.0
        while True:
            choices = dict(self._choice)
            request = self._request(messages, shape, limit, choices)
            try:
                return self._post_in_time(request)
            except (openai.APITimeoutError, TimeoutError):
                raise ModelError(
                    f"The model at {self._endpoint} gave no reply in {self._timeout:g} seconds; "
                    "check the server, or raise limits.model_seconds."
                ) from None
            except openai.APIConnectionError:
                if (busy := busy + 1) > 1:
                    raise ModelError(
                        f"The model at {self._endpoint} can't be reached; start it, or check OPENAI_BASE_URL."
                    ) from None
                meter.cancellation.sleep(0.2)
            except openai.APIStatusError as error:
                failure = Failure(error, self._secrets)
                if self._adapt(failure, choices):
                    continue
                busy += 1
                if (pause := failure.pause(busy, waited)) is None:
                    raise failure.explained(self._endpoint, self.name) from None
                progress(f"The model is busy ({failure.reason}); trying again in {pause:.0f} s")
                meter.cancellation.sleep(min(pause, meter.seconds_left()))
                waited += pause

    def _post_in_time(self, request: dict[str, Any]) -> dict[str, Any]:
        """The HTTP timeout is for each read, so a server that keeps sending a little would outlast it."""
        meter, deadline = current_meter(), time.monotonic() + self._timeout
        meter.seconds_left()
        posting = in_background(lambda: self._post(request))
        while wait([posting], timeout=0.1).not_done:
            meter.seconds_left()
            if time.monotonic() > deadline:
                raise TimeoutError
        return posting.result()

    def _post(self, request: dict[str, Any]) -> dict[str, Any]:
        raw = self._client.chat.completions.with_raw_response.create(**request, timeout=self._timeout)
        try:
            body = raw.http_response.json()
        except ValueError:
            body = None
        if not isinstance(body, dict) or not isinstance(body.get("choices"), list):
            raise ModelError(
                f"{self._endpoint} doesn't answer like a chat completions API; check OPENAI_BASE_URL."
            )
        return body

    def _request(
        self, messages: list[Message], shape: type[Reply], limit: int, choices: dict[str, int]
    ) -> dict[str, Any]:
        chosen = {name: _FALLBACKS[name][0][index] for name, index in choices.items()}
        if chosen["role"] == "user" and messages[0]["role"] == "system":
            joined = f"{messages[0]['content']}\n\n{messages[1]['content']}"
            messages = [{"role": "user", "content": joined}, *messages[2:]]
        request: dict[str, Any] = {"model": self.name, "messages": messages}
        if chosen["temperature"]:
            request["temperature"] = 0
        if chosen["limit"]:
            request[chosen["limit"]] = limit
        if chosen["cache"]:
            request["prompt_cache_key"] = f"dbstar-{shape.__name__}"
        if chosen["format"]:
            request["response_format"] = {"type": chosen["format"]}
            if chosen["format"] == "json_schema":
                schema = {"name": shape.__name__, "strict": True, "schema": shape.strict_schema()}
                request["response_format"]["json_schema"] = schema
        return request

    def _adapt(self, failure: Failure, choices: dict[str, int]) -> bool:
        """Move on from the parameter that the error names. `choices` is what the failed request used."""
        if failure.status not in (400, 422, 500, 501) or failure.is_throttled:
            return False
        for name, (options, words) in _FALLBACKS.items():
            if choices[name] + 1 < len(options) and re.search(words, failure.text, re.IGNORECASE):
                self._choice[name] = max(self._choice[name], choices[name] + 1)
                self._refusals.setdefault(name, failure.reason)
                return True
        return False


def _is_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        has_host = bool(address.hostname and address.hostname.encode("idna")) and address.port != 0
    except ValueError:
        return False
    return has_host and address.scheme in ("http", "https") and url.isprintable() and " " not in url


def _mapping(part: Any) -> dict[str, Any]:
    return part if isinstance(part, dict) else {}


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(
            _text_of(part.get("text")) for part in map(_mapping, content) if part.get("type") == "text"
        )
    return content if isinstance(content, str) else ""
