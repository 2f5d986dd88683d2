import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

from countersign import tasks, wiring
from countersign.agent import asking
from countersign.db import Fenced, transaction
from countersign.models import failures
from countersign.tasks import invocations as lambdas
from countersign.tasks import leases, queue
from tests.support import backlog
from tests.support.backlog import add, add_jobs
from tests.support.crashes import expire_leases, fail_once, settled
from tests.support.model import call

ROOT = Path(__file__).parents[2]


def claimed(most=100):
    return [offer.run_task for offer in queue.claim(most)]


def take(team, task_id):
    return backlog.lease(team, task_id)


def row(team, task_id):
    return team.sql("SELECT * FROM agents.agent_task WHERE id = %(id)s", id=task_id)[0]


def change(team, task_id, assignments):
    team.sql(f"UPDATE agents.agent_task SET {assignments} WHERE id = %(id)s RETURNING id", id=task_id)


def limit_skills(team, most):
    team.sql(
        """INSERT INTO agents.skill_execution_policy (skill_version_id, max_concurrency)
        SELECT skill_version_id, %(most)s FROM identity.agent_type_catalog WHERE code = 'units'
        ON CONFLICT (tenant_id, skill_version_id) DO UPDATE SET max_concurrency = %(most)s RETURNING id""",
        most=most,
    )


@pytest.fixture
def outage(monkeypatch):
    def ask(run):
        raise failures.unavailable()

    monkeypatch.setattr(asking, "ask", ask)


def test_erratum_6_an_expired_lease_is_reclaimed_but_not_for_ever(team, model, invocations):
    [task] = add(team)
    for _ in range(leases.MAX_EXPIRED_LEASES):
        assert take(team, task)
        assert claimed() == []
        expire_leases(team)
        assert claimed() == [task]
    expire_leases(team)
    invocations.tick()
    invocations.run()
    assert (row(team, task)["error"]["code"], model.requests) == ("worker_lost", [])


def test_erratum_6_the_claim_skips_locked_rows_and_cancellation_requests(team):
    locked, unwanted, free = add(team, 3)
    change(team, unwanted, "cancellation_requested_at = now()")
    with transaction(team.id) as tx:
        tasks.lock(tx, locked)
        assert claimed() == [free]
    assert (take(team, unwanted), claimed()) == (None, [locked])


def test_erratum_7_a_replaced_worker_can_neither_renew_nor_write(team):
    [task] = add(team)
    first = take(team, task)
    expire_leases(team)
    assert claimed() == [task]
    second = take(team, task)
    with transaction(team.id) as tx:
        assert (leases.renew(tx, first), leases.renew(tx, second)) == (False, True)
    with pytest.raises(Fenced), leases.holding(first) as tx:
        tasks.log_event(tx, task, "paused")
    assert team.count("agents.agent_event_log WHERE event_type = 'paused'") == 0
    assert row(team, task)["fencing_token"] == second.fencing_token


def test_erratum_16_a_tasks_class_and_retry_time_order_the_queue(team):
    add_jobs(team, 1)
    later, due = add(team, 2)
    change(team, later, "run_after = now() + interval '1 hour'")
    assert claimed(1) == [due]
    assert [row(team, task)["kind"] for task in claimed()] == ["job"]
    assert take(team, later) is None


def test_erratum_16_one_firing_makes_one_task(team):
    [schedule] = team.sql(
        """INSERT INTO agents.agent_schedule
            (agent_identity_id, name, cron_expression, task_template, is_active, created_by_actor_id)
        SELECT agent.id, 'Daily', '0 9 * * *', '{}', false, actor.id
        FROM identity.agent_identity agent, identity.actor LIMIT 1 RETURNING id"""
    )
    add(team, schedule_id=schedule["id"], occurrence="monday")
    with pytest.raises(psycopg.errors.UniqueViolation):
        add(team, schedule_id=schedule["id"], occurrence="monday")


def test_hand_offs_that_never_arrive_cost_a_task_nothing(team, model, invocations):
    [task] = add(team)
    for _ in range(leases.MAX_EXPIRED_LEASES + 1):
        assert invocations.tick()["dispatched"] == 1
        expire_leases(team)
    invocations.run()  # all of them arrive late
    ended = row(team, task)
    assert (ended["status"], ended["claim_attempts"], len(model.requests)) == ("completed", 1, 1)


def test_no_worker_can_claim_another_tenants_task(team, new_team):
    [task] = add(team)
    assert (take(new_team(), task), claimed()) == (None, [task])


def test_tenants_take_turns_however_long_a_backlog_is(team, new_team):
    other = new_team()
    add_jobs(team, 1000)
    add_jobs(other, 2)
    served = [offer.tenant_id for _ in range(4) for offer in queue.claim(1)]
    assert set(served[:2]) == set(served[2:]) == {team.id, other.id}


def test_a_worker_takes_the_next_task_outright_within_the_caps(team):
    limit_skills(team, 1)
    [task, _] = add(team, 2)
    first, _ = queue.take("first")
    assert (first.id, first.agent, queue.take("second"), take(team, task)) == (task, "units", None, None)
    expire_leases(team)
    (second, _), state = queue.take("second"), row(team, task)
    assert (second.id, second.expired_leases, state["claim_attempts"]) == (task, 1, 2)
    assert (state["lease_owner"], bool(state["started_at"])) == ("second", True)
    with pytest.raises(Fenced), leases.holding(first):
        pass


def test_caps_are_exact_under_concurrent_claims(new_team):
    teams = [new_team() for _ in range(3)]
    add_jobs(teams[0], 20)
    with ThreadPoolExecutor(6) as threads:
        assert sum(map(len, threads.map(claimed, [2] * 6))) == 4
        add_jobs(teams[1], 20)
        add_jobs(teams[2], 20)
        waiting = [
            (team, one["id"]) for team in teams[1:] for one in team.sql("SELECT id FROM agents.agent_task")
        ]
        list(threads.map(lambda pair: (take(*pair), claimed(1)), waiting))
    assert sum(team.count("agents.agent_task WHERE status = 'in_progress'") for team in teams) == 8


def test_a_skills_cap_holds_back_its_agents_tasks_alone(team):
    limit_skills(team, 2)
    capped, other = add(team, 3), add(team, agent="workspace_builder")
    assert claimed() == capped[:2] + other
    assert take(team, capped[2]) is None


def test_an_approved_task_waits_for_room_keeps_its_place_and_outlives_max_age(crm, model, invocations):
    limit_skills(crm, 1)
    model.will(call("create_field", object="Deals", name="Source", type="text"))
    [paused] = add(crm, max_age=3600)
    invocations.tick()
    turn = settled(crm, invocations, {"task_id": paused})
    change(crm, paused, "created_at = now() - interval '1 day', started_at = now() - interval '1 day'")
    running, newer = add(crm, 2)
    assert invocations.tick()["dispatched"] == 1
    [offer], invocations.held = invocations.held, []
    crm.admin.approve(turn)
    invocations.run()
    invocations.tick()
    assert row(crm, paused)["status"] == "pending"
    invocations.functions.call(*offer)
    ended = crm.sql("SELECT id FROM agents.agent_task WHERE status = 'completed' ORDER BY completed_at")
    assert [one["id"] for one in ended] == [running, paused, newer]
    assert crm.count("agents.agent_action") == 1


def test_a_stopped_agents_tasks_wait_while_jobs_go_on(team):
    [task] = add(team)
    add_jobs(team, 1)
    team.tamper("UPDATE identity.agent_identity SET status = 'suspended' WHERE tenant_id = %(tenant)s")
    assert [row(team, one)["kind"] for one in claimed()] == ["job"]
    assert take(team, task) is None


@pytest.mark.parametrize(("seconds_left", "completed"), [(800, 3), (300, 1)])
def test_a_worker_takes_more_while_it_has_time(
    team, model, invocations, monkeypatch, seconds_left, completed
):
    monkeypatch.setattr(lambdas, "seconds_left", lambda: seconds_left)
    limit_skills(team, 1)
    add(team, 3)
    assert invocations.tick()["dispatched"] == 1
    invocations.run()
    assert team.count("agents.agent_task WHERE status = 'completed'") == completed


def test_a_task_made_by_rest_starts_without_a_tick(team, model, invocations):
    team.admin.post("/tasks", goal="go")
    invocations.run()
    assert team.count("agents.agent_task WHERE status = 'completed'") == 1


def test_an_outage_backs_a_background_task_off_until_its_attempts_are_spent(team, invocations, outage):
    [task] = add(team)
    waits = []
    for _ in range(3):
        change(team, task, "run_after = now()")
        invocations.tick()
        invocations.run()
        state = row(team, task)
        waits.append(state["status"] == "pending" and state["run_after"] - state["updated_at"])
    assert waits == [timedelta(seconds=30), timedelta(seconds=60), False]
    assert state["error"]["code"] == "model_unavailable"


def test_a_task_finishes_once_the_outage_is_over(team, model, invocations, monkeypatch):
    [task] = add(team)
    fail_once(monkeypatch, asking, "ask", failures.unavailable())
    invocations.tick()
    invocations.run()
    assert row(team, task)["failed_attempts"] == 1
    change(team, task, "run_after = now()")
    invocations.tick()
    assert settled(team, invocations, {"task_id": task})["reply"] == "Done."


def test_an_outage_fails_chat_at_once(team, invocations, outage):
    assert settled(team, invocations, team.admin.chat("hi"))["error"]["code"] == "model_unavailable"


@pytest.mark.parametrize("room", [0, 1])
def test_a_task_past_its_max_age_fails_aloud_and_unrun(team, model, invocations, room):
    limit_skills(team, room)
    task = team.admin.post("/tasks", goal="Only if it is soon", max_age=60)["id"]
    change(team, task, "created_at = now() - interval '61 seconds'")
    invocations.tick()
    assert settled(team, invocations, {"task_id": task})["error"]["code"] == "task_expired"
    assert (model.requests, team.count("platform.ai_credit_transaction WHERE charged = 0")) == ([], 1)


def test_tasks_that_cannot_be_claimed_or_read_do_not_stop_the_rest(team, model, invocations, monkeypatch):
    logged = []
    monkeypatch.setattr(queue.logger, "error", lambda message, **fields: logged.append(fields))
    refused, unreadable, good = add(team, 3)
    change(team, refused, f"fencing_token = {2**63 - 1}")
    change(team, unreadable, "input = '[]'")
    invocations.functions.call("scheduler", {"drain_queue": True})
    assert [row(team, task)["status"] for task in (refused, unreadable, good)] == [
        "pending",
        "failed",
        "completed",
    ]
    assert (str(logged[0]["task_id"]), logged[0]["reason"]) == (str(refused), "22003")  # out of range


def test_a_failing_stage_does_not_stop_the_next(team, invocations, monkeypatch):
    monkeypatch.setattr(wiring, "STAGES", [("broken", lambda: 1 // 0), *wiring.STAGES])
    add(team)
    done = invocations.tick()
    assert (list(done), done["dispatched"]) == ([name for name, _ in wiring.STAGES[1:]], 1)


def test_a_claim_reads_a_few_rows_of_a_long_backlog(team):
    add_jobs(team, 3000)
    read = """SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
        WHERE relid = 'agents.agent_task'::regclass"""
    with transaction(None) as tx:
        before = tx.value(read)
        assert len(tx.rows("SELECT * FROM agents.claim_tasks(200, '1 minute')")) == 4
        tx.value("SELECT agents.queue_age()")
        assert 0 < tx.value(read) - before < 300


def test_four_scheduler_processes_run_each_of_2000_tasks_once(new_team, tmp_path):
    teams = [new_team(), new_team()]
    for team in teams:
        add_jobs(team, 1000)
    logs = [tmp_path / f"{number}.log" for number in range(4)]
    with ExitStack() as cleanup:
        processes = [
            cleanup.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "tests.support.backlog", log],
                    cwd=ROOT,
                    env={**os.environ, "PYTHONPATH": str(ROOT / "layers/core")},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
            for log in logs
        ]
        assert all(process.stdout.readline() == b"ready\n" for process in processes)
        for process in processes:
            process.stdin.close()
        assert [(process.stdout.read(), process.wait()) for process in processes] == [(b"", 0)] * 4
    runs = [[line.split() for line in log.read_text().splitlines()] for log in logs]
    assert all(runs)
    assert Counter(Counter(task for ran in runs for task, _ in ran).values()) == {1: 2000}
    assert max(int(running) for ran in runs for _, running in ran) <= 4
    for team in teams:
        assert team.count("agents.agent_task WHERE status = 'completed' AND claim_attempts = 1") == 1000
