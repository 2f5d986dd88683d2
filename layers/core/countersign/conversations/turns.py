"""A task as a client sees it. Its receipt comes from the change log, never from the model's words."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.agent import transcript
from countersign.approvals import batches, cards
from countersign.approvals.cards import Card, Confirmation
from countersign.approvals.reader import Reader
from countersign.db import Pending, Row, Tx
from countersign.errors import ErrorBody, Problem
from countersign.messages import _
from countersign.tasks import Status, Task
from countersign.workspace import outside
from countersign.workspace.history.log import Redo
from countersign.workspace.outside import DeliveryState, OptionalDelivery

TurnStatus = Literal["completed", "awaiting_confirmation", "running", "failed", "canceled"]

STATUS: dict[Status, TurnStatus] = {
    "pending": "running",
    "in_progress": "running",
    "awaiting_human": "awaiting_confirmation",
    "completed": "completed",
    "failed": "failed",
    "canceled": "canceled",
}


class Receipt(BaseModel):
    change: str
    label: str
    undone: bool = False
    redone_by: Redo = None
    delivery: OptionalDelivery = None


class Turn(BaseModel):
    conversation_id: UUID
    task_id: UUID
    status: TurnStatus
    reply: str
    confirmation: Confirmation | None
    changes: list[Receipt]
    error: ErrorBody | None


def load(tx: Tx, task: Task, reader: Reader | None = None) -> Turn:
    reader = reader or Reader.of_member(tx, task.principal_actor_id)
    by_step, changes = cards.of_task(tx, task.id), receipt(tx, reader, task.id)
    reply = transcript.load(tx, task)[task.turn].text(by_step.get()) if task.reply is None else task.reply
    return describe(task, by_step.get(), reply, changes.get(), reader)


def for_approver(tx: Tx, task: Task, card_id: UUID, approver_id: UUID) -> Turn:
    """Only what came of the card that they signed. The rest of the turn is the requester's own."""
    reader = Reader.of_member(tx, approver_id)
    changes, [card] = receipt(tx, reader, task.id), cards.with_ids(tx, [card_id])
    of_card = {str(batches.change_id(task.id, card.step, call.position)) for call in card.proposed}
    moved_on = task.status == "awaiting_human" and card.status != "pending"
    told_by_card = card.status in ("declined", "stale")
    error = (
        Problem(task.error.code, _("Only its owner sees more.")) if task.error and not told_by_card else None
    )
    return Turn(
        conversation_id=task.conversation_id,
        task_id=task.id,
        status="completed" if moved_on else STATUS[task.status],
        reply="",
        changes=[change for change in changes.get() if change.change in of_card],
        confirmation=reader.card(card) if card.without_effect and card.submitted_at else None,
        error=error.body_in(reader.language) if error else None,
    )


def describe(task: Task, cards: dict[int, Card], reply: str, changes: list[Receipt], reader: Reader) -> Turn:
    """The last card is shown while it waits, and when it was closed without a decision taking effect."""
    last = cards[max(cards)] if cards else None
    return Turn(
        conversation_id=task.conversation_id,
        task_id=task.id,
        status=STATUS[task.status],
        reply=reply,
        changes=changes,
        confirmation=reader.card(last) if last and last.without_effect else None,
        error=task.error,
    )


def receipt(tx: Tx, reader: Reader, task_id: UUID) -> Pending[list[Receipt]]:
    return receipts(tx, reader, [task_id]).then(lambda by_task: by_task.get(task_id, []))


def receipts(tx: Tx, reader: Reader, task_ids: list[UUID]) -> Pending[dict[UUID, list[Receipt]]]:
    def by_task(rows: list[Row]) -> dict[UUID, list[Receipt]]:
        found: dict[UUID, list[Receipt]] = {}
        for row in rows:
            row["label"] = reader.label(row["label"], row["object_id"], row["translations"])
            row["delivery"] = row["delivery"] and DeliveryState.of(row["delivery"], reader.language)
            found.setdefault(row["agent_task_id"], []).append(Receipt(**row))
        return found

    return tx.later(
        f"""SELECT agent_task_id, id::text AS change, label, translations, object_id, {outside.DELIVERY},
            EXISTS (SELECT FROM workspace.change undo WHERE undo.undoes = change.id)
                AND redone_by IS NULL AS undone, redone_by
        FROM workspace.change, workspace.redone_by(id) WHERE agent_task_id = ANY (%(tasks)s) ORDER BY position""",
        tasks=task_ids,
    ).then(by_task)
