from playwright.sync_api import expect

from tests.support.automations import listed
from tests.support.browser import press, preview_and_save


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
    action.get_by_role("textbox", name="Close date").fill("today")
    preview_and_save(console, "Update the record that set it off: Close date = today")

    press(console.main, "Edit Close")
    expect(action.get_by_role("textbox", name="Close date")).to_have_value("today")
    action.get_by_role("textbox", name="Close date").fill("tomorrow")
    preview_and_save(console, "Close date = tomorrow")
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
    form.get_by_role("group", name="Values, item 1").get_by_role("textbox").fill("Lead")
    preview_and_save(console, "At 09:00 on Monday")
    assert listed(crm.admin, "Weekly")["actions"] == ["Create a record of Contacts: Name = Lead"]


def test_a_trigger_has_several_actions_and_then_a_goal(console, crm):
    console.open(crm.admin, "#/agents/automations")
    press(console.main, "New automation")
    form = console.dialog
    form.get_by_label("Name").fill("Tidy")
    form.get_by_label("Object to watch").select_option("Deals")
    form.get_by_role("combobox", name="Event").select_option("created")
    first, second = (form.get_by_role("group", name=f"Actions, item {number}") for number in (1, 2))
    first.get_by_role("combobox", name="Action").select_option(label="Delete a record")
    press(form, "Add an action")
    second.get_by_role("combobox", name="Action").select_option(label="Create a record")
    press(second, "Add a value")
    second.get_by_role("textbox", name="Name").fill("Follow-up")
    press(second, "Move up")
    preview_and_save(console, "Name = Follow-up")
    saved = listed(crm.admin, "Tidy")
    assert (saved["event"], [one["tool"] for one in saved["calls"]]) == (
        "created",
        ["create_record", "delete_record"],
    )

    press(console.main, "Edit Tidy")
    form.get_by_role("combobox", name="It carries out").select_option("goal")
    form.get_by_role("textbox", name="Goal").fill("Add its buyer")
    form.get_by_role("combobox", name="Object to write to").select_option("Contacts")
    preview_and_save(console, "Add its buyer")
    saved = listed(crm.admin, "Tidy")
    assert (saved["goal"], saved["calls"], saved["action_target_object"]) == (
        "Add its buyer",
        None,
        "Contacts",
    )
