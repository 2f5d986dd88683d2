"""A worker holds a task under a lease, proved by a fencing token."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

import psycopg
from pydantic import ValidationError

from countersign import tasks
from countersign.db import Fenced, Row, Tx, transaction
from countersign.errors import Problem
from countersign.logs import count, log_failure
from countersign.messages import _
from countersign.settings import settings
from countersign.tasks import Job, Task, transitions

MAX_EXPIRED_LEASES = 3

_FENCED = "fenced"


def read_or_discard(row: Row) -> Task | Job | None:
    """Read a task that has just been leased. Fail one that cannot be read, so that it leaves the queue."""
    try:
        return tasks.of_its_kind(row)
    except ValidationError as error:
        log_failure("A task could not be read", error, task_id=row["id"])
    problem = Problem("internal_error", _("The task could not be read, so it was stopped."))
    with transaction(row["tenant_id"]) as tx:
        transitions.end(tx, row["id"], "failed", error=problem.body)
    count("TasksFailed")
    return None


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
    """Start the counts of deaths and failed attempts again, now that the task has got further."""
    if task.expired_leases or task.failed_attempts or task.error:
        tx.defer(
            "UPDATE agents.agent_task SET expired_leases = 0, failed_attempts = 0, error = NULL WHERE id = %(id)s",
            id=task.id,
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


def count_failed_attempt(tx: Tx, task: Task) -> int:
    """Returns how many have failed in a row. A stored reply starts the count again."""
    failed: int = tx.value(
        """UPDATE agents.agent_task SET failed_attempts = failed_attempts + 1
        WHERE id = %(id)s RETURNING failed_attempts""",
        id=task.id,
    )
    return failed


@contextmanager
def kept_alive(task: Task | Job) -> Iterator[None]:
    """Renew the lease from another thread for as long as the block runs."""
    finished = threading.Event()

    def heartbeat() -> None:
        while not finished.wait(settings().task_lease_seconds / 3):
            with suppress(psycopg.Error), transaction(task.tenant_id) as tx:
                if not renew(tx, task):
                    return

    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
