"""A record as it is read from the database."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from countersign.workspace.drafts import State
from countersign.workspace.storage import numbering


@dataclass(frozen=True, slots=True)
class Record:
    id: UUID
    data: dict[str, Any]
    owner_id: UUID
    deleted: bool = False
    number: int = 0
    version: int = 0
    created_by: UUID | None = None
    updated_by: UUID | None = None
    created_at: datetime | None = dataclasses.field(default=None, repr=False)
    updated_at: datetime | None = dataclasses.field(default=None, repr=False)
    is_new: bool = dataclasses.field(
        default=False, repr=False
    )  # made in this transaction, so its number may yet change

    @property
    def reference(self) -> str:
        return f"#{self.number % numbering.SPAN}"

    @property
    def state(self) -> State:
        """The form in which the history holds a record."""
        return {**self.data, "owner": str(self.owner_id), "deleted": self.deleted}

    def with_state(self, changes: State) -> "Record":
        state = {key: value for key, value in {**self.state, **changes}.items() if value is not None}
        return replace(self, owner_id=UUID(state.pop("owner")), deleted=state.pop("deleted"), data=state)


Writes = Sequence[tuple[Record | None, Record]]  # each as it was, unless it is new, and as it will be
