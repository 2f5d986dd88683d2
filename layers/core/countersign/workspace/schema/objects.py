"""Create an object, rename it and turn it off."""

from typing import Annotated

from annotated_types import Len

from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FIELDS, MAX_OBJECTS, check_limit
from countersign.workspace.names import Arguments, Description, Name
from countersign.workspace.schema import analysis, dependents, fields
from countersign.workspace.schema.fields import FieldSpec
from countersign.workspace.structure import Object


class ObjectSpec(Arguments):
    name: Name
    description: Description | None = None
    fields: Annotated[list[FieldSpec], Len(1, MAX_FIELDS)]
    """The first is the title."""


def create(draft: Draft, spec: ObjectSpec) -> Object:
    draft.caller.require("object.create")
    existing = draft.structure.live(Object)
    check_limit(len(existing) + 1, MAX_OBJECTS, _("objects in a workspace"))
    names.check_free("object", spec.name, existing)
    object_id = draft.new_id("object", spec.name)
    slug = str(10**11 + object_id.int % (9 * 10**11))
    obj = draft.save(Object(id=object_id, name=spec.name, slug=slug, description=spec.description))
    for field in spec.fields:
        fields.add(draft, obj, field)
    draft.describe(obj, _("Create the object {object}", object=obj.name))
    return obj


def update(draft: Draft, old: Object, new: Object) -> None:
    names.check_free("object", new.name, [obj for obj in draft.structure.live(Object) if obj.id != old.id])
    draft.show(_("Name"), old.name, new.name)
    draft.show(_("Description"), old.description, new.description)
    draft.save(new)


def set_active(draft: Draft, obj: Object, active: bool) -> None:
    if active == obj.active:
        return
    draft.show(_("Active"), obj.active, active)
    draft.save(obj.changed(active=active))
    records = sum(analysis.counts(draft, draft.title_field(obj)))
    draft.preview.affected_records = records
    if active:
        return
    draft.warn(
        _(
            "Its records ({count:,}), relations and views are kept, but hidden until it is turned on again.",
            count=records,
        )
    )
    leading_here = [side.key for near in draft.structure.sides(obj) for side in near.relation.sides]
    using = dependents.views_using(draft.structure, leading_here)
    if elsewhere := [view for view in using if view.object_id != obj.id]:
        views = draft.listing(elsewhere)
        draft.warn(_("These views of other objects use a relation to it: {views}.", views=views))
