"""What the server sends over a WebSocket."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from countersign.approvals.cards import Confirmation
from countersign.conversations.turns import Turn
from countersign.errors import ErrorBody


class Frame(BaseModel):
    conversation_id: UUID | None = None
    task_id: UUID | None = None


class StoredFrame(Frame):
    seq: int | None = Field(default=None, exclude_if=lambda seq: seq is None)


class Accepted(StoredFrame):
    type: Literal["accepted"] = "accepted"
    request_id: str | None = None


class Token(Frame):
    type: Literal["token"] = "token"
    text: str
    offset: int  # in code points


class Reset(Frame):
    type: Literal["reset"] = "reset"


class Thinking(Frame):
    type: Literal["thinking"] = "thinking"


class Progressed(Frame):
    type: Literal["progress"] = "progress"
    done: int
    total: int


class Waiting(StoredFrame):
    """The run is not over: it goes on once the long work that `error` names has ended."""

    type: Literal["waiting"] = "waiting"
    error: ErrorBody


class ToolUsed(StoredFrame):
    type: Literal["tool"] = "tool"
    call_id: str
    tool: str
    error_code: str | None


class CardShown(StoredFrame):
    type: Literal["confirmation"] = "confirmation"
    confirmation: Confirmation


class Done(StoredFrame):
    type: Literal["done"] = "done"
    turn: Turn


class Error(StoredFrame):
    type: Literal["error"] = "error"
    error: ErrorBody
    request_id: str | None = None


class InboxChanged(Frame):
    """A card that concerns this user has changed. With no id, it says that the socket now watches the inbox."""

    type: Literal["inbox"] = "inbox"
    confirmation_id: UUID | None = None


ChangeKind = Literal["records", "structure", "people", "rules", "tasks"]


class Changed(Frame):
    """Things of these kinds, which this user may read, have changed."""

    type: Literal["changed"] = "changed"
    kinds: list[ChangeKind]


class Pong(Frame):
    type: Literal["pong"] = "pong"


class Chunk(Frame):
    type: Literal["chunk"] = "chunk"
    id: str
    index: int
    count: int
    data: str


ServerFrame = Annotated[
    Accepted
    | Token
    | Reset
    | Thinking
    | Progressed
    | Waiting
    | ToolUsed
    | CardShown
    | Done
    | Error
    | InboxChanged
    | Changed
    | Pong
    | Chunk,
    Field(discriminator="type"),
]
