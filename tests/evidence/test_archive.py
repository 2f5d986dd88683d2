import gzip
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import boto3
from moto import mock_aws

from countersign import aws
from countersign.agent import roster, snapshots
from countersign.db import Tx, transaction
from countersign.evidence import archive, retention, vault
from tests.support.cards import new_deal, propose, set_amount
from tests.support.clients import eventually, refusal
from tests.support.evidence import age, approved_change, archived, as_sent, opened, place, stored, why
from tests.support.model import call


def look():
    return call("query_data", object="العميل")


def statuses(team, **query):
    return [one["status"] for one in reversed(team.admin.get("/evidence", **query)["items"])]


def waits_for_policy(team):
    return team.tamper(
        """SELECT 1 FROM pg_stat_activity
        WHERE wait_event_type = 'Lock' AND strpos(query, 'evidence_retention_policy') > 0"""
    )


def test_each_envelope_is_exactly_what_the_model_was_sent(crm, model, configure):
    configure(HISTORY_MESSAGES=8)
    turn, deciding = None, []

    def write(amount):
        def line(request, on_text):
            deciding.append(as_sent(request))
            return ["سأعدّل 100% \\ \U0001f600", set_amount(amount)]

        return line

    for amount, settle in [(0.1, crm.admin.approve), (2, crm.admin.decline), (3, None), (1e20, None)]:
        model.will(look(), write(amount))
        turn = crm.admin.chat(f'غيّر "المبلغ" إلى {amount}', after=turn, object_slug="deals")
        if settle:
            settle(turn)
    # None of this may reach an envelope.
    crm.admin.chat("never mind", after=turn)
    crm.admin.tool("update_object", object="Deals", name="Sales")
    configure(HISTORY_MESSAGES=40)

    assert (archive.store_new(), archive.verify_due(), archive.store_new()) == (4, 4, 0)

    listed = crm.admin.get("/evidence")["items"][::-1]
    assert [opened(crm, one["id"])["request"] for one in listed] == deciding
    for one, request in zip(listed, deciding, strict=True):
        assert one["content_hash"] == hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
    assert crm.admin.get(f"/evidence/{listed[0]['id']}/envelope") == opened(crm, listed[0]["id"])
    assert crm.count("ai.request_preamble") == 1
    sizes = crm.sql("SELECT pg_column_size(its) AS size FROM agents.decision_context_snapshot its")
    assert (
        max(row["size"] for row in sizes) - min(row["size"] for row in sizes) < 64
    )  # a word for each turn shown


def test_a_snapshot_names_its_versions_and_serves_every_write_of_its_reply(crm, model):
    model.will(look(), "Three.")
    crm.admin.chat("how many?")
    assert crm.admin.get("/evidence")["items"] == []
    crm.admin.post("/kill-switch", scope_type="tenant", directive="suspend")
    resumed = crm.admin.post("/kill-switch", scope_type="tenant", directive="resume")

    done = crm.admin.approve(propose(crm.admin, model, new_deal(), set_amount(1)))

    [evidence] = crm.admin.get("/evidence", task=done["task_id"])["items"]
    assert [why(crm.admin, one["change"])["evidence"] for one in done["changes"]] == [evidence] * 2
    assert (evidence["model"], evidence["skill"], evidence["step"]) == ("scripted", "units", 1)
    assert roster.UNITS.skill.content_hash[:12] == evidence["skill_version"]
    assert crm.sql(
        """SELECT content, (SELECT count(*) FROM agents.toolset_version_member member
            JOIN agents.toolset_version ON id = toolset_version_id WHERE version = %(toolset_version)s) AS tools
        FROM ai.prompt_version WHERE starts_with(content_hash, %(prompt_version)s)""",
        **evidence,
    ) == [{"content": model.requests[-1].instructions, "tools": len(roster.UNITS.toolset.tool_hashes)}]
    assert evidence["kill_switch_generation"] == resumed["fencing_generation"]
    assert (evidence["policy"]["role"], evidence["policy"]["duties"]["record.update"]) == (
        "admin",
        "needs_approval",
    )


def test_a_snapshot_costs_no_round_trip(crm, model, monkeypatch, invocations):
    send, trips = Tx._send, []
    monkeypatch.setattr(Tx, "_send", lambda tx, *ending: trips.append(tx) or send(tx, *ending))

    def trips_of_a_proposal():
        model.will(set_amount(7))
        crm.admin.chat("change it")
        trips.clear()
        invocations.run()
        return len(trips)

    with_snapshot = trips_of_a_proposal()
    monkeypatch.setattr(snapshots, "take", lambda *args: None)
    assert trips_of_a_proposal() == with_snapshot > 0
    assert crm.count("agents.decision_context_snapshot") == 1


def test_a_tampered_or_lost_envelope_is_reported_until_it_is_restored(crm, model, invocations):
    model.will(set_amount(7))
    crm.admin.chat("change it")
    invocations.run()
    [evidence] = [one["id"] for one in crm.admin.get("/evidence")["items"]]
    verify = f"/evidence/{evidence}/verify"
    assert refusal(crm.admin.post, verify).code == "not_archived"
    assert {"archived": 1, "verified": 1}.items() <= invocations.tick().items()
    s3, where, sound = aws.client("s3"), place(crm, evidence), stored(crm, evidence)

    for forged in (gzip.compress(gzip.decompress(sound).replace(b"change it", b"keep it")), b"no gzip", b""):
        s3.put_object(**where, Body=forged)
        assert crm.admin.post(verify)["status"] == "hash_mismatch"
    assert refusal(crm.admin.get, f"/evidence/{evidence}/envelope").code == "evidence_damaged"
    assert (statuses(crm, status="hash_mismatch"), statuses(crm, status="verified")) == (
        ["hash_mismatch"],
        [],
    )

    s3.delete_object(**where)
    age(crm, days=2)
    assert invocations.tick()["verified"] == 0
    assert crm.sql("SELECT status FROM agents.manifest_status") == [{"status": "unreachable"}]

    s3.put_object(**where, Body=sound)
    assert crm.admin.post(verify)["status"] == "verified"


def test_a_transcript_altered_before_it_was_archived_is_a_mismatch(crm, model):
    approved_change(crm.admin, model)
    crm.tamper(
        """WITH bypass AS (SELECT set_config('session_replication_role', 'replica', true))
        UPDATE ai.message SET content = '{"role": "user", "text": "something else"}' FROM bypass
        WHERE tenant_id = %(tenant)s AND step = 0"""
    )
    assert (archive.store_new(), archive.verify_due()) == (1, 0)
    assert statuses(crm) == ["hash_mismatch"]


def test_work_is_bounded_and_a_bad_item_holds_up_no_other(crm, model, monkeypatch):
    for amount in range(4):
        propose(crm.admin, model, set_amount(amount))
    crm.tamper(
        """WITH bypass AS (SELECT set_config('session_replication_role', 'replica', true))
        UPDATE agents.decision_context_snapshot SET recipe = '{}' FROM bypass WHERE id = %(id)s""",
        id=crm.admin.get("/evidence")["items"][-1]["id"],
    )
    monkeypatch.setattr(archive, "BATCH", 1)
    monkeypatch.setattr(archive, "MAX_BATCHES", 2)
    assert archive.store_new() == 1
    monkeypatch.setattr(archive, "MAX_SECONDS", 0)
    assert [archive.store_new() for _ in range(3)] == [1, 1, 0]
    assert [archive.verify_due() for _ in range(4)] == [1, 1, 1, 0]
    assert statuses(crm) == ["pending", "verified", "verified", "verified"]


def test_an_envelope_stored_twice_has_one_manifest(crm, model):
    evidence = archived(crm, model)
    archive.store_and_verify(crm.id, evidence)
    assert crm.count("agents.decision_context_manifest") == 1
    assert crm.admin.post(f"/evidence/{evidence}/verify")["status"] == "verified"


def test_an_evaluation_leaves_no_envelope(team, model, invocations):
    case = {"id": "add", "message": "Add notes", "expect": {"calls": [{"tool": "create_object"}]}}
    team.admin.post("/eval-suites", name="small", version="1", cases=[case])
    model.will(call("create_object", name="Notes", fields=[{"name": "Text", "type": "text"}]))
    team.admin.post("/eval-runs", suite="small")
    invocations.run()
    assert team.tamper(
        """SELECT count(*) FROM agents.decision_context_snapshot JOIN platform.tenant ON tenant.id = tenant_id
        WHERE host_id = %(tenant)s"""
    ) == [{"count": 1}]
    assert archive.store_new() == 0


def test_retention_deletes_what_is_old_unless_it_is_on_hold(crm, model):
    old = archived(crm, model)
    age(crm, days=20)
    archived(crm, model, amount=8)
    assert crm.admin.get("/evidence/retention") == {
        "min_retention_days": 365,
        "shadow_retention_days": 365,
        "legal_hold": False,
    }
    assert archive.delete_expired() == 0

    crm.admin.put("/evidence/retention", legal_hold=True)
    assert crm.admin.put("/evidence/retention", min_retention_days=10)["legal_hold"]
    assert (archive.delete_expired(), statuses(crm)) == (0, ["verified", "verified"])

    crm.admin.put("/evidence/retention", legal_hold=False)
    assert (archive.delete_expired(), archive.delete_expired()) == (1, 0)
    assert vault.get(*place(crm, old).values()) is None
    assert refusal(crm.admin.post, f"/evidence/{old}/verify").status == 410
    assert statuses(crm) == ["deleted", "verified"]
    for bad in ({"min_retention_days": 0}, {"min_retention_days": 10**9}, {"legal_hold": None}):
        assert refusal(crm.admin.put, "/evidence/retention", **bad).status == 422
    assert refusal(crm.sales.put, "/evidence/retention", legal_hold=False).status == 403


def test_a_hold_that_commits_while_a_deletion_waits_wins(crm, model):
    evidence = archived(crm, model)
    age(crm, days=400)
    with ThreadPoolExecutor(1) as pool:
        with transaction(crm.id) as tx:
            retention.change(tx, retention.Retention(legal_hold=True))
            deleted = pool.submit(archive.delete_expired)
            eventually(lambda: waits_for_policy(crm))
        assert deleted.result() == 0
    assert crm.admin.post(f"/evidence/{evidence}/verify")["status"] == "verified"


def test_a_hold_waits_for_a_deletion_and_nothing_goes_once_it_has_answered(crm, model, monkeypatch):
    for amount in (7, 8):
        archived(crm, model, amount)
    age(crm, days=400)
    delete, deleting = vault.delete, threading.Event()

    def slow_delete(*where):
        deleting.set()
        eventually(lambda: waits_for_policy(crm))
        delete(*where)

    monkeypatch.setattr(vault, "delete", slow_delete)
    with ThreadPoolExecutor(1) as pool:
        deleted = pool.submit(archive.delete_expired)
        assert deleting.wait(30)
        crm.admin.put("/evidence/retention", legal_hold=True)
        when_held = statuses(crm)
        assert deleted.result() == when_held.count("deleted") > 0
    assert statuses(crm) == when_held


def test_the_archive_works_against_moto_and_waits_out_a_missing_bucket(crm, model, monkeypatch, configure):
    evidence = why(crm.admin, approved_change(crm.admin, model))["evidence"]["id"]
    configure(EVIDENCE_BUCKET="")
    assert archive.store_new() == 0
    configure(EVIDENCE_BUCKET="evidence")
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    with mock_aws():
        s3 = boto3.client("s3", region_name="us-east-1")
        monkeypatch.setattr(aws, "client", lambda service: s3)
        assert (archive.store_new(), crm.count("agents.decision_context_manifest")) == (0, 0)

        s3.create_bucket(Bucket="evidence")
        crm.sql("UPDATE agents.evidence_envelope SET claimed_until = now() RETURNING id")
        assert (archive.store_new(), archive.verify_due()) == (1, 1)
        assert opened(crm, evidence)["request"] == as_sent(model.requests[0])

        denial = {
            "Effect": "Deny",
            "Principal": "*",
            "Action": "s3:GetObject",
            "Resource": "arn:aws:s3:::evidence/*",
        }
        s3.put_bucket_policy(
            Bucket="evidence", Policy=json.dumps({"Version": "2012-10-17", "Statement": [denial]})
        )
        assert refusal(crm.admin.post, f"/evidence/{evidence}/verify").code == "storage_unavailable"
        assert statuses(crm) == ["verified"]
        s3.delete_bucket_policy(Bucket="evidence")

        age(crm, days=400)
        assert archive.delete_expired() == 1
        assert s3.list_objects_v2(Bucket="evidence")["KeyCount"] == 0
