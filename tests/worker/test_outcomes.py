"""A background run says what it achieved, a failed one can be run again, and a suspension only delays."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from countersign.automations import schedules, triggers
from tests.support import background
from tests.support.automations import add_schedule, add_trigger, failures, listed, set_deal, started
from tests.support.clients import refusal
from tests.support.model import call

LATER = datetime.fromisoformat("2099-01-05T06:00Z")
WEEK = timedelta(days=7)


@pytest.fixture
def chores(crm, invocations):
    """A workspace whose automation, Welcome, has a run waiting. It writes to Chores, where Due is required."""
    fields = [{"name": "Name", "type": "text"}, {"name": "Due", "type": "date", "required": True}]
    crm.admin.tool("create_object", name="Chores", fields=fields)
    add_trigger(crm.admin, action_target_object="Chores", autonomy_mode="may_act_alone")
    set_deal(crm.admin, Stage="Won")
    triggers.fire()
    return crm


def chore(name, **values):
    return call("create_record", object="Chores", values={"Name": name, **values})


def good(name):
    return chore(name, Due="2027-01-01")


def finish(team, approved=True):
    """Run the latest task to its end, and return it as its automation lists it."""
    task_id = started(team)[-1]["id"]
    while (task := background.work(team, task_id))["status"] == "awaiting_human":
        team.admin.approve(task["turn"], approved)
    return listed(team.admin, "Welcome")["recent_runs"][0]


def retry(person, run):
    return person.post(f"/automations/runs/{run['run']}/retry")


def test_p11_a_run_whose_writes_were_all_refused_fails_with_the_reason(chores, model):
    model.will(chore("Call"), "All done!")
    run = finish(chores)
    assert run["status"] == "failed"
    assert "Due" in run["error"]["message"]
    assert failures(chores.admin, "Welcome") == [model.results[0]["error"]["code"]]


def test_p11_so_does_a_members_own_task_but_not_a_chat_turn(chores, model):
    model.will(chore("Call"), "Sorry.", chore("Call"), "Sorry.")
    assert background.run(chores)["status"] == "failed"
    assert background.work(chores, chores.admin.chat("add one")["task_id"])["status"] == "completed"


@pytest.mark.parametrize(
    ("script", "approved", "outcome"),
    [
        ([call("query_data", object="Nowhere")], True, "nothing_changed"),
        ([good("Call")], False, "nothing_changed"),
        ([good("Call")], True, "changed"),
        ([chore("Call"), chore("Call"), good("Call")], True, "changed"),
        ([[good("Call"), chore("Write")]], True, "partly_failed"),
        ([chore("Write"), good("Call")], True, "partly_failed"),
    ],
)
def test_p11_a_run_that_did_not_fail_says_what_it_achieved(chores, model, script, approved, outcome):
    model.will(*script)
    run = finish(chores, approved)
    assert (run["status"], run["outcome"]) == ("completed", outcome)
    assert ("Due" in str(run["error"])) == (outcome == "partly_failed")


def test_p11_a_failed_run_is_run_again_once_however_often_it_is_asked(chores, model):
    model.will(chore("Call"), "Sorry.", good("Call"))
    failed = finish(chores)
    with ThreadPoolExecutor(3) as pool:
        [task_id] = {one["task_id"] for one in pool.map(retry, [chores.admin] * 3, [failed] * 3)}
    first, second = started(chores)
    assert (str(second["id"]), second["goal_description"]) == (task_id, first["goal_description"])
    again = finish(chores)
    assert retry(chores.admin, failed)["task_id"] == task_id
    assert [values["Name"] for values in chores.admin.values("Chores")] == ["Call"]
    assert [run["can_retry"] for run in listed(chores.admin, "Welcome")["recent_runs"]] == [False, False]
    assert refusal(retry, chores.admin, again).code == "cannot_retry"


def test_p11_the_reason_and_the_retry_need_the_rights_that_the_run_had(chores, model, new_team):
    model.will(chore("Call"))
    failed = finish(chores)
    own = dict.fromkeys(("read", "create", "update", "delete"), "own")
    chores.admin.put("/roles/planner", permissions=["automation.manage"], levels=own)
    planner = chores.member("planner", role="planner")
    [seen] = listed(planner, "Welcome")["recent_runs"]
    assert (seen["status"], seen["can_retry"], "Due" in str(seen)) == ("failed", False, False)
    outsiders = (planner, chores.sales, new_team().admin)
    assert [refusal(retry, person, failed).status for person in outsiders] == [403, 403, 404]
    assert refusal(retry, chores.admin, {"run": "nonsense"}).status == 404
    chores.admin.tool("update_automation", automation="Welcome", active=False)
    assert refusal(retry, chores.admin, failed).code == "cannot_retry"
    assert len(started(chores)) == 1


def test_p11_a_run_that_could_not_start_is_run_again_with_its_record(crm, invocations):
    add_trigger(crm.admin)
    add_schedule(crm.admin)
    crm.admin.post("/kill-switch", scope_type="tenant", directive="kill")
    set_deal(crm.admin, Stage="Won")
    assert (triggers.fire(), schedules.fire(LATER)) == (0, 0)
    missed = [listed(crm.admin, name)["failed_runs"][0] for name in ("Welcome", "Weekly")]
    assert refusal(retry, crm.admin, missed[0]).code == "agent_stopped"
    crm.admin.post("/kill-switch", scope_type="tenant", directive="resume")
    for run in missed * 2:
        retry(crm.admin, run)
    welcome, weekly = started(crm)
    assert "Fleet tracking" in welcome["goal_description"]
    assert "Flag stale deals" in weekly["goal_description"]


@pytest.mark.parametrize(("then", "status"), [("resume", "completed"), ("kill", "canceled")])
def test_p11_runs_that_fall_due_under_a_suspension_wait(crm, model, invocations, then, status):
    add_trigger(crm.admin)
    add_schedule(crm.admin)
    crm.admin.post("/kill-switch", scope_type="tenant", directive="suspend")
    set_deal(crm.admin, Stage="Won")
    schedules.fire(LATER)
    schedules.fire(LATER + WEEK)
    invocations.tick()
    invocations.run()
    assert ([task["status"] for task in started(crm)], model.requests) == (["pending"] * 2, [])
    assert refusal(crm.admin.post, "/tasks", goal="tidy up").code == "agent_stopped"
    crm.admin.post("/kill-switch", scope_type="tenant", directive=then)
    invocations.tick()
    invocations.run()
    assert [task["status"] for task in started(crm)] == [status] * 2
    assert failures(crm.admin, "Welcome") + failures(crm.admin, "Weekly") == []
