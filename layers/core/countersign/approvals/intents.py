"""One write of a card, as it is stored and as a client gets it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from countersign.workspace.drafts import Preview

Action = Literal["create", "update", "delete"]
Flag = Annotated[bool, Field(exclude_if=lambda on: not on)]


class WriteIntent(BaseModel):
    call_id: str
    tool: str
    action: Action
    tier: Literal["WRITE", "DANGER"]
    label: str
    object_slug: str | None
    args: dict[str, Any]
    preview: Preview


class ShownWrite(WriteIntent):
    """Each flag is left out unless it is true."""

    edited: Flag = False
    unchecked: Flag = False  # its edit was too long to rehearse in a request, so it has no preview
    blocked: Flag = False  # it cannot run with the card's edits
    withheld: Flag = False  # the reader may no longer see it
    abridged: Flag = False  # it was too large to send whole
