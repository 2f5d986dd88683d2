"""The table as a place to work in: its builders, views, selection and pickers, the record's page, and search."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import page_of, pick, press, preview_and_save


@pytest.fixture
def linked(console, linked_crm):
    return console.open(linked_crm.admin, page_of(linked_crm.admin, "Deals"))


@pytest.fixture
def parts(team):
    """Sixty parts, of which the even ones are made of steel. The first supplier supplies all but the last two."""
    rows = "".join(f"Part {number},{number},{'Wood' if number % 2 else 'Steel'}\n" for number in range(1, 61))
    team.admin.tool(
        "import_records", object="Parts", text=f"Name,Weight,Kind\n{rows}", types={"Kind": "select"}
    )
    team.admin.tool("import_records", object="Suppliers", text="Name,City\nAcme,Riyadh\nBolt,Jeddah\n")
    ends = {"source_object": "Suppliers", "target_object": "Parts"}
    team.admin.tool("create_relation", **ends, name="Parts", cardinality="many_to_many")
    supplied = [f"#{number}" for number in range(1, 59)]
    team.admin.tool("link_records", object="Suppliers", record="Acme", relation="Parts", add=supplied)
    return team


def references(console):
    return console.main.get_by_role("rowheader")


def add_filter(console, field, op):
    """Returns the control of the new condition's value."""
    press(console.main, "Filter")
    console.dialog.get_by_label("Field", exact=True).select_option(field)
    console.dialog.get_by_label("Comparison").select_option(op)
    return console.dialog.get_by_label("Value", exact=True)


def test_c1_c2_the_address_keeps_what_is_shown_and_an_export_takes_just_that(linked, new_console, linked_crm):
    company = add_filter(linked, "Company", "in")
    pick(company, "dune", "Dune Freight")
    pick(company, "cor", "Coral Market")
    press(linked.dialog, "Apply")
    press(linked.main, "Sort")
    linked.dialog.get_by_label("Field").select_option("Name")
    linked.dialog.get_by_label("Direction").select_option("desc")
    press(linked.dialog, "Apply")
    press(linked.main, "Columns")
    for name in ["Amount", "Close date", "Company", "Contact", "Owner"]:
        linked.dialog.get_by_role("checkbox", name=name, exact=True).click()
    press(linked.dialog, "Move Stage up")
    linked.page.keyboard.press("Enter")  # The button has kept the focus.
    press(linked.dialog, "Apply")
    expect(linked.dialog).to_have_count(0)
    expect(references(linked)).to_have_text(["#3", "#4", "#5", "#1"])
    linked.main.get_by_role("searchbox").fill("coral")
    expect(references(linked)).to_have_text(["#4", "#5"])

    pasted = new_console().open(linked_crm.admin, "#" + linked.page.url.partition("#")[2])
    expect(references(pasted)).to_have_text(["#4", "#5"])
    expect(pasted.main.get_by_role("columnheader")).to_have_text(["Stage", "Name", "Owner"])
    expect(pasted.main.get_by_role("searchbox")).to_have_value("coral")
    expect(pasted.main.locator(".chip")).to_have_text("Company is one of Dune Freight, Coral Market")
    press(pasted.main, "Export")
    with pasted.page.expect_download() as download:
        press(pasted.dialog, "Export")
    heading, first, second = download.value.path().read_text("utf-8-sig").splitlines()
    assert (heading, first) == ("Stage,Name,Owner", "Lead,Store rollout,sales")
    assert "Loyalty pilot" in second


def test_a_refused_filter_stays_in_its_form_and_a_broken_address_shows_the_table(console, crm):
    console.open(crm.admin, page_of(crm.admin, "Deals") + '?filters=[{"fie&sort=7&columns=["Gone"]')
    expect(references(console)).to_have_count(5)
    add_filter(console, "Amount", "gt").fill("lots")
    press(console.dialog, "Apply")
    expect(console.dialog.get_by_role("alert")).to_contain_text("lots")
    console.was_refused(422)


def test_c1_a_view_is_saved_shared_changed_renamed_and_deleted(deals, new_console, crm):
    def saved():
        return [
            (view["name"], view["type"], view["filters"]) for view in crm.viewer.tool("list_views")["views"]
        ]

    pick(add_filter(deals, "Owner", "eq"), "m", "Me")
    press(deals.dialog, "Apply")
    expect(references(deals)).to_have_count(3)
    press(deals.main, "Save as a view")
    deals.dialog.get_by_role("textbox", name="Name").fill("Mine?")
    deals.dialog.get_by_label("Type").select_option("kanban")
    deals.dialog.get_by_label("Visible to").select_option("shared")
    press(deals.dialog, "Save")
    expect(deals.main.locator(".lane li")).to_have_count(3)
    assert saved() == [("Mine?", "kanban", [{"field": "Owner", "op": "eq", "value": "me"}])]

    rep = new_console().open(crm.sales, "#" + deals.page.url.partition("#")[2])
    expect(rep.main.locator(".lane li")).to_have_count(2)
    expect(rep.main.get_by_role("button", name="this view")).to_have_count(0)

    press(deals.main, "Remove this condition")
    expect(deals.main.locator(".lane li")).to_have_count(5)
    press(deals.main, "Save changes")
    expect(deals.main.get_by_role("button", name="Reset")).to_have_count(0)
    press(deals.main, "Rename this view")
    deals.dialog.get_by_label("Name").fill("Board")
    press(deals.dialog, "Save")
    expect(deals.main.get_by_role("link", name="Board")).to_have_attribute("aria-current", "page")
    assert saved() == [("Board", "kanban", [])]
    press(deals.main, "Delete this view")
    press(deals.dialog, "Delete")
    expect(references(deals)).to_have_count(5)
    assert saved() == []


def test_c1_selected_rows_are_assigned_and_updated_after_a_preview_and_it_is_undone(deals, crm):
    def save(previewed):
        preview_and_save(deals, previewed)
        expect(deals.main.locator(".bulk-bar")).to_be_hidden()

    def owners():
        return [row["owner"] for row in crm.admin.tool("query_data", object="Deals")["records"]]

    deals.main.get_by_label("Select #1").click()
    deals.main.get_by_label("Select #3").click(modifiers=["Shift"])
    press(deals.main, "Assign")
    pick(deals.dialog.get_by_role("combobox"), "view", "viewer")
    save("3 records affected")
    assert owners() == ["viewer"] * 3 + ["sales"] * 2

    before = crm.admin.values("Deals")
    deals.main.get_by_label("Select all on this page").click()
    press(deals.main, "Update")
    deals.dialog.get_by_role("combobox", name="Field").select_option("Stage")
    press(deals.dialog, "Preview")
    expect(deals.dialog.locator(".form-preview")).to_be_visible()
    deals.dialog.get_by_role("combobox", name="Value").select_option("Lost")
    expect(deals.dialog.locator(".form-preview")).to_have_count(0)
    save("5 records affected")
    expect(deals.row("Lost")).to_have_count(5)
    press(deals.page.locator(".toasts"), "Undo")
    press(deals.dialog, "Undo")
    expect(deals.row("Lost")).to_have_count(0)
    assert crm.admin.values("Deals") == before


def test_c1_a_to_many_cell_changes_only_the_links_that_were_touched(console, parts):
    acme = {"object": "Suppliers", "record": "Acme"}
    console.open(parts.admin, page_of(parts.admin, "Suppliers"))
    press(console.row("Acme"), "Set Parts")
    parts.admin.tool("link_records", **acme, relation="Parts", add=["Part 59"], remove=["Part 1"])
    box = console.main.get_by_role("combobox", name="Parts")
    pick(box, "part 60", "Part 60")
    press(console.main, "Remove Part 2")
    expect(box).to_be_focused()
    box.press("Enter")
    expect(console.row("Acme").locator("a.badge").first).to_have_text("Part 3")
    assert parts.admin.tool("get_record", **acme)["links"]["Parts"]["total"] == 58


def test_c1_a_link_and_an_owner_are_picked_by_keyboard_on_the_records_page(linked, linked_crm):
    keys = linked.page.keyboard
    linked.go("Open #1")
    expect(linked.page).to_have_url(re.compile(r"/records/1$"))
    linked.main.get_by_role("button", name="Set Company").press("Enter")
    box = linked.main.get_by_role("combobox", name="Company")
    expect(linked.main.get_by_role("option")).to_have_count(3)
    keys.press("Escape")
    expect(box).to_have_attribute("aria-expanded", "false")
    keys.type("oasis\n")  # Enter comes before the answer
    expect(linked.main.locator(".facts").get_by_role("link").first).to_have_text("Oasis Clinics")
    expect(linked.main.get_by_role("button", name="Set Company")).to_be_focused()

    linked.main.locator("dt:has(:text-is('Owner')) + dd").get_by_role("button").press("Enter")
    options = linked.main.get_by_role("option")
    expect(options).to_have_count(3)
    keys.press("ArrowUp")
    expect(options.last).to_have_attribute("aria-selected", "true")
    assert linked.main.get_by_role("combobox").get_attribute(
        "aria-activedescendant"
    ) == options.last.get_attribute("id")
    chosen = options.last.locator("bdi").first.inner_text()
    keys.press("Enter")
    expect(linked.main.locator(".history summary").first).to_contain_text(f"to {chosen}")
    assert linked_crm.admin.tool("get_record", object="Deals", record="#1")["owner"] == chosen


def test_a_records_page_pages_links_and_unlinks_its_related_records(console, parts):
    console.open(parts.admin, page_of(parts.admin, "Suppliers") + "/records/1")
    related = console.main.get_by_role("region", name="Parts")
    expect(related).to_contain_text("1–10 of 58")
    press(related, "Next page")
    press(related, "Unlink Part 11")
    expect(related).to_contain_text("11–20 of 57")
    press(related, "Link records")
    pick(console.dialog.get_by_role("combobox"), "#60", "Part 60")
    press(console.dialog, "Save")
    expect(related).to_contain_text("11–20 of 58")
    console.go("Part 12")
    expect(console.main.get_by_role("region", name="Suppliers")).to_contain_text("Acme")
    press(console.main, "Delete")
    press(console.dialog, "Delete")
    expect(console.main).to_contain_text("1–50 of 59")
    console.page.go_back()
    expect(related).to_contain_text("of 57")


def test_c2_one_search_opens_any_record_that_the_person_may_read(linked, new_console, linked_crm):
    expect(references(linked)).to_have_count(5)
    linked.page.keyboard.press("Control+k")
    linked.page.keyboard.type("dune")
    options = linked.dialog.get_by_role("option")
    expect(options).to_have_text(
        [re.compile(name) for name in ["^Dune", "^Layla", "Company: Dune", "Company: Dune"]]
    )
    linked.page.keyboard.press("ArrowDown")
    linked.page.keyboard.press("Enter")
    expect(linked.main.locator("h1")).to_have_text("Layla Hassan #1")

    rep = new_console().open(linked_crm.sales)
    press(rep.page, "Search")
    rep.page.keyboard.type("dune")
    expect(rep.dialog.get_by_role("status")).to_have_text("Nothing was found")


def test_c7_the_next_page_opens_at_its_top_and_a_new_record_is_shown(console, parts):
    console.open(parts.admin, page_of(parts.admin, "Parts"))
    console.page.set_viewport_size({"width": 1360, "height": 500})
    console.row("Part 50").scroll_into_view_if_needed()
    press(console.main, "Next page")
    expect(console.row("Part 51")).to_be_in_viewport()
    assert console.main.locator(".scrolls").evaluate("it => it.scrollTop") == 0
    press(console.main, "Previous page")
    console.row("Part 50").scroll_into_view_if_needed()

    press(console.main, "New record")
    console.dialog.get_by_label("Name").fill("Gasket")
    pick(console.dialog.get_by_role("combobox", name="Suppliers"), "bolt", "Bolt")
    pick(console.dialog.get_by_role("combobox", name="Owner"), "view", "viewer")
    press(console.dialog, "Save")
    expect(console.row("Gasket").filter(has_text="Bolt")).to_be_in_viewport()
    assert parts.admin.tool("get_record", object="Parts", record="Gasket")["owner"] == "viewer"


def test_c7_a_slow_click_after_an_edit_is_not_lost(deals, crm):
    press(deals.row("#1"), "Fleet tracking")
    deals.page.keyboard.type(" of a name so long that its column has to widen")
    deals.row("#2").get_by_role("button", name="45,000.00 SAR").hover()
    with deals.page.expect_request_finished(lambda request: "/tools/update_record" in request.url):
        deals.page.mouse.down()
    deals.page.wait_for_timeout(500)  # a redraw would come now, between the press and the release
    deals.page.mouse.up()
    expect(deals.row("#1")).to_contain_text("has to widen")
    expect(deals.row("#2").get_by_role("textbox", name="Amount")).to_be_focused()


def test_a_redraw_that_waits_for_a_click_does_not_undo_the_link_that_it_followed(deals, crm):
    deals.main.get_by_role("link", name="Open #1").hover()
    deals.page.mouse.down()
    crm.admin.tool("create_record", object="Deals", values={"Name": "Depot"})
    # A press holds news back for a second, and then the redraw waits for its release.
    deals.page.wait_for_timeout(1800)
    deals.page.mouse.up()
    expect(deals.main.get_by_role("heading", level=1)).to_contain_text("Fleet tracking")


def test_c7_a_refusal_outlasts_the_next_save(deals):
    press(deals.row("#1"), "120,000.00 SAR")
    deals.main.get_by_role("textbox").fill("lots")
    press(deals.row("#4"), "Store rollout")
    deals.page.keyboard.type("!\n")
    expect(deals.page.locator(".toast")).to_have_text([re.compile("lots"), re.compile("Saved")])
    expect(deals.row("#1").get_by_role("textbox")).to_have_value("lots")
    deals.was_refused(422)


def test_a_redraw_keeps_typing_selection_and_scroll_and_follows_a_renamed_field(console, parts):
    shape = (
        '?filters=[{"field":"Kind","op":"eq","value":"Steel"}]&sort=[{"field":"Weight","direction":"asc"}]'
    )
    console.open(parts.admin, page_of(parts.admin, "Parts") + shape)
    console.main.get_by_label("Select #58").click()
    held = []
    console.page.route("**/tools/update_record?*", lambda route: held.append(route), times=1)
    press(console.row("#56"), "Part 56")
    console.page.keyboard.type("a")
    with console.page.expect_request("**/tools/update_record?*"):
        press(console.row("#60"), "Part 60")
    console.main.get_by_role("textbox").last.fill("Half")

    parts.admin.tool("update_record", object="Parts", record="#60", values={"Kind": "Wood"})
    parts.admin.tool("update_field", object="Parts", field="Kind", name="Material")
    held[0].continue_()
    expect(console.main).to_contain_text("1–29 of 29")
    expect(console.main.locator(".chip")).to_have_text("Material is Steel")
    expect(console.main.get_by_label("Select #58")).to_be_checked()
    expect(console.row("#58")).to_be_in_viewport()
    console.page.keyboard.type(" typed\n")
    expect(console.row("#60")).to_have_count(0)
    assert parts.admin.tool("get_record", object="Parts", record="#60")["values"]["Name"] == "Half typed"


def test_c10_long_names_stay_inside_their_lane(console, team):
    long = "W" * 90
    fields = [
        {"name": "Name", "type": "text"},
        *({"name": name, "type": "select", "options": [long]} for name in "AB"),
    ]
    team.admin.tool("create_object", name="Parts", fields=fields)
    team.admin.tool("create_record", object="Parts", values=dict.fromkeys(["Name", "A", "B"], long))
    team.admin.tool("create_view", object="Parts", name="Board", type="kanban", group_by="A")
    console.open(team.admin, page_of(team.admin, "Parts") + "/views/Board")
    for part in [".lane", ".lane li"]:
        assert console.main.locator(part).evaluate("it => it.scrollWidth - it.clientWidth") == 0


def test_the_first_page_of_a_view_is_asked_for_once(console, crm):
    crm.admin.tool("create_view", object="Deals", name="Owners", columns=["Name", "Created by"])
    sent = []
    console.page.on("request", lambda request: sent.append(request.url + (request.post_data or "")))
    console.open(crm.admin, page_of(crm.admin, "Deals") + "/views/Owners")
    expect(console.row("#1").get_by_role("cell")).to_have_text(["Fleet tracking", "admin"])
    assert "".join(sent).count("query_data") == 1


def test_a_move_that_makes_a_field_required_asks_for_it_and_saves_both_as_one_change(console, crm):
    lost = [{"field": "Stage", "op": "eq", "value": "Lost"}]
    crm.admin.tool("create_field", object="Deals", name="Reason", type="text", required_when=lost)
    crm.admin.tool("create_view", object="Deals", name="Board", type="kanban", group_by="Stage")
    console.open(crm.admin, f"{page_of(crm.admin, 'Deals')}/views/Board")
    move = console.main.get_by_role("region", name="Lead").get_by_label("Move to")

    move.select_option("Lost")
    press(console.dialog, "Cancel")
    expect(move).to_have_value("Lead")

    move.select_option("Lost")
    console.dialog.get_by_label("Reason").fill("Price")
    press(console.dialog, "Save")
    expect(console.main.get_by_role("region", name="Lost")).to_contain_text("Store rollout")
    [change] = crm.admin.tool("get_change_history", limit=1)["changes"]
    assert {one["field"]: one["after"] for one in change["differences"]} == {
        "Stage": "Lost",
        "Reason": "Price",
    }
    console.was_refused(422)


def test_c7_back_and_a_reload_return_to_the_same_page_with_its_ticks(console, parts):
    console.open(parts.admin, page_of(parts.admin, "Parts"))
    console.main.get_by_label("Select #6", exact=True).click()
    press(console.main, "Next page")
    console.main.get_by_label("Select #55").click()
    console.go("Open #55")
    expect(console.main.get_by_role("heading", level=1)).to_contain_text("Part 55")
    for comeback in (console.page.go_back, console.page.reload):
        comeback()
        expect(console.main.get_by_label("Select #55")).to_be_checked()
        expect(console.main.locator(".bulk-bar")).to_contain_text("2 records selected")


def test_c3_a_row_that_was_deleted_under_its_editor_goes_when_that_closes(deals, crm):
    press(deals.row("#1"), "Fleet tracking")
    crm.admin.tool("delete_record", object="Deals", record="#1")
    expect(deals.main.locator(".pager")).to_contain_text("1–4 of 4")
    expect(references(deals)).to_have_count(5)
    deals.page.keyboard.press("Escape")
    expect(references(deals)).to_have_count(4)


def test_c3_a_filter_a_view_and_an_open_form_follow_a_colleagues_renames(console, crm):
    admin, deals = crm.admin, {"object": "Deals"}
    admin.tool("create_view", **deals, name="Mine")
    lead = '?filters=[{"field":"Stage","op":"eq","value":"Lead"}]'
    console.open(admin, f"{page_of(admin, 'Deals')}/views/Mine{lead}")
    expect(references(console)).to_have_text(["#4"])

    admin.tool("update_field_options", **deals, field="Stage", rename={"Lead": "New"})
    expect(console.main.locator(".chip")).to_have_text("Stage is New")
    admin.tool("update_view", **deals, view="Mine", name="Ours")
    expect(console.page).to_have_url(re.compile(r"/views/Ours\?filters=.*New"))

    press(console.main, "New record")
    console.dialog.get_by_label("Name").fill("Port survey")
    console.dialog.get_by_label("Amount").fill("7")
    admin.tool("update_field", **deals, field="Amount", name="Value")
    expect(console.page.locator("thead")).to_contain_text("Value")
    press(console.dialog, "Save")
    expect(console.row("Port survey")).to_contain_text("7.00")

    admin.tool("delete_field", **deals, field="Stage")
    press(console.main, "Remove the filters")
    expect(references(console)).to_have_count(6)
    console.faults.clear()  # whether the refused read went alone, and so was logged, depends on timing


def test_c3_a_refusal_stays_behind_on_its_page(deals):
    press(deals.row("#1"), "120,000.00 SAR")
    deals.main.locator(".editor input").fill("lots")
    deals.main.get_by_role("searchbox").click()
    expect(deals.page.locator(".toast.danger")).to_be_visible()
    deals.go("Contacts")
    expect(deals.main.get_by_role("heading", level=1)).to_have_text("Contacts")
    assert deals.page.locator(".toast.danger").count() == 0
    deals.was_refused(422)
