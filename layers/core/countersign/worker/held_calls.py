"""A person's direct call that rules hold. Its job gains a conversation and a card, and makes the call once signed.

It stays the person's own work: it costs no credits, passes no agent's guards, and is their change in the history.
"""

from uuid import UUID

from countersign import conversations, tasks
from countersign.agent import roster, transcript
from countersign.approvals import applying, cards, choices, guard
from countersign.approvals.baseline import Baseline
from countersign.approvals.cards import BoundCall, Card, Decision
from countersign.conversations import countersigning, endings, events
from countersign.db import Tx, as_json, transaction
from countersign.errors import Forbidden, Problem, Throttled
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.models.messages import UserMessage
from countersign.tasks import Task, TaskInput, leases, transitions
from countersign.worker import direct
from countersign.worker.runner import Attempt

STEP = 1
MAX_WAITING = 200  # cards of one member, since each asks something of other people


def send_for_signatures(tx: Tx, job_id: UUID, caller: Caller, call: BoundCall) -> Task:
    """To make the call is to approve it, so its card goes straight to the approvers."""
    if cards.count_submitted(tx, caller.id) >= MAX_WAITING:
        message = _(
            "You have {most} requests waiting for approval. Withdraw one, or wait for a decision.",
            most=MAX_WAITING,
        )
        raise Throttled("too_many_waiting", message, most=MAX_WAITING)
    tool = call.intent.tool  # not the label, which can name a record that the caller later may not see
    conversation_id = conversations.create(tx, caller.id, tool, background=True)
    tx.defer(
        """UPDATE agents.agent_task SET conversation_id = %(conversation)s, turn = %(turn)s, input = %(input)s
        WHERE id = %(id)s""",
        id=job_id,
        conversation=conversation_id,
        turn=conversations.begin_turn(tx, conversation_id, 1, tool),
        input=as_json(TaskInput(language=caller.language, fixed_calls=True)),
    )
    task = tasks.load(tx, job_id)
    transcript.append(tx, task, 0, {0: UserMessage(text=tool)})
    transitions.pause(tx, task)
    card = cards.raise_card(Baseline(caller).workspace(tx), task, STEP, [call]).get()
    countersigning.submit(
        tx, task, card, Decision(approved=True, call_ids=[call.intent.call_id]), card.proposed
    )
    return task


def run(task: Task, attempt: Attempt) -> None:
    batch = roster.batch(task, STEP)
    with transaction(task.tenant_id) as tx:
        by_step = cards.of_task(tx, task.id)
    card = choices.bind_postponed(batch, by_step.get())
    assert card
    with leases.fencing_last(task) as tx:
        if card.status != "approved":
            leases.fence(tx, task)
            endings.finish(tx, task, "canceled", _declined(card))
            return
        direct.allow_silence(tx)
        applied = applying.apply(tx, Baseline.later(tx, task).get(), batch, None, card.approved, card)
        if applied.stale_card:
            events.show_card(tx, task, applied.stale_card)
        for written in applied.written.values():
            endings.complete_call(tx, task, direct.result_of(written))
        for problem in applied.refused.values():
            endings.finish(tx, task, "failed", problem)


def _declined(card: Card) -> Problem:
    assert card.decision
    if card.decision.declined_by:
        return guard.declined(card.decision)
    return Forbidden("declined", _("The requester withdrew this change."))
