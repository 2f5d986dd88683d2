"""Long work is held open at a progress report, so whatever answers meanwhile has not waited for it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import uuid4

import pytest

from countersign.db import deadlines, transaction
from countersign.worker import jobs
from countersign.workspace import links, lookup, names, storage
from countersign.workspace.concurrency import progress
from tests.support.cards import amounts, at_once, new_deal, set_amount
from tests.support.clients import Refused, eventually, refusal
from tests.support.crashes import settled
from tests.support.model import Stall, call

ROWS = "Name,Company\nA,Oasis Clinics\nB,Oasis Clinics\nC,Oasis Clinics"
IMPORT = {"object": "Deals", "text": ROWS}
CONVERT = {"object": "Deals", "field": "Amount", "type": "text"}
TITLE = [{"name": "Name", "type": "text"}]
WAITERS = "SELECT pid FROM pg_locks WHERE NOT granted"


@pytest.fixture
def crm(crm):
    relation = {"source_object": "Deals", "target_object": "Companies", "cardinality": "many_to_one"}
    crm.admin.tool("create_relation", name="Company", **relation)
    return crm


@pytest.fixture
def held(crm, invocations, configure, monkeypatch):
    """Runs the invocation that was started last, and keeps it at the end of its records until the block ends."""
    configure(MAX_REQUEST_RECORDS=2)

    @contextmanager
    def holding():
        report, stall = progress.report, Stall()

        def stalling(done, total):
            report(done, total)
            if done == total:
                monkeypatch.setattr(progress, "report", report)
                stall(None, None)

        monkeypatch.setattr(progress, "report", stalling)
        with ThreadPoolExecutor() as threads:
            worker = threads.submit(invocations.functions.call, *invocations.held.pop())
            stall.wait()
            try:
                yield
            finally:
                stall.release()
            worker.result()

    yield holding
    crm.tamper("DELETE FROM agents.kill_switch_scope_state")


def card(crm, model, invocations, *calls):
    model.will(list(calls))
    turn = settled(crm, invocations, crm.admin.chat("please"))
    assert turn["status"] == "awaiting_confirmation"
    return turn


def task(crm, started):
    return crm.admin.get(f"/tasks/{started.get('task_id') or started['id']}")


def create(person, object_name="Deals", **values):
    return person.tool("create_record", object=object_name, values={"Name": "By hand", **values})


def race(monkeypatch, owner, name, *actions):
    """Each action passes its first call of the function before any goes on."""
    real, barrier, calls = getattr(owner, name), threading.Barrier(len(actions)), iter(range(len(actions)))

    def meeting(*args, **kwargs):
        result = real(*args, **kwargs)
        if next(calls, None) is not None:
            barrier.wait(10)
        return result

    monkeypatch.setattr(owner, name, meeting)
    return at_once(*actions)


def test_l1_a_refusal_takes_no_lock_and_waits_for_none(crm, held):
    change = create(crm.admin)["change"]
    crm.admin.tool("change_field_type", **CONVERT)
    with held():
        assert refusal(crm.viewer.preview, "undo_change", change=str(uuid4())).code == "not_found"
        assert refusal(crm.viewer.preview, "undo_change", change=change).code == "forbidden"
        assert refusal(crm.viewer.tool, "import_records", **IMPORT).code == "forbidden"


@pytest.mark.parametrize("work", ["conversion", "preview", "undo"])
def test_l1_long_work_holds_its_own_object_and_says_so(crm, invocations, held, work):
    if work == "undo":
        imported = crm.admin.tool("import_records", **IMPORT)
        invocations.run()
        job = crm.admin.tool("undo_change", change=task(crm, imported)["result"]["change"])
    else:
        job = (crm.admin.preview if work == "preview" else crm.admin.tool)("change_field_type", **CONVERT)
    with held():
        create(crm.admin, "Companies")
        crm.admin.tool("create_object", name="Notes", fields=TITLE)
        busy = refusal(create, crm.sales)
        assert (busy.status, busy.code, busy.details["object"]) == (409, "busy", "Deals")
        assert busy.details["work"] == ("undo_change" if work == "undo" else "change_field_type")
        arabic = refusal(crm.sales.post, "/tools/create_record?language=ar", **new_deal().arguments)
        assert "Deals" in arabic.message and arabic.details["english"] == busy.message != arabic.message
    assert task(crm, job)["status"] == "completed"
    create(crm.sales)


def test_l1_work_on_an_object_that_one_may_not_read_is_not_named(crm, held):
    levels = dict.fromkeys(["read", "create", "update", "delete"], "all")
    slug = crm.sql("SELECT slug FROM workspace.object WHERE name = 'Deals'")[0]["slug"]
    crm.admin.put("/roles/outsider", levels=levels, object_levels={slug: dict.fromkeys(levels, "none")})
    create(crm.admin, Company="Oasis Clinics")
    outsider = crm.member("outsider", role="outsider")
    crm.admin.tool("change_field_type", **CONVERT)
    with held():
        busy = refusal(outsider.tool, "delete_record", object="Companies", record="Oasis Clinics")
    assert (busy.code, busy.details) == ("busy", None)
    assert "Deals" not in busy.message


def test_l1_an_approved_card_says_what_it_waits_for_and_then_applies_once(crm, model, invocations, held):
    turn = card(crm, model, invocations, new_deal())
    crm.admin.preview("change_field_type", **CONVERT)
    with held(), crm.admin.socket() as socket:
        socket.send("resume", confirmation_id=turn["confirmation"]["confirmation_id"], approved=True)
        eventually(lambda: invocations.held)
        waiting = settled(crm, invocations, turn)
        assert (waiting["status"], waiting["error"]["details"]["object"]) == ("running", "Deals")
        assert socket.until("waiting")[-1]["error"] == waiting["error"]
    done = settled(crm, invocations, turn)
    assert (done["status"], done["error"], len(done["changes"])) == ("completed", None, 1)


def test_l1_a_job_waits_for_other_long_work(crm, invocations, held):
    second = crm.admin.tool("import_records", **IMPORT)
    crm.admin.tool("change_field_type", **CONVERT)
    with held():
        invocations.run()
        assert (task(crm, second)["status"], task(crm, second)["error"]["code"]) == ("pending", "busy")
    invocations.run()
    assert (task(crm, second)["result"]["created"], task(crm, second)["error"]) == (3, None)


@pytest.mark.parametrize("ending", ["kill", "cancel", None])
def test_l1_an_agents_long_apply_holds_up_no_kill_cancel_or_reader(crm, model, invocations, held, ending):
    turn = card(crm, model, invocations, call("import_records", **IMPORT))
    other = card(crm, model, invocations, set_amount(7))
    crm.admin.approve(turn)
    with held():
        assert crm.admin.get(f"/ai-v2/conversations/{turn['conversation_id']}")["status"] == "running"
        assert settled(crm, invocations, crm.admin.approve(other))["status"] == "completed"
        create(crm.sales)
        if ending == "kill":
            crm.admin.post("/kill-switch", scope_type="tenant", directive="kill")
        elif ending:
            crm.admin.post("/ai-v2/chat/cancel", conversation_id=turn["conversation_id"])
    assert task(crm, turn)["status"] == ("canceled" if ending else "completed")
    assert len(amounts(crm)) == (6 if ending else 9)


def test_l1_an_ordinary_write_outwaits_a_slow_one_even_during_an_import(crm, held):
    crm.admin.tool("import_records", **IMPORT)
    with held(), ThreadPoolExecutor() as threads:
        with transaction(crm.id) as tx:
            tx.rows("SELECT FROM workspace.record_counter FOR UPDATE NOWAIT")
            writer, waits = threads.submit(create, crm.sales), set()

            def has_tried_thrice():
                waits.update(row["waitstart"] for row in crm.tamper("SELECT waitstart FROM pg_locks"))
                return writer.done() or len(waits - {None}) >= 3

            eventually(has_tried_thrice)
        assert writer.result()["change"]


def test_l1_a_write_that_read_the_structure_before_it_changed_starts_again(crm, monkeypatch):
    find = names.find

    def then_convert(*args):
        monkeypatch.setattr(names, "find", find)
        crm.admin.tool("change_field_type", **CONVERT)
        return find(*args)

    monkeypatch.setattr(names, "find", then_convert)
    create(crm.admin, Amount="007")
    assert crm.admin.values("Deals")[-1]["Amount"] == "007"


@pytest.mark.parametrize("dry_run", [False, True])
def test_l2_an_import_blocks_no_create_and_its_preview_uses_no_numbers(crm, held, dry_run):
    (crm.admin.preview if dry_run else crm.admin.tool)("import_records", **IMPORT)
    with held():
        assert create(crm.sales)["record"] == ("#6" if dry_run else "#9")
        assert crm.admin.tool("query_data", object="Deals", limit=1)["total"] == 6
    assert crm.admin.tool("query_data", object="Deals", limit=1)["total"] == (6 if dry_run else 9)


def test_l2_the_numbers_of_a_canceled_import_are_not_counted(crm, held):
    job = crm.admin.tool("import_records", **IMPORT)
    with held():
        crm.admin.post(f"/tasks/{job['id']}/cancel")
        create(crm.sales)
    assert crm.admin.tool("query_data", object="Deals", limit=1)["total"] == 6


def test_l2_work_becomes_a_job_by_its_cells_and_bytes(crm, invocations, configure):
    configure(MAX_REQUEST_RECORDS=5)
    wide = "\n".join(",".join(f"{row}{column}" for column in range(30)) for row in "abc")
    assert crm.admin.tool("import_records", object="Wide", text=wide).get("kind") == "job"
    crm.admin.tool("create_field", object="Deals", name="Story", type="long_text")
    heavy = {"object": "Deals", "records": ["#1", "#2"], "values": {"Story": "x" * 2000}}
    assert crm.admin.tool("bulk_update_records", **heavy).get("kind") == "job"
    assert crm.admin.tool("import_records", **IMPORT)["created"] == 3


@pytest.mark.parametrize("late_in", ["python", "a statement", "the last send"])
def test_l2_a_request_that_is_out_of_time_commits_nothing(crm, monkeypatch, late_in):
    attempt = jobs.attempt

    def slow(tx, *args):
        result = attempt(tx, *args)
        deadlines.current.get().ends_at -= deadlines.seconds_left() - (0 if late_in == "python" else 0.3)
        for seconds in [60] if late_in == "a statement" else [0.1] * 4:
            tx.defer("SELECT pg_sleep(%s)", seconds)
        return result

    monkeypatch.setattr(jobs, "attempt", slow)
    late = refusal(create, crm.admin)
    monkeypatch.setattr(jobs, "attempt", attempt)
    assert (late.status, late.code, len(amounts(crm))) == (503, "request_timeout", 5)


def test_l3_a_create_and_an_import_that_link_to_one_company_do_not_deadlock(crm, monkeypatch):
    store, stall = storage.store, Stall()

    def stalling(*args):
        monkeypatch.setattr(storage, "store", store)
        stored = store(*args)
        stall(None, None)
        return stored

    monkeypatch.setattr(storage, "store", stalling)
    with ThreadPoolExecutor() as threads:
        importing = threads.submit(crm.admin.tool, "import_records", **IMPORT)
        stall.wait()
        creating = threads.submit(create, crm.admin, Company="Oasis Clinics")
        eventually(lambda: creating.done() or crm.tamper(WAITERS))
        stall.release()
        assert importing.result()["created"] == 3 and creating.result()["change"]
    assert len(amounts(crm)) == 9


def test_l3_batches_that_take_records_in_opposite_orders_both_get_their_cards(
    crm, model, invocations, monkeypatch, caplog
):
    calls = [set_amount(1, "#1"), set_amount(2, "#2")]
    model.will(calls, calls[::-1])
    turns = [crm.admin.chat("please") for _ in calls]
    workers = [lambda one=one: invocations.functions.call(*one) for one in invocations.held]
    race(monkeypatch, lookup, "target", *workers)
    assert [task(crm, turn)["status"] for turn in turns] == ["awaiting_human"] * 2
    assert "An attempt at a task failed" not in caplog.text


def test_l3_a_request_that_loses_a_deadlock_is_run_again(crm, monkeypatch):
    attempt, errors = jobs.attempt, ["deadlock_detected"]

    def losing(tx, *args):
        result = attempt(tx, *args)
        if errors:
            tx.defer(f"DO $$ BEGIN RAISE {errors.pop()}; END $$")
        return result

    monkeypatch.setattr(jobs, "attempt", losing)
    create(crm.admin)
    assert len(crm.admin.values("Deals")) == 6


def test_p16_of_two_names_that_differ_only_in_case_one_is_created(team, monkeypatch):
    creators = [
        lambda name=name: team.admin.tool("create_object", name=name, fields=TITLE)
        for name in ("Straße", "STRASSE")
    ]
    answers = race(monkeypatch, names, "check_free", *creators)
    assert [one.code for one in answers if isinstance(one, Refused)] == ["name_taken"]
    assert team.count("workspace.object") == 1


def test_l3_a_record_that_is_deleted_while_it_is_being_linked_keeps_no_link(crm, monkeypatch):
    deleters = [lambda: crm.admin.tool("delete_record", object="Companies", record="Oasis Clinics")]
    add = links.add

    with ThreadPoolExecutor() as threads:

        def adding(*args):
            added = add(*args)
            monkeypatch.setattr(links, "add", add)
            deleters[0] = threads.submit(deleters[0])
            eventually(lambda: deleters[0].done() or crm.tamper(WAITERS))
            return added

        monkeypatch.setattr(links, "add", adding)
        create(crm.admin, Company="Oasis Clinics")
        assert deleters[0].result()["change"]
    assert crm.count("workspace.link") == 0


def test_l3_a_long_import_lets_others_link_to_and_edit_the_company_that_it_links_to(crm, held):
    crm.admin.tool("import_records", **IMPORT)
    with held():
        create(crm.admin, Company="Oasis Clinics")
        crm.admin.tool("update_record", object="Companies", record="Oasis Clinics", values={"City": "Abha"})
        assert refusal(crm.admin.tool, "delete_record", object="Companies", record="#2").code == "busy"
    assert crm.count("workspace.link") == 4


def test_l1_a_rest_approval_answers_with_what_it_waits_for(crm, model, invocations, held, configure):
    turn = card(crm, model, invocations, new_deal())
    crm.admin.preview("change_field_type", **CONVERT)
    configure(REST_WAIT_SECONDS=25)
    with held(), ThreadPoolExecutor() as threads:
        approval = threads.submit(crm.admin.approve, turn)
        eventually(lambda: invocations.held)
        invocations.run()
        assert approval.result(10)["error"]["code"] == "busy"
