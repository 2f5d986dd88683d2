"""The one task runner: claim a task, hand it to the runner of its kind, and see that it never stays held."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import psycopg
from psycopg.errors import IdleInTransactionSessionTimeout

from countersign import tasks
from countersign.agent import run
from countersign.approvals.applying import Unsigned
from countersign.conversations import endings
from countersign.db import Fenced, Row, Stopped, Tx, transaction
from countersign.errors import Problem
from countersign.logs import log_failure
from countersign.messages import _
from countersign.models.messages import ModelError
from countersign.tasks import Job, Task, invocations, leases, transitions
from countersign.tasks.leases import MAX_EXPIRED_LEASES
from countersign.worker import kill_switch, waits
from countersign.workspace.concurrency.long_work import Busy

ATTEMPTS = 3


@dataclass(frozen=True)
class Attempt:
    restarted: bool  # an earlier attempt, or an earlier worker, did not finish
    state: Row | None = None  # what the task starts from, where the claim has read it already


# By the kind of task. `countersign.runners` fills it in.
RUNNERS: dict[str, Callable[[Any, Attempt], None]] = {}


def run_task(tenant_id: UUID, task_id: UUID) -> Task | Job | None:
    """Claim the task and run it. A duplicate invocation loses the claim and does nothing."""
    worker = invocations.current.get().aws_request_id
    with transaction(tenant_id) as tx:  # the claim commits alone, so that a worker's death is counted
        claimed, state = transitions.claim(tx, task_id, worker), run.read(tx, task_id, worker)
    task = leases.read_or_discard(claimed.get()[0]) if claimed.get() else None
    if task:
        work_on(task, next(iter(state.get()), None))
    return task


def work_on(task: Task | Job, state: Row | None = None) -> None:
    with waits.noticing_long_work() as was_long:
        put_off = _work_on(task, state)
    if was_long() and not put_off:  # or two that wait for a third would wake each other without end
        waits.wake(task.tenant_id)


def _work_on(task: Task | Job, state: Row | None) -> bool:
    """Returns whether it was put off behind long work."""
    with suppress(Fenced), leases.kept_alive(task):
        try:
            if task.expired_leases >= MAX_EXPIRED_LEASES:
                raise Problem(
                    "worker_lost",
                    _("The run died {times} times in a row, so it was stopped.", times=MAX_EXPIRED_LEASES),
                )
            if task.too_old:
                raise endings.too_old()
            _run_with_retries(task, state)
        except Stopped as stop:
            assert isinstance(task, Task)  # a job is in no scope
            kill_switch.obey(task, stop)
        except Unsigned as unsigned:
            assert isinstance(task, Task)
            with leases.holding(task) as tx:
                endings.await_signatures(tx, task, unsigned)
        except Busy as busy:
            waits.put_off(task, busy)
            return True
        except Problem as problem:
            with leases.holding(task) as tx:
                if not _requeued(tx, task, problem):
                    endings.fail(tx, task, problem)
    return False


def _requeued(tx: Tx, task: Task | Job, problem: Problem) -> bool:
    """A background task waits out a model's outage. In chat a person is waiting, and is told at once."""
    outage = isinstance(problem, ModelError) and problem.retryable
    if not (outage and isinstance(task, Task) and task.kind == "background" and transitions.retry(tx, task)):
        return False
    tasks.log_event(tx, task.id, "step_failed", code=problem.code)
    return True


def _run_with_retries(task: Task | Job, state: Row | None) -> None:
    """No attempt repeats what an earlier one committed: a run starts from its transcript, and a job commits once."""
    for attempt in range(1, ATTEMPTS + 1):
        try:
            restarted = attempt > 1 or task.expired_leases + task.failed_attempts > 0
            RUNNERS[task.runner](task, Attempt(restarted, state if attempt == 1 else None))
            return
        except (Fenced, Problem, Unsigned):
            raise
        except Exception as error:
            log_failure("An attempt at a task failed", error, task_id=task.id, attempt=attempt)
            if attempt == ATTEMPTS and isinstance(
                error, psycopg.OperationalError | IdleInTransactionSessionTimeout
            ):
                raise  # the database is at fault, not the task: its lease runs out and it is swept up
    raise Problem("internal_error", _("The run failed unexpectedly. The receipt lists all that it changed."))
