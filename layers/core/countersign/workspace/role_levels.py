"""A role's levels on objects and fields: by name as an admin gives them, and by id as they are stored.

A level outlasts its object or field, so that one which undo brings back stays hidden from the same roles.
"""

from typing import TypeVar
from uuid import UUID

from countersign.errors import Invalid
from countersign.identity.roles import FieldLevel
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.structure import Field, Object, Structure

T = TypeVar("T")
ByName = dict[str, dict[str, FieldLevel]]
ById = dict[UUID, FieldLevel]


def by_object_id(structure: Structure, given: dict[str, T]) -> dict[UUID, T]:
    """Key the levels by object id. A slug also finds a deleted object."""
    by_slug = {obj.slug: obj for obj in structure.by_id.values() if isinstance(obj, Object)}
    found: dict[UUID, T] = {}
    for name, levels in given.items():
        _add(found, by_slug.get(name) or names.find("object", name, structure.live(Object)), levels)
    return found


def by_field_id(structure: Structure, given: ByName) -> ById:
    """Key the levels by field id. A title cannot be hidden, because it names its record everywhere."""
    found: ById = {}
    for object_id, levels in by_object_id(structure, given).items():
        fields = structure.all_fields(structure.get(Object, object_id), inactive=True)
        for name, level in levels.items():
            field = names.find("field", name, fields)
            if level == "none" and field == fields[0]:
                message = _("{field} is the title, so it cannot be hidden.", field=field.name)
                raise Invalid("invalid_request", message, field=field.name)
            _add(found, field, level)
    return found


def replaced(structure: Structure, old: ById, given: ByName | None) -> ById:
    """Return the given levels, with the old ones of deleted fields. If none are given, all the old ones stay."""
    if given is None:
        return old
    of_deleted = {key: level for key, level in old.items() if structure.get(Field, key).deleted}
    return of_deleted | by_field_id(structure, given)


def by_field_name(structure: Structure, stored: ById) -> ByName:
    """Return the levels of live fields that are below write, by their object's slug and their name."""
    named: ByName = {}
    for field in structure.live(Field):
        if (level := stored.get(field.id, "write")) != "write":
            named.setdefault(structure.get(Object, field.object_id).slug, {})[field.name] = level
    return named


def _add(found: dict[UUID, T], entity: Object | Field, levels: T) -> None:
    if entity.id in found:
        raise Invalid("invalid_request", _("{field} is given twice.", field=entity.name))
    found[entity.id] = levels
