import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar.core.errors import ModelError
from dbstar.llm.client import ModelClient
from dbstar.llm.replies import UnreadableReply
from dbstar.loop.coder import Code
from dbstar.loop.critics import Review
from dbstar.loop.planner import Proposal
from tests.scripted_model import Raw, code, completion, failure

SQL = "WITH a AS (\n  SELECT 1 AS x\n)\n\nSELECT x FROM a"


def complete(model, client=None):
    return (client or ModelClient("m", model.url, 20)).complete("You are the Coder", "Go.", Code).code


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps(code(SQL)),
        f"<think>SELECT a</think>{json.dumps(code(SQL))}",
        f'<think>{{"code": "SELECT a"}}</think>\n```sql\n{SQL}\n```',
        f"SELECT a, perhaps</think>\n{SQL}",
        f"First I tried\n```sql\nSELECT a\n```\nbut this is right:\n```sql\n{SQL}\n```",
        f"```sql\n{SQL}\n```\nIt gives:\n```\nx\n1\n```",
        f"With pleasure. Here it is:\n{SQL};\nThis selects x.",
        f"{SQL}\n\nThis query selects x.",
        f"Sure!\n```json\n{json.dumps(code(SQL))}\n```",
        json.dumps(code(f"```sql\n{SQL}\n```")),
        '{"code": "' + SQL + '", "grain": null}',
    ],
)
def test_the_intended_statement_is_found_whole(reply):
    assert Code.read(reply).code == SQL


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "<think>SELECT a FROM b",
        "```sql\nSELECT a FROM b WHERE",
        '{"code": "WITH a AS (x)\nSELECT a FROM b',
    ],
)
def test_reasoning_and_half_replies_are_never_used(reply):
    with pytest.raises(UnreadableReply):
        Code.read(reply)


def test_a_think_tag_inside_a_string_is_data():
    assert Code.read(json.dumps(code("SELECT '</think>' FROM t"))).code == "SELECT '</think>' FROM t"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from(["{", "}", '"', "verdict", ":", "pas", "```", "\n", "<think>", "[", ","]) | st.text()
    )
)
def test_noise_is_never_read_as_a_verdict(pieces):
    with pytest.raises(UnreadableReply):
        Review.read("".join(pieces))


@pytest.mark.parametrize("shape", [Code, Proposal, Review])
def test_schemas_meet_strict_mode(shape):
    schema = shape.strict_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)
    assert not re.search(r'"(default|oneOf|m(in|ax)(imum|Length|Items))":', json.dumps(schema))


def test_it_adapts_to_each_refused_parameter_and_remembers(model):
    def refuse(request):
        if "temperature" in request:
            return failure(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if "max_tokens" in request:
            return failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "response_format" in request:
            return failure(400, "response_format is not supported")

    model.refuse = refuse
    model.script(coder=[code(SQL)] * 2)
    client = ModelClient("m", model.url, 20)
    assert complete(model, client) == SQL
    sent = len(model.requests)
    assert complete(model, client) == SQL
    assert len(model.requests) == sent + 1
    assert set(model.requests[-1]) == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize("cut", [completion("SELECT a FROM b", "length"), completion(None, "length")])
def test_a_cut_off_reply_is_retried_with_more_room(model, cut):
    model.script(coder=[cut, code(SQL)])
    assert complete(model) == SQL
    assert model.requests[1]["max_tokens"] > model.requests[0]["max_tokens"]


@pytest.mark.parametrize(
    "busy", [(429, "Rate limit reached. See billing."), (400, "Too many requests"), (503, "Overloaded")]
)
def test_throttling_is_waited_out(model, busy):
    model.script(coder=[failure(*busy, Retry_After="0")] * 2 + [code(SQL)])
    assert complete(model) == SQL


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (failure(429, "You exceeded your current quota", "insufficient_quota"), "no quota left"),
        (failure(402, "Payment required"), "no quota left"),
        (failure(401, "Incorrect API key sk-secret-test-key"), "check OPENAI_API_KEY"),
        (failure(404, "No such model"), "check --model"),
        (failure(400, "Bad header sk-secret-test-key"), "HTTP 400"),
        (Raw(200, "<html>Welcome</html>"), "check OPENAI_BASE_URL"),
    ],
)
def test_what_waiting_cannot_mend_fails_at_once(model, response, advice):
    model.script(coder=[response])
    with pytest.raises(ModelError, match=advice) as raised:
        complete(model)
    assert len(model.requests) == 1
    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize("status", [401, 403, 404])
def test_the_providers_reason_is_given_without_secrets(model, status):
    reason = "Network policy is required for sk-ab***yz (Bearer abc123) at https://me:pw@host"
    model.script(coder=[failure(status, reason)])
    with pytest.raises(ModelError, match=f"HTTP {status}: Network policy is required") as raised:
        complete(model)
    assert not any(secret in str(raised.value) for secret in ("sk-ab", "abc123", "me:pw"))


def test_a_limit_by_the_minute_is_waited_out_in_sight(model, ask, monkeypatch):
    slept, events = [], []
    monkeypatch.setattr("dbstar.Cancellation.sleep", lambda _, seconds: slept.append(seconds))
    model.refuse = lambda _: failure(400, "Too many requests") if sum(slept) < 61 else None
    model.answers_with("SELECT SUM(amount) AS total FROM orders")
    assert ask(on_event=events.append).status == "verified"
    assert sum("trying again in" in event.message for event in events) == len(slept) > 0


def test_throttling_that_never_ends_is_given_up_on(model, monkeypatch):
    slept = []
    monkeypatch.setattr("dbstar.Cancellation.sleep", lambda _, seconds: slept.append(seconds))
    model.refuse = lambda _: failure(429, "Rate limit reached")
    with pytest.raises(ModelError, match="still limiting"):
        complete(model)
    assert 120 < sum(slept) < 180


def test_a_prompt_that_is_too_long_is_shrunk(model, ask):
    model.script(planner=[failure(400, "too long", "context_length_exceeded")])
    model.answers_with("SELECT SUM(amount) AS total FROM orders")
    assert ask().status == "verified"


def test_a_model_that_only_babbles_ends_cleanly(model, ask):
    model.script(planner=["The the the"] * 20)
    answer = ask()
    assert (answer.status, answer.rows) == ("unverified", [])
    assert "couldn't be used" in answer.findings[0].message
