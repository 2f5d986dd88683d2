import json

from playwright.sync_api import expect

from tests.support.browser import page_of, press
from tests.support.model import call

DROP = """(zone, text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "Parts.csv"));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_a_dropped_file_is_previewed_imported_paged_sorted_searched_and_exported(console, team):
    table = "Name,Weight\n" + "".join(f"Part {number},{number}\n" for number in range(1, 61))
    console.open(team.admin)
    expect(console.main).to_contain_text("This workspace is empty")
    console.go("Import a table")
    console.main.locator(".drop-zone").evaluate(DROP, table)
    expect(console.dialog).to_contain_text("60 records affected")
    assert team.admin.get("/objects")["items"] == []
    press(console.dialog, "Import")

    references = console.main.get_by_role("rowheader")
    expect(console.main).to_contain_text("1–50 of 60")
    press(console.main, "Next page")
    expect(references.first).to_have_text("#51")
    press(console.main, "Weight")
    expect(references.first).to_have_text("#1")
    press(console.main, "Weight")
    expect(references.first).to_have_text("#60")
    console.main.get_by_role("searchbox").fill("part 37")
    expect(references).to_have_text(["#37"])
    press(console.main, "Export")
    with console.page.expect_download() as download:
        press(console.dialog, "Export")
    assert download.value.path().read_text("utf-8-sig").splitlines()[1:] == ["Part 37,37"]


def test_an_import_and_an_export_that_run_as_jobs_are_followed_to_their_end(deals, crm, configure):
    configure(MAX_REQUEST_RECORDS=2)
    table = {"name": "more.csv", "mimeType": "text/csv", "buffer": b"Name\nA\nB\nC\nD\n"}
    deals.main.locator("input[type=file]").set_input_files(table)
    expect(deals.dialog).to_contain_text("4 records affected")
    press(deals.dialog, "Import")
    expect(deals.main).to_contain_text("1–9 of 9")
    press(deals.main, "Export")
    with deals.page.expect_download() as download:
        press(deals.dialog, "Export")
    assert len(download.value.path().read_text("utf-8-sig").splitlines()) == 10
    assert crm.count("agents.agent_task WHERE kind = 'job'") == 4


def test_a_cell_keeps_what_is_typed_through_a_refusal_and_through_the_last_cells_save(deals, crm):
    held = []
    editor = deals.main.locator(".grid .editor input")
    press(deals.row("#1"), "120,000.00 SAR")
    editor.fill("lots")
    editor.press("Enter")
    expect(editor).to_have_attribute("aria-invalid", "true")
    deals.was_refused(422)

    deals.page.route("**/tools/query_data?*", lambda route: held.append(route), times=1)
    editor.fill("5")
    with deals.page.expect_request("**/tools/query_data?*"):
        editor.press("Enter")
    press(deals.row("#2"), "Clinic renewal")
    editor.fill("Clinic ")
    with deals.page.expect_request_finished(lambda request: "query_data" in request.url):
        held[0].continue_()
    deals.page.evaluate("fetch('/client-config').then(() => {})")  # the page has now read the earlier answer
    deals.page.keyboard.type("upgrade\n")
    expect(deals.row("#2").get_by_role("button", name="Clinic upgrade")).to_be_visible()
    first, second, *_ = crm.admin.values("Deals")
    assert (first["Amount"], second["Name"]) == ("5.00", "Clinic upgrade")


def test_typed_values_are_edited_in_place_and_shown_on_a_card_as_in_the_table(model, console, team):
    typed = {  # type: (what is typed, how it is then shown)
        "text": ("Pump", "Pump"),
        "currency": ("1200.5", "1,200.50 SAR"),
        "percent": ("7", "7%"),
        "date": ("2027-05-06", "May 6, 2027"),
        "datetime": ("2027-05-06T07:08:09", "May 6, 2027, 7:08:09 AM"),
    }
    tags = {"name": "Tags", "type": "multi_select", "options": ["Red", "Blue"]}
    fields = [*({"name": kind, "type": kind} for kind in typed), tags]
    team.admin.tool("create_object", name="Parts", fields=fields)
    team.admin.tool("create_record", object="Parts", values={"text": "Part", "Tags": ["Red"]})
    *cells, tags_cell = (console.row("#1").get_by_role("cell").nth(index) for index in range(len(fields)))
    console.open(team.admin)
    for cell, (text, shown) in zip(cells, typed.values(), strict=True):
        cell.get_by_role("button").click()
        cell.locator("input").fill(text)
        console.page.keyboard.press("Enter")
        expect(cell).to_have_text(shown)
    tags_cell.get_by_role("button").click()
    tags_cell.get_by_role("checkbox", name="Blue").click()
    console.page.keyboard.press("Enter")
    expect(tags_cell.locator(".badge")).to_have_text(["Red", "Blue"])
    assert console.page.locator(".toast").count() <= 1

    model.will(call("delete_record", object="Parts", record="#1"))
    console.say("Delete it")
    expect(console.card.locator("del")).to_have_text([*(shown for _, shown in typed.values()), "Red, Blue"])


def test_a_kanban_card_is_dragged_and_its_history_shows_the_move(console, crm):
    crm.admin.tool("create_view", object="Deals", name="Pipeline", type="kanban", group_by="Stage")
    console.open(crm.admin, f"{page_of(crm.admin, 'Deals')}/views/Pipeline")
    lead, proposal = (console.main.get_by_role("region", name=name) for name in ("Lead", "Proposal"))
    lead.get_by_role("listitem").drag_to(proposal.get_by_role("heading"), source_position={"x": 5, "y": 5})
    proposal.get_by_role("link", name="Store rollout").click()
    console.main.locator("summary").first.click()
    expect(console.main.locator("details").first.locator("del, ins")).to_have_text(["Lead", "Proposal"])


def test_a_record_that_is_asked_about_goes_with_each_message_until_it_is_dismissed(model, console, crm):
    sent = []
    console.page.on(
        "websocket", lambda socket: socket.on("framesent", lambda text: sent.append(json.loads(text)))
    )
    console.open(crm.admin, page := page_of(crm.admin, "Deals"))
    slug = page.rpartition("/")[2]
    model.will("First.", "Second.")
    console.go("Open #3")
    press(console.main, "Ask about this")
    console.say("Who owns this?")
    expect(console.chat).to_contain_text("First.")
    press(console.chat, "Stop asking about this record")
    console.say("And the rest?")
    expect(console.chat).to_contain_text("Second.")

    chats = {
        one["message"]: (one["object_slug"], one.get("record")) for one in sent if one["action"] == "chat"
    }
    assert chats == {"Who owns this?": (slug, "#3"), "And the rest?": (slug, None)}


def test_an_admin_makes_a_role_and_gives_it_to_a_member(console, crm):
    console.open(crm.admin, "#/people")
    press(console.main, "New role")
    console.dialog.get_by_label("Name").fill("admin")
    press(console.dialog, "Save")
    expect(console.dialog.get_by_role("alert")).to_have_text("admin already exists.")
    console.dialog.get_by_label("Name").fill("auditor")
    console.dialog.get_by_label("Salaries: Read").select_option("all")
    press(console.dialog, "Save")
    expect(console.row("auditor").locator(".exceptions")).to_have_text("Salaries: Read (All)")

    press(console.main.get_by_role("table").first, "Edit viewer")
    console.dialog.get_by_label("Role").select_option("auditor")
    press(console.dialog, "Save")
    expect(console.row("auditor")).to_have_count(2)
    assert [one["name"] for one in crm.viewer.get("/objects")["items"]] == ["Salaries"]
