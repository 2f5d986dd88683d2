from playwright.sync_api import expect

from tests.support import background
from tests.support.automations import add_trigger, set_deal, started
from tests.support.browser import press
from tests.support.cards import amounts
from tests.support.model import call


def create(name, **values):
    return call("create_record", object="Deals", values={"Name": name, **values})


def update(record, **values):
    return call("update_record", object="Deals", record=record, values=values)


def expire(team):
    team.tamper("UPDATE approvals.approval_request SET expires_at = now() WHERE tenant_id = %(tenant)s")


def colours(button):
    return button.evaluate("it => [getComputedStyle(it).color, getComputedStyle(it).backgroundColor]")


def test_a_demo_user_asks_approves_sees_the_table_change_and_undoes_it(deals, crm):
    expect(deals.chat).to_contain_text("not a language model")
    press(deals.chat, "Add a Budget field to Deals")
    expect(deals.card).to_contain_text("Add the field Budget to Deals")
    expect(deals.card.locator("ins")).to_have_text("currency (SAR)")
    assert "Budget" not in crm.admin.field_names("Deals")

    approve = deals.card.get_by_role("button", name="Approve")
    at_rest = colours(approve)
    approve.hover()
    assert colours(approve) == at_rest
    approve.click()
    budget = deals.main.get_by_role("columnheader", name="Budget")
    expect(budget).to_be_visible()
    expect(deals.card).to_have_count(0)

    press(deals.receipt, "Undo")
    press(deals.dialog, "Undo")
    expect(budget).to_have_count(0)
    assert "Budget" not in crm.admin.field_names("Deals")
    deals.page.reload()
    expect(deals.receipt).to_contain_text("Undone")
    expect(deals.receipt.get_by_role("button")).to_have_count(0)


def test_a_dangerous_card_is_marked_and_declining_it_changes_nothing(deals, crm):
    before = crm.admin.values("Deals")
    expect(deals.row("Warehouse audit")).to_be_visible()
    deals.say("delete #3")  # the open object goes with the message
    expect(deals.card).to_contain_text("Danger")
    expect(deals.card).to_contain_text("1 record affected")
    expect(deals.card.locator("del").first).to_have_text("Warehouse audit")
    press(deals.card, "Decline")
    expect(deals.chat).to_contain_text("Declined. Nothing changed.")
    assert crm.admin.values("Deals") == before


def test_one_call_is_edited_and_another_left_out(model, deals, crm):
    model.will([update("Clinic renewal", Amount=50000), create("Unwanted")])
    deals.say("Two changes")
    expect(deals.card.locator("header")).to_contain_text("2 changes")
    first = deals.card.get_by_role("listitem").first
    expect(first.locator("del, ins")).to_have_text(["45,000.00 SAR", "50,000.00 SAR"])

    press(first, "Edit")
    deals.dialog.get_by_label("Amount").fill("plenty")
    press(deals.dialog, "Use this")
    expect(deals.dialog.get_by_role("alert")).to_contain_text("Amount")
    deals.was_refused(422)
    deals.dialog.get_by_label("Amount").fill("61000")
    press(deals.dialog, "Use this")
    expect(first.locator("del, ins")).to_have_text(["45,000.00 SAR", "61,000.00 SAR"])
    expect(first.get_by_role("button", name="Edit")).to_be_focused()

    deals.card.get_by_role("checkbox", name="Unwanted").uncheck()
    press(deals.card, "Approve 1 of 2")
    expect(deals.row("Clinic renewal")).to_contain_text("61,000.00 SAR")
    assert "Unwanted" not in [deal["Name"] for deal in crm.admin.values("Deals")]


def test_a_long_card_shows_its_top_and_its_buttons(deals):
    press(deals.chat, "Build me a real-estate system")
    expect(deals.card.get_by_role("heading")).to_be_in_viewport(ratio=1)
    expect(deals.card.get_by_role("row").last).not_to_be_in_viewport()
    expect(deals.card.locator(".part th").first).to_have_text("Name")
    expect(deals.card.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=1)
    press(deals.card, "Approve")
    expect(deals.page.get_by_role("link", name="Viewings")).to_be_visible()


def test_a_card_that_was_overtaken_or_has_expired_says_that_nothing_ran(model, deals, crm):
    model.will(update("Clinic renewal", Amount=50000))
    deals.say("Raise it")
    expect(deals.card).to_be_visible()
    set_deal(crm.admin, "Clinic renewal", Amount=47000)
    press(deals.card, "Approve")
    expect(deals.card).to_contain_text("The data changed first. Nothing ran.")
    expect(deals.card.locator("del")).to_have_text("47,000.00 SAR")
    expect(deals.receipt).to_have_count(0)

    model.will(create("Too late"))
    crm.admin.chat("Add a deal")
    deals.page.route("**/ai-v2/chat/resume?*", lambda route: (expire(crm), route.continue_()))
    deals.go("Inbox")
    press(deals.main, "Approve")
    expect(deals.main.locator(".card")).to_contain_text("Expired. Nothing ran.")
    deals.was_refused(410)


def test_the_inbox_holds_a_triggers_card_beside_one_from_chat(model, console, crm, invocations):
    model.will(call("create_record", object="Contacts", values={"Name": "Buyer"}), create("From chat"))
    add_trigger(crm.admin)
    set_deal(crm.admin, Stage="Won")
    crm.stack.functions.request("scheduler", {"source": "aws.scheduler"}).result()
    background.work(crm, started(crm)[0]["id"])
    background.work(crm, crm.admin.chat("Add a deal")["task_id"])
    invocations.held.clear()

    console.open(crm.admin, "#/inbox")
    badge = console.page.get_by_role("link", name="Inbox").locator(".badge")
    expect(badge).to_have_text("2")
    items = console.main.get_by_role("article")
    expect(items.locator("> header .badge")).to_have_text(["Background task", "Chat"])
    expect(items.locator("> p bdi")).to_have_text(["Add a contact", "Deals", "#1", "Fleet tracking"])

    press(items.first, "Approve")
    expect(badge).to_have_text("1")
    invocations.run()
    expect(items.first.locator(".receipt")).to_contain_text('Create "Buyer" in Contacts')
    assert "Buyer" in [contact["Name"] for contact in crm.admin.values("Contacts")]


def test_p12_p13_a_card_has_one_state_and_outlives_a_question(model, console, crm):
    model.will(update("Clinic renewal", Amount=50000), "It raises the amount.", create("Unwanted"), "Fine.")
    paused = background.run(crm)["turn"]
    path = f"/approvals/{paused['confirmation']['confirmation_id']}"
    console.open(crm.admin, "#/inbox")
    press(console.main, "Open the conversation")
    expect(console.card).to_contain_text("Clinic renewal")
    console.say("What does this do?")
    expect(console.chat).to_contain_text("It raises the amount.")

    press(console.card, "Edit")
    console.dialog.get_by_label("Amount").fill("61000")
    press(console.dialog, "Use this")
    expect(console.main.locator(".card ins")).to_contain_text("61,000.00")
    console.say("Add a deal")
    expect(console.card).to_have_count(2)
    console.say("Never mind")
    expect(console.chat).to_contain_text("Fine.")
    console.page.reload()
    expect(console.card.first).to_contain_text("Edited")
    expect(console.card.last).to_contain_text("Replaced by a newer message")
    expect(console.chat).not_to_contain_text("Stopped")

    def edited_elsewhere_first(route):
        [write] = paused["confirmation"]["writes"]
        edits = {write["call_id"]: {**write["args"], "values": {"Amount": 62000}}}
        crm.admin.send("PATCH", path, json={"revision": 2, "edits": edits})
        route.continue_()

    console.page.route("**/ai-v2/chat/resume?*", edited_elsewhere_first, times=1)
    press(console.main, "Approve")
    expect(console.main.get_by_role("alert")).to_contain_text("edited since you saw it")
    expect(console.main.locator(".card ins")).to_contain_text("62,000.00")
    console.was_refused(409)
    press(console.main, "Approve")
    expect(console.receipt).to_contain_text("Clinic renewal")
    assert amounts(crm)["Clinic renewal"] == 62000
