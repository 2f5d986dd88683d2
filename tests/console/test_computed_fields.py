"""The field form's formulas, rollups and rules."""

from playwright.sync_api import expect

from tests.support.browser import page_of, press, preview_and_save
from tests.support.computed import field, formula


def new_field(console, person, of, name, kind):
    console.open(person, page_of(person, of) + "/fields")
    press(console.main, "New field")
    console.dialog.get_by_label("Name").fill(name)
    console.dialog.get_by_label("Type").select_option(label=kind)
    return console.dialog


def test_a_formula_is_previewed_and_then_shown_as_its_result(new_console, crm):
    console = new_console()
    form = new_field(console, crm.admin, "Deals", "Tax", "Formula")
    press(form, "Amount")
    console.page.keyboard.type(" *")
    press(form, "Preview")
    expect(form.get_by_role("alert")).to_contain_text("character 11")
    console.was_refused(422)
    form.get_by_label("Formula").last.fill("{Amount} * 15%")
    preview_and_save(console, "18,000.00 SAR")
    console.go("All records")
    expect(console.row("Fleet tracking")).to_contain_text("18,000.00 SAR")
    press(console.main, "New record")
    expect(console.dialog).not_to_contain_text("Tax")


def test_a_rollup_with_a_condition(new_console, linked_crm):
    console = new_console()
    form = new_field(console, linked_crm.admin, "Companies", "Won", "Rollup")
    form.get_by_role("combobox", name="Relation").select_option("Deals")
    form.get_by_role("combobox", name="Figure").select_option("sum")
    expect(form.get_by_role("combobox", name="Field")).to_have_value("Amount")
    press(form, "Add a condition")
    condition = form.locator(".condition")
    condition.get_by_label("Field").select_option("Stage")
    condition.get_by_label("Value").select_option("Won")
    preview_and_save(console, "18,500.00 SAR")
    expect(console.row("Won")).to_contain_text("sum of Deals.Amount where Stage = Won")


def test_rules_are_set_and_removed_and_a_formula_is_edited(new_console, crm):
    formula(crm, "Tax", "{Amount} * 15%")
    console = new_console().open(crm.admin, page_of(crm.admin, "Deals") + "/fields")
    press(console.main, "Edit Amount")
    console.dialog.get_by_text("Default and rules").click()
    console.dialog.get_by_label("Minimum").fill("10000")
    preview_and_save(console, "do not meet this now: 1")
    expect(console.main).to_contain_text("At least")
    press(console.main, "Edit Amount")
    console.dialog.get_by_label("Minimum").fill("")
    preview_and_save(console, "10000")
    assert "min" not in field(crm.admin, "Amount")
    press(console.main, "Edit Tax")
    console.dialog.get_by_label("Formula").fill("{Amount} * 5%")
    preview_and_save(console, "6,000.00 SAR")
