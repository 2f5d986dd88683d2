"""Calls become a card with no model and no chat."""

import pytest

from countersign.agent.fixed_calls import Call
from countersign.conversations import proposals
from countersign.db import transaction
from countersign.identity.callers import load_caller
from countersign.identity.members import actor_id
from countersign.local.functions import Context
from countersign.tasks.invocations import serving
from tests.support.cards import amounts, delete_deal, new_deal, set_amount
from tests.support.crashes import settled
from tests.support.evidence import why


@pytest.fixture
def propose(crm, model, invocations):
    def propose(user, *calls, language="en"):
        with serving(Context("chat"), run_here=pytest.fail), transaction(crm.id) as tx:
            caller = load_caller(tx, actor_id(crm.id, user)).speaking(language)
            task = proposals.propose(
                tx, caller, [Call(call.name, call.arguments) for call in calls], "Tidy up"
            )
        invocations.run()
        return getattr(crm, user).get(f"/tasks/{task.id}")["turn"]

    yield propose
    assert model.requests == []


def test_a_proposal_is_previewed_approved_once_explained_and_undone(crm, invocations, propose):
    before = amounts(crm)
    paused = propose("admin", set_amount(7), new_deal())
    [update, _] = paused["confirmation"]["writes"]
    assert (update["preview"]["changes"][0]["after"], amounts(crm)) == ("7.00", before)
    assert [card["task_id"] for card in crm.admin.get("/approvals")["items"]] == [paused["task_id"]]
    assert crm.admin.get("/ai-v2/conversations")["items"] == []

    crm.admin.approve(paused)
    done = settled(crm, invocations, crm.admin.approve(paused))

    assert (done["status"], amounts(crm)) == (
        "completed",
        before | {"Clinic renewal": 7, "Port survey": None},
    )
    assert crm.count("agents.agent_action") == len(done["changes"]) == 2
    invocations.tick()
    evidence = why(crm.admin, done["changes"][0]["change"])["evidence"]
    assert (evidence["model"], evidence["status"]) == ("none", "verified")
    for receipt in done["changes"]:
        crm.admin.tool("undo_change", change=receipt["change"])
    assert amounts(crm) == before


def test_a_proposal_goes_stale_like_any_card(crm, invocations, propose):
    paused = propose("admin", set_amount(7))
    crm.admin.tool("update_record", **set_amount(8).arguments)
    done = settled(crm, invocations, crm.admin.approve(paused))
    assert (done["confirmation"]["status"], amounts(crm)["Clinic renewal"]) == ("stale", 8)


def test_a_proposal_that_cannot_run_gets_no_card_and_says_why(crm, propose, configure):
    refused = propose("viewer", set_amount(7), language="ar")
    assert (refused["status"], refused["confirmation"], refused["error"]["code"]) == (
        "failed",
        None,
        "forbidden",
    )
    assert "دورك" in refused["error"]["message"]

    configure(MAX_AI_DELETES_PER_TURN=1)
    assert propose("admin", delete_deal(), delete_deal("Clinic renewal"))["error"]["code"] == "mass_delete"
