"""A socket that watches the inbox hears of each change to a card that concerns its user, and of nothing else."""

from contextlib import contextmanager

import pytest

from tests.support.cards import new_deal, propose
from tests.support.clients import eventually
from tests.support.rules import ask, inbox, rule, with_discounts


@pytest.fixture
def shop(crm):
    return with_discounts(crm)


def news(card_id):
    return {"type": "inbox", "confirmation_id": card_id, "conversation_id": None, "task_id": None}


def news_of(turn):
    return news(turn["confirmation"]["confirmation_id"])


@contextmanager
def watching(person):
    with person.socket() as socket:
        socket.send("watch_inbox")
        assert socket.receive() == news(None)
        yield socket


def heard(socket):
    """All that has been sent so far."""
    socket.send("ping")
    return socket.until("pong")[:-1]


def test_each_step_of_a_held_card_reaches_the_requester_and_the_approvers_once(shop):
    rule(shop, approver_role="admin", count=2)
    with (
        watching(shop.sales) as requester,
        watching(shop.admin) as approver,
        watching(shop.viewer) as bystander,
        shop.second.socket() as older_client,
    ):
        turn = ask(shop.sales)
        assert [heard(requester), heard(approver)] == [[news_of(turn)]] * 2
        shop.second.approve(turn)
        assert [heard(requester), heard(approver)] == [[news_of(turn)]] * 2

        [card] = inbox(shop.admin)
        [write] = card["writes"]
        edits = {write["call_id"]: write["args"] | {"values": {"Discount": 30}}}
        edited = shop.sales.send("PATCH", f"/approvals/{card['confirmation_id']}", json={"edits": edits})
        assert [heard(requester), heard(approver), inbox(shop.admin)] == [
            [news_of(turn)],
            [news_of(turn)],
            [],
        ]

        shop.sales.approve(turn, revision=edited["revision"])
        shop.second.decline(turn, revision=edited["revision"])
        assert [heard(requester), heard(approver)] == [[news_of(turn)] * 2] * 2
        assert heard(bystander) == heard(older_client) == []


def test_a_chat_card_is_announced_when_raised_and_when_superseded_and_a_plain_turn_is_not(crm, model):
    with watching(crm.admin) as socket:
        turn = propose(crm.admin, model, new_deal())
        assert socket.receive() == news_of(turn)
        model.will("Left alone.", "Hello.")
        crm.admin.chat("Never mind", after=turn)
        assert heard(socket) == [news_of(turn)]
        crm.admin.chat("Hello", after=turn)
        assert heard(socket) == []


def test_a_card_that_goes_stale_or_expires_is_announced(shop, invocations):
    rule(shop)
    stale, expired = ask(shop.sales, 45), ask(shop.sales, 50)
    shop.sales.tool("update_record", object="Deals", record="Pilot", values={"Discount": 6})
    shop.boss.approve(stale)
    with watching(shop.boss) as socket:
        invocations.run()
        assert heard(socket) == [news_of(stale)]
        shop.tamper("UPDATE approvals.approval_request SET expires_at = now() WHERE tenant_id = %(tenant)s")
        invocations.tick()
        assert heard(socket) == [news_of(expired)]


def test_a_suspended_member_hears_nothing_and_cannot_start_to_watch(shop):
    rule(shop, approvers=["boss", "second"])
    turn = ask(shop.sales)
    with watching(shop.boss) as socket:
        shop.member("boss", status="suspended")
        shop.second.approve(turn)
        socket.send("watch_inbox")
        assert socket.receive()["error"]["code"] == "member_suspended"


def test_a_subscription_ends_with_its_socket_or_its_token(shop, invocations):
    rule(shop)
    with watching(shop.boss) as socket:
        shop.tamper("UPDATE ai.inbox_subscription SET expires_at = now() WHERE tenant_id = %(tenant)s")
        ask(shop.sales)
        assert heard(socket) == []
        invocations.tick()
        assert shop.count("ai.inbox_subscription") == 0
    with watching(shop.boss):
        assert shop.count("ai.inbox_subscription") == 1
    eventually(lambda: invocations.run() or shop.count("ai.inbox_subscription") == 0)
