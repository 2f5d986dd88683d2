"""An open page follows what other people and agents change."""

import pytest
from playwright.sync_api import expect

from countersign.approvals import budgets
from tests.support.automations import add_schedule, set_deal
from tests.support.browser import Line, page_of, press
from tests.support.cards import new_deal, propose
from tests.support.clients import eventually


@pytest.fixture
def invoked(stack, monkeypatch):
    """Fills with the route of each invocation that the gateways make."""
    routes, call = [], stack.functions.call

    def counted(name, event):
        route = event.get("rawPath") or event.get("requestContext", {}).get("routeKey")
        routes.append("authorizer" if event.get("type") == "REQUEST" else route)
        return call(name, event)

    monkeypatch.setattr(stack.functions, "call", counted)
    return routes


@pytest.mark.parametrize("language", ["en", "ar"])
def test_a_first_visit_is_at_most_five_invocations(new_console, crm, invoked, language):
    console = new_console(locale=language)
    invoked.clear()
    expect(console.open(crm.admin).main.get_by_role("rowheader").first).to_be_visible()
    console.page.wait_for_timeout(1500)  # so that whatever follows the table is counted too
    assert len(invoked) <= 5, invoked


def test_c3_a_table_and_the_sidebar_follow_a_colleague(deals, new_console, crm):
    viewer = new_console().open(crm.viewer, page_of(crm.admin, "Deals"))
    expect(viewer.row("#1")).to_be_visible()
    deals.row("#1").locator("td button.cell").first.click()
    deals.main.locator(".editor input").fill("Renamed by hand")
    deals.page.keyboard.press("Enter")
    expect(viewer.row("#1")).to_contain_text("Renamed by hand")

    crm.admin.tool("update_field", object="Deals", field="Amount", name="Value")
    expect(viewer.main.get_by_role("columnheader", name="Value")).to_be_visible()
    crm.admin.tool("update_object", object="Deals", name="Opportunities")
    expect(viewer.page.get_by_role("link", name="Opportunities")).to_be_visible()
    expect(viewer.main.get_by_role("heading", level=1)).to_have_text("Opportunities")

    crm.admin.put("/roles/viewer", permissions=["member.manage"], levels={"read": "own"})
    expect(viewer.page.get_by_role("link", name="Members and roles")).to_be_visible()
    expect(viewer.row("#1")).to_have_count(0)


def test_c3_a_board_follows_an_agent(console, crm, model):
    crm.admin.tool("create_view", object="Deals", name="Pipeline", type="kanban", group_by="Stage")
    console.open(crm.viewer, f"{page_of(crm.admin, 'Deals')}/views/Pipeline")
    won = console.main.get_by_role("region", name="Won")
    expect(won).to_be_visible()
    crm.admin.approve(propose(crm.admin, model, new_deal(Stage="Won")))
    expect(won).to_contain_text("Port survey")


def test_c3_a_change_to_records_reads_no_structure_again_and_a_burst_is_gathered(deals, crm):
    expect(deals.row("#1")).to_be_visible()
    asked = []
    deals.page.on("request", lambda request: asked.append(f"{request.url} {request.post_data}"))
    for number in range(20):
        set_deal(crm.admin, "#1", Name=f"Take {number}")
    expect(deals.row("#1")).to_contain_text("Take 19")
    assert 0 < len(asked) < 10
    assert [one for one in asked if "get_object_fields" in one or "/objects" in one] == []


def test_c3_what_changed_while_the_socket_was_down_is_caught_up(console, crm):
    line = Line(console.page)
    expect(console.open(crm.viewer, page_of(crm.admin, "Deals")).row("#1")).to_be_visible()
    line.cut()
    expect(console.chat.get_by_text("Reconnecting…")).to_be_visible()
    crm.admin.tool("update_field", object="Deals", field="Amount", name="Value")
    line.up = True
    expect(console.main.get_by_role("columnheader", name="Value")).to_be_visible()


@pytest.mark.parametrize("place", ["chat", "inbox"])
def test_c3_a_receipt_follows_an_undo_and_a_redo_made_elsewhere(console, crm, model, place):
    turn = propose(crm.admin, model, new_deal())
    console.page.add_init_script(f"sessionStorage.conversation = '{turn['conversation_id']}'")
    console.open(crm.admin, "#/inbox")
    within = console.chat if place == "chat" else console.main
    press(within, "Approve")
    receipt = within.locator(".receipt")
    expect(receipt).to_contain_text("Port survey")

    [made] = crm.admin.get(f"/tasks/{turn['task_id']}")["turn"]["changes"]
    undo = crm.admin.tool("undo_change", change=made["change"])["change"]
    expect(receipt).to_contain_text("Undone")
    redo = crm.admin.tool("undo_change", change=undo)["change"]
    expect(receipt).not_to_contain_text("Undone")
    history = crm.admin.tool("get_change_history", limit=3)["changes"]
    assert [(one["undone"], one.get("redone_by")) for one in history] == [
        (False, None),
        (True, None),
        (False, redo),
    ]

    press(receipt, "Undo")
    press(console.dialog, "Undo")
    expect(receipt).to_contain_text("Undone")
    assert "Port survey" not in [deal["Name"] for deal in crm.admin.values("Deals")]


def test_c3_an_automation_shows_its_run_without_a_reload(console, crm, model, stack):
    add_schedule(crm.admin)
    expect(console.open(crm.admin, "#/agents/automations").main).to_contain_text("None yet")
    crm.tamper("UPDATE agents.agent_schedule SET next_run_at = now() WHERE tenant_id = %(tenant)s")
    model.will("Nothing is stale.")
    stack.functions.call("scheduler", {})
    expect(console.main).to_contain_text("Changed nothing")


def test_c3_a_refusal_goes_once_the_message_is_rewritten(deals):
    deals.say("a" * 8001)
    expect(deals.chat.get_by_role("alert")).to_contain_text("the limit is")
    deals.chat.locator("textarea").fill("Shorter")
    expect(deals.chat.get_by_role("alert")).to_have_count(0)


def test_c3_the_inbox_and_its_count_cover_every_page(console, crm, model, monkeypatch):
    monkeypatch.setattr(budgets, "PAGE_BYTES", 1)
    expect(console.open(crm.admin, "#/inbox").main).to_contain_text("Nothing waits for you")
    for name in ("One", "Two", "Three"):
        propose(crm.admin, model, new_deal(name))
    assert len(crm.admin.get("/approvals")["items"]) == 1
    expect(console.main.locator(".card")).to_have_count(3)
    expect(console.page.get_by_role("link", name="Inbox").locator(".badge")).to_have_text("3")


def test_c7_back_closes_a_dialog_and_an_address_may_have_a_query(console, crm):
    console.open(crm.admin, "#/inbox?from=mail")
    expect(console.page.get_by_role("link", name="Inbox")).to_have_attribute("aria-current", "page")
    console.go("Deals")
    press(console.main, "New record")
    expect(console.dialog).to_be_visible()
    console.page.go_back()
    expect(console.main).to_contain_text("Nothing waits for you")
    expect(console.page.get_by_role("dialog")).to_have_count(0)


def test_c7_deleting_a_field_offers_undo(console, crm):
    console.open(crm.admin, f"{page_of(crm.admin, 'Deals')}/fields")
    press(console.main, "Delete Amount")
    press(console.dialog, "Delete")
    press(console.page.locator(".toast"), "Undo")
    press(console.dialog, "Undo")
    eventually(lambda: "Amount" in crm.admin.field_names("Deals"))
