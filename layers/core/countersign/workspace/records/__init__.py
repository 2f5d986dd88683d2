"""Show, create, update, link and delete one record, within the caller's rights."""

from dataclasses import replace
from typing import Any

from countersign.errors import Conflict, Forbidden, Invalid
from countersign.identity.members import Member
from countersign.messages import _, listed
from countersign.workspace import formulas, lookup, names, storage, values
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.records import defaults, duplicates, edit_conflicts, link_edits
from countersign.workspace.records.link_edits import Edit
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.system_fields import system_field


def shown_values(workspace: Workspace, fields: list[Field], record: Record) -> dict[str, Any]:
    """Return the record's values for these fields as people see them, by field name."""
    return {
        field.name: values.show(field, record.data.get(field.key), workspace.conventions) for field in fields
    }


def split(draft: Draft, obj: Object, given: dict[str, Any]) -> tuple[dict[str, Any], list[Edit]]:
    """Split `values` into the entries that name fields, and the edits that those naming relations ask for."""
    own, edits = {}, {}
    for name, value in given.items():
        column = column_named(draft, obj, name)
        if isinstance(column, Field):
            own[name] = value
        elif column.key in edits:
            raise Invalid("invalid_value", _("{field} is given twice.", field=column.name), field=column.name)
        else:
            edits[column.key] = Edit.setting(column, value)
    # The same writes, whatever order the keys of a card's stored arguments come back in.
    return own, [edits[key] for key in sorted(edits)]


def parse_values(draft: Draft, obj: Object, given: dict[str, Any]) -> dict[str, Any]:
    """Return the stored values by field key, with None for one that is to be cleared."""
    parsed: dict[str, Any] = {}
    for name, value in given.items():
        field = draft.field(obj, name)
        refuse_computed(field)
        if field.key in parsed:
            raise Invalid("invalid_value", _("{field} is given twice.", field=field.name), field=field.name)
        parsed[field.key] = values.parse(field, value, draft.conventions)
        draft.depend_on(field.id, field.type, field.currency)
    return parsed


def refuse_computed(field: Field) -> None:
    if field.computed:
        message = _("{field} is computed, so it cannot be set.", field=field.name)
        raise Invalid("invalid_value", message, field=field.name)


def check_required(fields: list[Field], data: dict[str, Any]) -> None:
    """Refuse data that lacks a value for any of these fields that is required."""
    if missing := [field.name for field in fields if field.required and data.get(field.key) is None]:
        message = _("A value is required for: {fields}.", fields=listed(missing))
        raise Invalid("required_value", message, fields=missing)


def required_of_new(workspace: Workspace, obj: Object) -> list[Field]:
    """Return the fields that a new record needs. If the caller may not fill in one, refuse without naming it."""
    required = [field for field in workspace.structure.all_fields(obj) if field.required]
    if not all(field.default or workspace.may_write_field(field) for field in required):
        message = _(
            "Your role cannot create records of {object}, because it may not fill in a required field.",
            object=obj.name,
        )
        raise Forbidden("forbidden", message)
    return required


def new_owner(workspace: Workspace, name: str) -> Member:
    """Find a member who can be given records."""
    owner = workspace.member(name)
    if owner.status != "active":
        raise Conflict(
            "inactive", _("{member} is suspended, and cannot be given records.", member=owner.name)
        )
    return owner


def create(draft: Draft, obj: Object, given: dict[str, Any], owner_name: str | None = None) -> Record:
    """Create a record, with its links, from values by name. It is the caller's unless an owner is named."""
    owner = new_owner(draft, owner_name) if owner_name else None
    owner_id = owner.id if owner else draft.caller.id
    draft.require("create", obj, owner_id)
    own, edits = split(draft, obj, given)
    new = Record(draft.new_id("record"), {}, owner_id).with_state(
        defaults.for_new_records(draft, obj) | parse_values(draft, obj, own)
    )
    check_required(required_of_new(draft, obj), new.data)
    if not new.data:
        raise Invalid("required_value", _("A record needs a value in at least one field."))
    _lock_ends(draft, obj, [], edits)
    warn_of_duplicates = duplicates.warning_later(draft, obj, new.data)
    [stored] = storage.edit(draft, obj, [(None, new)])
    warn_of_duplicates()
    show_difference(draft, obj, None, stored)
    draft.show(_("Owner"), None, owner and owner.name)
    for edit in edits:
        link_edits.apply(draft, obj, stored, edit)
    if draft.title_field(obj).key in new.data:
        title = names.quoted(linked_records.title(draft, obj, stored))
        draft.describe(obj, _("Create {record} in {object}", record=title, object=obj.name))
    else:
        draft.describe(obj, _("Create a record in {object}", object=obj.name))
    return stored


def update(
    draft: Draft, obj: Object, name: str, given: dict[str, Any], expected: dict[str, Any] | None = None
) -> None:
    """Change a record's values and links. With `expected`, refuse if it no longer holds those values."""
    own, edits = split(draft, obj, given)
    seen = [(column_named(draft, obj, column), value) for column, value in (expected or {}).items()]
    record = _to_update(draft, obj, name, edits)
    edit_conflicts.check(draft, record, seen)
    label = lookup.label(draft, obj, record)
    new = record.with_state(parse_values(draft, obj, own))
    # Only what this edit clears: an old record may lack a value that became required later.
    check_required([field for field in draft.fields(obj) if field.key in record.data], new.data)
    [new] = storage.edit(draft, obj, [(record, new)]) or [record]
    show_difference(draft, obj, record, new)
    for edit in edits:
        link_edits.apply(draft, obj, new, edit)
    draft.describe(obj, _("Update {record} in {object}", record=label, object=obj.name))


def link(draft: Draft, obj: Object, name: str, edit: Edit) -> None:
    """Add or remove links of one record."""
    if not (edit.add or edit.remove):
        raise Invalid("invalid_arguments", _("Say which records to link or unlink.")).advising(
            "Give add, remove or both."
        )
    record = _to_update(draft, obj, name, [edit])
    link_edits.apply(draft, obj, record, edit)
    label, relation = lookup.label(draft, obj, record), edit.side.name
    draft.describe(
        obj, _("Change {relation} of {record} in {object}", relation=relation, record=label, object=obj.name)
    )


def delete(draft: Draft, obj: Object, name: str) -> None:
    """Delete a record and its links."""
    record = lookup.target(draft, obj, name)
    draft.require("delete", obj, record.owner_id)
    label = lookup.label(draft, obj, record)
    counts = [
        (side.name, linked_records.count(draft, side, record.id)) for side in draft.sides(obj, inactive=True)
    ]
    if lost := listed(f"{relation}: {count:,}" for relation, count in counts if count):
        draft.warn(_("Its links go with it ({links}). The linked records stay.", links=lost))
    storage.edit(draft, obj, [(record, replace(record, deleted=True))])
    show_difference(draft, obj, record, None)
    draft.describe(obj, _("Delete {record} from {object}", record=label, object=obj.name))


def column_named(draft: Draft, obj: Object, name: str) -> Field | Side:
    fields, sides = draft.fields(obj, inactive=True), draft.sides(obj, inactive=True)
    columns: list[Field | Side] = [*fields, *sides]
    if not names.matching(name, columns):
        if any(field.slug == name for field in fields):
            return draft.field(obj, name)
        if system := system_field(name):
            message = _("{field} cannot be set like the record's own fields.", field=system.name)
            writer = "the system" if system.written_by == "system" else system.written_by
            raise Invalid("invalid_value", message, field=system.name).advising(
                f"{system.name} is set by {writer}, not through values."
            )
    found = names.find("field", name, columns)
    return draft.field(obj, name) if isinstance(found, Field) else draft.side(obj, found.name)


def _to_update(draft: Draft, obj: Object, name: str, edits: list[Edit]) -> Record:
    _lock_ends(draft, obj, [name], edits)
    record = lookup.target(draft, obj, name)
    draft.require("update", obj, record.owner_id)
    return record


def _lock_ends(draft: Draft, obj: Object, near: list[str], edits: list[Edit]) -> None:
    """Lock both ends of each link, which is what keeps cardinality when writers race."""
    if edits:
        near_ids = [lookup.pinned(draft, obj, name) for name in near]
        lookup.lock_in_order(
            draft, [*near_ids, *(far_id for edit in edits for far_id in edit.far_ids(draft))]
        )


def show_difference(draft: Draft, obj: Object, old: Record | None, new: Record | None) -> None:
    """A value that is computed from other records is left out, or each edit of one would spoil the card."""
    fields = draft.fields(obj)
    local = formulas.local_programs(draft.structure, fields)
    fields = [field for field in fields if not field.computed or field in local]
    before, after = (shown_values(draft, fields, record) if record else {} for record in (old, new))
    for field in fields:
        draft.show(field.name, before.get(field.name), after.get(field.name), field.currency)
