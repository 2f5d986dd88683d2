"""Enter a run's calls in the ledger, which is where they meet its ceilings, its grants and the kill switch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from countersign import models
from countersign.agent import roster
from countersign.agent.transcript import Step
from countersign.db import Fenced, Tx, as_json, transaction
from countersign.governance import costs, ledger
from countersign.governance.ledger import Execution, Origin
from countersign.models import families
from countersign.models.messages import ModelError, Reply, Request
from countersign.tasks import Task, leases


@dataclass(frozen=True)
class Answer:
    request: Request
    reply: Reply
    execution_id: UUID


def reserve(tx: Tx, task: Task, step: int, request: Request, retries: int) -> UUID:
    """Enter one attempt at a model call with the most that it may cost, so that one that is refused is never made."""
    name = models.configured_model().name
    reserved = costs.reservation(name, len(as_json(request).encode()), families.max_tokens(name))
    execution = Execution(step, roster.skill_hash(task), name, reserved=reserved, retries=retries)
    ledger.record(tx, task, execution)
    return execution.id


def call_model(task: Task, execution_id: UUID, request: Request, on_text: Callable[[str], None]) -> Answer:
    """Make the attempt that was reserved."""
    model, spoke = models.configured_model(), False

    def hear(text: str) -> None:
        nonlocal spoke
        spoke = True
        on_text(text)

    try:
        return Answer(
            request, model.reply(request, hear).model_copy(update={"model": model.name}), execution_id
        )
    except ModelError as error:
        # A reply that broke off or timed out is billed but reports no usage, so its reservation stands.
        if not (spoke or error.billed):
            with transaction(task.tenant_id) as tx:
                costs.settle(tx, execution_id, 0)
        raise


@contextmanager
def settling(task: Task, answer: Answer) -> Iterator[Tx]:
    """The transaction that keeps an answer. Its cost is settled even if the task has been lost meanwhile."""
    try:
        with leases.holding(task) as tx:
            costs.settle(tx, answer.execution_id, _cost(answer.reply))
            yield tx
    except Fenced:
        with transaction(task.tenant_id) as tx:
            costs.settle(tx, answer.execution_id, _cost(answer.reply))
        raise


def origin(task: Task, step: Step) -> Origin:
    """Each call of a reply bears an equal share of what the reply cost."""
    return Origin(roster.skill_hash(task), step.reply.model, _cost(step.reply) // len(step.reply.calls))


def _cost(reply: Reply) -> int:
    return costs.price(reply.model, **dict(reply.usage))
