"""Put back the structure that a change wrote, if the workspace stays whole."""

from collections.abc import Iterator
from uuid import UUID

from countersign.messages import _
from countersign.text import caseless
from countersign.workspace import limits, names, storage, views
from countersign.workspace.automations.editing import MAX_AUTOMATIONS
from countersign.workspace.structure import (
    Automation,
    Entity,
    Field,
    Object,
    Relation,
    View,
    every_filter,
)
from countersign.workspace.undo import links
from countersign.workspace.undo.records import fits
from countersign.workspace.undo.reversal import KEYED_BY, Reversal, altered
from countersign.workspace.values import keys, type_of

LIMITS = {
    Object.kind: (limits.MAX_OBJECTS, _("objects in a workspace")),
    Field.kind: (limits.MAX_FIELDS, _("fields in an object")),
    View.kind: (limits.MAX_VIEWS, _("views of an object")),
    Automation.kind: (MAX_AUTOMATIONS, _("automations in a workspace")),
}


def check_untouched(undo: Reversal) -> None:
    """Refuse if structure that the change made, or a key that it edited, is no longer as it left it."""
    for item in undo.items.values():
        entity = undo.found[item.entity_id]
        # In part, an automation's undo could give one person's goal another's rights.
        whole = item.adds or isinstance(entity, Automation)
        if (
            moved := undo.changed_since(entity)
            if whole
            else undo.changed_since(entity, "deleted", *item.after)
        ):
            key = "deleted" if "deleted" in moved else moved[0]
            raise undo.conflict(altered(undo.name(entity), key), entity.id, key)
        if isinstance(entity, Field) and (item.adds or undo.alters(entity, "type", "currency")):
            _check_no_new_values(undo, entity)
        if isinstance(entity, Relation) and item.adds:
            links.check_no_new_links(undo, entity)


def restore(undo: Reversal) -> None:
    """Put the structure back, after the records. Nothing is written until every check has passed."""
    if not undo.items:
        return
    draft, planned = undo.draft, undo.found | undo.restored
    live = [entity for entity in planned.values() if not entity.deleted]
    _check_references(undo, planned, live)
    _check_names(undo, live)
    for entity in undo.restored.values():
        if entity.deleted:
            if isinstance(entity, Object):
                _check_empty(undo, entity)
            continue
        if undo.alters(entity, "deleted"):
            _check_room(entity, live)
        if isinstance(entity, Relation):
            links.check_cardinality(undo, entity)
    for obj, fields in _by_object(undo, *KEYED_BY, "options"):
        _check_values(undo, obj, fields)
    for view in (entity for entity in live if isinstance(entity, View)):
        _check_view(undo, planned, view)

    for entity in undo.restored.values():
        draft.save(entity)
        if isinstance(entity, Field) and entity.deleted:
            keys.delete(draft.tx, entity)
    for obj, fields in _by_object(undo, *KEYED_BY):
        storage.rebuild_keys(draft.tx, obj, *fields)


def _check_no_new_values(undo: Reversal, field: Field) -> None:
    written = undo.draft.tx.value(
        """SELECT record.id FROM workspace.record JOIN (
            SELECT DISTINCT ON (entity_id) entity_id, before -> %(key)s AS as_left
            FROM workspace.change JOIN workspace.change_item item ON item.change_id = change.id
            WHERE change.position > %(position)s AND after ? %(key)s
            ORDER BY entity_id, change.position, item.position) later ON entity_id = record.id
        WHERE NOT deleted AND data ? %(key)s AND data -> %(key)s IS DISTINCT FROM as_left LIMIT 1""",
        key=field.key,
        position=undo.change.position,
    )
    if written:
        raise undo.conflict(
            _("{field} has been given new values", field=undo.name(field)), written, field.key
        )


def _check_references(undo: Reversal, planned: dict[UUID, Entity], live: list[Entity]) -> None:
    for entity in (entity for entity in live if not isinstance(entity, Automation)):  # those pause instead
        for used in (planned[key] for key in sorted(entity.uses & planned.keys())):
            if used.deleted and used.id in undo.items:
                raise undo.conflict(
                    _("{thing} uses {other}", thing=undo.name(entity), other=undo.name(used)), entity.id
                )
            if used.deleted and entity.id in undo.items:
                raise undo.conflict(altered(undo.name(used), "deleted"), used.id, "deleted")


def _claims(entity: Entity) -> Iterator[tuple[object, str]]:
    """Yield each name that it holds, with the scope in which that is unique. Fields and relations share a scope."""
    match entity:
        case Field():
            yield from [(entity.object_id, entity.name), (("slug", entity.object_id), entity.slug)]
        case Relation():
            yield from ((side.near_id, side.name) for side in entity.sides)
        case View():
            yield (entity.kind, entity.object_id, entity.owner_id), entity.name
        case _:
            yield entity.kind, entity.name


def _check_names(undo: Reversal, live: list[Entity]) -> None:
    others = (entity for entity in live if entity.id not in undo.items)
    taken = {(scope, caseless(name)): entity for entity in others for scope, name in _claims(entity)}
    for entity in undo.restored.values():
        for scope, name in () if entity.deleted else _claims(entity):
            if holder := taken.get((scope, caseless(name))):
                raise undo.conflict(_("the name {name} has been taken", name=names.quoted(name)), holder.id)


def _check_room(entity: Entity, live: list[Entity]) -> None:
    if entity.kind in LIMITS:
        siblings = sum(other.kind == entity.kind and _place(other) == _place(entity) for other in live)
        personal = isinstance(entity, View) and entity.owner_id
        limits.check_limit(siblings, *(views.PERSONAL_LIMIT if personal else LIMITS[entity.kind]))


def _place(entity: Entity) -> object:
    """Return what the entity shares with those that count towards the same limit."""
    if isinstance(entity, View):
        return entity.object_id, entity.owner_id
    return entity.object_id if isinstance(entity, Field) else None


def _check_empty(undo: Reversal, obj: Object) -> None:
    sql = "SELECT id FROM workspace.record WHERE object_id = %(id)s AND NOT deleted LIMIT 1"
    if record := undo.draft.tx.value(sql, id=obj.id):
        raise undo.conflict(_("{object} has records", object=undo.name(obj)), record)


def _by_object(undo: Reversal, *keys: str) -> Iterator[tuple[Object, list[Field]]]:
    """Yield the live fields that change back in one of these keys, by object, so that each is scanned once."""
    fields = [
        entity
        for entity in undo.restored.values()
        if isinstance(entity, Field) and undo.alters(entity, *keys)
    ]
    for object_id in dict.fromkeys(field.object_id for field in fields if not field.deleted):
        own = [field for field in fields if field.object_id == object_id and not field.deleted]
        yield undo.draft.structure.get(Object, object_id), own


def _check_values(undo: Reversal, obj: Object, fields: list[Field]) -> None:
    for field in fields:
        if field.unique and not type_of(field).can_identify:
            raise undo.conflict(
                _(
                    "{field} would be a unique {type} field",
                    field=undo.name(field),
                    type=type_of(field).label,
                ),
                field.id,
            )
    seen: set[tuple[UUID, bytes]] = set()
    for batch in storage.scan(undo.draft.tx, obj):
        for field in fields:
            doubtful = undo.alters(field, "type", "options", "deleted")
            for record in (record for record in batch if field.key in record.data):
                stored = record.data[field.key]
                if doubtful and not fits(undo.draft, field, stored):
                    raise undo.conflict(
                        _("a record has a value that {field} would not allow", field=undo.name(field)),
                        record.id,
                    )
                if field.unique:
                    if (value := (field.id, keys.unique_hash(stored))) in seen:
                        raise undo.conflict(
                            _("{field} would be unique, and its values repeat", field=undo.name(field)),
                            record.id,
                        )
                    seen.add(value)


def _check_view(undo: Reversal, planned: dict[UUID, Entity], view: View) -> None:
    """Refuse if a view's filter, grouping or chart would no longer suit its field's type and options."""
    if undo.alters(view, "type", "chart") and (moved := undo.changed_since(view, "type", "chart")):
        raise undo.conflict(altered(undo.name(view), moved[0]), view.id, moved[0])  # each must suit the other
    comes_back = undo.alters(view, "filters", "group_by", "chart", "deleted")
    for field in (planned.get(key) for key in sorted(view.uses)):
        if not isinstance(field, Field):
            continue
        filters = [saved for saved in every_filter(view.filters) if saved.path[-1] == field.key]
        if not (filters or field.key in view.shaped_by):
            continue
        if comes_back and undo.changed_since(field, "type"):
            raise undo.conflict(_("{field} has changed type", field=undo.name(field)), field.id, "type")
        if undo.alters(field, "type") and undo.changed_since(view, "filters", "group_by", "chart", "deleted"):
            raise undo.conflict(
                _("{view} uses {field} as it is now", view=undo.name(view), field=undo.name(field)), view.id
            )
        named = {
            value
            for saved in filters
            for value in (saved.value if isinstance(saved.value, list) else [saved.value])
        }
        if type_of(field).has_options and named - {None, *(option.id for option in field.options)}:
            what = _(
                "{view} would filter on an option that {field} lacks",
                view=undo.name(view),
                field=undo.name(field),
            )
            if comes_back or undo.alters(field, "options"):
                raise undo.conflict(what, field.id if comes_back else view.id)
