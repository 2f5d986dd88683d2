"""A socket that watches for changes hears of those that its user may read, once committed, and of no other."""

import time

import pytest

from countersign.conversations import audience, watchers
from tests.support.automations import add_schedule, set_deal
from tests.support.cards import new_deal, propose
from tests.support.clients import Socket, eventually, refusal
from tests.support.workspaces import sign_in

OWN = {"read": "own", "create": "own", "update": "own", "delete": "own"}
THEIRS, NOT_THEIRS = "#4", "#1"  # deals, as the salesperson sees it


def watching(person):
    return Socket(f"{person.ws_url}?token={person.token}&watch=changes")


def heard(socket):
    """The kinds in each frame so far. A ping is answered with an error once its user has no access."""
    socket.send("ping")
    frames = []
    while (frame := socket.receive())["type"] not in ("pong", "error"):
        frames.append(frame)
    return [frame["kinds"] for frame in frames if frame["type"] == "changed"]


def test_a_write_and_its_undo_are_told_with_nothing_but_their_kind(crm):
    with watching(crm.viewer) as viewer, crm.viewer.socket() as older_client:
        older_client.send("watch_inbox")
        older_client.receive()
        change = set_deal(crm.admin, Amount=1)
        frame = {"type": "changed", "kinds": ["records"], "conversation_id": None, "task_id": None}
        assert viewer.receive() == frame
        crm.admin.tool("undo_change", change=change)
        crm.admin.tool("update_field", object="Deals", field="Amount", name="Value")
        assert (heard(viewer), heard(older_client)) == ([["records"], ["structure"]], [])


def test_a_preview_a_refusal_and_a_waiting_card_tell_nothing_and_an_approved_card_tells_once(crm, model):
    with watching(crm.viewer) as viewer:
        crm.admin.preview("delete_record", object="Deals", record="#1")
        refusal(set_deal, crm.admin, Amount="many")
        turn = propose(crm.admin, model, new_deal("One"), new_deal("Two"))
        assert heard(viewer) == []
        crm.admin.approve(turn)
        assert (viewer.receive()["kinds"], heard(viewer)) == (["records"], [])


def test_a_job_is_told_when_it_commits(crm, invocations, configure):
    configure(MAX_REQUEST_RECORDS=1)
    with watching(crm.viewer) as viewer:
        crm.admin.tool("import_records", object="Deals", text="Name\nOne\nTwo\nThree")
        assert heard(viewer) == []
        invocations.run()
        assert heard(viewer) == [["records"]]


def test_hidden_records_fields_objects_and_views_send_nothing(crm, new_team):
    hidden = {"object_levels": {"Contacts": {"read": "none"}}, "field_levels": {"Deals": {"Amount": "none"}}}
    crm.admin.put("/roles/sales", levels=OWN, **hidden)
    crm.admin.tool("create_view", object="Deals", name="Shared", columns=["Name", "Amount"])
    crm.admin.tool("update_table_config", object="Deals", order=["Name", "Amount"])
    with watching(crm.sales) as sales, watching(crm.admin) as admin, watching(new_team().admin) as stranger:
        set_deal(crm.admin, NOT_THEIRS, Name="Renamed")
        set_deal(crm.admin, THEIRS, Amount=7)
        crm.admin.tool("update_field", object="Deals", field="Amount", name="Value")
        crm.admin.tool("delete_field", object="Deals", field="Value")
        crm.admin.tool("create_field", object="Contacts", name="Note", type="text")
        crm.admin.tool("delete_record", object="Contacts", record="#1")
        crm.admin.tool("create_view", object="Deals", name="Mine", personal=True)
        crm.admin.put("/roles/viewer", levels={"read": "own"})
        add_schedule(crm.admin)
        assert (heard(sales), heard(stranger), len(heard(admin))) == ([], [], 9)

        set_deal(crm.admin, THEIRS, Name="Seen")
        assert heard(sales) == [["records"]]


def test_a_record_that_is_given_away_is_told_to_its_old_owner_and_then_no_more(crm):
    with watching(crm.sales) as sales:
        chosen = [{"field": "Name", "op": "eq", "value": "Store rollout"}]
        crm.admin.tool("bulk_assign_records", object="Deals", filters=chosen, owner="admin")
        assert heard(sales) == [["records"]]
        set_deal(crm.admin, THEIRS, Amount=7)
        assert heard(sales) == []


def test_a_link_is_told_to_those_who_read_both_ends_or_lose_access_by_it(crm):
    crm.admin.put("/roles/sales", levels=OWN)
    crm.sales.tool("create_record", object="Companies", values={"Name": "Mine"})
    ends = {"source_object": "Deals", "target_object": "Companies", "cardinality": "many_to_one"}
    crm.admin.tool("create_relation", **ends, name="Company")
    with watching(crm.sales) as sales:
        set_deal(crm.admin, NOT_THEIRS, Company="Mine")
        assert heard(sales) == []
        crm.admin.tool("update_relation", object="Deals", relation="Company", passes_access=True)
        set_deal(crm.admin, NOT_THEIRS, Company=None)
        assert heard(sales) == [["structure"], ["records"]]


def test_an_erasure_is_told_to_those_who_could_read_the_record(crm):
    with watching(crm.viewer) as viewer, watching(crm.sales) as sales:
        crm.admin.post("/erasures", object="Deals", record=NOT_THEIRS)
        assert (viewer.receive()["kinds"], heard(sales)) == (["records"], [])


def test_an_automations_run_is_told_to_those_who_manage_it(crm, model, invocations):
    add_schedule(crm.admin)
    crm.tamper("UPDATE agents.agent_schedule SET next_run_at = now() WHERE tenant_id = %(tenant)s")
    model.will("Nothing is stale.")
    with watching(crm.admin) as admin, watching(crm.viewer) as viewer:
        invocations.tick()
        assert heard(admin) == [["tasks"]]
        invocations.run()
        assert (heard(admin), heard(viewer)) == ([["tasks"]], [])


def test_rights_are_judged_when_sending(crm):
    with watching(crm.viewer) as viewer, watching(crm.sales) as sales:
        crm.admin.put("/roles/viewer", levels={"read": "own"})
        crm.admin.put("/members/sales", status="suspended")
        set_deal(crm.admin, THEIRS, Amount=7)
        assert (heard(viewer), heard(sales)) == ([["people"], ["people"]], [])


def test_a_socket_hears_nothing_once_its_token_has_expired(crm, stack):
    with watching(sign_in(stack, "viewer", crm.name, seconds=3)) as viewer:
        time.sleep(3)
        set_deal(crm.admin, Amount=7)
        assert heard(viewer) == []


def test_a_failure_to_tell_does_not_fail_the_write(crm, monkeypatch):
    monkeypatch.setattr(audience, "kinds_for", lambda *asked: 1 / 0)
    with watching(crm.viewer) as viewer:
        assert set_deal(crm.admin, Amount=7)
        assert heard(viewer) == []


def test_many_watchers_are_told_by_an_invocation_of_their_own(crm, invocations, monkeypatch):
    monkeypatch.setattr(watchers, "MAX_SOCKETS_IN_LINE", 1)
    with watching(crm.viewer) as one, watching(crm.viewer) as other:
        set_deal(crm.admin, Amount=7)
        assert heard(one) == []
        invocations.run()
        assert heard(one) == heard(other) == [["records"]]


@pytest.mark.parametrize(("age", "kept"), [("1 second", 1), ("1 minute", 0)])
def test_a_socket_that_is_gone_is_forgotten_unless_it_may_still_be_opening(crm, age, kept):
    crm.tamper(
        """INSERT INTO ai.inbox_subscription (tenant_id, actor_id, connection_id, expires_at, watches_changes_since)
        VALUES (%(tenant)s, %(actor)s, 'opening', now() + interval '1 hour', now() - %(age)s::interval)""",
        actor=crm.viewer.get("/me")["id"],
        age=age,
    )
    set_deal(crm.admin, Amount=7)
    assert crm.count("ai.inbox_subscription") == kept


def test_a_closed_socket_is_forgotten(crm):
    with watching(crm.viewer):
        assert crm.count("ai.inbox_subscription") == 1
    eventually(lambda: crm.count("ai.inbox_subscription") == 0)
