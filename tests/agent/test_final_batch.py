"""A batch that the model marks as its last needs no model call after the approval, if it all goes through."""

import pytest

from countersign.conversations import endings
from tests.support import background
from tests.support.cards import amounts, new_deal, propose, set_amount
from tests.support.crashes import die_and_be_swept, fail_once, settled
from tests.support.model import call


def final(one):
    return one.model_copy(update={"arguments": {**one.arguments, "final": True}})


@pytest.mark.parametrize(("message", "reply"), [("change it", "Done."), ("غيّر المبلغ", "تم.")])
def test_the_receipt_is_the_answer_and_the_conversation_goes_on(crm, model, message, reply):
    model.will([new_deal(), final(set_amount(7))])
    paused = crm.admin.chat(message)

    with crm.admin.socket() as socket:
        socket.send("resume", confirmation_id=paused["confirmation"]["confirmation_id"], approved=True)
        *_, token, done = socket.until("done")

    assert (done["turn"]["status"], done["turn"]["reply"], token["text"]) == ("completed", reply, reply)
    assert (len(done["turn"]["changes"]), len(model.requests)) == (2, 1)
    assert crm.admin.chat("thanks", after=paused)["status"] == "completed"
    assert model.results[1]["change"] == done["turn"]["changes"][1]["change"]


def test_the_model_is_asked_again_unless_every_call_did_as_it_proposed(crm, model):
    def edited(turn, last):
        return crm.admin.approve(turn, edits={last.id: set_amount(999).arguments})

    def stale(turn, last):
        crm.admin.tool("update_record", **set_amount(998).arguments)
        return crm.admin.approve(turn)

    def approved(turn, last):
        return crm.admin.approve(turn)

    cases = [
        (new_deal(), lambda turn, last: crm.admin.decline(turn)),
        (new_deal(), lambda turn, last: crm.admin.approve(turn, call_ids=[last.id])),
        (new_deal(), edited),
        (new_deal(), stale),
        (new_deal(Amount="plenty"), approved),
        (call("query_data", object="Deals"), approved),
    ]
    for amount, (first, decide) in enumerate(cases):
        last = final(set_amount(amount))
        paused = propose(crm.admin, model, first, last)
        model.will("Here is what happened.")
        assert decide(paused, last)["reply"] == "Here is what happened."


def test_a_worker_that_dies_after_the_write_is_followed_by_one_that_asks_nothing(
    crm, model, invocations, monkeypatch
):
    model.will(final(new_deal()))
    turn = crm.admin.approve(settled(crm, invocations, crm.admin.chat("add a deal")))
    fail_once(monkeypatch, endings, "complete")
    die_and_be_swept(crm, invocations)

    done = settled(crm, invocations, turn)

    assert (done["reply"], len(done["changes"]), len(amounts(crm)), len(model.requests)) == ("Done.", 1, 6, 1)


def test_a_draft_is_not_a_change_so_its_task_still_reports(crm, model):
    model.will(final(new_deal()), "I noted a deal.")

    assert background.run(crm, "draft_only")["turn"]["reply"] == "I noted a deal."
