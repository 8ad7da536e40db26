"""The token, Host, Origin, size limit and headers."""

import json
import re
import stat
from pathlib import Path

import httpx
import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from dbstar import DbstarError
from dbstar.web.access_token import load_token
from dbstar.web.gate import Gate
from dbstar.web.options import ServeOptions
from dbstar.web.pages import STATIC
from tests.web.served import TOKEN

NAVIGATION = {"Accept": "text/html"}


@pytest.fixture
def client(serve):
    return serve(allowed_hosts=["dbstar.example.test"], max_request_bytes=1000)


@pytest.fixture
def stranger(client):
    with httpx.Client(base_url=client.url, trust_env=False) as stranger:
        yield stranger


def test_every_route_needs_the_token(client, stranger):
    paths = client.get("/openapi.json").json()["paths"]
    routes = [
        (method, re.sub(r"\{\w+\}", "x", path)) for path, methods in paths.items() for method in methods
    ]
    assert len(routes) > 15
    for method, path in [
        *routes,
        ("get", "/openapi.json"),
        ("get", "/"),
        ("get", "/runs/abc"),
        ("get", "/x"),
    ]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Basic {TOKEN}"}):
            assert stranger.request(method, path, headers=headers).status_code == 401, path
    for token in ("", "wrong", "é", TOKEN[:-1]):
        assert stranger.get("/api/about", params={"token": token}).status_code == 401
    assert stranger.post("/api/runs", params={"token": TOKEN}, json={"question": "q"}).status_code == 401
    assert not stranger.cookies


def test_the_link_is_exchanged_for_a_cookie(stranger):
    response = stranger.get(f"/history?token={TOKEN}&a=1", headers=NAVIGATION)
    assert (response.status_code, response.headers["location"]) == (303, "/history?a=1")
    cookie = response.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    assert TOKEN not in cookie and "Secure" not in cookie
    assert stranger.get("/api/about").json()["source"] == "shop.duckdb"
    behind_tls = stranger.get(f"/?token={TOKEN}", headers={"X-Forwarded-Proto": "https"})
    assert behind_tls.headers["set-cookie"].endswith("; Secure")


@pytest.mark.parametrize("path", ["//elsewhere.test", "/%2Felsewhere.test", "/%5Celsewhere.test"])
def test_the_exchange_never_redirects_to_another_host(client, stranger, path):
    location = stranger.get(f"{client.url}{path}?token={TOKEN}", headers=NAVIGATION).headers["location"]
    assert re.match(r"/[^/\\]", location)


def test_only_known_hosts_are_answered(client):
    for host in ("localhost:1", "LOCALHOST", "[::1]:8642", "127.0.0.1", "dbstar.example.test:443"):
        assert client.get("/api/about", headers={"Host": host}).status_code == 200, host
    for host in ("other.test", "127.0.0.1.other.test", "other.test@localhost", "192.0.2.1", "[", ""):
        for path in ("/api/about", "/static/js/main.js"):
            assert client.get(path, headers={"Host": host}).status_code == 400, host
    assert "serve.allowed_hosts" in client.get("/", headers={"Host": "other.test"}).json()["detail"]


def test_a_server_on_the_network_answers_to_its_addresses_but_not_to_any_name():
    gate = Gate(PlainTextResponse("in"), TOKEN, ServeOptions(host="0.0.0.0"))
    in_process = TestClient(gate, headers={"Authorization": f"Bearer {TOKEN}"})
    assert in_process.get("/", headers={"Host": "192.0.2.1:8642"}).text == "in"
    assert in_process.get("/", headers={"Host": "other.test"}).status_code == 400


def test_other_sites_are_refused_even_with_the_token(client):
    for origin in ("http://other.test", "null", "http://127.0.0.1:1", f"{client.url}.other.test"):
        response = client.post("/api/runs", json={"question": "q"}, headers={"Origin": origin})
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert client.get("/api/runs", headers={"Origin": client.url}).json() == []
    link = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}
    assert client.get("/history", headers=link).status_code == 200
    assert client.get("/api/table?name=orders", headers=link).status_code == 403
    assert client.get("/history", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403


def test_the_size_limit_holds_with_or_without_a_declared_length(client):
    def post(size, chunked):
        body = json.dumps({"question": " "}).encode().ljust(size)
        content = (body[at : at + 100] for at in range(0, size, 100)) if chunked else body
        return client.post("/api/runs", content=content, headers={"Content-Type": "application/json"})

    for chunked in (False, True):
        assert "question is empty" in post(1000, chunked).json()["detail"]
        refused = post(1001, chunked)
        assert refused.status_code == 413
        assert "1,000 bytes (serve.max_request_bytes)" in refused.json()["detail"]


def test_every_response_has_the_strict_policy_even_a_crash(client, stranger, monkeypatch):
    monkeypatch.setattr("dbstar.asking.browse.list_tables", lambda *_: {}["a secret"])
    responses = [client.get("/"), stranger.get("/"), client.get("/x"), client.get("/api/tables")]
    assert [response.status_code for response in responses] == [200, 401, 404, 500]
    assert "secret" not in responses[-1].text
    for response in responses:
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert response.headers["x-content-type-options"] == "nosniff"


def test_only_the_static_folder_is_public(stranger):
    assert stranger.get("/static/js/main.js").headers["content-type"].startswith("text/javascript")
    for path in ("/static/%2e%2e/gate.py", "/static/%2e%2e/api/about", "/static/%00", "/static/js"):
        assert stranger.get(path).status_code == 404, path


def test_the_page_names_no_other_host_and_never_parses_text_as_markup():
    sources = "\n".join(path.read_text() for path in STATIC.rglob("*") if path.is_file())
    assert set(re.findall(r"https?://[^\s\"')]+", sources)) == {"http://www.w3.org/2000/svg"}
    assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|eval\(", sources)


def test_the_token_is_private_and_lasts_until_renewed(monkeypatch):
    home = Path()
    token = load_token(home)
    assert load_token(home) == token
    assert stat.S_IMODE((home / "serve.json").stat().st_mode) == 0o600
    assert load_token(home, renew=True) == load_token(home) != token
    for damaged in ("", "[]", '{"version": 1, "token": ""}', '{"version": 1, "token": 1}'):
        (home / "serve.json").write_text(damaged)
        assert len(load_token(home)) > 40
    monkeypatch.setenv("DBSTAR_SERVE_TOKEN", TOKEN)
    assert load_token(home) == TOKEN
    monkeypatch.setenv("DBSTAR_SERVE_TOKEN", "short")
    with pytest.raises(DbstarError, match="20 to 200"):
        load_token(home)
