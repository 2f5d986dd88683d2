"""A file that is attached to a record. `transfer.attachments` decides who may attach or read one."""

import re
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

from countersign.messages import _
from countersign.text import fold_name
from countersign.workspace.structure import ID, Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.key_encoding import text_key
from countersign.workspace.values.types.base import FieldType

_STORED = re.compile(rf"({ID.pattern})/(.+)", re.DOTALL)


@dataclass(frozen=True)
class Attachment:
    """The only thing that a file field accepts. No JSON is one, so no text can pass for another's file."""

    id: UUID
    name: str

    @property
    def stored(self) -> str:
        return f"{self.id}/{self.name}"

    @classmethod
    def of(cls, stored: Any) -> Self | None:
        found = _STORED.fullmatch(stored) if isinstance(stored, str) else None
        return cls(UUID(found[1]), found[2]) if found else None


class File(FieldType):
    name = "file"
    label = _("file")
    operators = ("empty", "not_empty", "contains", "starts_with")
    can_identify = False
    searchable = True
    holds_file = True

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        raise BadValue(_("is not an uploaded file"))

    def read(self, field: Field, given: Any, conventions: Conventions) -> Any:
        return given.stored if isinstance(given, Attachment) else super().read(field, given, conventions)

    def show(self, field: Field, stored: Any, conventions: Conventions) -> Any:
        held = Attachment.of(stored)  # the history may have an erasure's mark in its place
        return {"file": str(held.id), "name": held.name} if held else stored

    def show_item(self, field: Field, item: Any, conventions: Conventions) -> str:
        return self.as_text(self.show(field, item, conventions))

    def as_text(self, shown: Any, separator: str = ", ") -> str:
        return str(shown["name"] if isinstance(shown, dict) else shown)

    def could_hold(self, field: Field, stored: Any, conventions: Conventions) -> bool:
        return Attachment.of(stored) is not None

    def key(self, item: Any) -> bytes:
        """It sorts by name, and ends in the id, so that a file's records are found by the index."""
        file_id, _slash, name = item.partition("/")
        return text_key(fold_name(name)) + b"\x00" + UUID(file_id).bytes

    def search_text(self, item: Any) -> str:
        return fold_name(item.partition("/")[2])
