import pytest

from countersign.agent import asking, attempts
from countersign.evaluations import judging, results
from countersign.evaluations import workspaces as case_workspaces
from countersign.models import failures
from countersign.tasks import invocations as lambda_invocations
from tests.support.clients import refusal
from tests.support.crashes import Death, fail_once
from tests.support.evaluations import PILOT, evaluate, move, report, start, suite, workspaces
from tests.support.model import call
from tests.support.workspaces import sign_in

OWN_TASKS = (
    "(tenant_id = %(tenant)s OR tenant_id IN (SELECT id FROM platform.tenant WHERE host_id = %(tenant)s))"
)


def balance(team):
    return team.sql("SELECT balance FROM platform.ai_credit_account")[0]["balance"]


def later(team, invocations):
    """Once every lease and wait has run out, a tick, and all that it starts."""
    team.tamper(
        f"""UPDATE agents.agent_task SET run_after = now(), lease_expires_at = lease_expires_at - interval '1 hour'
        WHERE {OWN_TASKS} AND completed_at IS NULL"""
    )
    invocations.tick()
    invocations.run()


def first(action, then):
    """A line of a script that does something before it answers."""
    return lambda *_: (action(), then)[1]


def written_by_agents(team):
    sql = f"SELECT count(*) FROM workspace.change WHERE {OWN_TASKS} AND source_type = 'ai'"
    return team.tamper(sql)[0]["count"]


def all_closed(team):
    unfinished = team.tamper(f"SELECT id FROM agents.agent_task WHERE {OWN_TASKS} AND completed_at IS NULL")
    return not unfinished and {one["status"] for one in workspaces(team)} == {"suspended"}


def test_each_case_starts_afresh_and_the_host_gets_only_the_results_and_the_bill(team, model, invocations):
    before, read = balance(team), call("get_record", **PILOT)
    model.will(*move(), read, *move("Abha"), "Which deal?", call("delete_field", object="Deals", field="No"))
    model.will(*move())
    run = evaluate(team, invocations, suite(4, pass_mark=0.25))

    assert [
        (case["passed"], case["right_tools"], case["right_trajectory"], case["goal_completed"])
        for case in run["cases"]
    ] == [(True,) * 4, (False, True, True, False), (False,) * 4, (False, False, True, True)]
    assert (run["passed"], run["score"], run["model"]) == (True, 0.25, "scripted")
    assert run["metrics"] == {
        "tool_selection_accuracy": 0.5,
        "goal_completion_rate": 0.5,
        "trajectory_accuracy": 0.75,
        "human_input_rate": 1,
    }
    second = team.admin.get(f"/eval-runs/{run['id']}/cases/move-2")
    assert [step["action"] for step in second["trajectory"]] == ["get_record", "update_record"]
    assert second["faults"] == ['Afterwards, in get_record, values.City is "Abha", not "Riyadh".']
    assert model.requests[3].messages[-1].content["values"]["City"] == "Jeddah"

    assert team.admin.get("/objects")["items"] == team.admin.get("/approvals")["items"] == []
    assert balance(team) == before - 4 * 5
    assert team.sql("SELECT cost_microcents FROM agents.agent_task") == [{"cost_microcents": 9 * 45_000}]
    assert len(workspaces(team)) == 4
    assert all_closed(team)


def test_a_run_is_seen_only_by_those_who_manage_its_workspace(team, new_team, model, invocations):
    run, other = start(team), new_team()
    path = f"/eval-runs/{run['id']}"
    for method, address in [
        ("GET", path),
        ("POST", f"{path}/cancel"),
        ("GET", f"/eval-suites/{run['suite']}"),
    ]:
        assert refusal(other.admin.send, method, address).status == 404
        assert refusal(team.sales.send, method, address).status == 403
    assert refusal(team.sales.post, "/eval-runs").status == 403
    assert refusal(team.sales.post, "/eval-suites", **suite()).status == 403
    assert other.admin.get("/eval-runs")["items"] == []
    assert [one["name"] for one in other.admin.get("/eval-suites")["items"]] == ["crm"]
    assert [one["id"] for one in team.admin.get("/eval-runs", agent="units")["items"]] == [run["id"]]


def test_an_open_workspace_takes_no_token_and_fires_no_automation(team, model, invocations):
    goal = {"goal": "Tidy", "action_target_object": "Deals"}
    setup = [
        {"tool": "create_automation", "args": {"name": "Hourly", "schedule": "0 * * * *", **goal}},
        {
            "tool": "create_automation",
            "args": {"name": "Edits", "object": "Deals", "event": "updated", **goal},
        },
    ]
    seen = {}

    def look():
        [workspace] = workspaces(team)
        names = workspace["external_id"], str(workspace["id"])
        seen["codes"] = {refusal(sign_in(team.stack, "Admin", name).get, "/me").code for name in names}
        seen["operator"] = refusal(team.operator.put, f"/operator/workspaces/{names[0]}").status
        team.tamper(f"UPDATE agents.agent_schedule SET next_run_at = now() WHERE {OWN_TASKS}")
        invocations.tick()
        seen["events"] = len(team.tamper(f"SELECT id FROM platform.outbox WHERE {OWN_TASKS}"))

    model.will(move()[0], first(look, "Moved."))
    assert evaluate(team, invocations, suite(case={"setup": setup}))["passed"]
    invocations.tick()

    assert seen == {"codes": {"not_a_member"}, "operator": 404, "events": 1}
    assert not team.tamper(f"SELECT id FROM agents.agent_task WHERE {OWN_TASKS} AND kind = 'background'")
    assert not team.tamper(f"SELECT id FROM platform.outbox WHERE {OWN_TASKS}")


@pytest.mark.parametrize(
    ("owner", "name"),
    [(case_workspaces, "open_for"), (asking, "ask"), (judging, "judge"), (results, "complete")],
)
def test_another_worker_goes_on_where_one_died(team, model, invocations, monkeypatch, owner, name):
    before = balance(team)
    model.will(*move(), *move())
    run = start(team, suite(2))
    fail_once(monkeypatch, owner, name, after=True)
    with pytest.raises(Death):
        invocations.run()
    later(team, invocations)

    assert report(team, run)["passed"]
    assert (len(model.requests), written_by_agents(team), len(workspaces(team))) == (4, 2, 2)
    assert balance(team) == before - 2 * 5


def test_near_the_deadline_a_case_moves_to_the_next_invocation(team, model, invocations, monkeypatch):
    write, reply = move()
    run = start(team)
    with monkeypatch.context() as patch:
        model.will(
            first(lambda: patch.setattr(lambda_invocations, "seconds_left", lambda: 100), write), reply
        )
        invocations.functions.call(*invocations.held.pop())
    assert (report(team, run)["status"], len(model.requests), len(invocations.held)) == ("running", 1, 1)
    invocations.run()
    assert report(team, run)["passed"]


@pytest.mark.parametrize(
    "scope", [{"scope_type": "tenant"}, {"scope_type": "agent_identity", "scope_ref": "units"}]
)
def test_killing_the_host_ends_the_run_before_its_next_write(team, model, invocations, scope):
    before = balance(team)
    model.will(first(lambda: team.admin.post("/kill-switch", **scope, directive="kill"), move()[0]))
    run = evaluate(team, invocations, suite(3))
    assert refusal(start, team).code == "agent_stopped"
    team.admin.post("/kill-switch", **scope, directive="resume")
    later(team, invocations)

    run = report(team, run)
    assert (run["status"], run["passed"], run["error"]["code"]) == ("failed", None, "agent_killed")
    assert written_by_agents(team) == 0
    assert balance(team) == before  # its one answer was never kept
    assert all_closed(team)


def test_a_suspended_run_waits_for_the_resume(team, model, invocations):
    def switch(directive):
        team.admin.post("/kill-switch", scope_type="tenant", directive=directive)

    model.will(first(lambda: switch("suspend"), move()[0]), *move())
    run = evaluate(team, invocations)
    later(team, invocations)
    assert (report(team, run)["status"], len(model.requests), written_by_agents(team)) == ("running", 1, 0)
    switch("resume")
    later(team, invocations)
    assert report(team, run)["passed"]


def test_a_canceled_run_stops_in_mid_case_and_pays_for_the_cases_it_began(team, model, invocations):
    before, run = balance(team), start(team, suite(3))
    assert balance(team) == before - 3 * 5
    model.will(*move(), first(lambda: team.admin.post(f"/eval-runs/{run['id']}/cancel"), move()[0]))
    invocations.run()
    invocations.tick()

    run = report(team, run)
    assert (run["status"], run["judged"], run["metrics"]) == ("failed", 1, None)
    assert (run["error"]["code"], written_by_agents(team)) == ("evaluation_canceled", 1)
    assert balance(team) == before - 2 * 5
    assert all_closed(team)


def test_a_run_keeps_to_the_hosts_credits_and_its_own_ceiling(team, model, invocations):
    run = evaluate(team, invocations, max_cost_cents=1)
    assert (run["status"], run["error"]["code"], model.requests) == ("failed", "cost_ceiling", [])

    team.tamper("UPDATE platform.ai_credit_account SET balance = 9 WHERE tenant_id = %(tenant)s")
    assert refusal(start, team, suite(2)).code == "insufficient_credits"
    assert len(team.admin.get("/eval-runs")["items"]) == 1


def test_an_outage_is_not_held_against_the_agent(team, model, invocations, monkeypatch):
    monkeypatch.setattr(attempts, "MODEL_ATTEMPTS", 1)
    model.will(move()[0], failures.unavailable(), *move(), failures.truncated())
    run = evaluate(team, invocations, suite(2))
    assert (run["status"], run["judged"]) == ("running", 0)
    later(team, invocations)
    fine, cut_off = report(team, run)["cases"]
    assert fine["passed"]
    assert "The turn ended in model_reply_truncated." in cut_off["faults"]

    model.will(failures.misconfigured("No such model."))
    run = evaluate(team, invocations)
    assert (run["status"], run["passed"], run["error"]["code"]) == ("failed", None, "model_misconfigured")


def test_m13_a_reply_that_always_breaks_fails_its_case_and_the_run_goes_on(team, model, invocations):
    model.will(*[failures.broken_off(symptom="unparsed")] * 2, *move())
    broken, fine = evaluate(team, invocations, suite(2))["cases"]
    assert "The turn ended in model_reply_broken." in broken["faults"]
    assert fine["passed"]


def test_one_models_results_are_not_lent_to_another(team, model, invocations):
    run = start(team)
    model.name = "scripted-2"
    model.will(*move())
    invocations.run()
    assert report(team, run)["error"]["code"] == "evaluation_outdated"


def test_what_a_model_says_is_stored_whatever_it_is(team, model, invocations):
    model.will(call("no_such_tool", text="a\x00b"))
    [case] = evaluate(team, invocations)["cases"]
    assert "Call 1, of no_such_tool, was not expected." in case["faults"]


def test_faults_are_in_the_language_of_whoever_ordered_the_run(team, model, invocations):
    team.member("admin", language="ar")
    model.will(*move("Abha"))
    [case] = evaluate(team, invocations)["cases"]
    [fault] = case["faults"]
    assert fault.startswith("بعد الانتهاء") and '\N{FIRST STRONG ISOLATE}"Abha"' in fault
