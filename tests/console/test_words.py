"""People get words, in their own language, where a program or a model gets codes."""

import re

from playwright.sync_api import expect

from countersign.automations import triggers
from tests.support import background
from tests.support.automations import add_trigger, set_deal, started
from tests.support.browser import Line, page_of, press
from tests.support.model import call


def test_c5_a_right_that_was_taken_away_is_named_in_words(console, crm):
    crm.admin.tool("create_field", object="Deals", name="Note", type="text")
    line = Line(console.page)
    console.open(crm.member("second", role="admin"), "#/activity/user?search=note")
    expect(console.main.get_by_role("button", name="Undo")).to_be_visible()
    line.cut()  # or the page would hear of it, and take the button away
    crm.member("second", role="viewer")
    press(console.main, "Undo")
    expect(console.page.locator(".toast")).to_have_text("Your role may not change objects and fields.")
    console.was_refused(403)


def test_c5_bad_input_is_named_as_the_form_names_it(console, team):
    console.open(team.admin, "#/people")
    press(console.main.get_by_role("table").first, "Edit viewer")
    console.dialog.get_by_role("textbox", name="Name", exact=True).fill("x" * 201)
    press(console.dialog, "Save")
    expect(console.dialog.get_by_role("alert")).to_have_text("Name: Use at most 200 characters.")
    console.was_refused(422)


def test_c5_why_shows_an_automations_goal_and_record_without_its_note(model, console, crm):
    add_trigger(crm.admin)
    set_deal(crm.admin, Stage="Won")
    triggers.fire()
    model.will(call("create_record", object="Contacts", values={"Name": "Ada"}))
    crm.admin.approve(background.work(crm, started(crm)[0]["id"])["turn"])
    console.open(crm.admin, "#/activity/ai")
    press(console.main, "Why?")
    expect(console.dialog.locator("blockquote")).to_have_text("Add a contact Deals#1Fleet tracking")


def test_c5_c6_an_english_change_is_undone_and_refused_in_arabic_laid_out_right_to_left(new_console, crm):
    def latin_words(part):
        return set(re.findall("[A-Za-z_]+", part.inner_text()))

    set_deal(crm.admin, Amount=1)
    set_deal(crm.admin, Amount=2)
    crm.admin.tool("change_field_type", object="Companies", field="City", type="long_text")
    console = new_console(locale="ar").open(crm.admin, "#/activity")
    undo = console.main.get_by_role("button", name="تراجع")
    undo.first.click()
    expect(console.dialog.locator("h2 bdi")).to_have_css("direction", "rtl")
    assert latin_words(console.dialog) == {"City", "Companies"}
    console.page.keyboard.press("Escape")

    undo.nth(2).click()
    toast = console.page.locator(".toast.danger")
    expect(toast).to_have_css("direction", "rtl")
    assert latin_words(toast) == {"Fleet", "tracking", "Amount", "Deals"}
    console.was_refused(409)


def test_c6_a_command_with_english_values_gets_an_arabic_card(model, new_console, crm):
    console = new_console(locale="ar").open(crm.admin, page_of(crm.admin, "Deals"))
    model.will(call("create_record", object="Deals", values={"Name": "new port survey"}), "تم")
    console.say("new port survey أضفها")
    expect(console.card).to_contain_text("إنشاء")
    press(console.card, "موافقة")
    expect(console.receipt).to_contain_text("إنشاء")


def test_c6_a_background_card_and_the_history_of_links_and_fields_are_in_arabic(
    model, new_console, linked_crm
):
    admin = linked_crm.admin
    model.will(call("create_record", object="Deals", values={"Name": "Port survey"}))
    background.run(linked_crm)
    admin.tool("update_record", object="Deals", record="#1", values={"Company": "Coral Market"})
    admin.tool("update_field", object="Deals", field="Amount", name="Value")
    console = new_console(locale="ar").open(admin, "#/inbox")
    expect(console.main.locator(".card")).to_contain_text("إنشاء")

    console.open(path="#/activity")
    rename, link = (console.main.locator(".gist").nth(index) for index in (0, 1))
    expect(rename.locator("bdi").first).to_have_css("direction", "rtl")
    expect(link).to_contain_text("للسجل")
    expect(link).not_to_contain_text("→")
    console.open(path=f"{page_of(admin, 'Deals')}/records/1")
    expect(console.main.locator(".gist").first).to_contain_text("للسجل")
