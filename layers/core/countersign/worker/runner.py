"""The one task runner: claim a task, advance its graph, and leave it paused, requeued or ended."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

import psycopg
from psycopg.errors import IdleInTransactionSessionTimeout

from countersign import tasks
from countersign.agent.attempts import Overran
from countersign.agent.run import OutOfTime, Run
from countersign.conversations import endings, events
from countersign.conversations.stream import Stream
from countersign.db import Fenced, Stopped, Tx, transaction
from countersign.errors import Problem, worded_in
from countersign.evaluations import conductor, results
from countersign.logs import log_failure
from countersign.models import failures, waiting
from countersign.models.messages import ModelError
from countersign.settings import settings
from countersign.tasks import Job, Task, invocations, leases
from countersign.tasks.leases import MAX_EXPIRED_LEASES
from countersign.worker import jobs, kill_switch, outcomes, waits
from countersign.workspace.concurrency import progress
from countersign.workspace.concurrency.long_work import Busy

ATTEMPTS = 3
SECONDS_FOR_A_STEP = 120
SECONDS_TO_HAND_OVER = 15


def run_task(tenant_id: UUID, task_id: UUID) -> Task | Job | None:
    """A duplicate invocation loses the claim and does nothing."""
    if task := leases.claim(tenant_id, task_id, invocations.current.get().aws_request_id):
        work_on(task)
    return task


def work_on(task: Task | Job) -> None:
    with waits.noticing_long_work() as was_long:
        put_off = _work_on(task)
    if was_long() and not put_off:  # or two that wait for a third would wake each other without end
        waits.wake(task.tenant_id)


def _work_on(task: Task | Job) -> bool:
    """Returns whether it was put off behind long work."""
    with suppress(Fenced), _keeping_lease(task):
        try:
            if task.expired_leases >= MAX_EXPIRED_LEASES:
                raise Problem(
                    "worker_lost", f"The run died {MAX_EXPIRED_LEASES} times in a row, so it was stopped."
                )
            if task.too_old:
                raise endings.too_old()
            _advance_with_retries(task)
        except Stopped as stop:
            assert isinstance(task, Task)  # a job is in no scope
            kill_switch.obey(task, stop)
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
    if not (outage and isinstance(task, Task) and task.kind == "background" and leases.retry_later(tx, task)):
        return False
    tasks.log_event(tx, task.id, "step_failed", code=problem.code)
    return True


def _advance_with_retries(task: Task | Job) -> None:
    """No attempt repeats what an earlier one committed: a run starts from its transcript, and a job commits once."""
    for attempt in range(1, ATTEMPTS + 1):
        try:
            if isinstance(task, Job) and results.is_a_run(task):
                conductor.conduct(task, run_task)
            elif isinstance(task, Job):
                jobs.run(task)
            else:
                _advance(task, restarted=attempt > 1 or task.expired_leases + task.failed_attempts > 0)
            return
        except (Fenced, Problem):
            raise
        except Exception as error:
            log_failure("An attempt at a task failed", error, task_id=task.id, attempt=attempt)
            if attempt == ATTEMPTS and isinstance(
                error, psycopg.OperationalError | IdleInTransactionSessionTimeout
            ):
                raise  # the database is at fault, not the task: its lease runs out and it is swept up
    raise Problem("internal_error", "The run failed unexpectedly. The receipt lists all that it changed.")


def _advance(task: Task, *, restarted: bool) -> None:
    from countersign.agent import graph

    with leases.holding(task) as tx:
        tx.prefetch(lambda: events.listeners(tx, task.conversation_id), *Run.readers(tx, task))
        stream = Stream(task, events.listeners(tx, task.conversation_id), restarted=restarted)
        run = Run.load(tx, task, stream, has_time=lambda: invocations.seconds_left() > SECONDS_FOR_A_STEP)

    def while_waiting(quiet_seconds: float) -> None:
        if invocations.seconds_left() < SECONDS_TO_HAND_OVER:
            raise Overran
        stream.waiting(quiet_seconds)

    try:
        with progress.watching(stream.progress), waiting.watching(while_waiting):
            pause = graph.advance(run, rebuild=restarted)
    except Busy:
        with worded_in(task.input.language):
            raise
    except OutOfTime as late:
        with leases.holding(task) as tx:
            if isinstance(late, Overran) and _count_failed_attempt(tx, task) > 1:
                raise failures.too_slow() from None  # a fresh invocation was not enough either
            leases.release(tx, task, "pending")
            endings.start(tx, task)
        return
    with leases.holding(task) as tx:
        if pause:
            pause.checkpoint.save(tx)
            endings.pause(tx, run, pause.review)
        else:
            outcomes.conclude(tx, task)


def _count_failed_attempt(tx: Tx, task: Task) -> int:
    """Returns how many have failed in a row. A stored reply starts the count again."""
    failed: int = tx.value(
        """UPDATE agents.agent_task SET failed_attempts = failed_attempts + 1
        WHERE id = %(id)s RETURNING failed_attempts""",
        id=task.id,
    )
    return failed


@contextmanager
def _keeping_lease(task: Task | Job) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(settings().task_lease_seconds / 3):
            with suppress(psycopg.Error), transaction(task.tenant_id) as tx:
                if not leases.renew(tx, task):
                    return

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
