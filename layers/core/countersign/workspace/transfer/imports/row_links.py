"""Link imported records to those that their cells name."""

import re
from uuid import UUID

from countersign.messages import _
from countersign.workspace import links, names, storage
from countersign.workspace.drafts import Draft
from countersign.workspace.links import Pair
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Side
from countersign.workspace.transfer.imports import lookups
from countersign.workspace.transfer.imports.request import bad_row

Cell = tuple[int, UUID, str]  # a row's number, its record and its text


def link(draft: Draft, side: Side, cells: list[Cell]) -> set[UUID]:
    """Link each row's record to those that its cell names, and return the records whose links changed.

    A single link is replaced. Where there may be several, these are added.
    """
    wanted = _pairs(draft, side, cells)
    near_ids = {near for near, _far in wanted}
    existing = set(links.of(draft.tx, side, near_ids))
    new = {pair: row for pair, row in wanted.items() if pair not in existing}
    _require_far_ends(draft, side, {far for _near, far in new})
    if not side.many:
        # A link to a record that the caller may not read stays, and so refuses the new one.
        current = linked_records.linked(draft, side, {near for near, _far in new}, most=1)
        _require_far_ends(draft, side, {far.id for found in current.values() for far in found})
        links.remove(draft, side, [(near, far.id) for near, found in current.items() for far in found])
    _check_room(draft, side, new)
    _check_room(
        draft, side.relation.sides[side.forward], {(far, near): row for (near, far), row in new.items()}
    )
    links.add(draft, side, list(new))
    return {near for near, _far in new}


def _require_far_ends(draft: Draft, side: Side, ids: set[UUID]) -> None:
    far = draft.far_object(side)
    if ids and not draft.may_all("update", far):
        records = storage.load(draft.tx, far, list(ids), brief=True)
        draft.require_far_end(side, [record.owner_id for record in records])


def _pairs(draft: Draft, side: Side, cells: list[Cell]) -> dict[Pair, int]:
    far = draft.far_object(side)
    texts = {text for _row, _near, text in cells}
    found = lookups.by_name(draft, far, texts)
    lists = {text: _split(text) for text in texts - found.keys() if side.many}
    found |= lookups.by_name(draft, far, {name for parts in lists.values() for name in parts})
    pairs = {}
    for row, near, text in cells:
        for name in lists.get(text) or [text]:
            matches: list[Record] = found.get(name, [])
            if not matches:
                raise bad_row(
                    row,
                    _(
                        "{relation}: {object} has no record {name}.",
                        relation=side.name,
                        object=far.name,
                        name=names.quoted(name),
                    ),
                    "not_found",
                )
            if len(matches) > 1:
                which = names.listing([record.reference for record in matches], 10)
                message = _(
                    "{relation}: {name} could be any of {records}. Write one of these.",
                    relation=side.name,
                    name=names.quoted(name),
                    records=which,
                )
                raise bad_row(row, message, "ambiguous")
            pairs[near, matches[0].id] = row
    return pairs


def _split(text: str) -> list[str]:
    """Split a cell into titles. Titles often hold commas, so those separate only where nothing else does."""
    parts = re.split("[;؛|\n]" if re.search("[;؛|\n]", text) else "[,،]", text)
    return [part.strip() for part in parts if part.strip()]


def _check_room(draft: Draft, side: Side, new: dict[Pair, int]) -> None:
    """Refuse a second link where only one fits. `links.add` would refuse too, but could not name the row."""
    if side.many:
        return
    taken = {near for near, _far in links.of(draft.tx, side, {near for near, _far in new})}
    for (near, _far), row in new.items():
        if near in taken:
            raise bad_row(
                row,
                _("this would give a record more than one {relation}.", relation=side.name),
                "cardinality",
            )
        taken.add(near)
