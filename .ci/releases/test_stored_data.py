"""A folder that a release filled is opened by the current code.

The tests share that folder. Each changes different records, so they run in any order.
"""

import hashlib
import json
from types import SimpleNamespace

import pytest

from . import compare, reads, sample_data
from .stack import eventually, running
from .versions import CURRENT


@pytest.fixture(scope="module")
def upgrade(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgrade") / "data"
    with running(release, folder) as users:
        stored = sample_data.store_work(users["admin"])
    # With no further tick, these turns' snapshots are left for the current code to rebuild.
    with running(release, folder, SCHEDULER_INTERVAL_SECONDS="3600") as users:
        stored |= sample_data.store_conversations(users["admin"])
        questions = reads.questions(users["admin"], stored)
        before = _read(users, questions)
        evidence = users["admin"].get("/evidence")["items"]
    with running(CURRENT, folder) as users:
        after = _read(users, questions)
        yield SimpleNamespace(admin=users["admin"], before=before, after=after, evidence=evidence, **stored)


@pytest.fixture
def admin(upgrade):
    return upgrade.admin


def _read(users, questions):
    conversations = [one["conversation_id"] for one in users["admin"].get("/ai-v2/conversations")["items"]]
    return {
        "answers": reads.answers(users, questions),
        "frames": {conversation: users["admin"].replay(conversation) for conversation in conversations},
    }


@pytest.mark.parametrize("part", ["answers", "frames"])
def test_every_read_gives_what_it_gave(upgrade, part):
    assert upgrade.before[part]
    breaks = list(compare.data(upgrade.before[part], upgrade.after[part]))
    assert not breaks, "\n".join(breaks)


def test_archived_evidence_verifies_and_waiting_snapshots_rebuild_to_their_hash(upgrade, admin):
    assert {one["status"] for one in upgrade.evidence} == {"verified", "pending"}
    eventually(lambda: not admin.get("/evidence", status="pending")["items"], "evidence to be archived")
    for evidence in upgrade.evidence:
        assert admin.send("POST", f"/evidence/{evidence['id']}/verify")["status"] == "verified"
        request = json.dumps(admin.get(f"/evidence/{evidence['id']}/envelope")["request"], sort_keys=True)
        assert hashlib.sha256(request.encode()).hexdigest() == evidence["content_hash"]


@pytest.mark.parametrize(
    ("change", "place", "restored"),
    [
        ("edit", ("Projects", "Harbour", "Area"), "900"),
        ("deletion", ("Projects", "Kiosk", "Area"), "6"),
        ("field_deletion", ("Companies", "Oasis Clinics", "Website"), "https://oasis.example"),
        ("agent_change", ("Projects", "Depot", "Area"), "40"),
    ],
)
def test_an_old_change_can_be_undone(upgrade, admin, change, place, restored):
    admin.tool("undo_change", change=getattr(upgrade, change))
    assert admin.value(*place) == restored


def test_a_waiting_record_edit_applies_exactly_once(upgrade, admin):
    def history():
        return admin.tool("get_change_history", object="Deals", record="Clinic renewal")["changes"]

    earlier = history()
    first, second = admin.approve(upgrade.record_card), admin.approve(upgrade.record_card)
    assert first["status"] == "completed"
    assert len(first["changes"]) == 1
    assert second["changes"] == first["changes"]
    assert len(history()) == len(earlier) + 1
    assert admin.value("Deals", "Clinic renewal", "Amount") == "50000.00"


def test_another_waiting_card_applies_or_closes_as_stale(upgrade, admin):
    turn = admin.approve(upgrade.field_card)
    fields = [field["name"] for field in admin.tool("get_object_fields", object="Contacts")["fields"]]
    stale = (turn["confirmation"] or {}).get("status") == "stale"
    assert fields.count("Budget") == len(turn["changes"]) == (0 if stale else 1)
    assert turn["status"] != "awaiting_confirmation"


def test_an_old_conversation_goes_on(upgrade, admin):
    card = admin.chat("set City of Oasis Clinics in Companies to Abha", conversation_id=upgrade.conversation)
    assert admin.approve(card)["conversation_id"] == upgrade.conversation
    assert admin.value("Companies", "Oasis Clinics", "City") == "Abha"
    frames, earlier = admin.replay(upgrade.conversation), upgrade.after["frames"][upgrade.conversation]
    assert frames[len(earlier)]["task_id"] == card["task_id"]


def test_an_old_trigger_fires(admin):
    earlier = admin.tool("query_data", object="Tasks")["total"]
    sample_data.win_deal(admin, "Store rollout")
    assert admin.tool("query_data", object="Tasks")["total"] == earlier + 1


def test_an_old_unique_value_is_still_taken(admin):
    response = admin.http.post(
        "/tools/create_record", json={"object": "Projects", "values": {"Name": "DEPOT"}}
    )
    assert response.json()["error"]["code"] == "duplicate_value"
