import os
import threading

import duckdb
import pytest

from dbstar import Agent
from tests.web.chromium import find_chromium, launch
from tests.web.served import ServerThread


@pytest.fixture
def serve(shop_path):
    """Starts a server, on the shop unless told otherwise, and returns its client."""
    servers = []

    def start(data=shop_path, **options):
        servers.append(ServerThread(Agent(data=data), **options))
        return servers[-1].client

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def database(tmp_path):
    def build(sql):
        with duckdb.connect(str(tmp_path / "own.duckdb")) as connection:
            connection.execute(sql)
        return tmp_path / "own.duckdb"

    return build


class Hold(threading.Event):
    """Keeps a scripted model's reply back until it is set."""

    def __call__(self, reply):
        def held(_):
            self.wait(100)
            return reply

        return held


@pytest.fixture
def hold():
    hold = Hold()
    yield hold
    hold.set()


@pytest.fixture(scope="module")
def browser():
    absent = pytest.fail if os.environ.get("DBSTAR_TEST_REQUIRE_BROWSER") == "1" else pytest.skip
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        absent("The browser tests need Playwright; install dbstar[dev].")
    expect.set_options(timeout=60_000)
    # Playwright keeps an event loop running, so it must end before other modules' tests begin.
    with sync_playwright() as playwright:
        if find_chromium(playwright) is None:
            absent("The browser tests need Chromium; put it on PATH, or run `playwright install chromium`.")
        with launch(playwright) as browser:
            yield browser


@pytest.fixture
def page(browser):
    """Fails the test on any script error, or anything that the content security policy blocks."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}, timezone_id="Europe/London") as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect
