"""What the steps of one undo share, and how they say what stands in the way."""

from collections.abc import Collection
from uuid import UUID

from countersign.errors import Conflict
from countersign.messages import _, joined
from countersign.workspace import names
from countersign.workspace.drafts import Draft, Item, State
from countersign.workspace.history import log, properties
from countersign.workspace.history.log import Change
from countersign.workspace.structure import KINDS, Entity, Field, Object, Relation

KEYED_BY = ("type", "unique", "deleted")  # where one of these changes back, a field's keys are rebuilt


class UndoConflict(Conflict):
    """Later work stands in the way of an undo."""

    def __init__(self, message: str) -> None:
        super().__init__("undo_conflict", message)


def require_active(*entities: Object | Field | Relation) -> None:
    """Refuse if any is turned off. What cannot be edited by hand cannot be edited by an undo either."""
    for entity in entities:
        if not (entity.active or entity.deleted):
            raise Conflict("inactive", _turned_off(entity))


def altered(name: str, key: str) -> str:
    """Return the reason for a conflict with something whose state has changed in this key."""
    if key == "deleted":
        return _("{thing} has been deleted", thing=name)
    return _("{thing} has had its {property} changed", thing=name, property=properties.in_words(key))


def _turned_off(entity: Object | Field | Relation) -> str:
    match entity:
        case Object():
            return _("The object {object} is turned off.", object=entity.name)
        case Field():
            return _("The field {field} is turned off.", field=entity.name)
        case Relation():
            return _("The relation {relation} is turned off.", relation=entity.name)


class Reversal:
    """The state of one undo: the change, the structure as it was found, and the structure as it will be."""

    def __init__(self, draft: Draft, change: Change, *, keeps_edited: bool, of_merge: bool = False) -> None:
        self.draft = draft
        self.change = change
        # An import's undo leaves what was edited since, where another would refuse.
        self.keeps_edited = keeps_edited
        self.of_merge = of_merge  # it also moved the values and links of what is turned off
        self.kept: set[UUID] = set()
        self.spared: set[UUID] = set()  # an import's records whose links were edited since, deleted ones too
        self.erased: set[UUID] = set()
        self.deleted_or_restored: set[UUID] = set()  # of records
        self.found = dict(draft.structure.by_id)
        self.items: dict[UUID, Item] = {
            item.entity_id: item for batch in log.items(draft.tx, change, KINDS) for item in batch
        }
        self.restored = {key: self.found[key].changed(**item.inverse) for key, item in self.items.items()}
        self._as_left = self.as_left(self.found)

    def as_left(self, ids: Collection[UUID]) -> dict[UUID, State]:
        return log.as_of(self.draft.tx, self.change.position + 1, ids)

    def left(self, entity: Entity) -> State:
        """Return the entity's keys that were written since the change, as the change left them."""
        return self._as_left.get(entity.id, {})

    def changed_since(self, entity: Entity, *keys: str) -> list[str]:
        """Return those of these keys (of all, if none is given) that are no longer as the change left them."""
        left = self.left(entity)
        state = self.found[entity.id].state if left else {}
        return [key for key, value in left.items() if key in (keys or left) and state.get(key) != value]

    def alters(self, entity: Entity, *keys: str) -> bool:
        """Return whether the undo changes any of these keys of the entity."""
        item = self.items.get(entity.id)
        return item is not None and not item.inverse.keys().isdisjoint(keys)

    def name(self, entity: Entity) -> str:
        """Return a message that names the entity, or only its kind if the caller may not see it."""
        if not self.draft.may_see(entity):
            return _("a hidden {kind}", kind=names.kind_label(entity.kind))
        name = names.quoted(entity.name)
        return {
            "object": _("the object {name}", name=name),
            "field": _("the field {name}", name=name),
            "relation": _("the relation {name}", name=name),
            "view": _("the view {name}", name=name),
            "automation": _("the automation {name}", name=name),
            "rule": _("the approval rule {name}", name=name),
        }[entity.kind]

    def conflict(self, reason: str, culprit: UUID, key: str | None = None) -> UndoConflict:
        """Return the refusal, which names the later change that wrote `culprit`: by preference, one not undone."""
        later = log.select(
            self.draft,
            """position > %(position)s AND id IN (
                SELECT change_id FROM workspace.change_item
                WHERE (entity_id = %(id)s
                        OR %(key)s = 'linked' AND (link_source_id = %(id)s OR link_target_id = %(id)s))
                    AND (%(key)s::text IS NULL OR after ? %(key)s))""",
            limit=20,
            position=self.change.position,
            id=culprit,
            key=key,
        )
        cause = next(
            (change for change in later if not (change.undoes or change.undone_by)),
            later[0] if later else None,
        )
        blame = _("The later change: {label}.", label=cause.wording) if cause and cause.readable else None
        refusal = _("This cannot be undone, because {reason}.", reason=reason)
        return UndoConflict(joined([refusal, blame]))
