"""Read the records that a computed field needs, and write its values. No permission is checked, and no history kept."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any
from uuid import UUID

from countersign.db import Row, as_json
from countersign.workspace import storage, values
from countersign.workspace.concurrency import progress
from countersign.workspace.drafts import Draft
from countersign.workspace.storage import BRIEF_COLUMNS, Record, events, linked_records, numbering
from countersign.workspace.structure import Field, Object


def in_batches(ids: Collection[Any]) -> Iterator[list[Any]]:
    remaining = iter(sorted(ids))
    while batch := list(islice(remaining, storage.BATCH)):
        yield batch


def picked(keys_sql: str, row: str = "record") -> str:
    """Return SQL for the part of a record's data that has these keys, so that no other long value is read."""
    return f"""(SELECT coalesce(jsonb_object_agg(key, {row}.data -> key), '{{}}')
        FROM unnest({keys_sql}::text[]) key WHERE {row}.data ? key)"""


def hold(draft: Draft, ids: Collection[UUID]) -> list[Record]:
    """Lock these records, and return those that are live, with long values cut."""
    rows = draft.tx.rows(
        f"""SELECT {BRIEF_COLUMNS} FROM workspace.record WHERE id = ANY (%(ids)s::uuid[])
        ORDER BY object_id, number FOR NO KEY UPDATE""",
        ids=list(ids),
    )
    return [Record(**row) for row in rows if not row["deleted"]]


def every_record(draft: Draft, obj: Object) -> Iterator[list[Record]]:
    """Yield the live records of an object that the draft holds alone, with long values cut, and report progress."""
    total, done, after = numbering.live_records(draft.tx, obj), 0, 0
    progress.report(done, total)
    while rows := draft.tx.rows(
        f"""SELECT {BRIEF_COLUMNS} FROM workspace.record WHERE object_id = %(object)s AND number > %(after)s
        ORDER BY number LIMIT {storage.BATCH}""",
        object=obj.id,
        after=after,
    ):
        after, live = rows[-1]["number"], [Record(**row) for row in rows if not row["deleted"]]
        yield live
        done += len(live)
        progress.report(done, max(done, total))


def write(draft: Draft, field: Field, records: Sequence[Record], results: Sequence[Any]) -> None:
    """Store the results that differ. That is no edit, so a record's version and its waiting cards stay as they are."""
    key, obj = field.key, draft.structure.get(Object, field.object_id)
    writes = [
        (record, record.with_state({key: result}))
        for record, result in zip(records, results, strict=True)
        if record.data.get(key) != result
    ]
    if not writes:
        return
    changes: Row = {str(new.id): {key: new.data[key]} if key in new.data else {} for _old, new in writes}
    draft.tx.defer(
        """UPDATE workspace.record SET data = data - %(key)s || (%(changes)s::jsonb -> id::text)
        WHERE id = ANY (%(ids)s::uuid[])""",
        key=key,
        changes=as_json(changes),
        ids="{" + ",".join(changes) + "}",
    )
    storage.write_keys(draft.tx, [field], writes)
    moves, ids = draft.footprint.moves, [new.id for _old, new in writes]
    moves.records[obj.id].update(ids)
    moves.keys[obj.id].add(key)
    moves.computed[key].update(ids)
    if not (draft.quiet or draft.footprint.entities):
        events.announce_computed(draft, obj, field, writes)


def first_results(draft: Draft, field: Field, count: int) -> dict[str, Any]:
    """Return the values of the first records that the caller may read, by their names. Empty ones come last."""
    obj = draft.structure.get(Object, field.object_id)
    rows = draft.tx.rows(
        f"""SELECT * FROM (
            SELECT {BRIEF_COLUMNS} FROM workspace.record
            WHERE object_id = %(object)s AND NOT deleted AND {draft.scope_sql(obj)} ORDER BY number LIMIT 100) first
        ORDER BY NOT data ? %(key)s, number LIMIT %(count)s""",
        object=obj.id,
        key=field.key,
        count=count,
    )
    return {
        linked_records.mention(draft, obj, record): values.show(
            field, record.data.get(field.key), draft.conventions
        )
        for record in (Record(**row) for row in rows)
    }
