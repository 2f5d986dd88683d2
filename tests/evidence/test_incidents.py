from uuid import uuid4

from countersign.cli import incidents as cli
from tests.support.automations import set_deal
from tests.support.cards import amounts, propose, set_amount
from tests.support.clients import eventually, refusal
from tests.support.commands import command
from tests.support.evidence import why
from tests.support.model import call


def agent_s_change(team, model, write=None):
    return team.admin.approve(propose(team.admin, model, write or set_amount(7)))["changes"][0]["change"]


def report(person, change, **given):
    return person.post(
        "/incidents", **{"change": change, "severity": "low", "description": "Wrong.", **given}
    )


def test_an_incident_names_its_action_and_is_rolled_back_by_the_ordinary_undo(crm, model):
    change = agent_s_change(crm, model)
    opened = report(crm.viewer, change, financial_impact_cents=4_499_300)
    path = f"/incidents/{opened['id']}"
    assert [opened[key] for key in ("agent", "duty", "tool", "change", "status", "undone_by")] == [
        *("units", "record.update", "update_record", change, "open", None)
    ]
    assert refusal(crm.viewer.post, f"{path}/rollback").status == 403
    assert refusal(crm.viewer.put, path, status="closed").status == 403
    later = set_deal(crm.admin, "Clinic renewal", Amount=8)
    assert refusal(crm.admin.post, f"{path}/rollback").status == 409
    crm.admin.tool("undo_change", change=later)

    undone_by = crm.admin.post(f"{path}/rollback")["undone_by"]

    [undo] = crm.sql("SELECT id::text FROM workspace.change WHERE undoes = %(change)s", change=change)
    assert (amounts(crm)["Clinic renewal"], undone_by) == (45000, undo["id"])
    assert refusal(crm.admin.post, f"{path}/rollback").code == "already_undone"
    assert report(crm.admin, change)["undone_by"] == undone_by
    resolved = crm.admin.put(path, status="resolved")
    assert resolved["resolved_at"] and crm.admin.put(path, status="resolved") == resolved
    assert crm.admin.get("/incidents", status="resolved", agent="units")["items"] == [resolved]
    assert crm.admin.put(path, status="investigating")["resolved_at"] is None


def test_a_rollback_that_was_undone_is_not_reported_as_done_and_can_be_made_again(crm, model):
    change = agent_s_change(crm, model)
    path = "/incidents/" + report(crm.admin, change)["id"]
    undo = crm.admin.post(f"{path}/rollback")["undone_by"]

    redo = crm.admin.tool("undo_change", change=undo)["change"]

    assert (amounts(crm)["Clinic renewal"], crm.admin.get(path)["undone_by"]) == (7, None)
    assert [why(crm.admin, change)[key]["change"] for key in ("undo", "redo")] == [undo, redo]
    again = crm.admin.post(f"{path}/rollback")["undone_by"]
    found = why(crm.admin, change)
    assert (amounts(crm)["Clinic renewal"], found["undo"]["change"], found["redo"]) == (45000, again, None)
    assert refusal(crm.admin.post, f"{path}/rollback").code == "already_undone"


def test_a_long_rollback_is_a_job_that_links_the_incident_when_it_ends(crm, model, configure):
    every = call("bulk_update_records", object="Deals", records=["#1", "#2", "#3"], values={"Amount": 7})
    path = "/incidents/" + report(crm.admin, agent_s_change(crm, model, every))["id"]
    configure(MAX_REQUEST_RECORDS=1)

    answer = crm.admin.request("POST", f"{path}/rollback")

    assert (answer.status_code, answer.json()["kind"]) == (202, "job")
    assert eventually(lambda: crm.admin.get(path)["undone_by"])


def test_a_member_reports_only_an_agent_s_change_that_they_may_see_and_sees_only_their_reports(crm, model):
    change = agent_s_change(crm, model)
    opened = report(crm.admin, change)

    assert [refusal(report, crm.sales, one).code for one in (change, str(uuid4()))] == ["not_found"] * 2
    assert refusal(report, crm.admin, set_deal(crm.admin, Amount=1)).code == "not_an_agent_action"
    assert refusal(report, crm.admin, change).code == "already_reported"
    assert refusal(report, crm.viewer, change, description=" ").status == 422
    assert crm.viewer.get("/incidents")["items"] == []
    assert refusal(crm.viewer.get, f"/incidents/{opened['id']}").code == "incident_not_found"


def test_the_command_opens_lists_rolls_back_and_resolves(crm, model):
    change = agent_s_change(crm, model)

    opened = command(crm.admin, cli, "open", change, "Too\nlow {id}", "--severity", "high")

    incident = opened.split()[0]
    assert opened == f"{incident}  open  high  units  update_record (not undone)  Too↵low {{id}}\n"
    assert command(crm.admin, cli, "list", "--status", "open") == opened
    assert "(undone)" in command(crm.admin, cli, "rollback", incident)
    assert command(crm.admin, cli, "resolve", incident, "--no-fault").split()[1] == "closed"
