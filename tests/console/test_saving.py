"""Nothing that a person types, or that a colleague has saved, is lost without a word."""

import re

from playwright.sync_api import expect

from tests.support.browser import Line, page_of, pick, press

LONG = "12345678901234567890.123456789012345678"
TAGS = ["Hot", "Renewal", "VIP", "Big, slow", "null"]
# type: (the value at first, what is then entered, what that stores)
VALUES = {
    "text": ("مؤسسة الأمل", "شركة النخيل (2)", "شركة النخيل (2)"),
    "long_text": ("One\r\n\r\nTwo", "سطر\n\n  Two", "سطر\n\n  Two"),
    "number": (LONG, f"-{LONG}", f"-{LONG}"),
    "currency": ("0.125", "9007199254740993.1", "9007199254740993.10"),
    "percent": ("0", "١٢٫٥", "12.5"),
    "boolean": (True, "No", False),
    "date": ("0027-03-25", "2028-02-29", "2028-02-29"),
    "datetime": ("2026-11-01T01:30:15.250000-08:00", "2026-11-01T01:45:09", "2026-11-01T01:45:09-08:00"),
    "select": ("Big, slow", "null", "null"),
    "multi_select": (["Hot", "Renewal", "Big, slow"], "VIP", ["Hot", "Renewal", "VIP", "Big, slow"]),
    "email": ("A@b.example", "c+d@e.example", "c+d@e.example"),
    "phone": ("+966500000001", "050 000 0002", "+966500000002"),
    "url": ("https://a.example/?q=a,b", "b.example/م", "https://b.example/م"),
}


def writes_of(console):
    """The list fills with the body of each update that the console sends."""
    sent = []
    console.page.on("request", lambda one: "/tools/update_" in one.url and sent.append(one.post_data_json))
    return sent


def cell(console, record, index):
    return console.row(record).get_by_role("cell").nth(index)


def edit(place):
    place.locator("button.cell:not([aria-busy])").click()
    return place.locator("input, select, textarea").first


def colleague_sets(crm, record, **values):
    crm.admin.tool("update_record", object="Deals", record=record, values=values)


def test_p8_each_types_editor_round_trips_its_values_and_writes_nothing_unasked(new_console, team):
    admin = team.member("admin", time_zone="America/Los_Angeles")
    fields = [{"name": kind, "type": kind, "options": TAGS if "select" in kind else None} for kind in VALUES]
    admin.tool("create_object", name="Parts", fields=[{"name": "Name", "type": "text"}, *fields])
    first = {"Name": "Full"} | {kind: value for kind, (value, _, _) in VALUES.items()}
    admin.tool("create_record", object="Parts", values=first)
    admin.tool("create_record", object="Parts", values={"Name": "Empty"})
    console = new_console(timezone_id="Asia/Tokyo").open(admin)
    sent = writes_of(console)

    edit(cell(console, "#1", 10))
    expect(cell(console, "#1", 10).locator(":checked")).to_have_count(3)
    console.page.keyboard.press("Enter")
    for index in range(1, len(VALUES) + 1):
        edit(cell(console, "#1", index)).press("Enter")
    console.go("Open #2")
    press(console.main, "Edit")
    expect(console.dialog.get_by_label("select", exact=True)).to_have_value("")
    press(console.dialog, "Save")
    expect(console.page.get_by_role("dialog")).to_have_count(0)
    console.page.go_back()
    assert (sent, admin.values("Parts")[0]) == ([], first)

    def fill_in(entries):
        press(console.main, "Edit")
        for kind, entry in entries.items():
            control = console.dialog.get_by_label(kind, exact=True)
            if kind == "multi_select":
                for name in entry:
                    control.get_by_label(name).click()
            elif kind in ("boolean", "select"):
                control.select_option(label=entry or "—")
            else:
                control.fill(entry)
        press(console.dialog, "Save")
        expect(console.page.get_by_role("dialog")).to_have_count(0)
        return admin.values("Parts")[0]

    console.go("Open #1")
    entered = {kind: entry for kind, (_, entry, _) in VALUES.items()} | {"multi_select": ["VIP"]}
    stored = {kind: value for kind, (_, _, value) in VALUES.items()}
    assert fill_in(entered) == {"Name": "Full", **stored}
    expect(console.main.locator("dl")).to_contain_text("شركة النخيل (2)")
    emptied = dict.fromkeys(VALUES, "") | {"multi_select": stored["multi_select"]}
    assert fill_in(emptied) == {"Name": "Full", **dict.fromkeys(VALUES)}


def test_p9_a_date_that_is_impossible_unfinished_or_of_a_short_year_is_an_error(console, crm):
    colleague_sets(crm, "#2", **{"Close date": None})
    before = crm.admin.values("Deals")
    console.open(crm.admin, page_of(crm.admin, "Deals"))
    sent = writes_of(console)
    for record, keys in [("#1", "02302027"), ("#1", "032527"), ("#2", "03")]:
        place = cell(console, record, 3)
        edit(place)
        console.page.keyboard.type(f"{keys}\n")
        expect(place.get_by_role("alert")).to_contain_text("four-digit year")
        console.page.keyboard.press("Escape")

    console.go("Open #1")
    press(console.main, "Edit")
    date = console.dialog.get_by_label("Close date")
    date.press_sequentially("032527")
    press(console.dialog, "Save")
    assert "four-digit year" in date.evaluate("(input) => input.validationMessage")
    assert (sent, crm.admin.values("Deals")) == ([], before)


def test_p7_the_second_to_save_a_cell_a_form_or_a_card_chooses_between_both_values(console, crm):
    ends = {"source_object": "Deals", "target_object": "Companies"}
    crm.admin.tool("create_relation", **ends, cardinality="many_to_one", name="Company")
    crm.admin.tool("create_view", object="Deals", name="Pipeline", type="kanban", group_by="Stage")
    line = Line(console.page)
    console.open(crm.admin, page_of(crm.admin, "Deals"))
    conflict = console.page.get_by_role("dialog", name="Someone else changed this first")

    amount = edit(cell(console, "#1", 1))
    colleague_sets(crm, "#1", Amount=5, Stage="Won")
    amount.fill("6")
    amount.press("Enter")
    expect(conflict.locator("tbody td")).to_have_text(["5.00 SAR", "6 SAR"])
    press(conflict, "Cancel")
    expect(console.main.get_by_role("alert")).to_have_text("Not saved: someone else changed this first.")
    expect(amount).to_have_value("6")
    amount.press("Enter")
    press(conflict, "Save mine")
    expect(console.row("#1")).to_contain_text("6.00 SARWon")

    console.go("Open #2")
    press(console.main, "Edit")
    colleague_sets(crm, "#2", Name="Theirs", Company="Oasis Clinics", Stage="Lost")
    for label, text in {"Name": "Mine", "Amount": "7"}.items():
        console.dialog.get_by_label(label, exact=True).fill(text)
    pick(console.dialog.get_by_role("combobox", name="Company"), "dune", "Dune Freight")
    press(console.dialog, "Save")
    expect(conflict.locator("tbody td")).to_have_text(["Theirs", "Mine", "Oasis Clinics", "Dune Freight"])
    press(conflict, "Keep theirs")
    expect(console.main.locator("dl")).to_contain_text("NameTheirsAmount7.00 SARStageLost")
    expect(console.main.locator("dl")).to_contain_text("Oasis Clinics")
    console.page.go_back()

    console.go("Pipeline")
    lead, won = (console.main.get_by_role("region", name=name) for name in ("Lead", "Won"))
    expect(lead).to_contain_text("Store rollout")
    line.cut()  # or the card would follow the colleague before it could be moved
    colleague_sets(crm, "#4", Stage="Won")
    lead.get_by_label("Move to").select_option("Proposal")
    expect(conflict.locator("tbody td")).to_have_text(["Won", "Proposal"])
    press(conflict, "Keep theirs")
    expect(won).to_contain_text("Store rollout")
    console.was_refused(409)


def test_p7_r5_forms_send_only_what_changed_and_default_stays_default(console, crm):
    def save():
        press(console.dialog, "Save")
        expect(console.page.get_by_role("dialog")).to_have_count(0)

    def save_and_choose(choice, both):
        press(console.dialog, "Save")
        expect(console.dialog.locator(".conflict tbody td")).to_have_text(both)
        press(console.dialog, choice)
        expect(console.page.get_by_role("dialog")).to_have_count(0)

    console.open(crm.admin, "#/people")
    members, roles = console.main.get_by_role("table").first, console.main.get_by_role("table").last
    press(members, "Edit sales")
    crm.admin.put("/members/sales", status="suspended", role="viewer")
    console.dialog.get_by_label("Name").fill("Sara")
    console.dialog.get_by_label("Role").select_option("admin")
    save_and_choose("Keep theirs", ["viewer", "admin"])
    expect(console.row("Sara")).to_contain_text("viewerSuspended")

    press(roles, "Edit viewer")
    crm.admin.put("/roles/viewer", permissions=["agent.manage"], levels={"read": "all"})
    console.dialog.get_by_label("Deals: Update").select_option("own")
    save()
    expect(roles.get_by_role("row").filter(has_text="viewer")).to_contain_text("Deals: Update (Own)2 of 9")
    press(roles, "Edit viewer")
    expect(console.dialog.get_by_label("Deals: Read")).to_have_value("default")
    console.dialog.get_by_label("Default: Read").select_option("own")
    crm.admin.send("PATCH", "/roles/viewer", json={"levels": {"read": "none"}})
    save_and_choose("Save mine", ["None", "Own"])
    assert crm.viewer.values("Deals") == []

    console.open(path=f"{page_of(crm.admin, 'Deals')}/fields")
    press(console.main, "Edit Amount")
    crm.admin.tool("update_field", object="Deals", field="Amount", name="Value", required=True)
    console.dialog.get_by_label("Unique").check()
    console.dialog.get_by_label("Name").fill("Price")
    press(console.dialog, "Preview")
    expect(console.dialog.locator(".conflict tbody td")).to_have_text(["Value", "Price"])
    press(console.dialog, "Keep theirs")
    save()
    expect(console.row("Value").locator(".badge")).to_have_text(["Required", "Unique", "SAR"])


def test_p10_a_save_whose_answer_is_lost_is_made_once_and_a_refused_one_keeps_its_text(deals, crm):
    def lose_the_answer(route):
        route.fetch()
        route.fulfill(status=503, json={"message": "Service Unavailable"})

    deals.page.route(re.compile(r"/tools/create_record\?(?!.*dry_run=true)"), lose_the_answer, times=1)
    press(deals.main, "New record")
    name = deals.dialog.get_by_label("Name")
    for text, error in [("Twin", "Service Unavailable"), ("Twins", "earlier save went through")]:
        name.fill(text)
        press(deals.dialog, "Save")
        expect(deals.dialog.get_by_role("alert").last).to_contain_text(error)
    name.fill("Twin")
    press(deals.dialog, "Save")
    expect(deals.page.get_by_role("dialog")).to_have_count(0)
    expect(deals.main).to_contain_text("1–6 of 6")
    press(deals.main, "New record")
    name.fill("Twin")
    press(deals.dialog, "Save")
    expect(deals.dialog).to_contain_text("Save again")
    press(deals.dialog, "Save")
    expect(deals.main).to_contain_text("1–7 of 7")

    busy = {"error": {"code": "busy", "message": "An import is running in Deals."}}
    deals.page.route("**/tools/update_record?*", lambda route: route.fulfill(status=409, json=busy), times=1)
    refused, other = cell(deals, "#1", 0), cell(deals, "#2", 0)
    edit(refused).fill("Kept")
    edit(other).fill("Saved meanwhile")
    deals.page.keyboard.press("Enter")
    expect(other).to_have_text("Saved meanwhile")
    expect(refused.get_by_role("alert")).to_have_text("An import is running in Deals.")
    refused.locator("input").press("Enter")
    expect(refused).to_have_text("Kept")
    deals.was_refused(409)
    deals.was_refused(503)
