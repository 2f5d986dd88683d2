"""Hand a task, or the outbox, to an asynchronous invocation. The row is the work; this is a nudge."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol
from uuid import UUID

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import BaseModel

from countersign import aws
from countersign.db import Tx
from countersign.logs import log_failure, request_id
from countersign.settings import settings

SECONDS_FOR_A_STEP = 120  # with less of its invocation left, a run moves to a new one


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
    request_id: str | None = None


class Nudge(BaseModel):
    drain_queue: bool = True


class SendEvent(BaseModel):
    send_due: bool = True


class TellEvent(BaseModel):
    tell_watchers: dict[str, Any]  # a `workspace.news.News`


Work = RunEvent | Nudge | SendEvent | TellEvent

current: ContextVar[Invocation] = ContextVar("invocation")
_run_here: ContextVar[Callable[[Work], object]] = ContextVar("run_here")
_dispatching: ContextVar[bool] = ContextVar("dispatching", default=True)


@contextmanager
def serving(invocation: Invocation, run_here: Callable[[Work], object]) -> Iterator[None]:
    """`run_here` does the work under `sam local invoke`, which has no second Lambda to hand it to."""
    token = current.set(invocation)
    _run_here.set(run_here)
    try:
        yield
    finally:
        current.reset(token)


def seconds_left() -> float:
    return current.get().get_remaining_time_in_millis() / 1000


@contextmanager
def without_dispatch() -> Iterator[None]:
    """The caller will run the tasks that the block starts, so none is handed on."""
    token = _dispatching.set(False)
    try:
        yield
    finally:
        _dispatching.reset(token)


def start(tx: Tx, task_id: UUID) -> None:
    """Hand the task to a worker once the transaction has committed."""
    tenant_id = tx.tenant_id
    assert tenant_id
    tx.after_commit(lambda: dispatch(tenant_id, task_id))


def dispatch(tenant_id: UUID, task_id: UUID) -> None:
    if _dispatching.get():
        _invoke(RunEvent(run_task=task_id, tenant_id=tenant_id, request_id=request_id.get()))


def start_worker() -> None:
    """Start one more worker on the queue now, without waiting for the tick. Call it after the commit."""
    _invoke(Nudge())


def start_sender() -> None:
    """Have the sender function deliver what is due in the outbox. Call it after the commit."""
    _invoke(SendEvent())


def start_telling(event: TellEvent) -> None:
    """Have another invocation tell the sockets that watch a workspace. If it is lost, they hear of the next change."""
    _invoke(event)


def _invoke(event: Work) -> None:
    if not settings().aws_sam_local:
        _send(event)
    elif seconds_left() > SECONDS_FOR_A_STEP:  # with less, the run would hand itself on without end
        _run_here.get()(event)


def _send(event: Work) -> None:
    try:
        aws.client("lambda").invoke(
            FunctionName=settings().sender_function
            if isinstance(event, SendEvent)
            else current.get().invoked_function_arn,
            InvocationType="Event",
            Payload=event.model_dump_json(),
        )
    except (BotoCoreError, ClientError) as error:
        log_failure(
            "Could not start a worker; the scheduler will", error, **event.model_dump(exclude={"request_id"})
        )
