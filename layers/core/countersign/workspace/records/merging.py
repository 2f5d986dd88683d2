"""Merge duplicates into one record, which takes the values that it lacks and their links."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from countersign.errors import Forbidden, Invalid
from countersign.messages import _, ngettext
from countersign.workspace import links, lookup, records, storage, values
from countersign.workspace.drafts import Draft, Item, State
from countersign.workspace.records import link_edits
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.values import type_of


def merge(draft: Draft, obj: Object, keep: str, others: list[str], given: dict[str, Any]) -> Record:
    """`given` values win, then the kept record's, and then those of the others in their order."""
    kept, merged = _hold(draft, obj, keep, others)
    own, edits = records.split(draft, obj, given)
    new = kept.with_state(_inherited(draft, obj, kept, merged) | records.parse_values(draft, obj, own))
    records.check_required([field for field in draft.fields(obj) if field.key in kept.data], new.data)
    label = ngettext(
        "Merge {count:,} record into {record} in {object}",
        "Merge {count:,} records into {record} in {object}",
        len(merged),
        record=lookup.label(draft, obj, kept),
        object=obj.name,
    )
    draft.show(_("Kept"), None, linked_records.mention(draft, obj, kept))
    draft.show(_("Merged and deleted"), link_edits.mentions(draft, obj, merged), None)
    records.show_difference(draft, obj, kept, new)
    _show_losers(draft, obj, new, merged)
    chosen = {edit.side: edit.far_ids(draft) for edit in edits if not edit.side.many}
    moves = {
        side: _links_to_move(draft, side, kept, merged, chosen.get(side))
        for side in draft.structure.sides(obj)
    }
    storage.edit(draft, obj, [*((record, replace(record, deleted=True)) for record in merged), (kept, new)])
    if new == kept:  # its history, and an erasure of it, must still lead to this change
        draft.log([Item("record", kept.id, {"owner": str(kept.owner_id)}, {"owner": str(kept.owner_id)})])
    for side, far_ids in moves.items():
        links.add(draft, side, [(kept.id, far_id) for far_id in far_ids])
    for edit in edits:
        link_edits.apply(draft, obj, new, edit)
    draft.preview.affected_records = len(merged) + 1
    draft.describe(obj, label)
    return new


def _hold(draft: Draft, obj: Object, keep: str, others: list[str]) -> tuple[Record, list[Record]]:
    held = {record.id: record for record in lookup.hold(draft, obj, [keep, *others])}
    kept, *merged = (
        held[key] for key in dict.fromkeys(lookup.pinned(draft, obj, name) for name in [keep, *others])
    )
    if any(lookup.pinned(draft, obj, name) == kept.id for name in others):
        raise Invalid("invalid_arguments", _("A record cannot be merged into itself.")).advising(
            'Records that share a title are told apart by their "#42".'
        )
    draft.require("update", obj, kept.owner_id)
    for record in merged:
        draft.require("delete", obj, record.owner_id)
    draft.depend_on([(record.id, record.version) for record in held.values()])
    links.lock_records(
        draft.tx, [record.id for record in merged], "UPDATE"
    )  # no link may arrive after they are read
    return kept, merged


def _inherited(draft: Draft, obj: Object, kept: Record, merged: list[Record]) -> State:
    """Return what the kept record gains. Where a field holds a list, that is all of their items."""
    fields = list(filter(draft.may_write_field, draft.fields(obj, inactive=True)))
    if len(fields) < sum(not field.computed for field in draft.structure.all_fields(obj, inactive=True)):
        draft.warn(_("Fields that your role cannot change keep the values of the record that is kept."))
    gained: State = {}
    for field in fields:
        if held := [record.data[field.key] for record in [kept, *merged] if field.key in record.data]:
            gained[field.key] = (
                sorted({item for items in held for item in items}) if type_of(field).many else held[0]
            )
    return gained


def _show_losers(draft: Draft, obj: Object, new: Record, merged: list[Record]) -> None:
    for field in (field for field in draft.fields(obj) if not field.computed):
        lost = (record for record in merged if not _survives(field, record, new))
        for record in lost:
            shown = values.show(field, record.data[field.key], draft.conventions)
            heading = _(
                "{field} of {record} (dropped)", field=field.name, record=_reference(draft, obj, record)
            )
            draft.show(heading, shown, None, field.currency)


def _survives(field: Field, record: Record, new: Record) -> bool:
    items = type_of(field).items
    stays = items(new.data[field.key]) if field.key in new.data else []
    return field.key not in record.data or all(item in stays for item in items(record.data[field.key]))


def _reference(draft: Draft, obj: Object, record: Record) -> str:
    return linked_records.title(draft, obj, record) if record.is_new else record.reference


def _links_to_move(
    draft: Draft, side: Side, kept: Record, merged: list[Record], chosen: list[UUID] | None
) -> list[UUID]:
    """Return the far records to link to the kept one, and show them.

    Where only one fits, the first wins, unless the caller has `chosen` what is linked.
    """
    order = {record.id: at for at, record in enumerate([kept, *merged])}
    pairs = sorted(
        (pair for pair in links.of(draft.tx, side, order) if pair[1] not in order),
        key=lambda pair: order[pair[0]],
    )
    held = {far_id for near_id, far_id in pairs if near_id == kept.id}
    theirs = list(
        dict.fromkeys(
            far_id for _near_id, far_id in pairs if far_id not in held and far_id not in (chosen or ())
        )
    )
    room = len(theirs) if side.many else int(not held and chosen is None)
    far = draft.far_object(side)
    moved, dropped = (_readable(draft, side, ids) for ids in (theirs[:room], theirs[room:]))
    if len(moved) < len(theirs[:room]):
        raise Forbidden(
            "forbidden", _("These records have links that your role may not move, and that would be lost.")
        )
    draft.require_far_end(side, {record.owner_id for record in moved})
    draft.show(_("{relation} (moved)", relation=side.name), None, link_edits.mentions(draft, far, moved))
    draft.show(_("{relation} (dropped)", relation=side.name), link_edits.mentions(draft, far, dropped), None)
    return theirs[:room]


def _readable(draft: Draft, side: Side, ids: list[UUID]) -> list[Record]:
    far = draft.far_object(side)
    return draft.readable(far, storage.load(draft.tx, far, ids, brief=True)) if ids else []
