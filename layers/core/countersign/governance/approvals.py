"""Cards. The row is the only proof of approval: it is decided once, and names exactly what may run."""

from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, as_json
from countersign.errors import NotFound
from countersign.governance import tasks
from countersign.governance.tasks import Task
from countersign.settings import settings
from countersign.workspace.drafts import Preview

Status = Literal["pending", "approved", "declined", "superseded", "expired", "stale", "canceled"]
Action = Literal["create", "update", "delete"]

COLUMNS = """card.*,
    (SELECT goal_description FROM agents.agent_task WHERE id = card.agent_task_id AND kind = 'background') AS goal"""


class WriteIntent(BaseModel):
    call_id: str
    tool: str
    action: Action
    tier: Literal["WRITE", "DANGER"]
    label: str
    object_slug: str | None
    args: dict[str, Any]
    preview: Preview


class Confirmation(BaseModel):
    confirmation_id: UUID
    conversation_id: UUID
    task_id: UUID
    status: Status
    expires_at: datetime
    writes: list[WriteIntent]
    background: bool = False
    goal: str | None = None  # of a background task


class BoundCall(BaseModel):
    """A write as it was rehearsed. It may run only if it would have the same effect on the same basis, and
    would be shown just as it was."""

    intent: WriteIntent
    position: int
    as_of: datetime  # what "tomorrow" is counted from
    pins: dict[str, Any]
    effect: str
    basis: str
    shown: str | None = None  # the digest of its label and preview; a card of release 1 has none
    deletes: int
    automates: bool = False  # it creates or changes an automation


class Decision(BaseModel):
    approved: bool
    call_ids: list[str] = []
    edits: dict[str, dict[str, Any]] = {}
    reason: str | None = None


class Card(BaseModel):
    id: UUID
    conversation_id: UUID
    agent_task_id: UUID
    step: int
    approver_id: UUID
    status: Status
    proposed: list[BoundCall]
    approved: list[BoundCall]
    decision: Decision | None
    decided_by_actor_id: UUID | None
    expires_at: datetime
    created_at: datetime
    goal: str | None

    @property
    def overdue(self) -> bool:
        return self.status == "pending" and self.expires_at <= datetime.now(UTC)

    @property
    def confirmation(self) -> Confirmation:
        return Confirmation(
            confirmation_id=self.id,
            conversation_id=self.conversation_id,
            task_id=self.agent_task_id,
            status="expired" if self.overdue else self.status,
            expires_at=self.expires_at,
            writes=[call.intent for call in self.proposed],
            background=self.goal is not None,
            goal=self.goal,
        )


def raise_card(tx: Tx, task: Task, step: int, calls: list[BoundCall]) -> Card:
    row = tx.one(
        f"""INSERT INTO approvals.approval_request AS card
            (conversation_id, agent_task_id, step, approver_id, proposed, expires_at)
        VALUES (%(conversation)s, %(task)s, %(step)s, %(approver)s, %(calls)s, now() + %(days)s * interval '1 day')
        RETURNING {COLUMNS}""",
        conversation=task.conversation_id,
        task=task.id,
        step=step,
        approver=task.principal_actor_id,
        calls=as_json(calls),
        days=settings().card_expiry_days,
    )
    tasks.log_pause(tx, task.id, step, row["id"])
    return Card(**row)


def find(tx: Tx, card_id: UUID, approver: UUID) -> Card:
    for card in _select(tx, "id = %(id)s AND approver_id = %(approver)s", id=card_id, approver=approver):
        return card
    raise unknown()


def unknown() -> NotFound:
    return NotFound("confirmation_not_found", "There is no such confirmation.")


def of_task(tx: Tx, task_id: UUID) -> dict[int, Card]:
    """By step, in order."""
    return {card.step: card for card in _select(tx, "agent_task_id = %(id)s ORDER BY step", id=task_id)}


def waiting_for(tx: Tx, approver: UUID, most: int, after: tuple[datetime, UUID] | None) -> list[Card]:
    return _select(
        tx,
        f"""approver_id = %(approver)s AND status = 'pending' AND expires_at > now() AND agent_task_id IS NOT NULL
        {"AND (created_at, id) > (%(time)s, %(id)s)" if after else ""}
        ORDER BY created_at, id LIMIT %(most)s""",
        time=after and after[0],
        id=after and after[1],
        approver=approver,
        most=most,
    )


def decide(tx: Tx, card: Card, decision: Decision, approved: list[BoundCall], decided_by: UUID) -> Card:
    row = tx.one(
        f"""UPDATE approvals.approval_request card
        SET status = %(status)s, decision = %(decision)s, approved = %(approved)s,
            decided_by_actor_id = %(actor)s, decided_at = now()
        WHERE id = %(id)s AND status = 'pending' RETURNING {COLUMNS}""",
        id=card.id,
        status="approved" if decision.approved else "declined",
        decision=as_json(decision),
        approved=as_json(approved),
        actor=decided_by,
    )
    tasks.log_event(
        tx, card.agent_task_id, "approval_resolved", confirmation_id=card.id, status=row["status"]
    )
    return Card(**row)


def mark_stale(tx: Tx, card: Card, current: list[BoundCall]) -> Card:
    """`current` replaces the previews, so that the person sees the values as they now are."""
    row = tx.one(
        f"""UPDATE approvals.approval_request card SET status = 'stale', proposed = %(calls)s, approved = '[]'
        WHERE id = %(id)s RETURNING {COLUMNS}""",
        id=card.id,
        calls=as_json(current),
    )
    tasks.log_event(tx, card.agent_task_id, "approval_resolved", confirmation_id=card.id, status="stale")
    return Card(**row)


def withdraw(tx: Tx, task_id: UUID, status: Literal["superseded", "expired", "canceled"]) -> Card | None:
    """Close the task's waiting card, if it has one."""
    row = tx.row(
        f"""UPDATE approvals.approval_request card SET status = %(status)s, decided_at = now()
        WHERE agent_task_id = %(task)s AND status = 'pending' RETURNING {COLUMNS}""",
        task=task_id,
        status=status,
    )
    if row:
        tasks.log_event(tx, task_id, "approval_resolved", confirmation_id=row["id"], status=status)
    return Card(**row) if row else None


def propose(tx: Tx, task_id: UUID, step: int, call: BoundCall) -> None:
    """Note a write that the task may only draft. It is no card, and can never run."""
    tx.defer(
        "INSERT INTO approvals.proposal (agent_task_id, step, position, intent) VALUES (%s, %s, %s, %s)",
        task_id,
        step,
        call.position,
        as_json(call.intent),
    )


def proposals_of(tx: Tx, task_id: UUID) -> list[WriteIntent]:
    sql = "SELECT intent FROM approvals.proposal WHERE agent_task_id = %(id)s ORDER BY step, position"
    return [WriteIntent(**row["intent"]) for row in tx.rows(sql, id=task_id)]


def _select(tx: Tx, condition: str, **params: Any) -> list[Card]:
    rows = tx.rows(f"SELECT {COLUMNS} FROM approvals.approval_request card WHERE {condition}", **params)
    return [Card(**row) for row in rows]
