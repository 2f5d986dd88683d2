"""Managers, field rights, exports, personal views, access through a relation, and a person's emails."""

import pytest
from playwright.sync_api import expect

from countersign import messages
from tests.support import rules
from tests.support.browser import page_of, press
from tests.support.cards import amounts, set_amount
from tests.support.clients import Person, eventually, refusal
from tests.support.proposals import propose


def test_an_admin_limits_a_role_and_its_member_meets_the_limits(new_console, crm):
    admin = new_console().open(crm.admin, "#/people")
    members, roles = (admin.main.get_by_role("table").nth(index) for index in range(2))
    press(members, "Edit sales")
    admin.dialog.get_by_role("combobox", name="Manager").select_option("admin")
    press(admin.dialog, "Save")
    expect(members.get_by_role("row").filter(has_text="sales")).to_contain_text("admin")
    press(roles, "Edit sales")
    admin.dialog.get_by_label("Default: Read").select_option("Team")
    admin.dialog.get_by_label("Export records").uncheck()
    admin.dialog.locator("summary", has_text="Deals").click()
    admin.dialog.get_by_label("Amount").select_option("Read-only")
    admin.dialog.get_by_label("Close date").select_option("Hidden")
    press(admin.dialog, "Save")
    expect(roles).to_contain_text("Team")

    admin.open(path="#/activity/admin")
    latest = admin.main.get_by_role("listitem").first
    latest.locator("summary").click()
    expect(latest.locator("ins")).to_have_count(4)
    expect(latest.get_by_role("row").filter(has_text="Amount")).to_contain_text("Read-only")

    rep = new_console().open(crm.sales, page_of(crm.sales, "Deals"))
    expect(rep.row("Store rollout")).to_contain_text("76,000")
    expect(rep.main.get_by_role("button", name="76,000")).to_have_count(0)
    expect(rep.main.get_by_role("button", name="Export")).to_have_count(0)
    expect(rep.main).not_to_contain_text("Close date")
    press(rep.main, "New record")
    expect(rep.dialog.get_by_label("Amount")).to_be_disabled()


def test_a_viewer_keeps_a_personal_view_and_chooses_their_emails(console, crm):
    console.open(crm.viewer, page_of(crm.viewer, "Deals"))
    press(console.main, "Filter")
    console.dialog.get_by_label("Field", exact=True).select_option("Stage")
    console.dialog.get_by_label("Value", exact=True).select_option("Won")
    press(console.dialog, "Apply")
    expect(console.main.get_by_role("rowheader")).to_have_count(1)
    press(console.main, "Save as a view")
    console.dialog.get_by_role("textbox", name="Name").fill("Wins")
    press(console.dialog, "Save")
    expect(console.main.get_by_role("link", name="Wins Personal")).to_have_attribute("aria-current", "page")
    expect(console.main.get_by_role("rowheader")).to_have_count(1)
    assert "Wins" not in [view["name"] for view in crm.admin.tool("list_views", object="Deals")["views"]]
    press(console.main, "Delete this view")
    press(console.dialog, "Delete")
    expect(console.main.get_by_role("rowheader")).to_have_count(5)

    console.go("Inbox")
    console.go("Emails")
    console.main.get_by_label("A card is about to expire").uncheck()
    expect(console.page.locator(".toast")).to_have_text("Saved")
    choices = crm.viewer.get("/me/notifications")
    assert (choices["waiting"], choices["expiring"]) == (True, False)


def test_a_relation_is_set_to_pass_access_down(console, crm):
    ends = {"source_object": "Contacts", "target_object": "Deals"}
    crm.admin.tool("create_relation", **ends, name="Deal", cardinality="many_to_one")
    console.open(crm.admin, "#/relations")
    press(console.main, "Pass access down")
    press(console.dialog, "Pass access down")
    expect(console.main).to_contain_text("Passes access down")
    assert [relation["passes_access"] for relation in crm.admin.tool("list_relations")["relations"]] == [True]


def test_the_inbox_and_its_count_follow_the_socket(new_console, crm):
    rules.rule(rules.with_discounts(crm))
    boss, rep = new_console(), new_console()
    for console, person in [(boss, crm.boss), (rep, crm.sales)]:
        console.page.add_init_script("window.setInterval = () => 0")  # so that nothing is polled
        console.open(person, "#/inbox")
        expect(console.main).to_contain_text("Nothing waits for you")
    rules.ask(crm.sales)
    expect(boss.page.get_by_role("link", name="Inbox 1")).to_be_visible()
    expect(rep.main).to_contain_text("Waiting for approval")
    expect(rep.page.get_by_role("link", name="Inbox", exact=True)).to_be_visible()
    press(boss.main, "Approve")
    expect(rep.main.locator(".receipt")).to_contain_text("Pilot")
    expect(boss.page.get_by_role("link", name="Inbox", exact=True)).to_be_visible()


@pytest.mark.parametrize("language", ["en", "ar"])
def test_a_member_makes_a_key_approves_its_proposal_and_revokes_it(new_console, crm, language):
    def say(english):
        return messages.catalog(language).get(english, "console").string if language == "ar" else english

    console = new_console(locale=language, viewport={"width": 390, "height": 800}).open(crm.sales, "#/keys")
    press(console.main, say("New key"))
    console.dialog.get_by_role("textbox").fill("<b>مزامنة</b>")
    press(console.dialog, say("Create"))
    secret = console.page.get_by_label(say("Copy it now. It is never shown again.")).input_value()
    agent = Person(crm.sales.http_url, None, secret)
    propose(agent, set_amount(7, record="Store rollout"), reason="The quote changed")

    console.page.keyboard.press("Escape")
    console.open(path="#/inbox")
    expect(console.main.get_by_role("article")).to_contain_text("<b>مزامنة</b>")
    expect(console.main.get_by_role("article")).to_contain_text("The quote changed")
    press(console.main, say("Approve"))
    eventually(lambda: amounts(crm)["Store rollout"] == 7)
    console.open(path="#/activity")
    expect(console.main.get_by_role("listitem").first).to_contain_text("<b>مزامنة</b>")

    console.open(path="#/keys")
    console.main.get_by_role("table").get_by_role("button").click()
    press(console.dialog, say("Revoke"))
    expect(console.main).to_contain_text(say("No API keys yet"))
    assert refusal(agent.get, "/me").status == 401
