"""Who is mailed about a card, what the mail says, and what happens when SES fails."""

from datetime import timedelta

import boto3
import pytest
from botocore.exceptions import ClientError, ReadTimeoutError
from moto import mock_aws
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ses.models import ses_backends

from countersign import aws
from countersign.notifications import delivery, outbox
from countersign.settings import settings
from countersign.tasks import backoff
from tests.support import background
from tests.support.cards import at_once, new_deal, propose
from tests.support.clients import HTTP, eventually, refusal
from tests.support.mail import body, link, mails
from tests.support.model import call
from tests.support.rules import ask, discount, inbox, rule, with_discounts

ASKS = "sales asks for your signature"


def address(team, user):
    return f"{user}@{team.name}.example"


@pytest.fixture
def shop(crm):
    crm.tamper("DELETE FROM approvals.mail")  # other tests' workspaces share the outbox
    with_discounts(crm)
    for user in ("admin", "sales", "boss", "second"):
        crm.member(user, email=address(crm, user))
    rule(crm)
    return crm


def received(team, user):
    outbox.queue_reminders()
    delivery.send_due()
    return mails(team.stack, address(team, user))


def subjects(team, user):
    return [mail["Subject"] for mail in received(team, user)]


def expire_in(team, **time):
    sql = "UPDATE approvals.approval_request SET expires_at = now() + %(time)s WHERE tenant_id = %(tenant)s"
    team.tamper(sql, time=timedelta(**time))


def make_due(team):
    team.tamper("UPDATE approvals.mail SET due_at = now() WHERE tenant_id = %(tenant)s")


def queue(team):
    return [tuple(row.values()) for row in team.sql("SELECT status, attempts FROM approvals.mail ORDER BY 1")]


@pytest.fixture
def before_sending(monkeypatch):
    """Run a function with each recipient's address, just before SES is called."""
    ses = aws.client("sesv2")
    send = ses.send_email

    def install(action):
        def sending(**request):
            action(*request["Destination"]["ToAddresses"])
            return send(**request)

        monkeypatch.setattr(ses, "send_email", sending)

    return install


def failing(error):
    def fail(_address):
        raise ClientError({"Error": {"Code": error}}, "SendEmail") if isinstance(error, str) else error

    return fail


def test_the_approver_and_then_the_requester_are_told_once_and_no_mail_has_a_value(shop):
    turn = ask(shop.sales, "47.125")
    assert shop.stack.functions.call("scheduler", {})["mailed"] == 1

    [asked] = received(shop, "boss")
    assert (asked["Subject"], asked["Auto-Submitted"]) == (ASKS, "auto-generated")
    assert "under: Big discount." in body(asked) and "(Asia/Riyadh)" in body(asked)
    assert link(asked) == f"{shop.boss.http_url}/#/inbox/{turn['confirmation']['confirmation_id']}"
    assert f'href="{link(asked)}"' in body(asked, "html")
    assert (HTTP.get(link(asked)).status_code, len(inbox(shop.boss)), discount(shop)) == (200, 1, 5)

    shop.boss.approve(turn, reason="Pilot can have 47.125")

    [approved] = received(shop, "sales")
    assert (approved["Subject"], "Signed by: boss." in body(approved)) == ("Your request was approved", True)
    for mail in (asked, approved):
        assert not any(value in body(mail) + body(mail, "html") for value in ("Pilot", "47.125"))
    assert (subjects(shop, "boss"), subjects(shop, "admin")) == ([ASKS], [])


def test_ones_own_chat_card_and_decisions_send_nothing_but_a_background_card_does(shop, model):
    for approved in (True, False):
        turn = propose(shop.admin, model, new_deal())
        assert subjects(shop, "admin") == []
        shop.admin.approve(turn, approved)
    shop.sales.decline(ask(shop.sales))
    assert subjects(shop, "admin") == subjects(shop, "sales") == subjects(shop, "boss") == []

    model.will(new_deal())
    background.run(shop, goal="Follow up on Pilot")
    [mail] = received(shop, "admin")
    assert (mail["Subject"], "Pilot" in body(mail)) == ("A card waits for your approval", False)


def test_the_requester_is_told_of_a_refusal_and_of_a_stale_card_but_not_that_it_was_approved(
    shop, invocations
):
    shop.boss.decline(ask(shop.sales), reason="Pilot is too small")
    stale = ask(shop.sales, 50)
    shop.sales.tool("update_record", object="Deals", record="Pilot", values={"Discount": 6})
    shop.boss.approve(stale)
    [declined] = received(shop, "sales")
    assert "boss declined this change." in body(declined) and "Pilot" not in body(declined)

    invocations.run()
    make_due(shop)
    assert subjects(shop, "sales") == ["Your request was declined", "Your request could not be applied"]


def test_a_card_that_meets_a_new_rule_as_it_is_applied_is_called_approved_only_at_the_end(shop, invocations):
    turn = ask(shop.sales)
    shop.boss.approve(turn)
    rule(shop, "Finance", approvers=["second"])
    invocations.run()
    assert (subjects(shop, "second"), subjects(shop, "boss"), subjects(shop, "sales")) == ([ASKS], [], [])
    shop.second.approve(turn)
    invocations.run()
    assert subjects(shop, "sales") == ["Your request was approved"]


def test_an_edit_asks_again_and_another_signature_does_not(shop, model):
    rule(shop, approver_role="admin", count=2)
    turn = propose(
        shop.sales, model, call("update_record", object="Deals", record="Pilot", values={"Discount": 45})
    )
    assert subjects(shop, "admin") == []
    shop.sales.approve(turn)
    assert subjects(shop, "admin") == subjects(shop, "second") == [ASKS]
    shop.second.approve(turn)
    assert subjects(shop, "admin") == [ASKS]

    [write] = turn["confirmation"]["writes"]
    shop.sales.approve(turn, edits={write["call_id"]: write["args"] | {"values": {"Discount": 30}}})
    assert subjects(shop, "admin") == subjects(shop, "second") == [ASKS, ASKS]


def test_those_who_can_still_act_are_reminded_once_and_the_requester_hears_of_the_expiry(shop, invocations):
    rule(shop, approver_role="admin", count=2)
    shop.second.approve(ask(shop.sales))
    expire_in(shop, hours=25)
    assert subjects(shop, "admin") == [ASKS]
    expire_in(shop, hours=23)
    assert subjects(shop, "admin") == [ASKS, "A request from sales is about to expire"]
    assert (subjects(shop, "sales"), subjects(shop, "second")) == (["Your card is about to expire"], [])
    expire_in(shop, hours=0)
    invocations.tick()
    assert subjects(shop, "sales") == ["Your card is about to expire", "Your card has expired"]

    assert outbox.drop_old() == 0
    shop.tamper(
        "UPDATE approvals.mail SET created_at = now() - interval '8 days' WHERE tenant_id = %(tenant)s"
    )
    assert (outbox.drop_old(), queue(shop)) == (6, [])


@pytest.mark.parametrize("change", ["suspended", "blinded", "opted out", "two addresses", "no sender"])
def test_a_mail_is_judged_again_when_it_is_sent(shop, configure, change):
    ask(shop.sales)
    {
        "suspended": lambda: shop.member("boss", status="suspended"),
        "blinded": lambda: shop.admin.put("/roles/viewer"),
        "opted out": lambda: shop.boss.send("PATCH", "/me/notifications", json={"waiting": False}),
        "two addresses": lambda: shop.member("boss", email="a@b.example, c@d.example"),
        "no sender": lambda: configure(MAIL_SENDER=""),
    }[change]()
    assert (delivery.send_due(), queue(shop)) == (0, [("skipped", 1)])


def test_a_member_chooses_each_kind_for_themselves(shop, configure):
    everything = {"waiting": True, "expiring": True, "decided": True, "available": True}
    assert shop.viewer.get("/me/notifications") == everything | {"email": None}
    shop.sales.send("PATCH", "/me/notifications", json={"decided": False})
    chosen = shop.sales.send("PATCH", "/me/notifications", json={"expiring": False})
    assert chosen == everything | {"email": address(shop, "sales"), "decided": False, "expiring": False}
    assert refusal(shop.sales.send, "PATCH", "/me/notifications", json={"email": "a@b.example"}).status == 422
    shop.boss.decline(ask(shop.sales))
    assert subjects(shop, "sales") == []

    login = shop.member("noor@acme.example", role="viewer")
    assert login.get("/me/notifications")["email"] is None
    configure(USER_POOL_ID="pool")
    assert login.get("/me/notifications")["email"] == "noor@acme.example"


@pytest.mark.parametrize("language", ["en", "ar"])
def test_a_mail_is_in_its_readers_language_and_a_name_stays_text(shop, language):
    name = "<b>S</b> =?utf-8?q?x=0D=0ABcc:_a@b.example?="
    shop.member("boss", language=language)
    shop.tamper(
        "UPDATE identity.actor SET name = %(name)s WHERE tenant_id = %(tenant)s AND external_id = 'sales'",
        name=f"{name}\r\nCc: a@b.example",
    )
    ask(shop.sales)

    [mail] = received(shop, "boss")

    html = body(mail, "html")
    assert (f"{name} Cc: a@b.example" in mail["Subject"], mail["Cc"], mail["Bcc"]) == (True, None, None)
    assert "&lt;b&gt;S" in html and "<b>" not in html
    arabic = ('lang="ar" dir="rtl"' in html, "توقيعك" in mail["Subject"], body(mail).startswith("\u200f"))
    assert arabic == (language == "ar",) * 3


def test_a_failure_is_retried_later_and_later_and_then_given_up(shop, before_sending):
    ask(shop.sales)
    before_sending(failing("TooManyRequestsException"))
    waits = []
    for _ in range(backoff.MAX_ATTEMPTS):
        make_due(shop)
        assert delivery.send_due() == delivery.send_due() == 0
        waits += [row["wait"] for row in shop.sql("SELECT due_at - now() AS wait FROM approvals.mail")]
    assert [round(wait / timedelta(minutes=1)) for wait in waits[:10]] == [
        1,
        2,
        4,
        8,
        16,
        32,
        64,
        128,
        240,
        240,
    ]
    assert queue(shop) == [("failed", backoff.MAX_ATTEMPTS)]


@pytest.mark.parametrize(
    ("error", "arrived"), [(ReadTimeoutError(endpoint_url=""), [ASKS]), ("MessageRejected", [])], ids=str
)
def test_a_timeout_is_retried_and_a_rejection_is_not(shop, before_sending, error, arrived):
    ask(shop.sales)
    before_sending(failing(error))
    delivery.send_due()
    before_sending(lambda _address: None)
    make_due(shop)
    assert subjects(shop, "boss") == arrived


def test_the_sdk_never_repeats_a_send_by_itself(stack):
    assert aws.client("sesv2").meta.config.retries["total_max_attempts"] == 1


def test_a_slow_or_broken_mail_holds_up_no_other(shop, before_sending):
    rule(shop, approvers=["admin", "boss", "second"])
    ask(shop.sales)

    def meddle(to):
        if to == address(shop, "admin"):
            eventually(lambda: ("sent", 1) in queue(shop), seconds=10)
        if to == address(shop, "boss"):
            raise RuntimeError

    before_sending(meddle)
    assert (delivery.send_due(), queue(shop)) == (2, [("queued", 1), ("sent", 1), ("sent", 1)])


def test_ticks_that_overlap_send_each_mail_once(shop, monkeypatch):
    monkeypatch.setattr(delivery, "CLAIMED_AT_ONCE", 2)
    rule(shop, approvers=["admin", "boss", "second"])
    for percent in range(41, 45):
        ask(shop.sales, percent)
    assert sum(at_once(*[delivery.send_due] * 3)) == 12
    assert len({link(mail) for mail in received(shop, "boss")}) == len(received(shop, "boss")) == 4


def test_ses_takes_the_mail_from_a_verified_sender_only(shop, monkeypatch):
    ask(shop.sales)
    monkeypatch.delenv("AWS_ENDPOINT_URL_SESV2")
    with mock_aws(config={"core": {"reset_boto3_session": False}}):
        session, others = boto3.Session(region_name="us-east-1"), aws.client
        ses = session.client("sesv2")
        monkeypatch.setattr(
            aws, "client", lambda name, *rest: ses if name == "sesv2" else others(name, *rest)
        )
        assert (delivery.send_due(), queue(shop)) == (0, [("failed", 1)])

        session.client("ses").verify_email_identity(EmailAddress=settings().mail_sender)
        ask(shop.sales, 50)
        assert delivery.send_due() == 1
        [sent] = ses_backends[DEFAULT_ACCOUNT_ID]["us-east-1"].sent_messages
    assert set(sent.destinations) == {address(shop, "boss")} and f"Subject: {ASKS}" in sent.raw_data
