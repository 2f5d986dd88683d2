import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from click.testing import CliRunner
from psycopg.errors import InsufficientPrivilege

from countersign import tasks
from countersign.agent import executor
from countersign.api.routes import kill_switch as routes
from countersign.cli import kill_switch as cli
from countersign.db import Stopped, transaction
from countersign.errors import Problem
from tests.support import backlog
from tests.support.clients import eventually, refusal
from tests.support.crashes import fail_once, settled
from tests.support.model import Stall, call

SCOPES = ["global", "tenant", "agent_identity", "skill", "tool", "model"]
NAMES = {"agent_identity": "units", "skill": "units", "tool": "create_record", "model": "scripted"}
UNITS = "(SELECT id FROM identity.agent_identity WHERE code = 'units')"
EXECUTION = f"""INSERT INTO ai.agent_execution (agent_identity_id, tool_version_id)
    VALUES ({UNITS}, agents.find_scope('tool', 'list_objects')) RETURNING id"""
EVENT = """INSERT INTO agents.kill_switch_event
        (tenant_id, scope_type, scope_ref, directive, issued_by_actor_id, fencing_generation, issued_at)
    SELECT %(tenant)s, %(type)s, %(ref)s, %(directive)s, id, 0, '2000-01-01' FROM identity.actor LIMIT 1 RETURNING *"""


@pytest.fixture(autouse=True)
def no_stop_outlives_its_test(team, configure):
    configure(MODEL="scripted")
    yield
    team.tamper("DELETE FROM agents.kill_switch_scope_state")


@pytest.fixture
def notes(team):
    team.admin.tool("create_object", name="Notes", fields=[{"name": "Name", "type": "text"}])
    return team


def switch(team, directive, scope="tenant"):
    issuer = team.admin if scope in ("tenant", "agent_identity") else team.operator
    return issuer.post("/kill-switch", scope_type=scope, scope_ref=NAMES.get(scope), directive=directive)


def propose(team, model, invocations, name):
    model.will(call("create_record", object="Notes", values={"Name": name}))
    turn = settled(team, invocations, team.admin.chat(f"add {name}"))
    assert turn["status"] == "awaiting_confirmation"
    return turn


def written(team):
    return sorted(values["Name"] for values in team.admin.values("Notes"))


def now(team, turn):
    return team.admin.get(f"/tasks/{turn['task_id']}")["turn"]


def drain(invocations):
    invocations.tick()
    invocations.run()


@contextmanager
def three_runs(team, model, invocations, monkeypatch):
    """One about to write, one approved and queued, and one paused. The first goes on when the block ends."""
    live, queued, paused = (propose(team, model, invocations, name) for name in ("live", "queued", "paused"))
    real, stall = executor.execute, Stall()

    def stalling(*args):
        monkeypatch.setattr(executor, "execute", real)
        stall(None, None)
        return real(*args)

    monkeypatch.setattr(executor, "execute", stalling)
    team.admin.approve(live)
    with ThreadPoolExecutor() as threads:
        worker = threads.submit(invocations.functions.call, *invocations.held.pop())
        stall.wait()
        team.admin.approve(queued)
        try:
            yield live, queued, paused
        finally:
            stall.release()
        worker.result()


@pytest.mark.parametrize("scope", SCOPES)
def test_a_kill_cancels_live_queued_and_paused_runs_for_good(notes, model, invocations, monkeypatch, scope):
    with three_runs(notes, model, invocations, monkeypatch) as turns:
        switch(notes, "kill", scope)
        assert {(now(notes, one)["status"], now(notes, one)["error"]["code"]) for one in turns} == {
            ("canceled", "agent_killed")
        }
    assert refusal(notes.admin.approve, turns[2]).code == "confirmation_canceled"
    assert notes.count("platform.ai_credit_transaction WHERE settled_at IS NULL") == 0
    assert notes.count("ai.frame WHERE content -> 'turn' ->> 'status' = 'canceled'") == 3
    notes.admin.tool("create_record", object="Notes", values={"Name": "by hand"})

    switch(notes, "resume", scope)
    drain(invocations)
    assert settled(notes, invocations, notes.admin.chat("hi", after=turns[0]))["status"] == "completed"
    assert written(notes) == ["by hand"]


@pytest.mark.parametrize("scope", SCOPES)
def test_erratum_9_a_suspension_loses_nothing_and_a_resume_runs_it_once(
    notes, model, invocations, monkeypatch, scope
):
    with three_runs(notes, model, invocations, monkeypatch) as (live, queued, paused):
        switch(notes, "suspend", scope)
    drain(invocations)
    assert refusal(notes.admin.approve, paused).code == "agent_stopped"
    if scope != "tool":
        assert refusal(notes.admin.chat, "never mind", after=paused).code == "agent_stopped"
    assert (written(notes), len(model.requests)) == ([], 3)
    assert (
        notes.count("agents.agent_task WHERE status = 'pending' AND cancellation_requested_at IS NULL") == 2
    )

    switch(notes, "resume", scope)
    notes.admin.approve(paused)
    drain(invocations)
    assert [now(notes, one)["status"] for one in (live, queued, paused)] == ["completed"] * 3
    assert written(notes) == ["live", "paused", "queued"]


@pytest.mark.parametrize("locking", [True, False])
@pytest.mark.parametrize("scope", ["tenant", "tool"])
def test_only_the_lock_keeps_racing_writers_from_committing_after_a_kill(
    notes, model, invocations, monkeypatch, scope, locking
):
    """When the kill is sent, one of three writers has passed every check and has only its commit left."""
    for turn in [propose(notes, model, invocations, name) for name in "abc"]:
        notes.admin.approve(turn)
    real, arrived, go = tasks.log_event, threading.Event(), threading.Event()

    def before_commit(tx, task_id, event_type, **payload):
        real(tx, task_id, event_type, **payload)
        if event_type == "step_completed":
            tx.flush()
            arrived.set()
            assert go.wait(30)

    def kill():
        switch(notes, "kill", scope)
        return written(notes)

    monkeypatch.setattr(tasks, "log_event", before_commit)
    monkeypatch.setattr(routes, "finish_killed", lambda tenant: 0)  # it would wait for the conversations
    [row] = notes.tamper("SELECT pg_get_functiondef('agents.hold_scopes'::regproc) AS sql")
    try:
        if not locking:
            notes.tamper(row["sql"].replace("PERFORM", "RETURN; PERFORM"))
        with ThreadPoolExecutor(4) as threads:
            workers = [threads.submit(invocations.functions.call, *held) for held in invocations.held]
            assert arrived.wait(30)
            killing = threads.submit(kill)
            waiting = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
            eventually(lambda: killing.done() or notes.tamper(waiting))
            go.set()
            assert [worker.exception() for worker in workers] == [None] * 3
    finally:
        notes.tamper(row["sql"])
    assert written(notes)
    assert killing.result() == (written(notes) if locking else [])


def test_the_tick_closes_what_a_crash_left_even_after_a_resume(notes, model, invocations, monkeypatch):
    paused = propose(notes, model, invocations, "a")
    with transaction(notes.id) as tx:
        tx.rows(
            "SELECT FROM agents.agent_task FOR UPDATE"
        )  # the kill neither waits for this row nor marks it
        for directive in ("kill", "resume"):
            fail_once(monkeypatch, routes, "finish_killed", RuntimeError)
            switch(notes, directive)
    notes.admin.approve(paused)
    invocations.run()
    assert invocations.tick()["killed"] == 1
    assert (now(notes, paused)["error"]["code"], written(notes)) == ("agent_killed", [])


def test_a_stop_reaches_no_other_agent_workspace_or_job(crm, new_team, model, configure):
    configure(MAX_REQUEST_RECORDS=2)
    switch(crm, "kill", "agent_identity")
    assert crm.admin.chat("hi", agent="workspace_builder")["status"] == "completed"
    switch(crm, "kill")
    assert new_team().admin.chat("hi")["status"] == "completed"
    job = crm.admin.post("/exports", object="Deals")["id"]
    eventually(lambda: crm.admin.get(f"/tasks/{job}")["status"] == "completed")


def test_guard_1_a_stop_fences_a_live_task_and_a_resume_does_not(team, invocations):
    task_id = team.admin.chat("hi")["task_id"]
    token = backlog.lease(team, task_id).fencing_token

    def after(directive):
        team.sql(EVENT, tenant=team.id, type="tenant", ref=team.id, directive=directive)
        [task] = team.sql("SELECT * FROM agents.agent_task")
        return task["status"], task["fencing_token"] - token, bool(task["cancellation_requested_at"])

    assert after("resume") == ("in_progress", 0, False)
    assert after("suspend") == ("pending", 1, False)
    assert after("kill") == after("resume") == ("pending", 2, True)


def test_erratum_8_guard_2_refuses_a_claim_and_allows_a_cancel(team, invocations):
    turn = team.admin.chat("hi")
    switch(team, "suspend")
    with pytest.raises(Problem, match="kill switch"):
        team.sql("UPDATE agents.agent_task SET status = 'in_progress' RETURNING id")
    assert invocations.tick()["dispatched"] == 0
    assert team.admin.post(f"/tasks/{turn['task_id']}/cancel")["status"] == "canceled"


@pytest.mark.parametrize(
    ("table", "code"),
    [
        ("identity.agent_identity", "agent_inactive"),
        ("identity.agent_duty_grant", "duty_not_granted"),
        ("agents.agent_tool_grant", "tool_not_granted"),
    ],
)
def test_guard_2_an_execution_needs_an_active_agent_and_grants(team, table, code):
    assert team.sql(EXECUTION)
    team.sql(f"UPDATE {table} SET status = 'suspended' RETURNING id")
    with pytest.raises(Problem) as refused:
        team.sql(EXECUTION)
    assert refused.value.code == code


def test_erratum_1_a_workspace_can_touch_only_its_own_scopes(team, new_team):
    other = new_team()
    agent = other.sql(f"SELECT {UNITS}")[0]["id"]
    for scope, ref, code in [
        ("global", None, "forbidden"),
        ("model", agent, "forbidden"),
        ("tenant", other.id, "scope_not_found"),
        ("agent_identity", agent, "scope_not_found"),
    ]:
        body = {"scope_type": scope, "scope_ref": ref and str(ref), "directive": "kill"}
        assert refusal(team.admin.post, "/kill-switch", **body).code == code
        with pytest.raises(Problem) as refused:
            team.sql(EVENT, tenant=team.id, type=scope, ref=ref, directive="kill")
        assert refused.value.code == code
    with pytest.raises(Problem, match="operator"):
        team.sql(EVENT, tenant=None, type="global", ref=None, directive="kill")
    with pytest.raises(InsufficientPrivilege):
        team.sql("SELECT * FROM agents.kill_switch_scope_state")
    assert refusal(team.sales.post, "/kill-switch", scope_type="tenant", directive="kill").code == "forbidden"
    assert refusal(team.sales.get, "/kill-switch").code == "forbidden"


@pytest.mark.parametrize(("scope", "name"), [("tenant", "{}"), ("agent_identity", "{}/units")])
def test_erratum_1_only_an_operator_lifts_an_operators_stop(team, new_team, scope, name):
    body = {"scope_type": scope, "scope_ref": name.format(team.name)}
    stop = team.operator.post("/kill-switch", **body, directive="suspend")
    assert {refusal(switch, team, one, scope).code for one in ("resume", "suspend")} == {"operator_stop"}
    assert team.admin.get("/kill-switch")["stops"] == [stop]
    seen = new_team().admin.get("/kill-switch")
    assert stop not in seen["stops"] + seen["events"]
    team.operator.post("/kill-switch", **body, directive="resume")
    assert switch(team, "suspend", scope)["scope_ref"] == stop["scope_ref"]


def test_erratum_9_a_resume_clears_only_its_own_scope(team):
    switch(team, "suspend")
    switch(team, "suspend", "agent_identity")
    switch(team, "resume")
    assert "agent_identity" in refusal(team.admin.chat, "hi").message
    assert team.count("ai.conversation") == 0


def test_erratum_10_the_database_orders_directives_and_the_last_one_stands(team):
    def issue(directive):
        return team.sql(EVENT, tenant=team.id, type="tenant", ref=team.id, directive=directive)[0]

    with ThreadPoolExecutor(4) as threads:
        events = sorted(threads.map(issue, ["kill", "resume"] * 6), key=lambda event: event["issued_at"])
    generations = [event["fencing_generation"] for event in events]
    assert generations == sorted(set(generations))
    stops = [stop["id"] for stop in team.admin.get("/kill-switch")["stops"]]
    assert stops == [str(event["id"]) for event in events[-1:] if event["directive"] == "kill"]


def test_erratum_11_a_stop_on_one_version_of_a_tool_covers_the_others(team):
    [old] = team.tamper(
        """INSERT INTO agents.tool_version
            (tool_definition_id, version, content_hash, input_schema, service_reference, status, permission_id)
        SELECT tool_definition_id, 'other', 'other', '{}', '', 'draft', permission_id FROM agents.tool_version
        WHERE id = agents.find_scope('tool', 'list_objects') RETURNING id::text"""
    )
    event = team.operator.post("/kill-switch", scope_type="tool", scope_ref=old["id"], directive="kill")
    team.tamper("DELETE FROM agents.tool_version WHERE version = 'other'")
    assert (event["scope_ref"], event["scope_name"]) == (old["id"], "list_objects")
    with pytest.raises(Stopped):
        team.sql(EXECUTION)
    team.operator.post("/kill-switch", scope_type="tool", scope_ref="list_objects", directive="resume")
    assert team.sql(EXECUTION)


def test_erratum_11_a_killed_tool_ends_only_the_runs_that_call_it(notes, model):
    switch(notes, "kill", "tool")
    assert notes.admin.chat("hi")["status"] == "completed"
    model.will(call("create_record", object="Notes", values={"Name": "a"}))
    assert notes.admin.chat("add a")["error"]["code"] == "agent_killed"


def test_a_bad_directive_is_refused_by_name(team):
    for scope, ref, code in [
        ("tool", "no_such_tool", "scope_not_found"),
        ("model", "misspelt", "scope_not_found"),
        ("tenant", None, "invalid_request"),
        ("global", "units", "invalid_request"),
    ]:
        body = {"scope_type": scope, "scope_ref": ref, "directive": "kill"}
        assert refusal(team.operator.post, "/kill-switch", **body).code == code


def test_the_command_stops_lists_and_resumes(team, tmp_path):
    def run(*args):
        server = ["--data-dir", str(tmp_path), "--url", team.admin.http_url, "--token", team.admin.token]
        return CliRunner().invoke(cli.command, [*server, *args]).output

    assert run("suspend", "units", "--scope", "agent_identity").startswith("Suspended agent_identity units")
    assert run().startswith("Suspended agent_identity units")
    assert run("resume", "units", "--scope", "agent_identity").startswith("Resumed")
    assert run() == "Nothing is stopped.\n"
    assert "[forbidden]" in run("kill", "--scope", "global")
