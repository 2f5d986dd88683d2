"""A card that rules hold: send it to its approvers, take their signatures, and run it when they suffice."""

from uuid import UUID

from countersign import conversations, tasks
from countersign.approvals import cards, signatures
from countersign.approvals.baseline import Baseline
from countersign.approvals.cards import BoundCall, Card, Decision
from countersign.approvals.signatures import Signatories
from countersign.conversations import events, turns
from countersign.conversations.frames import Accepted, CardShown, Done
from countersign.db import Tx, transaction
from countersign.identity.callers import Caller
from countersign.logs import isolated
from countersign.tasks import Task, invocations, transitions
from countersign.workspace.structure import Structure


def submit(tx: Tx, task: Task, card: Card, decision: Decision, calls: list[BoundCall]) -> None:
    """Put the calls that the requester approved before the approvers. The task must be waiting for a person."""
    workspace = Baseline.later(tx, task).get().workspace(tx)
    card = cards.submit(workspace, card, decision, calls)
    tasks.log_event(tx, task.id, "escalated", confirmation_id=card.id)
    if not _release_if_signed(tx, task, card, Signatories(tx, workspace.structure)):
        turn = turns.load(tx, task.model_copy(update={"status": "awaiting_human"}))
        assert turn.confirmation
        events.emit(tx, task, CardShown(confirmation=turn.confirmation))
        events.emit(tx, task, Done(turn=turn))


def sign(tx: Tx, task: Task, card: Card, approver: Caller, *, approved: bool, comment: str | None) -> None:
    """One approver's refusal closes the card."""
    signatures.add(tx, card, approver.id, approved=approved, comment=comment)
    if approved:
        reconsider(tx, task, card.id)
    else:
        refusal = Decision(approved=False, reason=comment, declined_by=approver.name)
        close(tx, task, card, refusal, card.approved, approver.id)


def reconsider(tx: Tx, task: Task, card_id: UUID) -> None:
    """Judge a submitted card again, under its conversation's lock, and tell its requester how it stands."""
    [card] = cards.with_ids(tx, [card_id])
    if (
        card.with_approvers
        and not card.overdue
        and not _release_if_signed(tx, task, card, Signatories(tx, Structure(tx)))
    ):
        events.show_card(tx, task, card)


def reconsider_all(tenant_id: UUID) -> None:
    """Judge the workspace's submitted cards again, now that a rule or a member has changed."""
    with transaction(tenant_id) as tx:
        signatories, due = Signatories(tx, Structure(tx)), []
        for card in cards.submitted(tx):
            unmet = signatories.unmet(card)
            if not unmet or {person.id for standing in unmet for person in standing.unsigned} - set(
                card.asked
            ):
                due.append((card.conversation_id, card.agent_task_id, card.id))
    for conversation_id, task_id, card_id in due:
        with isolated("reconsidered", task_id=task_id), transaction(tenant_id) as tx:
            conversations.lock(tx, conversation_id)
            reconsider(tx, tasks.load(tx, task_id), card_id)


def try_again(tenant_id: UUID, rule_id: UUID) -> None:
    """Set running the cards of a rule that now holds other writes. Those that it still holds come back to wait."""
    with transaction(tenant_id) as tx:
        due = [(card.conversation_id, card.id) for card in cards.submitted(tx) if rule_id in card.held_by]
    for conversation_id, card_id in due:
        with isolated("reconsidered"), transaction(tenant_id) as tx:
            conversations.lock(tx, conversation_id)
            [card] = cards.with_ids(tx, [card_id])
            if card.with_approvers and not card.overdue:
                _release(tx, tasks.load(tx, card.agent_task_id), card)


def close(
    tx: Tx, task: Task, card: Card, decision: Decision, calls: list[BoundCall], by: UUID | None
) -> None:
    """Decide the card for good, and set its task running."""
    cards.decide(tx, card, decision, calls, by)
    transitions.requeue(tx, task)
    events.emit(tx, task, Accepted())
    invocations.start(tx, task.id)


def _release_if_signed(tx: Tx, task: Task, card: Card, signatories: Signatories) -> bool:
    if signatories.unmet(card):
        cards.note_asked(tx, card, signatories.awaited(card))
        return False
    _release(tx, task, card)
    return True


def _release(tx: Tx, task: Task, card: Card) -> None:
    assert card.decision
    signers = (signature.by.id for signature in reversed(card.signatures))
    close(tx, task, card, card.decision, card.approved, card.decided_by_actor_id or next(signers, None))
