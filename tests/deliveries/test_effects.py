import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ReadTimeoutError
from moto import mock_aws
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ses.models import ses_backends

from countersign import aws
from countersign.approvals import budgets, guard
from countersign.deliveries import outbox
from countersign.tasks import backoff
from examples.email_tools import Email
from tests.support import background, evaluations, mail, proposals, rules
from tests.support.clients import eventually, refusal
from tests.support.evidence import why
from tests.support.model import call
from tests.support.receivers import LOSE_THE_ANSWER, make_due, send_due, send_later, settled, state

SOLVE = {"ticket": 7, "status": "solved"}


@pytest.fixture(autouse=True)
def tools(deployed, helpdesk):
    deployed("examples.email_tools, examples.helpdesk_tools, tests.support.mixed_tools")


@pytest.fixture
def lead(crm, tools):
    """A contact of `sales`. Gives the arguments of an email to them."""
    crm.address = f"{crm.name}@acme.example"
    crm.sales.tool("create_record", object="Contacts", values={"Name": "Huda", "Email": crm.address})
    return {
        "object": "Contacts",
        "record": "Huda",
        "subject": "عرض السعر",
        "body": "Dear Huda,\n" + "x" * 5000,
    }


def mails(team):
    return mail.mails(team.stack, team.address)


def approved(team, model, tool="set_ticket_status", **args):
    """With `invocations`: an agent's change that has committed, and that no sender has seen yet."""
    model.will(call(tool, **args or SOLVE), "Done.")
    task = background.queue(team)
    team.admin.approve(background.work(team, task)["turn"])
    [receipt] = background.work(team, task)["turn"]["changes"]
    return receipt["change"]


def test_an_email_is_shown_whole_and_sent_once_only_after_its_approval(crm, model, lead):
    model.will(call("send_email", **lead), "Sent.")
    paused = crm.sales.chat("email Huda")
    [write] = paused["confirmation"]["writes"]
    content = {"to": crm.address, "subject": lead["subject"], "body": lead["body"]}
    assert write["preview"]["effect"] == {"content": content, "undoable": False}
    assert "cannot be undone" in write["preview"]["warnings"][0]
    assert crm.sales.preview("send_email", **lead)["effect"] == write["preview"]["effect"]
    assert (crm.count("platform.delivery"), mails(crm)) == (0, [])

    [receipt] = crm.sales.approve(paused)["changes"]
    change = receipt["change"]
    assert settled(crm.sales, change)["status"] == "delivered"  # with no tick
    assert crm.sales.approve(paused)["changes"][0]["delivery"]["status"] == "delivered"
    send_later(crm)
    [sent] = mails(crm)
    assert (sent["Subject"], mail.body(sent).split()) == (lead["subject"], lead["body"].split())

    explained = why(crm.sales, change)
    assert (explained["delivery"]["attempts"], explained["effect"]["content"]) == (1, content)
    assert explained["approval"]["by"] == explained["by"]
    latest = crm.admin.tool("get_change_history", object="Contacts", record="Huda")["changes"][0]
    assert (latest["label"], latest["delivery"]["status"]) == ('Email "Huda"', "delivered")
    assert refusal(crm.sales.tool, "undo_change", change=change).code == "not_undoable"
    assert refusal(crm.sales.post, f"/deliveries/{change}/retry").code == "not_retryable"


def test_ses_takes_the_examples_email_and_its_refusal_is_final(crm, lead, invocations, monkeypatch):
    change = crm.admin.tool("send_email", **lead)["change"]
    monkeypatch.delenv("AWS_ENDPOINT_URL_SESV2")
    aws.client.cache_clear(), aws.session.cache_clear()
    try:
        with mock_aws(config={"core": {"reset_boto3_session": False}}):
            send_due(crm)  # the sender's address is not verified yet
            assert state(crm.admin, change)["error"]["code"] == "email_refused"
            assert state(crm.admin, change)["status"] == "failed"
            aws.client("sesv2").create_email_identity(EmailIdentity="notifications@countersign.example")
            ses = ses_backends[DEFAULT_ACCOUNT_ID]["us-east-1"]
            ses.verify_email_identity("notifications@countersign.example")
            crm.tamper("UPDATE platform.delivery SET progress = 'queued' WHERE tenant_id = %(tenant)s")
            send_due(crm)
            [sent] = ses.sent_messages
            assert crm.address in sent.destinations
    finally:
        aws.client.cache_clear(), aws.session.cache_clear()
    assert state(crm.admin, change)["status"] == "delivered"


def test_a_declined_email_is_not_sent_and_another_wording_may_be_proposed(crm, model, lead):
    model.will(call("send_email", **lead), call("send_email", **lead | {"body": "Shorter."}), "Left.")
    second = crm.admin.decline(crm.admin.chat("email Huda"))
    assert second["confirmation"]["writes"][0]["preview"]["effect"]["content"]["body"] == "Shorter."
    crm.admin.decline(second)
    assert crm.count("platform.delivery") == 0


def test_an_effect_is_refused_past_its_size_and_is_never_abridged(crm, model, lead, monkeypatch):
    refused = refusal(crm.admin.preview, "send_email", **lead | {"body": "ع" * 8000})
    assert (refused.code, refused.details) == ("limit_exceeded", {"most": 16_000})
    assert (
        refusal(crm.admin.tool, "send_email", **lead | {"subject": "a\nBcc: b"}).code == "invalid_arguments"
    )
    monkeypatch.setattr(budgets, "CARD_BYTES", 1000)
    model.will(call("send_email", **lead))
    [write] = crm.admin.chat("email Huda")["confirmation"]["writes"]
    assert (write["abridged"], write["preview"]["effect"]["content"]["body"]) == (True, lead["body"])


def test_an_agent_that_may_act_alone_still_needs_a_person_and_the_database_holds_it_to_that(
    crm, model, lead, monkeypatch
):
    background.grant(crm, "record.update")
    model.will(*[call("send_email", **lead)] * 3, "Noted.")
    assert background.run(crm, "may_act_alone", target="Contacts")["status"] == "awaiting_human"
    with monkeypatch.context() as patch:
        patch.setattr(guard, "route", lambda *_: "alone")
        assert background.run(crm, "may_act_alone")["error"]["code"] == "not_approved"
    assert background.run(crm, "draft_only")["status"] == "completed"
    assert crm.count("platform.delivery") == 0


def test_a_key_can_only_propose_an_effect_and_follow_its_delivery(crm, lead):
    client = proposals.with_key(crm.sales, "write")
    assert refusal(client.tool, "send_email", **lead).code == "key_not_allowed"
    turn = proposals.propose(client, call("send_email", **lead))
    assert (
        turn["confirmation"]["writes"][0]["preview"]["effect"]
        == client.preview("send_email", **lead)["effect"]
    )
    [receipt] = crm.sales.approve(turn)["changes"]
    settled(client, receipt["change"])
    assert proposals.outcome(client, turn)["changes"][0]["delivery"]["status"] == "delivered"


def test_an_evaluation_sends_nothing(team, model, helpdesk, invocations):
    model.will(call("set_ticket_status", **SOLVE), "Solved.")
    case = {"expect": {"calls": [{"tool": "set_ticket_status"}]}}
    evaluations.evaluate(team, invocations, evaluations.suite(case=case))
    send_due(team)
    [workspace] = evaluations.workspaces(team)
    rows = team.tamper(
        "SELECT stopped_by FROM platform.delivery WHERE tenant_id = %(id)s", id=workspace["id"]
    )
    assert (rows, helpdesk.keys) == ([{"stopped_by": "evaluation"}], [])


def test_a_rule_holds_a_direct_email_for_an_approver_who_may_see_all_that_it_could_quote(crm, lead):
    boss = crm.member("boss", role="viewer")
    rules.rule(crm, "Emails", tools=["send_email"], approvers=["boss"])
    turn = rules.held(crm.sales, "send_email", **lead)
    assert rules.inbox(boss)[0]["writes"][0]["preview"]["effect"]["content"]["to"] == crm.address
    assert crm.count("platform.delivery") == 0

    crm.admin.send("PATCH", "/roles/viewer", json={"field_levels": {"Contacts": {"Phone": "none"}}})
    assert rules.inbox(boss) == []
    crm.admin.send("PATCH", "/roles/viewer", json={"field_levels": {"Contacts": {"Phone": "write"}}})
    [receipt] = boss.approve(turn)["changes"]
    assert (settled(crm.sales, receipt["change"])["status"], len(mails(crm))) == ("delivered", 1)


def test_an_effect_is_as_private_as_its_record_and_only_its_author_or_a_manager_steers_it(
    crm, lead, invocations, new_team
):
    change = crm.sales.tool("send_email", **lead)["change"]
    for stranger in (crm.member("rival", role="sales"), new_team().admin):
        assert refusal(state, stranger, change).status == 404
        assert refusal(stranger.post, f"/deliveries/{change}/retry").status == 404
        assert "Huda" not in str(stranger.tool("get_change_history"))
    assert (why(crm.viewer, change)["delivery"]["status"], why(crm.viewer, change)["effect"]) == (
        "queued",
        None,
    )
    assert refusal(crm.viewer.post, f"/deliveries/{change}/retry").status == 403
    assert refusal(crm.viewer.tool, "undo_change", change=change).status == 403

    undone = crm.admin.tool("undo_change", change=change)
    assert undone["warnings"] == ["Its outside effect has not been sent, and now will not be."]
    send_later(crm)
    assert (state(crm.sales, change)["status"], mails(crm)) == ("stopped", [])
    assert refusal(crm.sales.post, f"/deliveries/{change}/retry").code == "not_retryable"
    assert refusal(crm.admin.tool, "undo_change", change=undone["change"]).code == "not_undoable"


def test_undo_reverts_the_record_and_says_what_became_of_the_effect(crm, helpdesk, invocations):
    def undo(change):
        done = crm.admin.tool("undo_change", change=change)
        return done["change"], done["warnings"][0], crm.admin.values("Deals")[0]["Stage"]

    before = crm.admin.values("Deals")[0]["Stage"]
    change = in_force = crm.admin.tool("lose_deal", record=crm.admin.values("Deals")[0]["Name"])["change"]
    for _ in range(2):
        undone, said, stage = undo(in_force)
        assert (stage, "now will not be" in said, state(crm.admin, change)["status"]) == (
            before,
            True,
            "stopped",
        )
        in_force, said, stage = undo(undone)
        assert (stage, "neither sent again" in said) == ("Lost", True)
        crm.admin.post(f"/deliveries/{change}/retry")
    send_due(crm)
    _, said, stage = undo(in_force)
    assert (stage, "cannot be taken back" in said, helpdesk.applied) == (before, True, [change])


def test_a_ticket_that_changed_since_the_preview_makes_the_card_stale(team, model, helpdesk):
    model.will(call("set_ticket_status", **SOLVE), "It moved.")
    paused = team.admin.chat("solve it")
    assert paused["confirmation"]["writes"][0]["preview"]["changes"] == [
        {"field": "Status", "before": "open", "after": "solved"}
    ]
    helpdesk.edit(7, "open")  # some other part of it
    assert team.admin.approve(paused)["confirmation"]["status"] == "stale"
    assert team.count("platform.delivery") == 0
    assert team.admin.tool("set_ticket_status", ticket=7, status="open")["change"] is None


def test_a_ticket_that_changed_after_the_approval_is_not_overwritten(team, model, helpdesk, invocations):
    change = approved(team, model)
    helpdesk.edit(7, "pending")
    invocations.run()
    found = state(team.admin, change)
    assert (found["status"], found["error"]["code"], helpdesk.tickets[7]) == ("failed", "stale", "pending")


def test_a_lost_invocation_is_swept_up_and_a_lost_answer_is_repeated_with_its_key(
    team, model, helpdesk, invocations
):
    change = approved(team, model)
    invocations.held.clear()
    helpdesk.script = [503, LOSE_THE_ANSWER]
    assert (invocations.tick()["deliveries_due"], helpdesk.keys) == (1, [])
    invocations.run()
    send_due(team)  # it is not due again yet
    assert (state(team.admin, change)["status"], helpdesk.keys) == ("retrying", [change])
    send_later(team), send_later(team)
    found = state(team.admin, change)
    assert (found["status"], found["attempts"], found["error"]) == ("delivered", 3, None)
    assert (helpdesk.keys, helpdesk.applied) == ([change] * 3, [change])


@pytest.mark.parametrize(("answer", "ending"), [(503, "failed"), (500, "unknown")])
def test_attempts_run_out_and_a_person_retries_with_the_same_key(team, helpdesk, invocations, answer, ending):
    change = team.admin.tool("set_ticket_status", **SOLVE)["change"]
    helpdesk.script = [answer] * backoff.MAX_ATTEMPTS
    for _ in range(backoff.MAX_ATTEMPTS + 1):
        send_later(team)
    assert (state(team.admin, change)["status"], len(helpdesk.keys)) == (ending, backoff.MAX_ATTEMPTS)
    invocations.held.clear()
    assert team.admin.post(f"/deliveries/{change}/retry")["status"] == "queued"
    invocations.run()
    assert (state(team.admin, change)["status"], set(helpdesk.keys)) == ("delivered", {change})


@pytest.mark.parametrize("fault", ["timeout", "death"])
def test_an_email_that_may_have_gone_is_repeated_only_by_a_person(crm, lead, invocations, monkeypatch, fault):
    def time_out(**_):
        raise ReadTimeoutError(endpoint_url="")

    change = crm.admin.tool("send_email", **lead)["change"]
    with monkeypatch.context() as patch:
        patch.setattr(aws.client("sesv2"), "send_email", time_out)
        send_due(crm) if fault == "timeout" else outbox.claim(1)
    send_later(crm)
    assert (state(crm.admin, change)["status"], mails(crm)) == ("unknown", [])
    crm.admin.post(f"/deliveries/{change}/retry")
    send_due(crm)
    assert (state(crm.admin, change)["status"], len(mails(crm))) == ("delivered", 1)


def test_a_dead_senders_delivery_waits_for_its_lease_and_racing_senders_send_it_once(
    team, helpdesk, invocations
):
    change = team.admin.tool("set_ticket_status", **SOLVE)["change"]
    outbox.claim(1)
    send_due(team)
    assert helpdesk.keys == []
    make_due(team)
    with ThreadPoolExecutor() as senders:
        list(senders.map(send_due, [team] * 6))
    assert helpdesk.keys == [change]


@pytest.mark.parametrize(
    "scope", [{"scope_type": "tenant"}, {"scope_type": "tool", "scope_ref": "set_ticket_status"}]
)
def test_a_suspension_holds_an_effect_and_a_kill_stops_it_until_a_person_retries(
    team, model, helpdesk, invocations, scope
):
    def direct(directive):
        (team.admin if scope["scope_type"] == "tenant" else team.operator).post(
            "/kill-switch", **scope, directive=directive
        )
        status = state(team.admin, change)["status"]
        send_later(team)
        return status, helpdesk.keys

    change = approved(team, model)
    try:
        assert direct("suspend") == ("queued", [])
        assert direct("kill") == ("stopped", [])
        assert refusal(team.admin.post, f"/deliveries/{change}/retry").code == "agent_stopped"
    finally:
        assert direct("resume") == ("stopped", [])
    team.tamper("UPDATE platform.delivery SET progress = 'queued' WHERE tenant_id = %(tenant)s")
    send_later(team)  # as for a row that was locked when the kill came
    assert (state(team.admin, change)["error"]["code"], helpdesk.keys) == ("stopped_by_kill", [])
    team.admin.post(f"/deliveries/{change}/retry")
    send_due(team)
    assert helpdesk.applied == [change]


def test_an_effect_that_is_undone_on_its_way_is_unknown_until_its_answer_comes(team, helpdesk, monkeypatch):
    arrived, answer, patch = threading.Event(), threading.Event(), helpdesk._patch
    monkeypatch.setattr(helpdesk, "_patch", lambda *args: (arrived.set(), answer.wait(30), patch(*args))[-1])
    change = team.admin.tool("set_ticket_status", **SOLVE)["change"]
    assert arrived.wait(30)
    assert "may have arrived" in team.admin.tool("undo_change", change=change)["warnings"][0]
    assert state(team.admin, change)["status"] == "unknown"
    answer.set()
    eventually(lambda: state(team.admin, change)["status"] == "delivered")


@pytest.mark.parametrize("since", ["member_suspended", "tool_changed", "tool_removed"])
def test_nothing_is_sent_for_a_suspended_member_or_by_a_tool_that_would_send_something_else(
    crm, lead, invocations, deployed, monkeypatch, since
):
    change = crm.sales.tool("send_email", **lead)["change"]
    if since == "member_suspended":
        crm.member("sales", status="suspended")
    elif since == "tool_removed":
        deployed("")
    else:
        monkeypatch.setattr(
            Email, "model_dump", lambda email, mode: dict(email) | {"bcc": "audit@acme.example"}
        )
    send_due(crm)
    found = state(crm.admin, change)
    assert (found["status"], found["error"]["code"]) == ("failed", since.replace("removed", "changed"))
    assert mails(crm) == []


def test_an_effect_that_concerns_no_object_is_known_only_to_its_author_and_managers_of_agents(
    crm, invocations
):
    def labels(member):
        return [change["label"] for change in member.tool("get_change_history")["changes"]]

    change = crm.admin.tool("set_ticket_status", **SOLVE)["change"]
    crm.admin.tool("undo_change", change=change)
    assert sum("ticket 7" in label for label in labels(crm.member("second", role="admin"))) == 2
    for member in (crm.sales, crm.viewer):
        assert labels(member) and "ticket" not in str(labels(member))
        assert refusal(state, member, change).status == refusal(why, member, change).status == 404
