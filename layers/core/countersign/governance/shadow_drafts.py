"""What a background task drafts while its agent is in a shadow run. `autonomy.shadow` judges it later."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, as_json
from countersign.workspace.drafts import Draft, Item

MAX_WRITE_ITEMS = 1000


class DraftedWrite(BaseModel):
    change: UUID
    tool: str
    duty: str
    object_id: UUID | None
    items: list[Item] | None  # none if there were too many


def active_run(tx: Tx, agent: str) -> UUID | None:
    run_id: UUID | None = tx.value(
        """SELECT id FROM agents.agent_shadow_run WHERE status = 'active'
            AND agent_identity_id = (SELECT id FROM identity.agent_identity WHERE code = %(agent)s)""",
        agent=agent,
    )
    return run_id


def enroll(tx: Tx, run_id: UUID, task_id: UUID) -> None:
    tx.defer(
        """INSERT INTO agents.agent_shadow_decision
            (shadow_run_id, agent_task_id, context_reference, agent_recommendation)
        VALUES (%(run)s, %(task)s, 'task:' || %(task)s, '[]')""",
        run=run_id,
        task=task_id,
    )


def is_enrolled(tx: Tx, task_id: UUID) -> bool:
    sql = "SELECT id FROM agents.agent_shadow_decision WHERE agent_task_id = %(task)s"
    return bool(tx.rows(sql, task=task_id))


def capture(draft: Draft, tool: str, duty: str) -> DraftedWrite:
    """Call it before the draft is rolled back."""
    sql = "SELECT * FROM workspace.change_item WHERE change_id = %(id)s ORDER BY position"
    fits = draft.item_count <= MAX_WRITE_ITEMS
    return DraftedWrite(
        change=draft.id,
        tool=tool,
        duty=duty,
        object_id=draft.subject.id if draft.subject else None,
        items=list(map(read_item, draft.tx.rows(sql, id=draft.id))) if fits else None,
    )


def recommend(tx: Tx, task_id: UUID, writes: list[DraftedWrite]) -> None:
    tx.defer(
        """UPDATE agents.agent_shadow_decision SET agent_recommendation = agent_recommendation || %(writes)s::jsonb
        WHERE agent_task_id = %(task)s""",
        task=task_id,
        writes=as_json(writes),
    )


def read_item(row: dict[str, Any]) -> Item:
    return Item(row["kind"], row["entity_id"], row["before"], row["after"])
