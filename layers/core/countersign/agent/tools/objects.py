from pydantic import BaseModel

from countersign.agent.tooling import Changed, read_tool, write_tool
from countersign.messages import _
from countersign.text import fold_name
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments, Description, Name
from countersign.workspace.schema import objects
from countersign.workspace.schema.objects import ObjectSpec
from countersign.workspace.structure import Object


class ListObjects(Arguments):
    field: str | None = None
    """Only those that have a field with this in its name, even one that is turned off."""


class ObjectSummary(BaseModel):
    name: str
    description: str | None
    active: bool
    matching_fields: list[str]
    inactive_fields: list[str]


class ObjectList(BaseModel):
    objects: list[ObjectSummary]


@read_tool(needs="member")
def list_objects(workspace: Workspace, args: ListObjects) -> ObjectList:
    """List the objects that the user may read, with what is turned off. It also finds a field by its name."""
    found = [_summary(workspace, obj, args.field) for obj in workspace.objects(inactive=True)]
    return ObjectList(objects=[summary for summary in found if summary.matching_fields or not args.field])


def _summary(workspace: Workspace, obj: Object, wanted: str | None) -> ObjectSummary:
    fields = workspace.fields(obj, inactive=True)
    return ObjectSummary(
        **dict(obj),
        matching_fields=[
            field.name for field in fields if wanted and fold_name(wanted) in fold_name(field.name)
        ],
        inactive_fields=[field.name for field in fields if not field.active],
    )


@write_tool("create", needs="object.create", shows=("object", "field"))
def create_object(draft: Draft, args: ObjectSpec) -> Changed:
    """Create a new object, which is a table for a new kind of record, with its fields."""
    objects.create(draft, args)
    return Changed(change=draft.change)


class UpdateObject(Arguments):
    object: str
    name: Name | None = None
    description: Description | None = None
    """Empty text removes it."""


@write_tool("update", needs="object.update", restructures=True, shows=("object",))
def update_object(draft: Draft, args: UpdateObject) -> Changed:
    """Rename an object or change its description."""
    obj = draft.object(args.object, inactive=True)
    description = obj.description if args.description is None else args.description.strip() or None
    objects.update(draft, obj, obj.changed(name=args.name or obj.name, description=description))
    draft.describe(obj, _("Change the object {object}", object=obj.name))
    return Changed(change=draft.change)


class ToggleObjectStatus(Arguments):
    object: str
    active: bool


@write_tool("update", needs="object.activate", restructures=True, shows=("object",))
def toggle_object_status(draft: Draft, args: ToggleObjectStatus) -> Changed:
    """Turn an object off or on again. Its records are kept. Objects cannot be deleted."""
    obj = draft.object(args.object, inactive=True)
    objects.set_active(draft, obj, args.active)
    if args.active:
        draft.describe(obj, _("Turn on the object {object}", object=obj.name))
    else:
        draft.describe(obj, _("Turn off the object {object}", object=obj.name))
    return Changed(change=draft.change)
