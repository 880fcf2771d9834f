import re

from harness import ADMIN, button, double_click, press, screenshot
from playwright.sync_api import expect


def test_a_double_click_approves_one_script(page, visit, server):
    visit("#approvals")
    cards = page.locator(".approval")
    tasks = []
    for count in (1, 2):
        tasks.append(server.begin(intent="go"))
        expect(cards).to_have_count(count)
    expect(button(cards.last, "Approve")).to_be_enabled()
    place = cards.last.bounding_box()
    double_click(button(cards.first, "Approve"))
    expect(cards.first).to_contain_text("Approved")
    expect(page.locator("main")).to_contain_text("1 script is waiting")
    assert cards.last.bounding_box() == place
    assert [waiting["task"] for waiting in server.call("/approvals")["approvals"]] == tasks[1:]
    screenshot(page, "approvals")
    press(button(cards.last, "Refuse"))
    for task, status in zip(tasks, ("succeeded", "failed")):
        page.goto(f"{server.url}/#tasks/{task}")
        expect(page.locator("h1")).to_have_text(f"go {status}")


def test_no_press_of_cancel_is_lost_and_the_log_keeps_its_place(page, visit, server):
    task = server.begin(intent="chatter")
    visit(f"#tasks/{task}")
    log = page.get_by_role("log")
    expect(log).to_contain_text("line 50\n")
    assert log.evaluate("log => log.scrollHeight - log.scrollTop - log.clientHeight") < 8
    log.evaluate("log => log.scrollTo(0, 100)")

    # These presses are counted and kept from the server, so that the script goes on printing.
    presses = []

    def count(route):
        presses.append(route.request.method)
        route.fulfill(status=202, json={})

    page.route("**/cancel", count, times=19)
    for _ in range(20):
        with page.expect_request_finished(lambda request: request.url.endswith("/cancel")):
            press(button(page, "Cancel"))
    expect(page.locator("h1")).to_have_text("chatter cancelled")
    assert presses == ["POST"] * 19
    expect(log).to_have_js_property("scrollTop", 100)


def test_a_step_at_work_is_running(page, visit, server):
    task = server.begin(plan={"nodes": [{"id": "slow", "skill": "demo", "intent": "chatter"}]})
    visit(f"#tasks/{task}")
    expect(page.locator(".graph text")).to_have_text(["slow", "running"])
    press(button(page, "Cancel"))
    expect(page.locator(".graph text")).to_have_text(["slow", "unconfirmed"])
    press(button(page, "Resume"))
    expect(page.locator(".graph text")).to_have_text(["slow", "running"])


def test_all_of_137_tasks_and_120_files_can_be_found_and_reached_by_keyboard(page, own_server):
    server = own_server()
    server.call("/tasks", {"intent": "scatter"})
    for number in range(135):
        server.call("/tasks", {"message": f"zzz {number}", "skills": ["html"]})
    server.begin(intent="chatter")
    page.goto(f"{server.url}/#token={ADMIN}")
    page.get_by_role("link", name="Tasks").press("Enter")
    expect(page.get_by_label("Search tasks")).to_be_focused()
    expect(page.locator(".pager")).to_contain_text("1–50 of 137")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("log")).to_contain_text("line 20\n")
    expect(button(page, "Cancel")).to_be_focused()
    screenshot(page, "tasks")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("chatter cancelled")
    expect(page.get_by_label("Details")).to_be_focused()

    press(button(page, "Next"))
    press(button(page, "Next"))
    expect(page.locator(".pager")).to_contain_text("101–137 of 137")
    expect(page.locator(".list a")).to_have_count(37)
    expect(page.locator(".list a").last).to_contain_text("scatter")
    page.get_by_label("Search tasks").fill("scatt")
    expect(page.locator(".list a")).to_have_count(1)
    press(page.locator(".list a"))
    expect(page.locator(".files h3")).to_have_text("120 files")
    press(button(page, "Show 108 more"))
    expect(page.locator(".files li")).to_have_count(120)
    page.get_by_label("Find a file").fill("-99")
    press(button(page, "part-99.txt"))
    expect(page.locator(".preview")).to_have_text("99")

    press(button(page, "Delete"))
    expect(page.locator(".index")).to_contain_text("Nothing matches")
    assert server.call("/tasks")["total"] == 136


def test_a_missing_task_or_skill_shows_only_the_error(page, visit, server):
    details = page.get_by_label("Details")
    for kind, known in (("task", server.begin(intent="chatter")), ("skill", "demo")):
        visit(f"#{kind}s/{known}")
        expect(details.get_by_role("button").first).to_be_visible()
        page.goto(f"{server.url}/#{kind}s/missing")
        expect(details.get_by_role("alert")).to_contain_text(re.compile(f"no (such )?{kind}"))
        assert details.inner_text().strip() == details.get_by_role("alert").inner_text().strip()
