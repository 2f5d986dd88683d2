"""A task that meets long work goes back to the queue, says what it waits for, and starts again when that ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from countersign import tasks
from countersign.conversations import events
from countersign.conversations.frames import Waiting
from countersign.db import transaction
from countersign.logs import isolated
from countersign.tasks import Job, Task, invocations, leases, transitions
from countersign.workspace.concurrency import progress
from countersign.workspace.concurrency.long_work import Busy
from countersign.workspace.concurrency.progress import Size

RETRY = timedelta(seconds=5)  # in case the end of the long work misses the task


def put_off(task: Task | Job, busy: Busy) -> None:
    """Nothing of its step has happened, so an approved card keeps its approval."""
    reason = busy.body_in(task.language)
    with leases.holding(task) as tx:
        transitions.requeue(tx, task, RETRY, reason)
        if task.error != reason:
            tasks.log_event(tx, task.id, "paused", code=busy.code)
            if isinstance(task, Task):
                events.emit(tx, task, Waiting(error=reason))


def wake(tenant_id: UUID) -> None:
    """Any that still cannot run is put off again."""
    with isolated("woken"):
        with transaction(tenant_id) as tx:
            due = leases.end_postponements(tx)
        for task_id in due:
            invocations.dispatch(tenant_id, task_id)


@contextmanager
def noticing_long_work() -> Iterator[Callable[[], bool]]:
    """Gives a function that tells whether the block has done any."""
    noticed = False

    def notice(size: Size) -> None:
        nonlocal noticed
        noticed = noticed or size.is_long

    with progress.sizing(notice):
        yield lambda: noticed
