"""Tasks by the thousand, and a scheduler process to drain them: `python -m tests.support.backlog LOG`."""

import sys
from functools import partial
from pathlib import Path

from countersign.conversations import background
from countersign.db import transaction
from countersign.identity.callers import load_caller
from countersign.local.functions import Functions
from countersign.tasks import invocations, leases, queue, transitions
from countersign.worker import jobs


def add(team, count=1, **order):
    """Background tasks, as the product makes them. Returns their ids, oldest first."""
    [admin] = team.sql("SELECT id FROM identity.actor WHERE external_id = 'admin'")
    made = []
    for _ in range(count):
        with transaction(team.id) as tx:
            made.append(
                background.create(tx, load_caller(tx, admin["id"]), background.Order("go", **order)).id
            )
    return made


def add_jobs(team, count, workload="long_running_integration"):
    team.sql(
        """INSERT INTO agents.agent_task (kind, principal_actor_id, goal_description, progress, autonomy_mode,
            agent_identity_id, module_id, workload_class_id)
        SELECT 'job', actor.id, 'job', '{"done": 0, "total": 1}', 'needs_approval', agent.id, module.id, class.id
        FROM identity.actor, identity.agent_identity agent, platform.module_catalog module,
            agents.workload_class class, generate_series(1, %(count)s)
        WHERE actor.external_id = 'admin' AND agent.code = 'units' AND module.code = 'workspace'
            AND class.code = %(workload)s
        RETURNING 1""",
        count=count,
        workload=workload,
    )


def _light_job(log, job, attempt):
    """It is written down before the fence, so that a second run would show even if it committed nothing."""
    with transaction(job.tenant_id) as tx:
        running = tx.value("SELECT count(*) FROM agents.agent_task WHERE status = 'in_progress'")
        print(job.id, running, file=log)
        leases.fence(tx, job)
        transitions.end(tx, job.id, "completed", result={})


def _serve(log):
    """Every hand-off is delivered twice. It starts with two tasks, so that no process finds the caps full."""
    functions = Functions()
    jobs.run = partial(_light_job, log)
    held = [offer.model_dump(mode="json") for offer in queue.claim(2)]
    invocations.dispatch = lambda tenant, task: held.append({"tenant_id": str(tenant), "run_task": str(task)})
    print("ready", flush=True)
    sys.stdin.readline()
    functions.call("scheduler", {"source": "aws.scheduler"})
    for event in held * 2:
        functions.call("scheduler", event)


if __name__ == "__main__":
    with Path(sys.argv[1]).open("w") as file:
        _serve(file)


def lease(team, task_id):
    """Claim a task as a worker does, and run nothing."""
    with transaction(team.id) as tx:
        claimed = transitions.claim(tx, task_id, "worker")
    return next(map(leases.read_or_discard, claimed.get()), None)
