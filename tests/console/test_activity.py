from playwright.sync_api import expect

from countersign.workspace.history import search
from tests.support import background
from tests.support.automations import set_deal
from tests.support.browser import page_of, press
from tests.support.cards import set_amount
from tests.support.clients import refusal


def rows(console):
    return console.main.locator(".feed .entry")


def test_c8_activity_is_searched_and_filtered_and_the_address_keeps_it(model, console, crm):
    model.will(set_amount(7, "Store rollout"))
    crm.sales.approve(crm.sales.chat("seven"))
    set_deal(crm.admin, "Store rollout", Stage="Won")
    main = console.open(crm.admin, "#/activity").main
    expect(rows(console).locator(".gist").nth(0)).to_have_text("Stage: from Lead to Won")
    expect(rows(console).locator(".gist").nth(1)).to_have_text("Amount: from 76,000.00 SAR to 7.00 SAR")

    main.get_by_label("Object").select_option("Deals")
    main.get_by_label("Record").press_sequentially("store")
    expect(main.locator("datalist option")).to_have_attribute("value", "#4 Store rollout")
    main.get_by_label("Record").fill("#4 Store rollout")
    console.page.keyboard.press("Enter")
    expect(rows(console)).to_have_count(3)
    main.get_by_label("Person").select_option("sales")
    expect(rows(console)).to_have_count(2)
    main.get_by_label("Agent").select_option("Records and structure")
    expect(rows(console)).to_have_count(1)
    main.get_by_label("Search").fill("won")
    expect(main).to_contain_text("No changes match")
    expect(main.get_by_label("Search")).to_be_focused()

    console.page.reload()
    expect(main.get_by_label("Record")).to_have_value("#4 Store rollout")
    expect(main).to_contain_text("No changes match")
    console.page.go_back()
    expect(rows(console)).to_have_count(2)
    console.go("By agents")
    expect(rows(console)).to_have_count(1)
    press(main, "Clear")
    expect(console.page).to_have_url(f"{console.url}/#/activity/ai")


def test_c8_a_refresh_keeps_the_rows_that_were_read_opened_and_focused(model, console, crm):
    for amount in range(12):
        set_deal(crm.admin, Amount=amount)
    console.open(crm.admin, "#/activity")
    press(console.main, "Show more")
    older = rows(console).filter(has_text='Create "Dune Freight"')
    older.locator("summary").click()
    model.will(set_amount(5))
    console.say("make it five")
    expect(console.card).to_be_visible()
    console.card.get_by_role("button", name="Approve").dispatch_event("click")
    older.locator("summary").focus()
    expect(rows(console).first).to_contain_text("Clinic renewal")
    expect(older.locator("table")).to_be_visible()
    expect(older.locator("summary")).to_be_focused()


def test_c8_a_search_of_a_long_history_goes_on_when_asked(console, crm, monkeypatch):
    monkeypatch.setattr(search, "STRETCH", 2)
    console.open(crm.admin, "#/activity?search=dammam")
    press(console.main, "Search older changes")
    expect(rows(console)).to_contain_text(["Dune Freight"])
    expect(console.main.get_by_role("button", name="Search older changes")).to_have_count(0)


def test_c8_members_roles_and_exports_are_among_the_changes_for_an_admin_only(new_console, crm):
    crm.admin.put("/roles/auditor", levels={"read": "all"})
    set_deal(crm.admin, Amount=1)
    crm.admin.put("/members/viewer", role="auditor")
    crm.sales.post("/exports", object="Deals")
    admin, viewer = (new_console().open(person, "#/activity") for person in (crm.admin, crm.viewer))
    expect(rows(admin)).to_contain_text(
        [
            "Exported records of DealsRecords: 2",
            "from viewer to auditor",
            "Fleet tracking",
            "Created the role auditor",
        ]
    )
    admin.main.get_by_label("Search").fill("role auditor")
    expect(rows(admin)).to_have_count(1)
    expect(rows(viewer).first).to_contain_text("Fleet tracking")
    expect(viewer.main).not_to_contain_text("auditor")


def test_c8_the_kill_switch_names_who_threw_it(console, crm):
    crm.member("second", role="admin", name="Noor").post(
        "/kill-switch", scope_type="tenant", directive="suspend"
    )
    console.open(crm.admin, "#/agents/kill-switch")
    expect(console.main.get_by_role("listitem", name="All agents")).to_contain_text("Noor")
    expect(console.row("Suspended")).to_contain_text("Noor")


def test_c8_a_manager_cancels_anothers_task_without_reading_it_and_its_owner_is_told(model, new_console, crm):
    model.will(set_amount(7))
    task = background.run(crm, goal="a private errand")
    cancel = f"/tasks/{task['id']}/cancel"
    assert refusal(crm.sales.post, cancel).status == 404
    noor = crm.member("second", role="admin", name="Noor")
    owner, manager = (new_console().open(person, "#/agents") for person in (crm.admin, noor))
    press(manager.main, "Cancel the task")
    press(manager.dialog, "Cancel the task")
    expect(manager.main.get_by_role("list", name="Tasks").locator(".badge")).to_have_text("Canceled")
    assert "errand" not in str(noor.post(cancel)) and noor.post(cancel)["turn"] is None

    press(owner.main, "a private errand")
    expect(owner.dialog.get_by_role("alert")).to_have_text("Noor canceled this task.")
    assert crm.admin.get("/approvals")["items"] == []


def test_c9_undo_is_offered_only_on_what_the_role_may_undo(console, crm):
    crm.admin.tool("create_field", object="Deals", name="Note", type="text")
    set_deal(crm.sales, "Store rollout", Amount=1)
    console.open(crm.sales, f"#/activity?object={page_of(crm.sales, 'Deals').split('/')[-1]}")
    expect(rows(console).first.get_by_role("button")).to_have_text(["Why?", "Undo"])
    expect(rows(console).nth(1).get_by_role("button")).to_have_text(["Why?"])
