"""Put back the links that a change made or removed."""

from collections import defaultdict
from collections.abc import Iterator
from uuid import UUID

from countersign.errors import Conflict, Forbidden
from countersign.messages import _
from countersign.workspace import links, storage
from countersign.workspace.drafts import Item
from countersign.workspace.history import log
from countersign.workspace.links import Pair
from countersign.workspace.structure import Relation, Side
from countersign.workspace.undo.reversal import Reversal, altered, require_active


def check(undo: Reversal) -> None:
    """Refuse, before anything is written, if a link is no longer as the change left it."""
    if undo.keeps_edited:
        _spare_relinked(undo)
        return
    for side, pairs in _batches(undo, linked=True):
        if missing := sorted(pairs - _existing(undo, side, pairs)):
            raise undo.conflict(
                _("a link of {relation} has been removed", relation=undo.name(side.relation)),
                missing[0][0],
                "linked",
            )
    for side, pairs in _batches(undo, linked=False):
        if again := sorted(_existing(undo, side, pairs)):
            raise undo.conflict(
                _("a link of {relation} has been made again", relation=undo.name(side.relation)),
                again[0][0],
                "linked",
            )


def _spare_relinked(undo: Reversal) -> None:
    """Make an import's undo leave each record whose links it cannot put back without losing later work."""
    draft = undo.draft
    blocked = [(side, _unlinked_since(undo, side, pairs)) for side, pairs in _batches(undo, linked=True)]
    blocked += [(side, _cannot_return(undo, side, pairs)) for side, pairs in _batches(undo, linked=False)]
    for side, pairs in blocked:
        imported = [
            end for end in side.relation.sides if end.near_id == undo.change.object_id
        ] or side.relation.sides
        # Within one object, a link belongs to the record that has room for only one.
        ends = [end for end in imported if not end.many] or imported
        ids = {pair[not end.forward] for pair in pairs for end in ends}
        undo.spared |= ids
        found = storage.locate(draft, ids, brief=True)
        undo.kept |= {key for key, (_obj, record) in found.items() if not record.deleted}


def _unlinked_since(undo: Reversal, side: Side, pairs: set[Pair]) -> set[Pair]:
    """Return the import's links that have been removed, but not with a deleted record of another object."""
    missing = pairs - _existing(undo, side, pairs)
    found = storage.locate(undo.draft, {end for pair in missing for end in pair}, brief=True)
    gone = {key for key, (obj, record) in found.items() if record.deleted and obj.id != undo.change.object_id}
    return {pair for pair in missing if gone.isdisjoint(pair)}


def _cannot_return(undo: Reversal, side: Side, pairs: set[Pair]) -> set[Pair]:
    """Return the links that an import replaced and that have a deleted end, or whose only place is taken."""
    found = storage.locate(undo.draft, {end for pair in pairs for end in pair}, brief=True)
    blocked = {pair for pair in pairs if any(found[end][1].deleted for end in pair)}
    for end in (end for end in side.relation.sides if not end.many):
        near = end.link_columns[0]
        rows = undo.draft.tx.rows(
            f"""SELECT source_id, target_id FROM workspace.link
            WHERE relation_id = %(relation)s AND {near} = ANY (%(ids)s::uuid[])
            EXCEPT SELECT link_source_id, link_target_id FROM workspace.change_item
            WHERE change_id = %(change)s AND link_{near} = ANY (%(ids)s::uuid[])
                AND after ->> 'relation' = %(relation)s::text AND after -> 'linked' = 'true'""",
            relation=side.relation.id,
            ids=[pair[not end.forward] for pair in pairs],
            change=undo.change.id,
        )
        taken = {row[near] for row in rows}
        blocked |= {pair for pair in pairs if pair[not end.forward] in taken}
    return blocked


def check_cardinality(undo: Reversal, relation: Relation) -> None:
    for side in relation.sides if undo.alters(relation, "cardinality") else ():
        if not side.many and (crowded := links.crowded(undo.draft.tx, side)):
            what = _("{relation} would allow one link where there are several", relation=undo.name(relation))
            raise undo.conflict(what, min(crowded), "linked")


def check_no_new_links(undo: Reversal, relation: Relation) -> None:
    source = undo.draft.tx.value(
        """SELECT source_id FROM workspace.link JOIN (
            SELECT DISTINCT ON (entity_id) link_source_id, link_target_id, before -> 'linked' AS as_left
            FROM workspace.change JOIN workspace.change_item item ON item.change_id = change.id
            WHERE change.position > %(position)s AND kind = 'link' AND after ->> 'relation' = %(relation)s
            ORDER BY entity_id, change.position, item.position
        ) later ON (link_source_id, link_target_id) = (source_id, target_id)
        WHERE relation_id = %(relation)s::uuid AND as_left = 'false' LIMIT 1""",
        relation=str(relation.id),
        position=undo.change.position,
    )
    if source:
        raise undo.conflict(
            _("{relation} has been given links", relation=undo.name(relation)), source, "linked"
        )


def linked_since(undo: Reversal) -> set[UUID]:
    """Return the ends of the links that the change's records have, other than those that it made."""
    rows = undo.draft.tx.rows(
        """WITH item AS (SELECT * FROM workspace.change_item WHERE change_id = %(change)s),
            added AS (SELECT entity_id FROM item WHERE kind = 'record' AND after -> 'deleted' = 'false')
        SELECT relation_id, source_id, target_id FROM workspace.link WHERE source_id IN (TABLE added)
        UNION SELECT relation_id, source_id, target_id FROM workspace.link WHERE target_id IN (TABLE added)
        EXCEPT SELECT (after ->> 'relation')::uuid, link_source_id, link_target_id FROM item WHERE kind = 'link'
        """,
        change=undo.change.id,
    )
    live = {relation.id for relation in undo.draft.structure.live(Relation)}
    return {row[end] for row in rows if row["relation_id"] in live for end in ("source_id", "target_id")}


def remove_added(undo: Reversal) -> None:
    for side, pairs in _batches(undo, linked=True):
        _check_allowed(undo, side, pairs)
        links.remove(undo.draft, side, sorted(pairs))


def add_removed(undo: Reversal) -> None:
    draft = undo.draft
    for side, pairs in _batches(undo, linked=False):
        _check_allowed(undo, side, pairs)
        name, ends = undo.name(side.relation), sorted({end for pair in pairs for end in pair})
        found = storage.locate(draft, ends, brief=True)
        if gone := [end for end in ends if found[end][1].deleted]:
            raise undo.conflict(
                _("a record that {relation} linked has been deleted", relation=name), gone[0], "deleted"
            )
        try:
            links.add(draft, side, sorted(pairs))
        except Conflict:
            crowded = [
                record_id
                for end in side.relation.sides
                if not end.many
                for record_id in links.crowded(draft.tx, end, ends)
            ]
            narrowed = undo.changed_since(side.relation, "cardinality")
            culprit = (side.relation.id, "cardinality") if narrowed else (crowded[0], "linked")
            raise undo.conflict(
                _("{relation} allows one link where there would be two", relation=name), *culprit
            ) from None


def _batches(undo: Reversal, *, linked: bool) -> Iterator[tuple[Side, set[Pair]]]:
    """Yield the links that the change made, or those that it removed. A kept record keeps its links as they are."""
    left_alone = undo.kept | undo.spared | undo.erased
    for batch in log.items(undo.draft.tx, undo.change, ["link"]):
        by_relation: dict[UUID, set[Pair]] = defaultdict(set)
        for item in batch:
            if item.after["linked"] == linked and left_alone.isdisjoint(_pair(item)):
                by_relation[UUID(item.after["relation"])].add(_pair(item))
        for relation_id, pairs in by_relation.items():
            yield undo.draft.structure.get(Relation, relation_id).sides[0], pairs


def _pair(item: Item) -> Pair:
    return UUID(item.after["source"]), UUID(item.after["target"])


def _existing(undo: Reversal, side: Side, pairs: set[Pair]) -> set[Pair]:
    rows = undo.draft.tx.rows(
        f"""SELECT source_id, target_id FROM workspace.link
        WHERE {links.OF_RELATION} AND (source_id, target_id) IN ({links.PAIRS})""",
        relation=side.relation.id,
        near=[source for source, _target in pairs],
        far=[target for _source, target in pairs],
    )
    return {(row["source_id"], row["target_id"]) for row in rows}


def _check_allowed(undo: Reversal, side: Side, pairs: set[Pair]) -> None:
    """Refuse links that the caller may not change. One that follows its record or relation needs no right."""
    draft = undo.draft
    by_hand = (
        []
        if side.relation.id in undo.items
        else [pair for pair in pairs if undo.deleted_or_restored.isdisjoint(pair)]
    )
    if by_hand and side.relation.deleted:
        raise undo.conflict(altered(undo.name(side.relation), "deleted"), side.relation.id, "deleted")
    found = storage.locate(draft, {end for pair in by_hand for end in pair}, brief=True)
    readable = draft.readable_among(found)
    for source, target in by_hand:
        owners = (found[source][1].owner_id, found[target][1].owner_id)
        if not (source in readable and target in readable and draft.may_link(side.relation, *owners)):
            raise Forbidden("forbidden", _("Your role may not change the links of these records."))
        if not undo.of_merge:
            require_active(side.relation, found[source][0], found[target][0])
