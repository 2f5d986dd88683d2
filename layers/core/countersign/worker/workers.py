"""What an asynchronous invocation does: the task that it was sent, then more from the queue."""

from countersign.logs import isolated
from countersign.tasks import invocations, queue
from countersign.tasks.invocations import RunEvent
from countersign.worker import runner

SECONDS_TO_TAKE_MORE = 600  # a job cannot move to another invocation once it has begun


def work(offer: RunEvent) -> None:
    """Chat's workers stay free for chat. Any other has just made room under a cap, and fills it."""
    task = runner.run_task(offer.tenant_id, offer.run_task)
    if task and task.kind != "chat":
        drain()


def drain() -> None:
    worker = invocations.current.get().aws_request_id
    while invocations.seconds_left() > SECONDS_TO_TAKE_MORE and (taken := queue.take(worker)):
        task, state = taken
        with isolated("drain", task_id=task.id):
            runner.work_on(task, state)
