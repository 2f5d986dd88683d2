"""Hand a task to an asynchronous invocation of the running function. The row is the work; this is a nudge."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol
from uuid import UUID

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import BaseModel

from countersign import aws
from countersign.logs import log_failure
from countersign.settings import settings


class Invocation(Protocol):
    """The part of Lambda's context object that is used."""

    @property
    def invoked_function_arn(self) -> str: ...

    @property
    def aws_request_id(self) -> str: ...

    def get_remaining_time_in_millis(self) -> int: ...


class RunEvent(BaseModel):
    run_task: UUID
    tenant_id: UUID


class Nudge(BaseModel):
    drain_queue: bool = True


current: ContextVar[Invocation] = ContextVar("invocation")
_in_house: ContextVar[bool] = ContextVar("in_house", default=False)


@contextmanager
def serving(invocation: Invocation) -> Iterator[None]:
    token = current.set(invocation)
    try:
        yield
    finally:
        current.reset(token)


def seconds_left() -> float:
    return current.get().get_remaining_time_in_millis() / 1000


@contextmanager
def in_house() -> Iterator[None]:
    """The caller will run the tasks that the block starts, so none is handed on."""
    token = _in_house.set(True)
    try:
        yield
    finally:
        _in_house.reset(token)


def dispatch(tenant_id: UUID, task_id: UUID) -> None:
    if not _in_house.get():
        _invoke(RunEvent(run_task=task_id, tenant_id=tenant_id))


def start_worker() -> None:
    """Start one more worker on the queue now, without waiting for the tick. Call it after the commit."""
    _invoke(Nudge())


def _invoke(event: RunEvent | Nudge) -> None:
    if settings().aws_sam_local:
        _run_inline(event)
    else:
        _send(event)


def _run_inline(event: RunEvent | Nudge) -> None:
    """`sam local invoke` has no second Lambda to hand the work to."""
    from countersign.worker import runner, workers

    if seconds_left() <= runner.SECONDS_FOR_A_STEP:
        return  # the run would hand itself on again, without end; it waits for the scheduler
    if isinstance(event, RunEvent):
        workers.work(event)
    else:
        workers.drain()


def _send(event: RunEvent | Nudge) -> None:
    try:
        aws.client("lambda").invoke(
            FunctionName=current.get().invoked_function_arn,
            InvocationType="Event",
            Payload=event.model_dump_json(),
        )
    except (BotoCoreError, ClientError) as error:
        log_failure("Could not start a worker; the scheduler will", error, **event.model_dump())
