"""The forms for objects, options, types and relations, and the ways forward that their refusals offer."""

from playwright.sync_api import expect

from tests.support.browser import page_of, press, preview_and_save
from tests.support.computed import field
from tests.support.model import call

LONG = "W" * 90


def fields_of(console, person, name):
    return console.open(person, page_of(person, name) + "/fields")


def with_values(person, *values):
    fields = [{"name": "Name", "type": "text"}, {"name": "Size", "type": "text"}]
    person.tool("create_object", name="Things", fields=fields)
    for number, value in enumerate(values):
        person.tool("create_record", object="Things", values={"Name": f"t{number}", "Size": value})


def change_type(console, person, kind):
    fields_of(console, person, "Things")
    press(console.row("Size"), "Change type")
    console.dialog.get_by_role("combobox", name="Type").select_option(label=kind)
    press(console.dialog, "Preview")
    return console.dialog


def sizes(person):
    return {thing["Name"]: thing.get("Size") for thing in person.values("Things")}


def test_an_object_is_made_in_an_empty_workspace_renamed_and_turned_off_and_on(console, team):
    console.open(team.admin)
    press(console.main, "New object")
    form = console.dialog
    form.get_by_label("Name").first.fill("Projects")
    press(form, "Add a field")
    console.page.keyboard.type("Status")
    second = form.get_by_role("group", name="Fields, item 2")
    second.get_by_role("combobox", name="Type").select_option(label="Select")
    second.get_by_role("textbox", name="Options").fill("Open\nDone")
    preview_and_save(console, "Open, Done")
    expect(console.main.get_by_role("heading", level=1)).to_have_text("Projects")
    assert team.admin.field_names("Projects") == ["Name", "Status"]

    console.go("Fields")
    press(console.main, "Rename or describe")
    form.get_by_label("Name").fill("Jobs")
    form.get_by_label("Description").fill("What we build")
    preview_and_save(console, "Jobs")
    expect(console.main).to_contain_text("What we build")

    press(console.main, "Turn off the object")
    press(form, "Turn off")
    expect(console.page.get_by_role("link", name="Jobs")).to_have_count(0)
    press(console.row("Jobs"), "Turn on the object")
    press(form, "Turn on")
    expect(console.page.get_by_role("link", name="Jobs")).to_be_visible()


def test_a_plain_field_is_previewed_and_a_change_drops_the_preview(console, crm):
    press(fields_of(console, crm.admin, "Deals").main, "New field")
    form = console.dialog
    form.get_by_label("Name").fill("Notes")
    form.get_by_role("combobox", name="Type").select_option(label="Long text")
    form.get_by_role("button", name="Preview").dblclick(delay=250)
    expect(form.get_by_role("status")).to_contain_text("long text")
    expect(form.get_by_role("button", name="Save")).to_be_visible()
    form.get_by_label("Name").fill("Remarks")
    expect(form.locator(".preview")).to_have_count(0)
    assert "Notes" not in crm.admin.field_names("Deals")
    preview_and_save(console, "Add the field Remarks to Deals")
    assert field(crm.admin, "Remarks")["type"] == "long_text"


def test_c4_options_are_edited_and_one_in_use_is_replaced(console, crm):
    before = field(crm.admin, "Stage")["options"]
    won = [deal["Name"] for deal in crm.admin.values("Deals") if deal["Stage"] == "Won"]
    press(fields_of(console, crm.admin, "Deals").row("Stage"), "Options")
    form = console.dialog
    row = form.locator(".form-row")
    row.first.get_by_role("textbox").fill("Fresh")
    press(row.nth(before.index("Won")), "Remove")
    press(form, "Add an option")
    console.page.keyboard.type("Closed")
    press(row.last, "Move up")
    press(form, "Preview")
    expect(form.get_by_role("alert")).to_contain_text("The option Won is in use")
    console.was_refused(409)
    press(form, "Replace with Closed")
    press(form, "Save")
    expect(console.row("Stage")).to_contain_text("Closed")
    *first, last = [name for name in before[1:] if name != "Won"]
    assert field(crm.admin, "Stage")["options"] == ["Fresh", *first, "Closed", last]
    assert [deal["Name"] for deal in crm.admin.values("Deals") if deal["Stage"] == "Closed"] == won != []


def test_c4_c5_a_conversion_asks_for_the_decimal_mark_and_offers_to_clear_what_fails(console, team):
    with_values(team.admin, "1,5", "2,25", "huge")
    form = change_type(console, team.admin, "Number")
    press(form, "Comma, as in 1.234,5")
    console.was_refused(422)
    expect(form.get_by_role("alert")).to_contain_text('#3: "huge"')
    assert "_" not in form.inner_text()
    press(form, "Clear the 1 value that fails")
    expect(form.get_by_role("status")).to_contain_text("will be cleared")
    assert sizes(team.admin)["t2"] == "huge"
    press(form, "Save")
    expect(console.row("Size")).to_contain_text("Number")
    assert sizes(team.admin) == {"t0": "1.5", "t1": "2.25", "t2": None}


def test_c4_a_conversion_asks_for_the_order_of_dates(console, team):
    with_values(team.admin, "03/04/2026")
    form = change_type(console, team.admin, "Date")
    press(form, "Month first")
    console.was_refused(422)
    press(form, "Save")
    expect(console.row("Size")).to_contain_text("Date")
    assert sizes(team.admin) == {"t0": "2026-03-04"}


def test_a_relation_is_made_changed_turned_off_and_deleted(console, crm):
    console.open(crm.admin, "#/relations")
    press(console.main, "New relation")
    form = console.dialog
    form.get_by_role("combobox", name="From", exact=True).select_option("Deals")
    form.get_by_role("combobox", name="To", exact=True).select_option("Companies")
    form.get_by_label("Its name in Deals").fill("Buyer")
    preview_and_save(console, "Buyer")

    press(console.main, "Edit Buyer")
    form.get_by_label("Its name in Deals").fill("Buyers")
    form.get_by_role("combobox", name="Kind of relation").select_option(label="Many to many")
    form.get_by_label("Every record needs a link").check()
    preview_and_save(console, "Buyers")
    [saved] = crm.admin.tool("list_relations")["relations"]
    assert (saved["name"], saved["cardinality"], saved["required"]) == ("Buyers", "many_to_many", True)

    press(console.row("Buyers"), "Turn off")
    press(form, "Turn off")
    expect(console.row("Buyers")).to_contain_text("Turned off")
    press(console.main, "Delete Buyers")
    press(form, "Delete")
    expect(console.main).to_contain_text("No relations yet")


def test_a_role_that_cannot_change_structure_is_offered_no_form(console, linked_crm):
    fields_of(console, linked_crm.sales, "Deals")
    expect(console.row("Stage")).to_be_visible()
    expect(console.main.get_by_role("table").get_by_role("button")).to_have_count(0)
    for name in ("New object", "New field", "New relation", "Rename or describe", "Turn off the object"):
        expect(console.page.get_by_role("button", name=name)).to_have_count(0)
    console.go("Relations")
    expect(console.main.locator(".diagram")).to_be_visible()
    expect(console.main.get_by_role("button")).to_have_count(0)


def test_c10_long_names_fit_the_diagram_and_a_phones_chat(model, new_console, crm):
    crm.admin.tool("create_object", name=LONG, fields=[{"name": LONG, "type": "text"}])
    ends = {"source_object": LONG, "target_object": "Deals", "cardinality": "many_to_one"}
    crm.admin.tool("create_relation", **ends, name="M" * 90)
    console = new_console().open(crm.admin, "#/relations")
    box = console.main.get_by_role("link", name=LONG)
    assert box.locator("text").bounding_box()["width"] < box.locator("rect").bounding_box()["width"]
    line, label = (console.main.locator(f".edge {part}").first.bounding_box() for part in ("path", "text"))
    assert label["width"] < line["width"]
    assert console.main.locator(".scrolls").last.evaluate("it => it.scrollWidth <= it.clientWidth")

    phone = new_console(viewport={"width": 360, "height": 700}).open(crm.admin, page_of(crm.admin, LONG))
    press(phone.page, "Chat")
    fits = "it => [it, ...it.querySelectorAll('.thread')].every(part => part.scrollWidth <= part.clientWidth)"
    assert phone.chat.evaluate(fits)
    model.will(call("create_record", object=LONG, values={LONG: LONG}))
    phone.say(LONG)
    expect(phone.card).to_be_visible()
    assert phone.chat.evaluate(fits)
    expect(phone.chat.get_by_role("button", name="Send")).to_be_in_viewport(ratio=1)
