import json
from uuid import uuid4

from click.testing import CliRunner

from countersign.cli import evidence as evidence_command
from countersign.cli import why as why_command
from countersign.evidence import archive, vault
from tests.support import background
from tests.support.automations import add_trigger, set_deal
from tests.support.cards import new_deal, propose, set_amount
from tests.support.clients import refusal
from tests.support.evidence import approved_change, archived, place, why
from tests.support.model import call


def run(module, person, *args):
    access = ["--url", person.http_url, "--token", person.token]
    return CliRunner(catch_exceptions=False).invoke(module.command, [*args, *access])


def report(person, change):
    person.post("/incidents", change=change, severity="high", description="Wrong amount")


def test_an_approved_change_shows_its_request_approver_incident_and_undo(crm, model):
    amount = set_amount(7)
    turn = propose(crm.admin, model, new_deal(), amount)
    done = crm.admin.approve(turn, edits={amount.id: {**amount.arguments, "values": {"Amount": 8}}})
    plain, edited = (one["change"] for one in done["changes"])
    report(crm.admin, edited)
    undo = crm.admin.tool("undo_change", change=edited)["change"]

    found = why(crm.admin, edited)

    assert (found["request"]["kind"], found["request"]["text"]) == ("chat", "please do it")
    assert found["approval"]["confirmation_id"] == turn["confirmation"]["confirmation_id"]
    assert (found["approval"]["by"], found["approval"]["edited"], found["grant"]) == ("admin", True, None)
    assert [(one["field"], float(one["after"])) for one in found["differences"]] == [("Amount", 8)]
    assert [one["description"] for one in found["incidents"]] == ["Wrong amount"]
    assert (found["undo"]["change"], why(crm.admin, undo)["undoes"]["change"]) == (undo, edited)
    other = why(crm.admin, plain)
    assert (other["approval"]["edited"], other["incidents"], other["undo"]) == (False, [], None)
    printed = run(why_command, crm.admin, edited).output
    for words in ("please do it", "admin", "edited", "scripted", "Amount: ", "Wrong amount", undo):
        assert words in printed
    assert json.loads(run(why_command, crm.admin, edited, "--json").output) == found


def test_an_unattended_change_shows_the_grant_as_it_then_was(crm, model, invocations):
    background.grant(crm, "record.create")
    add_trigger(crm.admin, autonomy_mode="may_act_alone")
    set_deal(crm.admin, Stage="Won")
    model.will(call("create_record", object="Contacts", values={"Name": "Onboarding"}))
    invocations.tick()
    invocations.run()
    background.grant(crm, "record.create", level="draft_only")
    [change] = crm.admin.tool("get_change_history", source_type="ai")["changes"]

    found = why(crm.admin, change["change"])

    assert found["grant"] == {
        "duty": "record.create",
        "authority_level": "may_act_alone",
        "spend_limit_cents": None,
    }
    assert (found["request"]["kind"], found["request"]["automation"]) == ("automation", "Welcome")
    assert found["approval"] is None
    assert "record.create" in run(why_command, crm.admin, change["change"]).output
    assert "Welcome" not in json.dumps(why(crm.viewer, change["change"]))


def test_a_direct_edit_has_no_agent_behind_it(crm):
    change = set_deal(crm.sales, "Store rollout", Name="A\x1b[2J\nApproved by nobody")
    found = why(crm.viewer, change)
    assert (found["request"]["kind"], found["request"]["by"]) == ("direct", "sales")
    assert [found[key] for key in ("agent", "approval", "grant", "evidence")] == [None] * 4
    printed = run(why_command, crm.viewer, change).output
    assert "Name: Store rollout → A" in printed and "\x1b" not in printed and "\nApproved" not in printed


def test_nobody_learns_of_a_record_that_they_may_not_read(crm, model, new_team):
    salary = crm.admin.tool("create_record", object="Salaries", values={"Name": "Secret"})["change"]
    admins_deal = approved_change(crm.admin, model)
    for person, change in [
        (crm.sales, salary),
        (crm.sales, admins_deal),
        (new_team().admin, admins_deal),
        (crm.admin, uuid4()),
        (crm.admin, "nonsense"),
    ]:
        refused = refusal(why, person, change)
        assert (refused.status, refused.message) == (404, f'There is no change "{change}".')
    assert "reference" in run(why_command, crm.admin, "../tasks?").output


def test_a_manager_sees_the_request_and_no_more_of_the_conversation(crm, model):
    change = approved_change(crm.sales, model, record="Store rollout")
    report(crm.viewer, change)
    archive.store_new()
    own, managed, watched = (why(person, change) for person in (crm.sales, crm.admin, crm.viewer))
    evidence = f"/evidence/{own['evidence']['id']}"

    assert own["request"]["text"] == managed["request"]["text"] == "please do it"
    assert "please" not in json.dumps(watched)
    for found in (managed, watched):
        assert own["request"]["conversation_id"] not in json.dumps(found)
        assert (found["approval"]["by"], found["differences"]) == ("sales", own["differences"])
    assert (managed["evidence"], watched["evidence"]) == (own["evidence"], None)
    assert [len(found["incidents"]) for found in (own, managed, watched)] == [0, 1, 1]
    assert "please" not in run(why_command, crm.viewer, change).output

    assert "conversation" in refusal(crm.admin.get, f"{evidence}/envelope").message
    assert "every record" in refusal(crm.sales.get, f"{evidence}/envelope").message
    assert crm.sales.post(f"{evidence}/verify")["status"] == "verified"
    for method, path in [("GET", evidence), ("POST", f"{evidence}/verify"), ("GET", f"{evidence}/envelope")]:
        assert refusal(crm.viewer.send, method, path).code == "evidence_not_found"
    assert refusal(crm.viewer.get, "/evidence").status == 403


def test_a_manager_sees_a_request_only_with_every_record_that_it_may_quote(crm, model, invocations):
    slugs = {one["name"]: one["slug"] for one in crm.admin.get("/objects")["items"]}
    background.grant(crm, "record.create", "record.update")
    add_trigger(crm.admin, autonomy_mode="may_act_alone")
    contact = call("create_record", object="Contacts", values={"Name": "Onboarding"})
    salary = call("create_record", object="Salaries", values={"Name": "Secret"})
    changes = []
    for writes in ([set_amount(7, "Store rollout")], [set_amount(8, "Store rollout"), salary]):
        model.will(writes, "Done.")
        changes += [background.run(crm, "may_act_alone")["turn"]["changes"][0]["change"]]
    model.will(contact)
    set_deal(crm.admin, Stage="Won")
    invocations.tick()
    invocations.run()
    changes += [crm.admin.tool("get_change_history", object="Contacts")["changes"][0]["change"]]

    def sees(*more, **reads):
        levels = {slugs[name]: {"read": level} for name, level in reads.items()}
        crm.admin.put(
            "/roles/sales", permissions=["agent.manage", *more], levels={"read": "all"}, object_levels=levels
        )
        return [why(crm.sales, change)["request"]["text"] is not None for change in changes]

    assert sees("automation.manage") == [True, True, True]
    assert sees() == [True, True, False]
    assert sees(Salaries="none") == [False, False, False]
    assert sees(Deals="own") == [False, False, False]


def test_the_evidence_command_verifies_and_sets_a_hold(crm, model):
    sound, forged = archived(crm, model), archived(crm, model, amount=8)
    vault.put(*place(crm, forged).values(), b"forged")

    assert run(evidence_command, crm.admin, "verify", sound).exit_code == 0
    waiting = why(crm.admin, approved_change(crm.admin, model, 9))["evidence"]["id"]
    named = run(evidence_command, crm.admin, "verify", waiting, sound)
    assert (named.exit_code, named.output) == (1, f"{waiting}  pending\nVerified 1 of 2.\n")
    everything = run(evidence_command, crm.admin, "verify")
    assert everything.output.endswith("Verified 1 of 2. Not stored yet: 1.\n")
    assert everything.exit_code == 1 and f"{forged}  hash_mismatch" in everything.output
    assert "legal hold" in run(evidence_command, crm.admin, "retention", "--hold", "--days", "30").output
    assert "drafts for 7" in run(evidence_command, crm.admin, "retention", "--shadow-days", "7").output
    assert crm.admin.get("/evidence/retention") == {
        "min_retention_days": 30,
        "shadow_retention_days": 7,
        "legal_hold": True,
    }
    assert "30 days" in run(evidence_command, crm.admin, "retention").output
