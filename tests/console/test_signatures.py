"""A second signature, as the requester and the approvers meet it."""

import pytest
from playwright.sync_api import expect

from tests.support import rules
from tests.support.browser import page_of, press
from tests.support.model import call


@pytest.fixture
def sales(crm):
    rules.rule(rules.with_discounts(crm))
    return crm


def link_to(turn):
    return f"#/inbox/{turn['confirmation']['confirmation_id']}"


def set_discount(percent):
    return call("update_record", object="Deals", record="Pilot", values={"Discount": percent})


def test_a_card_with_approvers_outlives_a_message_and_an_edit_starts_it_again(model, new_console, sales):
    rules.rule(sales, approvers=["boss", "second"], count=2)
    model.will(
        [set_discount(45), call("create_record", object="Deals", values={"Name": "Unwanted"})], "Hello."
    )
    rep = new_console().open(sales.sales, "#/inbox")
    rep.say("Give Pilot a discount")
    expect(rep.card).to_contain_text("Big discount: needs 2 signatures")
    expect(rep.card.get_by_role("button", name="Approve and send to approvers")).to_be_visible()
    rep.card.get_by_role("checkbox", name="Unwanted").uncheck()
    rep.page.route("**/ai-v2/conversations/*", lambda route: None)  # the page's history lags behind the card
    press(rep.card, "Approve 1 of 2")
    expect(rep.card).to_contain_text("Waiting for approval")
    expect(rep.card).not_to_contain_text("Unwanted")
    rep.say("Hello")
    expect(rep.chat).to_contain_text("This is a new conversation")
    rep.page.unroute_all()
    expect(rep.chat).to_contain_text("Hello.")

    boss = new_console().open(sales.boss, "#/inbox")
    expect(boss.main.get_by_role("heading", level=2)).to_have_text(["For you to sign"])
    expect(boss.main.get_by_role("button")).to_have_text(["Decline", "Approve"])
    boss.main.get_by_label("Comment").fill("Fine by me")
    press(boss.main, "Approve")
    expect(boss.main).to_contain_text("You have signed. It waits for others.")

    press(rep.chat, "Back to that conversation")
    expect(rep.card).to_contain_text("Fine by me")
    press(rep.card, "Edit")
    rep.dialog.get_by_label("Discount").fill("30")
    press(rep.dialog, "Use this")
    expect(rep.card).not_to_contain_text("Fine by me")
    expect(rep.card.get_by_role("checkbox", name="Unwanted")).not_to_be_checked()
    expect(boss.main).to_contain_text("Nothing waits for you")
    press(rep.main, "Approve 1 of 2")
    expect(boss.main).to_contain_text("Your signature is needed")
    expect(boss.main.locator("ins")).to_have_text("30%")
    boss.was_refused(404)  # while the card was back with its requester
    expect(rep.main).to_contain_text("needs 2 signatures")
    press(rep.main, "Withdraw")
    expect(rep.main).to_contain_text("Withdrawn. Nothing ran.")
    assert rules.discount(sales) == 5


def test_a_link_opens_a_card_that_is_declined_blocked_or_someone_elses(new_console, sales):
    link = link_to(rules.ask(sales.sales))
    boss = new_console().open(sales.boss, link)
    boss.main.get_by_label("Comment").fill("Too much")
    press(boss.main, "Decline")
    expect(boss.main).to_contain_text("Declined. Nothing ran.")
    rep = new_console().open(sales.sales, link)
    expect(rep.main.locator(".signature")).to_contain_text(["Too much"])
    assert rules.discount(sales) == 5

    other = new_console().open(sales.second, link)
    expect(other.main).to_contain_text("This card is not waiting for you")
    other.open(path=link_to(rules.ask(sales.second)))  # they have no manager
    expect(other.main).to_contain_text("Too few people can approve this")
    expect(other.main.get_by_role("button")).to_have_text(["Edit", "Withdraw"])
    other.was_refused(404)


def test_a_held_form_delete_import_and_undo_say_so_and_change_nothing(console, sales):
    rules.rule(sales, "Any change", object="Deals", approvers=["boss"])
    before = sales.admin.values("Deals")
    console.open(sales.admin, page_of(sales.admin, "Deals"))

    def was_sent():
        notice = console.page.locator(".toast")
        expect(notice).to_contain_text(
            "Sent for approval. Nothing has changed yet.Any change: needs 1 signature"
        )
        notice.evaluate("it => it.remove()")

    press(console.main, "New record")
    console.dialog.get_by_label("Name").fill("Fresh")
    press(console.dialog, "Save")
    was_sent()
    console.go("Open #1")
    press(console.main, "Delete")
    press(console.dialog, "Send for approval")
    was_sent()
    console.page.go_back()
    rows = {"name": "deals.csv", "mimeType": "text/csv", "buffer": b"Name\nImported\n"}
    console.main.locator("input[type=file]").set_input_files(rows)
    press(console.dialog, "Send for approval")
    was_sent()
    console.go("Activity")
    press(console.main.get_by_role("listitem").filter(has_text='"Pilot"'), "Undo")
    press(console.dialog, "Send for approval")
    was_sent()
    console.go("Inbox")
    expect(console.main.locator("article > header")).to_have_text(["Your own edit"] * 4)
    assert sales.admin.values("Deals") == before


def test_a_rule_is_made_edited_and_deleted_and_keeps_a_nested_condition(console, crm):
    def saved():
        [rule] = crm.admin.get("/approval-rules")["items"]
        return rule

    rules.with_discounts(crm)
    console.open(crm.admin, "#/rules")
    press(console.main, "New rule")
    form = console.dialog
    form.get_by_role("textbox", name="Name").fill("Big")
    form.get_by_role("combobox", name="Object").select_option("Deals")
    press(form, "Add a condition")
    form.get_by_label("Field", exact=True).select_option("Discount")
    form.get_by_label("Value", exact=True).fill("20")
    form.get_by_text("Hold certain actions").click()
    form.get_by_label("Delete a record").check()
    form.get_by_role("combobox", name="Approvers").select_option("role")
    form.get_by_role("combobox", name="Role").select_option("admin")
    form.get_by_label("Signatures needed").fill("9")
    press(form, "Save")
    expect(form.get_by_role("alert")).to_contain_text("only these people could give one")
    console.was_refused(422)
    form.get_by_label("Signatures needed").fill("1")
    press(form, "Save")
    expect(console.main.get_by_role("article")).to_contain_text("Discount is more than 20")
    assert (saved()["tools"], saved()["approver_role"]) == (["delete_record"], "admin")

    crm.admin.tool(
        "create_relation",
        source_object="Deals",
        target_object="Contacts",
        name="People",
        cardinality="many_to_many",
    )
    nested = {"field": "People", "op": "some", "value": [{"field": "Name", "op": "contains", "value": "a"}]}
    stages = {"field": "Stage", "op": "in", "value": ["Won", "Lead"]}
    before = rules.rule(
        crm, "Big", object="Deals", filters=[nested, stages, *rules.OVER_20], approvers=["boss"]
    )
    console.page.reload()
    press(console.main, "Edit Big")
    expect(form).to_contain_text("is kept as it is")
    form.get_by_role("textbox", name="Value").fill("30")
    press(form, "Save")
    expect(console.main.get_by_role("article")).to_contain_text("Discount is more than 30")
    assert saved()["filters"][:2] == before["filters"][:2]
    assert saved()["approvers"] == before["approvers"]

    press(console.main, "Delete Big")
    press(console.dialog, "Delete")
    expect(console.main).to_contain_text("No approval rules yet")
