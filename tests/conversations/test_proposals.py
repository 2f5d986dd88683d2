"""Calls become a card with no model and no chat."""

from functools import partial

import pytest

from tests.support.cards import amounts, at_once, delete_deal, new_deal, set_amount
from tests.support.clients import Refused, refusal
from tests.support.evidence import why
from tests.support.model import call
from tests.support.proposals import outcome, propose, with_key


@pytest.fixture(autouse=True)
def no_model(model):
    yield
    assert model.requests == []


@pytest.fixture
def agent(crm):
    return with_key(crm.admin)


def spare_deals(crm, count):
    names = [f"Spare {number}" for number in range(count)]
    for name in names:
        crm.admin.tool("create_record", **new_deal(name).arguments)
    return names


def test_a_proposal_is_previewed_approved_once_explained_and_undone(crm, agent):
    before, credits = amounts(crm), crm.admin.get("/credits")
    paused = propose(agent, set_amount(7), new_deal(), reason="Tidy up")
    card = paused["confirmation"]
    assert (card["writes"][0]["preview"]["changes"][0]["after"], amounts(crm)) == ("7.00", before)
    assert (card["goal"], card["proposer"]) == (
        "Tidy up",
        {"via": "api", "name": "Nightly sync", "key_id": agent.key_id},
    )
    assert crm.admin.get("/approvals")["items"] == [card]
    assert crm.admin.get("/ai-v2/conversations")["items"] == []

    crm.admin.approve(paused)
    crm.admin.approve(paused)

    done = outcome(agent, paused)
    assert (done["status"], done["confirmation"]["status"]) == ("completed", "approved")
    assert amounts(crm) == before | {"Clinic renewal": 7, "Port survey": None}
    assert [each["result"]["change"] for each in done["results"]] == [
        each["change"] for each in done["changes"]
    ]
    assert crm.count("agents.agent_action") == len(done["changes"]) == 2
    assert crm.admin.get("/credits") == credits
    explained = why(crm.admin, done["changes"][0]["change"])
    assert (explained["request"]["kind"], explained["client"]) == ("proposal", "Nightly sync")
    assert (explained["approval"]["by"], explained["evidence"]["model"]) == ("admin", "none")
    for receipt in done["changes"]:
        crm.admin.tool("undo_change", change=receipt["change"])
    assert amounts(crm) == before


def test_the_proposer_learns_of_a_decline_and_of_a_stale_card(crm, agent):
    declined, stale = propose(agent, set_amount(6)), propose(agent, set_amount(7))
    crm.admin.decline(declined, reason="Too low")
    crm.admin.tool("update_record", **set_amount(8).arguments)
    crm.admin.approve(stale)
    ends = [outcome(agent, turn) for turn in (declined, stale)]
    assert [(end["confirmation"]["status"], end["comment"], end["results"]) for end in ends] == [
        ("declined", "Too low", []),
        ("stale", None, []),
    ]
    assert amounts(crm)["Clinic renewal"] == 8


@pytest.mark.parametrize(
    ("faulty", "code"),
    [
        (set_amount(1, record="No such deal"), "not_found"),
        (
            call("update_record", object="Deals", record="#1", values={"Amount": 1}, final=True),
            "invalid_arguments",
        ),
        (call("load_tools"), "unknown_tool"),
        (call("list_objects"), "invalid_request"),
    ],
)
def test_one_call_that_cannot_run_refuses_the_whole_proposal(crm, agent, faulty, code):
    refused = refusal(propose, agent, new_deal(), faulty)
    assert (refused.code, refused.details["call_id"]) == (code, "call_2")
    assert crm.count("agents.agent_task") == 0


def test_a_call_that_stops_working_before_the_card_is_raised_fails_them_all(crm, agent, invocations):
    started = propose(agent, new_deal(), set_amount(7))
    crm.admin.tool("delete_record", **delete_deal("Clinic renewal").arguments)
    invocations.run()
    ended = outcome(agent, started)
    assert (ended["status"], ended["confirmation"], ended["error"]["details"]["call_id"]) == (
        "failed",
        None,
        "call_2",
    )


def test_a_proposal_has_only_its_members_rights_and_speaks_their_language(crm):
    viewer = crm.member("viewer", language="ar")
    refused = refusal(propose, with_key(viewer, "write"), set_amount(7))
    assert (refused.code, "دورك" in refused.message) == ("forbidden", True)
    theirs = propose(with_key(crm.member("admin", language="ar")), set_amount(7))
    assert "تحديث" in theirs["confirmation"]["writes"][0]["label"]
    assert refusal(outcome, crm.sales, theirs).status == refusal(crm.sales.approve, theirs).status == 404


def test_a_repeated_request_id_raises_one_card(crm, agent):
    send = partial(propose, agent, new_deal(), request_id="r1")
    first, second = at_once(send, send)
    crm.admin.approve(first)
    assert first["task_id"] == second["task_id"] == send()["task_id"]
    assert refusal(propose, agent, set_amount(1), request_id="r1").code == "idempotency_key_reused"


def test_a_rule_holds_a_proposal(crm, agent):
    second = crm.member("second", role="admin", language="ar")
    crm.admin.put("/approval-rules/Deletes", tools=["delete_record"], approver_role="admin")
    held = crm.admin.approve(propose(agent, delete_deal(), reason="A duplicate"))
    assert (held["status"], "Warehouse audit" in amounts(crm)) == ("awaiting_confirmation", True)
    [shown] = second.get("/approvals")["items"]
    assert (shown["proposer"]["name"], shown["goal"]) == ("Nightly sync", "A duplicate")
    assert shown["writes"][0]["label"].startswith("حذف")
    assert refusal(with_key(second, "write").approve, held).code == "key_not_allowed"
    assert refusal(agent.send, "DELETE", f"/proposals/{held['task_id']}").code == "already_decided"
    second.approve(held)
    assert "Warehouse audit" not in amounts(crm)


def test_the_kill_switch_stops_proposals_and_their_cards(crm, agent):
    waiting = propose(agent, set_amount(7))
    crm.admin.post("/kill-switch", scope_type="tenant", directive="suspend")
    assert (
        refusal(propose, agent, new_deal()).code
        == refusal(crm.admin.approve, waiting).code
        == "agent_stopped"
    )


def test_proposals_work_with_chat_turned_off(crm, agent, configure):
    configure(AI_V2_ENABLED="false")
    assert crm.admin.approve(propose(agent, set_amount(7)))["status"] == "completed"


def test_small_proposals_share_one_delete_limit(crm, agent):
    names = spare_deals(crm, 7)
    clients = [agent, with_key(crm.admin, name="Another"), crm.admin]
    cards = [propose(clients[number % 3], delete_deal(name)) for number, name in enumerate(names[:5])]
    for turn in cards[:3]:
        crm.admin.approve(turn)
    assert refusal(propose, agent, delete_deal(names[5])).code == "mass_delete"
    propose(agent, set_amount(7))

    crm.admin.decline(cards[4])
    propose(agent, delete_deal(names[5]))
    assert refusal(propose, agent, delete_deal(names[6])).details["counted"] == 5
    crm.tamper(
        """UPDATE agents.agent_task SET completed_at = completed_at - interval '61 min'
        WHERE tenant_id = %(tenant)s"""
    )
    assert propose(agent, delete_deal(names[6]))["status"] == "awaiting_confirmation"


def test_proposals_that_arrive_together_cannot_pass_the_delete_limit(crm, agent):
    answers = at_once(*(partial(propose, agent, delete_deal(name)) for name in spare_deals(crm, 9)))
    codes = [
        each.code if isinstance(each, Refused) else (each["error"] or {}).get("code") for each in answers
    ]
    assert (codes.count(None), codes.count("mass_delete")) == (5, 4)


def test_an_edit_cannot_pass_the_shared_delete_limit(crm, agent, configure):
    configure(MAX_AI_DELETES_PER_TURN=1)
    priced = {"object": "Deals", "filters": [{"field": "Amount", "op": "gt", "value": 0}]}
    propose(agent, delete_deal())
    turn = propose(agent, call("bulk_update_records", **priced, values={"Amount": 1}))
    emptying = {"call_1": priced | {"values": {"Amount": None}}}
    assert refusal(crm.admin.approve, turn, edits=emptying).code == "mass_delete"


def test_a_member_has_a_quota_of_proposals_and_of_those_that_wait(crm, agent, configure, monkeypatch):
    monkeypatch.setattr("countersign.approvals.proposal_limits.MAX_WAITING", 1)
    configure(MAX_MEMBER_REQUESTS=2)
    first = propose(agent, set_amount(1))
    assert refusal(propose, agent, set_amount(2)).code == "too_many_waiting"
    crm.admin.decline(first)
    crm.admin.decline(propose(agent, set_amount(2)))
    refused = refusal(propose, agent, set_amount(3))
    assert (refused.code, refused.details["retry_after"] > 86_000) == ("request_quota", True)
    assert refusal(propose, agent, *[set_amount(1)] * 26).code == "tool_limit"


def test_a_key_withdraws_only_its_own_and_revoking_it_withdraws_the_rest(crm, agent):
    other = with_key(crm.admin, name="Another")
    first, second, others = (
        propose(agent, set_amount(1)),
        propose(agent, set_amount(2)),
        propose(other, new_deal()),
    )
    assert refusal(other.send, "DELETE", f"/proposals/{first['task_id']}").code == "key_not_allowed"
    assert agent.send("DELETE", f"/proposals/{first['task_id']}")["confirmation"]["status"] == "canceled"
    crm.admin.send("DELETE", f"/api-keys/{agent.key_id}")
    assert refusal(crm.admin.approve, second).code == "confirmation_canceled"
    assert [card["task_id"] for card in crm.admin.get("/approvals")["items"]] == [others["task_id"]]


def test_a_proposal_too_long_for_a_request_is_previewed_by_the_worker(crm, agent, configure):
    configure(MAX_REQUEST_RECORDS=5)
    file = agent.upload("\n".join(["Name", *(f"Lead {number}" for number in range(50))]).encode())
    turn = propose(agent, call("import_records", object="Deals", file=file))
    assert turn["confirmation"]["writes"][0]["preview"]["affected_records"] == 50
    assert len(crm.admin.approve(turn)["changes"]) == 1


def test_a_blueprint_can_be_proposed_but_not_beside_other_writes(crm, agent):
    blueprint = call(
        "build_workspace", objects=[{"name": "Visits", "fields": [{"name": "Cost", "type": "number"}]}]
    )
    assert refusal(propose, agent, new_deal(), blueprint).code == "invalid_request"
    crm.admin.approve(propose(agent, blueprint))
    assert "Visits" in [found["name"] for found in agent.get("/objects")["items"]]


def test_proposals_earn_the_built_in_agent_no_trust(crm, agent):
    done = crm.admin.approve(propose(agent, set_amount(7)))
    crm.admin.tool("undo_change", change=done["changes"][0]["change"])
    crm.admin.approve(propose(agent, set_amount(8)))
    assert {profile["sample_size"] for profile in crm.admin.get("/agents/units/profiles")["items"]} == {0}
