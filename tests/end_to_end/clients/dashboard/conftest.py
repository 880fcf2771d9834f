"""The dashboard in Chromium. HIVE_PROGRAM names `hive`, and HIVE_SCREENSHOTS a folder, if any."""

import shutil

import pytest
from harness import ADMIN, Server
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("shared"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def server(shared_server):
    """It has no model, and keeps the ended tasks of earlier tests."""
    yield shared_server
    shared_server.cancel_all()


@pytest.fixture
def own_server(tmp_path):
    """Starts a server for this test alone."""
    servers = []

    def start(*flags, token=ADMIN):
        servers.append(Server(tmp_path, *flags))
        servers[-1].start(token)
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def page(browser):
    """Fails its test on an exception, an alert, a breach of the policy or a token in a URL."""
    page = browser.new_page(viewport={"width": 1200, "height": 760})
    page.set_default_timeout(20_000)
    faults = []

    def on_dialog(dialog):
        if dialog.type != "confirm":
            faults.append(dialog)
        dialog.accept()

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def on_request(request):
        url = request.url.removeprefix("blob:")
        if not url.startswith("http://127.0.0.1:") or ADMIN in url:
            faults.append(url)

    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", on_dialog)
    page.on("console", on_console)
    page.on("request", on_request)
    yield page
    page.close()
    assert not faults


@pytest.fixture
def visit(page, server):
    """Signs in to the shared server with a link, and opens an address."""

    def visit(address, token=ADMIN):
        page.goto(f"{server.url}/#token={token}")
        expect(page.get_by_role("navigation")).to_be_visible()
        page.goto(f"{server.url}/{address}")

    return visit
