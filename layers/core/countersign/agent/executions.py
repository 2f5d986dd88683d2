"""Enter a run's calls in the ledger, which is where they meet its ceilings, its grants and the kill switch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from countersign import models
from countersign.agent import registry, roster
from countersign.agent.run import Run
from countersign.agent.tooling import Tier
from countersign.agent.transcript import Step
from countersign.db import Fenced, Tx, as_json, transaction
from countersign.governance import costs, ledger
from countersign.governance.ledger import Execution
from countersign.models import families
from countersign.models.messages import ModelError, Reply, Request
from countersign.tasks import Task, leases


@dataclass(frozen=True)
class Answer:
    reply: Reply
    execution_id: UUID


def call_model(
    task: Task, step: int, request: Request, on_text: Callable[[str], None], retries: int = 0
) -> Answer:
    """One attempt. Its cost is reserved first, so a call that is refused is never made."""
    model = models.configured_model()
    reserved = costs.reservation(model.name, len(as_json(request).encode()), families.max_tokens(model.name))
    execution = Execution(step, roster.skill_hash(task), model.name, reserved=reserved, retries=retries)
    with leases.holding(task) as tx:
        ledger.record(tx, task, execution)
    spoke = False

    def hear(text: str) -> None:
        nonlocal spoke
        spoke = True
        on_text(text)

    try:
        return Answer(model.reply(request, hear).model_copy(update={"model": model.name}), execution.id)
    except ModelError as error:
        # A reply that broke off or timed out is billed but reports no usage, so its reservation stands.
        if not (spoke or error.billed):
            with transaction(task.tenant_id) as tx:
                costs.settle(tx, execution.id, 0)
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


def of_calls(run: Run, step: Step, positions: list[int], card_id: UUID | None = None) -> dict[int, Execution]:
    tools = {position: registry.find(step.reply.calls[position - 1].name) for position in positions}
    return {
        position: Execution(
            step.number,
            roster.skill_hash(run.task),
            step.reply.model,
            tool_hash=tool.version.content_hash,
            card_id=card_id,
            idempotency_key=None if tool.tier is Tier.READ else f"{run.task.id}:{step.number}:{position}",
            spend=_cost(step.reply) // len(step.reply.calls),
        )
        for position, tool in tools.items()
    }


def _cost(reply: Reply) -> int:
    return costs.price(reply.model, **dict(reply.usage))
