from countersign.db import Tx
from tests.support.cards import amounts, new_deal
from tests.support.clients import eventually


def test_a_write_from_message_to_reply_keeps_to_its_round_trips(crm, model, invocations, monkeypatch):
    """The benchmark counts one more of each, for the check of the socket's token."""
    model.will(new_deal(), "Added.")
    send, trips = Tx._send, []

    def counting(tx, ending=None):
        trips.append((ending, bool(tx._queue)))
        return send(tx, ending)

    with crm.admin.socket() as socket, monkeypatch.context() as patch:
        patch.setattr(Tx, "_send", counting)
        socket.send("chat", message="Add a deal")
        socket.until("accepted")
        eventually(lambda: invocations.held)
        invocations.run()
        card = socket.until()[-1]["turn"]["confirmation"]
        socket.send("resume", confirmation_id=card["confirmation_id"], approved=True)
        socket.until("accepted")
        eventually(lambda: invocations.held)
        invocations.run()
        assert socket.until()[-1]["turn"]["reply"] == "Added."

    # A connection that has idled is tried before it is given a commit, which leaves that commit to travel alone.
    assert sum(carried for _, carried in trips) <= 21
    assert sum(ending == "COMMIT" for ending, _ in trips) <= 10
    assert "Port survey" in amounts(crm)
