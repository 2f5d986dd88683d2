"""A change's outside effect: how it enters the history and the outbox, and how its delivery is shown."""

from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field

from countersign.db import Row, as_json
from countersign.errors import ErrorBody
from countersign.messages import _
from countersign.text import digest
from countersign.workspace.drafts import Draft, Item, pinned_records

KIND = "effect"  # of its items in the history

Status = Literal["queued", "retrying", "delivered", "failed", "unknown", "stopped"]
PENDING = ("queued", "retrying")

_STOPS = {
    "kill": _("The kill switch stopped it."),
    "undo": _("Its change was undone."),
    "evaluation": _("An evaluation sends nothing."),
    "erasure": _("It named a person who has been erased."),
}


class DeliveryState(BaseModel):
    """How far a delivery has come. `unknown` means that it may have arrived, and is no longer being tried."""

    id: UUID  # also its idempotency key
    status: Status
    attempts: int
    next_attempt_at: datetime | None
    error: ErrorBody | None

    @classmethod
    def of(cls, row: Row, language: str) -> Self:
        """`row` is the delivery's."""
        error = row["error"]
        if stop := row["stopped_by"]:
            error = ErrorBody(code=f"stopped_by_{stop}", message=_STOPS[stop].to(language))
        due_at = row["due_at"] if row["status"] in PENDING else None
        return cls.model_validate({**row, "error": error, "next_attempt_at": due_at})


# A change that has no outside effect leaves it out.
OptionalDelivery = Annotated[DeliveryState | None, Field(exclude_if=lambda state: state is None)]

# For a query of workspace.change: its effect's delivery, if it has one, as `DeliveryState.of` takes it.
DELIVERY = "(SELECT to_jsonb(delivery) - 'content' FROM platform.delivery WHERE id = change.id) AS delivery"


def queue(draft: Draft, tool: str) -> None:
    """Enter the draft's effect in the history and the outbox. Like the rest of a preview, that is rolled back.

    It is entered against each record that the call named, so it is in their history and as private as they are.
    """
    assert draft.preview.effect
    content = draft.preview.effect.content
    about = sorted(set(pinned_records(draft.pins))) or [draft.id]
    draft.log([Item(KIND, thing, {KIND: None}, {KIND: digest(content)}) for thing in about])
    draft.warn(_("This acts outside the workspace. Once it has been sent, it cannot be undone."))
    draft.tx.defer(
        """INSERT INTO platform.delivery (id, event, subject_id, receiver, content)
        VALUES (%(id)s, 'effect', %(id)s, %(receiver)s, %(content)s)""",
        id=draft.id,
        receiver=f"{draft.caller.tenant.id}:{tool}",
        content=as_json(content),
    )
