"""A task as a client sees it. Its receipt comes from the change log, never from the model's words."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.agent import transcript
from countersign.approvals import cards
from countersign.approvals.cards import Card, Confirmation
from countersign.approvals.reader import Reader
from countersign.db import Tx
from countersign.errors import ErrorBody
from countersign.tasks import Status, Task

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


class Turn(BaseModel):
    conversation_id: UUID
    task_id: UUID
    status: TurnStatus
    reply: str
    confirmation: Confirmation | None
    changes: list[Receipt]
    error: ErrorBody | None


def load(tx: Tx, task: Task, reader: Reader | None = None) -> Turn:
    by_step = cards.of_task(tx, task.id)
    reply = transcript.load(tx, task)[task.turn].text(by_step) if task.reply is None else task.reply
    return describe(tx, task, by_step, reply, reader)


def describe(tx: Tx, task: Task, cards: dict[int, Card], reply: str, reader: Reader | None = None) -> Turn:
    """The last card is shown while it waits, and when it was closed without a decision taking effect."""
    last = cards[max(cards)] if cards else None
    reader = reader or Reader(tx, task.principal_actor_id)
    return Turn(
        conversation_id=task.conversation_id,
        task_id=task.id,
        status=STATUS[task.status],
        reply=reply,
        changes=receipts(tx, reader, [task.id]).get(task.id, []),
        confirmation=reader.card(last) if last and last.without_effect else None,
        error=task.error,
    )


def receipts(tx: Tx, reader: Reader, task_ids: list[UUID]) -> dict[UUID, list[Receipt]]:
    found: dict[UUID, list[Receipt]] = {}
    for row in tx.rows(
        """SELECT agent_task_id, id::text AS change, label, object_id,
            EXISTS (SELECT FROM workspace.change undo WHERE undo.undoes = change.id) AS undone
        FROM workspace.change WHERE agent_task_id = ANY (%(tasks)s) ORDER BY position""",
        tasks=task_ids,
    ):
        row["label"] = reader.label(row["label"], row["object_id"])
        found.setdefault(row["agent_task_id"], []).append(Receipt(**row))
    return found
