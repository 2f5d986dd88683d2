"""Who may make and restore an archive, and who sees what afterwards."""

import os

from countersign.workspace.limits import MAX_DIRECT_BYTES
from tests.support import archives
from tests.support.archives import Unzipped
from tests.support.clients import HTTP, Person, refusal
from tests.support.workspaces import sign_in

LESSER = [
    {"permissions": {"workspace.manage": False}},
    {"permissions": {"member.manage": False}},
    {"export": False},
    {"levels": {"read": "team"}},
    {"object_levels": {"Salaries": {"read": "none"}}},
    {"field_levels": {"Deals": {"Amount": "none"}}},
]


def deputy(team):
    """A member with a role of their own, which has all of an admin's rights."""
    [rights] = [role for role in team.admin.get("/roles")["items"] if role.pop("name") == "admin"]
    team.admin.put("/roles/deputy", **rights)
    return team.member("deputy", role="deputy")


def refusals(person, file):
    return {
        refusal(person.post, "/archives").code,
        refusal(person.get, f"/archives/{file}").code,
        refusal(person.post, "/archives/uploads", name="a.zip", bytes=1).code,
        refusal(person.post, f"/archives/{file}/restore").code,
    }


def test_losing_any_of_the_rights_closes_every_route_and_the_stored_archive(crm):
    person = deputy(crm)
    file = archives.result(person, person.post("/archives"))["file"]
    for lesser in LESSER:
        deputy(crm)
        assert archives.download(person, file)
        crm.admin.send("PATCH", "/roles/deputy", json=lesser)
        assert refusals(person, file) == {"forbidden"}, lesser


def test_no_key_no_tool_and_no_colleague_reaches_an_archive(crm):
    file = archives.result(crm.admin, crm.admin.post("/archives"))["file"]
    key = Person(crm.admin.http_url, None, crm.admin.post("/api-keys", name="k", access="write")["key"])
    assert refusals(key, file) == {"key_not_allowed"}
    assert refusal(key.get, f"/files/{file}").code == "not_found"
    assert refusal(crm.admin.tool, "import_records", object="Deals", file=file).code == "not_found"
    assert refusal(deputy(crm).get, f"/archives/{file}").code == "not_found"


def test_a_job_is_judged_by_the_rights_of_the_moment_when_it_runs(crm, invocations):
    person = deputy(crm)
    job = person.post("/archives")
    crm.admin.send("PATCH", "/roles/deputy", json={"export": False})
    invocations.run()
    assert archives.ended(person, job)["error"]["code"] == "forbidden"


def test_a_preview_says_what_the_restore_will_and_only_the_restore_is_audited(crm, new_team):
    crm.member("noor", role="sales", name="نور")
    target, archive = new_team(), archives.export(crm.admin)
    admin_changes = target.count("identity.admin_change")
    preview = archives.restore(target.admin, archive, "?dry_run=true")
    assert (target.count("workspace.object"), target.count("identity.admin_change")) == (0, admin_changes)

    assert archives.restore(target.admin, archive) == preview | {"dry_run": False}
    assert preview["dry_run"] and preview["warnings"] == [
        "These roles take the rights that they have in the archive: sales.",
        "These members are added as suspended: نور.",
    ]
    [exported], [restored] = (
        team.admin.get("/admin-changes", kind="archive")["items"] for team in (crm, target)
    )
    assert (exported["action"], exported["by"]["name"]) == ("exported", "admin")
    assert restored["label"] == "Restored the workspace from archive.zip"
    assert restored["after"]["contents"] == exported["after"]["contents"] == preview["contents"]


def test_restored_records_are_no_more_exposed_than_they_were(crm, new_team):
    crm.admin.send(
        "PATCH", "/roles/viewer", json={"field_levels": {"Deals": {"Amount": "none"}}, "export": False}
    )
    crm.member("boss", role="viewer", email="Boss@acme.example")
    crm.member("sales", manager="boss")
    crm.member("gone", role="viewer", status="suspended")
    crm.member("new", role="admin")
    crm.admin.put("/approval-rules/Deals", object="Deals", manager=True)
    crm.admin.send("PATCH", "/workspace", json={"currency": "AED", "week_start": "monday"})
    target = new_team()
    boss = target.member("u-17", role="admin", email="boss@acme.example")
    gone = target.member("gone", role="admin")
    target.member("stranger", role="viewer")
    warnings = archives.restore(target.admin, archives.export(crm.admin))["warnings"]

    assert (
        "Amount" not in boss.field_names("Deals")
        and refusal(boss.post, "/exports", object="Deals").status == 403
    )
    assert len(target.sales.values("Deals")) == 2 and refusal(target.sales.values, "Salaries").status == 404
    for person in (gone, sign_in(target.stack, "new", target.name)):
        assert refusal(person.get, "/me").code == "member_suspended"
    held = target.sales.tool("update_record", object="Deals", record="Store rollout", values={"Amount": 1})
    assert held["status"] == "awaiting_human"
    assert target.admin.get("/admin-changes", kind="member")["items"][0]["by"]["name"] == "admin"
    assert {member["name"]: member["manager"] for member in target.admin.get("/members")["items"]}[
        "sales"
    ] == "u-17"
    assert target.admin.get("/approval-rules") == crm.admin.get("/approval-rules")
    assert {key: target.admin.get("/workspace")[key] for key in ("name", "currency", "week_start")} == {
        "name": target.name,
        "currency": "AED",
        "week_start": "monday",
    }
    assert warnings[-1].endswith("will see what their role allows: stranger (viewer).")


def test_whoever_restores_keeps_their_rights_and_lends_them_to_nobody(crm, new_team):
    person = deputy(crm)
    person.send("PATCH", "/roles/admin", json={"object_levels": {"Salaries": {"read": "none"}}})
    target = new_team()
    restorer = target.member("owner", role="admin")
    archives.restore(restorer, archives.export(person))

    assert len(restorer.values("Salaries")) == 2
    assert target.admin.get("/me")["role"] == "admin 2"
    assert refusal(target.admin.values, "Salaries").status == 404


def test_a_rule_whose_role_was_deleted_still_holds_writes(crm, new_team):
    deputy(crm)
    crm.admin.put("/approval-rules/Deals", object="Deals", approver_role="deputy")
    crm.member("deputy", role="viewer")
    crm.admin.request("DELETE", "/roles/deputy").raise_for_status()
    target = new_team()
    archives.restore(target.admin, archives.export(crm.admin))
    assert target.sales.preview("create_record", object="Deals", values={"Name": "A"})["held_by"] == ["Deals"]


def test_an_archive_holds_its_makers_uploads_but_no_export_no_archive_and_nobody_elses(crm, new_team):
    large, form = os.urandom(MAX_DIRECT_BYTES + 1), crm.admin.post("/files/uploads", name="large.bin")
    HTTP.post(form["url"], data=form["fields"], files={"file": large}).raise_for_status()
    crm.admin.post("/files/uploads", name="never sent")
    crm.admin.upload(b"Name\nOld\n", "leads.csv")
    crm.admin.upload(b"Name\nNew\n", "leads.csv")
    crm.sales.upload(b"private", "diary.txt")
    crm.admin.post("/exports", object="Deals")
    archives.export(crm.admin)
    archive, target = archives.export(crm.admin), new_team()
    assert [file["name"] for file in Unzipped(archive)["files.jsonl"]] == [
        "large.bin",
        "leads.csv",
        "leads.csv",
    ]

    archives.restore(target.admin, archive)
    target.admin.tool("import_records", object="Leads", file="leads.csv")
    assert target.admin.values("Leads") == [{"Name": "New"}]
    [row] = target.sql("SELECT id FROM files.file WHERE name = 'large.bin'")
    assert HTTP.get(target.admin.request("GET", f"/files/{row['id']}").headers["location"]).content == large
