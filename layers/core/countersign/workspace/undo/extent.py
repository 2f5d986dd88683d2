"""What an undo touches, judged from the change's items before anything is locked."""

from collections.abc import Iterator
from uuid import UUID

from countersign.workspace.concurrency import locks
from countersign.workspace.concurrency.locks import Lock
from countersign.workspace.concurrency.progress import Size
from countersign.workspace.storage import numbering
from countersign.workspace.structure import Field, Object, Relation
from countersign.workspace.undo.reversal import KEYED_BY, Reversal


class Extent:
    def __init__(self, undo: Reversal) -> None:
        self._undo = undo
        tx, change = undo.draft.tx, undo.change.id
        links = tx.later(
            """SELECT (after ->> 'relation')::uuid AS relation_id, bool_or(after -> 'linked' = 'false') AS relinks,
                count(*) AS items
            FROM workspace.change_item WHERE change_id = %(change)s AND kind = 'link' GROUP BY 1""",
            change=change,
        )
        self._records = tx.rows(
            """SELECT object_id, owner_id, count(*) AS items, sum(pg_column_size(after)) AS bytes,
                (array_agg(CASE
                    WHEN before IS NULL OR before -> 'deleted' = 'true' THEN 'delete'
                    WHEN before -> 'deleted' = 'false' THEN 'create'
                    ELSE 'update' END ORDER BY position))[1] AS verb
            FROM workspace.change_item JOIN workspace.record ON record.id = entity_id
            WHERE change_id = %(change)s AND kind = 'record' GROUP BY 1, 2""",
            change=change,
        )
        self._links = links.get()

    def require_rights(self) -> None:
        """Refuse a caller who plainly may not undo it. Each step judges the rest as it goes.

        A change of structure has been judged already, and its records follow it.
        """
        draft = self._undo.draft
        if self._undo.items:
            return
        for row in self._records:
            draft.require(row["verb"], draft.structure.get(Object, row["object_id"]), row["owner_id"])
        for row in () if self._records else self._links:
            ends = [draft.structure.get(Object, end) for end in self._ends(row["relation_id"])]
            if all(draft.level("update", obj) == "none" for obj in ends):
                draft.require("update", ends[0])

    def locks(self) -> Iterator[Lock]:
        """Yield the locks that the undo needs.

        Every link's writer holds both its objects, so holding one alone keeps a relation's links still. Bringing
        a link back also needs both its records to stay, so that holds both alone.
        """
        undo = self._undo
        written = {row["object_id"] for row in self._records}
        yield from (locks.on_object(object_id, exclusive=True) for object_id in written)
        for row in self._links:
            ends = self._ends(row["relation_id"])
            exclusive = row["relinks"] or written.isdisjoint(ends)
            yield from (locks.on_object(end, exclusive=exclusive) for end in ends)
        for key, restored in undo.restored.items():
            for entity in (undo.found[key], restored):
                yield from locks.on_entity(undo.draft.structure, entity)

    def size(self) -> Size:
        """Return the size of the undo. A field that changes back has all of its object's records read again."""
        undo = self._undo
        fields = (entity for entity in undo.restored.values() if isinstance(entity, Field))
        reread = {field.object_id for field in fields if undo.alters(field, *KEYED_BY, "options")}
        objects = (undo.draft.structure.get(Object, object_id) for object_id in reread)
        records = max(
            sum(row["items"] for row in self._records),
            sum(numbering.live_records(undo.draft.tx, obj) for obj in objects),
        )
        links = sum(row["items"] for row in self._links)
        return Size(records, links=links, bytes=sum(row["bytes"] for row in self._records))

    def _ends(self, relation_id: UUID) -> list[UUID]:
        return [side.near_id for side in self._undo.draft.structure.get(Relation, relation_id).sides]
