import pytest

from countersign.autonomy import shadow
from countersign.db import transaction
from countersign.evidence import retention
from countersign.governance import shadow_drafts
from tests.support.automations import add_trigger, set_deal
from tests.support.background import grant, queue, run, work
from tests.support.cards import amounts, delete_deal, new_deal, propose, set_amount
from tests.support.clients import refusal
from tests.support.model import call

BOTH = call(
    "bulk_update_records", object="Deals", records=["Clinic renewal", "Store rollout"], values={"Amount": 7}
)
SIZE = call("create_field", object="Deals", name="Size", type="select", options=["Small", "Large"])
NOTES = call("create_object", name="Notes", fields=[{"name": "Name", "type": "text"}])
NOTE = call("create_record", object="Notes", values={"Name": "First"})
LINK = call("link_records", object="Deals", record="Port survey", relation="Company", add=["Coral Market"])


def start(team, agent="units"):
    return "/shadow-runs/" + team.admin.post("/shadow-runs", agent=agent, workflow_type="pricing")["id"]


def by_hand(person, *calls):
    return [person.tool(one.name, **one.arguments)["change"] for one in calls]


def verdicts(team, path):
    return [one["reason"] or one["verdict"] for one in reversed(team.admin.get(f"{path}/decisions")["items"])]


def test_a_shadow_task_writes_nothing_and_raises_no_card_whatever_its_authority(crm, model):
    grant(crm, "record.update")
    before, changes, path = amounts(crm), crm.count("workspace.change"), start(crm)
    model.will([set_amount(7), delete_deal()])

    task = run(crm, "may_act_alone")

    assert (task["status"], task["autonomy_mode"], len(task["proposals"])) == ("completed", "draft_only", 2)
    assert (amounts(crm), crm.count("workspace.change")) == (before, changes)
    assert (crm.count("approvals.approval_request"), crm.admin.get(path)["waiting"]) == (0, 1)

    done = by_hand(crm.admin, delete_deal(), set_amount("7.00"))
    ended = crm.admin.post(f"{path}/complete")

    assert (ended["status"], ended["agreed"], ended["agreement_rate"]) == ("completed", 1, 1)
    [decision] = crm.admin.get(f"{path}/decisions")["items"]
    assert (decision["task_id"], decision["changes"]) == (task["id"], sorted(done))
    assert decision["tools"] == ["update_record", "delete_record"]
    assert crm.admin.post(f"{path}/cancel") == ended
    model.will(set_amount(8))
    assert len(run(crm, "may_act_alone")["turn"]["changes"]) == 1


@pytest.mark.parametrize(
    ("proposed", "done", "verdict"),
    [
        ([BOTH], [set_amount(7, "Store rollout"), set_amount(1), set_amount(7), new_deal()], "agreed"),
        (
            [new_deal(Amount=5, Company="Coral Market")],
            [new_deal(), set_amount(5, "Port survey"), LINK],
            "agreed",
        ),
        ([SIZE, set_amount(7, Size="Large")], [SIZE, set_amount(7, Size="Large")], "agreed"),
        ([NOTES, NOTE], [NOTES, NOTE], "agreed"),
        ([SIZE, set_amount(7, Size="Large")], [SIZE, set_amount(7, Size="Small")], "different_value"),
        ([set_amount(7)], [set_amount(7), set_amount(45000), set_amount(7, "Store rollout")], "not_done"),
        ([new_deal(Amount=5)], [new_deal(Amount=6)], "not_done"),
        ([new_deal(), new_deal()], [new_deal()], "agent_did_more"),
        ([set_amount(7)], [BOTH], "agent_did_less"),
        (["Nothing to do."], [set_amount(7)], "nothing_proposed"),
    ],
)
def test_a_decision_is_judged_by_its_effect_on_the_data(crm, model, proposed, done, verdict):
    ends = {"source_object": "Deals", "target_object": "Companies"}
    crm.admin.tool("create_relation", **ends, name="Company", cardinality="many_to_one")
    path = start(crm)
    model.will([one if isinstance(one, str) else call(one.name, **one.arguments) for one in proposed])
    run(crm)

    by_hand(crm.member("second", role="admin"), *done)
    crm.admin.post(f"{path}/complete")

    assert verdicts(crm, path) == [verdict]


def test_a_value_that_is_asked_for_again_answers_the_later_task(crm, model):
    def shadowed(proposed, done, record="Clinic renewal"):
        model.will(set_amount(proposed, record))
        run(crm)
        return by_hand(crm.admin, set_amount(done, record))[0]

    path = start(crm)
    for proposed, done in [(1, 1), (3, 2), (3, 3)]:
        shadowed(proposed, done)
    for change in reversed([shadowed(amount, amount, "Store rollout") for amount in (1, 2)]):
        crm.admin.tool("undo_change", change=change)
    crm.admin.post(f"{path}/complete")

    assert verdicts(crm, path) == ["agreed", "different_value", "agreed", "not_done", "different_value"]


def test_an_approved_card_is_a_person_s_doing_and_a_write_made_alone_is_not(crm, model):
    grant(crm, "record.update")
    unshadowed, path = queue(crm, "may_act_alone"), start(crm)
    postpone = "UPDATE agents.agent_task SET run_after = now() + %(by)s::interval WHERE id = %(id)s"
    crm.tamper(postpone, id=unshadowed, by="1 hour")
    for record in ("Clinic renewal", "Store rollout"):
        model.will(set_amount(7, record))
        run(crm)
    crm.admin.approve(propose(crm.admin, model, set_amount(7)))
    model.will(set_amount(7, "Store rollout"))
    crm.tamper(postpone, id=unshadowed, by="0")
    assert work(crm, unshadowed)["turn"]["changes"]

    assert crm.admin.post(f"{path}/complete")["agreement_rate"] == 0.5
    assert verdicts(crm, path) == ["agreed", "not_done"]


def test_the_tick_compares_a_decision_with_what_people_did_in_their_time(crm, model, invocations, configure):
    add_trigger(crm.admin)
    path = start(crm)
    welcome = call("create_record", object="Contacts", values={"Name": "Onboarding"})
    model.will(welcome)
    set_deal(crm.admin, Stage="Won")
    invocations.tick()
    invocations.run()
    by_hand(crm.sales, welcome)
    model.will(set_amount(7))
    run(crm)
    invocations.tick()
    assert verdicts(crm, path) == ["waiting", "waiting"]

    # Both windows close now: after the contact was added, and before the amount is set.
    crm.tamper(
        "UPDATE agents.agent_task SET completed_at = now() - interval '1 hour' WHERE tenant_id = %(tenant)s"
    )
    by_hand(crm.admin, set_amount(7))
    configure(SHADOW_WINDOW_HOURS=1)
    invocations.tick()

    assert verdicts(crm, path) == ["agreed", "not_done"]


def test_retention_erases_old_drafts_but_not_their_verdicts_unless_they_are_on_hold(crm, model, invocations):
    path = start(crm)
    for name in ("Old", "New"):
        crm.tamper(
            """UPDATE agents.agent_shadow_decision SET created_at = now() - interval '9 days'
            WHERE tenant_id = %(tenant)s"""
        )
        model.will(new_deal(name))
        run(crm)
    crm.admin.post(f"{path}/complete")
    assert shadow.erase_expired() == 0
    crm.admin.put("/evidence/retention", shadow_retention_days=8)
    with transaction(crm.id) as tx:
        retention.change(tx, retention.Retention(legal_hold=True))
        assert shadow.erase_expired() == 0  # a hold that has yet to commit
    assert shadow.erase_expired() == 0

    crm.admin.put("/evidence/retention", legal_hold=False)

    assert (invocations.tick()["erased"], shadow.erase_expired()) == (1, 0)
    kept = str(crm.sql("SELECT agent_recommendation FROM agents.agent_shadow_decision"))
    assert "New" in kept and "Old" not in kept
    assert [
        (one["reason"], one["tools"], bool(one["erased_at"]))
        for one in crm.admin.get(f"{path}/decisions")["items"]
    ] == [("not_done", ["create_record"], False), ("not_done", ["create_record"], True)]


def test_the_offline_model_says_that_a_draft_was_only_proposed(crm):
    start(crm)

    task = run(crm, goal="set Amount of Clinic renewal in Deals to 7")

    assert task["turn"]["reply"] == "Noted as a proposal. Nothing changed."


def test_what_cannot_be_judged_is_skipped(crm, model, monkeypatch):
    monkeypatch.setattr(shadow_drafts, "MAX_WRITE_ITEMS", 1)
    path = start(crm)
    model.will(BOTH)
    run(crm)
    late = queue(crm)
    crm.admin.post(f"{path}/complete")
    model.will(set_amount(7))
    work(crm, late)
    shadow.compare_due()
    second = start(crm)
    model.will(set_amount(7))
    run(crm)

    canceled = crm.admin.post(f"{second}/cancel")

    assert verdicts(crm, path) + verdicts(crm, second) == ["too_large", "unfinished", "canceled"]
    assert (canceled["skipped"], canceled["agreement_rate"]) == (1, None)


def test_runs_are_one_to_an_agent_and_for_its_workspace_s_managers(team, new_team):
    paths = [start(team), start(team, "workspace_builder")]

    first = team.admin.get("/shadow-runs", limit=1)
    second = team.admin.get("/shadow-runs", cursor=first["next_cursor"], status="active")

    assert [f"/shadow-runs/{one['id']}" for one in second["items"] + first["items"]] == paths
    assert team.admin.get("/shadow-runs", agent="units")["items"] == second["items"]
    assert refusal(start, team).code == "shadow_run_active"
    assert refusal(start, team, "nobody").code == "unknown_agent"
    assert refusal(team.sales.post, f"{paths[0]}/cancel").status == 403
    assert refusal(new_team().admin.post, f"{paths[0]}/cancel").code == "shadow_run_not_found"
