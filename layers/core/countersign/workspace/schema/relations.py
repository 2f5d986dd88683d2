"""Create, change and delete a relation between two objects. None of it touches a record."""

from collections.abc import Sequence
from itertools import chain, count

from countersign.errors import Conflict
from countersign.messages import _
from countersign.text import caseless, shorten
from countersign.workspace import links, names, storage
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_NAME, MAX_RELATIONS, check_limit
from countersign.workspace.names import Arguments, Name
from countersign.workspace.records import required_links
from countersign.workspace.schema import dependents
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import Cardinality, Field, Object, Relation, Side

MAX_NAMED = 20

_REVERSED: dict[Cardinality, Cardinality] = {"one_to_many": "many_to_one", "many_to_one": "one_to_many"}
CARDINALITY_WORDS: dict[Cardinality, str] = {
    "one_to_one": _("one to one"),
    "one_to_many": _("one to many"),
    "many_to_one": _("many to one"),
    "many_to_many": _("many to many"),
}


class RelationSpec(Arguments):
    source_object: str
    target_object: str
    cardinality: Cardinality
    """many_to_one: each source record has one target, and a target has many sources."""
    name: Name | None = None
    """What the source calls it. The target's name by default."""
    inverse_name: Name | None = None
    """What the target calls it. The source's name by default."""
    passes_access: bool = False
    """Whoever reads the one record may read its many."""
    required: bool = False
    """Each source record needs a link."""


def oriented(side: Side, cardinality: Cardinality) -> Cardinality:
    """Turns a cardinality as stored into the one that this side reads, and back."""
    return cardinality if side.forward else _REVERSED.get(cardinality, cardinality)


def create(draft: Draft, spec: RelationSpec) -> Relation:
    source, target = draft.object(spec.source_object), draft.object(spec.target_object)
    for obj in (source, target):
        existing = {side.relation.id for side in draft.structure.sides(obj)}
        check_limit(len(existing) + 1, MAX_RELATIONS, _("relations of an object"))
    to_itself = source.id == target.id
    name = spec.name or _default_name(draft, source, target, spec.inverse_name if to_itself else None)
    relation = Relation(
        id=draft.new_id("relation", source.id, name),
        name=name,
        inverse_name=spec.inverse_name or _default_name(draft, target, source, name if to_itself else None),
        source_id=source.id,
        target_id=target.id,
        cardinality=spec.cardinality,
        passes_access=spec.passes_access,
        required=spec.required,
    )
    check_names(draft, relation)
    for side in relation.sides:
        draft.show(_heading(draft, side), None, _summary(draft, side))
    _show_passing(draft, None, relation)
    _show_required(draft, False, relation.sides[0])
    draft.describe(source, _("Relate {source} to {target}", source=source.name, target=target.name))
    return draft.save(relation)


def update(
    draft: Draft,
    side: Side,
    name: str | None,
    inverse_name: str | None,
    cardinality: Cardinality | None,
    passes_access: bool | None = None,
    required: bool | None = None,
) -> None:
    """Change the relation's names, cardinality or passing of access. The arguments are as this side reads them."""
    near_name, far_name = name or side.name, inverse_name or side.opposite.name
    relation = side.relation.changed(
        name=near_name if side.forward else far_name,
        inverse_name=far_name if side.forward else near_name,
        cardinality=oriented(side, cardinality) if cardinality else side.relation.cardinality,
        passes_access=side.relation.passes_access if passes_access is None else passes_access,
        **{
            "required" if side.forward else "inverse_required": side.required
            if required is None
            else required
        },
    )
    check_names(draft, relation)
    for old, new in zip(side.relation.sides, relation.sides, strict=True):
        if old.many and not new.many:
            _refuse_several_links(draft, old)
    changed = Side(relation, side.forward)
    draft.show(_("Name"), side.name, near_name)
    draft.show(_("Inverse name"), side.opposite.name, far_name)
    draft.show(_("Cardinality"), _cardinality(side), _cardinality(changed))
    _show_passing(draft, side.relation, relation)
    _show_required(draft, side.required, changed)
    draft.save(relation)
    obj = draft.structure.get(Object, side.near_id)
    draft.describe(obj, _("Change the relation {relation} of {object}", relation=side.name, object=obj.name))


def set_active(draft: Draft, side: Side, *, active: bool) -> None:
    views = dependents.views_using(draft.structure, _refs(side))
    if views and side.relation.active and not active:
        using = draft.listing(views)
        draft.warn(_("These views use it: {views}.", views=using))
    draft.show(_("Active"), side.relation.active, active)
    _show_passing(draft, side.relation, draft.save(side.relation.changed(active=active)))
    obj = draft.structure.get(Object, side.near_id)
    if active:
        draft.describe(
            obj, _("Turn on the relation {relation} of {object}", relation=side.name, object=obj.name)
        )
    else:
        draft.describe(
            obj, _("Turn off the relation {relation} of {object}", relation=side.name, object=obj.name)
        )


def delete(draft: Draft, side: Side) -> None:
    """Delete the relation. Its links stay stored under its id, unseen, so that undo can bring them back."""
    draft.require_all_links(side.relation, changing=True)
    total, draft.preview.affected_records = linked_records.extent(draft, side)
    draft.depend_on(links.checksum(draft.tx, side.relation))
    if total:
        draft.warn(_("Links that go with it: {count:,}. No record is deleted.", count=total))
    for end in (side, side.opposite):
        draft.show(_heading(draft, end), _summary(draft, end), None)
    dependents.forget(draft, _refs(side))
    _show_passing(draft, side.relation, draft.save(side.relation.changed(deleted=True)))
    obj = draft.structure.get(Object, side.near_id)
    draft.describe(obj, _("Delete the relation {relation} of {object}", relation=side.name, object=obj.name))


def check_names(draft: Draft, relation: Relation) -> None:
    """Refuse a name that a field or another relation has, because both are keys of a record's values."""
    for side in relation.sides:
        neighbours = _columns(draft, draft.structure.get(Object, side.near_id))
        others = [
            column for column in neighbours if isinstance(column, Field) or column.relation.id != relation.id
        ]
        twin = [side.opposite] if side.near_id == side.far_id else []
        names.check_free("field or relation", side.name, [*others, *twin])


def _columns(draft: Draft, obj: Object) -> Sequence[Field | Side]:
    return [*draft.structure.all_fields(obj, inactive=True), *draft.structure.sides(obj)]


def _default_name(draft: Draft, near: Object, far: Object, reserved: str | None) -> str:
    taken = {caseless(name) for name in [reserved or "", *(column.name for column in _columns(draft, near))]}
    numbered = (f"{shorten(far.name, MAX_NAME - 4)} {number}" for number in count(2))
    return next(name for name in chain([far.name], numbered) if caseless(name) not in taken)


def _refuse_several_links(draft: Draft, side: Side) -> None:
    draft.require_all_links(side.relation, changing=False)
    if crowded := links.crowded(draft.tx, side):
        obj = draft.structure.get(Object, side.near_id)
        records = storage.load(draft.tx, obj, crowded, brief=True)
        which = names.listing([linked_records.mention(draft, obj, record) for record in records], MAX_NAMED)
        raise Conflict(
            "cardinality",
            _(
                "Some records of {object} have more than one {relation}: {records}. Remove the extra links first.",
                object=obj.name,
                relation=side.name,
                records=which,
            ),
        )


def _show_required(draft: Draft, was_required: bool, side: Side) -> None:
    draft.show(_("Required"), was_required, side.required)
    if side.required and not was_required and (empty := required_links.count_unlinked(draft, side)):
        draft.warn(
            _(
                "Records with no {field}: {count:,}. They stay as they are; new records will need one.",
                field=side.name,
                count=empty,
            )
        )


def _show_passing(draft: Draft, old: Relation | None, new: Relation) -> None:
    def words(relation: Relation | None) -> str | None:
        if not (relation and (side := relation.passing)):
            return None
        return _(
            "Whoever may read a record of {parent} may read its records of {child}",
            parent=draft.far_object(side).name,
            child=draft.structure.get(Object, side.near_id).name,
        )

    draft.show(_("Access"), words(old), words(new))


def _refs(side: Side) -> list[str]:
    return [end.key for end in side.relation.sides]


def _cardinality(side: Side) -> str:
    return CARDINALITY_WORDS[oriented(side, side.relation.cardinality)]


def _heading(draft: Draft, side: Side) -> str:
    return f"{draft.structure.get(Object, side.near_id).name}: {side.name}"


def _summary(draft: Draft, side: Side) -> str:
    far = draft.far_object(side).name
    if side.many:
        return _("many records of {object}", object=far)
    return _("one record of {object}", object=far)
