from playwright.sync_api import expect

from countersign.evidence import archive, vault
from tests.support.browser import press
from tests.support.cards import set_amount
from tests.support.evidence import place, why


def test_activity_says_why_and_shows_the_request_to_a_manager_but_not_a_viewer(
    model, console, new_console, crm
):
    model.will(set_amount(7))
    [written] = crm.admin.approve(crm.admin.chat("make it <b>seven</b>"))["changes"]
    crm.admin.post("/incidents", change=written["change"], severity="high", description="Far <i>too</i> low")
    archive.store_new()
    archive.verify_due()

    console.open(crm.member("second", role="admin"), "#/activity/ai")
    press(console.main, "Why?")
    expect(console.dialog.locator("dt")).to_have_text(
        ["Request", "Approved by", "Change", "Evidence", "Incidents"]
    )
    expect(console.dialog.locator("blockquote")).to_have_text("make it <b>seven</b>")
    expect(console.dialog.locator("del, ins")).to_have_text(["45,000.00 SAR", "7.00 SAR"])
    expect(console.dialog).to_contain_text("Far <i>too</i> low")
    expect(console.dialog.get_by_role("status")).to_have_text("Verified")
    vault.put(*place(crm, why(crm.admin, written["change"])["evidence"]["id"]).values(), b"forged")
    press(console.dialog, "Verify now")
    expect(console.dialog.get_by_role("status")).to_have_text("Tampered with")

    arabic = new_console(locale="ar").open(crm.viewer, "#/activity/ai")
    press(arabic.main, "لماذا؟")
    expect(arabic.dialog.locator("dt")).to_have_text(["الطلب", "الموافقة", "التغيير"])
    expect(arabic.dialog).not_to_contain_text("seven")
