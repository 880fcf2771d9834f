import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

URL, TOKEN, PLAN, SHOTS = sys.argv[1:]
expect.set_options(timeout=30_000)

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 760})
    requests, errors = [], []
    page.on("request", lambda it: requests.append((it.method, it.url)))
    page.on("pageerror", errors.append)
    page.on("dialog", errors.append)

    def start(**task):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        page.request.post(f"{URL}/tasks", data={**task, "background": True}, headers=headers)

    def go_to(name):
        page.get_by_role("navigation").get_by_role("link", name=name).press("Enter")

    def shoot(name):
        page.screenshot(path=f"{SHOTS}/{name}.png")

    page.goto(URL)
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Search skills")).to_be_focused()
    page.keyboard.type("tidies pages")
    expect(page.locator(".list a").first).to_contain_text("html")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("section")).to_contain_text("<img src=x onerror=alert(1)> Tidies <b>pages")
    assert page.locator("main img").count() == 0
    page.get_by_label("Search skills").fill("")
    page.get_by_role("link", name="data-transformer").click()
    expect(page.locator("section")).to_contain_text("transform_table")
    expect(page.locator("h1")).to_contain_text("allow")
    shoot("skills")

    go_to("Try")
    expect(page.get_by_label("Message")).to_be_focused()
    page.keyboard.type("Count the sheep in the field")
    page.keyboard.press("Enter")
    expect(page.locator("section")).to_contain_text("Activateddemo")
    expect(page.locator(".figures")).to_contain_text("%saved")
    shoot("try")
    page.keyboard.press("Control+Enter")
    expect(page.locator("section")).to_contain_text("Answer42")
    assert [url for method, url in requests if method == "POST"] == [f"{URL}/route", f"{URL}/tasks"]
    with page.expect_download() as download:
        page.get_by_role("button", name="count.txt").click()
    assert Path(download.value.path()).read_text() == "42\n"

    start(plan=json.loads(Path(PLAN).read_text()))
    page.get_by_role("link", name="A repair").click()
    expect(page.locator("h1")).to_contain_text("succeeded")
    expect(page.locator("svg g.repaired")).to_contain_text("format")
    expect(page.locator("section")).to_contain_text("swap_adapter")
    shoot("plan")

    for button, status in (("Approve", "succeeded"), ("Refuse", "failed")):
        start(intent="go")
        expect(page.locator("#waiting")).to_have_text("1")
        go_to("Approvals")
        expect(page.locator("main")).to_contain_text("careful wants to run")
        shoot("approvals")
        page.get_by_role("button", name=button).press("Enter")
        expect(page.locator("main")).to_contain_text("Nothing is waiting")
        go_to("Tasks")
        expect(page.locator(".list a").first).to_contain_text(status)

    go_to("Health")
    expect(page.locator("main")).to_contain_text("json-tools")
    shoot("health")
    go_to("API")
    page.get_by_text("Start a run or a plan").click()
    expect(page.locator("details[open]")).to_contain_text("background")
    shoot("docs")

    linked = browser.new_page()
    linked.goto(f"{URL}/#token={TOKEN}")
    expect(linked.locator("#who")).to_contain_text("admin")
    assert TOKEN not in linked.url
    assert not errors, errors
    assert all(url.startswith((URL, "blob:")) and TOKEN not in url for _, url in requests), requests
print("all well")
