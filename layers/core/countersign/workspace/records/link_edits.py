"""Change which records one record links to, with the rights that this needs at both ends."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from countersign.errors import Conflict, Forbidden, Invalid
from countersign.messages import _, listed
from countersign.workspace import links, lookup, names, storage
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_BULK_RECORDS, check_limit
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Object, Side

MAX_SHOWN = 20


@dataclass(frozen=True)
class Edit:
    """The far records to link and unlink, by title or reference. If `remove` is None, all others are unlinked."""

    side: Side
    add: list[str]
    remove: list[str] | None = None

    @classmethod
    def setting(cls, side: Side, value: Any) -> "Edit":
        """Make the edit for a relation's entry in `values`: a title, a list of them, or nothing."""
        given = value if isinstance(value, list) else [] if value in (None, "") else [value]
        if not all(type(name) in (str, int) for name in given):
            raise Invalid(
                "invalid_value",
                _("{relation} takes the titles of records.", relation=side.name),
                field=side.name,
            ).advising(f"{side.name} takes a record's title, a list of titles, or null.")
        return cls(side, list(map(str, given)))

    def far_ids(self, draft: Draft) -> list[UUID]:
        given = [*self.add, *(self.remove or [])]
        check_limit(len(given), MAX_BULK_RECORDS, _("links changed at once"))
        return [lookup.pinned(draft, draft.far_object(self.side), name) for name in given]


def apply(draft: Draft, obj: Object, record: Record, edit: Edit) -> None:
    """Change the record's links. The caller has checked the right to change the record, and has locked it."""
    side, far = edit.side, draft.far_object(edit.side)
    wanted = lookup.hold(draft, far, edit.add, brief=True, to_link=True)
    if len(wanted) > 1 and not side.many:
        raise Conflict(
            "cardinality",
            _("A record of {object} can have only one {relation}.", object=obj.name, relation=side.name),
        )
    linked = {far_id for _near_id, far_id in links.of(draft.tx, side, [record.id])}
    added = [other for other in wanted if other.id not in linked]
    removed = [other for other in _unwanted(draft, record, edit, wanted) if other.id in linked]
    check_limit(len(added) + len(removed), MAX_BULK_RECORDS, _("links changed at once"))
    if added and not side.many and len(linked) > len(removed):
        raise _held_elsewhere(draft, obj, record)
    draft.require_far_end(side, [other.owner_id for other in [*added, *removed]])
    links.remove(draft, side, [(record.id, other.id) for other in removed])
    displaced = 0 if side.opposite.many else _take_over(draft, obj, side, added)
    links.add(draft, side, [(record.id, other.id) for other in added])
    if added or removed:
        draft.preview.affected_records = max(draft.preview.affected_records, 1) + displaced
        _show(draft, side, removed, added)


def _unwanted(draft: Draft, record: Record, edit: Edit, wanted: list[Record]) -> list[Record]:
    """Return the far records to unlink, which never include one that the caller may not see."""
    kept = {other.id for other in wanted}
    named = lookup.hold(draft, draft.far_object(edit.side), edit.remove or [], brief=True, to_link=True)
    if any(other.id in kept for other in named):
        raise Invalid("invalid_arguments", _("A record cannot be linked and unlinked at once.")).advising(
            "A record cannot be in both add and remove."
        )
    if edit.remove is not None and (edit.side.many or not wanted):
        return named
    current = linked_records.linked(draft, edit.side, [record.id], len(kept) + MAX_BULK_RECORDS + 1)[
        record.id
    ]
    return [other for other in current if other.id not in kept]


def _take_over(draft: Draft, obj: Object, side: Side, added: list[Record]) -> int:
    """Unlink far records that have room for one link from their holders. Return how many holders lose one."""
    pairs = links.of(draft.tx, side.opposite, [record.id for record in added])
    if not pairs:
        return 0
    holder_ids = dict(pairs)
    holders = {
        record.id: record for record in storage.load(draft.tx, obj, list(holder_ids.values()), brief=True)
    }
    far = draft.far_object(side)
    moves = []
    for moved in (record for record in added if record.id in holder_ids):
        holder = holders[holder_ids[moved.id]]
        if not all(draft.may(verb, obj, holder.owner_id) for verb in ("read", "update")):
            raise _held_elsewhere(draft, far, moved)
        moves.append((linked_records.mention(draft, far, moved), linked_records.mention(draft, obj, holder)))
    for what, whose in moves[:MAX_SHOWN]:
        draft.warn(_("{record} is unlinked from {holder}.", record=what, holder=whose))
    if more := len(moves[MAX_SHOWN:]):
        draft.warn(_("{count:,} more are unlinked likewise.", count=more))
    links.remove(draft, side.opposite, pairs)
    return len(holders)


def _held_elsewhere(draft: Draft, obj: Object, record: Record) -> Forbidden:
    name = names.quoted(linked_records.title(draft, obj, record))
    return Forbidden("forbidden", _("{name} already has a link that your role may not replace.", name=name))


def mentions(draft: Draft, obj: Object, records: list[Record]) -> str | None:
    """Name the first records, and count the rest."""
    shown = [linked_records.mention(draft, obj, record) for record in records[:MAX_SHOWN]]
    more = [f"+{len(records) - MAX_SHOWN:,}"] * (len(records) > MAX_SHOWN)
    return listed([*shown, *more]) or None


def _show(draft: Draft, side: Side, removed: list[Record], added: list[Record]) -> None:
    before, after = (mentions(draft, draft.far_object(side), records) for records in (removed, added))
    if side.many:
        draft.show(_("{relation} (removed)", relation=side.name), before, None)
        draft.show(_("{relation} (added)", relation=side.name), None, after)
    else:
        draft.show(side.name, before, after)
