"""Arabic, dark, a phone's width and the keyboard."""

from playwright.sync_api import expect

from tests.support import background
from tests.support.automations import add_schedule
from tests.support.browser import page_of, press

PHONE = {"width": 360, "height": 700}


def tab_to(console, target, key="Tab"):
    expect(target).to_be_visible()
    for _ in range(40):
        console.page.keyboard.press(key)
        if target.evaluate("it => it === document.activeElement"):
            return
    raise AssertionError(f"{key} never reaches {target}")


def test_arabic_is_laid_out_right_to_left_and_its_card_is_arabic(deals, crm):
    def left_to_right():
        return sorted(
            [".sidebar", "main", ".chat"], key=lambda part: deals.page.locator(part).bounding_box()["x"]
        )

    expect(deals.row("Fleet tracking")).to_be_visible()
    assert left_to_right() == [".sidebar", "main", ".chat"]
    press(deals.page, "العربية")
    expect(deals.main.get_by_role("link", name="كل السجلات")).to_be_visible()
    expect(deals.page.locator("html")).to_have_attribute("lang", "ar")
    assert left_to_right() == [".chat", "main", ".sidebar"]

    press(deals.chat, "أضف حقل الميزانية إلى \u2068Deals\u2069")
    expect(deals.card).to_contain_text("إضافة الحقل \u2068الميزانية\u2069 إلى \u2068Deals\u2069")
    expect(deals.card.locator("ins")).to_have_text("عملة (\u2068SAR\u2069)")
    press(deals.card, "تعديل")
    deals.dialog.get_by_label("النوع").select_option(label="نسبة مئوية")
    press(deals.dialog, "اعتماد التعديل")
    expect(deals.card.locator("ins")).to_have_text("نسبة مئوية")
    press(deals.card, "موافقة")
    expect(deals.main.get_by_role("columnheader", name="الميزانية")).to_be_visible()
    assert crm.admin.tool("get_object_fields", object="Deals")["fields"][-1]["type"] == "percent"


def test_the_theme_follows_the_system_until_one_is_chosen(new_console, team):
    console = new_console(color_scheme="dark").open(team.admin)
    body = console.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(19, 22, 21)")
    press(console.page, "Light or dark")
    console.page.reload()
    expect(body).to_have_css("background-color", "rgb(246, 245, 241)")


def test_every_page_fits_a_phone(new_console, crm):
    add_schedule(crm.admin)
    background.run(crm)
    table = page_of(crm.admin, "Deals")
    phone = new_console(viewport=PHONE, locale="ar").open(crm.admin, table)
    press(phone.page, "المحادثة")
    phone.say("مساعدة")  # a reply that is longer than the screen
    expect(phone.chat.locator(".markdown")).to_be_visible()
    expect(phone.chat.locator(".working")).to_have_count(0)
    phone.say("احذف شركة النخيل من العميل")
    expect(phone.card.get_by_role("button", name="موافقة")).to_be_in_viewport(ratio=1)
    phone.page.reload()  # with the chat hidden, as its messages arrive
    expect(phone.card).to_be_attached()
    press(phone.page, "المحادثة")
    expect(phone.card.get_by_role("button", name="موافقة")).to_be_in_viewport(ratio=1)

    pages = [
        "inbox",
        "activity",
        "relations",
        "agents",
        "agents/automations",
        "agents/kill-switch",
        "people",
        "rules",
        "notifications",
        "activity/admin",
        "import",
    ]
    for path in [*(f"#/{name}" for name in pages), f"{table}/fields", table]:
        earlier = phone.page.locator(".page").element_handle()
        phone.page.evaluate("path => { location.hash = path }", path)
        phone.page.wait_for_function("it => !it.isConnected", arg=earlier)
        expect(phone.main.locator("h1")).to_be_visible()
        expect(phone.main.locator(".spinner")).to_have_count(0)
        expect(phone.main).not_to_contain_text("تعذّر التحميل")
        assert phone.page.locator(".page").evaluate("it => it.scrollWidth") <= PHONE["width"], path

    phone.main.locator("input[type=file]").set_input_files(
        {"name": "bad.csv", "mimeType": "text/csv", "buffer": b"Name,Amount\nA,lots\n"}
    )
    expect(phone.dialog.get_by_role("alert")).to_be_in_viewport()
    phone.was_refused(422)
    press(phone.dialog, "إلغاء")

    press(phone.page, "القائمة")
    phone.go("Contacts")
    expect(phone.row("Layla Hassan")).to_be_visible()
    expect(phone.page.locator(".sidebar")).to_be_hidden()


def test_a_card_is_approved_and_a_cell_edited_by_keyboard_alone(deals, crm):
    keys = deals.page.keyboard
    expect(deals.row("Fleet tracking")).to_be_visible()
    tab_to(deals, deals.page.get_by_role("button", name="Skip to the chat"))
    keys.press("Enter")
    keys.type("set Amount of Fleet tracking to 7\n")
    tab_to(deals, deals.card.get_by_role("button", name="Approve"), "Shift+Tab")
    keys.press("Enter")
    expect(deals.row("Fleet tracking")).to_contain_text("7.00 SAR")
    expect(deals.chat.get_by_role("log")).to_be_focused()

    tab_to(deals, deals.row("Loyalty pilot").get_by_role("button").last, "Shift+Tab")
    for key in ["ArrowUp", "ArrowLeft", "Enter", "ArrowDown", "ArrowDown", "Enter"]:
        keys.press(key)
    expect(deals.row("Store rollout").get_by_role("button", name="Negotiation")).to_be_focused()
    history = crm.admin.tool("get_change_history", object="Deals", record="Store rollout")["changes"]
    assert [change["differences"] for change in history[:-1]] == [
        [{"field": "Stage", "before": "Lead", "after": "Negotiation"}]
    ]
