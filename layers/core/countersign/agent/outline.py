"""The workspace's structure in a few lines, so that a model need not ask for it before it acts.

Every name is a JSON string, which tells it from its type and keeps it from posing as an instruction.
"""

import json
from typing import Any

from countersign.settings import settings
from countersign.text import fold_name
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Field, Object

MAX_BYTES = 2500
MAX_OPTIONS = 20
MAX_NAMES = 20

INCOMPLETE = "For the fields of any other object, call get_object_fields."


def quote(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def of_workspace(workspace: Workspace, message: str, in_focus: list[Object]) -> list[str]:
    """Where not every object fits, those in focus or named in the message come first."""
    objects = workspace.objects()
    named = [obj for obj in objects if fold_name(obj.name).removesuffix("s") in fold_name(message)]
    described = _within_budget(workspace, list(dict.fromkeys([*in_focus, *named, *objects])))
    lines = [
        f"Objects: {quote([obj.name for obj in objects])}"
        if len(objects) <= settings().max_listed_objects
        else "There are too many objects to name here: call list_objects."
    ]
    lines += [line for obj in objects for line in described.get(obj, [])]
    if len(described) < len(objects):
        lines.append(INCOMPLETE)
    off = [obj.name for obj in workspace.objects(inactive=True) if not obj.active]
    return lines + _listed("Objects that are turned off", off)


def _within_budget(workspace: Workspace, objects: list[Object]) -> dict[Object, list[str]]:
    described, left = {}, MAX_BYTES
    for obj in objects[: settings().max_listed_objects]:
        lines = _of_object(workspace, obj)
        if (size := len("\n".join(lines).encode())) <= left:
            described[obj], left = lines, left - size
    return described


def _of_object(workspace: Workspace, obj: Object) -> list[str]:
    fields, sides = workspace.fields(obj, inactive=True), workspace.sides(obj, inactive=True)
    on = [side for side in sides if side.relation.active and workspace.far_object(side).active]
    columns = {field.name: _kind(workspace, field) for field in fields if field.active} | {
        side.name: f"link to {'many' if side.many else 'one'} of {workspace.far_object(side).name}"
        + ", required" * side.required
        for side in on
    }
    off = [field.name for field in fields if not field.active]
    off += [side.name for side in sides if not side.relation.active]
    name = quote(obj.name)
    return [
        f"Fields of {name}: {quote(columns)}",
        *_listed(f"Turned off in {name}", off),
        *_listed(f"Views of {name}", [view.name for view in workspace.views(obj)]),
    ]


def _kind(workspace: Workspace, field: Field) -> str | list[str] | dict[str, list[str]]:
    """A plain select is just its options."""
    foreign = (
        [field.currency] if field.currency and field.currency != workspace.caller.tenant.currency else []
    )
    flags = {
        "required": field.required,
        "unique": field.unique,
        "sometimes required": bool(field.required_when),
        "has a default": bool(field.default),
        "computed" if field.computed else "read-only": not workspace.may_write_field(field),
    }
    kind = ", ".join([field.type, *foreign, *(flag for flag, on in flags.items() if on)])
    if not field.options:
        return kind
    options = _first([option.name for option in field.options], MAX_OPTIONS)
    return options if kind == "select" else {kind: options}


def _listed(heading: str, names: list[str]) -> list[str]:
    return [f"{heading}: {quote(_first(names, MAX_NAMES))}"] if names else []


def _first(names: list[str], most: int) -> list[str]:
    return names[:most] + ["…"] * (len(names) > most)
