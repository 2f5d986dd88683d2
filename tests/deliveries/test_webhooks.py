import ssl
import threading

import pytest
import trustme
from standardwebhooks import Webhook, WebhookVerificationError
from werkzeug import Response

from countersign.deliveries import addresses, outbox, posting, webhooks
from countersign.errors import Problem
from countersign.settings import Settings
from tests.support import loopback, rules
from tests.support.cards import set_amount
from tests.support.clients import eventually, refusal
from tests.support.receivers import Receiver, send_due, send_later


@pytest.fixture
def receiver():
    with Receiver().serving() as running:
        yield running


def log(person, webhook, **query):
    return person.get(f"/webhooks/{webhook['id']}/deliveries", **query)["items"]


def add_deal(person, name="Pilot"):
    return person.tool("create_record", object="Deals", values={"Name": name})["change"]


def test_a_cards_life_arrives_signed_with_no_tick(crm, model, receiver):
    webhook = receiver.subscribe(crm.admin)
    model.will(set_amount(7))
    paused = crm.admin.chat("make it seven")
    card = paused["confirmation"]
    eventually(lambda: receiver.requests)
    [change] = crm.admin.approve(paused)["changes"]
    eventually(lambda: len(log(crm.admin, webhook)) == 3)

    events = [Webhook(webhook["secret"]).verify(*request) for request in receiver.requests]
    about = {
        "confirmation_id": card["confirmation_id"],
        "task_id": card["task_id"],
        "labels": [change["label"]],
    }
    made = {"tool": "update_record", "object_slug": card["writes"][0]["object_slug"], "source_type": "ai"}
    assert [(event["type"], event["data"]) for event in events] == [
        ("card.raised", about | {"status": "pending"}),
        ("card.decided", about | {"status": "approved"}),
        ("change.made", made | {"change": change["change"], "label": change["label"]}),
    ]
    assert [one["id"] for one in log(crm.admin, webhook)][::-1] == receiver.keys
    with pytest.raises(WebhookVerificationError):
        Webhook(receiver.subscribe(crm.admin)["secret"]).verify(*receiver.requests[0])
    assert webhook["secret"] not in str(crm.admin.get("/webhooks"))


def test_a_decline_alone_starts_a_sender_and_a_preview_queues_nothing(crm, model, receiver):
    receiver.subscribe(crm.admin, "card.decided", "change.made")
    crm.admin.preview("create_record", object="Deals", values={"Name": "Pilot"})
    model.will(set_amount(7), "Left.")
    paused = crm.admin.chat("make it seven")
    assert crm.count("platform.delivery") == 0
    crm.admin.decline(paused)
    assert eventually(lambda: receiver.events)[0]["data"]["status"] == "declined"


def test_an_owner_hears_only_of_what_they_may_read_when_it_is_sent(crm, new_team, receiver, invocations):
    webhook = receiver.subscribe(crm.sales)
    add_deal(crm.admin, "Not theirs"), add_deal(new_team().with_demo_data().admin, "Elsewhere")
    own, _ = add_deal(crm.sales), add_deal(crm.sales, "Given away")
    crm.admin.tool("bulk_assign_records", object="Deals", records=["Given away"], owner="admin")
    assert log(crm.sales, webhook) == []
    send_due(crm)
    assert [event["data"]["change"] for event in receiver.events] == [own]
    assert len(log(crm.sales, webhook)) == 1

    add_deal(crm.sales, "Late")
    crm.member("sales", status="suspended")
    send_due(crm)
    assert len(receiver.events) == 1


def test_an_approver_hears_of_the_cards_that_they_are_asked_to_sign_and_nobody_else_does(crm, receiver):
    rules.with_discounts(crm), rules.rule(crm)
    signer, bystander = (
        receiver.subscribe(one, "card.raised", "card.decided") for one in (crm.boss, crm.admin)
    )
    turn = rules.ask(crm.sales)
    eventually(lambda: receiver.events)
    crm.boss.decline(turn)
    eventually(lambda: len(log(crm.boss, signer)) == 2)
    assert [event["data"]["status"] for event in receiver.events] == ["pending", "declined"]
    assert log(crm.admin, bystander) == []


def test_a_redirect_is_not_followed_and_a_retry_keeps_the_id(crm, receiver, invocations):
    webhook = receiver.subscribe(crm.sales)
    receiver.script = [
        Response(status=307, headers={"Location": f"{receiver.url}/elsewhere"}),
        Response(status=500),
    ]
    add_deal(crm.sales)
    send_due(crm)
    [entry] = log(crm.sales, webhook)
    assert (entry["status"], entry["error"]["details"], len(receiver.keys)) == (
        "retrying",
        {"status": 307},
        1,
    )
    send_later(crm)
    assert refusal(crm.viewer.post, f"/deliveries/{entry['id']}/retry").status == 404
    crm.sales.post(f"/deliveries/{entry['id']}/retry")
    send_due(crm)
    assert (log(crm.sales, webhook)[0]["status"], receiver.keys) == ("delivered", [entry["id"]] * 3)

    assert outbox.drop_old_events() == 0
    crm.tamper(
        "UPDATE platform.delivery SET created_at = now() - interval '8 days' WHERE tenant_id = %(tenant)s"
    )
    assert (invocations.tick()["old_events_dropped"], log(crm.sales, webhook)) == (1, [])


def test_a_slow_receiver_delays_no_other_nor_the_tick(crm, new_team, receiver, invocations):
    other, release = new_team().with_demo_data(), threading.Event()
    with Receiver(before_answering=lambda: release.wait(60)).serving() as slow:
        stuck = slow.subscribe(crm.admin)
        receiver.subscribe(crm.admin), receiver.subscribe(other.admin)
        add_deal(crm.admin)
        only_sender = threading.Thread(target=send_due, args=[crm])
        only_sender.start()
        eventually(lambda: slow.requests)
        add_deal(crm.admin, "Second"), add_deal(other.admin)
        eventually(lambda: len(receiver.requests) == 3)
        assert "mailed" in invocations.tick()
        assert (len(slow.requests), log(crm.admin, stuck)) == (1, [])
        release.set()
        only_sender.join()
    assert [entry["status"] for entry in log(crm.admin, stuck)] == ["delivered"] * 2


def test_a_receiver_that_never_answers_is_given_up_on(crm, invocations, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(posting, "SECONDS", 0.3)
    with Receiver(before_answering=lambda: release.wait(60)).serving() as silent:
        webhook = silent.subscribe(crm.admin)
        add_deal(crm.admin)
        send_due(crm)
        release.set()
    assert [(one["status"], one["error"]["code"]) for one in log(crm.admin, webhook)] == [
        ("retrying", "no_answer")
    ]


def test_webhooks_are_their_owners_and_a_managers_and_are_limited(crm, receiver, invocations, monkeypatch):
    own = [receiver.subscribe(crm.sales) for _ in range(webhooks.MAX_FOR_A_MEMBER)]
    assert refusal(receiver.subscribe, crm.sales).code == "limit_exceeded"
    monkeypatch.setattr(webhooks, "MAX_IN_A_WORKSPACE", len(own))
    assert refusal(receiver.subscribe, crm.viewer).code == "limit_exceeded"
    assert refusal(receiver.subscribe, crm.viewer, "record.read").code == "invalid_request"
    assert [len(one.get("/webhooks")["items"]) for one in (crm.sales, crm.admin, crm.viewer)] == [5, 5, 0]
    assert refusal(log, crm.viewer, own[0]).status == 404
    assert refusal(crm.viewer.send, "DELETE", f"/webhooks/{own[0]['id']}").status == 404

    add_deal(crm.sales)
    for webhook, person in zip(own, [crm.sales, crm.admin, crm.admin, crm.admin], strict=False):
        person.send("DELETE", f"/webhooks/{webhook['id']}")
    send_due(crm)
    assert (len(receiver.requests), len(crm.sales.get("/webhooks")["items"])) == (1, 1)


def test_a_deployment_neither_stores_nor_calls_a_local_address(crm, receiver, invocations, monkeypatch):
    webhook = receiver.subscribe(crm.admin)
    monkeypatch.setattr(Settings, "deployed", True)
    assert refusal(receiver.subscribe, crm.admin).code == "address_not_public"
    add_deal(crm.admin)
    send_due(crm)
    [entry] = log(crm.admin, webhook)
    assert (entry["status"], entry["error"]["code"], receiver.requests) == (
        "failed",
        "address_not_public",
        [],
    )


def test_the_address_that_was_checked_is_called_and_the_certificate_must_bear_the_name(monkeypatch):
    """The names here resolve only through the stand-in, to this test's own server."""
    authority, tls, hosts = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("hooks.test").configure_cert(tls)
    authority.configure_trust(trust := ssl.create_default_context())
    parse = addresses.parse

    async def resolve(name):
        return ["127.0.0.1"]

    monkeypatch.setattr(posting, "_trust", lambda: trust)
    monkeypatch.setattr(posting, "_resolve", resolve)
    monkeypatch.setattr(
        addresses, "parse", lambda url, public_only: parse(url, public_only=False)
    )  # for its port
    with loopback.serving(lambda request: hosts.append(request.host) or Response(), tls) as url:
        named = url.replace("127.0.0.1", "hooks.test")
        posting.post(named, {}, b"{}", public_only=False)
        for target, public_only, code in [
            (named, True, "address_not_public"),
            (named.replace("hooks", "other"), False, "receiver_unreachable"),
        ]:
            with pytest.raises(Problem) as refused:
                posting.post(target, {}, b"{}", public_only=public_only)
            assert refused.value.code == code
    assert hosts == [named.removeprefix("https://")]
