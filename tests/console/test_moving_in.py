"""The import wizard, files in the chat, and duplicates."""

import pytest
from playwright.sync_api import expect

from tests.support import crm_exports
from tests.support.browser import page_of, press
from tests.support.tables import linked, load


def choose(within, files):
    chosen = [{"name": name, "mimeType": "text/csv", "buffer": content} for name, content in files.items()]
    within.locator("input[type=file]").set_input_files(chosen)


def move_in(console, team, export, affected):
    console.open(team.admin, "#/import")
    choose(console.main, crm_exports.files(export, team))
    expect(console.dialog).to_contain_text(f"{affected} records affected")


def owner(team, object_name, record):
    return team.admin.tool("get_record", object=object_name, record=record)["owner"]


def test_hubspots_files_go_in_with_links_and_owners_and_come_out_with_undo(console, team):
    move_in(console, team, crm_exports.HUBSPOT, 5)
    console.dialog.get_by_label("Former Colleague").select_option(label="viewer")
    console.dialog.get_by_label("Type of Lead Status").select_option(label="Text")
    press(console.dialog, "Import")

    expect(console.main).to_contain_text("Harbor Foods East")
    assert linked(team.admin, "Deals", "#1") == {
        "Contact": ["Zoë Marín", "هدى القحطاني"],
        "Company": ["Harbor Foods"],
    }
    assert [owner(team, "Contacts", record) for record in ("#1", "#2")] == ["sales", "viewer"]
    assert team.admin.tool("get_record", object="Contacts", record="#1")["created_at"].startswith(
        "2024-03-05T10:15"
    )
    assert team.admin.tool("get_object_fields", object="Contacts")["fields"][-1]["type"] == "text"
    console.go("Inbox")
    press(console.page.locator(".toasts"), "Undo")
    press(console.dialog, "Undo")
    expect(console.page.get_by_role("link", name="Deals")).to_have_count(0)


@pytest.mark.parametrize("workspace", ["team", "linked_crm"])
def test_salesforces_files_go_in_with_links_and_owners(console, request, workspace):
    team = request.getfixturevalue(workspace)
    companies, contacts, deals = (
        ("Account", "Contact", "Opportunities") if workspace == "team" else ("Companies", "Contacts", "Deals")
    )
    move_in(console, team, crm_exports.SALESFORCE, 5)
    expect(console.dialog).to_contain_text("look like totals or notices")
    press(console.dialog, "Import")

    expect(console.main).to_contain_text("Lumen Labs Gulf")
    assert list(linked(team.admin, contacts, "Idris Kanu").values()) == [["Lumen Labs Gulf"], ["Mona Reyes"]]
    assert list(linked(team.admin, deals, "Lab refit").values()) == [["Lumen Labs Gulf"]]
    assert linked(team.admin, companies, "Lumen Labs Gulf")["Parent"] == ["Lumen Labs"]
    assert (owner(team, deals, "Lab refit"), owner(team, contacts, "Mona Reyes")) == ("sales", "admin")


@pytest.mark.parametrize(
    ("export", "affected", "person", "company"),
    [
        (crm_exports.LINKEDIN, 3, "Ines Okafor, PhD", "Vertex, Inc."),
        (crm_exports.GOOGLE, 2, "Rania M. Sabbagh", "Oasis Clinics"),
    ],
    ids=["linkedin", "google"],
)
def test_an_address_book_goes_into_contacts_with_its_companies(
    console, linked_crm, export, affected, person, company
):
    move_in(console, linked_crm, export, affected)
    press(console.dialog, "Import")
    expect(console.row(person)).to_contain_text(company)
    assert owner(linked_crm, "Contacts", person) == "admin"
    assert len([one for one in linked_crm.admin.values("Contacts") if one["Email"] and one["Job title"]]) == 4


def test_problems_are_listed_and_their_rows_can_be_skipped_and_downloaded(deals, crm):
    choose(deals.main, {"more.csv": b"Name,Worth\nGood,1\nBad,lots\nWorse,more\n"})
    deals.dialog.get_by_label("Where Worth goes").select_option(label="Amount")
    expect(deals.dialog.locator(".import-problems tbody tr")).to_have_count(2)
    expect(deals.dialog.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    deals.was_refused(422)

    deals.dialog.get_by_label("Skip the rows with problems").check()
    press(deals.dialog, "Import")
    with deals.page.expect_download() as download:
        press(deals.dialog, "more rejects.csv")
    assert download.value.path().read_text("utf-8-sig").count("is not a number") == 2
    assert len(crm.admin.values("Deals")) == 6


def test_a_file_in_another_encoding_can_be_read_again(deals, crm):
    choose(deals.main, {"old.csv": "Name\nصفقة\n".encode("cp1256")})
    deals.dialog.get_by_label("Encoding").select_option("windows-1256")
    deals.was_refused(422)
    press(deals.dialog, "Import")
    expect(deals.row("صفقة")).to_be_visible()


def test_an_edited_export_is_recognised_and_updates_its_records(deals, crm):
    press(deals.main, "Export")
    deals.dialog.get_by_label("All columns").check()
    with deals.page.expect_download() as download:
        press(deals.dialog, "Export")
    choose(
        deals.main, {"back.csv": download.value.path().read_bytes().replace(b"Fleet tracking", b"Fleet 2")}
    )
    expect(deals.dialog).to_contain_text("1 record affected")
    press(deals.dialog, "Import")
    expect(deals.row("#1").first).to_contain_text("Fleet 2")
    assert len(crm.admin.values("Deals")) == 5


def test_a_file_is_dropped_into_the_chat_and_an_export_comes_back_in_it(deals):
    dropped = deals.page.evaluate_handle(
        """() => {
            const transfer = new DataTransfer();
            transfer.items.add(new File(["Deal Name,Value,Unused\\nDepot,5,\\n"], "new deals.csv"));
            return transfer;
        }"""
    )
    deals.chat.dispatch_event("drop", {"dataTransfer": dropped})
    expect(deals.chat.locator("textarea")).to_have_value('Import "new deals.csv" into Deals')
    deals.page.keyboard.press("Enter")
    press(deals.card, "Approve")
    expect(deals.row("Depot")).to_contain_text("5.00 SAR")

    deals.say("export Deals")
    with deals.page.expect_download() as download:
        deals.chat.locator("button.file").click()
    assert "Depot" in download.value.path().read_text("utf-8-sig")


def test_the_form_warns_of_a_duplicate_and_the_two_can_be_merged(console, team):
    load(team.admin, "Name,City,Note\nEstée,Paris,\n", "Firms")
    console.open(team.admin, page_of(team.admin, "Firms"))
    press(console.main, "New record")
    for name, value in {"Name": "estee", "City": "Lyon", "Note": "Call"}.items():
        console.dialog.get_by_label(name).fill(value)
    press(console.dialog, "Save")
    expect(console.dialog).to_contain_text("may be a duplicate of #1 Estée")
    assert len(team.admin.values("Firms")) == 1
    press(console.dialog, "Save")
    expect(console.row("Lyon")).to_be_visible()

    console.go("Duplicates")
    press(console.main, "Merge")
    console.dialog.get_by_label("City").select_option(label="Lyon")
    expect(console.dialog).to_contain_text("2 records affected")
    press(console.dialog, "Merge")
    expect(console.main).to_contain_text("No duplicates were found")
    assert team.admin.values("Firms") == [{"Name": "Estée", "City": "Lyon", "Note": "Call"}]


def test_a_link_to_any_of_many_objects_offers_its_fields(console, crm):
    for number in range(12):
        crm.admin.tool("create_object", name=f"T{number}", fields=[{"name": "Name", "type": "text"}])
    console.open(crm.admin, "#/import")
    choose(console.main, {"Visits.csv": b"Name,Company,Place\nFirst,Dune Freight,Fleet tracking\n"})
    expect(console.dialog.get_by_label("Link Company by")).to_contain_text("By Website")
    console.dialog.get_by_label("Where Place goes").select_option(label="Link: Deals")
    expect(console.dialog.get_by_label("Link Place by")).to_contain_text("By Amount")
    press(console.dialog, "Import")
    expect(console.row("First")).to_contain_text("Fleet tracking")


def test_the_reason_for_a_refusal_stays_in_view_and_the_phones_country_can_be_named(console, crm):
    console.open(crm.admin, "#/import")
    extra = "".join(f",Extra {number}" for number in range(25))
    choose(console.main, {"contacts.csv": f"Name,Phone{extra}\nAnn,(512) 757-6000\n".encode()})
    expect(console.dialog.get_by_role("alert")).to_be_in_viewport()
    console.was_refused(422)
    press(console.dialog, "Show the problems")
    expect(console.dialog.locator(".import-problems")).to_be_in_viewport()
    console.dialog.get_by_label("Country of phones").fill("US")
    console.page.keyboard.press("Tab")
    press(console.dialog, "Import")
    expect(console.row("Ann")).to_contain_text("+15127576000")


ZELDAS = """Name,Email,Phone,Company
Zelda Quarrington,zelda.q@elc.example,+14155550199,Dune Freight
ZELDA Quarrington,zq2@yahoo.example,,Coral Market
Z. Quarrington,ZELDA.Q@elc.example,,
"""


def test_duplicates_fit_beside_the_chat_and_a_merge_chooses_between_links(new_console, linked_crm):
    load(linked_crm.admin, ZELDAS, "Contacts")
    console = new_console(viewport={"width": 1280, "height": 800})
    console.open(linked_crm.admin, page_of(linked_crm.admin, "Contacts"))
    console.go("Duplicates")
    assert console.main.locator(".duplicates .panel").evaluate("one => one.scrollWidth <= one.clientWidth")
    press(console.main, "Merge")
    console.dialog.get_by_label("Company").select_option(label="#3 Coral Market")
    expect(console.dialog.locator("ins", has_text="Coral Market")).to_be_visible()
    press(console.dialog, "Merge")
    expect(console.main).to_contain_text("No duplicates were found")
    assert linked(linked_crm.admin, "Contacts", "#4") == {"Company": ["Coral Market"]}


def test_in_arabic_a_list_of_merged_records_breaks_between_them(new_console, linked_crm):
    load(linked_crm.admin, ZELDAS, "Contacts")
    linked_crm.member("admin", language="ar")
    console = new_console(locale="ar").open(linked_crm.admin, page_of(linked_crm.admin, "Contacts"))
    console.go("المكرر")
    press(console.main, "دمج")
    listed = console.dialog.locator(".listed-record bdi")
    expect(listed).to_contain_text(["#5 ZELDA Quarrington", "#6 Z. Quarrington"])
    lines = "all => all.map(one => new Set([...one.getClientRects()].map(box => Math.round(box.top))).size)"
    assert listed.evaluate_all(lines) == [1, 1]
