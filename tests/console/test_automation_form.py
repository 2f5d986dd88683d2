from playwright.sync_api import expect

from tests.support.automations import listed
from tests.support.browser import press


def save(console, words):
    press(console.page.locator("dialog.wide"), "Preview")
    preview = console.page.locator("dialog:has(.preview)")
    expect(preview).to_contain_text(words)
    press(preview, "Save")
    expect(console.page.locator("dialog")).to_have_count(0)


def test_a_trigger_is_previewed_saved_and_edited(console, crm):
    console.open(crm.admin, "#/agents/automations")
    press(console.main, "New automation")
    form = console.dialog
    when, action = (form.get_by_role("group", name=name) for name in ("When", "What it does"))
    form.get_by_label("Name").fill("Close")
    when.get_by_label("Object to watch").select_option("Deals")
    press(when, "Add a condition")
    when.get_by_label("Field").select_option("Stage")
    when.get_by_label("Value").select_option("Won")
    press(action, "Add a value")
    action.get_by_label("Field", exact=True).select_option("Close date")
    action.get_by_label("Value", exact=True).fill("today")
    save(console, "Update the record that set it off: Close date = today")

    press(console.main, "Edit Close")
    expect(action.get_by_label("Value", exact=True)).to_have_value("today")
    action.get_by_label("Value", exact=True).fill("tomorrow")
    save(console, "Close date = tomorrow")
    expect(console.main.get_by_role("article", name="Close")).to_contain_text("Close date = tomorrow")
    assert listed(crm.admin, "Close")["filters"] == [{"field": "Stage", "op": "eq", "value": "Won"}]


def test_a_schedule_creates_a_record(console, crm):
    console.open(crm.admin, "#/agents/automations")
    press(console.main, "New automation")
    form = console.dialog
    form.get_by_label("Name").fill("Weekly")
    form.get_by_label("It runs").select_option("schedule")
    form.get_by_label("Object to write to").select_option("Contacts")
    press(form, "Add a value")
    form.get_by_label("Value", exact=True).fill("Lead")
    save(console, "At 09:00 on Monday")
    assert listed(crm.admin, "Weekly")["actions"] == ["Create a record of Contacts: Name = Lead"]
