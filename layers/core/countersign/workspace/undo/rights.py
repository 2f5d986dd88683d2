"""Undoing structure needs the rights that making those writes by hand would need."""

from typing import cast

from countersign.identity.roles import Permission
from countersign.workspace.structure import Automation, Field, Object, Relation, View
from countersign.workspace.undo.reversal import Reversal, require_active
from countersign.workspace.views import layouts


def require_for_structure(undo: Reversal) -> None:
    """Refuse unless the caller could make each of the undo's changes of structure by hand."""
    draft, require = undo.draft, undo.draft.caller.require
    views_follow = any(item.kind in (Field.kind, Relation.kind) for item in undo.items.values())
    for item in undo.items.values():
        match entity := undo.found[item.entity_id]:
            case Object():
                if "deleted" in item.inverse:
                    require("object.create")
                if "active" in item.inverse:
                    require("object.activate")
                if undo.alters(entity, "name", "description"):
                    require("object.update")
                if "layout" in item.inverse:
                    layouts.require_control(draft, entity)
                    require_active(entity)
            case Field():
                if not undo.alters(undo.found[entity.object_id], "deleted"):
                    require("object.update")
                    _require_for_values(undo, entity)
            case Relation():
                require("relation.update")
                _require_for_links(undo, entity)
            case View():
                if views_follow and "deleted" not in item.inverse:
                    continue
                obj = draft.structure.get(Object, entity.object_id)
                if entity.owner_id != draft.caller.id:
                    layouts.require_control(draft, obj)
                if "deleted" not in item.inverse:  # a view can be deleted while its object is off
                    require_active(obj)
            case Automation():
                require("automation.manage")
            case _:  # nobody has a permission that does not exist, so an unforeseen kind is refused
                require(cast(Permission, f"{entity.kind}.manage"))


def _require_for_values(undo: Reversal, field: Field) -> None:
    obj, restored = undo.draft.structure.get(Object, field.object_id), undo.restored[field.id]
    assert isinstance(restored, Field)
    loses_options = {option.id for option in field.options} - {option.id for option in restored.options}
    if undo.alters(field, "type", "currency", "deleted"):
        undo.draft.require_all(obj, "read", "update")
    elif loses_options or (restored.unique and not field.unique):
        undo.draft.require_all(obj, "read")
    require_active(obj)


def _require_for_links(undo: Reversal, relation: Relation) -> None:
    """Require the rights over the relation's links.

    A relation that comes or goes with one of its objects has none, because that object must be empty.
    """
    ends = [undo.draft.structure.get(Object, side.near_id) for side in relation.sides]
    restored = undo.restored[relation.id]
    assert isinstance(restored, Relation)
    if any(undo.alters(obj, "deleted") for obj in ends):
        return
    narrows = any(old.many and not new.many for old, new in zip(relation.sides, restored.sides, strict=True))
    if narrows or undo.alters(relation, "deleted"):
        undo.draft.require_all_links(relation, changing=undo.alters(relation, "deleted"))
    if not any(obj.active for obj in ends):
        require_active(*ends)
