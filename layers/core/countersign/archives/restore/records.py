"""Restore records with their counters and links. Keys are made anew, by this release's rules."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from psycopg.errors import UniqueViolation

from countersign.archives import faults, format
from countersign.archives.faults import Fault
from countersign.archives.field_values import FieldValues
from countersign.archives.format import Counter, Link, Record
from countersign.archives.ids import MEMBER, Ids
from countersign.archives.reader import Reader
from countersign.db import Row, Tx, as_json
from countersign.messages import _
from countersign.workspace import links
from countersign.workspace.structure import Field, Object, Relation, Structure
from countersign.workspace.values import keys


def restore(tx: Tx, reader: Reader, ids: Ids, structure: Structure, values: FieldValues) -> None:
    def restored_counter(counter: Counter) -> Counter:
        return counter.model_copy(update={"object_id": ids.of(Object.kind, counter.object_id)})

    counters = reader.read(format.COUNTERS, restored_counter)
    last_numbers = {counter.object_id: counter.last_number for counter in counters}

    def restored_record(record: Record) -> Record:
        obj = structure.get(Object, ids.of(Object.kind, record.object_id))
        if record.number > last_numbers.get(obj.id, 0):
            raise Fault(_("the record's number is beyond its object's counter"))
        people = {
            key: ids.of(MEMBER, getattr(record, key)) for key in ("owner_id", "created_by", "updated_by")
        }
        data = values.of_record(record.data, obj.id, deleted=record.deleted)
        return record.model_copy(
            update={"id": ids.derived(record.id), "object_id": obj.id, "data": data, **people}
        )

    live_fields = {field.key: field for field in structure.live(Field)}
    with faults.within(format.RECORDS.name):
        for batch in reader.batches(format.RECORDS, restored_record):
            _insert_records(tx, batch)
            _insert_keys(tx, live_fields, batch)
    with faults.within(format.COUNTERS.name):
        _insert_counters(tx, counters)
    with faults.within(format.LINKS.name):
        _restore_links(tx, reader, ids, structure)


def locate(tx: Tx, record_ids: Collection[UUID]) -> dict[UUID, Row]:
    """Return the object of each of these restored records, and whether it is deleted. All must be there."""
    rows = tx.rows(
        "SELECT id, object_id, deleted FROM workspace.record WHERE id = ANY (%(ids)s::uuid[])",
        ids="{" + ",".join(key.hex for key in record_ids) + "}",
    )
    if len(rows) < len(record_ids):
        raise Fault(_("it refers to a record that the archive does not hold"))
    return {row["id"]: row for row in rows}


def _insert_records(tx: Tx, records: list[Record]) -> None:
    columns = ", ".join(Record.model_fields)
    tx.rows(
        f"""INSERT INTO workspace.record ({columns})
        SELECT {columns} FROM json_populate_recordset(NULL::workspace.record, %(records)s)""",
        records=as_json(records),
    )


def _insert_keys(tx: Tx, live_fields: dict[str, Field], records: list[Record]) -> None:
    """Send each field's keys alone, so that a repeated value can be blamed on its field."""
    entries = defaultdict(list)
    for record in (record for record in records if not record.deleted):
        for key in record.data.keys() & live_fields.keys():
            entries[key].append((live_fields[key], record.number, record.data[key]))
    for key, of_field in entries.items():
        try:
            keys.insert(tx, of_field)
            tx.flush()
        except UniqueViolation:
            raise Fault(_("a value of {field} is there twice", field=live_fields[key].name)) from None


def _insert_counters(tx: Tx, counters: list[Counter]) -> None:
    """A number that no record has counts as set aside, because records are counted from the counter."""
    tx.rows(
        """INSERT INTO workspace.record_counter (object_id, last_number, set_aside)
        SELECT object_id, last_number,
            last_number - (SELECT count(*) FROM workspace.record WHERE object_id = counter.object_id)
        FROM json_populate_recordset(NULL::workspace.record_counter, %(counters)s) counter""",
        counters=as_json(counters),
    )


def _restore_links(tx: Tx, reader: Reader, ids: Ids, structure: Structure) -> None:
    def restored(link: Link) -> Link:
        return Link(
            relation_id=ids.of(Relation.kind, link.relation_id),
            source_id=ids.derived(link.source_id),
            target_id=ids.derived(link.target_id),
        )

    for batch in reader.batches(format.LINKS, restored):
        found = locate(tx, {end for link in batch for end in (link.source_id, link.target_id)})
        for link in batch:
            _check_ends(
                structure.get(Relation, link.relation_id), found[link.source_id], found[link.target_id]
            )
        tx.rows(
            """INSERT INTO workspace.link (relation_id, source_id, target_id)
            SELECT relation_id, source_id, target_id FROM json_populate_recordset(NULL::workspace.link, %(links)s)""",
            links=as_json(batch),
        )
    for relation in structure.live(Relation):
        if any(links.crowded(tx, side) for side in relation.sides if not side.many):
            raise Fault(_("{relation} allows one link where there would be two", relation=relation.name))


def _check_ends(relation: Relation, source: Row, target: Row) -> None:
    objects = source["object_id"], target["object_id"]
    if objects != (relation.source_id, relation.target_id) or source["deleted"] or target["deleted"]:
        raise Fault(_("{relation} links a deleted record, or one of another object", relation=relation.name))
