from playwright.sync_api import expect

from tests.support.browser import press


def test_c9_a_new_member_has_no_role_until_one_is_chosen_and_no_lookalike(console, team):
    console.open(team.admin, "#/people")
    press(console.main, "New member")
    role = console.dialog.get_by_role("combobox", name="Role")
    console.dialog.get_by_label("User id").fill("Sales")
    console.dialog.get_by_role("textbox", name="Name", exact=True).fill("Noor")
    press(console.dialog, "Save")
    expect(role).to_have_js_property("validationMessage", "Choose one.")
    role.select_option("sales")
    press(console.dialog, "Save")
    expect(console.dialog.get_by_role("alert")).to_have_text(
        "sales already exists, and Sales differs from it only in case."
    )
    console.dialog.get_by_label("User id").fill("noor")
    press(console.dialog, "Save")
    expect(console.row("Noor")).to_contain_text("sales")

    press(console.main, "New role")
    console.dialog.get_by_role("textbox").fill("ADMIN")
    press(console.dialog, "Save")
    expect(console.dialog.get_by_role("alert")).to_contain_text("only in case")
    console.was_refused(409)


def test_c9_the_roles_table_spells_out_its_exceptions_and_keeps_edit_in_view(new_console, crm):
    crm.admin.put(
        "/roles/regional auditor of the western province",
        levels={"read": "all"},
        object_levels={"Salaries": {}, "Deals": {"read": "default", "update": "own"}},
        field_levels={"Deals": {"Amount": "none"}},
    )
    console = new_console(viewport={"width": 1180, "height": 900}).open(crm.admin, "#/people")
    row = console.row("regional auditor")
    expect(row).to_contain_text("Salaries: No access")
    expect(row).to_contain_text("Deals: Update (Own), Amount (Hidden)")
    expect(row.get_by_role("button", name="Edit")).to_be_in_viewport(ratio=1)


def test_c9_two_members_are_not_given_one_email(console, team):
    team.member("sales", email="sales@example.com")
    console.open(team.admin, "#/people")
    press(console.main.get_by_role("table").first, "Edit viewer")
    console.dialog.get_by_label("Email", exact=True).fill("Sales@example.com")
    press(console.dialog, "Save")
    expect(console.dialog.get_by_role("alert")).to_have_text("sales already has this email.")
