"""Give everything in an archive a new id, so that it can stand beside its original and names no row of another's."""

from typing import Any, get_args
from uuid import UUID, uuid4, uuid5

from countersign.archives import faults
from countersign.archives.faults import Fault
from countersign.archives.format import State
from countersign.messages import _
from countersign.workspace.query.filter_arguments import Op
from countersign.workspace.structure import ID, NESTING, Object, SavedFilter
from countersign.workspace.system_fields import SYSTEM_FIELDS

MEMBER, ROLE, FILE = "member", "role", "file"  # the kinds of thing that are not structure

# The keys of an entity that hold what people typed. In any other key, an id is a reference.
TYPED_KEYS = frozenset(
    ["name", "inverse_name", "slug", "description", "options", "goal", "given", "paused_reason", "default"]
)

_REFERENCE_KINDS = {
    **dict.fromkeys(["object_id", "source_id", "target_id"], Object.kind),
    **dict.fromkeys(["owner_id", "approver_id", "approver_ids"], MEMBER),
    "approver_role_id": ROLE,
}
_MEMBER_COLUMNS = [field.slug for field in SYSTEM_FIELDS if field.holds_member]


class Ids:
    def __init__(self) -> None:
        self._salt = uuid4()  # unknown to whoever made the archive, so they cannot aim at an id
        self._known: dict[str, tuple[str, UUID]] = {}

    def derived(self, old: UUID) -> UUID:
        """Return the new id of a record or a change. There are too many to remember, so the database checks those."""
        return uuid5(self._salt, old.hex)

    def add(self, kind: str, old: UUID, new: UUID | None = None) -> UUID:
        """Note something that the archive holds, and return its new id."""
        if old in self:
            raise faults.repeated()
        self._known[str(old)] = kind, new or self.derived(old)
        return self.of(kind, old)

    def __contains__(self, old: object) -> bool:
        return str(old) in self._known

    def of(self, kind: str | None, old: object) -> UUID:
        """Return the new id of something that was added as this kind, or as any."""
        found = self._known.get(str(old))
        if found is None or kind not in (None, found[0]):
            raise faults.dangling(old)
        return found[1]

    def in_state(self, state: State) -> State:
        """Return an entity's state, or a part of it, with new ids."""
        if {"path", "op"} <= state.keys() <= SavedFilter.model_fields.keys():
            return self._in_filter(state)
        return {
            self._in_text(key): value if key in TYPED_KEYS else self._in(value, _REFERENCE_KINDS.get(key))
            for key, value in state.items()
        }

    def files_in(self, value: Any) -> Any:
        """Return a record's value with new ids for the files that it names."""
        if isinstance(value, list):
            return [self.files_in(item) for item in value]
        if isinstance(value, dict):
            return {key: self.files_in(item) for key, item in value.items()}
        return self._in_text(value) if isinstance(value, str) else value

    def _in(self, value: Any, kind: str | None = None) -> Any:
        if isinstance(value, list):
            return [self._in(item, kind) for item in value]
        if isinstance(value, dict):
            return self.in_state(value)
        if not isinstance(value, str):
            return value
        bare = value.rstrip("<>")  # a side of a relation ends in its direction
        if kind or ID.fullmatch(bare):
            return f"{self.of(kind, bare)}{value.removeprefix(bare)}"
        return self._in_text(value)

    def _in_text(self, text: str) -> str:
        """Replace the ids inside a longer text, such as a formula. One that names nothing here is only text."""
        return ID.sub(lambda found: str(self.of(None, found[0])) if found[0] in self else found[0], text)

    def _in_filter(self, saved: State) -> State:
        """A filter's operands are what people typed, unless they are filters themselves, or members."""
        path, op, value = saved["path"], saved["op"], saved.get("value")
        if not (path and isinstance(path, list) and op in get_args(Op)):
            raise Fault(_("a filter cannot be read"))
        if op in NESTING:
            value = self._in(value)
        elif path[-1] in _MEMBER_COLUMNS:
            value = [*map(self._member, value)] if isinstance(value, list) else self._member(value)
        return {**saved, "path": self._in(path), "value": value}

    def _member(self, operand: Any) -> Any:
        return operand if operand in (None, "me") else str(self.of(MEMBER, operand))
