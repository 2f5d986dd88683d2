from dataclasses import replace

import pytest

from countersign.agent import executor, gate, registry
from tests.support.cards import amounts, codes, delete_deal, new_deal, propose, set_amount
from tests.support.clients import refusal
from tests.support.model import call


def test_a5_handed_whole_batches_the_executor_runs_only_what_the_card_approved(crm, model, monkeypatch):
    create = new_deal()
    paused = propose(crm.admin, model, create, delete_deal())
    monkeypatch.setattr(gate, "review", lambda run, step: gate.Review(step=step.number))
    model.will([new_deal("Unasked"), delete_deal()])

    done = crm.admin.approve(paused, call_ids=[create.id])

    assert codes(model) == [None, "declined", "not_approved", "not_approved"]
    assert (len(done["changes"]), len(amounts(crm))) == (1, 6)


def test_two_identical_writes_both_run_and_each_has_its_ledger_rows(crm, model):
    paused = propose(crm.admin, model, new_deal(), new_deal())

    done = crm.admin.approve(paused)

    rows = crm.sql(
        """SELECT action.source_ref::text, action.approval_request_id::text, action.claimed_effect,
            execution.idempotency_key, version.content_hash, decision.rationale_summary
        FROM agents.agent_action action
        JOIN ai.agent_execution execution ON execution.id = action.agent_execution_id
        JOIN ai.idempotency_key claimed ON claimed.idempotency_key = execution.idempotency_key
        JOIN agents.tool_version version ON version.id = execution.tool_version_id
        JOIN agents.agent_decision decision ON decision.id = action.agent_decision_id
        JOIN agents.decision_context_snapshot seen ON seen.id = decision.decision_context_snapshot_id
        ORDER BY execution.idempotency_key"""
    )
    card = paused["confirmation"]
    assert rows == [
        {
            "source_ref": receipt["change"],
            "approval_request_id": card["confirmation_id"],
            "claimed_effect": {"label": write["label"], **write["preview"]},
            "idempotency_key": f"{done['task_id']}:1:{position}",
            "content_hash": registry.find("create_record").version.content_hash,
            "rationale_summary": write["label"],
        }
        for position, receipt, write in zip((1, 2), done["changes"], card["writes"], strict=True)
    ]
    assert [deal["Name"] for deal in crm.admin.values("Deals")].count("Port survey") == 2


def test_after_a_colleagues_change_nothing_on_the_card_runs_and_the_new_value_is_shown(crm, model):
    paused = propose(crm.admin, model, new_deal(), set_amount(50_000, "Store rollout"))
    crm.sales.tool("update_record", **set_amount(81_234, "Store rollout").arguments)

    done = crm.admin.approve(paused)

    assert (done["changes"], done["confirmation"]["status"], codes(model)) == ([], "stale", ["stale"] * 2)
    assert float(done["confirmation"]["writes"][1]["preview"]["changes"][0]["before"]) == 81_234
    assert "81234" in model.results[1]["error"]["message"]
    assert (amounts(crm)["Store rollout"], len(amounts(crm))) == (81_234, 5)
    assert crm.count("agents.agent_action") == 0
    assert crm.admin.approve(paused) == done


def test_a_card_does_not_pass_to_a_new_record_that_takes_its_targets_title(crm, model):
    paused = propose(crm.admin, model, delete_deal())
    crm.admin.tool("delete_record", **delete_deal().arguments)
    crm.admin.tool("create_record", **new_deal("Warehouse audit").arguments)

    assert crm.admin.approve(paused)["confirmation"]["status"] == "stale"
    assert "Warehouse audit" in amounts(crm)


def test_unrelated_changes_do_not_make_a_card_stale(crm, model):
    budget = call("create_field", object="Deals", name="Budget", type="select", options=["Low", "High"])
    create = new_deal(**{"Close date": "2027-01-01", "Budget": "Low", "Amount": 0.1})
    paused = propose(crm.admin, model, budget, create, set_amount(500), delete_deal())
    crm.admin.tool("create_record", **new_deal("Clinic renewal").arguments)
    crm.admin.tool("update_record", **set_amount(1, "Store rollout").arguments)
    crm.admin.tool("create_field", object="Deals", name="Notes", type="text")
    crm.admin.tool("update_field", object="Deals", field="Stage", name="Phase")

    assert len(crm.admin.approve(paused)["changes"]) == 4


def test_rights_are_checked_again_at_approval(crm, model):
    paused = propose(crm.sales, model, new_deal())
    crm.member("sales", role="viewer")

    done = crm.sales.approve(paused)

    assert (done["changes"], done["confirmation"]["status"]) == ([], "stale")
    assert "may not create" in model.results[0]["error"]["message"]


def test_a_member_suspended_before_or_just_after_approving_changes_nothing(crm, model, invocations):
    model.will(new_deal())
    crm.sales.chat("add it")
    invocations.run()
    paused = {"confirmation": crm.sales.get("/approvals")["items"][0]}
    crm.member("sales", status="suspended")
    assert refusal(crm.sales.approve, paused).code == "member_suspended"

    crm.member("sales", status="active")
    crm.sales.approve(paused)
    crm.member("sales", status="suspended")
    invocations.run()

    [task] = crm.sql("SELECT status, error FROM agents.agent_task")
    assert (task["status"], task["error"]["code"]) == ("failed", "member_suspended")
    assert "Port survey" not in amounts(crm)


@pytest.mark.parametrize(
    ("proposed", "needs"),
    [(new_deal(), "anything"), (call("list_objects"), None), (call("list_objects"), "read")],
)
def test_a_tool_with_an_invalid_policy_is_refused(team, model, monkeypatch, proposed, needs):
    tool = registry.find(proposed.name)
    broken = replace(tool, needs=needs)
    vars(broken)["version"] = tool.version  # as if the catalog knew it
    monkeypatch.setitem(registry.all_tools(), tool.name, broken)
    model.will(proposed)

    assert (team.admin.chat("try it")["status"], codes(model)) == ("completed", ["forbidden"])
    assert "no valid policy" in refusal(team.admin.tool, tool.name, **proposed.arguments).message


@pytest.mark.parametrize(("change", "runs"), [({"role": "viewer"}, False), ({"name": "Renamed"}, True)])
def test_rights_that_change_after_the_claim_are_the_ones_that_count(crm, model, monkeypatch, change, runs):
    person = crm.member("second", role="admin")
    paused = propose(person, model, new_deal())
    execute = executor.execute
    monkeypatch.setattr(executor, "execute", lambda *args: crm.member("second", **change) and execute(*args))

    done = person.approve(paused)

    assert (done["status"], len(done["changes"]), "Port survey" in amounts(crm)) == ("completed", runs, runs)


def test_a_field_that_is_deleted_after_the_claim_makes_the_card_stale(crm, model, monkeypatch):
    paused = propose(crm.admin, model, new_deal(Amount=5))
    execute = executor.execute

    def after_a_deletion(*args):
        crm.admin.tool("delete_field", object="Deals", field="Amount")
        execute(*args)

    monkeypatch.setattr(executor, "execute", after_a_deletion)
    done = crm.admin.approve(paused)

    assert (done["confirmation"]["status"], done["changes"]) == ("stale", [])
