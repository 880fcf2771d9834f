import json
import re
from pathlib import Path

import pytest
from harness import (
    ADMIN,
    MARKUP,
    REPOSITORY,
    button,
    choose_file,
    double_click,
    go_to,
    press,
    screenshot,
    send,
)
from model import Model
from playwright.sync_api import expect

PLANS = REPOSITORY / "docs/plans"


@pytest.fixture
def model():
    with Model() as model:
        yield model
        model.shutdown()


def test_a_conversation_streams_shows_its_files_and_goes_on(page, own_server, model):
    server = own_server("--model", "openai:m", "--base-url", model.url)
    page.goto(f"{server.url}/#token={ADMIN}")
    page.get_by_label("Message").fill("Count the sheep in the field")
    double_click(button(page, "Send"))
    expect(page.locator(".answer")).to_have_text("There are")
    expect(page.locator(".tool summary")).to_contain_text(re.compile(r"draw\s+\{\}\s+done"))
    model.may_finish.set()
    expect(page.locator(".answer")).to_have_text(f"There are 42. {MARKUP}")
    expect(page.get_by_role("img", name="sheep.svg")).to_have_js_property("naturalWidth", 90)
    assert [task["status"] for task in server.call("/tasks")["tasks"]] == ["succeeded"]
    press(button(page, "page.html"))
    expect(page.locator(".preview pre")).to_have_text(MARKUP)
    screenshot(page, "conversation")
    with page.expect_download() as download:
        press(button(page, "Download page.html"))
    assert download.value.suggested_filename == "page.html"
    assert Path(download.value.path()).read_text() == f"{MARKUP}\n"

    choose_file(button(page, "Attach"), "photo.png", page.screenshot())
    send(page, "And again?")
    expect(page.get_by_role("img", name="photo.png")).to_have_js_property("naturalWidth", 1200)
    expect(page.locator(".turn [data-kind=succeeded]")).to_have_count(2)
    assert "Count the sheep" in json.dumps(model.requests[-1])
    go_to(page, "Health")
    go_to(page, "Try")
    page.reload()
    expect(page.locator(".request")).to_have_text(["Count the sheep in the field", "And again?"])

    press(button(page, "New conversation"))
    send(page, "Count the sheep in another field")
    expect(page.locator(".turn [data-kind=succeeded]")).to_have_count(1)
    assert "And again?" not in json.dumps(model.requests[-1])


def test_a_request_that_needs_a_file_offers_to_attach_one(page, visit):
    visit("#try")
    screenshot(page, "empty")
    send(page, "count the words")
    expect(page.get_by_role("alert")).to_contain_text("needs `file`")
    expect(page.locator(".turn")).not_to_contain_text("--")
    press(button(page, "Fill in its form"))
    expect(page.get_by_label("Intent")).to_have_value("analyze_text")
    press(button(page, "Close the form"))
    choose_file(button(page, "Attach a file"), "羊 1.txt", b"one two three")
    expect(page.get_by_label("Message")).to_have_value("count the words")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text('"words": 3')
    expect(page.locator(".request").last).to_contain_text("羊 1.txt")
    screenshot(page, "attachment")


def test_an_intents_form_sends_values_of_the_right_types(page, visit):
    visit("#skills/demo")
    press(button(page, "Try repeat"))
    choose_file(button(page, "Choose source"), "flock.txt", b"Dolly")
    page.get_by_label("times").fill("3")
    page.get_by_label("colour").select_option("black")
    page.get_by_label("loud").select_option("false")
    page.get_by_label("note").fill("007")
    page.get_by_label("names").fill("Dolly")
    press(button(page, "Run"))
    expect(page.get_by_role("alert")).to_have_text("`names` must be a JSON array.")
    screenshot(page, "form")
    page.get_by_label("names").fill('["Dolly"]')
    press(button(page, "Run"))
    assert json.loads(page.locator(".answer").inner_text()) == {
        "source": "flock.txt",
        "times": 3,
        "colour": "black",
        "loud": False,
        "note": "007",
        "names": ["Dolly"],
    }


def test_a_failed_form_comes_back_with_its_values_and_its_one_attachment(page, visit):
    visit("#skills/json-tools")
    press(button(page, "Try query_json"))
    choose_file(button(page, "Attach"), "a.json", b'{"a": 5}')
    expect(page.get_by_label("file", exact=True)).to_have_value("a.json")
    page.get_by_label("path", exact=True).fill("absent")
    press(button(page, "Run"))
    press(button(page, "Edit and send again"))
    expect(page.get_by_label("path", exact=True)).to_have_value("absent")
    page.get_by_label("path", exact=True).fill("a")
    press(button(page, "Run"))
    expect(page.locator(".answer").last).to_have_text("5")


def test_a_cancelled_answer_keeps_its_text_and_a_stopping_server_says_so(page, own_server, model):
    server = own_server("--model", "openai:m", "--base-url", model.url)
    page.goto(f"{server.url}/#token={ADMIN}")
    send(page, "Count the sheep in the field")
    expect(page.locator(".answer")).to_have_text("There are")
    press(button(page, "Cancel"))
    expect(page.locator(".reply")).to_contain_text(re.compile(r"There are\s+The run was cancelled"))
    expect(page.get_by_label("Message")).to_be_focused()

    send(page, "Count the sheep in another field")
    expect(page.locator(".answer").last).to_have_text("There are")
    server.process.terminate()
    expect(page.get_by_role("alert")).to_contain_text("The server is stopping")
    model.may_finish.set()


def test_a_plan_is_pasted_or_opened_and_its_report_has_an_address(page, visit, server):
    visit("#try")
    send(page, "nodes:\n  - { id: a, intent: no_such_intent }")
    expect(page.get_by_role("alert")).to_contain_text("no_such_intent")
    send(page, (PLANS / "prices.yaml").read_text())
    expect(page.locator("h1")).to_have_text("Price list succeeded")

    go_to(page, "Try")
    choose_file(button(page, "Open a plan"), "repair.json", (PLANS / "repair.json").read_bytes())
    press(button(page, "Run plan"))
    expect(page.locator("h1")).to_have_text("A repair succeeded")
    expect(page.locator("g[data-kind=repaired]")).to_contain_text("format")
    expect(page.get_by_role("table", name="Repairs")).to_contain_text("swap_adapter")
    screenshot(page, "plan")

    task = page.url.split("/")[-1]
    press(button(page, "Sign out"))
    expect(page.get_by_label("Token")).to_be_focused()
    page.goto(f"{server.url}/tasks/{task}/report")
    page.get_by_label("Token").fill(ADMIN)
    page.keyboard.press("Enter")
    expect(page.locator("g[data-kind=repaired]")).to_contain_text("format")


def test_routing_gives_scores_and_words_and_names_a_denied_skill(page, visit, server):
    visit("#try")
    message = "Count the sheep in the field"
    best = server.call("/route", {"message": message, "include": ["reasons"]})["reasons"][0]
    page.get_by_label("Message").fill(message)
    press(button(page, "Route"))
    first = page.get_by_label("Routing").get_by_role("listitem").first
    expect(first).to_contain_text(f"demo activated score {best['score']:.2f}")
    expect(first).to_contain_text("sheep description")
    expect(first).to_be_in_viewport(ratio=1)
    screenshot(page, "routing")
    page.get_by_label("Message").fill("Install purple widgets")
    press(button(page, "Route"))
    expect(first).to_contain_text("widgets denied")
    expect(first).to_contain_text("runs what it downloads")
