"""What one member may ask for and store, and what the tick clears away."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from countersign.automations import triggers
from countersign.worker import housekeeping
from countersign.workspace.limits import MAX_FILE_BYTES
from tests.support.automations import add_trigger, set_deal
from tests.support.clients import HTTP, refusal
from tests.support.model import call

KB = 1024


def age(team, table, column, by):
    team.tamper(
        f"UPDATE {table} SET {column} = {column} - %(by)s::interval WHERE tenant_id = %(tenant)s", by=by
    )


def at_once(times, request):
    with ThreadPoolExecutor(times) as pool:
        return sorted(response.status_code for response in pool.map(request, range(times)))


def test_l8_a_members_requests_are_counted_exactly_and_free_up(crm, invocations, configure):
    configure(MAX_MEMBER_REQUESTS=3, MEMBER_REQUEST_MINUTES=60)
    add_trigger(crm.admin)
    first = crm.admin.chat("hello", request_id="first")
    bodies = [("/ai-v2/chat", {"message": "hello"}), ("/tasks", {"goal": "hello"})]
    statuses = at_once(6, lambda n: crm.admin.request("POST", bodies[n % 2][0], json=bodies[n % 2][1]))
    assert statuses == [202] * 2 + [429] * 4
    assert crm.admin.get("/credits")["reserved"] == 15

    age(crm, "platform.ai_credit_transaction", "created_at", "50 minutes")
    refused = refusal(crm.admin.chat, "hello")
    assert refused.code == "request_quota"
    assert 0 < int(re.search(r"in (\d+) seconds", refused.message)[1]) <= 600
    assert "حاول" in refusal(crm.admin.chat, "اعرض الصفقات").message
    assert crm.admin.chat("hello", request_id="first")["task_id"] == first["task_id"]
    assert crm.viewer.chat("hello")["status"] == "running"
    set_deal(crm.admin, Stage="Won")
    assert triggers.fire() == 1

    age(crm, "platform.ai_credit_transaction", "created_at", "10 minutes")
    assert [crm.admin.chat("hello")["status"] for _ in range(3)] == ["running"] * 3


def test_l8_a_members_files_are_counted_exactly_and_free_up(crm, configure):
    configure(MAX_MEMBER_FILE_BYTES=6 * KB)
    viewer = crm.member("viewer", language="ar")
    first = viewer.upload(b"x" * 2 * KB)
    statuses = at_once(5, lambda _: viewer.request("POST", "/files?name=a", content=b"x" * 2 * KB))
    assert statuses == [200] * 2 + [429] * 3
    refused = refusal(viewer.upload, b"x")
    assert (refused.code, "حاول" in refused.message) == ("file_quota", True)
    assert 29 < refused.details["retry_after"] / 86400 <= 30
    assert refusal(viewer.post, "/exports", object="Deals").code == "file_quota"
    assert refusal(crm.sales.upload, b"x" * 7 * KB).code == "limit_exceeded"
    crm.sales.upload(b"x" * 6 * KB)

    age(crm, "files.file", "expires_at", "30 days")
    viewer.upload(b"x" * 6 * KB)
    housekeeping.apply_retention()
    assert (refusal(viewer.get, f"/files/{first}").status, crm.count("files.file")) == (404, 1)


def test_l8_a_presigned_upload_counts_in_full_until_it_is_measured(team, invocations, configure):
    configure(MAX_MEMBER_FILE_BYTES=2 * MAX_FILE_BYTES)
    used, _ = (team.viewer.post("/files/uploads", name="big.csv") for _ in range(2))
    HTTP.post(used["url"], data=used["fields"], files={"file": b"x" * 5 * KB}).raise_for_status()
    invocations.tick()
    assert refusal(team.viewer.post, "/files/uploads", name="big.csv").details["retry_after"] <= 3600
    age(team, "files.file", "measure_at", "1 hour")
    invocations.tick()
    assert team.sql("SELECT bytes FROM files.file ORDER BY bytes") == [{"bytes": KB}, {"bytes": 5 * KB}]
    team.viewer.post("/files/uploads", name="big.csv")


def test_l8_old_frames_go_a_few_at_a_time_and_subscribe_says_so(team, model, monkeypatch):
    monkeypatch.setattr(housekeeping, "MAX_ROWS", 3)
    turn = team.admin.chat("one")
    team.admin.chat("two", turn)
    age(team, "ai.frame", "created_at", "31 days")
    team.admin.chat("three", turn)
    assert [housekeeping.apply_retention() for _ in range(3)] == [3, 1, 0]
    with team.admin.socket() as socket:
        socket.send("subscribe", conversation_id=turn["conversation_id"], after=1)
        frames = socket.until("done")
    assert [(one["seq"], one["type"]) for one in frames] == [(4, "error"), (5, "accepted"), (6, "done")]
    assert (frames[0]["error"]["code"], team.count("ai.frame")) == ("frames_expired", 3)
    assert len(team.admin.get(f"/ai-v2/conversations/{turn['conversation_id']}")["messages"]) == 6


@pytest.mark.parametrize("held", [False, True])
def test_l8_a_closed_card_loses_its_values_and_all_that_reads_it_still_does(crm, model, held):
    def propose(name):
        model.will(call("create_record", object="Deals", values={"Name": "New", "Amount": name}))
        return crm.admin.chat("add it")

    edited = propose(987651)
    [write] = edited["confirmation"]["writes"]
    edit = {"object": "Deals", "values": {"Name": "New", "Amount": 987652}}
    [receipt] = crm.admin.approve(edited, edits={write["call_id"]: edit})["changes"]
    canceled = propose(987653)
    saved = {canceled["confirmation"]["writes"][0]["call_id"]: edit}
    crm.admin.send(
        "PATCH", f"/approvals/{canceled['confirmation']['confirmation_id']}", json={"edits": saved}
    )
    crm.admin.post("/ai-v2/chat/cancel", conversation_id=canceled["conversation_id"])
    crm.admin.put("/evidence/retention", legal_hold=held)

    def readings():
        profile = crm.admin.get("/agents/units/profiles")
        return crm.admin.get(f"/changes/{receipt['change']}/why"), re.sub(r"20\d\d-[^']+", "", str(profile))

    age(crm, "approvals.approval_request", "decided_at", "2 days")
    housekeeping.apply_retention()
    assert crm.count("approvals.approval_request card WHERE card::text ~ '98765[123]'") == 2
    age(crm, "approvals.approval_request", "decided_at", "90 days")
    before = readings()
    housekeeping.apply_retention()
    assert crm.count("approvals.approval_request card WHERE card::text ~ '98765[123]'") == 2 * held
    assert readings() == before
    card = crm.admin.get(f"/ai-v2/conversations/{canceled['conversation_id']}")["confirmation"]
    assert (card["status"], card["writes"][0]["label"]) == ("canceled", 'Create "New" in Deals')
    crm.admin.tool("undo_change", change=receipt["change"])


def test_l8_a_waiting_card_keeps_its_values_its_frames_and_its_file(team, model):
    model.will(call("import_records", object="Leads", file=team.admin.upload(b"Name\nAda\n")))
    turn = team.admin.chat("import it")
    frames = team.sql("SELECT content::text FROM ai.frame ORDER BY seq")
    age(team, "ai.frame", "created_at", "1 year")
    age(team, "approvals.approval_request", "created_at", "1 year")
    age(team, "files.file", "expires_at", "1 year")
    housekeeping.apply_retention()
    assert team.sql("SELECT content::text FROM ai.frame ORDER BY seq") == frames
    [card] = team.admin.get("/approvals")["items"]
    assert card == turn["confirmation"] | {"created_at": card["created_at"]}
    team.admin.approve(turn)
    assert team.admin.values("Leads") == [{"Name": "Ada"}]
    housekeeping.apply_retention()
    assert team.count("files.file") == 0
