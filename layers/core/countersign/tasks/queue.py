"""Claim due tasks across tenants, and hand them to workers. `agents.claim_tasks` holds the order and the caps."""

from datetime import timedelta

from countersign.db import Row, transaction
from countersign.logs import count, isolated, logger
from countersign.settings import settings
from countersign.tasks import Job, Task, invocations, leases
from countersign.tasks.invocations import RunEvent

MAX_TASKS_PER_TICK = 200


def claim(most: int) -> list[RunEvent]:
    """Each task is on offer for one lease, to the first worker that comes for it."""
    with transaction(None) as tx:
        claimed = tx.later("SELECT * FROM agents.claim_tasks(%(most)s, %(lease)s)", most=most, lease=_lease())
    rows = claimed.get()  # it travelled with the commit, for which other claims wait
    _report(rows)
    return [
        RunEvent(run_task=row["task"], tenant_id=row["tenant"]) for row in rows if row["outcome"] != "refused"
    ]


def take(worker: str) -> tuple[Task | Job, Row | None] | None:
    """Lease the next task to this worker, with no offer between. Returns None when no task may start.

    With a job comes the row of its caller, which is all that a job starts from.
    """
    while row := _take_row(worker):
        if task := leases.read_or_discard(row):
            return task, row["caller"] if isinstance(task, Job) else None
    return None


def _take_row(worker: str) -> Row | None:
    with transaction(None) as tx:
        outcomes = tx.later(
            "SELECT * FROM agents.take_next(%(worker)s, %(lease)s)", worker=worker, lease=_lease()
        )
        taken = tx.later(
            "SELECT (task).*, details.*, caller FROM agents.taken_task(), agents.task_details(task) details"
        )
    _report(outcomes.get())
    return next(iter(taken.get()), None)


def _lease() -> timedelta:
    return timedelta(seconds=settings().task_lease_seconds)


def _report(outcomes: list[Row]) -> None:
    for row in outcomes:
        if row["outcome"] == "reclaimed":
            count("LeasesExpired")
        elif row["outcome"] == "refused":
            logger.error("The database refused a task's claim", task_id=row["task"], reason=row["reason"])
            count("StageFailures")


def dispatch() -> int:
    batch = claim(MAX_TASKS_PER_TICK)
    for offer in batch:
        with isolated("dispatched", task_id=offer.run_task):
            invocations.dispatch(offer.tenant_id, offer.run_task)
    return len(batch)


def report_age() -> int:
    with transaction(None) as tx:
        seconds: int = tx.value("SELECT agents.queue_age()")
    count("QueueAgeSeconds", seconds)
    return seconds
