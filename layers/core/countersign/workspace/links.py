"""Links as they are stored. Every write of one goes through here, which keeps cardinality and history.

Linking a record only keeps it from being deleted, so many writers can link to one company at once. A record that has
room for one link is locked against other writers.
"""

from collections.abc import Collection
from typing import Literal
from uuid import UUID, uuid5

from countersign.db import Tx
from countersign.errors import Conflict, NotFound
from countersign.messages import _
from countersign.workspace.concurrency.progress import Size
from countersign.workspace.drafts import Draft, Item
from countersign.workspace.structure import Object, Relation, Side

Pair = tuple[UUID, UUID]  # a side's near record, then its far one

# Given as a constant, a relation that the statistics have not seen yet is taken to have no links. Postgres would then
# read all of them for each record, in place of looking the record up.
OF_RELATION = "relation_id = (SELECT %(relation)s::uuid)"
PAIRS = "SELECT * FROM unnest(%(near)s::uuid[], %(far)s::uuid[])"


def of(tx: Tx, side: Side, near_ids: Collection[UUID]) -> list[Pair]:
    """Return these records' links, for a writer. No permission is checked.

    A record that has room for only one link is locked, so that the answer stays true.
    """
    if not side.many:
        lock_records(tx, near_ids, "NO KEY UPDATE")
    return read(tx, side, near_ids)


def read(tx: Tx, side: Side, near_ids: Collection[UUID]) -> list[Pair]:
    """Like `of`, but it locks nothing."""
    near, far = side.link_columns
    rows = tx.rows(
        f"""SELECT {near}, {far} FROM workspace.link
        WHERE {near} = ANY (%(ids)s::uuid[]) AND {OF_RELATION} ORDER BY 1, 2""",
        ids=list(near_ids),
        relation=side.relation.id,
    )
    return [(row[near], row[far]) for row in rows]


def add(draft: Draft, side: Side, pairs: Collection[Pair]) -> int:
    """Link each pair, and return how many links were new."""
    if not pairs:
        return 0
    near, far = side.link_columns
    draft.hold(side.near_id, side.far_id)
    for end in side.relation.sides:
        lock_records(
            draft.tx, {pair[end != side] for pair in pairs}, "KEY SHARE" if end.many else "NO KEY UPDATE"
        )
    # Apart from the lock, because one that is only shared can return a record as it was before its deletion.
    deleted = draft.tx.later(
        "SELECT FROM workspace.record WHERE id = ANY (%(ids)s::uuid[]) AND deleted",
        ids=list({end for pair in pairs for end in pair}),
    )
    added = _write(
        draft,
        side,
        pairs,
        f"""INSERT INTO workspace.link (relation_id, {near}, {far})
        SELECT %(relation)s, * FROM ({PAIRS}) pair ON CONFLICT DO NOTHING""",
        linked=True,
    )
    if deleted.get():
        raise NotFound("not_found", _("A record to be linked has been deleted."))
    for end in side.relation.sides:
        if added and not end.many and crowded(draft.tx, end, {pair[end != side] for pair in pairs}):
            obj = draft.structure.get(Object, end.near_id)
            raise Conflict(
                "cardinality",
                _("A record of {object} can have only one {relation}.", object=obj.name, relation=end.name),
            )
    return added


def remove(draft: Draft, side: Side, pairs: Collection[Pair]) -> int:
    """Unlink each pair, and return how many links existed."""
    near, far = side.link_columns
    sql = f"DELETE FROM workspace.link WHERE {OF_RELATION} AND ({near}, {far}) IN ({PAIRS})"
    return _write(draft, side, pairs, sql, linked=False)


def detach(draft: Draft, obj: Object, record_ids: Collection[UUID]) -> None:
    """Remove all of these records' links.

    That includes those of deleted relations, or undoing such a deletion would bring back links to deleted
    records.
    """
    if not record_ids:
        return
    lock_records(draft.tx, record_ids, "UPDATE")  # it waits for those who are linking them
    relations = [entity for entity in draft.structure.by_id.values() if isinstance(entity, Relation)]
    for side in (side for relation in relations for side in relation.sides if side.near_id == obj.id):
        remove(draft, side, of(draft.tx, side, record_ids))


def checksum(tx: Tx, relation: Relation) -> str:
    """Return a value that changes whenever the relation's links do."""
    total = tx.value(
        """SELECT sum(hashtextextended(source_id::text || target_id::text, 0)) FROM workspace.link
        WHERE relation_id = %(relation)s""",
        relation=relation.id,
    )
    return str(total)


def crowded(tx: Tx, side: Side, among: Collection[UUID] | None = None) -> list[UUID]:
    """Return the near records that have more than one link."""
    near = side.link_columns[0]
    rows = tx.rows(
        f"""SELECT {near} FROM workspace.link
        WHERE {OF_RELATION} {"" if among is None else f"AND {near} = ANY (%(ids)s::uuid[])"}
        GROUP BY {near} HAVING count(*) > 1""",
        relation=side.relation.id,
        ids=list(among or ()),
    )
    return [row[near] for row in rows]


def lock_records(
    tx: Tx, ids: Collection[UUID], strength: Literal["KEY SHARE", "NO KEY UPDATE", "UPDATE"]
) -> None:
    """Lock records in the order that every writer uses: by object, then by number."""
    if ids:
        tx.defer(
            f"""SELECT count(*) FROM (
                SELECT FROM workspace.record WHERE id = ANY (%(ids)s::uuid[])
                ORDER BY object_id, number FOR {strength}) locked""",
            ids=list(ids),
        )


def history_id(relation_id: UUID, source: UUID, target: UUID) -> UUID:
    """Return the id by which the history knows a link, however often it is made and removed."""
    return uuid5(relation_id, f"{source}{target}")


def _write(draft: Draft, side: Side, pairs: Collection[Pair], sql: str, *, linked: bool) -> int:
    if not pairs:
        return 0
    draft.hold(side.near_id, side.far_id)
    draft.grow(Size(links=len(pairs)))
    rows = draft.tx.rows(
        f"{sql} RETURNING source_id, target_id",
        relation=side.relation.id,
        near=[near for near, _far in pairs],
        far=[far for _near, far in pairs],
    )
    written = sorted((row["source_id"], row["target_id"]) for row in rows)
    draft.log([_item(side.relation, source, target, linked=linked) for source, target in written])
    if written:
        draft.footprint.relations.add(side.relation.id)
        draft.footprint.moves.links[side.relation.id].update(written if draft.keeps_moves() else ())
    return len(written)


def _item(relation: Relation, source: UUID, target: UUID, *, linked: bool) -> Item:
    ends = {"relation": str(relation.id), "source": str(source), "target": str(target)}
    link_id = history_id(relation.id, source, target)
    return Item("link", link_id, {**ends, "linked": not linked}, {**ends, "linked": linked})
