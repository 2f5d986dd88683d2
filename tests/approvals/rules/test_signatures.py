import pytest

from countersign.agent import executor
from countersign.worker import held_calls
from tests.support.cards import at_once, codes, new_deal, propose
from tests.support.clients import Refused, eventually, refusal
from tests.support.crashes import settled
from tests.support.evidence import why
from tests.support.model import call
from tests.support.rules import ask, discount, inbox, latest, rule, set_manager, with_discounts


@pytest.fixture
def shop(crm):
    return with_discounts(crm)


def set_discount(percent):
    return call("update_record", object="Deals", record="Pilot", values={"Discount": percent})


def test_a_reps_discount_waits_for_their_manager_and_then_runs_as_the_reps(shop, model):
    rule(shop)
    paused = propose(shop.sales, model, set_discount(45))
    [need] = paused["confirmation"]["waiting_for"]
    assert (need["message"], inbox(shop.boss)) == ("Big discount: needs 1 signature, from boss.", [])
    assert refusal(shop.boss.approve, paused).status == 404  # not before the rep has approved it

    waiting = shop.sales.approve(paused)

    assert (waiting["status"], waiting["confirmation"]["submitted"], discount(shop)) == (
        "awaiting_confirmation",
        True,
        5,
    )
    assert shop.sales.approve(paused) == waiting
    [card] = inbox(shop.boss)
    assert (card["requested_by"]["user"], card["writes"]) == ("sales", paused["confirmation"]["writes"])
    for other in (shop.admin, shop.viewer):
        assert (inbox(other), refusal(other.approve, paused).status) == ([], 404)
        assert refusal(other.get, f"/approvals/{card['confirmation_id']}").status == 404

    signed = shop.boss.approve(paused, reason="For this quarter")

    assert (signed["status"], signed["reply"], discount(shop)) == ("completed", "", 45)
    assert shop.boss.approve(paused) == signed
    assert refusal(shop.boss.decline, paused).code == "already_decided"
    assert latest(shop.sales, paused)["changes"] == signed["changes"]
    found = why(shop.admin, signed["changes"][0]["change"])
    assert (found["by"], found["approval"]["by"], found["held_by"]) == ("sales", "sales", ["Big discount"])
    assert [(signed["by"]["user"], signed["comment"]) for signed in found["signatures"]] == [
        ("boss", "For this quarter")
    ]


def test_a_direct_edit_is_held_and_stays_the_persons_own_work(shop, configure):
    rule(shop)
    shop.admin.post("/kill-switch", scope_type="tenant", directive="kill")
    configure(AI_V2_ENABLED="false")
    preview = shop.sales.preview("update_record", **set_discount(90).arguments)
    assert (preview["held_by"], inbox(shop.boss)) == (["Big discount"], [])

    waiting = ask(shop.sales, 90)
    assert discount(shop) == 5
    [receipt] = shop.boss.approve(waiting)["changes"]

    task = shop.sales.get(f"/tasks/{waiting['task_id']}")
    assert (task["status"], task["result"]["change"], discount(shop)) == ("completed", receipt["change"], 90)
    found = why(shop.sales, receipt["change"])
    assert (found["request"]["kind"], found["signatures"][0]["by"]["user"]) == ("direct", "boss")
    assert shop.sql("SELECT source_type FROM workspace.change WHERE agent_task_id IS NOT NULL") == [
        {"source_type": "user"}
    ]
    assert shop.count("agents.agent_action") == shop.count("platform.ai_credit_transaction") == 0
    shop.sales.tool("undo_change", change=receipt["change"])
    assert discount(shop) == 5


def test_a_repeated_direct_call_raises_one_card(shop):
    rule(shop)
    sent = [
        shop.sales.request(
            "POST", "/tools/update_record", json=set_discount(45).arguments, headers={"Idempotency-Key": "k"}
        )
        for _ in range(2)
    ]
    assert (sent[0].json(), sent[1].status_code, len(inbox(shop.boss))) == (sent[1].json(), 202, 1)


def test_an_approvers_refusal_reaches_the_requester_and_the_model(shop, model):
    rule(shop)
    direct, chat = ask(shop.sales), shop.sales.approve(propose(shop.sales, model, set_discount(50)))
    for turn in (direct, chat):
        assert shop.boss.decline(turn, reason="Too deep")["error"] is None
        assert latest(shop.sales, turn)["confirmation"]["signatures"][0]["comment"] == "Too deep"

    assert latest(shop.sales, direct)["error"]["message"] == "boss declined this change. Too deep"
    assert (codes(model), "Too deep" in model.results[0]["error"]["message"]) == (["declined"], True)
    assert (discount(shop), inbox(shop.boss), inbox(shop.sales)) == (5, [], [])


@pytest.mark.parametrize("how", ["decline", "cancel"])
def test_the_requester_can_withdraw(shop, how):
    rule(shop)
    waiting = ask(shop.sales)
    shop.sales.decline(waiting) if how == "decline" else shop.sales.post(
        f"/tasks/{waiting['task_id']}/cancel"
    )
    assert (refusal(shop.boss.approve, waiting).status, inbox(shop.boss), discount(shop)) == (409, [], 5)
    assert latest(shop.sales, waiting)["status"] == "canceled"


def test_the_requester_never_counts_and_a_card_with_nobody_left_says_so(shop):
    rule(shop, approver_role="admin", count=2)
    waiting = ask(shop.admin)
    assert shop.admin.approve(waiting)["confirmation"]["signatures"] == []

    [need] = shop.second.approve(waiting)["confirmation"]["waiting_for"]

    assert (need["remaining"], need["approvers"], need["blocked"], discount(shop)) == (1, [], True, 5)
    shop.member("admin", language="ar")
    assert "لا يوجد عدد كافٍ" in inbox(shop.admin)[0]["waiting_for"][0]["message"]
    assert shop.member("third", role="admin").approve(waiting)["status"] == "completed"


def test_an_approver_must_be_able_to_read_the_card(shop):
    peer = shop.member("peer", role="sales")
    rule(shop, approvers=["peer", "boss"])
    edit = ask(shop.sales)
    creation = shop.sales.post("/tools/create_record", **new_deal(Discount=60).arguments)["turn"]
    for turn in (edit, creation):
        assert [person["user"] for person in turn["confirmation"]["waiting_for"][0]["approvers"]] == ["boss"]
        assert refusal(peer.approve, turn).status == 404
    assert (inbox(peer), len(inbox(shop.boss))) == ([], 2)


@pytest.mark.parametrize("count", [1, 2])
def test_two_approvers_racing_run_it_once(shop, count):
    rule(shop, approver_role="admin", count=count)
    waiting = ask(shop.sales)

    answers = at_once(lambda: shop.admin.approve(waiting), lambda: shop.second.approve(waiting))

    assert [answer.code for answer in answers if isinstance(answer, Refused)] == ["already_decided"] * (
        2 - count
    )
    assert (
        len(latest(shop.sales, waiting)["changes"]),
        shop.count("approvals.signature"),
        discount(shop),
    ) == (1, count, 45)


def test_an_approval_racing_a_refusal_has_one_outcome(shop):
    rule(shop, approver_role="admin")
    waiting = ask(shop.sales)
    approval, declining = at_once(lambda: shop.admin.approve(waiting), lambda: shop.second.decline(waiting))
    assert isinstance(approval, Refused) != isinstance(declining, Refused)
    assert discount(shop) == (5 if isinstance(approval, Refused) else 45)


def test_the_signature_of_one_who_has_lost_the_role_no_longer_counts(shop):
    rule(shop, approver_role="admin", count=2)
    third = shop.member("third", role="admin")
    waiting = ask(shop.sales)
    shop.second.approve(waiting)
    shop.member("second", role="viewer")

    assert (shop.admin.approve(waiting)["status"], discount(shop)) == ("awaiting_confirmation", 5)
    assert (len(third.approve(waiting)["changes"]), discount(shop)) == (1, 45)


def test_a_manager_who_is_replaced_before_the_write_runs_sends_it_to_the_new_one(shop, model, invocations):
    rule(shop)
    model.will(set_discount(45))
    paused = settled_for(shop.sales, invocations, shop.sales.chat("discount"))
    shop.sales.approve(paused)
    shop.boss.approve(paused)
    set_manager(shop, "sales", "viewer")

    assert (settled_for(shop.sales, invocations, paused)["status"], discount(shop)) == (
        "awaiting_confirmation",
        5,
    )
    shop.viewer.approve(paused)
    assert (len(settled_for(shop.sales, invocations, paused)["changes"]), discount(shop)) == (1, 45)


def settled_for(person, invocations, turn):
    invocations.run()
    return latest(person, turn)


def test_a_rule_added_while_a_card_waits_holds_it(shop, model):
    paused = propose(shop.sales, model, set_discount(45))
    rule(shop)

    waiting = shop.sales.approve(paused)

    assert (waiting["status"], waiting["confirmation"]["waiting_for"][0]["rule"]) == (
        "awaiting_confirmation",
        "Big discount",
    )
    rule(shop, "Finance", approvers=["second"])
    assert (shop.boss.approve(paused)["status"], discount(shop)) == ("awaiting_confirmation", 5)
    assert (len(shop.second.approve(paused)["changes"]), discount(shop), len(model.requests)) == (1, 45, 2)


def test_a_rule_added_after_the_claim_holds_the_write(shop, model, monkeypatch):
    paused, execute = propose(shop.sales, model, set_discount(45)), executor.execute
    monkeypatch.setattr(executor, "execute", lambda *args: rule(shop) and execute(*args))
    assert (shop.sales.approve(paused)["status"], discount(shop)) == ("awaiting_confirmation", 5)


def test_deleting_the_rule_lets_what_it_held_run(shop):
    rule(shop)
    waiting = ask(shop.sales)
    shop.admin.send("DELETE", "/approval-rules/Big discount")
    eventually(lambda: latest(shop.sales, waiting)["status"] == "completed")
    assert discount(shop) == 45


@pytest.mark.parametrize("how", ["with the approval", "saved first"])
def test_an_edit_starts_the_signatures_again(shop, how):
    rule(shop, approver_role="admin", count=2)
    waiting = ask(shop.sales, 25)
    shop.admin.approve(waiting)
    edits, path = (
        {"call_1": set_discount(90).arguments},
        f"/approvals/{waiting['confirmation']['confirmation_id']}",
    )
    assert refusal(shop.second.approve, waiting, edits=edits).code == "invalid_decision"

    if how == "saved first":
        revision = shop.sales.send("PATCH", path, json={"edits": edits})["revision"]
        assert (inbox(shop.second), refusal(shop.second.approve, waiting).code) == ([], "card_edited")
        shop.sales.approve(waiting, revision=revision)
    else:
        shop.sales.approve(waiting, edits=edits)

    assert refusal(shop.second.approve, waiting).code == "card_edited"  # they have seen only the 25
    [card] = inbox(shop.second)
    assert (card["writes"][0]["args"]["values"], card["writes"][0]["edited"], card["signatures"]) == (
        {"Discount": 90},
        True,
        [],
    )
    assert (shop.second.approve(waiting)["status"], discount(shop)) == ("awaiting_confirmation", 5)
    assert (shop.admin.approve(waiting, revision=card["revision"])["status"], discount(shop)) == (
        "completed",
        90,
    )


def test_an_edit_can_bring_a_write_under_a_rule_or_out_of_it(shop, model):
    rule(shop)
    small = set_discount(10)
    raised = shop.sales.approve(
        propose(shop.sales, model, small), edits={small.id: set_discount(70).arguments}
    )
    assert (raised["status"], discount(shop)) == ("awaiting_confirmation", 5)
    lowered = shop.sales.approve(raised, edits={small.id: set_discount(15).arguments})
    assert (lowered["status"], discount(shop)) == ("completed", 15)


def test_a_signed_card_whose_record_has_changed_is_stale(shop):
    rule(shop)
    waiting = ask(shop.sales)
    shop.sales.tool("update_record", **set_discount(8).arguments)
    signed = shop.boss.approve(waiting)
    assert (signed["status"], signed["confirmation"]["status"], discount(shop)) == ("failed", "stale", 8)


def test_a_card_expires_with_its_approvers(shop, invocations):
    rule(shop)
    waiting = ask(shop.sales)
    shop.tamper("UPDATE approvals.approval_request SET expires_at = now() WHERE tenant_id = %(tenant)s")
    invocations.tick()
    assert (latest(shop.sales, waiting)["status"], refusal(shop.boss.approve, waiting).status) == (
        "canceled",
        410,
    )


def test_an_agent_that_may_act_alone_is_held_too(shop, model, invocations):
    rule(shop, approvers=["second"])
    shop.tamper(
        "UPDATE identity.agent_duty_grant SET authority_level = 'may_act_alone' WHERE tenant_id = %(tenant)s"
    )
    model.will(set_discount(45))
    task = shop.admin.post("/tasks", goal="Discount the pilot", autonomy_mode="may_act_alone")

    waiting = settled(shop, invocations, {"task_id": task["id"]})

    [card] = inbox(shop.second)
    assert (card["submitted"], card["goal"], discount(shop)) == (True, None, 5)
    shop.second.approve(waiting)
    [receipt] = settled(shop, invocations, waiting)["changes"]
    assert (why(shop.admin, receipt["change"])["approval"]["by"], discount(shop)) == ("second", 45)


def test_an_approver_on_a_socket_hears_nothing_of_the_requesters_conversation(shop, model):
    rule(shop)
    waiting = shop.sales.approve(propose(shop.sales, model, set_discount(45)))
    model.will("Only for the rep.")
    with shop.boss.socket() as socket:
        socket.send("resume", confirmation_id=waiting["confirmation"]["confirmation_id"], approved=True)
        frames = socket.until()
        assert len(frames[-1]["turn"]["changes"]) == 1
        eventually(lambda: latest(shop.sales, waiting)["reply"] == "Only for the rep.")
        socket.send("ping")
        frames += socket.until("pong")
    assert "Only for the rep" not in str(frames)


def test_a_member_cannot_flood_their_approvers(shop, monkeypatch):
    monkeypatch.setattr(held_calls, "MAX_WAITING", 1)
    rule(shop)
    waiting = ask(shop.sales)
    refused = refusal(shop.sales.tool, "update_record", **set_discount(50).arguments)
    assert (refused.status, refused.code, shop.count("agents.agent_task")) == (429, "too_many_waiting", 1)
    shop.sales.decline(waiting)
    ask(shop.sales, 50)


def test_narrowing_a_rule_releases_only_what_it_no_longer_holds(shop):
    rule(shop, approver_role="admin", count=2)
    shop.sales.tool("create_record", object="Deals", values={"Name": "Deep", "Discount": 1})
    modest, deep = ask(shop.sales, 30), ask(shop.sales, 70, "Deep")
    shop.second.approve(deep)

    over_65 = [{"field": "Discount", "op": "gt", "value": 65}]
    rule(shop, object="Deals", filters=over_65, approver_role="admin", count=2)

    eventually(
        lambda: (
            (latest(shop.sales, modest)["status"], latest(shop.sales, deep)["status"])
            == ("completed", "awaiting_confirmation")
        )
    )
    assert (discount(shop), discount(shop, "Deep")) == (30, 1)
    assert len(shop.admin.approve(deep)["changes"]) == 1  # the first signature stands
