from uuid import uuid4

from countersign.agent import registry
from countersign.approvals import batches
from countersign.db import transaction
from countersign.worker import direct
from tests.support.cards import amounts, at_once, codes, delete_deal, new_deal, propose, set_amount
from tests.support.clients import Refused, refusal
from tests.support.model import call


def test_a1_eight_approvals_at_once_write_once(crm, model):
    paused = propose(crm.admin, model, new_deal())

    turns = at_once(*[lambda: crm.admin.approve(paused)] * 8)

    assert all(turn == turns[0] for turn in turns)
    assert len(turns[0]["changes"]) == crm.count("agents.agent_action") == 1
    assert [deal["Name"] for deal in crm.admin.values("Deals")].count("Port survey") == 1


def test_a1_when_approve_races_decline_the_loser_learns_what_was_decided(crm, model):
    paused = propose(crm.admin, model, new_deal())

    answers = at_once(lambda: crm.admin.approve(paused), lambda: crm.admin.decline(paused))

    [loser] = [answer for answer in answers if isinstance(answer, Refused)]
    approved = loser is answers[1]
    assert (loser.status, loser.code) == (409, "already_decided")
    assert loser.details["status"] == ("approved" if approved else "declined")
    assert ("Port survey" in amounts(crm)) == approved
    assert crm.count("agents.agent_action") == int(approved)


def test_a5_only_the_approved_call_of_a_batch_runs(crm, model):
    create = new_deal()
    paused = propose(crm.admin, model, create, delete_deal())

    done = crm.admin.approve(paused, call_ids=[create.id])

    assert [change["label"] for change in done["changes"]] == ['Create "Port survey" in Deals']
    assert {"Port survey", "Warehouse audit"} <= amounts(crm).keys()
    assert codes(model) == [None, "declined"]
    assert crm.admin.approve(paused, call_ids=[create.id]) == done
    assert refusal(crm.admin.approve, paused).details["approved_call_ids"] == [create.id]


def test_a7_a_new_message_supersedes_the_card_and_a_late_approval_is_refused(crm, model):
    paused = propose(crm.admin, model, new_deal(), call("list_objects"))

    assert crm.admin.chat("never mind", after=paused)["status"] == "completed"

    late = refusal(crm.admin.approve, paused)
    assert (late.status, late.code) == (409, "confirmation_superseded")
    assert codes(model) == ["confirmation_superseded"] * 2
    assert "Port survey" not in amounts(crm)
    assert crm.admin.get("/approvals")["items"] == []


def test_a14_the_receipt_ignores_what_the_model_claims(crm, model):
    model.will("I added Budget.")

    turn = crm.admin.chat("add a budget field")

    assert (turn["status"], turn["reply"], turn["changes"]) == ("completed", "I added Budget.", [])


def test_a_decline_can_be_repeated_but_not_reversed_and_its_reason_reaches_the_model(crm, model):
    paused = propose(crm.admin, model, delete_deal())

    done = crm.admin.decline(paused, reason="the auditors need it")

    assert "the auditors need it" in model.results[0]["error"]["advice"]
    assert crm.admin.decline(paused) == done
    assert refusal(crm.admin.approve, paused).code == "already_decided"
    assert "Warehouse audit" in amounts(crm)


def test_an_expired_card_is_refused_each_time_and_the_conversation_goes_on(crm, model, configure):
    configure(CARD_EXPIRY_DAYS=1e-11)
    paused = propose(crm.admin, model, new_deal())

    for decide in (crm.admin.approve, crm.admin.decline):
        late = refusal(decide, paused)
        assert (late.status, late.code) == (410, "confirmation_expired")

    assert crm.admin.chat("and now?", after=paused)["status"] == "completed"
    assert "Port survey" not in amounts(crm)


def test_a_card_that_is_not_yours_answers_like_one_that_does_not_exist(crm, new_team, model):
    paused = propose(crm.admin, model, new_deal())

    refusals = [
        refusal(crm.admin.approve, {"confirmation": {"confirmation_id": str(uuid4())}}),
        refusal(crm.admin.approve, paused, conversation_id=str(uuid4())),
        refusal(crm.member("second", role="admin").approve, paused),
        refusal(new_team().admin.approve, paused),
    ]

    assert {(one.status, one.code) for one in refusals} == {(404, "confirmation_not_found")}
    assert len(crm.admin.approve(paused)["changes"]) == 1


def test_a_call_may_use_what_an_earlier_one_creates_and_cannot_be_approved_without_it(team, model):
    first = call("create_object", name="Sites", fields=[{"name": "Name", "type": "text"}])
    second = call("create_record", object="Sites", values={"Name": "Yard"})
    third = call("update_record", object="Sites", record="Yard", values={"Name": "Dock"})
    paused = propose(team.admin, model, first, second, third)

    alone = refusal(team.admin.approve, paused, call_ids=[second.id])

    assert (alone.status, alone.code, alone.details) == (422, "dependent_call", {"call_id": second.id})
    assert team.admin.get("/approvals")["items"] == [paused["confirmation"]]
    assert len(team.admin.approve(paused)["changes"]) == 3
    assert team.admin.values("Sites") == [{"Name": "Dock"}]


def test_declining_one_update_of_a_record_does_not_make_the_next_stale(crm, model):
    stage = call("update_record", object="Deals", record="Clinic renewal", values={"Stage": "Won"})
    paused = propose(crm.admin, model, set_amount(500), stage)

    assert len(crm.admin.approve(paused, call_ids=[stage.id])["changes"]) == 1
    assert amounts(crm)["Clinic renewal"] == 45_000


def test_a_bad_edit_is_refused_and_the_card_stays_open_for_a_good_one(crm, model):
    update = set_amount(500, "Store rollout")
    paused = propose(crm.sales, model, update)

    def edit(**changes):
        return {update.id: {**update.arguments, **changes}}

    for decision, code in [
        ({"edits": edit(values={"Amount": "plenty"})}, "invalid_value"),
        ({"edits": edit(force=True)}, "invalid_arguments"),
        ({"edits": edit(record="Clinic renewal")}, "not_found"),
        ({"edits": edit(object="Salaries")}, "not_found"),
        ({"edits": edit(), "call_ids": []}, "invalid_decision"),
        ({"edits": {"other": {}}}, "invalid_decision"),
        ({"call_ids": ["other"]}, "invalid_decision"),
    ]:
        refused = refusal(crm.sales.approve, paused, **decision)
        assert (refused.status, refused.code) == (422, code)

    good = edit(values={"Stage": "Won", "Amount": 50.1})
    done = crm.sales.approve(paused, edits=good)
    assert amounts(crm)["Store rollout"] == 50.1
    assert crm.sales.approve(paused, edits=good) == done
    assert refusal(crm.sales.approve, paused).code == "already_decided"


def test_an_edit_does_not_hide_a_change_that_a_colleague_makes_while_it_is_checked(crm, model, monkeypatch):
    update = set_amount(500, "Store rollout")
    paused = propose(crm.admin, model, update)
    rehearse, colleague = batches.rehearse, [{**update.arguments, "values": {"Amount": 7}}]

    def then_a_colleague_writes(tx, *args):
        outcomes = rehearse(tx, *args)
        tx.flush()
        if colleague:
            with transaction(crm.id) as other:
                direct.call(other, args[0].caller, registry.find("update_record"), colleague.pop())
        return outcomes

    monkeypatch.setattr(batches, "rehearse", then_a_colleague_writes)
    done = crm.admin.approve(paused, edits={update.id: {**update.arguments, "values": {"Amount": 50}}})

    assert (done["confirmation"]["status"], amounts(crm)["Store rollout"]) == ("stale", 7)
