"""What an erasure does to undo, to work that is under way, and to evidence."""

import gzip
import json

from countersign.cli import evidence as evidence_command
from countersign.evidence import archive, vault
from countersign.text import digest
from tests.support import background, traces
from tests.support.automations import add_schedule, add_trigger, failures, listed, started
from tests.support.cards import amounts, propose, set_amount
from tests.support.clients import eventually, refusal
from tests.support.commands import command
from tests.support.erasures import HER, edit, erase
from tests.support.evidence import archived, opened, place
from tests.support.model import Stall, call
from tests.support.receivers import send_due, state
from tests.support.rules import latest
from tests.support.template import Deployment

PROMOTE = call("update_record", object="Contacts", record="#4", values={"Job title": "Chief"})


def undo(person, change):
    return person.tool("undo_change", change=change)


def test_no_undo_or_redo_of_the_records_own_changes_is_possible(crm, nadira):
    crm.admin.tool(
        "create_relation",
        source_object="Deals",
        target_object="Contacts",
        cardinality="many_to_one",
        name="Contact",
    )
    changes = [nadira, edit(crm.admin, Phone="0500000008"), edit(crm.admin, "#1", "Deals", Contact="#4")]
    changes.append(undo(crm.admin, edit(crm.admin, Email=None))["change"])
    changes.append(erase(crm.admin)["id"])
    assert {refusal(undo, crm.admin, change).code for change in changes} == {"record_erased"}
    assert crm.count("workspace.link") == 0
    assert traces.places(crm, HER) == set()


def test_a_change_to_many_records_is_undone_and_redone_without_the_erased_one(crm):
    rows = "Name,Email\nNadira Qahwaji,nq@zephyr.example\nSami Daher,sami@coral.example"
    imported = crm.admin.tool("import_records", object="Contacts", text=rows)["change"]
    bulk = crm.admin.tool(
        "bulk_update_records", object="Contacts", records=["#4", "#5"], values={"Job title": "X"}
    )
    erase(crm.admin)
    undone = undo(crm.admin, bulk["change"])
    assert undone["warnings"] == ["Records that stay as they are, because they were erased: 1."]
    undo(crm.admin, undo(crm.admin, imported)["change"])
    assert [
        (one["Name"], one["Job title"]) for one in crm.admin.values("Contacts") if "Sami" in one["Name"]
    ] == [("Sami Daher", None)]
    assert len(crm.admin.values("Contacts")) == 4
    assert traces.places(crm, HER) == set()


def test_a_card_that_concerns_the_person_is_canceled_and_any_other_still_waits(crm, model, nadira):
    hers = propose(crm.sales, model, PROMOTE)
    earlier = crm.admin.chat("I met Nadira Qahwaji")
    model.will(set_amount(7))
    unrelated = crm.admin.chat("set the amount", after=earlier)
    assert erase(crm.admin)["canceled_tasks"] == 1
    assert latest(crm.sales, hers)["error"]["code"] == "record_erased"
    assert refusal(crm.sales.approve, hers).code == "confirmation_canceled"
    crm.admin.approve(unrelated)
    assert amounts(crm)["Clinic renewal"] == 7
    assert traces.places(crm, HER) == set()


def test_a_running_task_cannot_write_back_what_it_remembers(crm, model, nadira, configure):
    earlier = crm.admin.chat("I met Nadira Qahwaji")
    configure(REST_WAIT_SECONDS=0.001)
    stalls = [Stall("It was Nadira Qahwaji."), Stall("Nadira Qahwaji is a buyer.")]
    model.will(stalls[0])
    remembering = crm.admin.chat("whom did I meet?", after=earlier)
    stalls[0].wait()
    model.will(stalls[1], "I cannot tell.")
    asking = crm.sales.chat("who is Nadira Qahwaji?")
    stalls[1].wait()

    erase(crm.admin)
    for stall in stalls:
        stall.release()

    assert eventually(lambda: latest(crm.admin, remembering)["status"] == "completed")
    assert latest(crm.admin, remembering)["reply"] == "I cannot tell."
    assert latest(crm.sales, asking)["status"] == "canceled"
    assert traces.places(crm, HER) == set()


def test_an_automation_that_names_the_person_in_its_goal_is_paused(crm, nadira):
    add_schedule(crm.admin, "Hers", goal="Remind Nadira Qahwaji")
    add_schedule(crm.admin, "Other")
    erase(crm.admin)
    assert [listed(crm.admin, name)["active"] for name in ("Hers", "Other")] == [False, True]
    assert listed(crm.admin, "Hers")["goal"] == "Remind [erased]"


def test_a_view_rule_and_trigger_that_filter_on_the_person_still_work_and_match_nobody(
    crm, nadira, invocations
):
    hers = [
        {"field": "Phone", "op": "eq", "value": "055 731 9246"},
        {"field": "Email", "op": "in", "value": ["nq@zephyr.example"]},
    ]
    crm.admin.tool("create_view", object="Contacts", name="Hers", type="table", filters=hers, match="any")
    crm.admin.put("/approval-rules/Hers", object="Contacts", filters=hers, match="any", approver_role="admin")
    add_trigger(crm.admin, object="Contacts", filters=hers)
    erase(crm.admin)
    crm.admin.tool("update_automation", automation="Welcome", active=True)
    assert edit(crm.sales, "#3", Phone="0500000007")
    invocations.tick()
    assert (crm.admin.values("Contacts", view="Hers"), started(crm), failures(crm.admin, "Welcome")) == (
        [],
        [],
        [],
    )
    assert traces.places(crm, HER) == set()


def test_an_unsent_email_to_the_person_is_stopped_for_good(crm, model, nadira, deployed, invocations):
    deployed("examples.email_tools")
    model.will(call("send_email", object="Contacts", record="#4", subject="Hello", body="Dear Nadira,"))
    task = background.queue(crm)
    crm.admin.approve(background.work(crm, task)["turn"])
    [receipt] = background.work(crm, task)["turn"]["changes"]
    assert erase(crm.admin)["stopped_deliveries"] == 1
    send_due(crm)
    assert state(crm.admin, receipt["change"])["error"]["code"] == "stopped_by_erasure"
    assert refusal(crm.admin.post, f"/deliveries/{receipt['change']}/retry").code == "not_retryable"
    assert traces.places(crm, HER) == set()


def test_evidence_verifies_as_redacted_and_still_shows_tampering(crm, model, nadira):
    untouched = archived(crm, model)

    def decision():
        model.will(PROMOTE.model_copy(update={"id": f"p{len(model.requests)}"}))
        turn = crm.admin.chat("promote Nadira Qahwaji")
        return crm.admin.get("/evidence", task=turn["task_id"])["items"][0]["id"]

    stored = decision()
    archive.store_new()
    unstored = decision()
    receipt = erase(crm.admin)

    statuses = {
        one: crm.admin.post(f"/evidence/{one}/verify")["status"] for one in (untouched, stored, unstored)
    }
    assert statuses == {untouched: "verified", stored: "redacted", unstored: "redacted"}
    assert command(crm.admin, evidence_command, "verify") == "Verified 3 of 3. Redacted by an erasure: 2.\n"
    envelope = crm.admin.get(f"/evidence/{stored}/envelope")
    assert envelope == opened(crm, stored)
    assert envelope["redaction"] == {"erasure": receipt["id"], "content_hash": digest(envelope["request"])}
    assert envelope["request"]["messages"][-1]["text"].endswith("promote [erased]")

    envelope["request"]["context"] = "forged"
    envelope["redaction"]["content_hash"] = digest(envelope["request"])
    vault.put(*place(crm, stored).values(), gzip.compress(json.dumps(envelope).encode()))
    assert crm.admin.post(f"/evidence/{stored}/verify")["status"] == "hash_mismatch"


def test_a_cited_fact_and_a_prompt_are_redacted_and_later_evidence_is_sound(crm, model, nadira, invocations):
    fact = crm.admin.post("/facts", kind="feature", name="risk", subject="Nadira Qahwaji", value=1)
    background.work(crm, crm.admin.post("/tasks", goal="look", cites=[fact["id"]])["id"])
    invocations.tick()
    assert "countersign-evidence" in traces.places(crm, HER)
    phrase = " ".join(model.requests[0].instructions.split()[:4])

    erase(crm.admin, also=[phrase])

    assert traces.places(crm, HER) == set()
    assert crm.count("ai.request_preamble WHERE strpos(content, '[erased]') > 0") == 1
    background.run(crm)
    invocations.tick()
    assert [one["status"] for one in crm.admin.get("/evidence")["items"]] == ["verified", "redacted"]


def test_no_bucket_keeps_versions_of_what_was_erased():
    for name in ("FilesBucket", "EvidenceBucket"):
        assert "VersioningConfiguration" not in Deployment().properties(name)
