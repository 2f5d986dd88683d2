from playwright.sync_api import expect

from tests.support.browser import press
from tests.support.clients import eventually
from tests.support.model import call
from tests.support.receivers import Receiver


def test_a_card_shows_an_effect_whole_and_its_receipt_follows_the_delivery(
    model, console, new_console, crm, deployed, helpdesk
):
    deployed("examples.helpdesk_tools")
    helpdesk.script = [400]
    model.will(call("set_ticket_status", ticket=7, status="solved"), "Queued.")
    console.open(crm.admin).say("solve ticket 7")
    expect(console.card.locator(".sends")).to_contain_text("Cannot be undone")
    expect(console.card.locator(".effect dd")).to_have_text(["7", "solved", '"1"'])
    press(console.card, "Approve")
    expect(console.receipt.get_by_role("status")).to_contain_text("FailedThe helpdesk answered 400.")
    press(console.receipt, "Send again")
    expect(console.receipt.get_by_role("status")).to_have_text("Delivered")

    arabic = new_console(locale="ar").open(crm.admin, "#/activity/ai")
    press(arabic.main, "لماذا؟")
    expect(arabic.dialog.locator(".delivery")).to_have_text("تم التسليم")
    expect(arabic.dialog.locator(".effect dd")).to_have_text(["7", "solved", '"1"'])


def test_a_member_adds_a_webhook_reads_its_log_and_deletes_it(console, crm):
    with Receiver().serving() as receiver:
        console.open(crm.sales, "#/webhooks")
        press(console.main, "New webhook")
        console.dialog.get_by_label("Address").fill(receiver.url)
        console.dialog.get_by_label("A card is raised").uncheck()
        press(console.dialog, "Create")
        assert console.dialog.get_by_label("Copy it now").input_value().startswith("whsec_")
        press(console.dialog, "Close")
        [webhook] = crm.sales.get("/webhooks")["items"]
        assert webhook["events"] == ["card.decided", "change.made"]

        crm.sales.tool("create_record", object="Deals", values={"Name": "Pilot"})
        eventually(lambda: crm.sales.get(f"/webhooks/{webhook['id']}/deliveries")["items"])
    console.go("Deliveries")
    expect(console.row("A change is made")).to_contain_text("Delivered")
    console.go("Webhooks")
    press(console.main, "Delete the webhook")
    press(console.dialog, "Delete")
    expect(console.main).to_contain_text("No webhooks yet")


def test_a_long_address_leaves_a_webhooks_actions_in_view(console, crm):
    with Receiver().serving() as receiver:
        crm.sales.post("/webhooks", url=f"{receiver.url}/{'a' * 100}", events=["card.raised"])
    console.open(crm.sales, "#/webhooks")
    expect(console.main.get_by_role("button", name="Delete the webhook")).to_be_in_viewport(ratio=1)
