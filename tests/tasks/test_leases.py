from concurrent.futures import ThreadPoolExecutor

import pytest

from countersign.agent import asking, executor
from countersign.tasks import invocations as lambdas
from tests.support.clients import eventually
from tests.support.crashes import expire_leases, settled
from tests.support.model import Stall, call

TRACES = ["ai.message", "ai.frame", "agents.agent_event_log", "agents.agent_action", "langgraph.checkpoints"]


@pytest.mark.parametrize(("owner", "stalls_in"), [(executor, "execute"), (asking, "ask")])
def test_a3_a_worker_that_lost_its_lease_commits_nothing(
    crm, model, invocations, monkeypatch, owner, stalls_in
):
    model.will(*(call("create_field", object="Deals", name=name, type="text") for name in "ABC"))
    paused = settled(crm, invocations, crm.admin.chat("add fields"))
    real, stall = getattr(owner, stalls_in), Stall()

    def stalling(*args):
        monkeypatch.setattr(owner, stalls_in, real)
        stall(None, None)
        return real(*args)

    def everything():
        return [
            crm.sql(f"SELECT t::text FROM {table} t ORDER BY 1") for table in [*TRACES, "agents.agent_task"]
        ]

    monkeypatch.setattr(owner, stalls_in, stalling)
    crm.admin.approve(paused)
    with ThreadPoolExecutor() as threads:
        stale = threads.submit(invocations.run)
        stall.wait()
        expire_leases(crm)
        invocations.tick()
        assert settled(crm, invocations, paused)["status"] == "awaiting_confirmation"
        before = everything()
        stall.release()
        stale.result()
    assert everything() == before
    assert crm.count("agents.agent_action") == 1


def test_a_lost_invocation_is_swept_up_and_a_duplicate_loses_the_claim(team, model, invocations):
    model.will(lambda *_: invocations.run() or "Once.")
    turn = team.admin.chat("hi")
    invocations.held.clear()
    invocations.tick()
    invocations.held *= 2
    assert (settled(team, invocations, turn)["reply"], len(model.requests)) == ("Once.", 1)
    assert invocations.tick()["dispatched"] == 0


def test_a_long_model_call_keeps_its_lease_and_holds_no_transaction(team, model, invocations, configure):
    configure(TASK_LEASE_SECONDS=1.5)

    def lease():
        return team.sql("SELECT lease_expires_at FROM agents.agent_task")[0]["lease_expires_at"]

    def slow(*_):
        team.sql("SELECT FROM ai.conversation FOR UPDATE NOWAIT")
        assert not team.tamper("SELECT FROM pg_stat_activity WHERE state = 'idle in transaction'")
        first = lease()
        eventually(lambda: lease() > first, 5)
        return "Renewed."

    model.will(slow)
    assert settled(team, invocations, team.admin.chat("hi"))["reply"] == "Renewed."


def test_near_its_deadline_a_run_moves_to_a_new_invocation(team, model, invocations, monkeypatch):
    left = iter([800, 10, 800])
    monkeypatch.setattr(lambdas, "seconds_left", lambda: next(left))
    model.will(call("list_objects"), "None.")
    assert settled(team, invocations, team.admin.chat("list"))["reply"] == "None."
    assert (team.count("agents.agent_task WHERE claim_attempts = 2"), len(model.requests)) == (1, 2)
