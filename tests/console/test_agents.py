from playwright.sync_api import expect

from countersign.automations import triggers
from tests.support import background
from tests.support.automations import add_schedule, add_trigger, listed, set_deal, started
from tests.support.browser import press
from tests.support.clients import refusal
from tests.support.model import call


def test_a_task_is_started_followed_approved_and_counted(model, console, crm, configure):
    configure(INPUT_TOKEN_PRICE=1000, OUTPUT_TOKEN_PRICE=0)  # a tenth of a cent a call
    model.will(call("list_objects"), call("create_record", object="Deals", values={"Name": "Port survey"}))
    background.run(crm, max_steps=1)
    console.open(crm.admin, "#/agents")
    press(console.main, "New task")
    console.dialog.get_by_label("Goal").fill("Add a deal")
    press(console.dialog, "Start")
    press(console.dialog.locator(".card"), "Approve")
    moments = ["Created", "Asked for sign-off", "Approved", "Finished a step", "Completed"]
    expect(console.dialog.locator(".timeline li > span")).to_have_text(moments)
    expect(console.dialog.locator(".receipt")).to_contain_text("Port survey")
    press(console.dialog, "Close")

    expect(console.main.get_by_role("list", name="Tasks").locator(".badge")).to_have_text(
        ["Completed", "Failed"]
    )
    expect(console.main.locator("figcaption strong")).to_have_text(["2", "$0.003"])
    expect(console.main.locator("figcaption .badge")).to_have_text("1 failed")


def test_an_automation_is_turned_off_and_the_agents_are_suspended_and_resumed(console, crm):
    add_schedule(crm.admin)
    console.open(crm.admin, "#/agents/automations")
    weekly = console.main.get_by_role("article", name="Weekly")
    expect(weekly).to_contain_text("At 09:00 on Monday (Asia/Riyadh)")
    press(weekly, "Turn off")
    press(console.dialog, "Turn off")
    expect(weekly.get_by_role("button", name="Turn on")).to_be_visible()
    assert not listed(crm.admin, "Weekly")["active"]

    console.go("Kill switch")
    for scope in ("All agents", "Records and structure"):
        switch = console.main.get_by_role("listitem", name=scope)
        press(switch, "Suspend")
        press(console.dialog, "Suspend")
        expect(console.main.get_by_role("status")).to_contain_text(f"Stopped: {scope}")
        assert refusal(crm.sales.chat, "list objects").code == "agent_stopped"
        console.say("list objects")
        expect(console.chat.get_by_role("alert")).to_contain_text("You can still edit directly.")
        press(switch, "Resume")
        press(console.dialog, "Resume")
        expect(switch).to_contain_text("Running")
    assert crm.sales.chat("list objects")["status"] == "completed"


def test_p11_a_failed_run_shows_its_reason_and_is_run_again(model, console, crm, invocations):
    add_trigger(crm.admin)
    set_deal(crm.admin, Stage="Won")
    triggers.fire()
    model.will(call("create_record", object="Contacts", values={"Name": "Ada", "Shoe size": 5}))
    background.work(crm, started(crm)[0]["id"])
    console.open(crm.admin, "#/agents/automations")
    welcome = console.main.get_by_role("article", name="Welcome")
    expect(welcome).to_contain_text("Shoe size")
    press(welcome, "Run again")
    press(console.dialog, "Run again")
    expect(welcome.locator("dd .badge")).to_have_text(["Queued", "Failed"])
    expect(welcome.get_by_role("button", name="Run again")).to_have_count(0)
    invocations.run()
    console.go("Kill switch")
    console.go("Automations")
    expect(welcome.locator("dd .badge")).to_have_text(["Changed nothing", "Failed"])


def test_a_viewer_gets_only_their_own_tasks_and_no_undo(console, crm):
    crm.admin.chat("list objects")
    console.open(crm.viewer, "#/agents/kill-switch")
    expect(console.main).to_contain_text("No tasks yet")
    expect(console.main.get_by_role("button").or_(console.main.get_by_role("link"))).to_have_count(0)
    console.go("Activity")
    expect(console.main).to_contain_text("Fleet tracking")
    expect(console.main.get_by_role("button", name="Undo")).to_have_count(0)
