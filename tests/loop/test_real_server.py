"""Opt-in: set DBSTAR_TEST_MODEL_URL to a running llama.cpp server, such as http://127.0.0.1:8080/v1."""

import os

import pytest

from dbstar import Agent
from tests.shop import ORDERS

URL = os.environ.get("DBSTAR_TEST_MODEL_URL")


@pytest.mark.skipif(not URL, reason="DBSTAR_TEST_MODEL_URL names no llama.cpp server")
def test_a_weak_model_ends_in_a_clean_status(shop_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    limits = {"rounds": 2, "repairs": 1, "reply_tokens": 100, "model_seconds": 900}
    with Agent(
        data=shop_path,
        model="local",
        limits=limits,
    ) as agent:
        answer = agent.ask("How many orders are there?")
    assert answer.usage.model_calls > 0 and answer.text and answer.basis
    assert answer.status in ("unverified", "needs_input", "unanswerable") or answer.rows == [[len(ORDERS)]]
