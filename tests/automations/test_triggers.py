from concurrent.futures import ThreadPoolExecutor

from countersign.automations import triggers
from tests.support.automations import add_trigger, failures, listed, set_deal, started
from tests.support.model import call


def test_a_won_deal_raises_a_card_in_the_approvers_inbox(crm, model, invocations):
    add_trigger(crm.admin, approver="sales")
    set_deal(crm.sales, "Store rollout", Stage="Won")
    model.will(call("create_record", object="Contacts", values={"Name": "Onboarding"}))
    assert invocations.tick()["triggered"] == 1
    invocations.run()
    assert '"record":"#4","title":"Store rollout"' in model.requests[0].messages[0].text
    assert crm.admin.get("/approvals")["items"] == []
    [card] = crm.sales.get("/approvals")["items"]
    crm.sales.approve({"confirmation": card})
    invocations.run()
    assert "Onboarding" in [one["Name"] for one in crm.sales.values("Contacts")]
    assert [run["status"] for run in listed(crm.admin, "Welcome")["recent_runs"]] == ["completed"]


def test_it_fires_when_a_record_comes_to_match_judged_by_the_event_itself(crm):
    add_trigger(crm.admin)
    set_deal(crm.admin, Stage="Won")
    set_deal(crm.admin, Amount=1)
    set_deal(crm.admin, Stage="Lost")
    set_deal(crm.admin, "Warehouse audit", Amount=2)  # won long ago
    crm.admin.tool("create_record", object="Deals", values={"Name": "Walk-in", "Stage": "Won"})
    add_trigger(crm.admin, "Too late")
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: triggers.fire(), range(3))) == 2
    goals = sorted(task["goal_description"] for task in started(crm))
    assert "Walk-in" in goals[0] and "Fleet tracking" in goals[1]
    assert (crm.count("platform.outbox"), crm.count("workspace.record_key WHERE number < 0")) == (0, 0)


def test_each_event_and_kind_of_filter_is_heard(crm):
    big = [
        {"field": "Amount", "op": "gt", "value": 100_000},
        {"field": "Name", "op": "contains", "value": "fleet"},
    ]
    mine = [
        {"field": "Owner", "op": "eq", "value": "me"},
        {"field": "Created at", "op": "eq", "value": "last 2 days"},
    ]
    add_trigger(crm.admin, "created", event="created", filters=mine)
    add_trigger(crm.admin, "updated", event="updated", filters=[])
    add_trigger(crm.admin, "deleted", event="deleted", filters=big)
    for person in (crm.admin, crm.sales):
        person.tool("create_record", object="Deals", values={"Name": "New"})
    proposals = [{"field": "Stage", "op": "eq", "value": "Proposal"}]
    crm.admin.tool("bulk_update_records", object="Deals", filters=proposals, values={"Amount": 3})
    for record in ("Fleet tracking", "Store rollout"):
        crm.admin.tool("delete_record", object="Deals", record=record)
    triggers.fire()
    runs = {one["name"]: len(one["recent_runs"]) for one in crm.admin.get("/triggers")["items"]}
    assert (runs, len(started(crm))) == ({"created": 1, "updated": 2, "deleted": 1}, 4)


def test_imports_undo_previews_and_changes_of_structure_write_no_event(crm):
    lost = set_deal(crm.admin, "Warehouse audit", Stage="Lost")
    add_trigger(crm.admin)
    crm.admin.tool("undo_change", change=lost)
    crm.admin.tool("import_records", object="Deals", file=crm.admin.upload(b"Name,Stage\nOne,Won\n"))
    crm.admin.preview("update_record", object="Deals", record="#1", values={"Stage": "Won"})
    crm.admin.tool("update_field_options", object="Deals", field="Stage", replace_with={"Proposal": "Won"})
    crm.admin.tool("create_record", object="Companies", values={"Name": "Unwatched"})
    assert crm.count("platform.outbox") == 0


def test_a_record_that_the_approver_may_not_read_is_not_named(crm):
    add_trigger(crm.admin, approver="sales")
    set_deal(crm.admin, Stage="Won")
    triggers.fire()
    [task] = started(crm)
    assert "Fleet" not in task["goal_description"] and "#1" not in task["goal_description"]


def test_two_automations_cannot_keep_each_other_going(crm, model, invocations):
    add_trigger(crm.admin, "Ping", filters=[])
    add_trigger(crm.admin, "Pong", object="Contacts", filters=[], action_target_object="Deals")
    set_deal(crm.admin, Amount=1)
    for target in ("Contacts", "Deals"):
        model.will(call("create_record", object=target, values={"Name": "Again"}))
        invocations.tick()
        invocations.run()
        [card] = crm.admin.get("/approvals")["items"]
        crm.admin.approve({"confirmation": card})
        invocations.run()
    assert triggers.fire() == 0
    assert [len(task["input"]["chain"]) for task in started(crm)] == [1, 2]
    assert failures(crm.admin, "Ping") == ["chain_stopped"]


def test_a_flood_of_events_starts_a_bounded_number_of_runs(crm, monkeypatch):
    monkeypatch.setattr(triggers, "MAX_RUNS_PER_HOUR", 3)
    add_trigger(crm.admin)
    everything = [{"field": "Name", "op": "not_empty"}]
    crm.admin.tool("bulk_update_records", object="Deals", filters=everything, values={"Stage": "Won"})
    assert triggers.fire() == 3
    [skipped] = crm.admin.get("/automations/runs", automation="Welcome", failed=True)["items"]
    assert (skipped["error"]["code"], skipped["error"]["message"][-11:]) == ("too_many_runs", "Skipped: 1.")


def test_a_bad_condition_or_event_stops_only_itself(crm):
    add_trigger(crm.admin, "Broken")
    add_trigger(crm.admin)
    crm.sql("""UPDATE agents.agent_trigger SET condition = '{"all": 7}' WHERE name = 'Broken' RETURNING id""")
    crm.sql(
        "INSERT INTO platform.outbox (aggregate_type, event_type, payload) VALUES ('', '', '[]') RETURNING id"
    )
    set_deal(crm.admin, Stage="Won")
    assert (triggers.fire(), crm.count("platform.outbox")) == (1, 0)
    assert failures(crm.admin, "Broken") == ["automation_unready"]


def test_a_run_can_propose_a_write_only_to_its_target(crm, model, invocations):
    add_trigger(crm.admin)
    set_deal(crm.admin, Stage="Won")
    model.will(
        *(call("create_record", object=name, values={"Name": "Auto"}) for name in ("Companies", "Contacts"))
    )
    invocations.tick()
    invocations.run()
    [card] = crm.admin.get("/approvals")["items"]
    assert [write["label"] for write in card["writes"]] == ['Create "Auto" in Contacts']


def test_a_killed_workspace_s_trigger_is_a_failed_run_and_is_not_made_up_for(crm):
    add_trigger(crm.admin)
    crm.admin.post("/kill-switch", scope_type="tenant", directive="kill")
    set_deal(crm.admin, Stage="Won")
    triggers.fire()
    crm.admin.post("/kill-switch", scope_type="tenant", directive="resume")
    triggers.fire()
    assert failures(crm.admin, "Welcome") == ["agent_stopped"]
    assert [task for task in started(crm) if task["status"] != "failed"] == []
