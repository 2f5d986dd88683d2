"""Put back the records that a change wrote, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from countersign.errors import Conflict
from countersign.identity.roles import Verb
from countersign.messages import _
from countersign.workspace import names, storage
from countersign.workspace.concurrency import progress
from countersign.workspace.constraints import Constraints
from countersign.workspace.drafts import Draft, Item, State
from countersign.workspace.history import log
from countersign.workspace.storage import DuplicateValue, Record, linked_records, sizes
from countersign.workspace.structure import Field, Object
from countersign.workspace.undo import links
from countersign.workspace.undo.reversal import KEYED_BY, Reversal, altered, require_active
from countersign.workspace.values import TYPES, keys, type_of

Writes = list[tuple[Record | None, Record]]


def restore(undo: Reversal) -> None:
    """Put back every record that the change wrote."""
    draft, done = undo.draft, 0
    total = draft.tx.value(
        "SELECT count(*) FROM workspace.change_item WHERE change_id = %(id)s AND kind = 'record'",
        id=undo.change.id,
    )
    if not total:
        return
    progress.report(0, total)
    restorer = _Restorer(undo)
    for batch in _batches(undo):
        found = storage.locate(draft, [item.entity_id for item in batch])
        as_left = undo.as_left([item.entity_id for item in batch if item.adds or item.removes])
        writes: dict[UUID, Writes] = defaultdict(list)
        for item in batch:
            obj, record = found[item.entity_id]
            if restored := restorer.plan(obj, record, item, as_left.get(record.id, {})):
                writes[obj.id].append((record, restored))
        for object_id, planned in writes.items():
            restorer.store(draft.structure.get(Object, object_id), planned)
        done += len(batch)
        progress.report(done, total)
    draft.deleted_records += restorer.blanked > 1  # as clearing a field in bulk counts


def _batches(undo: Reversal) -> Iterator[list[Item]]:
    """Yield the change's items in batches by the records' sizes, since a small change may be to a large record."""
    for items in log.items(undo.draft.tx, undo.change, ["record"]):
        by_id = {item.entity_id: item for item in items}
        measured = sizes.of_records(undo.draft.tx, by_id)
        yield from ([by_id[key] for key in batch] for batch in sizes.in_batches(by_id, measured.__getitem__))


def fits(draft: Draft, field: Field, stored: Any) -> bool:
    """Return whether the field could have stored this."""
    return type_of(field).could_hold(field, stored, draft.conventions)


class _Restorer:
    def __init__(self, undo: Reversal) -> None:
        self.undo = undo
        self.draft = undo.draft
        self.blanked = 0
        self.linked = links.linked_since(undo)
        fields = [entity for entity in (undo.found | undo.restored).values() if isinstance(entity, Field)]
        self.fields = {field.key: field for field in fields}
        self.retyped = {field.key for field in fields if undo.changed_since(field, "type", "currency")}
        self.now_required = {
            field.key for field in fields if field.required and undo.changed_since(field, "required")
        }
        # A value that was out of its range before the change may come back.
        self.constraints = Constraints(
            self.draft,
            [
                field if undo.changed_since(field, "min", "max") else field.changed(min=None, max=None)
                for field in fields
                if not field.deleted
            ],
        )
        self.reshaped = {field.key for field in fields if field.id in undo.items}
        self.unkeyed = {field.id for field in fields if undo.alters(field, *KEYED_BY) and not field.deleted}

    def plan(self, obj: Object, record: Record, item: Item, as_left: State) -> Record | None:
        """Return the record as it will be, or None if it stays as it is."""
        if record.id in self.undo.erased:
            return None
        # Values that were rewritten because their field changed follow it back, in deleted records too.
        follows_field = self.reshaped.issuperset(item.inverse)
        if follows_field:
            self.draft.require_all(obj, "read", "update")
        else:
            verb: Verb = "delete" if item.adds else "create" if item.removes else "update"
            self.draft.require(verb, obj, record.owner_id)
            self.draft.require_writable(item.inverse)
            require_active(obj)
        if obj.deleted and obj.id not in self.undo.items:
            raise self.undo.conflict(altered(self.undo.name(obj), "deleted"), obj.id, "deleted")
        if record.id in self.undo.spared:
            return None
        if obstacle := self._obstacle(record, item, as_left, follows_field=follows_field):
            if not self.undo.keeps_edited:
                raise self.undo.conflict(self._explain(obj, record, obstacle), record.id, obstacle)
            if not record.deleted:
                self.undo.kept.add(record.id)
            return None
        restored = record.with_state(item.inverse)
        if item.adds or item.removes:
            self.undo.deleted_or_restored.add(record.id)
        if not (item.adds or follows_field):
            self._check_values(restored, item, as_left)
            self._check_editable(restored, item)
            for field, fault in self.constraints.faults(record.data, restored.data):
                if field.object_id == obj.id:
                    raise fault
            self.blanked += not item.removes and None in item.inverse.values()
        return restored

    def store(self, obj: Object, writes: Writes) -> None:
        try:
            storage.store(self.draft, obj, writes, self.unkeyed)
        except DuplicateValue as duplicate:
            field, record = duplicate.field, writes[duplicate.index][1]
            holder = self.draft.tx.value(
                """SELECT id FROM workspace.record WHERE object_id = %(object)s AND number = (
                    SELECT number FROM workspace.record_key WHERE field_id = %(field)s AND unique_hash = %(hash)s)""",
                object=obj.id,
                field=field.id,
                hash=keys.unique_hash(record.data[field.key]),
            )
            reason = _(
                "{field} must be unique, and another record has {value}",
                field=field.name,
                value=duplicate.value,
            )
            raise self.undo.conflict(reason, holder or field.id, field.key) from None

    def _obstacle(self, record: Record, item: Item, as_left: State, *, follows_field: bool) -> str | None:
        """Return the key of the record's state that is no longer as the change left it, or "linked", or None."""
        if record.deleted and not (item.removes or follows_field):
            return "deleted"
        state = record.state
        for key, value in (as_left if item.adds else item.after).items():
            if state.get(key) != value:
                return key
        return "linked" if item.adds and record.id in self.linked else None

    def _explain(self, obj: Object, record: Record, obstacle: str) -> str:
        """Return a message that says what has happened to the record since the change."""
        name = self._name(obj, record)
        if obstacle == "linked":
            return _("{record} has been linked", record=name)
        if obstacle in self.fields and not self.draft.may_see_field(self.fields[obstacle]):
            return _("{record} has been changed", record=name)
        if obstacle in self.fields:
            return _(
                "{thing} has had its {property} changed", thing=name, property=self.fields[obstacle].name
            )
        return altered(name, obstacle)

    def _check_editable(self, restored: Record, item: Item) -> None:
        if not self.undo.of_merge:
            require_active(*(self.fields[key] for key in item.inverse if key in self.fields))
        if "owner" in item.inverse and (owner := self.draft.members[restored.owner_id]).status != "active":
            raise Conflict(
                "inactive", _("{member} is suspended, and cannot be given records.", member=owner.name)
            )

    def _check_values(self, restored: Record, item: Item, as_left: State) -> None:
        for key in restored.data if item.removes else item.inverse:
            field, stored = self.fields.get(key), restored.data.get(key)
            if field is None or (field.deleted and (item.removes or key in self.reshaped)):
                continue
            name = self.undo.name(field)
            if field.deleted:
                what, cause = altered(name, "deleted"), "deleted"
            elif stored is None:
                if key not in self.now_required:
                    continue
                what, cause = _("{field} has become required", field=name), "required"
            elif key in self.retyped and not (item.removes and self._carries(field, stored, as_left)):
                what, cause = _("{field} has changed type", field=name), None
            elif type_of(field).has_options and not fits(self.draft, field, stored):
                what, cause = _("{field} has lost the option that would come back", field=name), "options"
            else:
                continue
            raise self.undo.conflict(what, field.id, cause)

    def _carries(self, field: Field, stored: Any, as_left: State) -> bool:
        """Return whether a deleted record's value suits its field's new type. An option's id would pass for text."""
        former = TYPES.get(self.undo.left(field).get("type") or "")
        was_choice = former is not None and former.has_options and field.key not in as_left
        return fits(self.draft, field, stored) and (type_of(field).has_options or not was_choice)

    def _name(self, obj: Object, record: Record) -> str:
        if not self.draft.readable(obj, [record]):
            return _("a record")
        return (
            record.reference if obj.deleted else names.quoted(linked_records.title(self.draft, obj, record))
        )
