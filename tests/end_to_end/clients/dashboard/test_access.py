from harness import ADMIN, button, go_to, press, screenshot, send
from playwright.sync_api import expect


def test_a_wrong_or_revoked_token_gets_its_reason_and_a_form(page, server):
    page.goto(f"{server.url}/#token=wrong")
    expect(page.get_by_role("alert")).to_have_text("The token is unknown, or revoked.")
    screenshot(page, "sign-in")
    node = server.hive("token", "create", "--role", "node", "--name", "one")["token"]
    for token, reason in (("羊", "only ASCII"), (node, "needs the role `read`")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(reason)

    made = server.hive("token", "create", "--role", "run")
    page.get_by_label("Token").fill(made["token"])
    page.keyboard.press("Enter")
    expect(page.locator(".who")).to_have_text("default · run")
    server.hive("token", "revoke", made["id"])
    expect(page.get_by_label("Token")).to_be_focused()
    expect(page.get_by_role("alert")).to_have_text("The token is unknown, or revoked.")

    page.goto(f"{server.url}/#token={ADMIN}")
    expect(page.locator(".who")).to_have_text("default · admin")
    assert ADMIN not in page.url
    press(button(page, "Sign out"))
    expect(page.get_by_label("Token")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_read_token_gets_no_button_that_it_may_not_use(page, visit, server):
    ended = server.call("/tasks", {"message": "zzz", "skills": ["html"]})["id"]
    waiting = server.begin(intent="go")
    visit("#try", server.hive("token", "create", "--role", "read")["token"])
    buttons = page.locator("main").get_by_role("button")
    expect(buttons).to_have_text(["Route"])
    send(page, "Count the sheep in the field")
    expect(page.get_by_label("Routing")).to_contain_text("demo activated")
    for address, text in (
        ("approvals", "Only an admin can answer it"),
        (f"tasks/{waiting}", "go running"),
        ("skills/demo", "chatter"),
        (f"tasks/{ended}", "needs a model"),
    ):
        page.goto(f"{server.url}/#{address}")
        expect(page.locator(".approval, .detail").first).to_contain_text(text)
        expect(buttons).to_have_count(0)


def test_an_open_tab_catches_up_with_a_restart(page, own_server):
    # A grant keeps a run from starting again by itself.
    server = own_server("--allow-net", token="")
    page.goto(server.link)
    task = server.begin(intent="go")
    go_to(page, "Tasks")
    press(page.locator(".list a"))
    expect(button(page, "Approve")).to_be_visible()
    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    expect(page.locator("h1")).to_have_text("go unknown")
    expect(button(page, "Approve")).to_have_count(0)

    server.start(token=server.token)
    expect(page.locator("h1")).to_have_text("go interrupted")
    expect(page.locator(".list a")).to_contain_text("interrupted")
    expect(page.get_by_role("alert").filter(has_text="reached")).to_have_count(0)
    expect(button(page, "Approve")).to_have_count(0)

    server.stop()
    server.start(token="")
    expect(page.get_by_label("Token")).to_be_focused()
    page.goto(server.link)
    expect(page.locator("h1")).to_have_text("go interrupted")
    assert page.url == f"{server.url}/#tasks/{task}"
