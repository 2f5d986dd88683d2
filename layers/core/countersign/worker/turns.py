"""The runner of chat turns and background tasks: advance the graph, and leave the task paused, requeued or ended."""

from countersign import tasks
from countersign.agent import run as runs
from countersign.agent.attempts import Overran
from countersign.agent.run import OutOfTime, Run
from countersign.conversations import endings
from countersign.conversations.stream import Stream
from countersign.db import Row
from countersign.models import failures, waiting
from countersign.tasks import Task, invocations, leases, transitions
from countersign.worker import outcomes
from countersign.worker.runner import Attempt
from countersign.workspace.concurrency import progress

SECONDS_TO_HAND_OVER = 15


def run(task: Task, attempt: Attempt) -> None:
    from countersign.agent import graph  # LangGraph is slow to import, and a job or a tick has no use for it

    task, state = (task, attempt.state) if attempt.state else _read_again(task)
    stream = Stream(task, state["listeners"], restarted=attempt.restarted)
    current = Run(task, state, stream, _has_time, outcomes.conclude)

    def while_waiting(quiet_seconds: float) -> None:
        if invocations.seconds_left() < SECONDS_TO_HAND_OVER:
            raise Overran
        stream.waiting(quiet_seconds)

    try:
        with progress.watching(stream.progress), waiting.watching(while_waiting):
            checkpoint = graph.advance(current, rebuild=attempt.restarted)
    except OutOfTime as late:
        _hand_over(task, late)
        return
    if current.concluded:
        return
    with leases.holding(task) as tx:
        if checkpoint:
            checkpoint.save(tx)
            endings.pause(tx, current)
        else:
            current.conclude(tx)


def _has_time() -> bool:
    return invocations.seconds_left() > invocations.SECONDS_FOR_A_STEP


def _read_again(task: Task) -> tuple[Task, Row]:
    """The task is read too, because an earlier attempt under this claim may have handed it to another agent."""
    with leases.holding(task) as tx:
        found = tasks.select_later(tx, "id = %(id)s", id=task.id)
        state = runs.read(tx, task.id, invocations.current.get().aws_request_id)
    return found.get()[0], state.get()[0]


def _hand_over(task: Task, late: OutOfTime) -> None:
    """Move the run to a new invocation."""
    with leases.holding(task) as tx:
        if isinstance(late, Overran) and leases.count_failed_attempt(tx, task) > 1:
            raise failures.too_slow() from None  # a fresh invocation was not enough either
        transitions.requeue(tx, task)
        invocations.start(tx, task.id)
