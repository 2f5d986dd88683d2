"""A worker holds a task under a lease, proved by a fencing token."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal
from uuid import UUID

from pydantic import ValidationError

from countersign import tasks
from countersign.db import Fenced, Tx, as_json, transaction
from countersign.errors import ErrorBody, Problem
from countersign.logs import count, log_failure
from countersign.settings import settings
from countersign.tasks import Job, Task

MAX_EXPIRED_LEASES = 3

_FENCED = "fenced"


def claim(tenant_id: UUID, task_id: UUID, worker: str) -> Task | Job | None:
    """Take a task that is on offer, or due with room to run, or whose last worker's lease has run out."""
    with transaction(tenant_id) as tx:
        tx.commit_with_next_query()
        row = tx.row(
            f"""UPDATE agents.agent_task task
            SET status = 'in_progress', lease_owner = %(worker)s,
                lease_expires_at = clock_timestamp() + make_interval(secs => %(lease)s),
                fencing_token = fencing_token + 1, claim_attempts = claim_attempts + 1,
                expired_leases = expired_leases + (status = 'in_progress' AND lease_owner IS NOT NULL)::int,
                started_at = coalesce(started_at, now())
            WHERE id = %(id)s AND (SELECT agents.may_claim(%(id)s)) RETURNING {tasks.COLUMNS}""",
            id=task_id,
            worker=worker,
            lease=settings().task_lease_seconds,
        )
    return read_or_discard(row) if row else None


def read_or_discard(row: dict[str, Any]) -> Task | Job | None:
    """For the row of a task that has just been leased."""
    try:
        return tasks.of_its_kind(row)
    except ValidationError as error:
        log_failure("A task could not be read", error, task_id=row["id"])
        with transaction(row["tenant_id"]) as tx:
            _discard(tx, row["id"])
        return None


def _discard(tx: Tx, task_id: UUID) -> None:
    """Or it would be offered for ever, and keep its place under the caps."""
    problem = Problem("internal_error", "The task could not be read, so it was stopped.")
    tx.defer(
        """UPDATE agents.agent_task
        SET status = 'failed', error = %(error)s, completed_at = now(), lease_owner = NULL, lease_expires_at = NULL
        WHERE id = %(id)s AND completed_at IS NULL""",
        id=task_id,
        error=as_json(problem.body),
    )
    tasks.log_event(tx, task_id, "failed", code=problem.code)
    tx.after_commit(lambda: count("TasksFailed"))


def renew(tx: Tx, task: Task | Job) -> bool:
    """Extend the lease, leaving the token as it is. False if the task is no longer held."""
    return bool(
        tx.rows(
            """UPDATE agents.agent_task SET lease_expires_at = clock_timestamp() + make_interval(secs => %(lease)s)
            WHERE id = %(id)s AND fencing_token = %(token)s AND status = 'in_progress' RETURNING id""",
            id=task.id,
            token=task.fencing_token,
            lease=settings().task_lease_seconds,
        )
    )


def fence(tx: Tx, task: Task | Job) -> None:
    """The transaction raises `Fenced`, and commits nothing, if the task has passed to another worker."""
    tx.marks.add(_FENCED)
    tx.defer(
        "SELECT agents.hold_task(%(conversation)s, %(id)s, %(token)s)",
        conversation=task.conversation_id if isinstance(task, Task) else None,
        id=task.id,
        token=task.fencing_token,
    )


def check(tx: Tx, task: Task | Job) -> None:
    """Raise `Fenced` if the task has been lost. It locks nothing, so it is no substitute for `fence`."""
    sql = "SELECT FROM agents.agent_task WHERE id = %(id)s AND fencing_token = %(token)s AND status = 'in_progress'"
    if not tx.rows(sql, id=task.id, token=task.fencing_token):
        raise Fenced


@contextmanager
def fencing_last(task: Task) -> Iterator[Tx]:
    """A worker's transaction that may be long. Until it is fenced, no kill, cancellation or reader waits for it.

    The block fences it as soon as its long part is over. The fence here makes sure that nothing commits without one.
    """
    with transaction(task.tenant_id) as tx:
        tx.defer("SET LOCAL app.held_task_id = %(id)s", id=str(task.id))  # the guards know a worker by this
        yield tx
        if _FENCED not in tx.marks:
            fence(tx, task)


@contextmanager
def holding(task: Task | Job) -> Iterator[Tx]:
    """A worker's transaction, fenced from its start."""
    began = time.monotonic()
    with transaction(task.tenant_id) as tx:
        fence(tx, task)
        yield tx
        if time.monotonic() - began > settings().task_lease_seconds / 3:
            renew(tx, task)  # its lock has kept the heartbeat waiting


def note_progress(tx: Tx, task: Task | Job) -> None:
    if task.expired_leases or task.failed_attempts or task.error:
        tx.defer(
            "UPDATE agents.agent_task SET expired_leases = 0, failed_attempts = 0, error = NULL WHERE id = %(id)s",
            id=task.id,
        )


def retry_later(tx: Tx, task: Task | Job) -> bool:
    """Requeue it after its class's backoff. False if it has had all its attempts."""
    return bool(
        tx.rows(
            """UPDATE agents.agent_task task
            SET status = 'pending', lease_owner = NULL, lease_expires_at = NULL, expired_leases = 0,
                failed_attempts = failed_attempts + 1,
                run_after = now() + interval '1 millisecond' * policy.base_delay_ms
                    * CASE policy.backoff WHEN 'exponential' THEN 2 ^ least(failed_attempts, 10) ELSE 1 END
            FROM agents.workload_class class,
                jsonb_to_record(class.retry_policy) policy (max_attempts int, backoff text, base_delay_ms int)
            WHERE task.id = %(id)s AND class.id = task.workload_class_id
                AND failed_attempts + 1 < policy.max_attempts
            RETURNING task.id""",
            id=task.id,
        )
    )


def postpone(tx: Tx, task: Task | Job, reason: ErrorBody, seconds: float) -> None:
    """Requeue it behind long work. It shows the reason as its error until it gets further."""
    release(tx, task, "pending")
    tx.defer(
        """UPDATE agents.agent_task SET error = %(reason)s, run_after = now() + make_interval(secs => %(wait)s)
        WHERE id = %(id)s""",
        id=task.id,
        reason=as_json(reason),
        wait=seconds,
    )


def end_postponements(tx: Tx) -> list[UUID]:
    """Make the workspace's postponed tasks due, and return them."""
    rows = tx.rows(
        """UPDATE agents.agent_task SET run_after = least(run_after, now())
        WHERE id IN (
            SELECT id FROM agents.agent_task WHERE completed_at IS NULL AND status = 'pending' AND error IS NOT NULL
            FOR NO KEY UPDATE SKIP LOCKED)
        RETURNING id"""
    )
    return [row["id"] for row in rows]


def release(tx: Tx, task: Task | Job, status: Literal["pending", "awaiting_human"]) -> None:
    """Leave the task for a later claim: at once, or once a person has decided. It keeps its place in the queue."""
    tx.defer(
        """UPDATE agents.agent_task
        SET status = %(status)s, lease_owner = NULL, lease_expires_at = NULL, expired_leases = 0, error = NULL
        WHERE id = %(id)s AND completed_at IS NULL""",
        id=task.id,
        status=status,
    )
