"""An export is of one moment, and a restore has its workspace to itself."""

from countersign.archives.restore import records
from countersign.archives.writer import Writer
from tests.support import archives
from tests.support.archives import as_read
from tests.support.clients import eventually, refusal

THING = {"name": "Things", "fields": [{"name": "Name", "type": "text"}]}


def before_first(monkeypatch, owner, name, action):
    original = getattr(owner, name)

    def interrupted(*args, **kwargs):
        monkeypatch.setattr(owner, name, original)
        action()
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, interrupted)


def test_an_export_is_one_snapshot_and_keeps_no_writer_waiting(crm, new_team, monkeypatch):
    def write():
        crm.admin.tool("create_field", object="Deals", name="Late", type="text")
        crm.admin.tool("create_record", object="Deals", values={"Name": "Late", "Late": "yes"})
        crm.admin.tool("delete_record", object="Companies", record="#1")

    before, target = as_read(crm.admin), new_team()
    before_first(monkeypatch, Writer, "add_lines", write)
    archives.restore(target.admin, archives.export(crm.admin))
    assert as_read(target.admin) == before != as_read(crm.admin)


def test_a_writer_and_a_second_restore_give_way(crm, new_team, monkeypatch):
    target, archive, met = new_team(), archives.export(crm.admin), {}

    def intrude():
        met["writer"] = refusal(target.admin.tool, "create_object", **THING).code
        met["job"] = archives.start_restore(target.admin, archive)
        met["waits"] = eventually(lambda: target.admin.get(f"/tasks/{met['job']['id']}")["error"])["code"]

    before_first(monkeypatch, records, "restore", intrude)
    archives.restore(target.admin, archive)

    assert (met["writer"], met["waits"]) == ("busy", "busy")
    assert archives.ended(target.admin, met["job"])["error"]["code"] == "workspace_not_empty"
    assert as_read(target.admin) == as_read(crm.admin)


def test_a_write_that_comes_first_stops_the_restore(crm, new_team, invocations):
    job = crm.admin.post("/archives")
    invocations.run()
    target, archive = new_team(), archives.download(crm.admin, archives.result(crm.admin, job)["file"])
    job = archives.start_restore(target.admin, archive)
    target.admin.tool("create_object", **THING)
    invocations.run()

    assert archives.ended(target.admin, job)["error"]["code"] == "workspace_not_empty"
    assert refusal(archives.upload, target.admin, archive).code == "workspace_not_empty"


def test_a_canceled_job_leaves_nothing_and_can_be_made_again(crm, new_team, invocations, monkeypatch):
    job = crm.admin.post("/archives")
    before_first(monkeypatch, Writer, "add_lines", lambda: crm.admin.post(f"/tasks/{job['id']}/cancel"))
    invocations.run()
    assert (crm.count("files.file"), crm.admin.get("/admin-changes", kind="archive")["items"]) == (0, [])

    job = crm.admin.post("/archives")
    invocations.run()
    target, archive = new_team(), archives.download(crm.admin, archives.result(crm.admin, job)["file"])
    job = archives.start_restore(target.admin, archive)
    before_first(monkeypatch, records, "restore", lambda: target.admin.post(f"/tasks/{job['id']}/cancel"))
    invocations.run()
    assert target.count("workspace.object") == 0

    job = archives.start_restore(target.admin, archive)
    invocations.held *= 2
    invocations.run()
    progress = archives.ended(target.admin, job)["progress"]
    assert len(target.admin.values("Deals")) == 5 and progress["done"] == progress["total"] > 0
