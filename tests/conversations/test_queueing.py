from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.crashes import settled
from tests.support.model import call


def test_a_message_during_a_run_waits_and_supersedes_its_card(crm, model, invocations):
    first, later = crm.admin.chat("add a field"), []

    def interrupted(*_):
        later.append(crm.admin.chat("never mind", after=first))
        assert not invocations.held
        return call("create_field", object="Deals", name="Budget", type="text")

    model.will(interrupted, "Fine.")
    assert settled(crm, invocations, first)["confirmation"]["status"] == "superseded"
    assert settled(crm, invocations, later[0])["reply"] == "Fine."
    assert crm.count("agents.agent_action") == 0


def test_a_repeated_request_id_makes_one_turn_even_in_a_race(team, model, invocations):
    with ThreadPoolExecutor() as threads:
        turns = list(threads.map(lambda _: team.admin.chat("hi", request_id="r"), range(4)))
    done = settled(team, invocations, turns[0])
    assert {turn["task_id"] for turn in turns} == {done["task_id"]}
    assert (team.admin.chat("hi", request_id="r"), len(model.requests)) == (done, 1)


def test_a_message_sent_again_on_a_new_socket_is_answered_by_its_request_id(team, model, invocations):
    def repeat(last):
        with team.admin.socket() as socket:
            socket.send("chat", message="hi", request_id="r")
            return [(one["type"], one["task_id"], one.get("request_id")) for one in socket.until(last)]

    task = team.admin.chat("hi", request_id="r")["task_id"]
    assert repeat("accepted") == [("accepted", task, "r")]
    invocations.run()
    assert repeat("done") == [("accepted", task, "r"), ("done", task, None)]


@pytest.mark.parametrize("state", ["queued", "live", "paused", "approved"])
def test_a_canceled_run_writes_nothing_and_the_next_message_is_answered(crm, model, invocations, state):
    write = call("create_field", object="Deals", name="Budget", type="text")
    turn = crm.admin.chat("add a field")

    def cancel():
        return crm.admin.post("/ai-v2/chat/cancel", conversation_id=turn["conversation_id"])

    if state != "queued":
        model.will((lambda *_: cancel() and write) if state == "live" else write)
        turn = settled(crm, invocations, turn)
    if state == "approved":
        crm.admin.approve(turn)
    if state != "live":
        cancel()
    assert settled(crm, invocations, turn)["status"] == "canceled"
    assert settled(crm, invocations, crm.admin.chat("hi", after=turn))["reply"] == "Done."
    assert crm.count("agents.agent_action") == crm.count("langgraph.checkpoints") == 0
