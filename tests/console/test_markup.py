from playwright.sync_api import expect

from tests.support.automations import add_schedule
from tests.support.browser import page_of, press
from tests.support.model import call

MARKUP = "<img src=/leak onerror=leak()><u>x</u>"


def shows_as_text(console, within):
    expect(within).to_contain_text(MARKUP)
    expect(console.page.locator("u, img, body script")).to_have_count(0)


def test_markup_in_names_records_and_replies_stays_text(model, console, team):
    fields = [{"name": MARKUP, "type": "text"}, {"name": "Kind", "type": "select", "options": [MARKUP]}]
    team.admin.tool("create_object", name=MARKUP, fields=fields)
    team.admin.tool("create_record", object=MARKUP, values={MARKUP: MARKUP, "Kind": MARKUP})
    add_schedule(team.admin, MARKUP, goal=MARKUP, action_target_object=MARKUP)
    team.member("admin", name=MARKUP)
    reply = (
        f"{MARKUP}\n\n![picture]({console.url}/leak) [click](javascript:leak())\n\n| a |\n|---|\n| {MARKUP} |"
    )
    model.will([reply, call("create_record", object=MARKUP, values={MARKUP: f"{MARKUP}!"})])
    requested = []
    console.page.on("request", lambda request: requested.append(request.url))

    console.open(team.admin, page_of(team.admin, MARKUP))
    shows_as_text(console, console.row("#1"))
    console.go("Open #1")
    shows_as_text(console, console.main.locator("dl"))

    console.say(MARKUP)
    shows_as_text(console, console.card)
    shows_as_text(console, console.chat.locator(".markdown td"))
    expect(console.chat.get_by_role("link")).to_have_text([f"{console.url}/leak"])
    press(console.card, "Approve")
    shows_as_text(console, console.receipt)
    for link, part in [
        ("Activity", ".history"),
        ("Members", "tbody"),
        ("Agents", ".history"),
        ("Automations", "dl"),
    ]:
        console.go(link)
        expect(
            console.main.get_by_role("link", name=link).or_(console.main.locator("h1", has_text=link))
        ).to_be_visible()
        shows_as_text(console, console.main.locator(part).first)
    assert [url for url in requested if "leak" in url] == []


def test_the_policy_would_stop_markup_that_got_in_and_fail_the_test(console, team):
    console.open(team.admin)
    with console.page.expect_console_message(lambda message: "TrustedHTML" in message.text):
        console.page.evaluate("() => { try { document.body.innerHTML = '<u>x</u>' } catch {} }")
    with console.page.expect_console_message(lambda message: "style-src" in message.text):
        console.page.evaluate(
            "() => { document.body.appendChild(document.createElement('style')).append('*{}') }"
        )
    assert len(console.faults) >= 2
    console.faults.clear()
