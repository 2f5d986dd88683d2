from uuid import UUID

import pytest

from countersign.db import transaction
from countersign.tasks import leases, transitions
from countersign.worker import jobs
from countersign.workspace import storage
from countersign.workspace.concurrency import progress
from tests.support.clients import HTTP, refusal
from tests.support.crashes import die_and_be_swept, expire_leases, fail_once
from tests.support.model import call


def upload(person, *names):
    form = person.post("/files/uploads", name="table.csv")
    content = "\n".join(["Name", *(name.ljust(250, "x") for name in names)]).encode()
    HTTP.post(form["url"], data=form["fields"], files={"file": content}).raise_for_status()
    return form["file"]


@pytest.fixture
def start(crm, invocations, configure):
    """An import of three deals, which is too long for a request here."""
    configure(MAX_REQUEST_RECORDS=2)
    args = {"object": "Deals", "file": upload(crm.sales, "A", "B", "C")}

    def post(query=""):
        path, headers = f"/tools/import_records{query}", {"Idempotency-Key": "k"}
        response = crm.sales.request("POST", path, json=args, headers=headers)
        assert response.status_code == 202
        return f"/tasks/{response.json()['id']}"

    return post


def meanwhile(monkeypatch, action):
    """Act once, when the job has written its records and not yet committed."""
    store = storage.store

    def interrupted(*args, **kwargs):
        monkeypatch.setattr(storage, "store", store)
        stored = store(*args, **kwargs)
        progress.report(1, 3)
        action()
        return stored

    monkeypatch.setattr(storage, "store", interrupted)


def deals(crm):
    return len(crm.admin.values("Deals"))


def test_long_work_runs_once_as_the_persons_own_job(crm, invocations, start):
    task = start()
    assert (start(), deals(crm)) == (task, 5)
    invocations.held *= 2
    invocations.run()

    report = crm.sales.get(task)
    assert (report["kind"], report["status"], report["result"]["created"]) == ("job", "completed", 3)
    assert (start(), deals(crm)) == (task, 8)
    assert crm.sql(
        "SELECT source_type FROM workspace.change WHERE id = %(id)s", id=report["result"]["change"]
    ) == [{"source_type": "user"}]
    assert crm.sales.get("/ai-v2/conversations")["items"] == []
    assert crm.count("platform.ai_credit_transaction") == 0
    assert (
        refusal(crm.admin.get, task).code
        == refusal(crm.admin.post, f"{task}/cancel").code
        == "task_not_found"
    )
    assert crm.sales.post(f"{task}/cancel")["status"] == "completed"


def test_a_long_dry_run_is_a_job_that_changes_nothing(crm, invocations, start):
    task = start("?dry_run=true")
    invocations.run()
    assert (crm.sales.get(task)["result"]["affected_records"], deals(crm)) == (3, 5)


def test_a_job_whose_worker_dies_before_its_commit_is_done_once(crm, invocations, start, monkeypatch):
    task = start()
    fail_once(monkeypatch, transitions, "end", after=True)
    die_and_be_swept(crm, invocations)
    assert deals(crm) == 5
    invocations.run()
    assert (crm.sales.get(task)["status"], deals(crm)) == ("completed", 8)


def test_a_running_job_can_be_read_and_its_lease_renewed(crm, invocations, start, monkeypatch):
    task, seen = start(), []

    def look():
        seen.append(crm.sales.get(task))
        expire_leases(crm)
        with transaction(crm.id) as tx:
            assert leases.renew(tx, jobs.find(tx, seen[0]["id"], UUID(crm.sales.get("/me")["id"])))
        assert invocations.tick()["dispatched"] == 0

    meanwhile(monkeypatch, look)
    invocations.run()
    assert (seen[0]["status"], seen[0]["progress"]) == ("in_progress", {"done": 1, "total": 3})
    assert crm.sales.get(task)["status"] == "completed"


@pytest.mark.parametrize("reports_again", [True, False])
def test_a_job_canceled_midway_leaves_nothing(crm, invocations, start, monkeypatch, reports_again):
    task = start()

    def cancel():
        crm.sales.post(f"{task}/cancel")
        if not reports_again:
            monkeypatch.setattr(progress, "report", lambda done, total: None)

    meanwhile(monkeypatch, cancel)
    invocations.run()
    assert (crm.sales.get(task)["status"], deals(crm)) == ("canceled", 5)


def test_a_job_runs_with_the_rights_that_the_person_has_then(crm, invocations, start):
    task = start()
    crm.member("sales", role="viewer")
    invocations.run()
    report = crm.sales.get(task)
    assert (report["status"], report["error"]["code"], deals(crm)) == ("failed", "forbidden", 5)


def test_long_work_in_a_chat_turn_sends_progress_that_is_not_stored(crm, model):
    upload(crm.admin, *map(str, range(1000)))
    model.will([call("import_records", object="Deals", file="table.csv")])
    with crm.admin.socket() as socket:
        socket.send("chat", message="Import it", agent="units")
        frames = socket.until()
    shown = [frame for frame in frames if frame["type"] == "progress"]
    assert shown[0]["done"] == 0 and shown[-1]["total"] >= 1000
    assert crm.count("ai.frame WHERE content->>'type' = 'progress'") == 0
    assert crm.admin.post(f"/tasks/{shown[0]['task_id']}/cancel")["turn"]["status"] == "canceled"
