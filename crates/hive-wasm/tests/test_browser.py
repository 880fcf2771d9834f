"""The build in Chromium, beside the native engine through its Python package."""

import functools
import http.server
import os
import shutil
import threading
from pathlib import Path

import pytest
from hive_skills import Hive
from playwright.sync_api import expect, sync_playwright

CRATE = Path(__file__).resolve().parents[1]
MESSAGES = [
    "count the words in this essay",
    "把这个 CSV 转成 JSON",
    "format my python file and commit it",
    "look at the data in some files on the web",
    "/json-tools sort the keys",
    "use $web-fetch to read the news",
    "good morning",
    "",
]
ROUTE = """async ([folders, messages]) => {
    const { default: init, Skills } = await import("/pkg/hive_wasm.js");
    await init();
    const skills = new Skills(folders);
    return messages.map((message) => [skills.route(message), skills.search(message, 5)]);
}"""


@pytest.fixture(scope="module")
def page():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=CRATE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(
                    executable_path=shutil.which("chromium")
                ).new_page()
                page.goto(f"http://127.0.0.1:{server.server_port}/example/")
                yield page
        finally:
            server.shutdown()


def test_the_page_shows_a_skills_faults_and_triggers(page):
    expect(page.locator("#faults")).to_have_text("None.", timeout=30_000)
    expect(page.locator("#triggers li")).to_contain_text(
        ["activates it", "activates it", "does not trigger it"]
    )
    expect(page.locator("#prompt")).to_contain_text("Sum the amounts")
    markup = "<img src=x onerror=alert(1)>"
    page.get_by_label("SKILL.md").fill(
        f"---\nname: Invoices\ndescription: Invoice total.\n---\n{markup}"
    )
    expect(page.locator("#faults")).to_contain_text("Line 2")
    expect(page.locator("#prompt")).to_contain_text(markup)
    page.get_by_label("SKILL.md").fill("---\nname: [")
    expect(page.locator("#triggers")).to_contain_text("does not load")


def test_a_wrong_argument_is_named(page):
    with pytest.raises(Exception, match=r"TypeError: skills: \[0\].files"):
        page.evaluate(ROUTE, [[{"folder": "a", "files": 3}], []])


def test_it_routes_and_writes_the_prompt_as_the_native_engine_does(page, tmp_path):
    root = shutil.copytree(CRATE / "../../skills", tmp_path / "skills")
    scripts = {"allow_net": True, "allow_env": ["HIVE_SEARCH_URL"]}
    hive = Hive(skills=[root], home=tmp_path / "home", scripts=scripts)
    folders = []
    for skill in hive.skills():
        files = [file for file in skill.folder.rglob("*") if file.is_file()]
        files = [file for file in files if "__pycache__" not in file.parts]
        texts = {str(file.relative_to(skill.folder)): file.read_text() for file in files}
        folders.append({"folder": str(skill.folder), "files": texts})
    results = page.evaluate(ROUTE, [folders, MESSAGES])
    for message, (routed, matches) in zip(MESSAGES, results):
        native = hive.search(message)
        assert [found["name"] for found in matches] == [found.skill.name for found in native]
        assert [found["score"] for found in matches] == pytest.approx([it.score for it in native])
        with hive.workbench(message) as bench:
            assert routed["activated"] == bench.activated
            # Without the tokenizer, a shortlist's descriptions may be cut elsewhere.
            end = "\0" if os.environ.get("HIVE_WASM_TOKENIZER") else "<likely_skills>"
            assert routed["instructions"].split(end)[0] == bench.instructions.split(end)[0]
    assert sum(bool(routed["activated"]) for routed, _ in results) >= 4
