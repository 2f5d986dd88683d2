from playwright.sync_api import expect

from tests.support.browser import page_of, press
from tests.support.erasures import edit


def test_an_admin_sees_the_preview_and_must_type_the_number(console, new_console, crm):
    edit(crm.admin, "#1", "Deals", Name="<b>For</b> Maha Saleh")
    sales = new_console().open(crm.sales, page_of(crm.sales, "Contacts"))
    sales.go("Open #3")
    expect(sales.main.get_by_role("button", name="Delete")).to_be_visible()
    expect(sales.page.get_by_text("Eras")).to_have_count(0)

    console.open(crm.admin, page_of(crm.admin, "Contacts"))
    console.go("Open #3")
    press(console.main, "Erase…")
    expect(console.dialog).to_contain_text("Deals #1 <b>For</b> Maha Saleh")
    console.dialog.get_by_label("Further spellings").fill("Um Saleh")
    console.page.keyboard.press("Tab")
    expect(console.dialog.get_by_role("region", name="Removed wherever")).to_contain_text("Um Saleh")
    console.dialog.get_by_label("To confirm").fill("#2")
    press(console.dialog, "Erase for good")
    assert crm.admin.get("/erasures")["items"] == []

    console.dialog.get_by_label("To confirm").fill("#3")
    press(console.dialog, "Erase for good")
    expect(console.row("Layla Hassan")).to_be_visible()
    expect(console.row("Maha Saleh")).to_have_count(0)
    console.go("Erasures")
    press(console.row("Contacts #3"), "Receipt")
    expect(console.dialog).to_contain_text("Deals #1")
    expect(console.dialog).not_to_contain_text("Maha")


def test_a_deleted_record_is_erased_from_the_list_in_arabic(new_console, crm):
    crm.admin.tool("delete_record", object="العميل", record="#1")
    console = new_console(locale="ar").open(crm.admin, "#/erasures")
    press(console.main, "محو شخص")
    console.dialog.get_by_role("combobox").select_option(label="العميل")
    console.dialog.get_by_role("textbox").fill("مؤسسه الامل")
    console.page.keyboard.press("Enter")
    expect(console.dialog).to_contain_text("لا يمكن التراجع عن هذا")
    console.dialog.get_by_label("للتأكيد").fill("#1")
    press(console.dialog, "محو نهائي")
    expect(console.row("العميل #1")).to_contain_text("تم المحو")
