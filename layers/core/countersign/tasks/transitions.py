"""Every change of a task's status. docs/concepts/architecture.md draws them.

Each is a use of `agents.lease_task`, `agents.release_task` or `agents.end_task`, which the queue and the kill switch
also call from inside the database.
"""

from datetime import timedelta
from typing import Any
from uuid import UUID

from countersign import tasks
from countersign.db import Pending, Row, Tx, as_json
from countersign.errors import ErrorBody
from countersign.settings import settings
from countersign.tasks import Ending, Job, Task

SUSPENDED_RETRY = timedelta(minutes=5)  # in case the resume misses the task


def claim(tx: Tx, task_id: UUID, worker: str) -> Pending[list[Row]]:
    """Lease a task that is on offer, or due with room to run, or whose last worker's lease has run out."""
    return tx.later(
        "SELECT * FROM agents.claim_task(%(id)s, %(lease)s, %(worker)s) task, agents.task_details(task)",
        id=task_id,
        lease=timedelta(seconds=settings().task_lease_seconds),
        worker=worker,
    )


def pause(tx: Tx, task: Task) -> None:
    """Leave the task until a person has decided its card."""
    tx.defer("SELECT agents.release_task(%s, 'awaiting_human')", task.id)


def requeue(
    tx: Tx, task: Task | Job, delay: timedelta | None = None, reason: ErrorBody | None = None
) -> None:
    """Leave the task for a later claim. It shows the reason as its error until it gets further."""
    tx.defer("SELECT agents.release_task(%s, 'pending', %s, %s)", task.id, delay, reason and as_json(reason))


def retry(tx: Tx, task: Task | Job) -> bool:
    """Requeue the task after its class's backoff. Returns False if it has had all its attempts."""
    delay = tx.value(
        """UPDATE agents.agent_task task SET failed_attempts = failed_attempts + 1
        FROM agents.workload_class class,
            jsonb_to_record(class.retry_policy) policy (max_attempts int, backoff text, base_delay_ms int)
        WHERE task.id = %(id)s AND class.id = task.workload_class_id AND failed_attempts + 1 < policy.max_attempts
        RETURNING interval '1 millisecond' * policy.base_delay_ms
            * CASE policy.backoff WHEN 'exponential' THEN 2 ^ least(failed_attempts - 1, 10) ELSE 1 END""",
        id=task.id,
    )
    if delay is not None:
        requeue(tx, task, delay)
    return delay is not None


def suspend(tx: Tx, task: Task) -> None:
    """Requeue a task whose next call is suspended. The resume makes it due."""
    requeue(tx, task, SUSPENDED_RETRY)
    tx.defer("UPDATE agents.agent_task SET awaits_resume = true WHERE id = %s", task.id)
    tasks.log_event(tx, task.id, "paused", code="agent_suspended")


def end(
    tx: Tx,
    task_id: UUID,
    status: Ending,
    *,
    reply: str | None = None,
    result: dict[str, Any] | None = None,
    error: ErrorBody | None = None,
) -> None:
    """End the task, unless it has ended already, and fence out a worker that is still running it."""
    tx.defer(
        "SELECT agents.end_task(%(id)s, %(status)s, %(reply)s, %(result)s, %(error)s)",
        id=task_id,
        status=status,
        reply=reply,
        result=None if result is None else as_json(result),
        error=error and as_json(error),
    )
